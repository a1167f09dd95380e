//! Comparisons, and choosing by their results.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use lanework_ir::{CompareOp, Op, Value};

use super::{Emitter, Parts, Unsupported, is_wide, part_type};

impl Emitter<'_> {
    pub(super) fn compare(
        &mut self,
        op: CompareOp,
        x: Value,
        y: Value,
    ) -> Result<Parts, Unsupported> {
        let (ty, parts) = (self.kernel.ty(x), self.compare_parts(op, x, y)?);
        Ok(if ty.is_vector() && is_wide(ty.scalar()) {
            self.low_halves(&parts)
        } else {
            parts
        })
    }

    /// A comparison whose lanes are as wide as those of its operands.
    fn compare_parts(&mut self, op: CompareOp, x: Value, y: Value) -> Result<Parts, Unsupported> {
        // Cranelift finds `minps` and `maxps` only behind a less-than.
        let (int, float, operands) = match op {
            CompareOp::Eq => (IntCC::Equal, FloatCC::Equal, [x, y]),
            CompareOp::Ne => (IntCC::NotEqual, FloatCC::NotEqual, [x, y]),
            CompareOp::Lt => (IntCC::SignedLessThan, FloatCC::LessThan, [x, y]),
            CompareOp::Gt => (IntCC::SignedLessThan, FloatCC::LessThan, [y, x]),
            CompareOp::Le => (
                IntCC::SignedLessThanOrEqual,
                FloatCC::LessThanOrEqual,
                [x, y],
            ),
            CompareOp::Ge => (
                IntCC::SignedLessThanOrEqual,
                FloatCC::LessThanOrEqual,
                [y, x],
            ),
            _ => return Err(Unsupported),
        };
        let ty = self.kernel.ty(x);
        let scalar = ty.scalar();
        // x86 compares only signed lanes, and narrow ones that are extended with zeros are never negative.
        let signed =
            scalar.is_signed() || (ty.is_vector() && scalar.is_int() && scalar.bits() < 32);
        let int = if signed { int } else { int.unsigned() };
        Ok(self.map(operands, |e, [x, y]| {
            if scalar.is_float() {
                e.ins().fcmp(float, x, y)
            } else {
                e.ins().icmp(int, x, y)
            }
        }))
    }

    pub(super) fn select(
        &mut self,
        condition: Value,
        x: Value,
        y: Value,
    ) -> Result<Parts, Unsupported> {
        let ty = self.kernel.ty(x);
        let wide = is_wide(ty.scalar());
        // A comparison of lanes of this width is used as it comes. Cranelift merges the copies.
        let comparison = match self.def(condition) {
            Some((Op::Compare(op), &[a, b])) if is_wide(self.kernel.ty(a).scalar()) == wide => {
                Some((op, a, b))
            }
            _ => None,
        };
        let mut masks = self.values[condition].clone();
        if ty.is_vector() && wide {
            masks = match comparison {
                Some((op, a, b)) => self.compare_parts(op, a, b)?,
                None => self.widen_mask(&masks),
            };
        }
        let is_zero = |value| {
            ty.is_vector()
                && self
                    .known(value)
                    .is_some_and(|constant| constant.bits() == 0)
        };
        let zeros = [is_zero(x), is_zero(y)];
        // Cranelift blends in one instruction only where it sees that each lane of the mask is all alike.
        let blend = ty.is_vector()
            && comparison.is_none()
            && self.isa.has_blendv_lowering(part_type(ty).as_int());
        let mut masks = masks.into_iter();
        Ok(self.map([x, y], |e, [x, y]| {
            let (mask, part) = (masks.next().expect("a mask for each part"), part_type(ty));
            match zeros {
                [_, true] => {
                    let mask = e.retype(mask, part);
                    e.ins().band(x, mask)
                }
                [true, _] => {
                    let mask = e.retype(mask, part);
                    e.ins().band_not(y, mask)
                }
                _ if blend => {
                    let [x, y] = [x, y].map(|arm| e.retype(arm, part.as_int()));
                    let chosen = e.ins().blendv(mask, x, y);
                    e.retype(chosen, part)
                }
                _ => e.choose(mask, x, y),
            }
        }))
    }

    /// `x` where the condition holds, else `y`, for one part. The lanes of all three are as wide.
    pub(super) fn choose(
        &mut self,
        condition: clif::Value,
        x: clif::Value,
        y: clif::Value,
    ) -> clif::Value {
        let ty = self.cursor.func.dfg.value_type(x);
        if !ty.is_vector() {
            return self.ins().select(condition, x, y);
        }
        let mask = self.retype(condition, ty);
        self.ins().bitselect(mask, x, y)
    }

    /// A mask with 64-bit lanes.
    fn widen_mask(&mut self, parts: &[clif::Value]) -> Parts {
        let halves = [[0, 0, 1, 1], [2, 2, 3, 3]];
        parts
            .iter()
            .flat_map(|&part| halves.map(|words| self.shuffle(part, part, words, types::I64X2)))
            .collect()
    }
}
