//! Reductions and scans.

use crate::support::*;

tests!(
    of_floats,
    of_ints,
    of_bools,
    extremes,
    votes,
    scans,
    long_axes,
    no_elements,
    nans_spread
);

/// Reductions of everything, some of which have no result for no elements.
macro_rules! totals {
    ($on:ident, $types:expr, $input:expr; $($method:ident)+) => {$(
        $on.sweep(&op!(|x| B::$method(x)), $types, &[$input]);
    )+};
}

/// Ones and twos whose product any type holds.
fn factors(shape: &[usize]) -> Input {
    let mut factors = ints(shape, 0..2).map(|x| 2.0 * x - 1.0);
    factors
        .values
        .iter_mut()
        .step_by(20)
        .for_each(|x| *x *= 2.0);
    factors
}

fn of_floats(on: &Target) {
    totals!(on, FLOATS, floats(WHOLE); float_sum float_mean float_min float_max float_max_abs);
    totals!(on, FLOATS, factors(WHOLE); float_prod);
    each!(on, FLOATS, [floats(WHOLE)], |x| (x, 1): float_sum_dim float_prod_dim float_min_dim);
    each!(on, FLOATS, [floats(WHOLE)], |x| (x, 2): float_mean_dim float_max_dim float_max_abs_dim);
}

fn of_ints(on: &Target) {
    totals!(on, INTS, ints(WHOLE, -1..2); int_sum);
    totals!(on, INTS, ints(&[2, 3], -20..21); int_mean);
    totals!(on, INTS, ints(WHOLE, -127..128); int_min int_max int_max_abs);
    totals!(on, INTS, factors(WHOLE); int_prod);
    each!(on, INTS, [ints(WHOLE, -5..6)], |x| (x, 1): int_sum_dim int_prod_dim int_mean_dim);
    each!(on, INTS, [ints(WHOLE, -127..128)], |x| (x, 2): int_min_dim int_max_dim int_max_abs_dim);
    // The sum of `burn-ndarray` would overflow.
    let mean = op!(|x| B::int_mean(x), plain: |_| vec![input(&[1], &[100.0])]);
    on.sweep(&mean, &[DType::I8], &[ints(&[300], 100..101)]);
}

fn of_bools(on: &Target) {
    for mask in [bools(WHOLE), ints(WHOLE, 0..1), ints(WHOLE, 1..2)] {
        let both = op!(|x| (B::bool_any(x.clone()), B::bool_all(x)));
        on.sweep(&both, BOOL, &[mask]);
    }
    each!(on, BOOL, [bools(WHOLE)], |x| (x, 1): bool_any_dim bool_all_dim);
}

/// There are many ties, of which the first wins.
fn extremes(on: &Target) {
    each!(on, FLOATS, [ints(WHOLE, -3..4)], |x| (x, 2, IntDType::I32):
        float_argmin float_argmax float_min_dim_with_indices float_max_dim_with_indices);
    each!(on, F32, [ints(WHOLE, -3..4)], |x| (x, 1, IntDType::U8): float_argmax);
    each!(on, INTS, [ints(WHOLE, -3..4)], |x| (x, 1):
        int_argmin int_argmax int_min_dim_with_indices int_max_dim_with_indices);
}

fn votes(on: &Target) {
    each!(on, FLOATS, [ints(WHOLE, 0..2)], |x| (x, MASK): float_any float_all);
    each!(on, FLOATS, [ints(WHOLE, -1..1)], |x| (x, 1, MASK): float_any_dim float_all_dim);
    each!(on, INTS, [ints(WHOLE, 0..2)], |x| (x, MASK): int_any int_all);
    each!(on, INTS, [ints(WHOLE, -1..1)], |x| (x, 1, MASK): int_any_dim int_all_dim);
}

fn scans(on: &Target) {
    each!(on, FLOATS, [floats(WHOLE)], |x| (x, 2): float_cumsum float_cummin);
    each!(on, FLOATS, [floats(WHOLE)], |x| (x, 1): float_cumprod float_cummax);
    each!(on, INTS, [ints(WHOLE, -5..6)], |x| (x, 2): int_cumsum int_cummax);
    each!(on, INTS, [ints(WHOLE, -5..6)], |x| (x, 1): int_cumprod int_cummin);
}

fn long_axes(on: &Target) {
    for dim in [0, 1] {
        on.sweep(
            &op!(|x| B::float_sum_dim(x, dim)),
            F32,
            &[floats(&[601, 67])],
        );
    }
    // The sum is beyond an `f16`, and the mean is not.
    on.sweep(
        &op!(|x| B::float_mean(x)),
        &[DType::F16],
        &[ints(&[1000], 99..102)],
    );
}

fn no_elements(on: &Target) {
    let x = [floats(&[3, 0])];
    on.sweep(
        &op!(|x| [
            B::float_sum(x.clone()),
            B::float_prod(x.clone()),
            B::float_sum_dim(x, 1)
        ]),
        F32,
        &x,
    );
    on.sweep(
        &op!(|x| [
            B::int_sum(x.clone()),
            B::int_prod(x.clone()),
            B::int_prod_dim(x, 1)
        ]),
        I32,
        &x,
    );
    on.sweep(&op!(|x| (B::bool_any(x.clone()), B::bool_all(x))), BOOL, &x);
    // `burn-ndarray` panics.
    on.sweep(
        &op!(|x| B::float_mean(x), plain: |_| vec![input(&[1], &[f64::NAN])]),
        F32,
        &x,
    );
}

/// `burn-ndarray` keeps a NaN or drops it by its place. Burn's other backends keep it.
fn nans_spread(on: &Target) {
    let nan = f64::NAN;
    let all = op!(
        |x| [B::float_max(x.clone()), B::float_argmin(x.clone(), 0, IntDType::I32), B::float_cummax(x, 0)],
        plain: |_| vec![input(&[1], &[nan]), input(&[1], &[1.0]).of(DType::I32), input(&[3], &[1.0, nan, nan])]
    );
    on.sweep(&all, F32, &[input(&[3], &[1.0, nan, 2.0])]);
}
