//! Typed buffers.

use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;

use crate::raw::bounds;
use crate::runtime::block_on;
use crate::{Device, Element, Error, RawBuffer, Result, Shape};

/// Elements of type `T` along `D` axes, on a device. A [`Device`] makes one.
///
/// A view is a buffer too. It shares its buffer's allocation and keeps it alive, and what is written through one is
/// seen through all.
///
/// After a failed launch, an allocation that it could write reads as the error until all its elements are replaced by
/// [`write`](Self::write), [`fill`](Self::fill) or [`copy_from`](Self::copy_from).
pub struct Buffer<T, const D: usize = 1> {
    pub(crate) raw: RawBuffer,
    pub(crate) element: PhantomData<T>,
}

impl<T: Element, const D: usize> Buffer<T, D> {
    /// The device that holds it.
    pub fn device(&self) -> &Device {
        self.raw.device()
    }

    /// The length of each axis.
    pub fn shape(&self) -> [usize; D] {
        std::array::from_fn(|axis| self.raw.shape().get(axis).copied().unwrap_or(1))
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.raw.len()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.raw.is_empty()
    }

    /// The elements in row-major order, once the work before this call is done.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        block_on(self.to_vec_async())
    }

    /// [`Buffer::to_vec`] as a future. Work after this call does not change what it gives.
    pub fn to_vec_async(&self) -> impl Future<Output = Result<Vec<T>>> + Send + use<T, D> {
        let read = Self::check(&self.raw).map(|()| self.raw.fetch());
        async move { read?.await }
    }

    /// A range of the elements in row-major order, once the work before this call is done. No others are transferred.
    pub fn read(&self, range: impl RangeBounds<usize>) -> Result<Vec<T>> {
        block_on(self.read_async(range))
    }

    /// [`Buffer::read`] as a future. Work after this call does not change what it gives.
    pub fn read_async<R: RangeBounds<usize>>(
        &self,
        range: R,
    ) -> impl Future<Output = Result<Vec<T>>> + Send + use<T, D, R> {
        let range = bounds(range, self.len());
        let read = Self::check(&self.raw).map(|()| self.raw.fetch_range(range));
        async move { read?.await }
    }

    /// Replaces as many elements as `data` has, from the one at `start` in row-major order on.
    pub fn write_at(&mut self, start: usize, data: &[T]) -> Result<()> {
        Self::check(&self.raw)?;
        self.raw.write_bytes_at(start, &T::encode_slice(data))
    }

    /// Replaces the elements with as many others, in row-major order.
    pub fn write(&mut self, data: &[T]) -> Result<()> {
        Self::check(&self.raw)?;
        if data.len() != self.len() {
            return Err(Error::WrongLength {
                expected: self.len(),
                found: data.len(),
                unit: "elements",
            });
        }
        self.raw.write_bytes(&T::encode_slice(data))
    }

    /// Gives every element a value.
    pub fn fill(&mut self, value: T) -> Result<()> {
        self.raw.fill(value.to_const())
    }

    /// Copies the elements of a buffer of the same device and shape, in another allocation.
    pub fn copy_from(&mut self, source: &Self) -> Result<()> {
        self.raw.copy_from(&source.raw)
    }

    /// A view whose axis `n` is this buffer's axis `axes[n]`: `[1, 0]` transposes.
    pub fn permute(&self, axes: [usize; D]) -> Result<Self> {
        self.raw.permute(&axes)?.try_into()
    }

    /// A view of a range of indices along an axis.
    pub fn slice(&self, axis: usize, range: impl RangeBounds<usize>) -> Result<Self> {
        self.raw.slice(axis, range)?.try_into()
    }

    /// A view of every `step`th index along an axis, from the first on.
    pub fn step_by(&self, axis: usize, step: usize) -> Result<Self> {
        self.raw.step_by(axis, step)?.try_into()
    }

    /// A view with an axis in reverse order.
    pub fn reverse(&self, axis: usize) -> Result<Self> {
        self.raw.reverse(axis)?.try_into()
    }

    /// A view of a contiguous buffer in another shape with as many elements.
    pub fn reshape<const E: usize>(&self, shape: impl Shape<E>) -> Result<Buffer<T, E>> {
        self.raw.reshape(&shape.dims())?.try_into()
    }

    /// The untyped buffer.
    pub fn raw(&self) -> &RawBuffer {
        &self.raw
    }

    /// The untyped buffer, to be written. If one of another type or rank is put in its place, reads, writes and
    /// launches are refused.
    pub fn raw_mut(&mut self) -> &mut RawBuffer {
        &mut self.raw
    }

    /// Gives up the types. `try_into` brings them back.
    pub fn into_raw(self) -> RawBuffer {
        self.raw
    }

    fn check(raw: &RawBuffer) -> Result<()> {
        raw.check_element(T::SCALAR, || "the buffer".into())?;
        raw.check_rank(D, || "the buffer".into())
    }
}

impl<T: Element, const D: usize> TryFrom<RawBuffer> for Buffer<T, D> {
    type Error = Error;

    fn try_from(raw: RawBuffer) -> Result<Self> {
        Self::check(&raw)?;
        Ok(Self {
            raw,
            element: PhantomData,
        })
    }
}

impl<T, const D: usize> fmt::Debug for Buffer<T, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.raw.fmt(f)
    }
}
