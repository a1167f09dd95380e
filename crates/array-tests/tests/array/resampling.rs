//! Interpolation, adaptive pooling, grid sampling and deformable convolution.

use fastrand::Rng;
use lanework::Result;
use lanework::array::{Conv, Filter, Outside};
use lanework::prelude::*;
use ndarray::{ArrayD, s};

use crate::support::*;

tests!(
    interpolation,
    adaptive_pooling,
    gradients_are_transposes,
    grids_agree_with_interpolation,
    outside_the_image,
    deformation,
    mistakes_are_errors
);

const SMOOTH: [Filter; 3] = [Filter::Linear, Filter::Cubic, Filter::Lanczos3];

fn doubles(x: &Array) -> Result<ArrayD<f64>> {
    Ok(x.to_ndarray()?.mapv(f64::from))
}

#[track_caller]
fn assert_line(got: &Array, want: &[f64]) -> Result<()> {
    assert_close(
        &got.reshape(got.len()?)?,
        &ndarray::arr1(want).into_dyn(),
        1e-5,
    )
}

fn interpolation(device: &Device) -> Result<()> {
    let row = Array::upload(device, [1, 3], &[0.0, 32.0, 0.0])?;
    let aligned = |filter: Filter| filter.align_corners(true);
    assert_line(
        &row.interpolate2d([1, 5], Filter::Nearest)?,
        &[0.0, 0.0, 32.0, 32.0, 0.0],
    )?;
    assert_line(
        &row.interpolate2d([1, 6], Filter::Linear)?,
        &[0.0, 8.0, 24.0, 24.0, 8.0, 0.0],
    )?;
    assert_line(
        &row.transpose()?
            .interpolate2d([5, 1], aligned(Filter::Cubic))?,
        &[0.0, 19.0, 32.0, 19.0, 0.0],
    )?;
    // Half a pixel away the weight is 6 / π², and one and a half away −4 / 3π².
    assert_line(
        &row.interpolate2d([1, 5], aligned(Filter::Lanczos3))?,
        &[0.0, 18.0, 32.0, 18.0, 0.0],
    )?;
    assert_eq!(row.interpolate2d([0, 5], Filter::Cubic)?.shape()?, [0, 5]);
    Ok(())
}

fn adaptive_pooling(device: &Device) -> Result<()> {
    let a = floats(&mut Rng::with_seed(1), &[2, 7, 37]);
    for size in [[1, 1], [3, 5], [9, 37]] {
        let want = ArrayD::from_shape_fn(vec![2, size[0], size[1]], |at| {
            let [rows, columns] = [1, 2].map(|i| {
                let (from, to) = (a.shape()[i], size[i - 1]);
                at[i] * from / to..((at[i] + 1) * from).div_ceil(to)
            });
            a.slice(s![at[0], rows, columns])
                .mapv(f64::from)
                .mean()
                .unwrap()
        });
        for x in layouts(device, &a)? {
            assert_close(&x.adaptive_mean_pool2d(size)?, &want, 1e-6)?;
        }
    }
    Ok(())
}

/// The images of the unit planes are the rows of a linear map's matrix.
fn gradients_are_transposes(device: &Device) -> Result<()> {
    let units = |[rows, columns]: [usize; 2]| {
        let is_one = |at: ndarray::IxDyn| at[0] == at[1] * columns + at[2];
        upload(
            device,
            &ArrayD::from_shape_fn(vec![rows * columns, rows, columns], |at| {
                f32::from(is_one(at))
            }),
        )
    };
    for (from, to) in [([2, 9], [5, 4]), ([3, 2], [1, 1])] {
        let (x, gradient) = (units(from)?, units(to)?);
        let mut pairs = vec![(
            x.adaptive_mean_pool2d(to)?,
            gradient.adaptive_mean_pool2d_gradient(from)?,
        )];
        for filter in SMOOTH.into_iter().chain([Filter::Nearest]) {
            for options in [false, true].map(|aligns| filter.align_corners(aligns)) {
                pairs.push((
                    x.interpolate2d(to, options)?,
                    gradient.interpolate2d_gradient(from, options)?,
                ));
            }
        }
        let (inputs, results) = (from[0] * from[1], to[0] * to[1]);
        for (forward, back) in pairs {
            let want = doubles(&forward.reshape([inputs, results])?)?.reversed_axes();
            assert_close(&back.reshape([results, inputs])?, &want, 1e-6)?;
        }
    }
    Ok(())
}

fn grids_agree_with_interpolation(device: &Device) -> Result<()> {
    let x = strided(device, &floats(&mut Rng::with_seed(2), &[2, 2, 8, 9]))?;
    let size = [13, 19];
    for (filter, aligns) in SMOOTH.into_iter().zip([true, false, true]) {
        let grid = ArrayD::from_shape_fn(vec![2, size[0], size[1], 2], |at| {
            let (index, length) = (at[2 - at[3]] as f32, size[1 - at[3]] as f32);
            2.0 * if aligns {
                index / (length - 1.0)
            } else {
                (index + 0.5) / length
            } - 1.0
        });
        let options = filter.align_corners(aligns);
        // Lanczos's filter has its own way at the edges.
        let edge = if filter == Filter::Lanczos3 { 4 } else { 0 };
        let middle = |x: Array| {
            x.slice(2, edge..size[0] - edge)?
                .slice(3, 2 * edge..size[1] - 2 * edge)
        };
        let got = x.grid_sample2d(&upload(device, &grid)?, options, Outside::Border)?;
        assert_close(
            &middle(got)?,
            &doubles(&middle(x.interpolate2d(size, options)?)?)?,
            1e-5,
        )?;
    }
    Ok(())
}

fn outside_the_image(device: &Device) -> Result<()> {
    let row = Array::upload(device, [1, 1, 1, 4], &[4.0, 8.0, 16.0, 32.0])?;
    // In pixels, −0.75, 1.75, 4.25 and far away.
    let points = [-1.125, 0.125, 1.375, -4001.125, f32::NAN].map(|x| [x, 0.0]);
    let grid = Array::upload(device, [1, 1, 5, 2], points.as_flattened())?;
    let read = |filter, outside| row.grid_sample2d(&grid, filter, outside);
    assert_line(
        &read(Filter::Linear, Outside::Zeros)?,
        &[1.0, 14.0, 0.0, 0.0, 0.0],
    )?;
    assert_line(
        &read(Filter::Nearest, Outside::Border)?,
        &[4.0, 16.0, 32.0, 4.0, 8.0],
    )?;
    assert_line(
        &read(Filter::Linear, Outside::Reflection)?,
        &[4.0, 14.0, 28.0, 4.0, 0.0],
    )
}

fn deformation(device: &Device) -> Result<()> {
    let rng = &mut Rng::with_seed(3);
    let mut random = |shape: [usize; 4]| strided(device, &floats(rng, &shape));
    let options = Conv::new().stride([2, 1]).padding([1, 0]).groups(2);
    let (x, weights, gradient) = (
        random([2, 6, 5, 7])?,
        random([4, 3, 2, 2])?,
        random([2, 4, 3, 6])?,
    );

    let (still, halves) = (
        Array::zeros(device, [2, 24, 3, 6])?,
        Array::filled(device, [2, 12, 3, 6], 0.5)?,
    );
    let want = doubles(&(x.conv(&weights, None, options)? * 0.5))?;
    assert_close(
        &x.deform_conv2d(&weights, None, &still, Some(&halves), options)?,
        &want,
        1e-5,
    )?;

    // Between pixels the result is linear in each argument, and in the offsets' `y` and `x` alone, so a central difference is exact.
    let offsets = random([2, 24, 3, 6])?.floor() + 0.5;
    let given = [x, weights, offsets, random([2, 12, 3, 6])?];
    let loss = |[x, weights, offsets, mask]: &[Array; 4]| {
        (x.deform_conv2d(weights, None, offsets, Some(mask), options)? * &gradient).sum(..)
    };
    let [x, weights, offsets, mask] = &given;
    let of = x.deform_conv2d_gradients(&gradient, weights, offsets, Some(mask), options)?;
    for (k, got) in [of.input, of.weights, of.offsets, of.mask.unwrap()]
        .into_iter()
        .enumerate()
    {
        let step = random(given[k].shape()?.try_into().unwrap())? / 8.0;
        let moved = |sign: f32| {
            let mut arguments = given.clone();
            arguments[k] += &step * sign;
            loss(&arguments)
        };
        assert_close(
            &(got * &step).sum(..)?,
            &doubles(&((moved(1.0)? - moved(-1.0)?) / 2.0))?,
            1e-4,
        )?;
    }
    assert_error(
        x.deform_conv2d(weights, None, mask, None, options),
        &["two offsets"],
    );
    assert_error(
        x.deform_conv2d(weights, None, offsets, Some(offsets), options),
        &["the mask"],
    );
    assert_error(
        x.deform_conv2d(weights, None, offsets, None, options.groups(0)),
        &["each group"],
    );
    assert_error(
        x.deform_conv2d_gradients(x, weights, offsets, None, options),
        &["[2, 4, 3, 6]"],
    );
    Ok(())
}

fn mistakes_are_errors(device: &Device) -> Result<()> {
    let zeros = |shape: &[usize]| Array::<f32>::zeros(device, shape);
    assert_error(
        zeros(&[3])?.interpolate2d([2, 2], Filter::Linear),
        &["two axes"],
    );
    assert_error(
        zeros(&[0, 3])?.adaptive_mean_pool2d([2, 2]),
        &["[0, 3]", "no elements"],
    );
    assert_error(
        zeros(&[2, 2])?.interpolate2d([usize::MAX; 2], Filter::Linear),
        &["shape"],
    );
    let sample =
        |grid| zeros(&[1, 2, 3, 3])?.grid_sample2d(&zeros(grid)?, Filter::Linear, Outside::Zeros);
    assert_error(sample(&[1, 2, 2, 3]), &["[1, 2, 2, 3]"]);
    assert_error(sample(&[2, 2, 2, 2]), &["a grid for each image"]);
    Ok(())
}
