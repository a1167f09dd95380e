//! Conversions to and from 16-bit floats, without branches.
//!
//! No float here is subnormal unless its result is then zero, and none is computed by two float operations in a row. So
//! neither flushing nor reassociation changes a result.

use lanework_ir::BinaryOp::{Add, And, Max, Min, Mul, Or, Shl, Shr, Sub, Xor};
use lanework_ir::CompareOp::{Ge, Gt, Lt};
use lanework_ir::{Builder, Scalar, Value};

use crate::emit::Emit;
use crate::maths::Floats;

/// A 16-bit float in its two forms. Each has all its bits, even those of a NaN.
#[derive(Clone, Copy)]
pub(super) struct Half {
    /// The bits of the same number as an `f32`, in an `i32`, since vector units compare signed lanes.
    pub(super) wide: Value,
    /// Its own bits, in a `u16`.
    pub(super) packed: Value,
}

/// The layout of a float's sign, exponent and fraction.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Format {
    fraction_bits: u64,
    bias: u64,
}

const F16: Format = Format::new(10, 15);
const BF16: Format = Format::new(7, 127);
const F32: Format = Format::new(23, 127);
/// The high word of an `f64`.
const F64_HIGH: Format = Format::new(20, 1023);

const SIGN: u64 = 0x8000_0000;

/// How many more fraction bits an `f32` has than an `f16`.
const SPARE: u64 = F32.fraction_bits - F16.fraction_bits;

/// What turns the exponent of a normal `f16` into that of an `f32`, in the latter's place.
const REBIAS: u64 = (F32.bias - F16.bias) << F32.fraction_bits;

/// The least normal `f16`, as the bits of an `f32`.
const LEAST_NORMAL: u64 = F32.power_of_two(-14);

impl Format {
    /// The format of a 16-bit float.
    pub(super) fn of(scalar: Scalar) -> Option<Self> {
        match scalar {
            Scalar::F16 => Some(F16),
            Scalar::BF16 => Some(BF16),
            _ => None,
        }
    }

    /// The float with these bits.
    pub(super) fn unpack(self, b: &mut Builder, packed: Value) -> Half {
        let bits = b.cast(packed, Scalar::I32);
        let high = b.by(Shl, bits, 16);
        if self == BF16 {
            return Half { wide: high, packed };
        }
        let magnitude = b.by(And, bits, 0x7fff);
        let moved = b.by(Shl, magnitude, SPARE);
        let (normal, special) = (b.by(Add, moved, REBIAS), b.by(Or, moved, F32.infinity()));
        let units = b.cast(magnitude, Scalar::F32);
        let subnormal = b.by(Mul, units, F32.power_of_two(-24));
        let subnormal = b.bitcast(subnormal, Scalar::I32);

        let is_special = b.versus(Gt, magnitude, F16.infinity() - 1);
        let is_subnormal = b.versus(Lt, magnitude, 1 << F16.fraction_bits);
        let large = b.select(is_special, special, normal);
        let magnitude = b.select(is_subnormal, subnormal, large);
        let wide = with_sign(b, magnitude, high);
        Half { wide, packed }
    }

    /// The float whose number an `f32` with these bits has exactly.
    pub(super) fn pack(self, b: &mut Builder, wide: Value) -> Half {
        if self == BF16 {
            let high = b.by(Shr, wide, 16);
            let packed = b.cast(high, Scalar::U16);
            return Half { wide, packed };
        }
        let magnitude = b.by(And, wide, SIGN - 1);
        let moved = b.by(Shr, magnitude, SPARE);
        let (normal, special) = (b.by(Sub, moved, REBIAS >> SPARE), b.by(And, moved, 0x7fff));
        // The last place of a half is the least subnormal `f16`.
        let (single, one_half) = (b.bitcast(magnitude, Scalar::F32), F32.power_of_two(-1));
        let sum = b.by(Add, single, one_half);
        let sum = b.bitcast(sum, Scalar::I32);
        let subnormal = b.by(Sub, sum, one_half);

        let is_special = b.versus(Gt, magnitude, F32.infinity() - 1);
        let is_subnormal = b.versus(Lt, magnitude, LEAST_NORMAL);
        let large = b.select(is_special, special, normal);
        let magnitude = b.select(is_subnormal, subnormal, large);
        let packed = packed_with_sign(b, magnitude, wide);
        Half { wide, packed }
    }

    /// The float nearest to an integer, an `f32` or an `f64`, and the even one of two.
    pub(super) fn nearest(self, b: &mut Builder, x: Value, floats: Floats) -> Half {
        let single = match b.ty(x).scalar() {
            Scalar::F32 => x,
            Scalar::F64 => {
                let high = odd_high_word(b, x);
                return self.round_bits(b, high, F64_HIGH);
            }
            // An integer that an `f32` cannot hold is too large for an `f16` either way.
            integer if self == F16 || integer.bits() < 32 => b.cast(x, Scalar::F32),
            _ => odd_single(b, x),
        };
        let bits = b.bitcast(single, Scalar::I32);
        match floats {
            _ if self == BF16 => round_to_bf16(b, bits),
            Floats::Strict => round_to_f16(b, bits),
            Floats::Relaxed => self.round_bits(b, bits, F32),
        }
    }

    /// The same number as an `f64`.
    pub(super) fn to_double(self, b: &mut Builder, x: Half, floats: Floats) -> Value {
        let single = b.bitcast(x.wide, Scalar::F32);
        let double = b.cast(single, Scalar::F64);
        if self == F16 || floats == Floats::Strict {
            return double;
        }
        // A subnormal `bf16` is a subnormal `f32` too.
        let magnitude = b.by(And, x.wide, SIGN - 1);
        let units = b.cast(magnitude, Scalar::F64);
        let unit = f64::from(f32::from_bits(1));
        let is_negative = b.versus(Lt, x.wide, 0);
        let [minus, plus] = [-unit, unit].map(|unit| b.constant(unit));
        let unit = b.select(is_negative, minus, plus);
        let subnormal = b.binary(Mul, units, unit);
        let above_zero = b.by(Sub, magnitude, 1);
        let above_zero = b.cast(above_zero, Scalar::U32);
        let is_subnormal = b.versus(Lt, above_zero, (1 << F32.fraction_bits) - 1);
        b.select(is_subnormal, subnormal, double)
    }

    /// Rounds the 32 bits of a float with at least this range, by integers alone.
    fn round_bits(self, b: &mut Builder, bits: Value, from: Format) -> Half {
        let magnitude = b.by(And, bits, SIGN - 1);
        let finite = b.by(Min, magnitude, from.infinity());

        // Below the least normal exponent, the leading one joins the fraction and more bits are dropped.
        let least_normal = from.bias - self.bias + 1;
        let exponent = b.by(Shr, finite, from.fraction_bits);
        let exponent = b.by(Min, exponent, least_normal);
        let exponent = b.by(Max, exponent, 1);
        let excess = b.by(Sub, exponent, 1);
        let excess = b.by(Shl, excess, from.fraction_bits);
        let rebiased = b.binary(Sub, finite, excess);
        let most = b.bits(
            Scalar::I32,
            from.fraction_bits - self.fraction_bits + least_normal,
        );
        let dropped = b.binary(Sub, most, exponent);
        let dropped = b.by(Min, dropped, 30);

        let kept = b.binary(Shr, rebiased, dropped);
        let is_odd = b.by(And, kept, 1);
        let (one, below) = (b.bits(Scalar::I32, 1), b.by(Sub, dropped, 1));
        let tie = b.binary(Shl, one, below);
        let raised = b.add(rebiased, tie);
        let raised = b.add(raised, is_odd);
        let raised = b.by(Sub, raised, 1);
        let rounded = b.binary(Shr, raised, dropped);
        let rounded = b.by(Min, rounded, self.infinity());

        let is_nan = b.versus(Gt, magnitude, from.infinity());
        let nan = b.bits(Scalar::I32, self.nan());
        let magnitude = b.select(is_nan, nan, rounded);
        let packed = packed_with_sign(b, magnitude, bits);
        self.unpack(b, packed)
    }

    const fn new(fraction_bits: u64, bias: u64) -> Self {
        Self {
            fraction_bits,
            bias,
        }
    }

    const fn power_of_two(self, exponent: i64) -> u64 {
        self.bias.wrapping_add_signed(exponent) << self.fraction_bits
    }

    const fn infinity(self) -> u64 {
        (2 * self.bias + 1) << self.fraction_bits
    }

    const fn nan(self) -> u64 {
        self.infinity() | 1 << (self.fraction_bits - 1)
    }
}

/// Rounds the bits of an `f32`, whose high half a `bf16` is.
fn round_to_bf16(b: &mut Builder, bits: Value) -> Half {
    let kept = b.by(Shr, bits, 16);
    let is_odd = b.by(And, kept, 1);
    let raised = b.by(Add, bits, 0x7fff);
    let raised = b.add(raised, is_odd);
    let magnitude = b.by(And, bits, SIGN - 1);
    let is_nan = b.versus(Gt, magnitude, F32.infinity());
    let nan = b.by(Or, bits, F32.nan());
    let rounded = b.select(is_nan, nan, raised);
    let high = b.by(Shr, rounded, 16);
    Half {
        wide: b.by(And, rounded, 0xffff_0000),
        packed: b.cast(high, Scalar::U16),
    }
}

/// Rounds the bits of an `f32` by adding a power of two whose last place is the `f16`'s. That needs no shift by a
/// count that differs between lanes, which some vector units lack.
fn round_to_f16(b: &mut Builder, bits: Value) -> Half {
    let magnitude = b.by(And, bits, SIGN - 1);
    let limited = b.by(Min, magnitude, F32.power_of_two(16));
    let power = b.by(And, limited, F32.infinity());
    let power = b.by(Max, power, LEAST_NORMAL);
    let large = b.by(Add, power, SPARE << F32.fraction_bits);
    let terms = [limited, large].map(|term| b.bitcast(term, Scalar::F32));
    let sum = b.add(terms[0], terms[1]);
    let sum = b.bitcast(sum, Scalar::I32);
    let units = b.binary(Sub, sum, large);

    // The leading one of the units, or a carry out of them, adds to the exponent.
    let exponent = b.by(Sub, power, LEAST_NORMAL);
    let exponent = b.by(Shr, exponent, SPARE);
    let number = b.add(exponent, units);
    let is_nan = b.versus(Gt, magnitude, F32.infinity());
    let nan = b.bits(Scalar::I32, F16.nan());
    let own = b.select(is_nan, nan, number);

    let unit = b.by(Sub, power, F16.fraction_bits << F32.fraction_bits);
    let (units, unit) = (b.cast(units, Scalar::F32), b.bitcast(unit, Scalar::F32));
    let finite = b.binary(Mul, units, unit);
    let finite = b.bitcast(finite, Scalar::I32);
    let [nan, infinity] = [F32.nan(), F32.infinity()].map(|bits| b.bits(Scalar::I32, bits));
    let special = b.select(is_nan, nan, infinity);
    let is_finite = b.versus(Lt, magnitude, 65520_f32.to_bits().into());
    let wide = b.select(is_finite, finite, special);
    Half {
        wide: with_sign(b, wide, bits),
        packed: packed_with_sign(b, own, bits),
    }
}

/// The high word of an `f64`, made odd if the low word is not zero. It then rounds as the whole does.
fn odd_high_word(b: &mut Builder, x: Value) -> Value {
    let bits = b.bitcast(x, Scalar::U64);
    let (high, low) = (b.by(Shr, bits, 32), b.cast(bits, Scalar::U32));
    let (high, rest) = (b.cast(high, Scalar::U32), b.by(Min, low, 1));
    let odd = b.binary(Or, high, rest);
    b.cast(odd, Scalar::I32)
}

/// An integer as an `f32` of 11 to 24 digits, the last of which is one if any that were dropped was. It is never a
/// tie of `bf16` unless the integer is.
fn odd_single(b: &mut Builder, x: Value) -> Value {
    let scalar = b.ty(x).scalar();
    let size = if scalar.is_signed() {
        let sign = b.by(Shr, x, u64::from(scalar.bits() - 1));
        b.binary(Xor, x, sign)
    } else {
        x
    };
    let mut dropped = b.bits(scalar, 0);
    for digits in (24..scalar.bits()).step_by(14) {
        let is_longer = b.versus(Ge, size, 1 << digits);
        let more = b.bits(scalar, (1 << (digits - 10)) - 1);
        dropped = b.select(is_longer, more, dropped);
    }
    let rest = b.and(x, dropped);
    let carry = b.add(rest, dropped);
    let (odd, kept) = (b.binary(Or, x, carry), b.not(dropped));
    let short = b.and(odd, kept);
    b.cast(short, Scalar::F32)
}

/// A magnitude with the top bit of `signed`.
fn with_sign(b: &mut Builder, magnitude: Value, signed: Value) -> Value {
    let sign = b.by(And, signed, SIGN);
    b.binary(Or, magnitude, sign)
}

/// The magnitude of a 16-bit float with the top bit of `signed`, as a `u16`.
fn packed_with_sign(b: &mut Builder, magnitude: Value, signed: Value) -> Value {
    let high = b.by(Shr, signed, 16);
    let sign = b.by(And, high, 0x8000);
    let bits = b.binary(Or, magnitude, sign);
    b.cast(bits, Scalar::U16)
}
