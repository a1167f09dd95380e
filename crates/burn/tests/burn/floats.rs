//! Element-wise operations on floats, and products.

use crate::support::*;

tests!(
    roundings_and_signs,
    exponentials,
    angles,
    arithmetic,
    powers,
    comparisons,
    special_values,
    casts,
    products,
);

/// From `1 / 16` to a little over 2.
fn positive(shape: &[usize]) -> Input {
    floats(shape).map(|x| ((x.abs() * 16.0).floor() + 1.0) / 16.0)
}

fn nonzero(shape: &[usize]) -> Input {
    floats(shape).map(|x| if x == 0.0 { 1.0 } else { x })
}

fn roundings_and_signs(on: &Target) {
    each!(on, FLOATS, [ints(WHOLE, -12..12).map(|x| x / 4.0)], |x| (x):
        float_neg float_abs float_sign float_round float_floor float_ceil float_trunc);
    each!(on, FLOATS, [floats(WHOLE)], |x| (x, 0.5.into()): float_clamp_min float_clamp_max);
    each!(on, FLOATS, [floats(WHOLE)], |x| (x, (-1).into(), 0.5.into()): float_clamp);
}

fn exponentials(on: &Target) {
    each!(on, FLOATS, [floats(WHOLE)], |x| (x):
        float_exp float_sinh float_cosh float_tanh float_asinh float_erf);
    each!(on, FLOATS, [positive(WHOLE)], |x| (x): float_log float_log1p float_sqrt float_recip);
    each!(on, FLOATS, [positive(WHOLE).map(|x| x + 1.0)], |x| (x): float_acosh);
    each!(on, FLOATS, [floats(WHOLE).map(|x| x / 4.0)], |x| (x): float_atanh);
}

fn angles(on: &Target) {
    each!(on, FLOATS, [floats(WHOLE)], |x| (x): float_sin float_cos float_tan float_atan);
    each!(on, FLOATS, [floats(WHOLE).map(|x| x / 2.0)], |x| (x): float_asin float_acos);
    each!(on, FLOATS, [nonzero(WHOLE), floats(THIN)], |y, x| (y, x): float_atan2);
}

fn arithmetic(on: &Target) {
    each!(on, FLOATS, [floats(THIN), nonzero(&[1, 3, 1])], |x, y| (x, y):
        float_add float_sub float_mul float_div);
    each!(on, FLOATS, [floats(WHOLE)], |x| (x, (-0.75).into()):
        float_add_scalar float_sub_scalar float_mul_scalar float_div_scalar float_remainder_scalar);
    // `burn-ndarray` does not broadcast here.
    let remainder = op!(|x, y| B::float_remainder(x, y),
        ndarray: B::float_remainder(x.clone(), B::float_expand(y, x.shape())));
    on.cover(&remainder, FLOATS, &[floats(WHOLE), nonzero(THIN)]);
}

fn powers(on: &Target) {
    each!(on, FLOATS, [positive(WHOLE), floats(THIN)], |x, y| (x, y): float_powf);
    let exponents = ints(THIN, -2..5).of(DType::I32);
    each!(on, FLOATS, [nonzero(WHOLE), exponents], |x, n| (x, n): float_powi);
    each!(on, FLOATS, [positive(WHOLE)], |x| (x, 1.5.into()): float_powf_scalar float_powf_scalar_impl);
    each!(on, FLOATS, [floats(WHOLE)], |x| (x, 3.into()): float_powi_scalar float_powi_scalar_impl);
    for n in [-3, -2, -1, 0, 1, 2, 5] {
        let power = op!(|x| B::float_powi_scalar(x, n.into()));
        on.check(&power, DType::F32, Layout::Contiguous, &[nonzero(&[19])]);
    }
}

fn comparisons(on: &Target) {
    each!(on, FLOATS, [ints(THIN, -2..2), ints(&[1, 3, 1], -2..2)], |x, y| (x, y, MASK):
        float_equal float_not_equal float_lower float_lower_equal float_greater float_greater_equal);
    each!(on, FLOATS, [ints(WHOLE, -2..3)], |x| (x, 1.0.into(), MASK):
        float_equal_elem float_not_equal_elem float_lower_elem float_lower_equal_elem
        float_greater_elem float_greater_equal_elem);
}

fn special_values(on: &Target) {
    let (nan, huge) = (f64::NAN, f64::INFINITY);
    let x = [input(&[6], &[nan, huge, -huge, 0.0, -0.0, 1.5])];
    each!(on, FLOATS, x.clone(), |x| (x, MASK): float_is_nan float_is_inf);
    each!(on, F32, x.clone(), |x| (x, 1.0.into()): float_clamp_min float_clamp_max);
    // `burn-ndarray` gives a NaN the sign of its bits, and panics at an infinite power.
    let sign = op!(|x| B::float_sign(x),
        plain: |_| vec![input(&[6], &[0.0, 1.0, -1.0, 0.0, 0.0, 1.0])]);
    on.sweep(&sign, F32, &x);
    let power = op!(|x| B::float_powf_scalar(x, huge.into()),
        plain: |x| vec![x[0].clone().map(|x| x.powf(huge))]);
    on.sweep(&power, F32, &x);
}

fn casts(on: &Target) {
    let whole = ints(WHOLE, 0..400).map(|x| x / 4.0);
    for (k, &to) in INTS.iter().enumerate().filter(|pair| on.has(*pair.1)) {
        let from = [F32, &FLOATS[1..2]][k % 2];
        each!(on, from, [whole.clone()], |x| (x, to.into()): float_into_int);
    }
    each!(on, FLOATS, [floats(WHOLE)], |x| (x, IntDType::I32): float_into_int);
    // `burn-ndarray` has no 16-bit floats to cast to.
    for &to in FLOATS.iter().filter(|&&to| on.has(to)) {
        let cast = op!(|x| B::float_cast(x, to.into()), plain: |x| vec![x[0].clone().of(to)]);
        on.cover(&cast, FLOATS, &[floats(WHOLE)]);
    }
    each!(on, F32, [floats(WHOLE)], |x| (x, FloatDType::Flex32): float_cast);
}

fn products(on: &Target) {
    let product = op!(|a, b| B::float_matmul(a, b));
    on.sweep(
        &product,
        FLOATS,
        &[floats(&[2, 1, 5, 7]), floats(&[1, 3, 7, 19])],
    );
    for (left, right) in [([0, 3], [3, 2]), ([2, 0], [0, 3])] {
        let zeros = op!(|a, b| B::float_matmul(a, b),
            plain: |_| vec![ints(&[left[0], right[1]], 0..1)]);
        on.sweep(&zeros, F32, &[floats(&left), floats(&right)]);
    }
    each!(on, FLOATS, [floats(WHOLE), floats(&[2, 3, 1])], |a, b| (a, b, 1): float_cross);
    each!(on, F32, [floats(&[5, 3]), floats(&[1, 3])], |a, b| (a, b, 1): float_cross);
}
