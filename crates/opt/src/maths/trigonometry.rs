//! `sin`, `cos` and `tan`.

use std::f64::consts::FRAC_2_PI;

use super::Num;
use super::exponential::nearest;
use super::format::two_to;
use super::pair::Pair;

pub(super) fn sin(x: Num<'_>) -> Num<'_> {
    of_angle(x.abs(), |angle| angle.sin(0)).flipped(x.sign())
}

pub(super) fn cos(x: Num<'_>) -> Num<'_> {
    of_angle(x.abs(), |angle| angle.sin(1))
}

pub(super) fn tan(x: Num<'_>) -> Num<'_> {
    of_angle(x.abs(), Angle::tan).flipped(x.sign())
}

/// A function of a positive angle. The usual path stands outside the branch, so that `sin` and `cos` share it.
fn of_angle<'m>(x: Num<'m>, function: impl Fn(Angle<'m>) -> Num<'m>) -> Num<'m> {
    let usual = function(Angle::modest(x));
    let huge = || {
        x.below(f64::INFINITY)
            .choose(function(Angle::huge(x)), f64::NAN)
    };
    x.above(x.format().modest_angle).seldom(huge, usual)
}

/// An angle as `quarters · π/2 + r`, with `|r|` about π/4 at most.
#[derive(Clone, Copy)]
struct Angle<'m> {
    /// An integer, of which only the two lowest bits count.
    quarters: Num<'m>,
    r: Pair<'m>,
}

impl<'m> Angle<'m> {
    /// Takes away the parts of π/2 in turn. The first step is exact, and so is the second as a pair.
    fn modest(x: Num<'m>) -> Self {
        let [first, second, third] = x.tables().half_pi;
        let (n, quarters) = nearest(x, FRAC_2_PI, 0);
        let step = Pair::product(n, x.constant(-second));
        let r = Pair::ordered_sum(n.fused(-first, x), step.high);
        let r = r.nudged(n.mul_add(-third, step.low));
        Self { quarters, r }
    }

    /// Payne and Hanek's reduction: multiplies the significand by three words of `2/π`, from the first digit that does
    /// not give whole turns. That leaves enough digits even at the float that is nearest to a multiple of π/2.
    fn huge(x: Num<'m>) -> Self {
        let format = x.format();
        let (width, half) = (format.width(), format.width() / 2);
        let one = 1_u64 << format.fraction_bits;
        let significand = (x.bits() & (one - 1)) | one;
        let stored = x.bits() >> format.fraction_bits;
        let [first, second, third] =
            digits_from(stored - (format.bias() + format.fraction_bits + 2 - width));

        // Quarter turns in fixed point, with two whole bits.
        let middle = significand * second;
        let low = middle + high_product(significand, third);
        let high = significand * first
            + high_product(significand, second)
            + low.below(middle).choose(1, 0);
        let quarters = (high + (1_u64 << (width - 3))) >> (width - 2);
        let high = high - (quarters << (width - 2));

        // Half a word converts exactly.
        let mask = (1_u64 << half) - 1;
        let worth = |bits: Num<'m>, place: u64| bits.signed_to_float() * two_to(2 - place as i64);
        let fraction = Pair::ordered_sum(worth(high & !mask, width), worth(high & mask, width))
            + worth(low >> half, width + half)
            + worth(low & mask, 2 * width);
        let r = fraction * Pair::constant(x, &x.tables().half_pi);
        Self { quarters, r }
    }

    /// The sine of this angle and some more quarter turns.
    fn sin(self, more: u64) -> Num<'m> {
        let (Pair { high: r, low }, tables) = (self.r, self.r.high.tables());
        let square = r * r;
        let sin = r + (r * square).mul_add(square.polynomial(tables.sin), low);
        let slope = square.polynomial(tables.cos).mul_add(square, -0.5);
        let cos = square.mul_add(slope, -(r * low)) + 1.0;
        let quarters = self.quarters + more;
        let sign = (quarters & 2) << (r.format().width() - 2);
        (quarters & 1).equals(0).choose(sin, cos).flipped(sign)
    }

    /// Sine over cosine, both as pairs so that their roundings do not add up.
    fn tan(self) -> Num<'m> {
        let (Pair { high: r, low }, tables) = (self.r, self.r.high.tables());
        let square = Pair::product(r, r);
        let (s, fall) = (square.high, square.high * -0.5);
        let sin = Pair::ordered_sum(
            r,
            (r * s).mul_add(s.polynomial(tables.sin), low.mul_add(fall, low)),
        );
        let small = square.low.mul_add(-0.5, -(r * low));
        let cos = Pair::ordered_sum(r.constant(1.0), fall)
            .plus_smaller((s * s).mul_add(s.polynomial(tables.cos), small));
        let is_even = (self.quarters & 1).equals(0);
        (Pair::choose(is_even, sin, -cos) / Pair::choose(is_even, cos, sin)).rounded()
    }
}

/// Three words of the table of `2/π`, from a bit on. Selects halve the candidates in turn, which needs no memory.
fn digits_from(bit: Num<'_>) -> [Num<'_>; 3] {
    let (width, table) = (bit.format().width(), bit.tables().two_over_pi);
    let mut words: Vec<_> = table.iter().map(|&word| bit.constant(word)).collect();
    for step in (0..=(table.len() - 4).ilog2())
        .rev()
        .map(|power| 1_usize << power)
    {
        let stays = (bit & (step as u64 * width)).equals(0);
        let candidate = |at: usize| match words.get(at + step) {
            Some(&further) => stays.choose(words[at], further),
            None => words[at],
        };
        words = (0..step + 3).map(candidate).collect();
    }
    let shift = bit & (width - 1);
    [0, 1, 2].map(|at| (words[at] << shift) | ((words[at + 1] >> 1) >> (shift ^ (width - 1))))
}

/// The high word of the product of two unsigned words.
fn high_product<'m>(x: Num<'m>, y: Num<'m>) -> Num<'m> {
    let half = x.format().width() / 2;
    let mask = (1_u64 << half) - 1;
    let [(x_high, x_low), (y_high, y_low)] = [x, y].map(|word| (word >> half, word & mask));
    let first = x_high * y_low + ((x_low * y_low) >> half);
    let second = x_low * y_high + (first & mask);
    x_high * y_high + (first >> half) + (second >> half)
}
