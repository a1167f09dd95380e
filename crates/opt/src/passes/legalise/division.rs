//! Division of vectors of integers, for which no CPU has an instruction.
//!
//! ```text
//! div_unchecked.u32x8 x, 10    →    the high word of x * 0xcccccccd, shifted right by 3
//! div_unchecked.u32x8 x, y     →    (x as f64 / y as f64) as u32
//! ```

use lanework_ir::{BinaryOp, Builder, CompareOp, Op, Scalar, UnaryOp, Value};

use crate::emit::{Emit, Inspect};
use crate::lanes::EmitLanes;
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
            let floats = ty.with_scalar(float_for(ty.scalar()));
            is_native(Op::Cast, ty, floats).then(|| by_floats(b, x, y))?
        }
    };
    if op == BinaryOp::DivUnchecked {
        return Some(quotient);
    }
    let whole = b.binary(BinaryOp::Mul, quotient, y);
    Some(b.binary(BinaryOp::Sub, x, whole))
}

/// A float with at least eight bits more than an integer.
fn float_for(scalar: Scalar) -> Scalar {
    if scalar.bits() == 32 {
        Scalar::F64
    } else {
        Scalar::F32
    }
}

/// A quotient that is not whole is at least `1 / y` from one that is, and the float has the bits to tell.
fn by_floats(b: &mut Builder, x: Value, y: Value) -> Value {
    let (ty, float) = (b.ty(x), float_for(b.ty(x).scalar()));
    let (digits, bits) = match float {
        Scalar::F64 => (f64::MANTISSA_DIGITS, Scalar::U64),
        _ => (f32::MANTISSA_DIGITS, Scalar::U32),
    };
    let number = |b: &mut Builder, number: f64| {
        let number = b.constant(number);
        b.cast(number, float)
    };
    let x = b.cast(x, float);
    let quotient = match b.kernel().made_by(y) {
        // The reciprocal is a little too large, so that a whole quotient is never rounded below itself.
        Some((Op::Splat, &[y])) => {
            let (one, y) = (
                number(b, 1.0 + 0.5f64.powi(digits as i32 - 4)),
                b.cast(y, float),
            );
            let reciprocal = b.binary(BinaryOp::Div, one, y);
            let reciprocal = b.splat(reciprocal, ty.lanes());
            b.binary(BinaryOp::Mul, x, reciprocal)
        }
        _ => {
            let y = b.cast(y, float);
            b.binary(BinaryOp::Div, x, y)
        }
    };
    // This sum has the whole number in its low bits, and unlike a cast need not saturate.
    let (whole, shift) = (
        b.unary(UnaryOp::Trunc, quotient),
        number(b, 1.5 * 2f64.powi(digits as i32 - 1)),
    );
    let shift = b.splat(shift, ty.lanes());
    let shifted = b.add(whole, shift);
    let shifted = b.bitcast(shifted, bits);
    b.cast(shifted, ty.scalar())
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
