//! An array as lines along one of its axes.

use lanework_client::{Buffer, Device, DeviceKind, Element, Error, RawBuffer, Result};

use crate::axes::axis_of;
use crate::lazy::Fused;
use crate::{Array, Axis, Dynamic};

/// A shape, seen as `[outer, length, inner]`.
#[derive(Clone, Copy)]
pub(crate) struct Lines<'a> {
    pub(crate) shape: &'a [usize],
    pub(crate) axis: usize,
    pub(crate) outer: usize,
    pub(crate) length: usize,
    pub(crate) inner: usize,
}

impl<'a> Lines<'a> {
    /// For an operation that counts along the axis in `u32`s.
    pub(crate) fn new(operation: &str, shape: &'a [usize], axis: impl Axis) -> Result<Self> {
        let lines = Self::along(shape, axis_of(operation, shape, axis)?);
        check_countable(operation, lines.length)?;
        Ok(lines)
    }

    pub(crate) fn along(shape: &'a [usize], axis: usize) -> Self {
        Self {
            shape,
            axis,
            outer: shape[..axis].iter().product(),
            length: shape[axis],
            inner: shape[axis + 1..].iter().product(),
        }
    }

    pub(crate) fn dims(self) -> [usize; 3] {
        [self.outer, self.length, self.inner]
    }

    /// The shape with other axes in place of the lines' own.
    pub(crate) fn shape_with(self, lengths: &[usize]) -> Vec<usize> {
        let (before, after) = (&self.shape[..self.axis], &self.shape[self.axis + 1..]);
        [before, lengths, after].concat()
    }

    /// An array of this shape, as a kernel's `x` with the three axes in some order.
    pub(crate) fn fused<T: Element>(
        self,
        array: &Array<Dynamic>,
        order: [usize; 3],
    ) -> Result<Fused<T, 3>> {
        let axes = Vec::from_iter(0..self.shape.len());
        let (before, rest) = axes.split_at(self.axis);
        Fused::new(
            array,
            order.map(|group| [before, &rest[..1], &rest[1..]][group]),
        )
    }
}

/// A kernel's handle on a buffer, whose type and rank the caller knows.
pub(crate) fn typed<T: Element, const D: usize>(buffer: &RawBuffer) -> Result<Buffer<T, D>> {
    crate::array::same(buffer)?.try_into()
}

/// Whether one thread runs all of a group, so that a few long items are better than many short ones.
pub(crate) fn is_cpu(device: &Device) -> bool {
    device.info().kind == DeviceKind::Cpu
}

/// Checks that a `u32` can count so many elements.
pub(crate) fn check_countable(operation: &str, count: usize) -> Result<()> {
    match u32::try_from(count) {
        Ok(_) => Ok(()),
        Err(_) => Err(Error::operation(
            format!("`{operation}`"),
            format!("a count of {count} elements does not fit a `u32`"),
            "work on the array in parts",
        )),
    }
}
