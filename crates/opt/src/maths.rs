//! The maths library: `exp`, `ln` and `erf` as straight-line arithmetic.
//!
//! There are no branches, tables or casts, so widening makes each operation one vector instruction, and
//! every CPU runtime gets the same bits. `docs/maths.md` gives the errors.
//! GPUs get the variants in [`relaxed`].

mod bits;
mod coefficients;
mod format;
mod relaxed;

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use lanework_ir::BinaryOp::{Add, And, Mul, Or, Shl, Shr, Sub};
use lanework_ir::CompareOp::{Eq, Ge, Gt, Le, Lt};
use lanework_ir::{BinaryOp, Builder, CompareOp, Type, UnaryOp, Value};

pub(crate) use bits::FloatBits;
use format::Format;
pub(crate) use relaxed::expand_relaxed;

/// Builds `op` of the float `x`, or gives `None` if it is no function of this library.
pub(crate) fn expand(b: &mut Builder, op: UnaryOp, x: Value) -> Option<Value> {
    let scalar = b.ty(x).scalar();
    if scalar.is_half() && op.is_maths() {
        let single = b.cast(x, lanework_ir::Scalar::F32);
        let result = expand(b, op, single)?;
        return Some(b.cast(result, scalar));
    }
    let format = Format::of(scalar)?;
    let lanes = b.ty(x).lanes();
    let mut maths = Maths { b, format, lanes };
    match op {
        UnaryOp::Exp => Some(maths.exp(x)),
        UnaryOp::Ln => Some(maths.ln(x)),
        UnaryOp::Erf => Some(maths.erf(x)),
        _ => None,
    }
}

/// A builder of arithmetic on floats of one type.
struct Maths<'a> {
    b: &'a mut Builder,
    format: &'static Format,
    lanes: u16,
}

/// The functions.
impl Maths<'_> {
    /// `exp(x) = exp(r) · 2ⁿ · 2ⁿ`, where `x = r + 2n · ln 2`.
    ///
    /// The power is applied in halves since the whole may be no normal number. So the last product alone
    /// overflows or rounds to a subnormal, and no result needs a case of its own.
    fn exp(&mut self, x: Value) -> Value {
        let format = self.format;
        let x = self.limit(x, Lt, format.exp_range.0);
        let x = self.limit(x, Gt, format.exp_range.1);

        // The sum has no room for a fraction, so its low bits are `n`, rounded and biased.
        let shift = 1.5 * format.first_whole() + format.bias() as f64;
        let (scale, offset) = (self.float(LOG2_E / 2.0), self.float(shift));
        let shifted = self.b.mul_add(x, scale, offset);
        let n = self.b.binary(Sub, shifted, offset);
        let r = format.ln_2_parts.iter().fold(x, |r, part| {
            let part = self.float(-2.0 * part);
            self.b.mul_add(n, part, r)
        });

        let (slope, one) = (self.polynomial(r, format.exp), self.float(1.0));
        let y = self.b.mul_add(slope, r, one);
        let biased = self.b.bitcast(shifted, format.int);
        let power = self.with_int(Shl, biased, format.fraction_bits);
        let power = self.b.bitcast(power, format.float);
        let y = self.b.binary(Mul, y, power);
        self.b.binary(Mul, y, power)
    }

    /// `ln(x) = e · ln 2 + ln(1 + f)`, where `x = 2ᵉ · (1 + f)` and `√½ ≤ 1 + f < √2`.
    fn ln(&mut self, x: Value) -> Value {
        let format = self.format;
        let whole = format.first_whole();
        let subnormal = self.test(x, Lt, format.least_normal);
        let scaled = self.with_float(Mul, x, whole);
        let normal = self.b.select(subnormal, scaled, x);

        let (bits, f) = self.reduce_for_ln(normal);

        // The exponent becomes a float by standing in the low bits of one that has no fraction.
        let exponent = self.with_int(Shr, bits, format.fraction_bits);
        let exponent = self.with_int(Or, exponent, format.bits(whole));
        let exponent = self.b.bitcast(exponent, format.float);
        let excess = whole + format.bias() as f64;
        let scaled_excess = self.float(excess + format.fraction_bits as f64);
        let excess = self.float(excess);
        let excess = self.b.select(subnormal, scaled_excess, excess);
        let e = self.b.binary(Sub, exponent, excess);
        let y = self.reduced_ln(e, f);

        let finite = self.test(x, Lt, f64::INFINITY);
        let y = self.b.select(finite, y, x);
        let (zero, outside) = (self.test(x, Eq, 0.0), self.test(x, Le, 0.0));
        let (pole, nan) = (self.float(f64::NEG_INFINITY), self.float(f64::NAN));
        let special = self.b.select(zero, pole, nan);
        self.b.select(outside, special, y)
    }

    /// `erf(x)` is `x + x · p(x²)` below 1, and `1 - q(x - 1)⁴` from there on.
    ///
    /// The fourth power makes a short polynomial fall as fast as `1 - erf(x)` does, which spares an `exp`.
    fn erf(&mut self, x: Value) -> Value {
        let format = self.format;
        let square = self.b.binary(Mul, x, x);
        let p = self.polynomial(square, format.erf_near);
        let near = self.b.mul_add(x, p, x);

        let size = self.b.unary(UnaryOp::Abs, x);
        let t = self.limit(size, Gt, format.erf_end);
        let t = self.with_float(Sub, t, 1.0);
        let q = self.polynomial(t, format.erf_far);
        let root = self.b.binary(Mul, q, q);
        let (negated, one) = (self.b.unary(UnaryOp::Neg, root), self.float(1.0));
        let far = self.b.mul_add(negated, root, one);

        let bits = self.b.bitcast(x, format.int);
        let sign = self.with_int(And, bits, format.bits(-0.0));
        let far = self.b.bitcast(far, format.int);
        let far = self.b.binary(Or, far, sign);
        let far = self.b.bitcast(far, format.float);
        let is_far = self.test(size, Ge, 1.0);
        self.b.select(is_far, far, near)
    }
}

/// Their building blocks.
impl Maths<'_> {
    /// Bits whose stored exponent is that of `2ᵉ`, and `f`, for a positive normal number `2ᵉ · (1 + f)`.
    fn reduce_for_ln(&mut self, normal: Value) -> (Value, Value) {
        let format = self.format;
        // Adding this carries into the exponent just when the significand is at least √2.
        let low = format.bits(FRAC_1_SQRT_2);
        let bits = self.b.bitcast(normal, format.int);
        let bits = self.with_int(Add, bits, format.bits(1.0) - low);
        let fraction = self.with_int(And, bits, (1 << format.fraction_bits) - 1);
        let significand = self.with_int(Add, fraction, low);
        let significand = self.b.bitcast(significand, format.float);
        (bits, self.with_float(Sub, significand, 1.0))
    }

    /// `e · ln 2 + ln(1 + f)`
    fn reduced_ln(&mut self, e: Value, f: Value) -> Value {
        let (square, curve) = (self.b.binary(Mul, f, f), self.polynomial(f, self.format.ln));
        let (y, ln_2) = (self.b.mul_add(square, curve, f), self.float(LN_2));
        self.b.mul_add(e, ln_2, y)
    }

    /// Horner's rule, for coefficients that start with the lowest power.
    fn polynomial(&mut self, x: Value, coefficients: &[f64]) -> Value {
        let (&highest, lower) = coefficients.split_last().expect("no table is empty");
        let highest = self.float(highest);
        lower.iter().rfold(highest, |sum, &coefficient| {
            let coefficient = self.float(coefficient);
            self.b.mul_add(sum, x, coefficient)
        })
    }

    /// `bound` where `x` is `beyond` it, else `x`. Unlike `min` and `max` it keeps a NaN, and x86 has it as one
    /// instruction.
    fn limit(&mut self, x: Value, beyond: CompareOp, bound: f64) -> Value {
        let bound = self.float(bound);
        let is_beyond = self.b.compare(beyond, x, bound);
        self.b.select(is_beyond, bound, x)
    }

    fn test(&mut self, x: Value, op: CompareOp, y: f64) -> Value {
        let y = self.float(y);
        self.b.compare(op, x, y)
    }

    fn with_float(&mut self, op: BinaryOp, x: Value, y: f64) -> Value {
        let y = self.float(y);
        self.b.binary(op, x, y)
    }

    fn with_int(&mut self, op: BinaryOp, x: Value, y: u64) -> Value {
        let y = self.b.bits(self.b.ty(x), y);
        self.b.binary(op, x, y)
    }

    fn float(&mut self, value: f64) -> Value {
        let ty = Type::new(self.format.float, self.lanes);
        self.b.bits(ty, self.format.bits(value))
    }
}
