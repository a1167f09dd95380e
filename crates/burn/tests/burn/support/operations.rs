//! One piece of code on both backends.

use burn_autodiff::Autodiff;
use burn_backend::tensor::FloatTensor;
use burn_backend::{AutodiffBackend, read_sync};
use burn_ndarray::{NdArrayDevice, NdArrayTensor};

use super::*;

/// The reference, with Lanework's default types.
pub type NdArray = burn_ndarray::NdArray<f32, i32>;

type Code<'a, D, T> = Box<dyn Fn(&D, Vec<T>) -> Vec<T> + 'a>;
type Plain<'a> = Box<dyn Fn(&[Input]) -> Vec<Input> + 'a>;
type Tracked<B> = FloatTensor<Autodiff<B>>;

/// What `op!` and `gradients!` make.
pub struct Operation<'a> {
    pub name: &'a str,
    pub ours: Code<'a, LaneworkDevice, LaneworkTensor>,
    pub roundings: f64,
    reference: Reference<'a>,
}

enum Reference<'a> {
    NdArray(Code<'a, NdArrayDevice, NdArrayTensor>),
    Plain(Plain<'a>),
}

impl<'a> Operation<'a> {
    pub fn new(name: &'a str, ours: Code<'a, LaneworkDevice, LaneworkTensor>) -> Self {
        Self {
            name,
            ours,
            roundings: 1.0,
            reference: Reference::Plain(Box::new(|_| Vec::new())),
        }
    }

    pub fn against_ndarray(self, code: Code<'a, NdArrayDevice, NdArrayTensor>) -> Self {
        let reference = Reference::NdArray(code);
        Self { reference, ..self }
    }

    pub fn against_plain(self, code: Plain<'a>) -> Self {
        let reference = Reference::Plain(code);
        Self { reference, ..self }
    }

    pub fn named(self, name: &'a str) -> Self {
        Self { name, ..self }
    }

    /// For code that rounds so many times on the way to an element, each of which adds to the error.
    pub fn rounding(self, times: u32) -> Self {
        let roundings = times.into();
        Self { roundings, ..self }
    }

    /// Each result of the reference, and the type that Lanework's must have. `burn-ndarray` has `f32` for 16-bit floats.
    pub fn expected(&self, dtype: DType, inputs: &[Input]) -> Vec<(TensorData, DType)> {
        let is_half = |dtype| matches!(dtype, DType::F16 | DType::BF16);
        let inputs = inputs.iter().map(|input| input.data(dtype));
        match &self.reference {
            Reference::NdArray(code) => {
                let tensor = |data: TensorData| match is_half(data.dtype) {
                    true => NdArrayTensor::from_data(data.convert_dtype(DType::F32)),
                    false => NdArrayTensor::from_data(data),
                };
                let typed = |tensor| {
                    let data = read_sync(NdArray::float_into_data(tensor)).unwrap();
                    let stands_in = data.dtype == DType::F32 && is_half(dtype);
                    let dtype = if stands_in { dtype } else { data.dtype };
                    (data, dtype)
                };
                let results = code(&NdArrayDevice::Cpu, inputs.map(tensor).collect());
                results.into_iter().map(typed).collect()
            }
            Reference::Plain(code) => {
                let rounded = inputs.map(|data| input(&data.shape, &numbers(&data)));
                let results = code(&Vec::from_iter(rounded));
                let typed = |result: &Input| (result.data(dtype), result.dtype.unwrap_or(dtype));
                results.iter().map(typed).collect()
            }
        }
    }
}

/// What an operation may give.
pub trait Outputs<T> {
    fn list(self) -> Vec<T>;
}

impl<T> Outputs<T> for T {
    fn list(self) -> Vec<T> {
        vec![self]
    }
}

impl<T> Outputs<T> for (T, T) {
    fn list(self) -> Vec<T> {
        vec![self.0, self.1]
    }
}

impl<T, const N: usize> Outputs<T> for [T; N] {
    fn list(self) -> Vec<T> {
        self.into()
    }
}

impl<T> Outputs<T> for Vec<T> {
    fn list(self) -> Vec<T> {
        self
    }
}

pub fn exactly<T, const N: usize>(inputs: Vec<T>) -> [T; N] {
    (inputs.try_into()).unwrap_or_else(|_| panic!("the operation takes {N} inputs"))
}

pub fn tracked<B: Backend>(tensor: FloatTensor<B>) -> Tracked<B> {
    Autodiff::<B>::float_set_require_grad(Autodiff::<B>::from_inner(tensor), true)
}

/// A result, and the gradients of a sum of its elements with unequal weights.
pub fn with_gradients<B: Backend>(
    result: Tracked<B>,
    leaves: &[Tracked<B>],
) -> Vec<FloatTensor<B>> {
    let plain = Autodiff::<B>::inner(result.clone());
    let weight = |k| (hash([k]) % 16) as f64 / 8.0 - 0.875;
    let weights = Vec::from_iter((0..plain.shape().num_elements()).map(weight));
    let weights = input(&plain.shape(), &weights).data(plain.dtype());
    let weights = Autodiff::<B>::float_from_data(weights, &B::float_device(&plain));
    let gradients = Autodiff::<B>::backward(Autodiff::<B>::float_mul(result, weights));
    let gradient = |leaf| Autodiff::<B>::grad(leaf, &gradients).expect("it has a gradient");
    std::iter::once(plain)
        .chain(leaves.iter().map(gradient))
        .collect()
}
