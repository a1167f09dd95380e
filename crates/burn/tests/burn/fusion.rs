//! Which kernels run, and which buffers are reused.

use std::sync::Arc;

use burn_backend::s;
use burn_backend::tensor::IndexingUpdateOp;
use burn_tensor::{Tensor, TensorPrimitive, activation};

use crate::support::*;

tests!(
    a_chain_is_one_kernel,
    views_run_nothing,
    owned_buffers_are_reused
);

type B = Lanework;

fn matrix(on: &Target, shape: [usize; 2]) -> Tensor<B, 2> {
    Tensor::from_primitive(TensorPrimitive::Float(
        on.tensor(&floats(&shape), DType::F32),
    ))
}

fn chain(x: Tensor<B, 2>, row: Tensor<B, 2>) -> Tensor<B, 2> {
    let mask = x.clone().lower_elem(-1.0);
    activation::relu((x * 2.0 + row).tanh().powi_scalar(3))
        .mask_fill(mask, 0.5)
        .clamp_max(0.75)
}

fn a_chain_is_one_kernel(on: &Target) {
    let (x, row) = (matrix(on, [70, 90]), matrix(on, [1, 90]));
    let chain = || chain(x.clone(), row.clone());
    assert_eq!(on.kernels(|| chain().into_data()), ["elementwise"]);
    assert_eq!(
        on.kernels(|| chain().sum_dim(1).into_data()),
        ["reduce_rows"]
    );
    assert_eq!(
        on.kernels(|| chain().mean_dim(0).into_data()),
        ["reduce_columns"]
    );
}

fn views_run_nothing(on: &Target) {
    let x = matrix(on, [6, 8]);
    let views = || {
        let x = x
            .reshape([2, 1, 24])
            .repeat_dim(1, 3)
            .slice(s![.., .., 1..;-2]);
        x.swap_dims(0, 1).flip([0]).unfold::<4, _>(2, 3, 2).dims()
    };
    assert_eq!(on.kernels(views), [""; 0]);
}

fn owned_buffers_are_reused(on: &Target) {
    let address =
        |x: &LaneworkTensor| Arc::as_ptr(x.clone().into_array().raw().unwrap().storage()).addr();
    let new = |shape| on.tensor(&floats(shape), DType::F32);
    let i = |shape| on.tensor(&indices(shape, 4), DType::I32);
    let steps: [&dyn Fn(LaneworkTensor) -> LaneworkTensor; 6] = [
        &|x| B::float_exp(B::float_add(x, new(&[1, 19]))),
        &|x| B::float_slice_assign(x, &[s![1..3]], new(&[2, 19])),
        &|x| B::float_slice_assign(x, &[s![..;-2]], new(&[2, 19])),
        &|x| B::float_scatter_add(1, x, i(&[4, 1]), new(&[4, 1])),
        &|x| B::float_select_add(x, 0, i(&[7]), new(&[7, 19])),
        &|x| B::float_scatter_nd(x, i(&[7, 2]), new(&[7]), IndexingUpdateOp::Assign),
    ];
    for (number, step) in steps.iter().enumerate() {
        let x = new(&[4, 19]);
        // This keeps the allocator from giving the address out again, and is no handle on the buffer.
        let held = Arc::downgrade(x.clone().into_array().raw().unwrap().storage());
        assert_eq!(address(&step(x)), held.as_ptr().addr(), "step {number}");
    }
}
