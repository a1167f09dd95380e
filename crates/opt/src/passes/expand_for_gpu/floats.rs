//! Operations on floats that are decided on their bits, where no liberty that a driver takes can reach them.

use lanework_ir::BinaryOp::{Add, And, Max, Min, Mul, Or, RemUnchecked, Shl, Shr, Sub, Xor};
use lanework_ir::CompareOp::{Eq, Ge, Le, Lt, Ne};
use lanework_ir::{BinaryOp, Builder, Scalar, UnaryOp, Value, Values};

use crate::emit::Emit;
use crate::maths::FloatBits;

/// `min` or `max`, which skip a NaN and put −0 below +0.
pub(super) fn extreme(b: &mut Builder, op: BinaryOp, x: Value, y: Value) -> Value {
    let [left, right] = [x, y].map(|float| FloatBits::of(b, float));
    let signed = if left.format.int == Scalar::U32 {
        Scalar::I32
    } else {
        Scalar::I64
    };
    let [i, j] = [left.bits, right.bits].map(|bits| b.cast(bits, signed));

    // As signed integers, floats keep their order unless both are negative.
    let ordered = if op == Min {
        b.less(j, i)
    } else {
        b.less(i, j)
    };
    let common = b.and(i, j);
    let reversed = b.versus(Lt, common, 0);
    let y_wins = b.binary(Xor, ordered, reversed);

    let [x_is_nan, y_is_nan] = [left, right].map(|float| float.is_nan(b));
    let y_counts = b.not(y_is_nan);
    let y_wins = b.binary(Or, y_wins, x_is_nan);
    let y_wins = b.and(y_wins, y_counts);
    b.select(y_wins, y, x)
}

/// Rounds to a whole number. That keeps the sign, which drivers may drop from a zero.
pub(super) fn round(b: &mut Builder, op: UnaryOp, x: Value) -> Value {
    let float = FloatBits::of(b, x);
    let sign = b.by(And, float.bits, float.format.bits(-0.0));
    let whole = match (op, float.format.float) {
        (UnaryOp::Trunc | UnaryOp::RoundTiesEven, Scalar::F64) => round_by_floor(b, op, float),
        _ => b.unary(op, x),
    };
    let bits = b.bitcast(whole, float.format.int);
    let bits = b.binary(Or, bits, sign);
    b.bitcast(bits, float.format.float)
}

/// Rounds the magnitude of an `f64`. lavapipe's own `trunc` leaves 2⁵¹ + ½ as it is, and its `round` takes −5.5 to −5.
fn round_by_floor(b: &mut Builder, op: UnaryOp, float: FloatBits) -> Value {
    let magnitude = b.bitcast(float.magnitude, Scalar::F64);
    let below = b.unary(UnaryOp::Floor, magnitude);
    if op == UnaryOp::Trunc {
        return below;
    }
    let [half, one] = [0.5f64, 1.0].map(|number| b.constant(number));
    let (rest, halved) = (b.binary(Sub, magnitude, below), b.binary(Mul, below, half));
    let whole_halved = b.unary(UnaryOp::Floor, halved);
    let is_even = b.compare(Eq, halved, whole_halved);
    let [reaches, passes] = [Le, Lt].map(|test| b.compare(test, half, rest));
    let (goes_up, above) = (
        b.select(is_even, passes, reaches),
        b.binary(Add, below, one),
    );
    b.select(goes_up, above, below)
}

/// Rust's `as` from a float to an integer. The cast that is left sees only numbers that fit.
pub(super) fn saturate(b: &mut Builder, x: Value, to: Scalar) -> Value {
    let float = FloatBits::of(b, x);
    let (least, most) = to.range();
    let beyond = float.format.bits((most + 1) as f64);
    let [zero, least, most] = [0, least, most].map(|number| b.bits(to, number as u64));
    let (fits, end) = if to.is_signed() {
        let (is_negative, is_nan) = (float.is_negative(b), float.is_nan(b));
        let end = b.select(is_negative, least, most);
        (
            b.versus(Lt, float.magnitude, beyond),
            b.select(is_nan, zero, end),
        )
    } else {
        // The bits of a NaN and of any negative number are above those of infinity.
        let is_positive = b.versus(Le, float.bits, float.format.infinity());
        (
            b.versus(Lt, float.bits, beyond),
            b.select(is_positive, most, zero),
        )
    };
    let harmless = b.bits(b.ty(x), 0);
    let fitting = b.select(fits, x, harmless);
    let whole = b.cast(fitting, to);
    b.select(fits, whole, end)
}

/// The exact remainder, by long division of the significands.
pub(super) fn remainder(b: &mut Builder, x: Value, y: Value) -> Value {
    let [dividend, divisor] = [x, y].map(|float| FloatBits::of(b, float));
    let format = dividend.format;
    let (numerator, high) = unpack(b, dividend);
    let (modulus, low) = unpack(b, divisor);
    let modulus = b.by(Max, modulus, 1);

    // Each step brings down as many zeros as there is room for above a significand.
    let room = u64::from(format.int.bits()) - format.fraction_bits - 1;
    let high = b.binary(Max, high, low);
    let first = [
        b.binary(RemUnchecked, numerator, modulus),
        b.binary(Sub, high, low),
    ];
    let rest = b.while_loop(
        &first,
        |b, carried| b.versus(Ne, carried[1], 0),
        |b, carried| {
            let step = b.by(Min, carried[1], room);
            let longer = b.binary(Shl, carried[0], step);
            Values::from_slice(&[
                b.binary(RemUnchecked, longer, modulus),
                b.binary(Sub, carried[1], step),
            ])
        },
    )[0];

    // The leading one moves up to the exponent, which it adds to, unless the result is subnormal.
    let zeros = super::count_bits(b, UnaryOp::LeadingZeros, rest);
    let gap = b.by(Sub, zeros, room);
    let gap = b.binary(Min, gap, low);
    let (significand, exponent) = (b.binary(Shl, rest, gap), b.binary(Sub, low, gap));
    let exponent = b.by(Shl, exponent, format.fraction_bits);
    let magnitude = b.binary(Add, exponent, significand);
    let divides = b.versus(Eq, rest, 0);
    let magnitude = b.select(divides, rest, magnitude);
    let sign = b.binary(Xor, dividend.bits, dividend.magnitude);
    let bits = b.binary(Or, sign, magnitude);

    let is_less = b.less(dividend.magnitude, divisor.magnitude);
    let bits = b.select(is_less, dividend.bits, bits);
    let undefined = [
        b.versus(Ge, dividend.magnitude, format.infinity()),
        b.versus(Eq, divisor.magnitude, 0),
        divisor.is_nan(b),
    ];
    let nan = b.bits(format.int, format.bits(f64::NAN));
    let bits = undefined
        .into_iter()
        .fold(bits, |bits, holds| b.select(holds, nan, bits));
    b.bitcast(bits, format.float)
}

/// A whole significand, and the power of two that makes it the float's magnitude in units of the least subnormal.
fn unpack(b: &mut Builder, float: FloatBits) -> (Value, Value) {
    let stored = b.by(Shr, float.magnitude, float.format.fraction_bits);
    let stored = b.by(Max, stored, 1);
    let power = b.by(Sub, stored, 1);
    let above = b.by(Shl, power, float.format.fraction_bits);
    (b.binary(Sub, float.magnitude, above), power)
}
