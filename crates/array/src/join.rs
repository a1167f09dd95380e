//! Several arrays as one.

use std::borrow::Borrow;

use lanework_client::{Error, Result};

use crate::axes::{axis_of, count};
use crate::lines::Lines;
use crate::{Array, Axis, Dynamic, Kind, lazy};

impl<T: Kind> Array<T> {
    /// Arrays one after the other along an axis. There must be at least one, and their other axes must be alike.
    pub fn concatenate(parts: &[impl Borrow<Self>], axis: impl Axis) -> Result<Self> {
        let parts = Vec::from_iter(parts.iter().map(|part| part.borrow().dynamic()));
        concatenated(&parts, axis.number()).map(Array::retyped)
    }

    /// Arrays of one shape along a new axis, which has this number in the result.
    pub fn stack(parts: &[impl Borrow<Self>], axis: impl Axis) -> Result<Self> {
        let parts = Vec::from_iter(parts.iter().map(|part| part.borrow().dynamic()));
        stacked(&parts, axis.number()).map(Array::retyped)
    }
}

fn concatenated(parts: &[&Array<Dynamic>], axis: isize) -> Result<Array<Dynamic>> {
    const NAME: &str = "concatenate";
    let first = first_of(NAME, parts)?;
    let lines = Lines::along(first.shape()?, axis_of(NAME, first.shape()?, axis)?);
    let mut ends = vec![0_usize];
    for part in parts {
        let shape = part.shape()?;
        let length = shape.get(lines.axis).copied().unwrap_or(0);
        if shape != lines.shape_with(&[length]) {
            let rule = "they may differ only along the axis that they are joined on";
            return Err(Error::shapes(NAME, lines.shape, shape, rule));
        }
        ends.push(length.saturating_add(ends[ends.len() - 1]));
    }
    let shape = lines.shape_with(&ends[parts.len()..]);
    count(&shape)?;
    let whole = first.device()?.unwritten_raw(first.element()?, &shape)?;
    for (part, ends) in parts.iter().zip(ends.windows(2)) {
        let mut block = whole.slice(lines.axis, ends[0]..ends[1])?;
        lazy::write(part.node()?, &mut block)?;
    }
    Ok(Array::of(whole))
}

fn stacked(parts: &[&Array<Dynamic>], axis: isize) -> Result<Array<Dynamic>> {
    const NAME: &str = "stack";
    let first = first_of(NAME, parts)?;
    let mut shape = [first.shape()?, &[parts.len()]].concat();
    let axis = axis_of(NAME, &shape, axis)?;
    shape[axis..].rotate_right(1);
    count(&shape)?;
    let whole = Array::<Dynamic>::of(first.device()?.unwritten_raw(first.element()?, &shape)?);
    for (index, part) in parts.iter().enumerate() {
        if part.shape()? != first.shape()? {
            let rule = "they must be the same";
            return Err(Error::shapes(NAME, first.shape()?, part.shape()?, rule));
        }
        let mut block = crate::array::same(whole.at(axis, index)?.raw()?)?;
        lazy::write(part.node()?, &mut block)?;
    }
    Ok(whole)
}

/// The first of some arrays, which must all have its device and its type.
fn first_of<'a>(operation: &str, parts: &[&'a Array<Dynamic>]) -> Result<&'a Array<Dynamic>> {
    let Some((first, others)) = parts.split_first() else {
        return Err(Error::operation(
            format!("`{operation}`"),
            "it was given no arrays",
            "give it at least one",
        ));
    };
    for other in others {
        first.check_alike(operation, other)?;
    }
    Ok(first)
}
