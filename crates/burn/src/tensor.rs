//! The primitive of float, int and bool tensors.

use std::fmt;

use burn_backend::{DType, Shape, TensorMetadata};
use lanework::array::{Array, Dynamic, Kind};
use lanework::ir::Scalar;
use lanework::{Error, Result};

use crate::LaneworkDevice;
use crate::dtype::dtype_of;

/// What a float, int or bool tensor of [`Lanework`](crate::Lanework) holds: an [`Array`]. Neither way between them copies anything.
///
/// ```
/// use burn_tensor::{Tensor, TensorPrimitive};
/// use lanework::prelude::*;
/// use lanework_burn::{Lanework, LaneworkDevice};
///
/// #[kernel]
/// fn add_index(at: Item, x: &mut [f32]) {
///     x[at] += at.index() as f32;
/// }
///
/// let x = Tensor::<Lanework, 1>::ones([3], &LaneworkDevice::named("cpu")?);
/// let mut array = x.into_primitive().tensor().into_array().typed::<f32>()?;
/// add_index(&mut array).launch_over_output()?;
/// let y = Tensor::<Lanework, 1>::from_primitive(TensorPrimitive::Float(array.try_into()?));
/// assert_eq!(y.sum().into_scalar(), 6.0);
/// # Ok::<(), lanework::Error>(())
/// ```
#[derive(Clone)]
pub struct LaneworkTensor {
    /// It holds no error.
    array: Array<Dynamic>,
}

impl LaneworkTensor {
    /// The elements, for an operation that takes them. A costly chain that a clone holds too is computed now, and so only once.
    pub fn into_array(self) -> Array<Dynamic> {
        or_panic(self.array.eval_if_shared())
    }

    /// The result of an operation. It panics with the error that the array holds, if any.
    #[track_caller]
    pub(crate) fn new<T: Kind>(array: Array<T>) -> Self {
        or_panic(array.try_into())
    }

    pub(crate) fn device(&self) -> LaneworkDevice {
        LaneworkDevice::of(or_panic(self.array.device()))
    }

    pub(crate) fn element(&self) -> Scalar {
        or_panic(self.array.element())
    }

    pub(crate) fn dims(&self) -> &[usize] {
        or_panic(self.array.shape())
    }
}

/// Fails if the array holds an error, or if its device lacks its type.
impl<T: Kind> TryFrom<Array<T>> for LaneworkTensor {
    type Error = Error;

    fn try_from(array: Array<T>) -> Result<Self> {
        let (info, element) = (array.device()?.info(), array.element()?);
        if !info.supports(element) {
            return Err(Error::unsupported_type(info, element, "a tensor"));
        }
        let array = array.into_dynamic();
        Ok(Self { array })
    }
}

impl TensorMetadata for LaneworkTensor {
    fn dtype(&self) -> DType {
        dtype_of(self.element())
    }

    fn shape(&self) -> Shape {
        self.dims().into()
    }

    fn rank(&self) -> usize {
        self.dims().len()
    }
}

/// It shows no elements, and so runs nothing.
impl fmt::Debug for LaneworkTensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LaneworkTensor")
            .field("shape", &self.dims())
            .field("dtype", &self.dtype())
            .field("device", &self.device())
            .finish()
    }
}

/// Burn's operations return no `Result`, so a mistake that is known at the call panics.
#[track_caller]
pub(crate) fn or_panic<T>(result: Result<T>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error}"),
    }
}
