//! The type that names the backend.

use std::marker::PhantomData;

use burn_backend::{
    Backend, BackendTypes, BoolStore, DType, DTypeUsage, DTypeUsageSet, Element, ExecutionError,
};

use crate::data::execution_error;
use crate::dtype::scalar_of;
use crate::{LaneworkDevice, LaneworkQTensor, LaneworkTensor, quantised};

/// The backend, whose tensors hold `F` and `I` unless they are given another type.
///
/// Burn keeps one pair of default types for each device, which is that of the first backend to use it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Lanework<F = f32, I = i32>(PhantomData<(F, I)>);

impl<F: Element, I: Element> BackendTypes for Lanework<F, I> {
    type Device = LaneworkDevice;

    type FloatTensorPrimitive = LaneworkTensor;
    type FloatElem = F;

    type IntTensorPrimitive = LaneworkTensor;
    type IntElem = I;

    type BoolTensorPrimitive = LaneworkTensor;
    type BoolElem = bool;

    type QuantizedTensorPrimitive = LaneworkQTensor;
}

// `memory_cleanup` has nothing to do: a runtime bounds the memory that it keeps for reuse, and gives it up when it runs short.
impl<F: Element, I: Element> Backend for Lanework<F, I> {
    fn name(device: &LaneworkDevice) -> String {
        format!("lanework<{}>", device.lanework().info().runtime)
    }

    fn seed(device: &LaneworkDevice, seed: u64) {
        device.seed(seed);
    }

    fn sync(device: &LaneworkDevice) -> Result<(), ExecutionError> {
        device.lanework().sync().map_err(execution_error)
    }

    fn dtype_usage(device: &LaneworkDevice, dtype: DType) -> DTypeUsageSet {
        match supports(device, dtype) {
            true => DTypeUsage::general(),
            false => DTypeUsageSet::empty(),
        }
    }

    fn device_count(type_id: u16) -> usize {
        LaneworkDevice::count(type_id)
    }
}

fn supports(device: &LaneworkDevice, dtype: DType) -> bool {
    match dtype {
        DType::QFloat(scheme) => quantised::supports(scheme),
        // They are taken wherever a `bool` is, but no tensor keeps them.
        DType::Bool(BoolStore::U8 | BoolStore::U32) => false,
        _ => device.lanework().info().supports(scalar_of(dtype)),
    }
}
