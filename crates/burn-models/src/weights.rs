//! A model's weights on the host.

use std::collections::HashMap;
use std::fs;

use burn_core::tensor::backend::Backend;
use burn_core::tensor::{DType, Tensor, TensorData};
use safetensors::{Dtype, SafeTensors};

use crate::Result;

/// Tensors of `f32`, by name.
pub struct Weights(pub HashMap<String, TensorData>);

impl Weights {
    /// Reads `model.safetensors` of a folder, or of a model that it downloads from the Hugging Face hub once.
    pub fn of(model: &str) -> Result<Self> {
        const FILE: &str = "model.safetensors";
        let path = lanework_hub::folder_of(model, &[FILE])?.join(FILE);
        let read = || -> Result<Self> {
            let bytes = fs::read(&path)?;
            let tensors = SafeTensors::deserialize(&bytes)?.tensors().into_iter();
            let floats = tensors.filter(|(_, tensor)| tensor.dtype() == Dtype::F32);
            let copies = floats.map(|(name, tensor)| {
                let (bytes, shape) = (tensor.data().to_vec(), tensor.shape().to_vec());
                (name, TensorData::from_bytes_vec(bytes, shape, DType::F32))
            });
            Ok(Self(copies.collect()))
        };
        read().map_err(|error| format!("{}: {error}", path.display()).into())
    }

    /// A tensor on a device. It must have each length that is given.
    pub(crate) fn get<B: Backend, const D: usize>(
        &self,
        name: &str,
        lengths: [Option<usize>; D],
        device: &B::Device,
    ) -> Result<Tensor<B, D>> {
        let data =
            (self.0.get(name)).ok_or_else(|| format!("the model has no `f32` tensor `{name}`"))?;
        let shape = &data.shape[..];
        let fits =
            |(&length, wanted): (&usize, Option<usize>)| length == wanted.unwrap_or(length.max(1));
        if shape.len() != D || !shape.iter().zip(lengths).all(fits) {
            return Err(
                format!("`{name}` has the shape {shape:?}, which fits no ResNet-18").into(),
            );
        }
        Ok(Tensor::from_data(data.clone(), device))
    }
}
