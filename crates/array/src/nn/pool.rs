//! Pooling over the last two axes.

use lanework_client::{Error, Result};
use lanework_ir::Scalar;
use lanework_lang::prelude::*;

use crate::kind::widened;
use crate::lazy::Fused;
use crate::monoid::{BuiltIn, Combiner, Monoid, Number};
use crate::{Array, Dynamic, FloatKind, Kind};

/// The widest padding that a window's loops go through.
const NARROW_PADDING: usize = 16;

/// The window of a pooling, along the last two axes. Each window is compiled by itself.
#[derive(Clone, Copy, Debug, Data, PartialEq, Eq)]
pub struct Window {
    size: [usize; 2],
    stride: [usize; 2],
    padding: [usize; 2],
}

impl Window {
    /// Windows of a size that lie side by side.
    pub fn new(size: [usize; 2]) -> Self {
        Self {
            size,
            stride: size,
            padding: [0; 2],
        }
    }

    /// Sets how far a window is from the next.
    pub fn stride(self, stride: [usize; 2]) -> Self {
        Self { stride, ..self }
    }

    /// Sets how far windows reach beyond each edge, which is at most half their size.
    pub fn padding(self, padding: [usize; 2]) -> Self {
        Self { padding, ..self }
    }

    /// The number of windows along each of a shape's last two axes.
    fn counts(self, name: &str, shape: &[usize]) -> Result<[usize; 2]> {
        let Self {
            size,
            stride,
            padding,
        } = self;
        if size.contains(&0) || stride.contains(&0) || (0..2).any(|i| padding[i] > size[i] / 2) {
            let remedy =
                "give it a size and a stride of at least 1, and padding of at most half its size";
            return Err(Error::operation(
                format!("`{name}`"),
                format!("there is no {self:?}"),
                remedy,
            ));
        }
        let count = |i: usize| {
            let length = *shape
                .last_chunk::<2>()?
                .get(i)
                .filter(|&&length| length > 0)?;
            Some(length.checked_add(2 * padding[i])?.checked_sub(size[i])? / stride[i] + 1)
        };
        let rule = "the window must fit in the last two axes, with their padding";
        (count(0).zip(count(1)).map(Into::into))
            .ok_or_else(|| Error::shapes(name, shape, &size, rule))
    }
}

impl<T: Kind> Array<T> {
    /// The greatest element in each window over the last two axes, or NaN if it holds one.
    pub fn max_pool2d(&self, window: Window) -> Result<Self> {
        let greatest = self.dynamic().pooled("max_pool2d", window, Combiner::Max)?;
        Ok(greatest.cast_to(self.element()?).retyped())
    }
}

impl<T: FloatKind> Array<T> {
    /// The mean of each window over the last two axes. Padding counts as zeros.
    pub fn mean_pool2d(&self, window: Window) -> Result<Self> {
        self.dynamic().float_type("mean_pool2d")?;
        let sums = self
            .dynamic()
            .pooled("mean_pool2d", window, Combiner::Sum)?;
        let area = window.size[0] as f64 * window.size[1] as f64;
        Ok((sums / area).cast_to(self.element()?).retyped())
    }
}

impl Array<Dynamic> {
    fn pooled(&self, name: &str, window: Window, combiner: Combiner) -> Result<Self> {
        let (shape, wide): (_, Scalar) = (self.shape()?, widened(self.element()?));
        let [rows, columns] = window.counts(name, shape)?;
        let planes = Vec::from_iter(0..shape.len() - 2);
        let result = for_wide!(wide, T => {
            let x = Fused::<T, 3>::new(self, [&planes, &[planes.len()], &[planes.len() + 1]])?;
            let mut result = self.device()?.unwritten([x.shape()[0], rows, columns])?;
            x.bind(pool(&mut result, &x, window, BuiltIn::new(combiner)))?.launch_over_output()?;
            result.into_raw()
        });
        result
            .reshape(&[&shape[..planes.len()], &[rows, columns]].concat())
            .map(Self::of)
    }
}

/// The part of a window that an item goes through. It skips only wide padding, since a loop of a fixed length is faster.
#[device]
fn visited(start: usize, size: usize, padding: usize, length: usize) -> (usize, usize) {
    if padding <= NARROW_PADDING {
        (0, size)
    } else {
        (
            padding.saturating_sub(start),
            size.min(length + padding - start),
        )
    }
}

/// Whether an index that counts the padding is that of an element.
#[device]
fn is_inside(index: usize, padding: usize, length: usize) -> bool {
    (index >= padding) & (index < length + padding)
}

#[kernel(group = [1, 4, 16])]
fn pool<T: Number>(
    at: Item<3>,
    result: &mut View<T, 3>,
    x: &View<T, 3>,
    #[comptime] window: Window,
    #[comptime] monoid: BuiltIn<T>,
) {
    let ([plane, row, column], [_, height, width]) = (at.index(), x.shape());
    let Window {
        size,
        stride,
        padding,
    } = window;
    let mut total = monoid.identity();
    let (top, bottom) = visited(row * stride[0], size[0], padding[0], height);
    let (left, right) = visited(column * stride[1], size[1], padding[1], width);
    for down in top..bottom {
        let y = row * stride[0] + down;
        // Row by row, so that the rounding errors of a large window stay small.
        let mut line = monoid.identity();
        for across in left..right {
            let place = column * stride[1] + across;
            if is_inside(y, padding[0], height) & is_inside(place, padding[1], width) {
                line = monoid.combine(line, x[[plane, y - padding[0], place - padding[1]]]);
            }
        }
        total = monoid.combine(total, line);
    }
    result[at] = total;
}
