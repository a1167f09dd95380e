//! The inverses of `sin`, `cos` and `tan`.

use lanework_ir::UnaryOp;

use super::Num;
use super::format::two_to;

pub(super) fn asin(x: Num<'_>) -> Num<'_> {
    let arc = Arc::of(x);
    let y = arc.plus_quarters(arc.is_far.choose(-2.0, 1.0), arc.is_far.choose(1.0, 0.0));
    x.abs().above(1.0).choose(f64::NAN, y.flipped(x.sign()))
}

pub(super) fn acos(x: Num<'_>) -> Num<'_> {
    let arc = Arc::of(x);
    let quarters = arc.is_far.choose(x.below(0.0).choose(2.0, 0.0), 1.0);
    let y = arc.plus_quarters(arc.is_far.choose(2.0, -1.0).flipped(x.sign()), quarters);
    x.abs().above(1.0).choose(f64::NAN, y)
}

pub(super) fn atan(x: Num<'_>) -> Num<'_> {
    let rise = x.abs().capped(x.format().negligible().recip());
    let (eighths, slope) = octant(rise, x.constant(1.0));
    plus_eighths(slope, eighths).flipped(x.sign())
}

pub(super) fn atan2<'m>(y: Num<'m>, x: Num<'m>) -> Num<'m> {
    let (rise, run) = (y.abs(), x.abs());
    // Their sum must neither overflow nor be too large a divisor for a GPU.
    let huge = two_to(x.format().bias() as i64 - 4);
    let mut scale = (rise.above(huge) | run.above(huge)).choose(0.0625, 1.0);
    if x.is_relaxed() {
        // Nor may their difference be subnormal.
        scale = (rise + run)
            .below(1.0)
            .choose(x.format().first_whole(), scale);
    }
    let (eighths, slope) = octant((rise * scale).fence(), (run * scale).fence());
    // Two zeros, or two infinities, have no quotient.
    let slope = rise.equals(run).choose(0.0, slope);
    let is_left = x.has_sign();
    let eighths = is_left.choose(4.0 - eighths, eighths);
    plus_eighths(slope.flipped(x.sign()), eighths).flipped(y.sign())
}

/// `asin(s) = s + tail`, where `s` is `|x|` up to ½, and beyond that the sine of half of `acos |x|`.
struct Arc<'m> {
    is_far: Num<'m>,
    s: Num<'m>,
    tail: Num<'m>,
}

impl<'m> Arc<'m> {
    fn of(x: Num<'m>) -> Self {
        let size = x.abs();
        let is_far = size.above(0.5);
        let square = is_far.choose(size.mul_add(-0.5, 0.5), x * x);
        let s = is_far.choose(square.unary(UnaryOp::Sqrt), size);
        let tail = s * square * square.polynomial(x.tables().asin);
        Self { is_far, s, tail }
    }

    /// `factor · asin(s) + quarters · π/2`
    fn plus_quarters(&self, factor: Num<'m>, quarters: Num<'m>) -> Num<'m> {
        // Some of π/2 comes last, so that the first sum is not rounded more coarsely than the result.
        const HELD_BACK: f64 = 1.0 / 64.0;
        let [half_pi, rest, _] = factor.tables().half_pi;
        let lead = factor.mul_add(self.s, quarters * (half_pi - HELD_BACK));
        lead.fence()
            + factor
                .mul_add(self.tail, quarters * (rest + HELD_BACK))
                .fence()
    }
}

/// The angle of a point in the first quadrant, as eighths of a turn and the tangent of the rest, which is ½ at most.
fn octant<'m>(rise: Num<'m>, run: Num<'m>) -> (Num<'m>, Num<'m>) {
    let is_flat = (rise + rise).below(run) | rise.equals(0.0);
    let is_steep = rise.above(run + run);
    let pick = |flat: Num<'m>, between: Num<'m>, steep: Num<'m>| {
        is_flat.choose(flat, is_steep.choose(steep, between))
    };
    let [none, one, two] = [0.0, 1.0, 2.0].map(|eighths| rise.constant(eighths));
    (
        pick(none, one, two),
        pick(rise, rise - run, -run) / pick(run, rise + run, rise),
    )
}

/// `atan(slope) + eighths · π/4`
fn plus_eighths<'m>(slope: Num<'m>, eighths: Num<'m>) -> Num<'m> {
    let (square, [half_pi, rest, _]) = (slope * slope, slope.tables().half_pi);
    let tail = (slope * square).mul_add(
        square.polynomial(slope.tables().atan),
        eighths * (rest / 2.0),
    );
    eighths.mul_add(half_pi / 2.0, (slope + tail).fence())
}
