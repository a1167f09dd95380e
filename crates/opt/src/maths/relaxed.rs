//! The functions for devices whose drivers may reassociate, unfuse, flush subnormals and assume there is no NaN.
//!
//! `exp` and `ln` of an ordinary `f32` are the device's own. Special values are told by their bits and chosen last.
//! A difference that cancels passes through a select before it is used, so that a driver cannot regroup its terms
//! with later ones.

use std::f64::consts::{LN_2, LOG2_E};

use lanework_ir::BinaryOp::{Add, Max, Mul, Shl, Shr, Sub};
use lanework_ir::CompareOp::{Eq, Le, Lt};
use lanework_ir::{Builder, Scalar, UnaryOp, Value};

use super::{FloatBits, Format, Maths};
use crate::emit::Emit;

/// The greatest `f32` whose `exp` is finite. That of its negative is subnormal.
const LAST_EXP_F32: f32 = 88.722_83;

/// The leading bits of `ln 2`, few enough that their product with any exponent is exact.
const LN_2_HEAD: f64 = f64::from_bits(LN_2.to_bits() & !0xfff);

/// Builds `op` of the scalar float `x`, or gives `None` if it is no function of this library.
pub(crate) fn expand_relaxed(b: &mut Builder, op: UnaryOp, x: Value) -> Option<Value> {
    let format = Format::of(b.ty(x).scalar())?;
    let mut maths = Maths {
        b,
        format,
        lanes: 1,
    };
    match op {
        UnaryOp::Exp => Some(maths.relaxed_exp(x)),
        UnaryOp::Ln => Some(maths.relaxed_ln(x)),
        UnaryOp::Erf => Some(maths.relaxed_erf(x)),
        _ => None,
    }
}

impl Maths<'_> {
    fn relaxed_exp(&mut self, x: Value) -> Value {
        let (format, float) = (self.format, FloatBits::of(self.b, x));
        let is_native = format.float == Scalar::F32;
        let last = if is_native {
            LAST_EXP_F32.into()
        } else {
            -format.exp_range.0
        };
        let ordinary = self.b.versus(Le, float.magnitude, format.bits(last));
        let y = if is_native {
            self.b.unary(UnaryOp::Exp, x)
        } else {
            self.ordinary_exp(x, ordinary)
        };

        // Flipping the sign leaves the negative numbers, and nothing else, at or below infinity.
        let flipped = self.with_int(Add, float.bits, format.bits(-0.0));
        let vanishes = self.b.versus(Le, flipped, format.infinity());
        let infinity_or_nan = self.with_int(Max, float.magnitude, format.infinity());
        let zero = self.b.bits(format.int, 0);
        let special = self.b.select(vanishes, zero, infinity_or_nan);
        let special = self.b.bitcast(special, format.float);
        self.b.select(ordinary, y, special)
    }

    /// [`Maths::exp`] of an `f64`, where it is `ordinary`.
    fn ordinary_exp(&mut self, x: Value, ordinary: Value) -> Value {
        let format = self.format;
        let n = self.with_float(Mul, x, LOG2_E / 2.0);
        let n = self.or_zero(ordinary, n);
        let n = self.b.unary(UnaryOp::RoundTiesEven, n);
        let tail = LN_2 - LN_2_HEAD + format.ln_2_parts[1];
        let (head, tail) = (self.float(-2.0 * LN_2_HEAD), self.float(-2.0 * tail));
        let r = self.b.mul_add(n, head, x);
        let r = self.or_zero(ordinary, r);
        let r = self.b.mul_add(n, tail, r);
        let (slope, one) = (self.polynomial(r, format.exp), self.float(1.0));
        let y = self.b.mul_add(slope, r, one);

        // One half of the power goes into the exponent, since the product of both may overflow.
        let n = self.b.cast(n, Scalar::I32);
        let n = self.b.cast(n, format.int);
        let exponent = self.with_int(Shl, n, format.fraction_bits);
        let [y, power] = [y, one].map(|factor| {
            let bits = self.b.bitcast(factor, format.int);
            let bits = self.b.add(bits, exponent);
            self.b.bitcast(bits, format.float)
        });
        self.b.binary(Mul, y, power)
    }

    fn relaxed_ln(&mut self, x: Value) -> Value {
        let (format, float) = (self.format, FloatBits::of(self.b, x));
        let before = self.with_int(Sub, float.bits, 1);
        let ordinary = self.b.versus(Lt, before, format.infinity() - 1);

        // The bits of a subnormal count how many of the least one it is.
        let subnormal = self
            .b
            .versus(Lt, float.bits, format.bits(format.least_normal));
        let count = self.b.cast(float.bits, format.float);
        let normal = self.b.select(subnormal, count, x);
        let y = if format.float == Scalar::F32 {
            self.b.unary(UnaryOp::Ln, normal)
        } else {
            self.ordinary_ln(normal, ordinary)
        };
        let ln_least = (1.0 - (format.bias() + format.fraction_bits) as f64) * LN_2;
        let lowered = self.with_float(Add, y, ln_least);
        let y = self.b.select(subnormal, lowered, y);

        let is_zero = self.b.versus(Eq, float.magnitude, 0);
        let is_infinite = self.b.versus(Eq, float.bits, format.infinity());
        let [pole, nan] =
            [f64::NEG_INFINITY, f64::NAN].map(|value| self.b.bits(format.int, format.bits(value)));
        let special = self.b.select(is_zero, pole, nan);
        let special = self.b.select(is_infinite, float.bits, special);
        let special = self.b.bitcast(special, format.float);
        self.b.select(ordinary, y, special)
    }

    /// [`Maths::ln`] of a normal number, where it is `ordinary`.
    fn ordinary_ln(&mut self, x: Value, ordinary: Value) -> Value {
        let format = self.format;
        let (bits, f) = self.reduce_for_ln(x);
        let f = self.or_zero(ordinary, f);
        let stored = self.with_int(Shr, bits, format.fraction_bits);
        let stored = self.b.cast(stored, Scalar::I32);
        let e = self.with_int(Sub, stored, format.bias());
        let e = self.b.cast(e, format.float);
        self.reduced_ln(e, f)
    }

    fn relaxed_erf(&mut self, x: Value) -> Value {
        let (is_nan, y) = (FloatBits::of(self.b, x).is_nan(self.b), self.erf(x));
        self.b.select(is_nan, x, y)
    }

    fn or_zero(&mut self, condition: Value, x: Value) -> Value {
        let zero = self.float(0.0);
        self.b.select(condition, x, zero)
    }
}
