//! Powers and roots.

use lanework_ir::UnaryOp;

use super::Num;
use super::exponential::{PowerOfTwo, Reduced};
use super::format::two_to;
use super::logarithm::Split;
use super::pair::Pair;

/// The cube root of 2.
const CBRT_2: f64 = 1.259_921_049_894_873_2;

/// `exp(y · ln |x|)`, with the product as a pair: its error becomes the result's relative error.
pub(super) fn pow<'m>(x: Num<'m>, y: Num<'m>) -> Num<'m> {
    let (size, reach) = (x.abs(), -x.format().exp_range.0 + 1.0);
    // Any exponent beyond this overflows or underflows, unless the base is 1.
    let most = reach * 4.0 * x.format().first_whole();
    let product = Split::of(size).long_ln() * y.raised(-most).capped(most);
    let end = x.constant(reach).flipped(product.high.sign());
    let reduced = Reduced::of(Pair::choose(
        product.high.abs().above(reach),
        end.into(),
        product,
    ));
    let ordinary = reduced.power.times(reduced.significand().high);

    let is_ordinary = !x.is_at_most_zero() & x.below(f64::INFINITY) & !y.is_nan();
    (!is_ordinary).seldom(|| special_power(x, y, ordinary), ordinary)
}

/// `pow` with its cases for a NaN, and for a base that is negative, zero or infinite.
fn special_power<'m>(x: Num<'m>, y: Num<'m>, of_size: Num<'m>) -> Num<'m> {
    let is_extreme = x.is_zero() | x.abs().equals(f64::INFINITY);
    let extreme = (x.is_zero() ^ y.has_sign()).choose(0.0, f64::INFINITY);
    let size = is_extreme.choose(extreme, of_size);
    let is_odd = y.is_whole() & !(y * 0.5).is_whole();
    let signed = size.flipped(is_odd.choose(x.sign(), 0));
    let is_undefined = x.is_nan() | y.is_nan() | !(is_extreme | y.is_whole());
    (y.equals(0.0) | x.equals(1.0)).choose(1.0, is_undefined.choose(f64::NAN, signed))
}

/// `2ⁿ · ∛a`, where `|x| = 2³ⁿ · a`. One step of Newton's method doubles the digits of a polynomial.
pub(super) fn cbrt(x: Num<'_>) -> Num<'_> {
    let size = (x.bits() ^ x.sign()).float();
    let Split { e, f } = Split::of(size);
    let (n, power) = PowerOfTwo::nearest(e, 1.0 / 3.0);
    let spare = n.mul_add(-3.0, e);
    let by_spare = |step: f64| {
        spare
            .below(0.0)
            .choose(step.recip(), spare.above(0.0).choose(step, 1.0))
    };
    let a = (f + 1.0).fence() * by_spare(2.0);
    let guess = (f.polynomial(x.tables().cbrt) * by_spare(CBRT_2)).fence();
    let square = Pair::product(guess, guess);
    let excess = square.low.mul_add(guess, square.high.fused(guess, -a));
    let root = (guess - excess / (square.high * 3.0)).fence() * power.shifted(0);
    let is_ordinary = !x.is_zero() & size.below(f64::INFINITY);
    is_ordinary.choose(root.flipped(x.sign()), x)
}

/// `√(x² + y²)`, scaled by a power of two where a square would overflow or lose digits.
pub(super) fn hypot<'m>(x: Num<'m>, y: Num<'m>) -> Num<'m> {
    let (x, y, bias) = (x.abs(), y.abs(), x.format().bias() as i64);
    let is_less = x.below(y);
    let (large, small) = (is_less.choose(y, x), is_less.choose(x, y));
    let (limit, step) = (two_to(bias * 4 / 10), two_to(bias * 7 / 10));
    let (is_huge, is_tiny) = (large.above(limit), large.below(limit.recip()));
    let scale = |step: f64| is_huge.choose(step.recip(), is_tiny.choose(step, 1.0));
    let [large, small] = [large, small].map(|side| (side * scale(step)).fence());
    let root = large.mul_add(large, small * small).unary(UnaryOp::Sqrt);
    let length = (root * scale(step.recip())).or_nan_of(x).or_nan_of(y);
    (x.equals(f64::INFINITY) | y.equals(f64::INFINITY)).choose(f64::INFINITY, length)
}
