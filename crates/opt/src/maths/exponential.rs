//! `exp` and the functions that are made of it.

use std::f64::consts::LOG2_E;

use super::Num;
use super::format::two_to;
use super::pair::Pair;

/// `exp(x) = exp(r) · 2ⁿ · 2ⁿ`, where `x = r + 2n · ln 2`.
///
/// The power is applied in halves since the whole may be no normal number. So the last product alone overflows or
/// rounds to a subnormal, and no result needs a case of its own.
pub(super) fn exp(x: Num<'_>) -> Num<'_> {
    let (format, [ln_2, rest]) = (x.format(), x.tables().ln_2);
    let x = x.raised(format.exp_range.0).capped(format.exp_range.1);
    let (n, biased) = nearest(x, LOG2_E / 2.0, format.bias());
    let r = n.mul_add(-2.0 * rest, n.fused(-2.0 * ln_2, x));
    let y = r.polynomial(x.tables().exp).mul_add(r, 1.0);
    let power = (biased << format.fraction_bits).float();
    (y * power).fence() * power
}

pub(super) fn exp2(x: Num<'_>) -> Num<'_> {
    let reach = 1.5 * x.format().bias() as f64;
    let x = x.raised(-reach).capped(reach);
    let (n, power) = PowerOfTwo::nearest(x, 1.0);
    let r = (x - n).fence();
    power.times(r.polynomial(x.tables().exp2).mul_add(r, 1.0))
}

/// `2 · (h · (exp(r) - 1) + (h - ½))`, where `h = 2ⁿ⁻¹` cannot overflow.
pub(super) fn exp_m1(x: Num<'_>) -> Num<'_> {
    let format = x.format();
    let reduced = Reduced::of(x.raised(-40.0).capped(format.exp_range.1).into());
    let half = reduced.power.shifted(-1);
    let lead = half.mul_add(reduced.head, (half - 0.5).fence()).fence();
    let y = half.mul_add(reduced.tail(), lead).fence() * 2.0;
    x.abs().below(format.negligible()).choose(x, y)
}

pub(super) fn sinh(x: Num<'_>) -> Num<'_> {
    let Hyperbolic {
        head,
        even,
        odd,
        up,
        down,
    } = Hyperbolic::of(x);
    let (difference, sum) = ((up - down).fence(), up + down);
    let lead = sum.mul_add(head, difference).fence();
    let y = (lead + sum.mul_add(odd, difference * even)).fence() * 4.0;
    let is_tiny = x.abs().below(x.format().negligible_root());
    is_tiny.choose(x, y.flipped(x.sign()))
}

pub(super) fn cosh(x: Num<'_>) -> Num<'_> {
    let Hyperbolic {
        head,
        even,
        odd,
        up,
        down,
    } = Hyperbolic::of(x);
    let falling = down.mul_add(even - odd - head, down);
    (up + up.mul_add(head, up.mul_add(even + odd, falling))).fence() * 4.0
}

/// A polynomial below ⅝, and `1 - 2 / (exp(2x) + 1)` from there on.
pub(super) fn tanh(x: Num<'_>) -> Num<'_> {
    let (size, square) = (x.abs(), x * x);
    let near = (size * square).mul_add(square.polynomial(x.tables().tanh), size);
    let reduced = Reduced::of((size.capped(20.0) * 2.0).into());
    let power = reduced.power.shifted(0);
    let far = 1.0 - 2.0 / power.mul_add(reduced.head + reduced.tail(), power + 1.0);
    size.below(0.625).choose(near, far).flipped(x.sign())
}

/// An argument of `exp`, as `n · ln 2 + r` with `|r| ≤ ½ ln 2`.
pub(super) struct Reduced<'m> {
    /// `2ⁿ`
    pub power: PowerOfTwo<'m>,
    /// Most of `r`.
    head: Num<'m>,
    /// The rest of `r`.
    rest: Num<'m>,
}

impl<'m> Reduced<'m> {
    /// Takes an argument whose `n` suits a [`PowerOfTwo`].
    pub fn of(x: Pair<'m>) -> Self {
        let [ln_2, rest] = x.high.tables().ln_2;
        let (n, power) = PowerOfTwo::nearest(x.high, LOG2_E);
        Self {
            power,
            head: n.fused(-ln_2, x.high),
            rest: n.mul_add(-rest, x.low),
        }
    }

    /// `exp(r)`, to about a third of a float's last place.
    pub fn significand(&self) -> Pair<'m> {
        Pair::ordered_sum(self.head.constant(1.0), self.head).plus_smaller(self.tail())
    }

    /// `exp(r) - 1 - head`
    fn tail(&self) -> Num<'m> {
        let r = self.head + self.rest;
        (r * r).mul_add(r.polynomial(r.tables().exp_m1), self.rest)
    }
}

/// `2ⁿ`, for an `n` up to twice as far from zero as a normal number's exponent.
#[derive(Clone, Copy)]
pub(super) struct PowerOfTwo<'m> {
    /// Its low bits are `n` plus twice the bias.
    biased: Num<'m>,
}

impl<'m> PowerOfTwo<'m> {
    /// The whole number `n` nearest to `x · factor`, and `2ⁿ`.
    pub fn nearest(x: Num<'m>, factor: f64) -> (Num<'m>, Self) {
        let (n, biased) = nearest(x, factor, 2 * x.format().bias());
        (n, Self { biased })
    }

    /// `2ⁿ⁺ᵇʸ`, which must be a normal number.
    pub fn shifted(self, by: i64) -> Num<'m> {
        let format = self.biased.format();
        let stored = self.biased - format.bias().wrapping_add_signed(-by);
        (stored << format.fraction_bits).float()
    }

    /// `y · 2ⁿ` for a `y` of modest size, rounded only if that is subnormal or too large.
    pub fn times(self, y: Num<'m>) -> Num<'m> {
        let half = self.biased >> 1;
        let [first, second] =
            [half, self.biased - half].map(|stored| (stored << y.format().fraction_bits).float());
        (y * first).fence() * second
    }
}

/// The whole number nearest to `x · factor`, and an integer whose low bits are that plus `bias`.
pub(super) fn nearest(x: Num<'_>, factor: f64, bias: u64) -> (Num<'_>, Num<'_>) {
    // The sum has no room for a fraction.
    let shift = 1.5 * x.format().first_whole() + bias as f64;
    let shifted = x.mul_add(factor, shift).fence();
    ((shifted - shift).fence(), shifted.bits())
}

/// The terms of `exp(±|x|) / 8`, which is `up` or `down` times `1 + even ± (head + odd)`.
struct Hyperbolic<'m> {
    head: Num<'m>,
    even: Num<'m>,
    odd: Num<'m>,
    up: Num<'m>,
    down: Num<'m>,
}

impl<'m> Hyperbolic<'m> {
    fn of(x: Num<'m>) -> Self {
        let format = x.format();
        let Reduced { power, head, rest } =
            Reduced::of(x.abs().capped(format.exp_range.1 + 1.0).into());
        let (r, up) = (head + rest, power.shifted(-3));
        let square = r * r;
        let [even, odd] = [0, 1].map(|first| {
            let coefficients = x.tables().exp_m1[first..].iter().step_by(2);
            square.polynomial(&coefficients.copied().collect::<Vec<_>>())
        });
        // Exponents subtract. Long before the difference would underflow, it no longer counts.
        let down = x.constant(2 * format.bits(0.125)) - up.capped(two_to(40)).bits();
        Self {
            head,
            even: square * even,
            odd: (square * r).mul_add(odd, rest),
            up,
            down: down.float(),
        }
    }
}
