//! Parts of arrays, and arrays that are made of parts.

use std::ops::Range;

use burn_backend::Slice;
use lanework::{Error, Result};

use super::Array;
use crate::LaneworkTensor;

pub(super) fn flip(x: Array, axes: &[usize]) -> Result<Array> {
    axes.iter().try_fold(x, |x, &axis| x.reverse(axis))
}

pub(super) fn slice(mut x: Array, slices: &[Slice]) -> Result<Array> {
    for (axis, (slice, range)) in slices.iter().zip(ranges(&x, slices)?).enumerate() {
        x = x.slice(axis, range)?;
        if slice.step != 1 {
            x = x.step_by(axis, slice.step.unsigned_abs())?;
        }
        if slice.is_reversed() {
            x = x.reverse(axis)?;
        }
    }
    Ok(x)
}

pub(super) fn assign(mut x: Array, slices: &[Slice], values: Array) -> Result<Array> {
    let steps = Vec::from_iter(slices.iter().map(|slice| slice.step.unsigned_abs()));
    let backwards = Vec::from_iter((0..slices.len()).filter(|&axis| slices[axis].is_reversed()));
    x.assign_stepped(&ranges(&x, slices)?, &steps, flip(values, &backwards)?)?;
    Ok(x)
}

pub(super) fn join(tensors: Vec<LaneworkTensor>, axis: usize) -> Result<Array> {
    let parts = Vec::from_iter(tensors.into_iter().map(LaneworkTensor::into_array));
    Array::concatenate(&parts, axis)
}

/// The array so many times along an axis. If that has length 1, nothing is copied.
pub(super) fn repeat(x: Array, axis: usize, times: usize) -> Result<Array> {
    let (length, mut shape) = (length("repeat_dim", &x, axis)?, x.shape()?.to_vec());
    let (outer, inner) = (
        shape[..axis].iter().product(),
        shape[axis..].iter().product(),
    );
    shape[axis] = length.saturating_mul(times);
    if length == 1 {
        return x.broadcast(shape);
    }
    let copies = x
        .reshape([outer, 1, inner])?
        .broadcast([outer, times, inner])?;
    copies.reshape(shape)
}

/// The length of an axis, which must be there.
pub(super) fn length(operation: &str, x: &Array, axis: usize) -> Result<usize> {
    let shape = x.shape()?;
    shape.get(axis).copied().ok_or_else(|| {
        let reason = format!("the shape {shape:?} has no axis {axis}");
        Error::operation(format!("`{operation}`"), reason, "count axes from 0")
    })
}

/// For each slice, the range that starts at the least index in it. A negative step counts from the other end.
fn ranges(x: &Array, slices: &[Slice]) -> Result<Vec<Range<usize>>> {
    let range = |(axis, slice): (usize, &Slice)| {
        let Range { start, end } = slice.to_range(length("slice", x, axis)?);
        let skipped = match slice.is_reversed() {
            true => end.saturating_sub(start + 1) % slice.step.unsigned_abs(),
            false => 0,
        };
        Ok(start + skipped..end.max(start))
    };
    slices.iter().enumerate().map(range).collect()
}
