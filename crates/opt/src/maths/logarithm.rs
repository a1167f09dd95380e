//! The logarithms, and the functions that are made of them.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

use super::Num;
use super::pair::Pair;

/// `e · ln 2 + ln(1 + f)`
pub(super) fn ln(x: Num<'_>) -> Num<'_> {
    let Split { e, f } = Split::of(x);
    let y = (f * f).mul_add(f.polynomial(x.tables().ln), f);
    or_special(x, e.mul_add(LN_2, y))
}

pub(super) fn log2(x: Num<'_>) -> Num<'_> {
    let split = Split::of(x);
    or_special(x, split.e + split.in_base(x.tables().log2_e))
}

pub(super) fn log10(x: Num<'_>) -> Num<'_> {
    let (split, [step, rest]) = (Split::of(x), x.tables().log10_2);
    let y = split.e.mul_add(rest, split.in_base(x.tables().log10_e));
    or_special(x, split.e.mul_add(step, y))
}

pub(super) fn ln_1p(x: Num<'_>) -> Num<'_> {
    let sum = Pair::sum(x, x.constant(1.0));
    let y = or_special(sum.high, ln_of_pair(sum, None));
    x.abs().below(x.format().negligible()).choose(x, y)
}

/// `ln(x + √(x² + 1))`
pub(super) fn asinh(x: Num<'_>) -> Num<'_> {
    let size = x.abs();
    let is_tiny = size.below(x.format().negligible_root());
    is_tiny.choose(x, area(size, 1.0).flipped(x.sign()))
}

/// `ln(x + √(x² - 1))`
pub(super) fn acosh(x: Num<'_>) -> Num<'_> {
    x.below(1.0).choose(f64::NAN, area(x, -1.0))
}

/// `½ ln((1 + x) / (1 - x))`
pub(super) fn atanh(x: Num<'_>) -> Num<'_> {
    let (size, one) = (x.abs(), x.constant(1.0));
    let ratio = Pair::ordered_sum(one, size) / Pair::ordered_sum(one, -size);
    let outside = size.equals(1.0).choose(f64::INFINITY, f64::NAN);
    let y = size
        .below(1.0)
        .choose(ln_of_pair(ratio, None) * 0.5, outside);
    let is_tiny = size.below(x.format().negligible_root());
    is_tiny.choose(x, y.flipped(x.sign()))
}

/// A positive number as `2ᵉ · (1 + f)`, with `√½ ≤ 1 + f < √2`. Both are floats.
#[derive(Clone, Copy)]
pub(super) struct Split<'m> {
    pub e: Num<'m>,
    pub f: Num<'m>,
}

impl<'m> Split<'m> {
    /// Takes a finite number, which may be subnormal.
    pub fn of(x: Num<'m>) -> Self {
        let (is_subnormal, normal, raised_by) = normalised(x);
        let excess = excess(x);
        Self::with_excess(normal, is_subnormal.choose(excess + raised_by, excess))
    }

    /// Takes a normal number.
    pub fn of_normal(x: Num<'m>) -> Self {
        Self::with_excess(x, x.constant(excess(x)))
    }

    /// The natural logarithm, with about eleven more bits than a float has.
    ///
    /// `ln(1 + f)` is `2 · atanh(s)`, where `s = f / (2 + f)`.
    pub fn long_ln(self) -> Pair<'m> {
        let (Self { e, f }, tables) = (self, self.f.tables());
        let s = Pair::from(f) / Pair::ordered_sum(f.constant(2.0), f);
        let square = s * s;
        let rest = square.high * square.high.polynomial(tables.atanh);
        let cubic = square * s * Pair::constant(f, &tables.third).plus_smaller(rest);
        let half = Pair::ordered_sum(s.high, cubic.high).nudged(s.low + cubic.low);
        let whole = Pair::constant(f, &tables.ln_2) * e;
        Pair::ordered_sum(whole.high, half.high * 2.0).nudged(half.low.mul_add(2.0, whole.low))
    }

    /// `ln(1 + f)` times a constant.
    fn in_base(self, [factor, rest]: [f64; 2]) -> Num<'m> {
        let f = self.f;
        let curve = f * f.polynomial(f.tables().ln);
        f.mul_add(factor, f * curve.mul_add(factor, rest))
    }

    fn with_excess(normal: Num<'m>, excess: Num<'m>) -> Self {
        let format = normal.format();
        // Adding this carries into the exponent just when the significand is at least √2.
        let low = format.bits(FRAC_1_SQRT_2);
        let bits = normal.bits() + (format.bits(1.0) - low);
        let significand = (bits & ((1_u64 << format.fraction_bits) - 1)) + low;
        // The exponent becomes a float by standing in the low bits of one that has no fraction.
        let exponent = (bits >> format.fraction_bits) | format.bits(format.first_whole());
        Self {
            e: (exponent.float() - excess).fence(),
            f: (significand.float() - 1.0).fence(),
        }
    }
}

/// What [`Split::with_excess`] must take from the exponent of a normal number.
fn excess(x: Num<'_>) -> f64 {
    x.format().first_whole() + x.format().bias() as f64
}

/// Whether a positive number is subnormal, a normal number, and the power of two by which that is then greater.
pub(super) fn normalised(x: Num<'_>) -> (Num<'_>, Num<'_>, f64) {
    let format = x.format();
    let (is_subnormal, raised, by) = if x.is_relaxed() {
        // The bits of a subnormal count how many of the least one it is.
        let is_subnormal = x.bits().below(format.bits(format.least_normal));
        (
            is_subnormal,
            x.signed_to_float(),
            format.bias() + format.fraction_bits - 1,
        )
    } else {
        (
            x.below(format.least_normal),
            x * format.first_whole(),
            format.fraction_bits,
        )
    };
    (is_subnormal, is_subnormal.choose(raised, x), by as f64)
}

/// The logarithm of `x`, which is `ordinary` if that is positive and finite.
pub(super) fn or_special<'m>(x: Num<'m>, ordinary: Num<'m>) -> Num<'m> {
    let outside = x.is_zero().choose(f64::NEG_INFINITY, f64::NAN);
    let inside = x.below(f64::INFINITY).choose(ordinary, x);
    x.is_at_most_zero().choose(outside, inside)
}

/// The logarithm of a normal number, or of twice that where `doubled` holds.
fn ln_of_pair<'m>(x: Pair<'m>, doubled: Option<Num<'m>>) -> Num<'m> {
    let Split { e, f } = Split::of_normal(x.high);
    let e = doubled.map_or(e, |doubled| doubled.choose(e + 1.0, e));
    let tail = (f * f).mul_add(f.polynomial(f.tables().ln), x.low / x.high);
    e.mul_add(LN_2, f + tail)
}

/// `ln(x + √(x² + offset))` for a positive `x`.
fn area(x: Num<'_>, offset: f64) -> Num<'_> {
    let root = (Pair::product(x, x) + x.constant(offset)).sqrt();
    let is_huge = x.above(x.format().negligible_root().recip());
    let y = ln_of_pair(Pair::choose(is_huge, x.into(), root + x), Some(is_huge));
    x.below(f64::INFINITY).choose(y, x)
}
