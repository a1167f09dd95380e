//! New arrays.

use lanework_client::{Device, Element, Result};
use lanework_ir::{Const, Scalar};

use crate::axes::count;
use crate::kind::converted;
use crate::lazy::{Node, Step};
use crate::{Array, Dims, Dynamic};

impl<T: Element> Array<T> {
    /// Copies elements in row-major order to a device.
    pub fn upload(device: &Device, shape: impl Dims, data: &[T]) -> Result<Self> {
        let buffer = device.upload_shaped(count(shape.dims())?, data)?;
        Ok(Self::of(buffer.raw().reshape(shape.dims())?))
    }

    /// An array of one value. It takes no memory until its elements are needed.
    pub fn filled(device: &Device, shape: impl Dims, value: T) -> Result<Self> {
        Array::filled_with(device, shape.dims(), value.to_const()).map(Array::retyped)
    }

    /// An array of zeros, or of `false`.
    pub fn zeros(device: &Device, shape: impl Dims) -> Result<Self> {
        Array::zeros_of(device, shape.dims(), T::SCALAR).map(Array::retyped)
    }

    /// 0, 1, 2 and so on in row-major order, each cast to `T`.
    pub fn arange(device: &Device, shape: impl Dims) -> Result<Self> {
        let indices = Array::indices(device, shape.dims())?;
        indices.cast_to(T::SCALAR).typed()
    }
}

impl Array<Dynamic> {
    /// [`Array::filled`], with the type of the value.
    pub fn filled_with(device: &Device, shape: impl Dims, value: Const) -> Result<Self> {
        Self::source(device, shape.dims(), value.scalar(), Step::Scalar(value))
    }

    /// [`Array::zeros`], of a type that is known at run time.
    pub fn zeros_of(device: &Device, shape: impl Dims, element: Scalar) -> Result<Self> {
        Self::filled_with(device, shape, Const::zero(element))
    }

    /// Each element's place in row-major order, as a `u64` that a GPU narrows.
    pub(crate) fn indices(device: &Device, shape: &[usize]) -> Result<Self> {
        Self::source(device, shape, Scalar::U64, Step::Index)
    }

    /// A number of this array's type, on its device.
    pub(crate) fn number(&self, value: impl Into<Const>) -> Self {
        let number = |node: &std::sync::Arc<Node>| {
            Self::filled_with(&node.device, [], converted(value.into(), node.element)?)
        };
        Self::or_error(self.node().and_then(number))
    }

    fn source(device: &Device, shape: &[usize], element: Scalar, step: Step) -> Result<Self> {
        let node = Node::lazy(device, element, shape.into(), step, Vec::new())?;
        Ok(Self::new(Ok(node)))
    }
}
