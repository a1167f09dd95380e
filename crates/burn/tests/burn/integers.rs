//! Element-wise operations on integers, products and ranges.

use crate::support::*;

tests!(
    arithmetic,
    powers,
    bits,
    comparisons,
    beyond_the_reference,
    casts,
    products,
    ranges
);

fn nonzero(shape: &[usize]) -> Input {
    ints(shape, -9..9).map(|x| if x == 0.0 { 9.0 } else { x })
}

fn arithmetic(on: &Target) {
    each!(on, INTS, [ints(THIN, -11..12), nonzero(&[1, 3, 1])], |x, y| (x, y): int_add int_mul int_div);
    each!(on, INTS, [ints(THIN, 10..99), nonzero(&[1, 3, 1])], |x, y| (x, y): int_sub);
    each!(on, INTS, [ints(WHOLE, -40..40)], |x| (x, 3.into()):
        int_add_scalar int_mul_scalar int_div_scalar int_remainder_scalar int_clamp_min int_clamp_max);
    each!(on, INTS, [ints(WHOLE, 3..99)], |x| (x, 3.into()): int_sub_scalar);
    each!(on, INTS, [ints(WHOLE, -9..9)], |x| (x, 2.into(), 5.into()): int_clamp);
    each!(on, INTS, [ints(WHOLE, -9..9)], |x| (x): int_abs);
    each!(on, SIGNED, [ints(WHOLE, -9..9)], |x| (x): int_neg int_sign);
    // `burn-ndarray` does not broadcast here.
    let remainder = op!(|x, y| B::int_remainder(x, y),
        ndarray: B::int_remainder(x.clone(), B::int_expand(y, x.shape())));
    on.cover(&remainder, INTS, &[ints(WHOLE, -99..99), nonzero(THIN)]);
}

fn powers(on: &Target) {
    each!(on, INTS, [ints(WHOLE, -3..4), ints(THIN, 0..5)], |x, n| (x, n): int_powi);
    each!(on, INTS, [ints(WHOLE, -5..6)], |x| (x, 3.into()): int_powi_scalar int_powi_scalar_impl);
    // A float would round this.
    each!(on, I32, [input(&[1], &[3.0]), input(&[1], &[19.0])], |x, n| (x, n): int_powi);
}

fn bits(on: &Target) {
    each!(on, INTS, [ints(WHOLE, -99..99), ints(THIN, -99..99)], |x, y| (x, y):
        bitwise_and bitwise_or bitwise_xor);
    each!(on, INTS, [ints(WHOLE, -15..16), ints(THIN, 0..4)], |x, n| (x, n):
        bitwise_left_shift bitwise_right_shift);
    each!(on, INTS, [ints(WHOLE, -15..16)], |x| (x, 3.into()):
        bitwise_and_scalar bitwise_or_scalar bitwise_xor_scalar
        bitwise_left_shift_scalar bitwise_right_shift_scalar);
    each!(on, SIGNED, [ints(WHOLE, -99..99)], |x| (x): bitwise_not);
    each!(on, I32, [ints(WHOLE, -99..99)], |x| (x, 33.into()): bitwise_right_shift_scalar);
}

fn comparisons(on: &Target) {
    each!(on, INTS, [ints(THIN, -2..2), ints(&[1, 3, 1], -2..2)], |x, y| (x, y, MASK):
        int_equal int_not_equal int_lower int_lower_equal int_greater int_greater_equal);
    each!(on, INTS, [ints(WHOLE, -2..3)], |x| (x, 1.into(), MASK):
        int_equal_elem int_not_equal_elem int_lower_elem int_lower_equal_elem
        int_greater_elem int_greater_equal_elem);
}

/// `burn-ndarray` panics where a result wraps, and gives `bool`s for the signs of unsigned integers.
fn beyond_the_reference(on: &Target) {
    let x = [ints(WHOLE, 0..9)];
    let sign = op!(|x| B::int_sign(x), plain: |x| vec![x[0].clone().map(|x| x.min(1.0))]);
    on.cover(&sign, UNSIGNED, &x);
    let next =
        op!(|x| B::int_neg(B::bitwise_not(x)), plain: |x| vec![x[0].clone().map(|x| x + 1.0)]);
    on.cover(&next, UNSIGNED, &x);
    let shifted =
        op!(|x| B::bitwise_left_shift_scalar(x, 64.into()), plain: |_| vec![ints(WHOLE, 0..1)]);
    on.sweep(&shifted, I32, &x);
    // A negative power is rounded towards zero. `burn-ndarray` panics there too.
    let power = op!(|x, n| B::int_powi(x, n), plain: |_| vec![input(&[4], &[1.0, -1.0, 1.0, 0.0])]);
    let (x, n) = ([1.0, -1.0, -1.0, 2.0], [-2.0, -3.0, -2.0, -1.0]);
    on.sweep(&power, I32, &[input(&[4], &x), input(&[4], &n)]);
}

fn casts(on: &Target) {
    for &to in INTS.iter().filter(|&&to| on.has(to)) {
        each!(on, I32, [ints(WHOLE, 0..128)], |x| (x, to.into()): int_cast);
    }
    each!(on, INTS, [ints(WHOLE, -128..128)], |x| (x, IntDType::I16): int_cast);
    each!(on, INTS, [ints(WHOLE, -128..128)], |x| (x, FloatDType::F32): int_into_float);
    for &to in FLOATS.iter().filter(|&&to| on.has(to)) {
        let cast = op!(|x| B::int_into_float(x, to.into()), plain: |x| vec![x[0].clone().of(to)]);
        on.sweep(&cast, I32, &[ints(WHOLE, -128..128)]);
    }
}

fn products(on: &Target) {
    let inputs = [ints(&[2, 5, 7], -4..5), ints(&[1, 7, 19], -4..5)];
    on.sweep(&op!(|a, b| B::int_matmul(a, b)), INTS, &inputs);
    for (left, right) in [([0, 3], [3, 2]), ([2, 0], [0, 3])] {
        let zeros = op!(|a, b| B::int_matmul(a, b),
            plain: |_| vec![ints(&[left[0], right[1]], 0..1)]);
        on.sweep(&zeros, I32, &[ints(&left, 0..9), ints(&right, 0..9)]);
    }
}

fn ranges(on: &Target) {
    for &dtype in INTS.iter().filter(|&&dtype| on.has(dtype)) {
        let steps = op!(on device, | | B::int_arange_step(3..120, 5, device, dtype.into()));
        on.sweep(&steps, &[dtype], &[]);
    }
    for (start, end) in [(-7, 70), (5, 5), (5, -5)] {
        let range = op!(on device, | | B::int_arange(start..end, device, IntDType::I32));
        on.sweep(&range, I32, &[]);
    }
    let far = op!(on device, | | B::int_arange_step(-128..128, 255, device, IntDType::I8));
    on.sweep(&far, I32, &[]);
}
