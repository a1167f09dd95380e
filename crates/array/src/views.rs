//! Other arrangements of the same elements.

use std::ops::{Range, RangeBounds};

use lanework_client::{Error, RawBuffer, Result};
use lanework_ir::Layout;

use crate::axes::{axes_of, axis_of, broadcast, count};
use crate::lazy::{self, strides_for};
use crate::{Array, Axes, Axis, Dims, Dynamic, Kind, Operand};

/// Views, which copy nothing.
impl<T: Kind> Array<T> {
    /// A range of indices along an axis.
    ///
    /// ```
    /// # mod lanework { pub use lanework_array as array; }
    /// use lanework::array::Array;
    ///
    /// # let device = lanework_client::Device::new(lanework_check::runtime()?);
    /// let a = Array::upload(&device, [2, 3], &[1, 2, 3, 4, 5, 6])?;
    /// assert_eq!(a.slice(-1, 1..)?.to_vec()?, [2, 3, 5, 6]);
    /// # Ok::<(), lanework_client::Error>(())
    /// ```
    pub fn slice(&self, axis: impl Axis, range: impl RangeBounds<usize>) -> Result<Self> {
        let axis = axis_of("slice", self.shape()?, axis)?;
        self.raw()?.slice(axis, range).map(Self::of)
    }

    /// The elements with one index along an axis, without that axis.
    pub fn at(&self, axis: impl Axis, index: usize) -> Result<Self> {
        self.slice(axis, index..=index)?.squeeze(axis)
    }

    /// Every `step`th index along an axis, from the first on.
    pub fn step_by(&self, axis: impl Axis, step: usize) -> Result<Self> {
        let axis = axis_of("step_by", self.shape()?, axis)?;
        self.raw()?.step_by(axis, step).map(Self::of)
    }

    /// An axis in reverse order.
    pub fn reverse(&self, axis: impl Axis) -> Result<Self> {
        let axis = axis_of("reverse", self.shape()?, axis)?;
        self.raw()?.reverse(axis).map(Self::of)
    }

    /// The array whose axis `n` is this one's axis `axes[n]`.
    pub fn permute(&self, axes: impl Axes) -> Result<Self> {
        let axes = axes_of("permute", self.shape()?, &axes)?;
        self.raw()?.permute(&axes).map(Self::of)
    }

    /// Two axes exchanged.
    pub fn swap_axes(&self, a: impl Axis, b: impl Axis) -> Result<Self> {
        let shape = self.shape()?;
        let mut axes = Vec::from_iter(0..shape.len());
        axes.swap(
            axis_of("swap_axes", shape, a)?,
            axis_of("swap_axes", shape, b)?,
        );
        self.permute(&axes[..])
    }

    /// The last two axes exchanged.
    pub fn transpose(&self) -> Result<Self> {
        self.swap_axes(-2, -1)
    }

    /// The same elements in row-major order, in another shape. They are copied only if no strides can give it.
    pub fn reshape(&self, shape: impl Dims) -> Result<Self> {
        self.dynamic().reshaped(shape.dims()).map(Array::retyped)
    }

    /// With a new axis of length 1, which has this number in the result.
    pub fn unsqueeze(&self, axis: impl Axis) -> Result<Self> {
        let mut shape = [self.shape()?, &[1]].concat();
        let axis = axis_of("unsqueeze", &shape, axis)?;
        shape[axis..].rotate_right(1);
        self.reshape(shape)
    }

    /// Without an axis of length 1.
    pub fn squeeze(&self, axis: impl Axis) -> Result<Self> {
        let mut shape = self.shape()?.to_vec();
        if shape.remove(axis_of("squeeze", &shape, axis)?) != 1 {
            return Err(Error::shapes(
                "squeeze",
                self.shape()?,
                &shape,
                "the axis must have length 1",
            ));
        }
        self.reshape(shape)
    }

    /// Repeated along new axes at the front, and along those of length 1.
    pub fn broadcast(&self, shape: impl Dims) -> Result<Self> {
        let (shape, raw) = (shape.dims(), self.raw()?);
        count(shape)?;
        check_broadcast("broadcast", raw.shape(), shape)?;
        let strides = strides_for(raw.shape(), raw.strides(), shape.len());
        raw.view(shape, &strides, raw.offset()).map(Self::of)
    }

    /// The windows of `size` elements along an axis, one at every `step`th index as far as they are whole. The axis counts them, and
    /// a new last axis runs along each.
    pub fn windows(&self, axis: impl Axis, size: usize, step: usize) -> Result<Self> {
        let (axis, raw) = (axis_of("windows", self.shape()?, axis)?, self.raw()?);
        let strides = [raw.step_by(axis, step)?.strides(), &[raw.strides()[axis]]].concat();
        let mut shape = [raw.shape(), &[size]].concat();
        shape[axis] = (shape[axis] + 1).saturating_sub(size).div_ceil(step);
        count(&shape)?;
        raw.view(&shape, &strides, raw.offset()).map(Self::of)
    }

    /// Replaces a block, which has a range along each of the first axes, by values that broadcast to it. The rest of the array
    /// is copied only if another array shares it.
    pub fn assign(&mut self, block: &[Range<usize>], values: impl Operand<T>) -> Result<()> {
        self.assign_stepped(block, &[], values)
    }

    /// [`Array::assign`], to every `steps[n]`th index of the block along each of the first axes.
    pub fn assign_stepped(
        &mut self,
        block: &[Range<usize>],
        steps: &[usize],
        values: impl Operand<T>,
    ) -> Result<()> {
        let values = values.beside(self.dynamic());
        self.check_alike("assign", &values)?;
        let cut = |whole: &RawBuffer| {
            let whole = crate::array::same(whole)?;
            (block.iter().enumerate())
                .try_fold(whole, |part, (axis, range)| part.slice(axis, range.clone()))
        };
        let mut part = cut(self.raw_mut(Layout::Strided)?)?;
        for (axis, &step) in steps.iter().enumerate() {
            part = part.step_by(axis, step)?;
        }
        check_broadcast("assign", values.shape()?, part.shape())?;
        lazy::write(values.node()?, &mut part)
    }
}

impl Array<Dynamic> {
    fn reshaped(&self, shape: &[usize]) -> Result<Self> {
        if count(shape)? != self.len()? {
            return Err(Error::shapes(
                "reshape",
                self.shape()?,
                shape,
                "they must have as many elements",
            ));
        }
        if shape == self.shape()? {
            return Ok(self.clone());
        }
        let raw = self.raw()?;
        let view = match restrided(raw, shape) {
            Some(strides) => raw.view(shape, &strides, raw.offset()),
            None => self.node()?.flattened()?.reshape(shape),
        };
        view.map(Self::of)
    }
}

pub(crate) fn check_broadcast(operation: &str, from: &[usize], to: &[usize]) -> Result<()> {
    if broadcast(operation, from, to)? == to {
        return Ok(());
    }
    Err(Error::shapes(
        operation,
        from,
        to,
        "the first must broadcast to the second",
    ))
}

/// The strides that show a buffer with gaps in another shape, if there are any.
fn restrided(buffer: &RawBuffer, shape: &[usize]) -> Option<Vec<isize>> {
    if buffer.is_contiguous() || buffer.is_empty() {
        return None;
    }
    let old = buffer.shape().iter().zip(buffer.strides()).rev();
    let mut old = old.filter(|&(&length, _)| length > 1);
    // What is left of a run of elements that are evenly spaced.
    let (mut left, mut stride) = (1, 1);
    let mut strides = vec![0; shape.len()];
    for (axis, &length) in shape.iter().enumerate().rev() {
        while !usize::is_multiple_of(left, length) {
            let (&more, &apart) = old.next()?;
            match left {
                1 => stride = apart,
                _ if apart == stride * left as isize => {}
                _ => return None,
            }
            left *= more;
        }
        strides[axis] = stride;
        (left, stride) = (left / length, stride * length as isize);
    }
    Some(strides)
}
