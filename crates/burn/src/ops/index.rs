//! Slices that are named by indices.

use burn_backend::tensor::IndexingUpdateOp;
use lanework::array::{Kind, Update};
use lanework::{Error, Result};

use super::Array;
use super::arrange::length;

/// Works each slice of the values along an axis into the slice that its index names.
pub(super) fn update_slices<I: Kind>(
    x: Array,
    axis: usize,
    indices: &Array<I>,
    values: Array,
    update: Update,
) -> Result<Array> {
    length("select_assign", &x, axis)?;
    let mut line = vec![1; x.rank()?];
    line[axis] = indices.len()?;
    x.scatter_with(axis, &indices.reshape(line)?, values, update)
}

pub(super) fn gather_nd(x: Array, indices: &Array) -> Result<Array> {
    let (rows, places) = as_rows("gather_nd", x.shape()?, indices)?;
    x.reshape(rows)?.take(0, &places)
}

pub(super) fn scatter_nd(
    mut x: Array,
    indices: &Array,
    values: &Array,
    reduction: IndexingUpdateOp,
) -> Result<Array> {
    const NAME: &str = "scatter_nd";
    let update = match reduction {
        IndexingUpdateOp::Assign => Update::Replace,
        IndexingUpdateOp::Add => Update::Add,
        IndexingUpdateOp::Mul => Update::Multiply,
        IndexingUpdateOp::Min => Update::Minimum,
        IndexingUpdateOp::Max => Update::Maximum,
    };
    let shape = x.shape()?.to_vec();
    let (rows, places) = as_rows(NAME, &shape, indices)?;
    let named = [places.shape()?, &rows[1..]].concat();
    if values.shape()? != named {
        let rule = "the values must have the shape of the slices that the indices name";
        return Err(Error::shapes(NAME, values.shape()?, &named, rule));
    }
    let values = values.reshape([&[places.len()?], &rows[1..]].concat())?;
    // No second handle may be left, or the elements would be copied.
    x = x.reshape(rows)?;
    update_slices(x, 0, &places, values, update)?.reshape(shape)
}

/// A shape with its first axes joined, as many as the indices' last axis is long, and the indices into that joined axis.
fn as_rows(operation: &str, shape: &[usize], indices: &Array) -> Result<(Vec<usize>, Array<u32>)> {
    let named = indices.shape()?.last();
    let Some((first, rest)) = named.and_then(|&axes| shape.split_at_checked(axes)) else {
        let rule = "the last axis of the indices must be no longer than the tensor's rank";
        return Err(Error::shapes(operation, shape, indices.shape()?, rule));
    };
    Ok((
        [&[first.iter().product()], rest].concat(),
        indices.ravel(first)?,
    ))
}
