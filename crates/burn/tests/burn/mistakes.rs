//! What is wrong at the call panics there.

use burn_backend::s;
use burn_backend::tensor::IndexingUpdateOp;

use crate::support::*;

tests!(
    shapes_that_do_not_fit,
    axes_that_are_not_there,
    numbers_that_do_not_fit
);

type B = Lanework;

fn shapes_that_do_not_fit(on: &Target) {
    let x = || on.tensor(&floats(&[2, 3]), DType::F32);
    let y = || on.tensor(&floats(&[3, 2]), DType::F32);
    let i = |shape| on.tensor(&indices(shape, 2), DType::I32);
    let both = ["[2, 3]", "[3, 2]"];
    assert_panics(|| B::float_add(x(), y()), &both);
    assert_panics(|| B::float_cat(vec![x(), y()], 0), &both);
    assert_panics(|| B::float_cross(x(), y(), 1), &both);
    assert_panics(|| B::float_gather(0, x(), i(&[3, 2])), &both);
    assert_panics(|| B::float_slice_assign(x(), &s![.., ..], y()), &both);
    assert_panics(|| B::float_select_add(x(), 0, i(&[2]), y()), &both);
    assert_panics(
        || B::float_scatter_nd(x(), i(&[2, 1]), y(), IndexingUpdateOp::Add),
        &both,
    );
    assert_panics(
        || B::float_gather_nd(x(), i(&[1, 3])),
        &["`gather_nd`", "[1, 3]"],
    );
    assert_panics(|| B::float_matmul(x(), x()), &["`matmul`", "[2, 3]"]);
    assert_panics(|| B::float_reshape(x(), [5].into()), &["`reshape`", "[5]"]);
    assert_panics(|| B::float_topk(x(), 1, 4), &["fewer than 4"]);
    assert_panics(
        || B::float_max(on.tensor(&floats(&[0]), DType::F32)),
        &["no elements"],
    );
    assert_panics(|| B::int_mean(i(&[0])), &["no elements"]);
}

fn axes_that_are_not_there(on: &Target) {
    let x = || on.tensor(&floats(&[2, 3]), DType::F32);
    let i = || on.tensor(&indices(&[2], 2), DType::I32);
    let parts = ["[2, 3]", "no axis 2"];
    assert_panics(|| B::float_sum_dim(x(), 2), &parts);
    assert_panics(|| B::float_repeat_dim(x(), 2, 2), &parts);
    assert_panics(|| B::float_slice(x(), &s![.., .., ..]), &parts);
    assert_panics(|| B::float_select_add(x(), 2, i(), x()), &parts);
    assert_panics(|| B::float_argsort(x(), 2, true, IntDType::I32), &parts);
}

fn numbers_that_do_not_fit(on: &Target) {
    let x = |dtype| on.tensor(&floats(&[200]), dtype);
    assert_panics(
        || B::float_add(x(DType::F32), x(DType::F16)),
        &["f32", "f16"],
    );
    assert_panics(
        || B::float_argmax(x(DType::F32), 0, IntDType::I8),
        &["length 200", "`i8`"],
    );
    assert_panics(
        || B::int_arange(0..200, &on.device, IntDType::I8),
        &["199", "`i8`"],
    );
    assert_panics(
        || B::int_arange_step(0..2, 0, &on.device, IntDType::I8),
        &["step"],
    );
    assert_panics(
        || B::int_add_scalar(x(DType::I8), 200.into()),
        &["represented"],
    );
    let short = TensorData::from_bytes_vec(vec![0; 4], [2], DType::F32);
    assert_panics(
        || B::float_from_data(short, &on.device),
        &["8", "4", "bytes"],
    );
}
