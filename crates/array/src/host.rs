//! To and from the `ndarray` crate's arrays.

use lanework_client::{Device, Element, Error, Result, Zeros};
use ndarray::{ArrayD, ArrayRef, Dimension};

use crate::Array;

/// The `ndarray` crate's arrays.
impl<T: Element> Array<T> {
    /// Copies an array or a view, with any strides, to a device. The copy is in row-major order.
    pub fn from_ndarray<D: Dimension>(device: &Device, array: &ArrayRef<T, D>) -> Result<Self> {
        /// The most elements that are gathered on the host at once.
        const PART: usize = 1 << 20;
        if let Some(elements) = array.as_slice() {
            return Self::upload(device, array.shape(), elements);
        }
        let mut buffer = device.unwritten::<T>(crate::axes::count(array.shape())?)?;
        let mut elements = array.iter().copied();
        for start in (0..array.len()).step_by(PART) {
            buffer.write_at(start, &Vec::from_iter(elements.by_ref().take(PART)))?;
        }
        buffer.raw().reshape(array.shape()).map(Self::of)
    }

    /// Copies the elements to the host. `into_dimensionality` fixes the rank of the result.
    pub fn to_ndarray(&self) -> Result<ArrayD<T>> {
        let shape = self.shape()?;
        ArrayD::from_shape_vec(shape, self.to_vec()?).map_err(|_| Error::shape_too_large(shape))
    }
}
