//! Where a buffer's elements lie in its allocation.

use std::ops::Range;

use lanework_ir::MAX_EXTENT;
use smallvec::{SmallVec, smallvec};

use crate::{Error, Result};

pub(crate) type Axes<T> = SmallVec<[T; 4]>;

/// A shape, strides and an offset, all in elements. Every element lies within the allocation, so sums of
/// indices times strides do not overflow.
#[derive(Clone, Debug)]
pub(crate) struct Geometry {
    pub(crate) shape: Axes<usize>,
    pub(crate) strides: Axes<isize>,
    pub(crate) offset: usize,
    pub(crate) len: usize,
    /// The number of last axes that together are row-major with no gaps.
    pub(crate) dense_axes: usize,
    /// Whether two indices might name one element.
    pub(crate) may_overlap: bool,
}

impl Geometry {
    /// Row-major with no gaps, from `offset` on.
    pub(crate) fn row_major(shape: &[usize], offset: usize) -> Result<Self> {
        let len = count(shape)?;
        let mut strides: Axes<isize> = smallvec![1; shape.len()];
        for axis in (1..shape.len()).rev() {
            strides[axis - 1] = strides[axis] * shape[axis].max(1) as isize;
        }
        Ok(Self {
            shape: shape.into(),
            strides,
            offset,
            len,
            dense_axes: shape.len(),
            may_overlap: false,
        })
    }

    /// Any view, or `None` if it reaches outside an allocation of `capacity` elements.
    pub(crate) fn within(
        shape: &[usize],
        strides: &[isize],
        offset: usize,
        capacity: usize,
    ) -> Result<Option<Self>> {
        let len = count(shape)?;
        if len == 0 {
            return Self::row_major(shape, 0).map(Some);
        }
        let (mut low, mut high) = (offset as i128, offset as i128);
        for (&length, &stride) in shape.iter().zip(strides) {
            let reach = (length as i128 - 1) * stride as i128;
            *(if reach < 0 { &mut low } else { &mut high }) += reach;
        }
        if low < 0 || high >= capacity as i128 {
            return Ok(None);
        }
        let mut dense = 1;
        let axes = || shape.iter().copied().zip(strides.iter().copied());
        let dense_axes = axes()
            .rev()
            .take_while(|&(length, stride)| {
                let fits = length == 1 || stride == dense;
                dense *= length as isize;
                fits
            })
            .count();

        // Elements are distinct if each axis steps past all that the finer axes reach.
        let mut steps: Axes<_> = axes()
            .filter(|&(length, _)| length > 1)
            .map(|(length, stride)| (stride.unsigned_abs(), length))
            .collect();
        steps.sort_unstable();
        let mut reach = 0;
        let may_overlap = steps.iter().any(|&(step, length)| {
            let overlaps = step <= reach;
            reach += step * (length - 1);
            overlaps
        });
        Ok(Some(Self {
            shape: shape.into(),
            strides: strides.into(),
            offset,
            len,
            dense_axes,
            may_overlap,
        }))
    }

    pub(crate) fn is_contiguous(&self) -> bool {
        self.dense_axes == self.shape.len()
    }

    /// The elements from the lowest that the view shows to the highest.
    pub(crate) fn span(&self) -> Range<usize> {
        if self.len == 0 {
            return 0..0;
        }
        let mut span = self.offset..self.offset + 1;
        for (&length, &stride) in self.shape.iter().zip(&self.strides) {
            let reach = (length - 1) * stride.unsigned_abs();
            if stride < 0 {
                span.start -= reach;
            } else {
                span.end += reach;
            }
        }
        span
    }

    /// The elements in row-major order, in runs that each cover the last `dense_axes` axes.
    pub(crate) fn runs(&self, dense_axes: usize) -> impl Iterator<Item = Range<usize>> {
        let (outer, inner) = self.shape.split_at(self.shape.len() - dense_axes);
        let run: usize = inner.iter().product();
        let mut index: Axes<usize> = smallvec![0; outer.len()];
        let mut start = self.offset;
        (0..self.len.checked_div(run).unwrap_or(0)).map(move |_| {
            let range = start..start + run;
            for (axis, &length) in outer.iter().enumerate().rev() {
                let stride = self.strides[axis];
                if index[axis] + 1 < length {
                    index[axis] += 1;
                    start = start.wrapping_add_signed(stride);
                    break;
                }
                start = start.wrapping_add_signed(-(stride * index[axis] as isize));
                index[axis] = 0;
            }
            range
        })
    }
}

/// The number of elements. Empty axes do not excuse the others, whose product makes the strides.
fn count(shape: &[usize]) -> Result<usize> {
    let span = shape
        .iter()
        .try_fold(1usize, |span, &length| span.checked_mul(length.max(1)))
        .filter(|&span| span as u64 <= MAX_EXTENT && isize::try_from(span).is_ok())
        .ok_or_else(|| Error::ShapeTooLarge {
            shape: shape.into(),
        })?;
    Ok(if shape.contains(&0) { 0 } else { span })
}
