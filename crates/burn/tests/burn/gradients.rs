//! Gradients through `Autodiff`.

use burn_backend::s;
use burn_backend::tensor::IndexingUpdateOp;

use crate::support::*;

tests!(
    of_functions,
    of_arithmetic,
    of_activations,
    of_reductions,
    of_moves,
    of_indexing,
    of_no_elements,
    of_a_classifier
);

/// A gradient is made of other methods, each of which has its own test. So but for a thorough run, only a quick device checks more than
/// the last of a list.
macro_rules! check {
    ($on:ident, $inputs:expr, $names:tt: $($body:expr),+ $(,)?) => {{
        let (inputs, all) = ($inputs, [$(check!(@ $names $body)),+]);
        let first = if $on.is_quick() || $on.is_thorough { 0 } else { all.len() - 1 };
        for operation in &all[first..] {
            $on.sweep(operation, F32, &inputs);
        }
    }};
    (@ [$($names:tt)+] $body:expr) => {
        gradients!(|$($names)+| $body)
    };
}

/// From `1 / 8` to `7 / 8`.
fn fractions(shape: &[usize]) -> Input {
    ints(shape, 8..57).map(|x| x / 64.0)
}

fn of_functions(on: &Target) {
    check!(on, [fractions(WHOLE)], [x]:
        B::float_log(x), B::float_log1p(x), B::float_sqrt(x), B::float_recip(x), B::float_erf(x),
        B::float_sin(x), B::float_cos(x), B::float_tan(x),
        B::float_asin(x), B::float_acos(x), B::float_atan(x),
        B::float_sinh(x), B::float_cosh(x), B::float_tanh(x),
        B::float_asinh(x), B::float_acosh(B::float_add_scalar(x, 1.into())), B::float_atanh(x),
        B::float_powf_scalar(x, 1.5.into()), B::float_powi_scalar(x, 3.into()), B::float_exp(x));
    check!(on, [floats(WHOLE)], [x]:
        B::float_round(x), B::float_floor(x), B::float_ceil(x), B::float_trunc(x), B::float_sign(x),
        B::float_neg(x), B::float_abs(x), B::float_clamp(x, (-1).into(), 0.5.into()));
}

fn of_arithmetic(on: &Target) {
    check!(on, [fractions(WHOLE), fractions(THIN)], [x, y]:
        B::float_add(x, y), B::float_sub(x, y), B::float_mul(x, y), B::float_powf(x, y),
        B::float_atan2(x, y), B::float_div(x, y));
    check!(on, [floats(WHOLE), fractions(WHOLE)], [x, y]: B::float_remainder(x, y), B::float_cross(x, y, 1));
    check!(on, [floats(&[2, 5, 7]), floats(&[1, 7, 19])], [a, b]: B::float_matmul(a, b));
}

fn of_activations(on: &Target) {
    check!(on, [floats(WHOLE)], [x]:
        B::relu(x), B::leaky_relu(x, 0.25.into()), B::sigmoid(x), B::log_sigmoid(x),
        B::hard_sigmoid(x, 0.5.into(), 0.25.into()), B::softmax(x, 1), B::softmin(x, 1), B::log_softmax(x, 2),
        B::prelu(x.clone(), B::float_slice(x, &s![..1, .., ..1])), B::gelu(x));
}

fn of_reductions(on: &Target) {
    check!(on, [fractions(WHOLE)], [x]:
        B::float_sum(x), B::float_mean(x), B::float_sum_dim(x, 1), B::float_prod_dim(x, 1),
        B::float_cumsum(x, 2), B::float_cumprod(x, 1), B::float_cummin(x, 1), B::float_cummax(x, 1),
        B::float_max(x), B::float_max_abs_dim(x, 1),
        B::float_min_dim(x, 2), B::float_max_dim(x, 1), B::float_sort(x, 1, true), B::float_mean_dim(x, 2));
}

fn of_moves(on: &Target) {
    check!(on, [floats(THIN)], [x]:
        B::float_reshape(x, [19, 2].into()), B::float_permute(x, &[2, 0, 1]), B::float_swap_dims(x, 0, 2),
        B::float_flip(x, &[2]), B::float_expand(x, WHOLE.into()), B::float_repeat_dim(x, 2, 3),
        B::float_unfold(x, 2, 4, 3), B::float_slice(x, &s![.., .., 1..18;-3]));
    check!(on, [floats(WHOLE), floats(THIN)], [x, y]:
        B::float_cat(vec![x, y], 1), B::float_slice_assign(x, &s![0..2, 1..2, 0..19], y));
    check!(on, [floats(WHOLE), floats(WHOLE), bools(WHOLE)], [x, y; mask]:
        B::float_mul(B::float_mask_fill(x, mask, 2.into()), y), B::float_mask_where(x, mask, y));
}

fn of_indexing(on: &Target) {
    let picked = &[2, 5, 19];
    check!(on, [floats(WHOLE), indices(picked, 3)], [x; i]: B::float_gather(1, x, i));
    check!(on, [floats(WHOLE), indices(&[5], 3)], [x; i]: B::float_select(x, 1, i));
    check!(on, [floats(WHOLE), floats(picked), indices(picked, 3)], [x, y; i]: B::float_scatter_add(1, x, i, y));
    check!(on, [floats(WHOLE), floats(picked), indices(&[5], 3)], [x, y; i]: B::float_select_add(x, 1, i, y));
    check!(on, [floats(WHOLE), indices(&[5, 2], 2)], [x; i]: B::float_gather_nd(x, i));
    check!(on, [floats(WHOLE), floats(&[5, 19]), indices(&[5, 2], 2)], [x, y; i]:
        B::float_scatter_nd(x, i, y, IndexingUpdateOp::Add));
}

fn of_no_elements(on: &Target) {
    let all = gradients!(|x, row| {
        let x = B::float_swap_dims(B::relu(B::float_mul(x, row)), 1, 2);
        B::float_sum_dim(B::float_cumsum(x, 1), 2)
    });
    on.sweep(&all, F32, &[floats(&[0, 3, 19]), floats(&[1, 1, 19])]);
}

fn of_a_classifier(on: &Target) {
    let loss = gradients!(|x, weights; labels| {
        assert!(B::float_is_require_grad(&x));
        let logits = B::float_matmul(B::relu(x), weights);
        B::float_neg(B::float_mean(B::float_gather(1, B::log_softmax(logits, 1), labels)))
    });
    let inputs = [
        floats(&[5, 7]),
        floats(&[7, 10]).map(|x| x / 4.0),
        indices(&[5, 1], 10),
    ];
    // A 16-bit float is rounded at each of the steps there and back.
    on.sweep(&loss.rounding(4), FLOATS, &inputs);
}
