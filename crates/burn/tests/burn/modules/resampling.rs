//! Interpolation, and sampling on a grid.

use burn_backend::ops::GridSamplePaddingMode::{Border, Reflection, Zeros};
use burn_backend::ops::InterpolateMode::{self, Bicubic, Bilinear, Lanczos3, Nearest};
use burn_backend::ops::{GridSampleOptions, InterpolateOptions};
use burn_ndarray::NdArrayTensor;

use super::{at, cases, tabulated};
use crate::support::*;

tests!(
    interpolation,
    gradients_of_interpolation,
    linear_grids,
    other_grids,
    empty_batches
);

const MODES: [InterpolateMode; 4] = [Lanczos3, Bicubic, Bilinear, Nearest];

/// The mode and the size only change tables, so all share their kernels.
fn each_resizing(on: &Target, mut check: impl FnMut([usize; 2], InterpolateOptions)) {
    for size in cases(on, 1, [[3, 19], [11, 1]]) {
        for (mode, aligns) in MODES.iter().flat_map(|mode| [(mode, true), (mode, false)]) {
            check(
                size,
                InterpolateOptions::new(mode.clone()).with_align_corners(aligns),
            );
        }
    }
}

fn interpolation(on: &Target) {
    each_resizing(on, |size, options| {
        let resize = op!(|x| B::interpolate(x, size, options.clone()));
        on.sweep(&resize, FLOATS, &[floats(&[2, 3, 5, 8])]);
    });
}

/// `burn-ndarray` has only the gradient of the nearest pixel. The reference for all is the transpose of its interpolation.
fn gradients_of_interpolation(on: &Target) {
    each_resizing(on, |size, options| {
        let units = tabulated([5, 8, 5, 8], |[a, b, c, d]| f64::from([a, b] == [c, d]));
        let units = NdArrayTensor::from_data(units.data(DType::F64));
        let images = NdArray::float_into_data(NdArray::interpolate(units, size, options.clone()));
        let images = burn_backend::read_sync(images).unwrap();
        let images = input(&images.shape, &numbers(&images));
        let transposed = |inputs: &[Input]| {
            let term = |[n, c, y, x]: [usize; 4], k: usize| {
                let (row, column) = (k / size[1], k % size[1]);
                at(&images, [y, x, row, column]) * at(&inputs[1], [n, c, row, column])
            };
            vec![tabulated([1, 2, 5, 8], |index| {
                (0..size[0] * size[1]).map(|k| term(index, k)).sum()
            })]
        };
        let gradient =
            op!(|x, g| B::interpolate_backward(x, g, size, options.clone()), plain: transposed);
        on.sweep(
            &gradient,
            FLOATS,
            &[floats(&[1, 2, 5, 8]), floats(&[1, 2, size[0], size[1]])],
        );
    });
    let nearest = gradients!(|x| B::interpolate(x, [7, 4], InterpolateOptions::new(Nearest)));
    on.sweep(&nearest, F32, &[floats(&[2, 3, 5, 8])]);
}

fn linear_grids(on: &Target) {
    let all = [Reflection, Zeros, Border]
        .into_iter()
        .flat_map(|padding| [(padding, false), (padding, true)]);
    for (padding, aligns) in cases(on, 1, all) {
        let options = GridSampleOptions::new(Bilinear)
            .with_padding_mode(padding)
            .with_align_corners(aligns);
        let mut inputs = [
            floats(&[2, 3, 4, 7]),
            floats(&[2, 5, 9, 2]).map(|x| x * 2.0),
        ];
        if padding == Zeros && aligns {
            on.sweep(
                &gradients!(|x, grid| B::float_grid_sample_2d(x, grid, options.clone())),
                F32,
                &inputs,
            );
        }
        inputs[1].values[..4].copy_from_slice(&[f64::NAN, 0.0, 0.5, f64::INFINITY]);
        on.sweep(
            &op!(|x, grid| B::float_grid_sample_2d(x, grid, options.clone())),
            FLOATS,
            &inputs,
        );
    }
}

/// `burn-ndarray` has only the linear mode. Its interpolation reads the same points as a regular grid does.
fn other_grids(on: &Target) {
    let regular = tabulated([2, 9, 17, 2], |[_, y, x, k]| {
        [x as f64 / 8.0, y as f64 / 4.0][k] - 1.0
    });
    let options = GridSampleOptions::new(Bicubic)
        .with_padding_mode(Border)
        .with_align_corners(true);
    let cubic = op!(|x, _grid| B::float_grid_sample_2d(x, _grid, options.clone()),
        ndarray: B::interpolate(x, [9, 17], InterpolateOptions::new(Bicubic)));
    on.sweep(&cubic, FLOATS, &[floats(&[2, 3, 4, 7]), regular]);

    let rounded = |inputs: &[Input]| {
        vec![tabulated([2, 3, 5, 9], |[n, c, row, column]| {
            let pixel = |k: usize, length: f64| {
                let place =
                    ((at(&inputs[1], [n, row, column, k]) + 1.0) * length / 2.0 - 0.5).round();
                (0.0..length).contains(&place).then_some(place as usize)
            };
            (pixel(1, 4.0).zip(pixel(0, 7.0))).map_or(0.0, |(y, x)| at(&inputs[0], [n, c, y, x]))
        })]
    };
    let nearest = op!(|x, grid| B::float_grid_sample_2d(x, grid, Nearest.into()), plain: rounded);
    on.sweep(
        &nearest,
        FLOATS,
        &[floats(&[2, 3, 4, 7]), floats(&[2, 5, 9, 2])],
    );
}

fn empty_batches(on: &Target) {
    let options = InterpolateOptions::new(Nearest);
    let all = op!(|x, g, grid| [
        B::interpolate(x.clone(), [3, 5], options.clone()),
        B::interpolate_backward(x.clone(), g, [3, 5], options.clone()),
        B::float_grid_sample_2d(x, grid, Bilinear.into()),
    ]);
    on.sweep(
        &all,
        F32,
        &[
            floats(&[0, 2, 4, 4]),
            floats(&[0, 2, 3, 5]),
            floats(&[0, 3, 5, 2]),
        ],
    );
}
