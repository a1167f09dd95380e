//! `erf`, `erfc` and `gamma`.

use lanework_ir::UnaryOp;

use super::Num;
use super::exponential::Reduced;
use super::logarithm::Split;
use super::pair::Pair;

/// `x + x · p(x²)` below 1, and `1 - q(x - 1)⁴` from there on.
///
/// The fourth power makes a short polynomial fall as fast as `1 - erf(x)` does, which spares an `exp`.
pub(super) fn erf(x: Num<'_>) -> Num<'_> {
    let (size, tables) = (x.abs(), x.tables());
    let p = (x * x).polynomial(tables.erf_near);
    // Unfused, `x · p` may be subnormal where the sum is not.
    let near = if x.is_relaxed() {
        x * (p + 1.0).fence()
    } else {
        x.mul_add(p, x)
    };
    let q = (size.capped(x.format().erf_end) - 1.0).polynomial(tables.erf_far);
    let root = q * q;
    let far = (-root).mul_add(root, 1.0).flipped(x.sign());
    size.at_least(1.0).choose(far, near)
}

/// `exp(-x²) · (1 + p(q)) / (1 + 2x)`, where `q = (x - pivot) / (x + pivot)`, and `2 - erfc(-x)` below zero.
pub(super) fn erfc(x: Num<'_>) -> Num<'_> {
    let format = x.format();
    let size = x.abs().capped(format.erfc_end);
    let (one, pivot) = (x.constant(1.0), x.constant(format.erfc_pivot));
    let q = (Pair::sum(size, -pivot) / Pair::sum(size, pivot)).rounded();
    let scaled =
        Pair::ordered_sum(one, q.polynomial(x.tables().erfc)) / Pair::sum(one, size + size);
    let fall = Reduced::of(Pair::product(size, -size));
    let y = fall.power.times((fall.significand() * scaled).rounded());
    size.below(format.negligible())
        .choose(1.0, x.below(0.0).choose(2.0 - y, y))
}

/// With `z = |x|`, Stirling's formula gives `Γ(z + 2)`. That over `z · (z + 1)` is `Γ(z)`, and by reflection `Γ(-z)` is
/// `-(z + 1) · π / (sin(πz) · Γ(z + 2))`.
pub(super) fn gamma(x: Num<'_>) -> Num<'_> {
    let (format, is_negative) = (x.format(), x.below(0.0));
    let z = x.abs().capped(format.gamma_end);
    let ln = ln_gamma(Pair::sum(z, x.constant(2.0)));
    let growth = Reduced::of(Pair::choose(is_negative, -ln, ln));

    let (significand, next) = (growth.significand(), Pair::sum(z, x.constant(1.0)));
    let above = Pair::choose(is_negative, significand * next, significand);
    let below = Pair::choose(is_negative, sin_pi(x), next * z);
    let y = growth.power.times((above / below).rounded());

    let y = (is_negative & x.is_whole()).choose(f64::NAN, y);
    let pole = x.constant(f64::INFINITY).flipped(x.sign());
    z.below(format.negligible())
        .choose(x.is_zero().choose(pole, 1.0 / x), y)
}

/// `ln Γ(w)`, from 2 on.
fn ln_gamma(w: Pair<'_>) -> Pair<'_> {
    let (inverse, tables) = (1.0 / w.high, w.high.tables());
    let ln = Split::of_normal(w.high).long_ln().nudged(w.low * inverse);
    let rest = inverse * (inverse * inverse).polynomial(tables.stirling);
    let less_half = Pair {
        high: (w.high - 0.5).fence(),
        ..w
    };
    less_half * ln + -w + (Pair::constant(rest, &tables.ln_sqrt_tau) + rest)
}

/// `sin(πx) / π`
fn sin_pi(x: Num<'_>) -> Pair<'_> {
    let n = (x + 0.5).unary(UnaryOp::Floor);
    let r = (n * 0.5).is_whole().choose(x - n, n - x);
    let square = r * r;
    Pair::ordered_sum(r, r * square * square.polynomial(x.tables().sin_pi))
}
