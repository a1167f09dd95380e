//! New arrays, which take no memory until their elements are needed.

use std::ops::Range;

use burn_backend::{DType, Scalar, bf16, f16};
use lanework::ir::{Const, Scalar as Type};
use lanework::{Error, Result};

use super::Array;
use crate::LaneworkDevice;
use crate::dtype::{constant, for_element, scalar_of};

pub(super) fn full(
    shape: &[usize],
    value: Scalar,
    device: &LaneworkDevice,
    dtype: DType,
) -> Result<Array> {
    Array::filled_with(device.lanework(), shape, constant(value, scalar_of(dtype)))
}

/// Every `step`th integer of a range.
pub(super) fn steps(
    range: Range<i64>,
    step: usize,
    device: &LaneworkDevice,
    element: Type,
) -> Result<Array> {
    let refuse = |reason: String, remedy| Err(Error::operation("`arange`", reason, remedy));
    if step == 0 {
        return refuse("the step is 0".into(), "give it at least 1");
    }
    let count = range
        .start
        .abs_diff(range.end.max(range.start))
        .div_ceil(step as u64);
    let first = i128::from(range.start);
    let last = first + (i128::from(count) - 1) * step as i128;
    if count > 0 && (first < element.range().0 || last > element.range().1) {
        let reason = format!("the numbers from {first} to {last} do not fit `{element}`");
        return refuse(reason, "ask for a wider type");
    }
    // Products may wrap, since the sums fit.
    let device = device.lanework();
    let number = |bits| Array::filled_with(device, [], Const::from_bits(element, bits));
    let places =
        for_element!(element, T => Array::<T>::arange(device, count as usize)?.into_dynamic());
    Ok(places * number(step as u64)? + number(range.start as u64)?)
}
