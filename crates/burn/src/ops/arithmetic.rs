//! Arithmetic that takes several steps of a chain.

use lanework::array::Axes;
use lanework::ir::Scalar as Type;
use lanework::{Error, Result};

use super::{Array, beside, element, widely};

/// −1, 0 or 1, and 0 for a NaN.
pub(super) fn sign(x: &Array) -> Array {
    let own = element(x);
    x.gt(0).cast_to(own) - x.lt(0).cast_to(own)
}

/// The remainder with the sign of the divisor.
pub(super) fn remainder(x: &Array, divisor: &Array) -> Array {
    let rest = x % divisor;
    let has_wrong_sign = rest.ne(0) & (rest.lt(0) ^ divisor.lt(0));
    (&rest + divisor).select(&has_wrong_sign, rest)
}

/// Floats to one power. Small whole ones are products, which are much faster.
pub(super) fn power(x: &Array, exponent: f64) -> Array {
    widely(x, |wide| {
        let x = wide(x);
        let product = match exponent.abs() {
            1.0 => x,
            2.0 => &x * &x,
            3.0 => &x * &x * &x,
            _ => return x.powf(exponent),
        };
        if exponent < 0.0 {
            1.0 / product
        } else {
            product
        }
    })
}

/// Floats to the powers in an int array.
pub(super) fn whole_power(x: &Array, exponents: &Array) -> Array {
    widely(x, |wide| {
        let x = wide(x);
        x.powf(exponents.cast_to(element(&x)))
    })
}

/// A count of the type's width or more shifts every bit out.
pub(super) fn shift_left(x: &Array, count: &Array) -> Array {
    (x << count).select(&leaves_bits(count), 0)
}

pub(super) fn shift_right(x: &Array, count: &Array) -> Array {
    let filling = match element(x) {
        own if own.is_signed() => x >> (own.bits() - 1),
        _ => beside(x, 0),
    };
    (x >> count).select(&leaves_bits(count), filling)
}

fn leaves_bits(count: &Array) -> Array<bool> {
    count.ge(0) & count.lt(element(count).bits())
}

/// The mean of integers, rounded towards zero. They are summed in the widest type that the device has.
pub(super) fn whole_mean(x: &Array, axes: impl Axes) -> Result<Array> {
    let own = x.element()?;
    let wide = match (x.device()?.info().supports(Type::I64), own.is_signed()) {
        (true, true) => Type::I64,
        (true, false) => Type::U64,
        (false, true) => Type::I32,
        (false, false) => Type::U32,
    };
    let sums = x.cast_to(wide).sum(axes)?;
    match x.len()?.checked_div(sums.len()?) {
        None => Ok(sums.cast_to(own)),
        Some(0) => Err(Error::operation(
            "`mean`",
            "there is no integer for the mean of no elements",
            "give it at least one",
        )),
        Some(count) => Ok((sums / count as u64).cast_to(own)),
    }
}

/// The cross products of the vectors along an axis. The other axes broadcast.
pub(super) fn cross(a: &Array, b: &Array, axis: usize) -> Result<Array> {
    let (left, right) = (a.shape()?, b.shape()?);
    if left.len() != right.len() || [left.get(axis), right.get(axis)] != [Some(&3); 2] {
        let rule = format!("they must have one rank, and a length of 3 along axis {axis}");
        return Err(Error::shapes("cross", left, right, rule));
    }
    let part = |x: &Array, k: usize| x.slice(axis, k % 3..=k % 3);
    let component = |k: usize| {
        let (a1, a2) = (part(a, k + 1)?, part(a, k + 2)?);
        let (b1, b2) = (part(b, k + 1)?, part(b, k + 2)?);
        Ok::<_, Error>(widely(a, |wide| {
            wide(&a1) * wide(&b2) - wide(&a2) * wide(&b1)
        }))
    };
    Array::concatenate(&[component(0)?, component(1)?, component(2)?], axis)
}
