//! The array, and the ways to its elements.

use std::marker::PhantomData;
use std::sync::Arc;

use lanework_client::{AsBuffer, AsBufferMut, Buffer, Device, Element, Error, RawBuffer, Result};
use lanework_ir::{Layout, Scalar};

use crate::lazy::Node;
use crate::{Dynamic, Kind};

/// Elements of one type on a device, along up to eight axes.
///
/// An array is a value: a clone or a view copies nothing, and a change to one array never shows in another.
///
/// Element-wise operations are not run until their result is needed, and then as one kernel. They return no `Result`: an
/// array may hold an error instead, which each method that returns a `Result` gives.
///
/// `&array` and `&mut array` are passed to a kernel as buffers are. A `View` gets its axes, and a slice all its elements in
/// row-major order.
///
/// ```
/// # mod lanework { pub use lanework_array as array; }
/// use lanework::array::Array;
///
/// # let device = lanework_client::Device::new(lanework_check::runtime()?);
/// let a = Array::upload(&device, [2, 2], &[1.0_f32, 3.0, 6.0, 10.0])?;
/// let centred = &a - a.mean(0)?; // the means of the columns broadcast
/// assert_eq!(centred.to_vec()?, [-2.5, -3.5, 2.5, 3.5]);
/// assert_eq!(a.transpose()?.at(0, 1)?.to_vec()?, [3.0, 10.0]);
/// assert!((&a + Array::zeros(&device, 3)?).to_vec().is_err()); // the shapes do not fit
/// # Ok::<(), lanework_client::Error>(())
/// ```
#[repr(transparent)]
pub struct Array<T = f32> {
    node: Result<Arc<Node>, Arc<Error>>,
    element: PhantomData<fn() -> T>,
}

impl<T: Kind> Array<T> {
    /// The length of each axis.
    pub fn shape(&self) -> Result<&[usize]> {
        Ok(&self.node()?.shape)
    }

    /// The number of axes.
    pub fn rank(&self) -> Result<usize> {
        Ok(self.shape()?.len())
    }

    /// The number of elements.
    pub fn len(&self) -> Result<usize> {
        Ok(self.shape()?.iter().product())
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> Result<bool> {
        Ok(self.len()? == 0)
    }

    /// The type of the elements.
    pub fn element(&self) -> Result<Scalar> {
        Ok(self.node()?.element)
    }

    /// The device that holds it.
    pub fn device(&self) -> Result<&Device> {
        Ok(&self.node()?.device)
    }

    /// Runs the element-wise operations that it waits for. Otherwise each operation that takes it would run them again.
    pub fn eval(&self) -> Result<Self> {
        self.raw()?;
        Ok(self.clone())
    }

    /// [`Array::eval`], if a clone of it or another chain would compute it too, and that would cost more than storing it. This suits
    /// a framework, which cannot know how its users' chains branch.
    pub fn eval_if_shared(self) -> Result<Self> {
        let node = self.node()?;
        if Arc::strong_count(node) > 1 && node.is_costly() {
            node.data()?;
        }
        Ok(self)
    }

    /// The same elements in row-major order with no gaps, which are copied only if they are not so already.
    pub fn contiguous(&self) -> Result<Self> {
        Ok(Self::of(self.node()?.flattened()?.reshape(self.shape()?)?))
    }

    /// The array on a device. Unless it is there already, it is copied by way of the host.
    pub fn to(&self, device: &Device) -> Result<Self> {
        if self.device()? == device {
            return Ok(self.clone());
        }
        let mut buffer = device.unwritten_raw(self.element()?, self.shape()?)?;
        buffer.write_bytes(&self.raw()?.to_bytes()?)?;
        Ok(Self::of(buffer))
    }

    /// The buffer that holds the elements, with any strides.
    pub fn raw(&self) -> Result<&RawBuffer> {
        self.node()?.data()
    }

    /// A contiguous buffer of the elements that nothing else shares. They are copied only if they must be.
    pub fn into_raw(mut self) -> Result<RawBuffer> {
        same(self.raw_mut(Layout::Strided)?)
    }

    /// Forgets the element type until run time.
    pub fn into_dynamic(self) -> Array<Dynamic> {
        self.retyped()
    }

    pub(crate) fn new(node: Result<Arc<Node>>) -> Self {
        Self {
            node: node.map_err(Arc::new),
            element: PhantomData,
        }
    }

    /// The array over a buffer, whose type and rank the caller knows to fit.
    pub(crate) fn of(buffer: RawBuffer) -> Self {
        Self::new(Ok(Node::stored(buffer)))
    }

    /// The array that an element-wise operation gives, or one that holds its error.
    pub(crate) fn or_error(result: Result<Self>) -> Self {
        result.unwrap_or_else(|error| Self::new(Err(error)))
    }

    pub(crate) fn node(&self) -> Result<&Arc<Node>> {
        self.node.as_ref().map_err(|error| Error::clone(error))
    }

    pub(crate) fn dynamic(&self) -> &Array<Dynamic> {
        // SAFETY: an array is transparent over a field whose type does not depend on `T`.
        unsafe { &*std::ptr::from_ref(self).cast() }
    }

    /// The same array, whose elements the caller knows to be of another kind too.
    pub(crate) fn retyped<U>(self) -> Array<U> {
        Array {
            node: self.node,
            element: PhantomData,
        }
    }

    /// The contiguous elements, to be written: flat for a slice, and else in their shape.
    pub(crate) fn raw_mut(&mut self, layout: Layout) -> Result<&mut RawBuffer> {
        let node = self.node.as_mut().map_err(|error| Error::clone(error))?;
        Node::data_mut(node, layout)
    }

    /// Checks that another argument of an operation is on this array's device and has its element type.
    pub(crate) fn check_alike<U: Kind>(&self, operation: &str, other: &Array<U>) -> Result<()> {
        self.node()?.check_device(operation, other.node()?)?;
        other.check_element(operation, self.element()?)
    }

    pub(crate) fn check_element(&self, operation: &str, expected: Scalar) -> Result<()> {
        match self.element()? {
            found if found == expected => Ok(()),
            found => Err(Error::wrong_element(
                format!("an array of `{operation}`"),
                expected,
                found,
            )),
        }
    }
}

impl<T: Element> Array<T> {
    /// The elements, in row-major order.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.flat_buffer()?.to_vec()
    }

    /// [`Array::to_vec`], without blocking.
    pub fn to_vec_async(&self) -> impl Future<Output = Result<Vec<T>>> + Send + use<T> {
        let reading = self.flat_buffer().map(|buffer| buffer.to_vec_async());
        async move { reading?.await }
    }

    /// The element of an array that has exactly one.
    pub fn item(&self) -> Result<T> {
        match self.len()? {
            1 => Ok(self.to_vec()?[0]),
            _ => Err(Error::shapes(
                "item",
                self.shape()?,
                &[],
                "the array must have one element",
            )),
        }
    }

    /// [`Array::into_raw`], with the types.
    pub fn into_buffer<const D: usize>(self) -> Result<Buffer<T, D>> {
        self.into_raw()?.try_into()
    }

    fn flat_buffer(&self) -> Result<Buffer<T>> {
        self.node()?.flattened()?.try_into()
    }
}

impl Array<Dynamic> {
    /// The array over a buffer. Nothing is copied, so what is written through another view of it shows in the array, and in
    /// operations on it that have yet to run. If it has gaps, though, a kernel's slice is a copy that is made only once.
    pub fn from_raw(buffer: RawBuffer) -> Result<Self> {
        crate::axes::count(buffer.shape())?;
        Ok(Self::of(buffer))
    }

    /// The array with its element type, which must be `T`.
    pub fn typed<T: Kind>(self) -> Result<Array<T>> {
        self.check_element("typed", T::FIXED.unwrap_or(self.element()?))?;
        Ok(self.retyped())
    }
}

/// Another handle on a buffer's elements.
pub(crate) fn same(buffer: &RawBuffer) -> Result<RawBuffer> {
    buffer.view(buffer.shape(), buffer.strides(), buffer.offset())
}

impl<T> Clone for Array<T> {
    fn clone(&self) -> Self {
        Self {
            node: self.node.clone(),
            element: PhantomData,
        }
    }
}

/// As [`Array::from_raw`].
impl<T: Element, const D: usize> From<Buffer<T, D>> for Array<T> {
    fn from(buffer: Buffer<T, D>) -> Self {
        Self::or_error(Array::from_raw(buffer.into_raw()).and_then(Array::typed))
    }
}

impl<T: Element, const D: usize> AsBuffer<T, D> for Array<T> {
    fn __lend(&self, layout: Layout) -> Result<&[RawBuffer]> {
        let buffer = match layout {
            Layout::Contiguous => self.node()?.flat(),
            Layout::Strided => self.raw(),
        };
        buffer.map(std::slice::from_ref)
    }
}

impl<T: Element, const D: usize> AsBufferMut<T, D> for Array<T> {
    fn __lend_mut(&mut self, layout: Layout) -> Result<&mut [RawBuffer]> {
        self.raw_mut(layout).map(std::slice::from_mut)
    }
}
