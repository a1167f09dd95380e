//! Sorting, and the greatest elements.

use crate::support::*;

tests!(of_floats, of_ints, greatest, nans_are_greatest, long_lines);

/// No element comes twice along any axis, since `burn-ndarray` orders equal ones as it likes.
fn distinct(shape: &[usize]) -> Input {
    let size = shape.iter().product::<usize>();
    input(
        shape,
        &Vec::from_iter((0..size).map(|k| (k * 37 % size) as f64)),
    )
}

fn of_floats(on: &Target) {
    let x = || [distinct(WHOLE).map(|x| x / 4.0 - 9.0)];
    for (dim, descending, types) in [(2, true, FLOATS), (1, false, F32)] {
        each!(on, types, x(), |x| (x, dim, descending): float_sort);
        each!(on, types, x(), |x| (x, dim, descending, IntDType::I32): float_argsort float_sort_with_indices);
    }
}

fn of_ints(on: &Target) {
    each!(on, INTS, [distinct(WHOLE)], |x| (x, 2, false): int_sort int_argsort int_sort_with_indices);
    each!(on, I32, [distinct(WHOLE).map(|x| x - 50.0)], |x| (x, 1, true): int_sort int_sort_with_indices);
}

/// `burn-ndarray` has no `argtopk`.
fn greatest(on: &Target) {
    each!(on, FLOATS, [floats(WHOLE)], |x| (x, 2, 5): float_topk);
    each!(on, INTS, [ints(WHOLE, -9..9)], |x| (x, 1, 2): int_topk);
    let first_five = |x: &[Input]| {
        let best = |line: &[f64]| {
            let mut places = Vec::from_iter(0..line.len());
            places.sort_by(|&a, &b| line[b].total_cmp(&line[a]));
            Vec::from_iter(places[..5].iter().map(|&place| place as f64))
        };
        let places = Vec::from_iter(x[0].values.chunks(19).flat_map(best));
        vec![input(&[x[0].shape[0], 3, 5], &places).of(DType::I32)]
    };
    let x = [ints(WHOLE, -4..4)];
    on.cover(
        &op!(|x| B::float_argtopk(x, 2, 5, IntDType::I32), plain: first_five),
        FLOATS,
        &x,
    );
    on.cover(
        &op!(|x| B::int_argtopk(x, 2, 5), plain: first_five),
        INTS,
        &x,
    );
}

fn nans_are_greatest(on: &Target) {
    let x = input(
        &[5],
        &[1.0, f64::INFINITY, f64::NAN, f64::NEG_INFINITY, -2.0],
    );
    for descending in [false, true] {
        let both = op!(|x| (
            B::float_sort(x.clone(), 0, descending),
            B::float_argsort(x, 0, descending, IntDType::I32)
        ));
        on.sweep(&both, F32, std::slice::from_ref(&x));
    }
}

fn long_lines(on: &Target) {
    let both = op!(|x| B::float_sort_with_indices(x, 0, true, IntDType::I32));
    on.sweep(&both, F32, &[distinct(&[1000])]);
    // A byte cannot hold these indices, and `burn-ndarray` panics.
    let places = Vec::from_iter((0..300).map(f64::from));
    let order = op!(|x| B::int_argsort(x, 0, false), plain: |_| vec![input(&[300], &places).of(DType::I32)]);
    on.sweep(&order, &[DType::U8], &[ints(&[300], 7..8)]);
}
