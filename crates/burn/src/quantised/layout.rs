//! Where the elements of a quantised tensor lie among the stored ones.
//!
//! Several elements may share a byte, so an array's own strides cannot say this. A *place* is the number of a stored element.

use std::iter::zip;

use burn_backend::Slice;
use lanework::array::{Array, Dynamic};
use lanework::{Device, Error, Result};

#[derive(Clone, Debug)]
pub(super) struct Layout {
    pub(super) shape: Vec<usize>,
    pub(super) strides: Vec<isize>,
    pub(super) offset: usize,
}

impl Layout {
    /// In row-major order from the first place on.
    pub(super) fn dense(shape: &[usize]) -> Result<Self> {
        let times = |count: u32, &length: &usize| count.checked_mul(length.max(1).try_into().ok()?);
        if shape.iter().try_fold(1, times).is_none() {
            let reason = format!("the shape {shape:?} has 2³² elements or more");
            return Err(Error::operation("a quantised tensor", reason, "split it"));
        }
        let after = |axis: usize| shape[axis + 1..].iter().product::<usize>() as isize;
        Ok(Self {
            shape: shape.into(),
            strides: (0..shape.len()).map(after).collect(),
            offset: 0,
        })
    }

    pub(super) fn size(&self) -> usize {
        self.shape.iter().product()
    }

    /// Whether each element in row-major order has the place after the one before.
    pub(super) fn is_contiguous(&self) -> bool {
        let follows = |next: isize, (length, stride): (usize, isize)| {
            (stride == next).then(|| next * length as isize)
        };
        self.long_axes().rev().try_fold(1, follows).is_some()
    }

    pub(super) fn permuted(&self, axes: &[usize]) -> Result<Self> {
        let rank = self.shape.len();
        if axes.len() != rank || !(0..rank).all(|axis| axes.contains(&axis)) {
            let rule = "the order must name each axis once";
            return Err(Error::shapes("permute", &self.shape, axes, rule));
        }
        Ok(Self {
            shape: axes.iter().map(|&axis| self.shape[axis]).collect(),
            strides: axes.iter().map(|&axis| self.strides[axis]).collect(),
            offset: self.offset,
        })
    }

    pub(super) fn swapped(&self, a: usize, b: usize) -> Result<Self> {
        let mut axes = Vec::from_iter(0..self.shape.len());
        axes.swap(self.axis("swap_dims", a)?, self.axis("swap_dims", b)?);
        self.permuted(&axes)
    }

    pub(super) fn sliced(
        &self,
        operation: &str,
        slices: impl Iterator<Item = (usize, Slice)>,
    ) -> Result<Self> {
        let mut part = self.clone();
        for (axis, slice) in slices {
            let whole = part.shape[self.axis(operation, axis)?];
            let (range, length) = (slice.to_range(whole), slice.output_size(whole));
            if length > 0 {
                let first = match slice.is_reversed() {
                    true => range.end - 1,
                    false => range.start,
                };
                part.offset =
                    (part.offset).wrapping_add_signed(first as isize * part.strides[axis]);
            }
            part.shape[axis] = length;
            part.strides[axis] *= if length > 1 { slice.step } else { 1 };
        }
        Ok(part)
    }

    pub(super) fn expanded(&self, shape: &[usize]) -> Result<Self> {
        let fits = |(&from, &to): (&usize, &usize)| from == to || from == 1;
        let new_axes = (shape.len().checked_sub(self.shape.len()))
            .filter(|&new_axes| zip(&self.shape, &shape[new_axes..]).all(fits));
        let Some(new_axes) = new_axes else {
            let rule = "the first must broadcast to the second";
            return Err(Error::shapes("expand", &self.shape, shape, rule));
        };
        let own = zip(&self.shape, &self.strides);
        let own = own.map(|(&length, &stride)| if length == 1 { 0 } else { stride });
        Ok(Self {
            strides: std::iter::repeat_n(0, new_axes).chain(own).collect(),
            offset: self.offset,
            ..Self::dense(shape)?
        })
    }

    /// The same elements in another shape, unless they must be moved for it.
    pub(super) fn reshaped(&self, shape: &[usize]) -> Result<Option<Self>> {
        let mut other = Self::dense(shape)?;
        other.offset = self.offset;
        if other.size() != self.size() {
            let rule = "they must have as many elements";
            return Err(Error::shapes("reshape", &self.shape, shape, rule));
        }
        if self.is_contiguous() {
            return Ok(Some(other));
        }
        // Axes of length 1 may come and go.
        let mut own = self.long_axes();
        for axis in (0..shape.len()).filter(|&axis| shape[axis] != 1) {
            match own.next() {
                Some((length, stride)) if length == shape[axis] => other.strides[axis] = stride,
                _ => return Ok(None),
            }
        }
        Ok(Some(other))
    }

    /// The place of each element, which takes no memory. Its sums wrap, since a stride may be negative.
    pub(super) fn places(&self, device: &Device) -> Result<Array<u32>> {
        if self.is_contiguous() {
            return Ok(Array::arange(device, &self.shape[..])? + self.offset as u32);
        }
        let mut places = Array::filled(device, &self.shape[..], self.offset as u32)?;
        for axis in (0..self.shape.len()).filter(|&axis| self.shape[axis] > 1) {
            places += self.steps(device, axis)?;
        }
        Ok(places)
    }

    /// The places of the slices with these indices along an axis.
    pub(super) fn selected(&self, axis: usize, indices: &Array<Dynamic>) -> Result<Array<u32>> {
        let steps = self.steps(indices.device()?, self.axis("select", axis)?)?;
        self.moved_along(axis, &steps.take(axis, indices)?)
    }

    /// The places that each line of the indices names in the same line along an axis.
    pub(super) fn gathered(&self, axis: usize, indices: &Array<Dynamic>) -> Result<Array<u32>> {
        let steps = self.steps(indices.device()?, self.axis("gather", axis)?)?;
        self.moved_along(axis, &steps.gather(axis, indices)?)
    }

    /// The places at some steps from the start of each line along an axis.
    fn moved_along(&self, axis: usize, steps: &Array<u32>) -> Result<Array<u32>> {
        let mut starts = self.clone();
        starts.shape[axis] = 1;
        Ok(starts.places(steps.device()?)? + steps)
    }

    /// How far each index along an axis is from the first. The other axes have a length of 1.
    fn steps(&self, device: &Device, axis: usize) -> Result<Array<u32>> {
        let mut shape = vec![1; self.shape.len()];
        shape[axis] = self.shape[axis];
        Ok(Array::arange(device, shape)? * self.strides[axis] as u32)
    }

    /// The length and the stride of each axis whose length is not 1.
    fn long_axes(&self) -> impl DoubleEndedIterator<Item = (usize, isize)> {
        let axes = zip(&self.shape, &self.strides).map(|(&length, &stride)| (length, stride));
        axes.filter(|&(length, _)| length != 1)
    }

    fn axis(&self, operation: &str, axis: usize) -> Result<usize> {
        if axis < self.shape.len() {
            return Ok(axis);
        }
        let reason = format!("the shape {:?} has no axis {axis}", self.shape);
        let remedy = "name one of its axes";
        Err(Error::operation(format!("`{operation}`"), reason, remedy))
    }
}
