//! `exp` and `ln` of an `f32` on a GPU, whose own are trusted between normal numbers.

use std::f64::consts::LN_2;

use lanework_ir::UnaryOp;

use super::Num;
use super::logarithm::{normalised, or_special};

/// The greatest `f32` whose `exp` is finite. That of its negative is subnormal.
const LAST_EXP: f32 = 88.722_83;

pub(super) fn exp(x: Num<'_>) -> Num<'_> {
    let beyond = x.has_sign().choose(0.0, f64::INFINITY);
    let is_ordinary = x.abs().at_most(f64::from(LAST_EXP));
    is_ordinary.choose(x.unary(UnaryOp::Exp), beyond)
}

pub(super) fn ln(x: Num<'_>) -> Num<'_> {
    let (is_subnormal, normal, raised_by) = normalised(x);
    let y = normal.unary(UnaryOp::Ln);
    or_special(x, is_subnormal.choose(y - raised_by * LN_2, y))
}
