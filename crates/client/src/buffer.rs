//! Typed buffers.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Range, RangeBounds};
use std::sync::Arc;

use lanework_ir::Scalar;
use smallvec::{SmallVec, smallvec};

use crate::data::Fetch;
use crate::planes::Planes;
use crate::raw::bounds;
use crate::runtime::block_on;
use crate::{Data, Device, Element, Error, RawBuffer, Result, Shape};

/// Elements of type `T` along `D` axes, on a device. A [`Device`] makes one.
///
/// `T` is a number or a `bool`, or any other [`Data`]. Such a buffer keeps each scalar of `T` in a plane of its own, so a
/// kernel moves only the fields that it uses.
///
/// A view is a buffer too. It shares its buffer's allocation and keeps it alive, and what is written through one is
/// seen through all.
///
/// After a failed launch, an allocation that it could write reads as the error until all its elements are replaced by
/// [`write`](Self::write), [`fill`](Self::fill) or [`copy_from`](Self::copy_from).
///
/// ```
/// # let device = lanework_client::Device::new(lanework_check::runtime()?);
/// let matrix = device.upload_shaped([2, 3], &[1, 2, 3, 4, 5, 6])?;
/// matrix.slice(1, 2..)?.fill(0)?; // the last column
/// assert_eq!(matrix.to_vec()?, [1, 2, 0, 4, 5, 0]);
/// assert_eq!(matrix.permute([1, 0])?.read(..4)?, [1, 4, 2, 5]);
/// # Ok::<(), lanework_client::Error>(())
/// ```
pub struct Buffer<T, const D: usize = 1> {
    /// The buffer itself, or the allocations of its planes. There is at least one.
    pub(crate) parts: SmallVec<[RawBuffer; 1]>,
    pub(crate) planes: Option<Arc<Planes>>,
    pub(crate) element: PhantomData<T>,
}

impl<T: Data, const D: usize> Buffer<T, D> {
    /// The device that holds it.
    pub fn device(&self) -> &Device {
        self.parts[0].device()
    }

    /// The length of each axis.
    pub fn shape(&self) -> [usize; D] {
        std::array::from_fn(|axis| self.axes().get(axis).copied().unwrap_or(1))
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.axes().iter().product()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The elements in row-major order, once the work before this call is done.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        block_on(self.to_vec_async())
    }

    /// [`Buffer::to_vec`] as a future. Work after this call does not change what it gives.
    pub fn to_vec_async(&self) -> impl Future<Output = Result<Vec<T>>> + Send + use<T, D> {
        let read = self.fetch(None);
        async move { read?.await }
    }

    /// The element of a buffer that has exactly one, such as a counter.
    pub fn item(&self) -> Result<T> {
        let element = match self.len() {
            1 => self.to_vec()?.pop(),
            _ => None,
        };
        element.ok_or_else(|| {
            Error::shapes("item", self.axes(), &[], "the buffer must have one element")
        })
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
        let read = self.fetch(Some(bounds(range, self.len())));
        async move { read?.await }
    }

    /// Replaces as many elements as `data` has, from the one at `start` in row-major order on.
    pub fn write_at(&mut self, start: usize, data: &[T]) -> Result<()> {
        self.check()?;
        match T::plain() {
            Some(plain) => self.parts[0].write_bytes_at(start, &(plain.encode)(data)),
            None => self.planes().write(&self.parts, start, data),
        }
    }

    /// Replaces the elements with as many others, in row-major order.
    pub fn write(&mut self, data: &[T]) -> Result<()> {
        self.check()?;
        if data.len() != self.len() {
            return Err(Error::WrongLength {
                expected: self.len(),
                found: data.len(),
                unit: "elements",
            });
        }
        self.write_at(0, data)
    }

    /// Gives every element a value.
    pub fn fill(&mut self, value: T) -> Result<()> {
        if let Some(planes) = &self.planes {
            return planes.fill(&mut self.parts, &value);
        }
        let mut result = Ok(());
        T::put(&value, &mut |only| result = self.parts[0].fill(only));
        result
    }

    /// Copies the elements of a buffer of the same device and shape, in another allocation.
    pub fn copy_from(&mut self, source: &Self) -> Result<()> {
        if self.planes.is_some() && source.shape() != self.shape() {
            return Err(Error::WrongShape {
                what: "the source of the copy".into(),
                expected: self.axes().into(),
                found: source.axes().into(),
            });
        }
        (self.parts.iter_mut().zip(&source.parts)).try_for_each(|(to, from)| to.copy_from(from))
    }

    /// A view whose axis `n` is this buffer's axis `axes[n]`: `[1, 0]` transposes.
    pub fn permute(&self, axes: [usize; D]) -> Result<Self> {
        self.viewed(|raw| raw.permute(&axes))
    }

    /// A view of a range of indices along an axis.
    pub fn slice(&self, axis: usize, range: impl RangeBounds<usize>) -> Result<Self> {
        let range = (range.start_bound().cloned(), range.end_bound().cloned());
        self.viewed(|raw| raw.slice(axis, range))
    }

    /// A view of every `step`th index along an axis, from the first on.
    pub fn step_by(&self, axis: usize, step: usize) -> Result<Self> {
        self.viewed(|raw| raw.step_by(axis, step))
    }

    /// A view with an axis in reverse order.
    pub fn reverse(&self, axis: usize) -> Result<Self> {
        self.viewed(|raw| raw.reverse(axis))
    }

    /// A view of a contiguous buffer in another shape with as many elements.
    pub fn reshape<const E: usize>(&self, shape: impl Shape<E>) -> Result<Buffer<T, E>> {
        let shape = shape.dims();
        self.viewed(|raw| raw.reshape(&shape))
    }

    /// What a launch passes for the buffer.
    #[doc(hidden)]
    pub fn __parts(&self) -> &[RawBuffer] {
        &self.parts
    }

    #[doc(hidden)]
    pub fn __parts_mut(&mut self) -> &mut [RawBuffer] {
        &mut self.parts
    }

    pub(crate) fn allocate(
        device: &Device,
        shape: [usize; D],
        make: fn(&Device, Scalar, &[usize]) -> Result<RawBuffer>,
    ) -> Result<Self> {
        let (parts, planes) = match T::plain() {
            Some(plain) => (smallvec![make(device, plain.scalar, &shape)?], None),
            None => {
                let planes = Arc::new(Planes::of::<T>());
                (planes.allocate(device, &shape, make)?.into(), Some(planes))
            }
        };
        Ok(Self {
            parts,
            planes,
            element: PhantomData,
        })
    }

    fn fetch(&self, range: Option<Range<usize>>) -> Result<Fetch<T>> {
        self.check()?;
        Ok(match T::plain() {
            Some(plain) => (plain.fetch)(&self.parts[0], range),
            None => (self.planes().clone()).fetch(&self.parts, range.unwrap_or(0..self.len())),
        })
    }

    /// The view that `change` makes of the buffer, or of each of its planes.
    fn viewed<const E: usize>(
        &self,
        change: impl Fn(&RawBuffer) -> Result<RawBuffer>,
    ) -> Result<Buffer<T, E>> {
        let of_planes = |part: &RawBuffer| {
            let (shape, strides) = (part.shape(), part.strides());
            let plane = change(&part.view(&shape[1..], &strides[1..], part.offset())?)?;
            let shape = [&shape[..1], plane.shape()].concat();
            part.view(
                &shape,
                &[&strides[..1], plane.strides()].concat(),
                plane.offset(),
            )
        };
        let view = Buffer {
            parts: match self.planes {
                Some(_) => self.parts.iter().map(of_planes).collect::<Result<_>>()?,
                None => smallvec![change(&self.parts[0])?],
            },
            planes: self.planes.clone(),
            element: PhantomData,
        };
        view.check().map(|()| view)
    }

    fn axes(&self) -> &[usize] {
        &self.parts[0].shape()[usize::from(self.planes.is_some())..]
    }

    fn planes(&self) -> &Arc<Planes> {
        (self.planes.as_ref()).expect("a buffer of what is no scalar has planes")
    }

    /// Refuses what [`Buffer::raw_mut`] has replaced by a buffer of another type or rank.
    fn check(&self) -> Result<()> {
        let Some(plain) = T::plain() else {
            return Ok(());
        };
        self.parts[0].check_element(plain.scalar, || "the buffer".into())?;
        self.parts[0].check_rank(D, || "the buffer".into())
    }
}

impl<T: Element, const D: usize> Buffer<T, D> {
    /// The untyped buffer.
    pub fn raw(&self) -> &RawBuffer {
        &self.parts[0]
    }

    /// The untyped buffer, to be written. If one of another type or rank is put in its place, reads, writes and
    /// launches are refused.
    pub fn raw_mut(&mut self) -> &mut RawBuffer {
        &mut self.parts[0]
    }

    /// Gives up the types. `try_into` brings them back.
    pub fn into_raw(mut self) -> RawBuffer {
        self.parts.swap_remove(0)
    }
}

impl<T: Element, const D: usize> TryFrom<RawBuffer> for Buffer<T, D> {
    type Error = Error;

    fn try_from(raw: RawBuffer) -> Result<Self> {
        let buffer = Self {
            parts: smallvec![raw],
            planes: None,
            element: PhantomData,
        };
        buffer.check().map(|()| buffer)
    }
}

impl<T, const D: usize> fmt::Debug for Buffer<T, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let first = &self.parts[0];
        if self.planes.is_none() {
            return first.fmt(f);
        }
        f.debug_struct("Buffer")
            .field("element", &format_args!("{}", std::any::type_name::<T>()))
            .field("shape", &&first.shape()[1..])
            .field("device", first.device())
            .finish()
    }
}
