//! Inputs, which become tensors of any type in awkward layouts.

use std::cell::Cell;
use std::ops::Range;

use lanework::array::Array;

use super::{DType, FloatTensorOps, Lanework, LaneworkDevice, LaneworkTensor, NATIVE};
use super::{TensorData, hash};

/// Numbers in row-major order.
#[derive(Clone, Debug)]
pub struct Input {
    pub shape: Vec<usize>,
    pub values: Vec<f64>,
    /// Without one it takes the type under test.
    pub dtype: Option<DType>,
}

/// How Lanework's inputs lie in memory.
#[derive(Clone, Copy, Debug)]
pub enum Layout {
    Contiguous,
    /// The axes are stored in reverse order.
    Permuted,
    /// It is cut out of a larger tensor, with every other element along the last axis, and the first axis backwards.
    Sliced,
}

pub const LAYOUTS: [Layout; 3] = [Layout::Contiguous, Layout::Permuted, Layout::Sliced];

pub fn input(shape: &[usize], values: &[f64]) -> Input {
    assert_eq!(shape.iter().product::<usize>(), values.len());
    Input {
        shape: shape.into(),
        values: values.into(),
        dtype: None,
    }
}

/// Random integers. An unsigned type drops their signs.
pub fn ints(shape: &[usize], range: Range<i64>) -> Input {
    thread_local! {
        static DRAWS: Cell<usize> = const { Cell::new(0) };
    }
    let draw = DRAWS.replace(DRAWS.get() + 1);
    let value = |k| (range.start + hash([draw, k]) as i64 % (range.end - range.start)) as f64;
    let values = Vec::from_iter((0..shape.iter().product()).map(value));
    input(shape, &values)
}

/// Random floats from −2 to 2, which each float type holds exactly.
pub fn floats(shape: &[usize]) -> Input {
    ints(shape, -128..128).map(|x| x / 64.0)
}

pub fn bools(shape: &[usize]) -> Input {
    ints(shape, 0..2).of(NATIVE)
}

/// Random `i32`s below a length.
pub fn indices(shape: &[usize], length: usize) -> Input {
    ints(shape, 0..length as i64).of(DType::I32)
}

impl Input {
    pub fn map(mut self, function: impl Fn(f64) -> f64) -> Self {
        self.values.iter_mut().for_each(|x| *x = function(*x));
        self
    }

    /// With a type of its own.
    pub fn of(mut self, dtype: DType) -> Self {
        self.dtype = Some(dtype);
        self
    }

    pub fn data(&self, dtype: DType) -> TensorData {
        let dtype = self.dtype.unwrap_or(dtype);
        let fit = |&x: &f64| if dtype.is_uint() { x.abs() } else { x };
        let values = Vec::from_iter(self.values.iter().map(fit));
        TensorData::new(values, self.shape.clone()).convert_dtype(dtype)
    }

    pub fn lay_out(&self, device: &LaneworkDevice, dtype: DType, layout: Layout) -> LaneworkTensor {
        if self.values.is_empty() || matches!(layout, Layout::Contiguous) {
            return <Lanework>::float_from_data(self.data(dtype), device);
        }
        let (strides, offset, size) = layout.places(&self.shape);
        let mut store = input(&[size], &vec![1.0; size]);
        for (mut index, &value) in self.values.iter().enumerate() {
            let mut place = offset as isize;
            for (length, stride) in self.shape.iter().zip(&strides).rev() {
                place += (index % length) as isize * stride;
                index /= length;
            }
            store.values[place as usize] = value;
        }
        let store = store.lay_out(device, self.dtype.unwrap_or(dtype), Layout::Contiguous);
        let store = store.into_array();
        let view = store.raw().unwrap().view(&self.shape, &strides, offset);
        Array::from_raw(view.unwrap()).unwrap().try_into().unwrap()
    }
}

impl Layout {
    /// Neighbouring inputs differ, unless all are contiguous.
    pub fn of_input(self, place: usize) -> Self {
        match (self, place % 2) {
            (Self::Permuted, 1) => Self::Sliced,
            (Self::Sliced, 1) => Self::Permuted,
            _ => self,
        }
    }

    /// The strides, the offset and the number of elements that are stored.
    fn places(self, shape: &[usize]) -> (Vec<isize>, usize, usize) {
        let (mut strides, mut size) = (vec![0; shape.len()], 1);
        if let Self::Permuted = self {
            for (stride, length) in strides.iter_mut().zip(shape) {
                (*stride, size) = (size as isize, size * length);
            }
            return (strides, 0, size);
        }
        size = 2;
        for (stride, length) in strides.iter_mut().zip(shape).rev() {
            (*stride, size) = (size as isize, size * (length + 1));
        }
        let offset = 1 + (shape[0] - 1) * strides[0] as usize;
        strides[0] = -strides[0];
        (strides, offset, size)
    }
}
