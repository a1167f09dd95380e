//! Burn's operations on quantised tensors. Those that are left to the trait dequantise, which is a step of the float operation's chain.

use burn_backend::ops::{FloatTensorOps, QTensorOps};
use burn_backend::quantization::{QuantScheme, QuantizationParametersPrimitive};
use burn_backend::{
    Element, ExecutionError, FloatDType, Shape, Slice, TensorData, TensorMetadata, TensorPrimitive,
    get_device_settings,
};

use super::scheme::fitted;
use crate::data::execution_error;
use crate::dtype::scalar_of;
use crate::tensor::or_panic;
use crate::{Lanework, LaneworkDevice, LaneworkQTensor, LaneworkTensor};

impl<F: Element, I: Element> QTensorOps<Self> for Lanework<F, I> {
    fn q_from_data(data: TensorData, device: &LaneworkDevice) -> LaneworkQTensor {
        or_panic(LaneworkQTensor::upload(device.lanework(), &data))
    }

    fn q_into_data(
        tensor: LaneworkQTensor,
    ) -> impl Future<Output = Result<TensorData, ExecutionError>> + Send {
        let reading = tensor.read().map_err(execution_error);
        async move { reading?.await.map_err(execution_error) }
    }

    fn quantize(
        tensor: LaneworkTensor,
        scheme: &QuantScheme,
        qparams: QuantizationParametersPrimitive<Self>,
    ) -> LaneworkQTensor {
        let (x, scales) = (tensor.into_array(), qparams.scales.into_array());
        or_panic(LaneworkQTensor::quantised(&x, scheme, Some(&scales)))
    }

    /// The trait's own would find the scales in the tensor's type, which may have 16 bits, and read the tensor once more.
    fn quantize_dynamic(tensor: LaneworkTensor, scheme: &QuantScheme) -> LaneworkQTensor {
        or_panic(LaneworkQTensor::quantised(
            &tensor.into_array(),
            scheme,
            None,
        ))
    }

    fn dequantize(tensor: LaneworkQTensor, dtype: FloatDType) -> LaneworkTensor {
        LaneworkTensor::new(or_panic(tensor.elements()).cast_to(scalar_of(dtype)))
    }

    fn q_device(tensor: &LaneworkQTensor) -> LaneworkDevice {
        LaneworkDevice::of(or_panic(tensor.stored.device()))
    }

    fn q_to_device(tensor: LaneworkQTensor, device: &LaneworkDevice) -> LaneworkQTensor {
        let stored = or_panic(tensor.stored.to(device.lanework()));
        LaneworkQTensor { stored, ..tensor }
    }

    fn q_reshape(tensor: LaneworkQTensor, shape: Shape) -> LaneworkQTensor {
        or_panic(tensor.reshaped(&shape))
    }

    fn q_expand(tensor: LaneworkQTensor, shape: Shape) -> LaneworkQTensor {
        or_panic(tensor.viewed(|layout| layout.expanded(&shape)))
    }

    fn q_swap_dims(tensor: LaneworkQTensor, dim1: usize, dim2: usize) -> LaneworkQTensor {
        or_panic(tensor.viewed(|layout| layout.swapped(dim1, dim2)))
    }

    fn q_permute(tensor: LaneworkQTensor, axes: &[usize]) -> LaneworkQTensor {
        or_panic(tensor.viewed(|layout| layout.permuted(axes)))
    }

    fn q_flip(tensor: LaneworkQTensor, axes: &[usize]) -> LaneworkQTensor {
        let slices = axes.iter().map(|&axis| (axis, Slice::new(0, None, -1)));
        or_panic(tensor.viewed(|layout| layout.sliced("flip", slices)))
    }

    fn q_slice(tensor: LaneworkQTensor, slices: &[Slice]) -> LaneworkQTensor {
        let slices = slices.iter().copied().enumerate();
        or_panic(tensor.viewed(|layout| layout.sliced("slice", slices)))
    }

    fn q_select(tensor: LaneworkQTensor, dim: usize, indices: LaneworkTensor) -> LaneworkQTensor {
        let places = or_panic(tensor.layout.selected(dim, &indices.into_array()));
        or_panic(tensor.picked(&places))
    }

    fn q_gather(dim: usize, tensor: LaneworkQTensor, indices: LaneworkTensor) -> LaneworkQTensor {
        let places = or_panic(tensor.layout.gathered(dim, &indices.into_array()));
        or_panic(tensor.picked(&places))
    }

    /// The trait's own leaves the element its sign, unlike `Tensor::max_abs` of floats.
    fn q_max_abs_dim(tensor: LaneworkQTensor, dim: usize) -> LaneworkQTensor {
        Self::q_max_dim(Self::q_abs(tensor), dim)
    }

    /// The trait's own panics unless the result is a whole number of blocks.
    fn q_topk(tensor: LaneworkQTensor, dim: usize, k: usize) -> LaneworkQTensor {
        let scheme = tensor.scheme;
        let floats = Self::dequantize(tensor, FloatDType::F32);
        requantised(Self::float_topk(floats, dim, k), &scheme)
    }

    /// As `q_topk`.
    fn q_cat(tensors: Vec<LaneworkQTensor>, dim: usize) -> LaneworkQTensor {
        let scheme = tensors.first().map(|first| first.scheme);
        let floats = (tensors.into_iter()).map(|part| Self::dequantize(part, FloatDType::F32));
        let joined = Self::float_cat(floats.collect(), dim);
        requantised(joined, &scheme.unwrap_or_default())
    }

    fn q_matmul(lhs: TensorPrimitive<Self>, rhs: TensorPrimitive<Self>) -> TensorPrimitive<Self> {
        let dtype = match (&lhs, &rhs) {
            (TensorPrimitive::Float(x), _) | (_, TensorPrimitive::Float(x)) => x.dtype().into(),
            (TensorPrimitive::QFloat(x), _) => {
                get_device_settings::<Self>(&Self::q_device(x)).float_dtype
            }
        };
        let rank = lhs.rank();
        let floats = |x| match x {
            TensorPrimitive::Float(x) => x,
            TensorPrimitive::QFloat(x) => Self::dequantize(x, dtype),
        };
        let rhs = match rhs {
            TensorPrimitive::QFloat(x) if x.rank() == rank => TensorPrimitive::QFloat(unbatched(x)),
            x => x,
        };
        let (lhs, rhs) = (floats(lhs).into_array(), floats(rhs).into_array());
        TensorPrimitive::Float(LaneworkTensor::new(or_panic(lhs.matmul(&rhs))))
    }
}

fn requantised(floats: LaneworkTensor, scheme: &QuantScheme) -> LaneworkQTensor {
    let scheme = fitted(scheme, floats.shape().num_elements());
    or_panic(LaneworkQTensor::quantised(
        &floats.into_array(),
        &scheme,
        None,
    ))
}

/// A batch of one matrix as that matrix, which a product with few rows unpacks as it goes.
fn unbatched(tensor: LaneworkQTensor) -> LaneworkQTensor {
    match tensor.layout.shape.split_last_chunk::<2>() {
        Some((batch, &matrix)) if batch.iter().all(|&length| length == 1) => {
            or_panic(tensor.reshaped(&matrix))
        }
        _ => tensor,
    }
}
