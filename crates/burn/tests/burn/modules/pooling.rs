//! Pooling, and unfolding.

use burn_backend::ops::UnfoldOptions;
use burn_backend::ops::conv::calculate_pool_output_size;

use super::{cases, types, zeros};
use crate::support::*;

tests!(
    along_two_axes,
    along_one_axis,
    through_autodiff,
    adaptive,
    nans_and_empty_windows,
    empty_batches,
    unfolding,
    mistakes_panic
);

/// Along one axis: the length, the window, the stride, the padding and the dilation.
type Along = [usize; 5];

/// The input, and gradients for the maxima and for the means, which have no dilation.
fn inputs<const N: usize>(axes: [Along; N], ceil: bool) -> [Input; 3] {
    let with = |length: &dyn Fn(Along) -> usize| floats(&[&[2, 3][..], &axes.map(length)].concat());
    [
        // Coarse numbers make ties.
        with(&|axis| axis[0]).map(|x| (x * 2.0).round()),
        with(&|[n, k, s, p, d]| calculate_pool_output_size(k, s, p, d, n, ceil)),
        with(&|[n, k, s, p, _]| calculate_pool_output_size(k, s, p, 1, n, ceil)),
    ]
}

fn along_two_axes(on: &Target) {
    let all = [
        ([[7, 3, 2, 1, 1], [38, 3, 2, 1, 2]], true, false),
        ([[6, 2, 2, 0, 1], [15, 2, 2, 0, 1]], false, true),
        ([[6, 3, 2, 1, 2], [12, 3, 5, 0, 1]], true, true),
        ([[5, 4, 1, 3, 1], [19, 2, 3, 1, 1]], false, false),
    ];
    for (case, (axes, ceil, counts)) in cases(on, 1, all).enumerate() {
        let [_, k, s, p, d] = std::array::from_fn(|i| axes.map(|axis: Along| axis[i]));
        let all = op!(|x, of_max, of_mean| {
            let found = B::max_pool2d_with_indices(x.clone(), k, s, p, d, ceil);
            [
                B::max_pool2d(x.clone(), k, s, p, d, ceil),
                found.output,
                found.indices.clone(),
                B::max_pool2d_with_indices_backward(
                    x.clone(),
                    k,
                    s,
                    p,
                    d,
                    ceil,
                    of_max,
                    found.indices,
                )
                .x_grad,
                B::avg_pool2d(x.clone(), k, s, p, counts, ceil),
                B::avg_pool2d_backward(x, of_mean, k, s, p, counts, ceil),
            ]
        });
        on.sweep(&all, types(on, case), &inputs(axes, ceil));
    }
}

fn along_one_axis(on: &Target) {
    let all = [
        ([70, 3, 2, 1, 1], true, true),
        ([11, 2, 1, 1, 3], false, false),
    ];
    for (case, (axis @ [_, k, s, p, d], ceil, counts)) in cases(on, 1, all).enumerate() {
        let all = op!(|x, of_max, of_mean| {
            let found = B::max_pool1d_with_indices(x.clone(), k, s, p, d, ceil);
            [
                B::max_pool1d(x.clone(), k, s, p, d, ceil),
                found.output,
                found.indices.clone(),
                B::max_pool1d_with_indices_backward(
                    x.clone(),
                    k,
                    s,
                    p,
                    d,
                    ceil,
                    of_max,
                    found.indices,
                )
                .x_grad,
                B::avg_pool1d(x.clone(), k, s, p, counts, ceil),
                B::avg_pool1d_backward(x, of_mean, k, s, p, counts, ceil),
            ]
        });
        on.sweep(&all, types(on, case), &inputs([axis], ceil));
    }
}

fn through_autodiff(on: &Target) {
    let (planes, lines) = ([floats(&[2, 3, 14, 14])], [floats(&[2, 3, 14])]);
    let all = [
        (
            gradients!(|x| B::max_pool2d(x, [2; 2], [2; 2], [0; 2], [1; 2], false)),
            &planes,
        ),
        (
            gradients!(|x| B::avg_pool2d(x, [3; 2], [2; 2], [1; 2], false, true)),
            &planes,
        ),
        (gradients!(|x| B::adaptive_avg_pool2d(x, [3, 5])), &planes),
        (gradients!(|x| B::max_pool1d(x, 3, 2, 1, 1, false)), &lines),
        (
            gradients!(|x| B::avg_pool1d(x, 3, 2, 1, true, false)),
            &lines,
        ),
        (gradients!(|x| B::adaptive_avg_pool1d(x, 4)), &lines),
    ];
    for (operation, inputs) in cases(on, 1, all) {
        on.sweep(&operation, F32, inputs);
    }
}

fn adaptive(on: &Target) {
    for size in cases(on, 2, [[3, 5], [1, 1], [9, 1], [7, 23]]) {
        let both = op!(|x, g| (
            B::adaptive_avg_pool2d(x.clone(), size),
            B::adaptive_avg_pool2d_backward(x, g)
        ));
        on.sweep(
            &both,
            FLOATS,
            &[floats(&[2, 3, 7, 18]), floats(&[2, 3, size[0], size[1]])],
        );
    }
    let both = op!(|x, g| (
        B::adaptive_avg_pool1d(x.clone(), 4),
        B::adaptive_avg_pool1d_backward(x, g)
    ));
    on.sweep(&both, FLOATS, &[floats(&[2, 3, 11]), floats(&[2, 3, 4])]);
}

fn nans_and_empty_windows(on: &Target) {
    // The last window lies wholly in the padding.
    let all = op!(|x| {
        let found = B::max_pool1d_with_indices(x.clone(), 2, 2, 1, 1, true);
        [
            found.output,
            found.indices,
            B::avg_pool1d(x, 2, 2, 1, true, true),
        ]
    });
    on.sweep(&all, F32, &[floats(&[1, 2, 5])]);

    // `burn-ndarray` passes over a NaN. Here it is the greatest, as it is for `float_max`.
    let keeps = op!(|x| B::max_pool1d(x, 2, 2, 0, 1, false), plain: |_| vec![input(&[1, 1, 2], &[f64::NAN, 2.0])]);
    on.sweep(
        &keeps,
        F32,
        &[input(&[1, 1, 4], &[1.0, f64::NAN, 2.0, 0.0])],
    );
}

fn empty_batches(on: &Target) {
    let (k, none) = ([2; 2], [0; 2]);
    let all = op!(|x, g| {
        let found = B::max_pool2d_with_indices(x.clone(), k, k, none, [1; 2], false);
        [
            found.output,
            B::max_pool2d_with_indices_backward(
                x.clone(),
                k,
                k,
                none,
                [1; 2],
                false,
                g.clone(),
                found.indices,
            )
            .x_grad,
            B::avg_pool2d_backward(x.clone(), g.clone(), k, k, none, true, false),
            B::adaptive_avg_pool2d(x.clone(), [2, 3]),
            B::adaptive_avg_pool2d_backward(x, g),
        ]
    });
    on.sweep(&all, F32, &[floats(&[0, 3, 4, 6]), floats(&[0, 3, 2, 3])]);
    let others = op!(|x| [
        B::max_pool2d(x.clone(), k, k, none, [1; 2], false),
        B::avg_pool2d(x.clone(), k, k, none, true, false),
        B::unfold4d(x, k, UnfoldOptions::new(k, [1, 0], [1; 2])),
    ], plain: |_| vec![zeros(&[2, 0, 2, 3]), zeros(&[2, 0, 2, 3]), zeros(&[2, 0, 9])]);
    on.sweep(&others, F32, &[floats(&[2, 0, 4, 6])]);
}

fn unfolding(on: &Target) {
    let all = [
        UnfoldOptions::new([2, 1], [1, 3], [1, 2]),
        UnfoldOptions::new([1, 3], [0; 2], [1; 2]),
    ];
    for options in cases(on, 1, all) {
        let unfold = op!(|x| B::unfold4d(x, [3, 2], options.clone()));
        on.sweep(&unfold, FLOATS, &[floats(&[2, 3, 6, 9])]);
    }
}

fn mistakes_panic(on: &Target) {
    type B = Lanework;
    let of = |shape: &[usize]| on.tensor(&floats(shape), DType::F32);
    assert_panics(
        || B::max_pool1d(of(&[1, 1, 3]), 4, 1, 0, 1, false),
        &["must fit"],
    );
    assert_panics(
        || B::avg_pool1d(of(&[1, 1, 3]), 2, 0, 0, true, false),
        &["stride"],
    );
    assert_panics(
        || B::avg_pool1d_backward(of(&[1, 1, 4]), of(&[1, 1, 3]), 2, 2, 0, true, false),
        &["the gradient must have"],
    );
}
