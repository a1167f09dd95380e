//! The element-wise operations that are more than one instruction.

use std::f64::consts::FRAC_1_SQRT_2;
use std::ops::{Div, Rem};

use lanework_lang::prelude::*;

use crate::monoid::Number;

#[derive(Clone, Copy, Data)]
pub(super) enum Formula {
    Round,
    Sigmoid,
    Relu,
    Gelu,
}

#[derive(Clone, Copy, Data)]
pub(super) enum Class {
    Nan,
    Finite,
}

#[derive(Clone, Copy, Data, PartialEq)]
pub(super) enum Pair {
    Minimum,
    Maximum,
}

#[kernel(float = F)]
pub(super) fn formula<F: Float + Number>(
    at: Item,
    result: &mut [F],
    x: &[F],
    #[comptime] formula: Formula,
) {
    let x = x[at];
    result[at] = match formula {
        Formula::Round => x.round(),
        Formula::Sigmoid => 1.0 / (1.0 + (-x).exp()),
        Formula::Relu => x.greater(0.0),
        Formula::Gelu => 0.5 * x * (1.0 + (x * FRAC_1_SQRT_2 as F).erf()),
    };
}

#[kernel]
pub(super) fn class<F: Float>(at: Item, result: &mut [bool], x: &[F], #[comptime] class: Class) {
    result[at] = match class {
        Class::Nan => x[at].is_nan(),
        Class::Finite => x[at].is_finite(),
    };
}

#[kernel]
pub(super) fn extreme<F: Number>(
    at: Item,
    result: &mut [F],
    x: &[F],
    y: &[F],
    #[comptime] pair: Pair,
) {
    result[at] = match pair {
        Pair::Minimum => x[at].lesser(y[at]),
        Pair::Maximum => x[at].greater(y[at]),
    };
}

#[kernel]
pub(super) fn pow<I: Number + Div<Output = I> + Rem<Output = I>>(
    at: Item,
    result: &mut [I],
    x: &[I],
    exponents: &[I],
) {
    let (mut base, mut rest, mut power) = (x[at], exponents[at], I::ONE);
    if rest < I::ZERO {
        base = I::ONE / base;
    }
    let two = I::ONE + I::ONE;
    while rest != I::ZERO {
        if rest % two != I::ZERO {
            power = power * base;
        }
        (base, rest) = (base * base, rest / two);
    }
    result[at] = power;
}
