//! Each operation on quantised tensors, in the schemes that `burn-ndarray` has.

use burn_backend::ops::QTensorOps;
use burn_backend::quantization::{
    QuantLevel, QuantScheme, QuantStore, QuantValue, QuantizationParametersPrimitive,
};
use burn_backend::tensor::{FloatTensor, QuantizedTensor};
use burn_backend::{BoolDType, FloatDType, IntDType, Slice, TensorPrimitive, read_sync};

use crate::support::*;

tests!(
    quantising,
    moving,
    arithmetic,
    functions,
    reductions,
    extremes,
    sorting,
    products,
    nothing_is_tracked
);

pub fn scheme(value: QuantValue, block: &[u8]) -> QuantScheme {
    let scheme = (QuantScheme::default().with_value(value)).with_store(QuantStore::Native);
    match block {
        [] => scheme,
        _ => scheme.with_level(QuantLevel::block(block)),
    }
}

pub fn floats_of<B: Backend>(x: QuantizedTensor<B>) -> FloatTensor<B> {
    B::dequantize(x, FloatDType::F32)
}

pub fn with_scales<B: Backend>(
    x: FloatTensor<B>,
    scheme: QuantScheme,
    scales: FloatTensor<B>,
) -> QuantizedTensor<B> {
    let parameters = QuantizationParametersPrimitive { scales };
    B::quantize(taken::<B>(x), &scheme, parameters)
}

/// `burn-ndarray` quantises only `f32`.
fn taken<B: Backend>(x: FloatTensor<B>) -> FloatTensor<B> {
    match B::name(&B::float_device(&x)).as_str() {
        "ndarray" => B::float_cast(x, FloatDType::F32),
        _ => x,
    }
}

/// In steps of 1/64, which the random floats have.
fn exact<B: Backend>(x: FloatTensor<B>) -> QuantizedTensor<B> {
    let step = B::float_from_data([1.0_f32 / 64.0].into(), &B::float_device(&x));
    with_scales::<B>(x, scheme(QuantValue::Q8S, &[]), step)
}

/// Checks methods on `f32` inputs. Those before the `;` are quantised, and the result goes through a function.
macro_rules! check {
    ($on:ident, $inputs:expr, $head:tt => $finish:ident: $($body:expr),+ $(,)?) => {
        $(check!(@one $on, $inputs, $head, $finish, $body);)+
    };
    (@one $on:ident, $inputs:expr, ($($x:ident),+ $(; $other:ident)?), $finish:ident, $body:expr) => {
        let operation = op!(|$($x),+ $(, $other)?| {
            $(let $x = exact::<B>($x);)+
            $finish::<B>($body)
        });
        $on.check(&operation.named(stringify!($body)), DType::F32, Layout::Contiguous, $inputs);
    };
}

/// The result of an operation that does not keep the scheme.
fn float<B: Backend>(x: TensorPrimitive<B>) -> FloatTensor<B> {
    match x {
        TensorPrimitive::Float(x) => x,
        TensorPrimitive::QFloat(_) => panic!("it is quantised"),
    }
}

fn same<B: Backend<IntTensorPrimitive = FloatTensor<B>>>(x: FloatTensor<B>) -> FloatTensor<B> {
    x
}

fn pair<B: Backend>((x, indices): (QuantizedTensor<B>, FloatTensor<B>)) -> [FloatTensor<B>; 2] {
    [floats_of::<B>(x), indices]
}

fn quantising(on: &Target) {
    for (value, block) in [
        (QuantValue::Q8S, &[][..]),
        (QuantValue::Q8F, &[8]),
        (QuantValue::Q8S, &[2, 3]),
    ] {
        let scheme = scheme(value, block);
        let dynamic = op!(|x| {
            let dtype = x.dtype().into();
            B::dequantize(B::quantize_dynamic(taken::<B>(x), &scheme), dtype)
        });
        on.sweep(&dynamic, FLOATS, &[floats(&[4, 24])]);
    }
    let scheme_for_all = scheme(QuantValue::Q8S, &[]);
    let round_trip = op!(on device, |x| {
        let data = read_sync(B::q_into_data(B::quantize_dynamic(x, &scheme_for_all))).unwrap();
        floats_of::<B>(B::q_from_data(data, device))
    });
    on.sweep(&round_trip, F32, &[floats(&[4, 24])]);
    // Some elements are beyond the range, and some are halfway between two values.
    let scales = input(&[3], &[1.0 / 32.0, 1.0 / 256.0, 0.25]);
    let given = op!(|x, scales| {
        let dtype = x.dtype().into();
        let scheme = scheme(QuantValue::Q8F, &[16]);
        B::dequantize(with_scales::<B>(x, scheme, scales), dtype)
    });
    on.sweep(&given, FLOATS, &[floats(&[3, 16]), scales]);
    check!(on, &[input(&[4], &[0.0; 4])], (x) => floats_of: B::q_abs(x));
}

fn moving(on: &Target) {
    let slices = [Slice::new(1, None, 1), Slice::new(0, Some(-1), -2)];
    check!(on, &[floats(&[3, 6, 5])], (x) => floats_of:
        B::q_reshape(x, [9, 10].into()),
        B::q_reshape(B::q_transpose(x), [90].into()),
        B::q_swap_dims(x, 0, 1),
        B::q_permute(x, &[2, 0, 1]),
        B::q_flip(x, &[0, 2]),
        B::q_slice(x, &slices),
        B::q_slice(x, &[Slice::new(2, Some(2), 1)]),
        B::q_repeat_dim(x, 1, 2),
        B::q_to_device(x.clone(), &B::q_device(&x)),
    );
    check!(on, &[floats(&[3, 1])], (x) => floats_of: B::q_expand(x, [2, 3, 4].into()));
    check!(on, &[floats(&[3, 6]), indices(&[4], 3)], (x; i) => floats_of:
        B::q_select(x, 0, i),
        B::q_select(B::q_flip(x, &[1]), 1, i),
    );
    check!(on, &[floats(&[3, 6]), indices(&[3, 2], 6)], (x; i) => floats_of: B::q_gather(1, x, i));
    check!(on, &[floats(&[3, 6]), floats(&[3, 2])], (x, y) => floats_of: B::q_cat(vec![x, y], 1));
}

fn arithmetic(on: &Target) {
    let positive = |shape| floats(shape).map(|x| x.abs() + 0.25);
    check!(on, &[positive(&[3, 5]), positive(&[1, 5])], (x, y) => float:
        B::q_add(x, y), B::q_sub(x, y), B::q_mul(x, y), B::q_div(x, y), B::q_powf(x, y),
    );
    check!(on, &[positive(&[3, 5]), indices(&[3, 5], 4)], (x; n) => float: B::q_powi(x, n));
    check!(on, &[positive(&[3, 5])], (x) => float:
        B::q_add_scalar(x, 1.5.into()),
        B::q_sub_scalar(x, 1.5.into()),
        B::q_mul_scalar(x, 1.5.into()),
        B::q_div_scalar(x, 1.5.into()),
        B::q_powf_scalar(x, 1.5.into()),
        B::q_powi_scalar(x, 3.into()),
        B::q_clamp(x, 0.5.into(), 1.5.into()),
        B::q_clamp_min(x, 0.5.into()),
        B::q_clamp_max(x, 1.5.into()),
    );
}

fn functions(on: &Target) {
    check!(on, &[floats(&[3, 5]).map(|x| x.abs() / 2.0 + 0.25)], (x) => float:
        B::q_neg(x), B::q_recip(x), B::q_sqrt(x), B::q_exp(x), B::q_log(x), B::q_log1p(x), B::q_erf(x),
        B::q_sin(x), B::q_cos(x), B::q_tan(x), B::q_sinh(x), B::q_cosh(x), B::q_tanh(x),
    );
    check!(on, &[floats(&[3, 5])], (x) => floats_of: B::q_abs(x));
}

fn reductions(on: &Target) {
    check!(on, &[floats(&[3, 5])], (x) => float:
        B::q_sum(x), B::q_prod(x), B::q_mean(x),
        B::q_sum_dim(x, 1), B::q_prod_dim(x, 1), B::q_mean_dim(x, 1),
        B::q_cumsum(x, 1), B::q_cumprod(x, 1), B::q_cummin(x, 1), B::q_cummax(x, 1),
    );
    let sparse = input(&[3, 2], &[0.0, 0.0, 1.0, 0.0, -1.0, 0.5]);
    check!(on, std::slice::from_ref(&sparse), (x) => same:
        B::q_any(x, BoolDType::Native), B::q_any_dim(x, 1, BoolDType::Native),
        B::q_all(x, BoolDType::Native), B::q_all_dim(x, 1, BoolDType::Native),
    );
}

/// No two have the same absolute value.
fn distinct() -> [Input; 1] {
    let values = Vec::from_iter((0..15).map(|k| f64::from(k * 7 % 15 * 16 - 117) / 64.0));
    [input(&[3, 5], &values)]
}

fn extremes(on: &Target) {
    check!(on, &distinct(), (x) => floats_of:
        B::q_max(x), B::q_min(x),
        B::q_max_dim(x, 1), B::q_min_dim(x, 1),
    );
    // `burn-ndarray` gives these with their signs.
    let sizes = op!(
        |x| [B::q_max_abs(exact::<B>(x.clone())), B::q_max_abs_dim(exact::<B>(x), 1)].map(floats_of::<B>),
        ndarray: {
            let x = B::q_abs(exact::<B>(x));
            [B::q_max(x.clone()), B::q_max_dim(x, 1)].map(floats_of::<B>)
        }
    );
    on.check(&sizes, DType::F32, Layout::Contiguous, &distinct());
    check!(on, &distinct(), (x) => same:
        B::q_argmax(x, 1, IntDType::I32), B::q_argmin(x, 1, IntDType::I32),
    );
    check!(on, &distinct(), (x) => pair:
        B::q_max_dim_with_indices(x, 1, IntDType::I32),
        B::q_min_dim_with_indices(x, 1, IntDType::I32),
    );
}

fn sorting(on: &Target) {
    check!(on, &distinct(), (x) => floats_of: B::q_sort(x, 1, true), B::q_topk(x, 1, 2));
    check!(on, &distinct(), (x) => same: B::q_argsort(x, 1, true, IntDType::I32));
    check!(on, &distinct(), (x) => pair: B::q_sort_with_indices(x, 1, true, IntDType::I32));
    let best = op!(
        |x| B::q_argtopk(exact::<B>(x), 1, 2, IntDType::I32),
        ndarray: B::int_slice(
            B::q_argsort(exact::<B>(x), 1, true, IntDType::I32),
            &[Slice::full(), Slice::from(..2)]
        )
    );
    on.check(&best, DType::F32, Layout::Contiguous, &distinct());
}

fn products(on: &Target) {
    use TensorPrimitive::{Float, QFloat};
    let weights = op!(|x, w| float::<B>(B::q_matmul(Float(x), QFloat(exact::<B>(w)))));
    on.sweep(&weights, FLOATS, &[floats(&[2, 2, 9]), floats(&[1, 9, 20])]);
    check!(on, &[floats(&[20, 9]), floats(&[2, 9])], (w; x) => float:
        B::q_matmul(Float(x), QFloat(B::q_transpose(w))),
        B::q_matmul(QFloat(w), Float(B::float_transpose(x))),
    );
    check!(on, &[floats(&[1, 3, 9]), floats(&[2, 9, 5])], (x, y) => float:
        B::q_matmul(QFloat(x), QFloat(y)),
    );
}

fn nothing_is_tracked(on: &Target) {
    check!(on, &[floats(&[3, 5])], (x) => floats_of: {
        let x = B::q_set_require_grad(x, true);
        assert!(!B::q_is_require_grad(&x));
        B::q_detach(x)
    });
}
