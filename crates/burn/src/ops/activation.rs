//! Activation functions, and their derivatives times a gradient.

use std::f64::consts::FRAC_2_PI;

use burn_backend::ops::ActivationOps;
use burn_backend::{Element, Scalar};

use super::{Array, done, widely};
use crate::{Lanework, LaneworkTensor};

impl<F: Element, I: Element> ActivationOps<Self> for Lanework<F, I> {
    of_one! {
        relu: |x| x.relu();
        gelu: |x| x.gelu();
        sigmoid: |x| x.sigmoid();
        log_sigmoid: |x| widely(&x, |wide| log_sigmoid(&wide(&x)));
    }

    of_two! {
        prelu, leaky_relu: |x, slope| (&x * slope).select(&x.lt(0), &x);
        relu_backward: |y, grad| super::beside(&grad, 0).select(&y.le(0), grad);
        gelu_backward: |x, grad| widely(&x, |wide| gelu_slope(&wide(&x)) * wide(&grad));
        sigmoid_backward: |y, grad| widely(&y, |wide| wide(&y) * (1.0 - wide(&y)) * wide(&grad));
        log_sigmoid_backward: |x, grad| widely(&x, |wide| (-wide(&x)).sigmoid() * wide(&grad));
    }

    fn hard_sigmoid(tensor: LaneworkTensor, alpha: Scalar, beta: Scalar) -> LaneworkTensor {
        LaneworkTensor::new(ramp(&tensor.into_array(), alpha.elem(), beta.elem()))
    }

    fn softmax(tensor: LaneworkTensor, dim: usize) -> LaneworkTensor {
        done(tensor.into_array().softmax(dim))
    }

    fn log_softmax(tensor: LaneworkTensor, dim: usize) -> LaneworkTensor {
        done(tensor.into_array().log_softmax(dim))
    }
}

fn ramp(x: &Array, slope: f64, at_zero: f64) -> Array {
    widely(x, |wide| (wide(x) * slope + at_zero).clamp(0, 1))
}

fn log_sigmoid(x: &Array) -> Array {
    x.minimum(0) - (-x.abs()).exp().ln_1p()
}

/// As in Burn, it is the slope of the approximation by `tanh`, which is within 0.001 of the true one.
fn gelu_slope(x: &Array) -> Array {
    const CUBIC: f64 = 0.044715;
    // The slope is 0 or 1 beyond this, where a cube may overflow.
    let x = x.clamp(-16, 16);
    let (linear, square) = (&x * FRAC_2_PI.sqrt(), &x * &x);
    let tanh = (&linear * (&square * CUBIC + 1)).tanh();
    (&tanh + 1) * (linear * (square * (3.0 * CUBIC) + 1) * (1.0 - &tanh) + 1) * 0.5
}
