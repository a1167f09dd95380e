//! The built-in methods of integers and floats.

use lanework_ir::{BinaryOp, CompareOp, Op, Scalar, UnaryOp, Value};

use super::builtin::{Call, Family};
use super::value::Val;
use super::{Flow, Lowering};

#[rustfmt::skip]
pub(super) const FAMILY: Family = Family {
    names: &[
        "abs", "min", "max", "clamp", "sqrt", "exp", "ln", "erf", "floor", "ceil", "trunc", "round_ties_even",
        "mul_add", "recip", "round", "copysign", "is_nan", "is_finite", "is_infinite", "to_bits", "from_bits",
        "wrapping_add", "wrapping_sub", "wrapping_mul", "wrapping_div", "wrapping_rem", "wrapping_shl",
        "wrapping_shr", "wrapping_neg", "wrapping_abs", "saturating_add", "saturating_sub", "abs_diff", "div_ceil",
        "is_multiple_of", "count_ones", "count_zeros", "leading_zeros", "trailing_zeros", "rotate_left",
        "rotate_right",
    ],
    changing: &[],
    lower: |this, call| this.number_call(call),
};

impl Lowering<'_> {
    fn number_call(&mut self, call: &Call) -> Flow<Option<Val>> {
        let Some(operands) = self.number_operands(call)? else {
            return Ok(None);
        };
        let result = match (call.name, self.scalar_of(operands[0])) {
            (_, Scalar::Bool) => None,
            ("abs" | "min" | "max" | "clamp", _) => self.number_method(call.name, &operands),
            ("to_bits" | "from_bits", _) => self.bits_method(call.name, &operands),
            (_, scalar) if scalar.is_float() => self.float_method(call.name, &operands),
            _ => self.integer_method(call.name, &operands),
        };
        Ok(result.map(Val::Scalar))
    }

    fn number_method(&mut self, method: &str, operands: &[Value]) -> Option<Value> {
        let scalar = self.scalar_of(*operands.first()?);
        Some(match (method, operands) {
            ("abs", &[x]) if !scalar.is_unsigned() => self.unary(UnaryOp::Abs, x),
            ("min", &[x, y]) => self.binary(BinaryOp::Min, x, y),
            ("max", &[x, y]) => self.binary(BinaryOp::Max, x, y),
            ("clamp", &[x, min, max]) => {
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

    fn float_method(&mut self, method: &str, operands: &[Value]) -> Option<Value> {
        Some(match (method, operands) {
            ("sqrt", &[x]) => self.unary(UnaryOp::Sqrt, x),
            ("exp", &[x]) => self.unary(UnaryOp::Exp, x),
            ("ln", &[x]) => self.unary(UnaryOp::Ln, x),
            ("erf", &[x]) => self.unary(UnaryOp::Erf, x),
            ("floor", &[x]) => self.unary(UnaryOp::Floor, x),
            ("ceil", &[x]) => self.unary(UnaryOp::Ceil, x),
            ("trunc", &[x]) => self.unary(UnaryOp::Trunc, x),
            ("round_ties_even", &[x]) => self.unary(UnaryOp::RoundTiesEven, x),
            ("mul_add", &[x, _, _]) => self.compute(Op::MulAdd, operands, self.scalar_of(x)),
            ("recip", &[x]) => {
                let one = self.float_like(x, 1.0);
                self.binary(BinaryOp::Div, one, x)
            }
            ("round", &[x]) => self.round(x),
            ("copysign", &[x, sign]) => self.copysign(x, sign),
            ("is_nan", &[x]) => self.compare(CompareOp::Ne, x, x),
            ("is_finite" | "is_infinite", &[x]) => {
                let (size, infinity) = (
                    self.unary(UnaryOp::Abs, x),
                    self.float_like(x, f32::INFINITY),
                );
                let op = if method == "is_finite" {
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

    fn bits_method(&mut self, method: &str, operands: &[Value]) -> Option<Value> {
        let &[x] = operands else { return None };
        match (method, self.scalar_of(x)) {
            ("to_bits", Scalar::F32 | Scalar::F64) => Some(self.unsigned(x)),
            ("from_bits", Scalar::U32) => Some(self.compute(Op::Bitcast, operands, Scalar::F32)),
            ("from_bits", Scalar::U64) => Some(self.compute(Op::Bitcast, operands, Scalar::F64)),
            _ => None,
        }
    }

    fn integer_method(&mut self, method: &str, operands: &[Value]) -> Option<Value> {
        let signed = self.scalar_of(*operands.first()?).is_signed();
        Some(match (method, operands) {
            ("wrapping_add", &[x, y]) => self.binary(BinaryOp::Add, x, y),
            ("wrapping_sub", &[x, y]) => self.binary(BinaryOp::Sub, x, y),
            ("wrapping_mul", &[x, y]) => self.binary(BinaryOp::Mul, x, y),
            ("wrapping_div", &[x, y]) => self.wrapping_division(BinaryOp::Div, x, y),
            ("wrapping_rem", &[x, y]) => self.wrapping_division(BinaryOp::Rem, x, y),
            ("wrapping_shl", &[x, y]) => self.binary(BinaryOp::Shl, x, y),
            ("wrapping_shr", &[x, y]) => self.binary(BinaryOp::Shr, x, y),
            ("wrapping_neg", &[x]) => self.unary(UnaryOp::Neg, x),
            ("wrapping_abs", &[x]) if signed => self.unary(UnaryOp::Abs, x),
            ("saturating_add", &[x, y]) => self.saturating(BinaryOp::Add, x, y),
            ("saturating_sub", &[x, y]) => self.saturating(BinaryOp::Sub, x, y),
            ("abs_diff", &[x, y]) => {
                let (high, low) = (
                    self.binary(BinaryOp::Max, x, y),
                    self.binary(BinaryOp::Min, x, y),
                );
                let difference = self.binary(BinaryOp::Sub, high, low);
                self.unsigned(difference)
            }
            ("div_ceil", &[x, y]) if !signed => {
                let (quotient, spare) = (
                    self.binary(BinaryOp::Div, x, y),
                    self.binary(BinaryOp::Rem, x, y),
                );
                let one = self.integer_like(x, 1);
                let carry = self.binary(BinaryOp::Min, spare, one);
                self.binary(BinaryOp::Add, quotient, carry)
            }
            ("is_multiple_of", &[x, y]) if !signed => {
                let (zero, one) = (self.integer_like(x, 0), self.integer_like(x, 1));
                let (by_zero, divisor) = (
                    self.compare(CompareOp::Eq, y, zero),
                    self.binary(BinaryOp::Max, y, one),
                );
                let spare = self.binary(BinaryOp::Rem, x, divisor);
                let spare = self.select(by_zero, x, spare);
                self.compare(CompareOp::Eq, spare, zero)
            }
            ("count_ones", &[x]) => self.count_bits(UnaryOp::CountOnes, x),
            ("count_zeros", &[x]) => {
                let flipped = self.unary(UnaryOp::Not, x);
                self.count_bits(UnaryOp::CountOnes, flipped)
            }
            ("leading_zeros", &[x]) => self.count_bits(UnaryOp::LeadingZeros, x),
            ("trailing_zeros", &[x]) => self.count_bits(UnaryOp::TrailingZeros, x),
            ("rotate_left", &[x, count]) => self.rotate(x, count, [BinaryOp::Shl, BinaryOp::Shr]),
            ("rotate_right", &[x, count]) => self.rotate(x, count, [BinaryOp::Shr, BinaryOp::Shl]),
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
