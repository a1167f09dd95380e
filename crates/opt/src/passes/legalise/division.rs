//! Division of vectors of integers, for which no CPU has an instruction.
//!
//! ```text
//! div_unchecked.u32x8 x, 10    →    the high word of x * 0xcccccccd, shifted right by 3
//! div_unchecked.u32x8 x, y     →    (x as f64 / y as f64) as u32
//! ```

use lanework_ir::{BinaryOp, Builder, CompareOp, Op, Scalar, UnaryOp, Value};

use crate::emit::{Emit, Inspect};
use crate::{Target, VectorOp};

/// `None` if the target should have the operation as it is, or lane by lane.
pub(super) fn divide(
    b: &mut Builder,
    target: &Target,
    op: BinaryOp,
    x: Value,
    y: Value,
) -> Option<Value> {
    let ty = b.ty(x);
    if !ty.is_vector() || ty.scalar().bits() > 32 {
        return None;
    }
    let divisor = b.kernel().constant(y);
    let is_native = |op, from, to| {
        let by_constant = divisor.is_some();
        (target.native)(VectorOp {
            op,
            from,
            to,
            by_constant,
        })
    };
    let quotient = match divisor {
        Some(_) if is_native(Op::Binary(op), ty, ty) => return None,
        Some(divisor) if divisor.bits() != 0 => by_constant(b, x, divisor.to_int()),
        _ => {
            // A quotient that is not whole is at least 1 / y from one that is, and the float has bits to tell.
            let scalar = if ty.scalar().bits() == 32 {
                Scalar::F64
            } else {
                Scalar::F32
            };
            let floats = ty.with_scalar(scalar);
            (is_native(Op::Cast, ty, floats) && is_native(Op::Cast, floats, ty)).then_some(())?;
            let [x, y] = [x, y].map(|side| b.cast(side, scalar));
            let quotient = b.binary(BinaryOp::Div, x, y);
            b.cast(quotient, ty.scalar())
        }
    };
    if op == BinaryOp::DivUnchecked {
        return Some(quotient);
    }
    let whole = b.binary(BinaryOp::Mul, quotient, y);
    Some(b.binary(BinaryOp::Sub, x, whole))
}

fn by_constant(b: &mut Builder, x: Value, divisor: i128) -> Value {
    let scalar = b.ty(x).scalar();
    if scalar.is_unsigned() {
        let x = b.cast(x, Scalar::U32);
        let quotient = of_magnitudes(b, x, 32, divisor as u64);
        return b.cast(quotient, scalar);
    }
    let x = b.cast(x, Scalar::I32);
    let magnitude = b.unary(UnaryOp::Abs, x);
    let magnitude = b.cast(magnitude, Scalar::U32);
    let quotient = of_magnitudes(b, magnitude, 31, divisor.unsigned_abs() as u64);
    let quotient = b.cast(quotient, Scalar::I32);
    let sign = if divisor < 0 {
        CompareOp::Gt
    } else {
        CompareOp::Lt
    };
    let (differ, negated) = (b.versus(sign, x, 0), b.unary(UnaryOp::Neg, quotient));
    let quotient = b.select(differ, negated, quotient);
    b.cast(quotient, scalar)
}

/// Divides `u32`s of at most `2^bits` by a rounded-up reciprocal, after Granlund and Montgomery.
fn of_magnitudes(b: &mut Builder, x: Value, bits: u32, divisor: u64) -> Value {
    if divisor.is_power_of_two() {
        return b.by(BinaryOp::Shr, x, divisor.ilog2().into());
    }
    let high_word = |b: &mut Builder, factor: u128| {
        let wide = b.cast(x, Scalar::U64);
        let product = b.by(BinaryOp::Mul, wide, factor as u64);
        let high = b.by(BinaryOp::Shr, product, 32);
        b.cast(high, Scalar::U32)
    };
    let (shift, divisor) = (divisor.ilog2(), u128::from(divisor));
    let power = 1u128 << (32 + shift);
    let factor = power.div_ceil(divisor);
    if (factor * divisor - power) << bits < power {
        let high = high_word(b, factor);
        return b.by(BinaryOp::Shr, high, shift.into());
    }
    // The factor needs 33 bits, so its top bit is added without overflow.
    let high = high_word(b, (2 * power).div_ceil(divisor) - (1 << 32));
    let rest = b.binary(BinaryOp::Sub, x, high);
    let rest = b.by(BinaryOp::Shr, rest, 1);
    let sum = b.add(rest, high);
    b.by(BinaryOp::Shr, sum, shift.into())
}
