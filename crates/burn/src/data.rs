//! Elements on their way to and from the host.

use std::pin::Pin;

use burn_backend::{ExecutionError, TensorData, TensorMetadata, bf16, f16};
use lanework::array::{Array, Dynamic};
use lanework::{Device, Error, Result};

use crate::dtype::{dtype_of, for_element, scalar_of};
use crate::tensor::or_panic;
use crate::{LaneworkDevice, LaneworkTensor};

/// A read that has started.
pub(crate) type Reading = Pin<Box<dyn Future<Output = Result<TensorData, ExecutionError>> + Send>>;

/// A tensor with a copy of some data, of their type.
pub(crate) fn upload(data: TensorData, device: &LaneworkDevice) -> LaneworkTensor {
    LaneworkTensor::new(or_panic(uploaded(data, device.lanework())))
}

/// Starts to read a tensor, and waits for nothing.
pub(crate) fn read(tensor: LaneworkTensor) -> Reading {
    let (shape, element) = (tensor.shape(), tensor.element());
    let array = tensor.into_array();
    for_element!(element, T => {
        let elements = or_panic(array.typed::<T>()).to_vec_async();
        Box::pin(async move { Ok(TensorData::new(elements.await.map_err(execution_error)?, shape)) })
    })
}

pub(crate) fn execution_error(error: Error) -> ExecutionError {
    let reason = error.to_string();
    ExecutionError::WithContext { reason }
}

fn uploaded(mut data: TensorData, device: &Device) -> Result<Array<Dynamic>> {
    let element = scalar_of(data.dtype);
    if data.dtype.is_bool() {
        data = data.convert_dtype(dtype_of(element));
    }
    let mut buffer = device.unwritten_raw(element, &data.shape)?;
    buffer.write_bytes(data.as_bytes())?;
    Array::from_raw(buffer)
}
