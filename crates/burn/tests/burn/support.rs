//! Runs the same code on `burn-ndarray` and on Lanework, and compares what they give.
//!
//! ```ignore
//! use crate::support::*;
//!
//! tests!(gathers);
//!
//! fn gathers(on: &Target) {
//!     let inputs = [floats(&[3, 5]), indices(&[3, 2], 5)];
//!     on.sweep(&op!(|x, i| B::float_gather(1, x, i)), FLOATS, &inputs);
//!     on.sweep(&gradients!(|x; i| B::float_gather(1, x, i)), F32, &inputs);
//! }
//! ```

mod inputs;
mod operations;

use std::panic::{AssertUnwindSafe, catch_unwind};

pub use burn_backend::ops::{
    ActivationOps, BoolTensorOps, FloatTensorOps, IntTensorOps, ModuleOps,
};
pub use burn_backend::{
    Backend, BoolStore, DType, FloatDType, IntDType, Shape, TensorData, TensorMetadata,
};
pub use lanework_burn::{Lanework, LaneworkDevice, LaneworkTensor};

pub use self::inputs::*;
pub use self::operations::*;

/// A test and its path.
pub type Test = (&'static str, fn(&Target));

/// Lists a module's tests.
macro_rules! tests {
    ($($test:ident),* $(,)?) => {
        pub const TESTS: &[Test] = &[$((concat!(module_path!(), "::", stringify!($test)), $test)),*];
    };
}

/// An [`Operation`] from a closure over primitives, in which `B` is each backend in turn. It gives a tensor, a pair, an array or a
/// `Vec` of them.
///
/// - `op!(|x, y| B::float_add(x, y))`
/// - `op!(on device, | | B::float_ones(shape, device, dtype))` names the device.
/// - `op!(|x| …, ndarray: …)` has other code for a method that `burn-ndarray` lacks or gets wrong.
/// - `op!(|x| …, plain: |inputs| vec![…])` has a reference on the host, from [`Input`]s to [`Input`]s.
macro_rules! op {
    (|$($x:ident),*| $($rest:tt)*) => {
        op!(on _device, |$($x),*| $($rest)*)
    };
    (on $device:ident, |$($x:ident),*| $body:expr) => {
        op!(on $device, |$($x),*| $body, ndarray: $body)
    };
    (on $device:ident, |$($x:ident),*| $body:expr, ndarray: $reference:expr) => {
        Operation::new(stringify!($body), op!(@Lanework, $device, [$($x),*], $body))
            .against_ndarray(op!(@NdArray, $device, [$($x),*], $reference))
    };
    (on $device:ident, |$($x:ident),*| $body:expr, plain: $reference:expr) => {
        Operation::new(stringify!($body), op!(@Lanework, $device, [$($x),*], $body))
            .against_plain(Box::new($reference))
    };
    (@$backend:ty, $device:ident, [$($x:ident),*], $body:expr) => {
        Box::new(|$device, inputs| {
            type B = $backend;
            let [$($x),*] = exactly(inputs);
            Outputs::list($body)
        })
    };
}

/// An [`Operation`] that gives the float result of a closure, and then the gradient of each argument before the `;`. `B` is each
/// backend under `Autodiff`: `gradients!(|x, weights; indices| …)`.
macro_rules! gradients {
    (|$($x:ident),+ $(; $($other:ident),+)?| $body:expr) => {
        op!(|$($x),+ $($(, $other)+)?| {
            $(let $x = tracked::<B>($x);)+
            let leaves = [$($x.clone()),+];
            type Inner = B;
            let result = {
                type B = burn_autodiff::Autodiff<Inner>;
                $body
            };
            with_gradients::<B>(result, &leaves)
        })
        .named(concat!("the gradients of ", stringify!($body)))
    };
}

/// Covers some methods that take the same arguments: `each!(on, FLOATS, [floats(&[3])], |x| (x, 1): float_sum_dim float_mean_dim)`.
macro_rules! each {
    ($on:ident, $types:expr, $inputs:expr, |$($x:ident),+| $arguments:tt: $($method:ident)+) => {{
        let inputs = $inputs;
        each!(@ $on, $types, inputs, [$($x),+], $arguments: $($method)+);
    }};
    (@ $on:ident, $types:expr, $inputs:ident, $names:tt, $arguments:tt: $($method:ident)+) => {$(
        each!(@one $on, $types, $inputs, $names, $arguments, $method);
    )+};
    (@one $on:ident, $types:expr, $inputs:ident, [$($x:ident),+], $arguments:tt, $method:ident) => {
        $on.cover(&op!(|$($x),+| B::$method $arguments), $types, &$inputs)
    };
}

pub const NATIVE: DType = DType::Bool(BoolStore::Native);

/// The type that comparisons are asked for.
pub const MASK: BoolStore = BoolStore::Native;

/// A shape whose rows fill a vector and a part of the next, and one that broadcasts to it.
pub const WHOLE: &[usize] = &[2, 3, 19];
pub const THIN: &[usize] = &[2, 1, 19];

pub const F32: &[DType] = &[DType::F32];
pub const I32: &[DType] = &[DType::I32];
pub const BOOL: &[DType] = &[NATIVE];
pub const FLOATS: &[DType] = &[DType::F32, DType::F16, DType::F64, DType::BF16];
pub const SIGNED: &[DType] = INTS.split_at(4).0;
pub const UNSIGNED: &[DType] = INTS.split_at(4).1;
pub const INTS: &[DType] = &[
    DType::I32,
    DType::I64,
    DType::I8,
    DType::I16,
    DType::U32,
    DType::U8,
    DType::U64,
    DType::U16,
];

/// The device under test.
pub struct Target {
    pub device: LaneworkDevice,
    pub is_thorough: bool,
}

impl Target {
    pub fn new(device: LaneworkDevice) -> Self {
        let is_thorough = std::env::var_os("LANEWORK_BURN_THOROUGH").is_some_and(|x| x == "1");
        Self {
            device,
            is_thorough,
        }
    }

    /// Whether kernels compile so fast that each type can have its turn.
    pub fn is_quick(&self) -> bool {
        self.device.lanework().info().runtime == "cranelift"
    }

    /// Whether floats follow IEEE 754 to the letter. If not, an infinity or a NaN of the reference is not compared.
    pub fn is_strict(&self) -> bool {
        self.device.lanework().info().strict_floats
    }

    pub fn has(&self, dtype: DType) -> bool {
        <Lanework>::supports_dtype(&self.device, dtype)
    }

    /// Checks an operation in those of some types that the device has. A thorough run takes each in each layout, a quick device
    /// each type in one layout, and any other device one type in one layout. Which those are depends on the operation and the shapes.
    #[track_caller]
    pub fn sweep(&self, operation: &Operation<'_>, types: &[DType], inputs: &[Input]) {
        let types = Vec::from_iter(types.iter().copied().filter(|&dtype| self.has(dtype)));
        let lengths = inputs.iter().flat_map(|input| input.shape.iter().copied());
        let turn = hash(operation.name.bytes().map(usize::from).chain(lengths));
        let (each_type, layouts) = match (self.is_thorough, self.is_quick()) {
            (true, _) => (types.len(), LAYOUTS.len()),
            (_, true) => (types.len(), 1),
            _ => (1, 1),
        };
        for k in turn..turn + each_type {
            for more in 0..layouts {
                let layout = LAYOUTS[(k + more) % LAYOUTS.len()];
                self.check(operation, types[k % types.len()], layout, inputs);
            }
        }
    }

    /// [`Target::sweep`], and then once with an empty first axis in each input that has the first one's.
    #[track_caller]
    pub fn cover(&self, operation: &Operation<'_>, types: &[DType], inputs: &[Input]) {
        self.sweep(operation, types, inputs);
        let mut empty = inputs.to_vec();
        for input in (empty.iter_mut()).filter(|input| input.shape[0] == inputs[0].shape[0]) {
            (input.shape[0], input.values) = (0, Vec::new());
        }
        self.check(operation, types[0], Layout::Contiguous, &empty);
    }

    /// Checks the shape, the type and the elements of each result, with inputs of one type unless they have their own.
    #[track_caller]
    pub fn check(&self, operation: &Operation<'_>, dtype: DType, layout: Layout, inputs: &[Input]) {
        let shapes = Vec::from_iter(inputs.iter().map(|input| &input.shape));
        let case = format!("{} in {dtype:?} on {shapes:?}, {layout:?}", operation.name);
        let tensors = (inputs.iter().enumerate())
            .map(|(place, input)| input.lay_out(&self.device, dtype, layout.of_input(place)));
        let results = catch_unwind(AssertUnwindSafe(|| {
            let got = (operation.ours)(&self.device, tensors.collect());
            let got = Vec::from_iter(got.into_iter().map(read));
            (got, operation.expected(dtype, inputs))
        }));
        let Ok((got, want)) = results else {
            panic!("{case} panicked");
        };
        assert_eq!(got.len(), want.len(), "{case}");
        for (number, (got, (want, dtype))) in got.iter().zip(&want).enumerate() {
            let case = format!("result {number} of {case}");
            assert_eq!(got.dtype, *dtype, "{case}");
            self.assert_close(got, want, operation.roundings, &case);
        }
    }

    /// Integers are equal. Floats are within `roundings * tolerance * (1 + |want|)`, for the tolerance of their type.
    #[track_caller]
    pub fn assert_close(&self, got: &TensorData, want: &TensorData, roundings: f64, case: &str) {
        assert_eq!(got.shape, want.shape, "{case}");
        let tolerance = match got.dtype {
            DType::F64 => 1e-13,
            DType::F32 => 1e-5,
            DType::F16 => 1e-3,
            DType::BF16 => 8e-3,
            _ => return assert_eq!(integers(got), integers(want), "{case}"),
        };
        for (index, (got, want)) in numbers(got).into_iter().zip(numbers(want)).enumerate() {
            let is_right = match want.is_finite() {
                true => (got - want).abs() <= roundings * tolerance * (1.0 + want.abs()),
                false => !self.is_strict() || got == want || (got.is_nan() && want.is_nan()),
            };
            assert!(is_right, "{case}: element {index} is {got}, not {want}");
        }
    }

    /// A contiguous tensor.
    pub fn tensor(&self, input: &Input, dtype: DType) -> LaneworkTensor {
        input.lay_out(&self.device, dtype, Layout::Contiguous)
    }

    /// The names of the kernels that some work launches. The test's module must be listed in `ALONE`.
    pub fn kernels<T>(&self, work: impl FnOnce() -> T) -> Vec<String> {
        let (_, profile) = self.device.lanework().profile(work).unwrap();
        Vec::from_iter(profile.launches().iter().map(|x| x.kernel.clone()))
    }
}

/// The elements of a tensor of any kind.
pub fn read(tensor: LaneworkTensor) -> TensorData {
    burn_backend::read_sync(<Lanework>::float_into_data(tensor)).unwrap()
}

pub fn numbers(data: &TensorData) -> Vec<f64> {
    match data.num_elements() {
        0 => Vec::new(),
        _ => data.iter::<f64>().collect(),
    }
}

fn integers(data: &TensorData) -> Vec<i128> {
    match data.dtype {
        _ if data.num_elements() == 0 => Vec::new(),
        DType::U64 => data.iter::<u64>().map(i128::from).collect(),
        _ => data.iter::<i64>().map(i128::from).collect(),
    }
}

/// Some work panics with a text that has each of these parts.
#[track_caller]
pub fn assert_panics<T>(work: impl FnOnce() -> T, parts: &[&str]) {
    let Err(payload) = catch_unwind(AssertUnwindSafe(work)) else {
        panic!("expected a panic with {parts:?}");
    };
    let text = (payload.downcast_ref::<String>().map(String::as_str))
        .or(payload.downcast_ref::<&str>().copied())
        .unwrap_or_default();
    let has_all = parts.iter().all(|part| text.contains(part));
    assert!(has_all, "expected {parts:?} in:\n{text}");
}

/// A number below 2²⁴ that is the same in each run.
fn hash(words: impl IntoIterator<Item = usize>) -> usize {
    let mix = |state: u64, word: usize| {
        let state = (state ^ word as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        state ^ (state >> 29)
    };
    (mix(words.into_iter().fold(1, mix), 0) >> 40) as usize
}
