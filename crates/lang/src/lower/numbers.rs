//! The built-in methods of integers and floats.

use lanework_ir::{BinaryOp, CompareOp, Op, Scalar, UnaryOp, Value};

use super::value::Val;
use super::{Flow, Lowering};
use crate::tree::{BitsMethod, Expr, FloatMethod, IntegerMethod, Method, NumberMethod};

impl Lowering<'_> {
    pub(super) fn number_call(
        &mut self,
        method: Method,
        receiver: &Expr,
        arguments: &[Expr],
    ) -> Flow<Val> {
        let mut operands = vec![self.scalar_expr(receiver)?];
        let arguments = self.exprs(arguments)?;
        // `Ord`'s methods on references give a reference.
        if let Some(Val::Ref(_)) = arguments.first() {
            return Err(self.refuse(
                "this method is called on references",
                "dereference them with `*`",
            ));
        }
        for argument in arguments {
            operands.push(self.scalar(argument)?);
        }
        let result = match method {
            Method::Number(method) => self.number_method(method, &operands),
            Method::Float(method) => self.float_method(method, &operands),
            Method::Bits(method) => self.bits_method(method, &operands),
            Method::Integer(method) => self.integer_method(method, &operands),
            _ => None,
        };
        result.map(Val::Scalar).ok_or_else(|| self.foreign_method())
    }

    fn number_method(&mut self, method: NumberMethod, operands: &[Value]) -> Option<Value> {
        let scalar = self.scalar_of(*operands.first()?);
        Some(match (method, operands) {
            (NumberMethod::Abs, &[x]) if !scalar.is_unsigned() => self.unary(UnaryOp::Abs, x),
            (NumberMethod::Min, &[x, y]) => self.binary(BinaryOp::Min, x, y),
            (NumberMethod::Max, &[x, y]) => self.binary(BinaryOp::Max, x, y),
            (NumberMethod::Clamp, &[x, min, max]) => {
                let ordered = self.compare(CompareOp::Le, min, max);
                self.assert(ordered, "min <= max");
                if scalar.is_int() {
                    let raised = self.binary(BinaryOp::Max, x, min);
                    return Some(self.binary(BinaryOp::Min, raised, max));
                }
                // A NaN stays, and so does the sign of a zero.
                let below = self.compare(CompareOp::Lt, x, min);
                let raised = self.select(below, min, x);
                let above = self.compare(CompareOp::Gt, raised, max);
                self.select(above, max, raised)
            }
            _ => return None,
        })
    }

    fn float_method(&mut self, method: FloatMethod, operands: &[Value]) -> Option<Value> {
        Some(match (method, operands) {
            (FloatMethod::Sqrt, &[x]) => self.unary(UnaryOp::Sqrt, x),
            (FloatMethod::Exp, &[x]) => self.unary(UnaryOp::Exp, x),
            (FloatMethod::Ln, &[x]) => self.unary(UnaryOp::Ln, x),
            (FloatMethod::Erf, &[x]) => self.unary(UnaryOp::Erf, x),
            (FloatMethod::Floor, &[x]) => self.unary(UnaryOp::Floor, x),
            (FloatMethod::Ceil, &[x]) => self.unary(UnaryOp::Ceil, x),
            (FloatMethod::Trunc, &[x]) => self.unary(UnaryOp::Trunc, x),
            (FloatMethod::RoundTiesEven, &[x]) => self.unary(UnaryOp::RoundTiesEven, x),
            (FloatMethod::MulAdd, &[x, _, _]) => {
                self.compute(Op::MulAdd, operands, self.scalar_of(x))
            }
            (FloatMethod::Recip, &[x]) => {
                let one = self.float_like(x, 1.0);
                self.binary(BinaryOp::Div, one, x)
            }
            (FloatMethod::Round, &[x]) => self.round(x),
            (FloatMethod::Copysign, &[x, sign]) => self.copysign(x, sign),
            (FloatMethod::IsNan, &[x]) => self.compare(CompareOp::Ne, x, x),
            (FloatMethod::IsFinite | FloatMethod::IsInfinite, &[x]) => {
                let (size, infinity) = (
                    self.unary(UnaryOp::Abs, x),
                    self.float_like(x, f32::INFINITY),
                );
                let op = if method == FloatMethod::IsFinite {
                    CompareOp::Lt
                } else {
                    CompareOp::Eq
                };
                self.compare(op, size, infinity)
            }
            _ => return None,
        })
    }

    /// Rounds halves away from zero. The fraction is exact, which `x + 0.5` would not be.
    fn round(&mut self, x: Value) -> Value {
        let whole = self.unary(UnaryOp::Trunc, x);
        let fraction = self.binary(BinaryOp::Sub, x, whole);
        let fraction = self.unary(UnaryOp::Abs, fraction);
        let (half, one) = (self.float_like(x, 0.5), self.float_like(x, 1.0));
        let step = self.copysign(one, x);
        let away = self.binary(BinaryOp::Add, whole, step);
        let rounds_away = self.compare(CompareOp::Ge, fraction, half);
        self.select(rounds_away, away, whole)
    }

    fn copysign(&mut self, x: Value, sign: Value) -> Value {
        let scalar = self.scalar_of(x);
        let size = self.unary(UnaryOp::Abs, x);
        let (size, sign) = (self.unsigned(size), self.unsigned(sign));
        let sign_bit = self.integer_like(sign, 1 << (scalar.bits() - 1));
        let sign = self.binary(BinaryOp::And, sign, sign_bit);
        let bits = self.binary(BinaryOp::Or, size, sign);
        self.compute(Op::Bitcast, &[bits], scalar)
    }

    fn bits_method(&mut self, method: BitsMethod, operands: &[Value]) -> Option<Value> {
        let &[x] = operands else { return None };
        match (method, self.scalar_of(x)) {
            (BitsMethod::ToBits, Scalar::F32 | Scalar::F64) => Some(self.unsigned(x)),
            (BitsMethod::FromBits, Scalar::U32) => {
                Some(self.compute(Op::Bitcast, operands, Scalar::F32))
            }
            (BitsMethod::FromBits, Scalar::U64) => {
                Some(self.compute(Op::Bitcast, operands, Scalar::F64))
            }
            _ => None,
        }
    }

    fn integer_method(&mut self, method: IntegerMethod, operands: &[Value]) -> Option<Value> {
        use IntegerMethod as M;
        let signed = self.scalar_of(*operands.first()?).is_signed();
        Some(match (method, operands) {
            (M::WrappingAdd, &[x, y]) => self.binary(BinaryOp::Add, x, y),
            (M::WrappingSub, &[x, y]) => self.binary(BinaryOp::Sub, x, y),
            (M::WrappingMul, &[x, y]) => self.binary(BinaryOp::Mul, x, y),
            (M::WrappingDiv, &[x, y]) => self.wrapping_division(BinaryOp::Div, x, y),
            (M::WrappingRem, &[x, y]) => self.wrapping_division(BinaryOp::Rem, x, y),
            (M::WrappingShl, &[x, y]) => self.binary(BinaryOp::Shl, x, y),
            (M::WrappingShr, &[x, y]) => self.binary(BinaryOp::Shr, x, y),
            (M::WrappingNeg, &[x]) => self.unary(UnaryOp::Neg, x),
            (M::WrappingAbs, &[x]) if signed => self.unary(UnaryOp::Abs, x),
            (M::SaturatingAdd, &[x, y]) => self.saturating(BinaryOp::Add, x, y),
            (M::SaturatingSub, &[x, y]) => self.saturating(BinaryOp::Sub, x, y),
            (M::AbsDiff, &[x, y]) => {
                let (high, low) = (
                    self.binary(BinaryOp::Max, x, y),
                    self.binary(BinaryOp::Min, x, y),
                );
                let difference = self.binary(BinaryOp::Sub, high, low);
                self.unsigned(difference)
            }
            (M::DivCeil, &[x, y]) if !signed => {
                let (quotient, spare) = (
                    self.binary(BinaryOp::Div, x, y),
                    self.binary(BinaryOp::Rem, x, y),
                );
                let one = self.integer_like(x, 1);
                let carry = self.binary(BinaryOp::Min, spare, one);
                self.binary(BinaryOp::Add, quotient, carry)
            }
            (M::IsMultipleOf, &[x, y]) if !signed => {
                let (zero, one) = (self.integer_like(x, 0), self.integer_like(x, 1));
                let (by_zero, divisor) = (
                    self.compare(CompareOp::Eq, y, zero),
                    self.binary(BinaryOp::Max, y, one),
                );
                let spare = self.binary(BinaryOp::Rem, x, divisor);
                let spare = self.select(by_zero, x, spare);
                self.compare(CompareOp::Eq, spare, zero)
            }
            (M::CountOnes, &[x]) => self.count_bits(UnaryOp::CountOnes, x),
            (M::CountZeros, &[x]) => {
                let flipped = self.unary(UnaryOp::Not, x);
                self.count_bits(UnaryOp::CountOnes, flipped)
            }
            (M::LeadingZeros, &[x]) => self.count_bits(UnaryOp::LeadingZeros, x),
            (M::TrailingZeros, &[x]) => self.count_bits(UnaryOp::TrailingZeros, x),
            (M::RotateLeft, &[x, count]) => self.rotate(x, count, [BinaryOp::Shl, BinaryOp::Shr]),
            (M::RotateRight, &[x, count]) => self.rotate(x, count, [BinaryOp::Shr, BinaryOp::Shl]),
            _ => return None,
        })
    }

    /// A quotient or a remainder in which `MIN / -1` wraps: `x / -1` is taken as `-x / 1`.
    fn wrapping_division(&mut self, op: BinaryOp, x: Value, y: Value) -> Value {
        if self.scalar_of(x).is_unsigned() {
            return self.binary(op, x, y);
        }
        let (one, minus_one) = (self.integer_like(x, 1), self.integer_like(x, -1));
        let (flips, negated) = (
            self.compare(CompareOp::Eq, y, minus_one),
            self.unary(UnaryOp::Neg, x),
        );
        let (x, y) = (self.select(flips, negated, x), self.select(flips, one, y));
        self.binary(op, x, y)
    }

    /// A sum or a difference that stops at the ends of the type: `x` is first limited to where it fits.
    fn saturating(&mut self, op: BinaryOp, mut x: Value, y: Value) -> Value {
        let (min, max) = self.scalar_of(x).range();
        let [min, max, zero] = [min, max, 0].map(|number| self.integer_like(x, number));
        let (gain, loss) = (
            self.binary(BinaryOp::Max, y, zero),
            self.binary(BinaryOp::Min, y, zero),
        );
        let (undo, rise, fall) = match op {
            BinaryOp::Add => (BinaryOp::Sub, gain, loss),
            _ => (BinaryOp::Add, loss, gain),
        };
        for (limit, end, by) in [(BinaryOp::Min, max, rise), (BinaryOp::Max, min, fall)] {
            let furthest = self.binary(undo, end, by);
            x = self.binary(limit, x, furthest);
        }
        self.binary(op, x, y)
    }

    fn count_bits(&mut self, op: UnaryOp, x: Value) -> Value {
        let count = self.unary(op, x);
        self.cast(count, Scalar::U32)
    }

    fn rotate(&mut self, x: Value, count: Value, [forth, back]: [BinaryOp; 2]) -> Value {
        let (bits, rest) = (self.unsigned(x), self.unary(UnaryOp::Neg, count));
        let (moved, wrapped) = (
            self.binary(forth, bits, count),
            self.binary(back, bits, rest),
        );
        let rotated = self.binary(BinaryOp::Or, moved, wrapped);
        self.cast(rotated, self.scalar_of(x))
    }
}
