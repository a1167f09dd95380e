//! Untyped buffers and their views.

use std::fmt;
use std::ops::{Bound, Range, RangeBounds};
use std::sync::Arc;

use lanework_ir::Scalar;

use crate::allocation::Allocation;
use crate::geometry::{Axes, Geometry};
use crate::runtime::Storage;
use crate::{Device, Error, Result};

/// A buffer whose element type and rank are known only at run time: a shape, strides and an offset over an
/// allocation on a device.
///
/// A view shares its buffer's allocation, and keeps it alive. What is written through one is seen through all.
///
/// ```
/// # mod lanework { pub use {lanework_client::*, lanework_ir as ir}; }
/// use lanework::Buffer;
/// use lanework::ir::Scalar;
///
/// # let device = lanework_client::Device::new(lanework_check::runtime()?);
/// let mut raw = device.zeros_raw(Scalar::U8, &[3])?;
/// raw.write_bytes(&[1, 2, 3])?;
/// assert_eq!(raw.view(&[2, 3], &[0, -1], 2)?.to_bytes()?, [3, 2, 1, 3, 2, 1]);
/// let typed: Buffer<u8> = raw.try_into()?;
/// assert_eq!(typed.to_vec()?, [1, 2, 3]);
/// # Ok::<(), lanework_client::Error>(())
/// ```
pub struct RawBuffer {
    pub(crate) allocation: Arc<Allocation>,
    pub(crate) element: Scalar,
    pub(crate) geometry: Geometry,
}

impl RawBuffer {
    /// The device that holds it.
    pub fn device(&self) -> &Device {
        &self.allocation.device
    }

    /// The type of its elements.
    pub fn element(&self) -> Scalar {
        self.element
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.geometry.shape
    }

    /// The step along each axis, in elements.
    pub fn strides(&self) -> &[isize] {
        &self.geometry.strides
    }

    /// The place of its first element in the allocation, in elements.
    pub fn offset(&self) -> usize {
        self.geometry.offset
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.geometry.len
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether it is row-major with no gaps, as a kernel's slice must be.
    pub fn is_contiguous(&self) -> bool {
        self.geometry.is_contiguous()
    }

    /// Whether another handle has its allocation too.
    pub fn is_shared(&self) -> bool {
        Arc::strong_count(&self.allocation) > 1
    }

    /// A number that grows with each call that may write to its allocation.
    #[doc(hidden)]
    pub fn __writes(&self) -> u64 {
        self.allocation.writes()
    }

    /// The allocation, for the runtime that made it.
    pub fn storage(&self) -> &Arc<dyn Storage> {
        &self.allocation.storage
    }

    /// Any view of the allocation: element `[i, j]` is at `offset + i * strides[0] + j * strides[1]`. Strides may be
    /// negative, or zero to repeat elements in a view that is only read.
    pub fn view(&self, shape: &[usize], strides: &[isize], offset: usize) -> Result<Self> {
        if shape.len() != strides.len() {
            return Err(self.no_view(format!(
                "give one stride for each axis of {shape:?}, not {strides:?}"
            )));
        }
        let capacity = self.allocation.capacity;
        let geometry = Geometry::within(shape, strides, offset, capacity)?.ok_or_else(|| {
            self.no_view(format!(
                "shape {shape:?} with strides {strides:?} from {offset} must stay within the {capacity} elements allocated"
            ))
        })?;
        Ok(self.with(geometry))
    }

    /// A view whose axis `n` is this buffer's axis `axes[n]`.
    pub fn permute(&self, axes: &[usize]) -> Result<Self> {
        let rank = self.shape().len();
        if axes.len() != rank || !(0..rank).all(|axis| axes.contains(&axis)) {
            return Err(self.no_view(format!(
                "the order {axes:?} must name each of its {rank} axes once"
            )));
        }
        let shape: Axes<_> = axes.iter().map(|&axis| self.shape()[axis]).collect();
        let strides: Axes<_> = axes.iter().map(|&axis| self.strides()[axis]).collect();
        self.view(&shape, &strides, self.offset())
    }

    /// A view of a range of indices along an axis.
    pub fn slice(&self, axis: usize, range: impl RangeBounds<usize>) -> Result<Self> {
        let length = self.length(axis)?;
        let Range { start, end } = bounds(range, length);
        if start > end || end > length {
            return Err(self.no_view(format!(
                "the range {start}..{end} must lie within 0..{length} on axis {axis}"
            )));
        }
        self.along(axis, start, end - start, 1)
    }

    /// A view of every `step`th index along an axis, from the first on.
    pub fn step_by(&self, axis: usize, step: usize) -> Result<Self> {
        let length = self.length(axis)?;
        if step == 0 {
            return Err(self.no_view("the step must be at least 1".into()));
        }
        self.along(axis, 0, length.div_ceil(step), step.min(length) as isize)
    }

    /// A view with an axis in reverse order.
    pub fn reverse(&self, axis: usize) -> Result<Self> {
        let length = self.length(axis)?;
        self.along(axis, length.saturating_sub(1), length, -1)
    }

    /// A view of a contiguous buffer in another shape with as many elements.
    pub fn reshape(&self, shape: &[usize]) -> Result<Self> {
        let geometry = Geometry::row_major(shape, self.offset())?;
        if geometry.len != self.len() {
            return Err(self.no_view(format!(
                "the shape {shape:?} must have {} elements too",
                self.len()
            )));
        }
        if !self.is_contiguous() {
            return Err(self.no_view(
                "it must be contiguous to be reshaped: copy it to a new buffer first".into(),
            ));
        }
        Ok(self.with(geometry))
    }

    /// The view of `count` indices along an axis, `step` apart from `start` on, all of which exist.
    fn along(&self, axis: usize, start: usize, count: usize, step: isize) -> Result<Self> {
        let Geometry {
            mut shape,
            mut strides,
            mut offset,
            ..
        } = self.geometry.clone();
        shape[axis] = count;
        if count > 0 {
            offset = offset.wrapping_add_signed(start as isize * strides[axis]);
        }
        if count > 1 {
            strides[axis] *= step;
        }
        self.view(&shape, &strides, offset)
    }

    fn length(&self, axis: usize) -> Result<usize> {
        let rank = self.shape().len();
        self.shape()
            .get(axis)
            .copied()
            .ok_or_else(|| self.no_view(format!("axis {axis} must be less than its rank, {rank}")))
    }

    fn with(&self, geometry: Geometry) -> Self {
        Self {
            allocation: self.allocation.clone(),
            element: self.element,
            geometry,
        }
    }

    fn no_view(&self, reason: String) -> Error {
        Error::InvalidView {
            shape: self.shape().into(),
            reason,
        }
    }

    pub(crate) fn check_element(
        &self,
        expected: Scalar,
        what: impl FnOnce() -> String,
    ) -> Result<()> {
        if self.element == expected {
            return Ok(());
        }
        Err(Error::WrongElement {
            what: what(),
            expected,
            found: self.element,
        })
    }

    pub(crate) fn check_rank(&self, expected: usize, what: impl FnOnce() -> String) -> Result<()> {
        match self.shape().len() {
            found if found == expected => Ok(()),
            found => Err(Error::WrongRank {
                what: what(),
                expected,
                found,
            }),
        }
    }

    pub(crate) fn check_distinct(&self, what: impl FnOnce() -> String) -> Result<()> {
        if !self.geometry.may_overlap {
            return Ok(());
        }
        Err(Error::OverlapsItself {
            what: what(),
            shape: self.shape().into(),
            strides: self.strides().into(),
        })
    }

    pub(crate) fn aliases(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.allocation, &other.allocation)
    }
}

/// The ends of a range that is left open up to `length`. They are not checked.
pub(crate) fn bounds(range: impl RangeBounds<usize>, length: usize) -> Range<usize> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(&start) => start.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&end) => end.saturating_add(1),
        Bound::Excluded(&end) => end,
        Bound::Unbounded => length,
    };
    start..end
}

impl fmt::Debug for RawBuffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Buffer")
            .field("element", &self.element)
            .field("shape", &self.shape())
            .field("strides", &self.strides())
            .field("offset", &self.offset())
            .field("device", self.device())
            .finish()
    }
}
