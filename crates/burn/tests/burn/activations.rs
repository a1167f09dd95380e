//! Activation functions and their backward forms.

use std::f64::consts::FRAC_2_PI;

use crate::support::*;

tests!(forwards, backwards, softmaxes, far_from_zero);

fn forwards(on: &Target) {
    each!(on, FLOATS, [floats(WHOLE)], |x| (x): relu gelu log_sigmoid);
    each!(on, FLOATS, [floats(WHOLE)], |x| (x, 0.25.into()): leaky_relu);
    each!(on, FLOATS, [floats(WHOLE), floats(&[1, 3, 1])], |x, slopes| (x, slopes): prelu);
    // `burn-ndarray` computes these two in `f32` whatever the type, which is exact only for the first.
    each!(on, FLOATS, [floats(WHOLE)], |x| (x, 0.5.into(), 0.25.into()): hard_sigmoid);
    each!(on, F32, [floats(WHOLE)], |x| (x): sigmoid);
    let sigmoid =
        op!(|x| B::sigmoid(x), plain: |x| vec![x[0].clone().map(|x| 1.0 / (1.0 + (-x).exp()))]);
    on.sweep(&sigmoid, &FLOATS[1..], &[floats(WHOLE)]);
}

fn backwards(on: &Target) {
    let inputs = || [floats(WHOLE), floats(WHOLE)];
    each!(on, FLOATS, inputs(), |x, grad| (x, grad): relu_backward sigmoid_backward log_sigmoid_backward);
    // The constants of `burn-ndarray` have only the digits of an `f32`.
    let short = [DType::F32, DType::F16, DType::BF16];
    each!(on, &short, inputs(), |x, grad| (x, grad): gelu_backward);
    let slope = |x: f64| {
        let tanh = (FRAC_2_PI.sqrt() * (x + 0.044715 * x.powi(3))).tanh();
        let inner = FRAC_2_PI.sqrt() * (1.0 + 3.0 * 0.044715 * x * x);
        0.5 * (1.0 + tanh) + 0.5 * x * (1.0 - tanh * tanh) * inner
    };
    let gelu = op!(|x, grad| B::gelu_backward(x, grad), plain: |x| vec![x[0].clone().map(slope)]);
    let widest = if on.has(DType::F64) {
        DType::F64
    } else {
        DType::F32
    };
    on.sweep(&gelu, &[widest], &[floats(WHOLE), ints(WHOLE, 1..2)]);
}

fn softmaxes(on: &Target) {
    each!(on, FLOATS, [floats(&[3, 67])], |x| (x, 1): softmax log_softmax softmin);
    each!(on, F32, [floats(WHOLE)], |x| (x, 1): softmax log_softmax);
}

fn far_from_zero(on: &Target) {
    let x = input(&[4], &[-60_000.0, -100.0, 100.0, 60_000.0]);
    let all = op!(
        |x, one| [
            B::sigmoid(x.clone()),
            B::log_sigmoid(x.clone()),
            B::gelu_backward(x.clone(), one.clone()),
            B::log_sigmoid_backward(x, one),
        ],
        plain: |x| {
            let rise = x[0].clone().map(|x| (x > 0.0).into());
            let fall = rise.clone().map(|x| 1.0 - x);
            vec![rise.clone(), x[0].clone().map(|x| x.min(0.0)), rise, fall]
        }
    );
    on.sweep(&all, &FLOATS[..2], &[x, ints(&[4], 1..2)]);
}
