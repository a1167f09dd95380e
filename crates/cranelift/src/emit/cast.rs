//! Conversions, as Rust's `as` does them.

use std::cmp::Ordering;

use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use lanework_ir::{Const, Scalar, Type, Value};

use super::{Emitter, Parts, Unsupported, is_wide, part_type};

/// Whether there is a cast of vectors between two types. x86 has none between floats and 64-bit integers, nor
/// one that saturates from `f64`; Cranelift makes up for that only on the way to `f64`.
pub(super) fn is_native(from: Scalar, to: Scalar) -> bool {
    match (from.is_float(), to.is_float()) {
        (true, false) => !is_wide(from) && !is_wide(to),
        (false, true) => !is_wide(from) || is_wide(to),
        _ => true,
    }
}

impl Emitter<'_> {
    pub(super) fn cast(&mut self, x: Value, ty: Type) -> Result<Parts, Unsupported> {
        let (from, to) = (self.kernel.ty(x).scalar(), ty.scalar());
        if from == to {
            return Ok(self.values[x].clone());
        }
        if ty.is_vector() && !is_native(from, to) {
            return Err(Unsupported);
        }
        Ok(match (from.is_float(), to.is_float(), ty.is_vector()) {
            (true, false, _) => self.map([x], |e, [x]| e.saturate(x, ty)),
            (true, true, false) if is_wide(to) => {
                self.map([x], |e, [x]| e.ins().fpromote(types::F64, x))
            }
            (true, true, false) => self.map([x], |e, [x]| e.ins().fdemote(types::F32, x)),
            (true, true, true) if is_wide(to) => {
                self.split(x, |e, half| e.ins().fvpromote_low(half))
            }
            (true, true, true) => {
                let halves = self.map([x], |e, [x]| e.ins().fvdemote(x));
                halves
                    .chunks(2)
                    .map(|pair| self.shuffle(pair[0], pair[1], [0, 1, 4, 5], types::F32X4))
                    .collect()
            }
            (false, true, true) if is_wide(to) && !is_wide(from) => self.split(x, |e, half| {
                let wide = if from == Scalar::U32 {
                    e.ins().uwiden_low(half)
                } else {
                    e.ins().swiden_low(half)
                };
                e.float_from(wide, from, ty)
            }),
            (false, true, _) => self.map([x], |e, [x]| e.float_from(x, from, ty)),
            (false, false, false) => self.map([x], |e, [x]| e.resize(x, from, part_type(ty))),
            (false, false, true) => self.resize_lanes(x, ty),
        })
    }

    pub(super) fn bitcast(&mut self, x: Value, ty: Type) -> Parts {
        self.map([x], |e, [x]| {
            let part = e.retype(x, part_type(ty));
            e.wrap(part, ty)
        })
    }

    /// Truncates a scalar, or extends it as `from` says.
    pub(super) fn resize(&mut self, x: clif::Value, from: Scalar, to: clif::Type) -> clif::Value {
        match self.cursor.func.dfg.value_type(x).bits().cmp(&to.bits()) {
            Ordering::Equal => x,
            Ordering::Greater => self.ins().ireduce(to, x),
            Ordering::Less if from.is_signed() => self.ins().sextend(to, x),
            Ordering::Less => self.ins().uextend(to, x),
        }
    }

    /// Casts a vector of integers, or a mask, to integers.
    fn resize_lanes(&mut self, x: Value, ty: Type) -> Parts {
        let (from, to) = (self.kernel.ty(x).scalar(), ty.scalar());
        let mut parts = match from {
            Scalar::Bool => self.map([x], |e, [mask]| e.ins().ineg(mask)),
            _ => self.values[x].clone(),
        };
        match (is_wide(from), is_wide(to)) {
            (false, true) => {
                parts = parts
                    .into_iter()
                    .flat_map(|part| self.widen(part, from))
                    .collect()
            }
            (true, false) => parts = self.low_halves(&parts),
            _ => {}
        }
        let fits = to.range().0 <= from.range().0 && from.range().1 <= to.range().1;
        parts
            .into_iter()
            .map(|part| if fits { part } else { self.wrap(part, ty) })
            .collect()
    }

    /// A part's lanes at twice the width, extended as `from` says.
    pub(super) fn widen(&mut self, part: clif::Value, from: Scalar) -> [clif::Value; 2] {
        if from.is_signed() {
            [self.ins().swiden_low(part), self.ins().swiden_high(part)]
        } else {
            [self.ins().uwiden_low(part), self.ins().uwiden_high(part)]
        }
    }

    /// Makes two parts of each, by a conversion that reads the two low lanes.
    fn split(
        &mut self,
        x: Value,
        convert: impl Fn(&mut Self, clif::Value) -> clif::Value,
    ) -> Parts {
        let (ty, parts) = (part_type(self.kernel.ty(x)), self.values[x].clone());
        let halves = |part| {
            [part, self.shuffle(part, part, [2, 3, 2, 3], ty)].map(|half| convert(self, half))
        };
        parts.into_iter().flat_map(halves).collect()
    }

    /// Converts one part of integers to floats of `ty`.
    fn float_from(&mut self, x: clif::Value, from: Scalar, ty: Type) -> clif::Value {
        // The signed conversion is the fast one, and right for narrow lanes, which are extended.
        if from.is_signed() || (ty.is_vector() && from.bits() < 32) {
            self.ins().fcvt_from_sint(part_type(ty), x)
        } else {
            self.ins().fcvt_from_uint(part_type(ty), x)
        }
    }

    /// Converts one part of floats to integers of `ty`.
    fn saturate(&mut self, x: clif::Value, ty: Type) -> clif::Value {
        let to = ty.scalar();
        match to {
            Scalar::U32 | Scalar::U64 => return self.ins().fcvt_to_uint_sat(part_type(ty), x),
            Scalar::I32 | Scalar::I64 => return self.ins().fcvt_to_sint_sat(part_type(ty), x),
            _ => {}
        }
        // Cranelift saturates to no fewer than 32 bits.
        let (whole, (least, most)) = (ty.with_scalar(Scalar::I32), to.range());
        let [least, most] =
            [least, most].map(|bound| self.constant(whole, Const::from(bound as i32)));
        let x = self.ins().fcvt_to_sint_sat(part_type(whole), x);
        let x = self.ins().smax(x, least);
        let x = self.ins().smin(x, most);
        self.resize(x, Scalar::I32, part_type(ty))
    }
}
