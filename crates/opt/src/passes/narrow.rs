//! Does 64-bit index arithmetic in 32 bits, which is what GPUs are good at.
//!
//! ```text
//! i: u64 = global 0;  j: u64 = add i, n         i: u32 = cast (global 0);  j: u32 = add i, n
//! ok = lt j, length                        →    ok = lt j, length
//! ```
//!
//! The values to narrow are those that stay small in a small launch. The result is right only for a launch in
//! which they all do, and [`Narrowing::holds`] tells. Offsets are worked out in `u32` in any case: one that reaches
//! memory is within a binding.

use cranelift_entity::SecondaryMap;
use lanework_ir::{BinaryOp, Inst, Kernel, Op, Region, Scalar, Type, UnaryOp, Value, Values};

use crate::analysis::magnitudes::{Reach, magnitudes};
use crate::analysis::ranges::Range;
use crate::emit::{Emit, Inspect};
use crate::rewrite::{Rewriter, Rule, rewrite};

/// The sizes and scalars of the small launch. Four of them multiply to less than 2³¹.
const SMALL: i128 = 128;

/// How the low 32 bits of a 64-bit value stand for the whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fit {
    /// Extended either way.
    Both,
    /// Extended with zeros.
    Unsigned,
    /// Extended with their sign.
    Signed,
}

impl Fit {
    fn range(self) -> Range {
        match self {
            Fit::Both => Range::new(0, i32::MAX.into()),
            Fit::Unsigned => Range::of(Scalar::U32),
            Fit::Signed => Range::of(Scalar::I32),
        }
    }
}

/// The values of a kernel that are narrowed. The default is none.
#[derive(Clone, Debug, Default)]
pub(crate) struct Narrowing(SecondaryMap<Value, Option<Fit>>);

impl Narrowing {
    pub(crate) fn of(kernel: &Kernel) -> Self {
        let small = |op, scalar: Scalar| {
            Range::new(
                if scalar.is_signed() || matches!(op, Op::Stride(..)) {
                    -SMALL
                } else {
                    0
                },
                SMALL,
            )
        };
        let mut fits = SecondaryMap::new();
        for (value, range) in magnitudes(kernel, &small, Reach::Everything)
            .unwrap_or_default()
            .iter()
        {
            if let Some(range) = range.filter(|_| is_long(kernel.ty(value))) {
                fits[value] = [Fit::Both, Fit::Unsigned, Fit::Signed]
                    .into_iter()
                    .find(|fit| range.is_within(fit.range()));
            }
        }
        Self(fits)
    }

    /// Whether the narrowed values of the kernel fit in a launch, which is given as [`magnitudes`] wants it.
    pub(crate) fn holds(&self, kernel: &Kernel, launch: &dyn Fn(Op, Scalar) -> Range) -> bool {
        let mut narrowed = self
            .0
            .iter()
            .filter_map(|(value, &fit)| Some((value, fit?)))
            .peekable();
        narrowed.peek().is_none()
            || magnitudes(kernel, launch, Reach::WhatRuns).is_some_and(|found| {
                narrowed.all(|(value, fit)| {
                    found[value].is_none_or(|range| range.is_within(fit.range()))
                })
            })
    }
}

fn is_long(ty: Type) -> bool {
    matches!(ty.scalar(), Scalar::U64 | Scalar::I64)
}

/// Needs a kernel without checks, breaks or locals.
pub(crate) fn narrow(kernel: &Kernel, narrowing: &Narrowing) -> Kernel {
    let rule = Narrow {
        narrowing,
        lows: SecondaryMap::new(),
    };
    rewrite(kernel, rule)
}

/// What stands for a narrowed value is a `u32`.
struct Narrow<'a> {
    narrowing: &'a Narrowing,
    /// The low halves of values that are not narrowed, where 32-bit arithmetic gives them.
    lows: SecondaryMap<Value, Option<Value>>,
}

impl Rule for Narrow<'_> {
    fn rewrite(r: &mut Rewriter<'_, Self>, inst: Inst) {
        let (old, data) = (r.old, &r.old[inst]);
        let results = match data.op {
            Op::If => {
                let [then, otherwise] = old
                    .arms(inst)
                    .map(|arm| move |r: &mut Rewriter<'_, Self>| r.flow(arm, &data.results));
                r.branch(r.get(data.args[0]), then, otherwise)
            }
            Op::Loop => r.narrow_loop(inst),
            _ => match r.low_half(inst) {
                Some(low) if r.fit(data.results[0]).is_some() => Values::from_slice(&[low]),
                Some(low) => {
                    r.rule.lows[data.results[0]] = Some(low);
                    r.in_64_bits(inst)
                }
                None => match r.in_32_bits(inst) {
                    Some(value) => Values::from_slice(&[value]),
                    None => r.in_64_bits(inst),
                },
            },
        };
        r.bind_all(&data.results, &results);
    }
}

impl Rewriter<'_, Narrow<'_>> {
    fn fit(&self, old: Value) -> Option<Fit> {
        self.rule.narrowing.0[old]
    }

    /// The low 32 bits of an old integer, extended if it has fewer.
    fn low(&mut self, old: Value) -> Value {
        self.rule.lows[old].unwrap_or_else(|| self.b.cast(self.get(old), Scalar::U32))
    }

    /// The low half of a 64-bit result, if the low halves of the arguments decide it.
    fn low_half(&mut self, inst: Inst) -> Option<Value> {
        use BinaryOp::{Add, And, Mul, Or, Shl, Sub, Xor};
        let (old, data) = (self.old, &self.old[inst]);
        if !is_long(old.ty(*data.results.first()?)) {
            return None;
        }
        match (data.op, &data.args[..]) {
            (Op::Binary(Add | Sub | Mul | And | Or | Xor), _) => {}
            (Op::Unary(UnaryOp::Neg | UnaryOp::Not), _) => {}
            (Op::Binary(Shl), &[_, count]) if old.constant(count)?.bits() % 64 < 32 => {}
            (Op::Select, &[condition, x, y]) => {
                let (x, y) = (self.low(x), self.low(y));
                return Some(self.b.select(self.get(condition), x, y));
            }
            (Op::Cast, &[x]) if !old.ty(x).scalar().is_float() => return Some(self.low(x)),
            _ => return None,
        }
        let args: Values = data.args.iter().map(|&arg| self.low(arg)).collect();
        Some(self.b.value(data.op, &args, Scalar::U32))
    }

    /// An old value in 32 bits that are the same number, if it is narrowed and seen as signed; else as it is.
    fn number(&mut self, old: Value) -> Value {
        match self.fit(old) {
            Some(Fit::Signed) => self.b.cast(self.get(old), Scalar::I32),
            _ => self.get(old),
        }
    }

    /// An old value in its own type.
    fn whole(&mut self, old: Value) -> Value {
        let number = self.number(old);
        if self.fit(old).is_some() {
            self.b.cast(number, self.old.ty(old).scalar())
        } else {
            number
        }
    }

    fn shaped_for(&mut self, receivers: &[Value], values: &[Value]) -> Values {
        let shaped = |(&receiver, &value)| {
            if self.fit(receiver).is_some() {
                self.low(value)
            } else {
                self.whole(value)
            }
        };
        receivers.iter().zip(values).map(shaped).collect()
    }

    fn flow(&mut self, region: Region, receivers: &[Value]) -> Values {
        self.insts(region);
        let yields = &self.old[region].yields;
        self.shaped_for(receivers, &yields[yields.len() - receivers.len()..])
    }

    fn narrow_loop(&mut self, inst: Inst) -> Values {
        let (old, data) = (self.old, &self.old[inst]);
        let [head, body] = old.arms(inst);
        let first = self.shaped_for(&old[head].params, &data.args);
        let enter = |r: &mut Self, carried: &[Value]| {
            r.bind_all(&old[head].params, carried);
            let mut yields = r.flow(head, &data.results);
            yields.insert(0, r.get(old[head].yields[0]));
            (yields, ())
        };
        self.looped(&first, enter, |r, ()| r.flow(body, &old[head].params))
    }

    fn in_64_bits(&mut self, inst: Inst) -> Values {
        let data = &self.old[inst];
        let is_offset = |at| at == 0 && data.op.memory().is_some();
        let args: Values = data
            .args
            .iter()
            .enumerate()
            .map(|(at, &arg)| {
                if is_offset(at) {
                    self.low(arg)
                } else {
                    self.whole(arg)
                }
            })
            .collect();
        let types: Vec<Type> = data
            .results
            .iter()
            .map(|&result| self.old.ty(result))
            .collect();
        let results = self.b.inst(data.op, &args, &types, &[]);
        let narrowed = |(&old, new)| {
            if self.fit(old).is_some() {
                self.b.cast(new, Scalar::U32)
            } else {
                new
            }
        };
        data.results.iter().zip(results).map(narrowed).collect()
    }

    /// An instruction that needs no 64-bit arithmetic, although it had some.
    fn in_32_bits(&mut self, inst: Inst) -> Option<Value> {
        use BinaryOp::{DivUnchecked, Max, Min, RemUnchecked, Shr};
        let (old, data) = (self.old, &self.old[inst]);
        let (args, result) = (&data.args, *data.results.first()?);
        let (from, to) = (old.ty(*args.first()?).scalar(), old.ty(result).scalar());
        let narrowed = self.fit(result).is_some();
        let fits: Option<Vec<Fit>> = args.iter().map(|&arg| self.fit(arg)).collect();
        let none_is = |unwanted| fits.as_ref().is_some_and(|fits| !fits.contains(&unwanted));
        let count = args
            .last()
            .and_then(|&arg| old.constant(arg))
            .map(|count| count.bits() % 64);
        let scalar = match data.op {
            Op::Cast if to.is_int() && to.bits() <= 32 && is_long(from.into()) => {
                let low = self.low(args[0]);
                return Some(self.b.cast(low, to));
            }
            Op::Cast
                if fits.is_some() && (to.is_int() || from.is_signed() || none_is(Fit::Signed)) =>
            {
                let number = self.number(args[0]);
                return Some(self.b.cast(number, to));
            }
            Op::Binary(Shr)
                if narrowed
                    && fits.is_some()
                    && (count? == 32
                        || count? > 32 && (from.is_signed() || none_is(Fit::Signed))) =>
            {
                let number = self.number(args[0]);
                let high = if self.b.ty(number).scalar().is_signed() {
                    self.b.by(Shr, number, 31)
                } else {
                    self.b.constant(0u32)
                };
                return Some(self.b.cast(high, Scalar::U32));
            }
            _ if !narrowed && !matches!(data.op, Op::Compare(_)) => return None,
            Op::Binary(Shr) if count? >= 32 => return None,
            Op::Compare(_) | Op::Binary(Min | Max | Shr | DivUnchecked | RemUnchecked)
                if none_is(Fit::Signed) =>
            {
                Scalar::U32
            }
            Op::Compare(_) | Op::Binary(Min | Max | Shr)
                if from.is_signed() && none_is(Fit::Unsigned) =>
            {
                Scalar::I32
            }
            // A result that fits rules out `i32::MIN` as the dividend.
            Op::Binary(DivUnchecked | RemUnchecked)
                if from.is_signed() && none_is(Fit::Unsigned) =>
            {
                Scalar::I32
            }
            // A negative divisor is above the dividend as a `u32` too.
            Op::Binary(DivUnchecked | RemUnchecked)
                if from.is_unsigned() && fits.is_some() && self.fit(args[0]) == Some(Fit::Both) =>
            {
                Scalar::U32
            }
            // Negative numbers are above all others as `u32`, just as they are as `u64`.
            Op::Compare(_) | Op::Binary(Min | Max) if none_is(Fit::Unsigned) => Scalar::U32,
            _ => return None,
        };
        let args: Values = args
            .iter()
            .map(|&arg| self.b.cast(self.get(arg), scalar))
            .collect();
        let value = self
            .b
            .value(data.op, &args, if narrowed { scalar } else { to });
        Some(if narrowed {
            self.b.cast(value, Scalar::U32)
        } else {
            value
        })
    }
}
