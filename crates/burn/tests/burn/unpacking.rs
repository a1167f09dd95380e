//! Quantised tensors are unpacked by the kernels that take them.

use burn_backend::TensorPrimitive;
use burn_backend::ops::QTensorOps;
use burn_backend::quantization::QuantValue;

use crate::quantised::{floats_of, scheme};
use crate::support::*;

tests!(no_floats_are_stored);

type B = Lanework;

fn no_floats_are_stored(on: &Target) {
    let x = on.tensor(&floats(&[1, 2, 16]), DType::F32);
    for scheme in [scheme(QuantValue::Q8S, &[]), scheme(QuantValue::Q4F, &[8])] {
        let w = B::quantize_dynamic(on.tensor(&floats(&[16, 16]), DType::F32), &scheme);
        let chain = || B::float_exp(floats_of::<B>(B::q_transpose(w.clone())));
        assert_eq!(on.kernels(|| read(chain())), ["elementwise"]);

        let linear = || B::linear(x.clone(), floats_of::<B>(w.clone()), None);
        let product = || {
            let w = TensorPrimitive::QFloat(B::q_reshape(w.clone(), [1, 16, 16].into()));
            B::q_matmul(TensorPrimitive::Float(x.clone()), w).tensor()
        };
        assert_eq!(on.kernels(linear)[0], "stream_rows");
        assert_eq!(on.kernels(product)[0], "stream_rows");

        let stored = on.tensor(
            &input(&[16, 16], &numbers(&read(floats_of::<B>(w.clone())))),
            DType::F32,
        );
        let want = read(B::linear(x.clone(), stored, None));
        on.assert_close(&read(linear()), &want, 1.0, "linear");
        on.assert_close(&read(product()), &want, 1.0, "q_matmul");
    }
}
