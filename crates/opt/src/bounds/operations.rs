//! The interval of each operation's result.

use lanework_ir::{BinaryOp, Op, Scalar, UnaryOp, Value};

use super::{Bounds, Interval};
use crate::analysis::ranges::Range;
use crate::emit::Inspect;

impl Bounds<'_> {
    pub(super) fn operation(&mut self, op: Op, args: &[Value], scalar: Scalar) -> Option<Interval> {
        match (op, args) {
            (Op::Binary(op), &[x, y]) => self.binary(op, x, y, scalar),
            (Op::Unary(UnaryOp::Neg), &[x]) => self.congruent(x)?.negated(self.b),
            (Op::Unary(UnaryOp::Not), &[x]) => {
                self.congruent(x)?.negated(self.b)?.shifted(self.b, -1)
            }
            (Op::Cast | Op::Bitcast, &[x]) => match self.old.ty(x).scalar() {
                Scalar::Bool => Some(Interval::constant(self.b, 0, 1)),
                from if !from.is_int() => None,
                from if from.bits() < scalar.bits() => self.exact(x),
                _ => self.congruent(x)?.finite(self.b),
            },
            (Op::Select, &[condition, x, y]) => {
                let x = self.assuming(condition, true, |this| this.congruent(x))?;
                let y = self.assuming(condition, false, |this| this.congruent(y))?;
                x.union(self.b, y)
            }
            _ => None,
        }
    }

    fn binary(&mut self, op: BinaryOp, x: Value, y: Value, scalar: Scalar) -> Option<Interval> {
        use BinaryOp::{
            Add, And, DivUnchecked, Max, Min, Mul, Or, RemUnchecked, Shl, Shr, Sub, Xor,
        };
        let counts = Range::new(0, i128::from(scalar.bits()) - 1);
        match op {
            Add => {
                let (x, y) = (self.congruent(x)?, self.congruent(y)?);
                x.plus(self.b, y)
            }
            Sub => {
                let (x, y) = (self.congruent(x)?, self.congruent(y)?.negated(self.b)?);
                x.plus(self.b, y)
            }
            Mul => {
                let (x, y) = (self.congruent(x)?, self.congruent(y)?);
                x.times(self.b, y)
            }
            Shl => {
                let (x, y) = (self.congruent(x)?, self.exact(y)?.within(self.b, counts)?);
                let factor = y.power_of_two(self.b)?;
                x.times(self.b, factor)
            }
            Shr => {
                let (x, y) = (self.natural(x)?, self.exact(y)?.within(self.b, counts)?);
                Some(x.lessened(self.b, op, y))
            }
            DivUnchecked => {
                let (x, y) = (self.natural(x)?, self.natural(y)?);
                Some(x.lessened(self.b, op, y))
            }
            RemUnchecked => {
                let most = self.natural(y)?.shifted(self.b, -1)?.down_to_zero(self.b);
                if scalar.is_unsigned() {
                    return Some(most);
                }
                Some(self.natural(x)?.down_to_zero(self.b).capped(self.b, most))
            }
            // Either side bounds the result, and one of them is often a hash.
            And if scalar.is_unsigned() => {
                let (x, y) = (self.settled(x), self.settled(y));
                Some(x.combined(self.b, y, [Min; 2]).down_to_zero(self.b))
            }
            And => {
                let mask = self.old.constant(y).filter(|mask| mask.to_int() >= 0);
                let side = self.natural(if mask.is_some() { y } else { x })?;
                Some(side.down_to_zero(self.b))
            }
            Or | Xor => {
                let (x, y) = (self.natural(x)?, self.natural(y)?);
                Some(x.merged_bits(self.b, y))
            }
            Min | Max => {
                let (x, y) = (self.settled(x), self.settled(y));
                Some(x.combined(self.b, y, [op; 2]))
            }
            _ => None,
        }
    }

    fn natural(&mut self, value: Value) -> Option<Interval> {
        self.exact(value)?.natural(self.b)
    }
}
