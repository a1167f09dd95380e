//! Matrix products and layers.

use std::time::Duration;

use fastrand::Rng;
use lanework::Result;
use lanework::array::Activation;
use lanework::array::tune::{Outcome, Trial, Tuner};
use lanework::ir::Scalar;
use lanework::prelude::*;
use ndarray::{ArrayD, Axis, Dimension};

use crate::guises::with_all_kernels;
use crate::support::*;

tests!(
    shapes_and_layouts,
    batches_and_vectors,
    long_sums_and_many_tiles,
    layers_add_a_bias_and_activate,
    nans_and_infinities_stay_in_their_lines,
    other_types,
    all_tiles_give_the_same_product,
    mistakes_are_errors,
);

pub const TOLERANCE: f64 = 2e-5;

/// NumPy's `matmul`, in `f64`.
pub fn product<T: Copy + Into<f64>>(a: &ArrayD<T>, b: &ArrayD<T>) -> ArrayD<f64> {
    if a.ndim() == 1 {
        let rows = product(&a.clone().insert_axis(Axis(0)), b);
        let axis = Axis(rows.ndim() - b.ndim().min(2));
        return rows.remove_axis(axis);
    }
    if b.ndim() == 1 {
        return product(a, &b.clone().insert_axis(Axis(1))).remove_axis(Axis(a.ndim() - 1));
    }
    let (a_batch, &[m, k]) = a.shape().split_last_chunk().unwrap();
    let (b_batch, &[_, n]) = b.shape().split_last_chunk().unwrap();
    let batch = ArrayD::<u8>::zeros(a_batch) + ArrayD::<u8>::zeros(b_batch);
    let shape = |matrix: [usize; 2]| [batch.shape(), &matrix].concat();
    let flat = |x: &ArrayD<T>, matrix| {
        Vec::from_iter(
            x.broadcast(shape(matrix))
                .unwrap()
                .iter()
                .map(|&x| x.into()),
        )
    };
    let (a, b): (Vec<f64>, Vec<f64>) = (flat(a, [m, k]), flat(b, [k, n]));
    let mut sums = vec![0.0; batch.len() * m * n];
    for (place, sum) in sums.iter_mut().enumerate() {
        let (row, top) = (place / n, place / n / m * k);
        for term in 0..k {
            *sum += a[row * k + term] * b[(top + term) * n + place % n];
        }
    }
    ArrayD::from_shape_vec(shape([m, n]), sums).unwrap()
}

/// The same elements, stored column by column.
fn by_columns(device: &Device, x: &ArrayD<f32>) -> Result<Array> {
    upload(device, &x.t().to_owned())?.transpose()
}

fn shapes_and_layouts(device: &Device) -> Result<()> {
    with_all_kernels(device, |device| {
        let rng = &mut Rng::with_seed(1);
        for [m, k, n] in [
            [1, 1, 1],
            [1, 131, 67],
            [7, 67, 19],
            [3, 5, 131],
            [37, 29, 3],
            [13, 19, 67],
            [67, 17, 11],
            [9, 37, 41],
            [0, 3, 2],
            [3, 0, 2],
        ] {
            let (a, b) = (floats(rng, &[m, k]), floats(rng, &[k, n]));
            let want = product(&a, &b);
            let ([a, strided_a], by_columns) = (layouts(device, &a)?, by_columns(device, &b)?);
            assert_close(&a.matmul(&upload(device, &b)?)?, &want, TOLERANCE)?;
            assert_close(&a.matmul(&by_columns)?, &want, TOLERANCE)?;
            assert_close(&strided_a.matmul(&strided(device, &b)?)?, &want, TOLERANCE)?;
        }
        Ok(())
    })
}

fn batches_and_vectors(device: &Device) -> Result<()> {
    with_all_kernels(device, |device| {
        let rng = &mut Rng::with_seed(2);
        let shapes: [[&[usize]; 2]; 11] = [
            [&[7], &[7]],
            [&[7], &[3, 7, 5]],
            [&[3, 5, 7], &[7]],
            [&[2, 3, 2, 7], &[7, 11]],
            [&[3, 11, 7], &[3, 7, 13]],
            [&[11, 7], &[2, 3, 7, 13]],
            [&[2, 1, 2, 7], &[3, 7, 5]],
            [&[1, 3, 11, 7], &[2, 1, 7, 2]],
            [&[1, 2, 7], &[1, 1, 7, 5]],
            [&[0, 2, 7], &[1, 7, 5]],
            [&[2, 3, 0], &[2, 0, 5]],
        ];
        for [left, right] in shapes {
            let (a, b) = (floats(rng, left), floats(rng, right));
            let got = upload(device, &a)?.matmul(&upload(device, &b)?)?;
            assert_close(&got, &product(&a, &b), TOLERANCE)?;
        }
        let (a, b) = (floats(rng, &[2, 9, 521]) / 23.0, floats(rng, &[2, 521, 9]));
        let got = upload(device, &a)?.matmul(&upload(device, &b)?)?;
        assert_close(&got, &product(&a, &b), TOLERANCE)?;
        Ok(())
    })
}

pub fn activated(x: f64, activation: Activation) -> f64 {
    let inner = (2.0 / std::f64::consts::PI).sqrt() * (x + 0.044715 * x.powi(3));
    match activation {
        Activation::None => x,
        Activation::Relu if x < 0.0 => 0.0,
        Activation::Relu => x,
        Activation::Gelu => 0.5 * x * (1.0 + Float::erf(x / 2.0_f64.sqrt())),
        Activation::GeluTanh => 0.5 * x * (1.0 + inner.tanh()),
        Activation::Sigmoid => 1.0 / (1.0 + (-x).exp()),
        Activation::Silu => x / (1.0 + (-x).exp()),
        _ => unreachable!("{activation:?} has no reference"),
    }
}

/// `activation(sums + bias)`
pub fn layer(sums: &ArrayD<f64>, bias: &ArrayD<f32>, activation: Activation) -> ArrayD<f64> {
    ArrayD::from_shape_fn(sums.raw_dim(), |place| {
        let bias = bias[[place[place.ndim() - 1]]];
        activated(sums[place] + f64::from(bias), activation)
    })
}

fn layers_add_a_bias_and_activate(device: &Device) -> Result<()> {
    with_all_kernels(device, |device| {
        let rng = &mut Rng::with_seed(3);
        for (input, n, is_by_columns, activation) in [
            (&[19][..], 23, false, Activation::Relu),
            (&[2, 19], 23, false, Activation::Gelu),
            (&[2, 19], 23, false, Activation::Sigmoid),
            (&[2, 19], 23, false, Activation::Silu),
            (&[3, 19], 23, true, Activation::GeluTanh),
            (&[2, 7, 19], 23, false, Activation::GeluTanh),
            (&[9, 37], 41, true, Activation::None),
            (&[13, 19], 3, false, Activation::None),
            (&[2, 0], 3, false, Activation::Relu),
        ] {
            let (x, bias) = (floats(rng, input), floats(rng, &[n]));
            let weights = floats(rng, &[input[input.len() - 1], n]);
            let want = layer(&product(&x, &weights), &bias, activation);
            let weights = match is_by_columns {
                true => by_columns(device, &weights)?,
                false => upload(device, &weights)?,
            };
            let bias = strided(device, &bias)?;
            let got = upload(device, &x)?.linear(&weights, Some(&bias), activation)?;
            assert_close(&got, &want, TOLERANCE)?;
        }
        Ok(())
    })
}

/// Past the sizes at which the kernels cut their sums and their results into parts.
fn long_sums_and_many_tiles(device: &Device) -> Result<()> {
    with_all_kernels(device, |device| {
        let rng = &mut Rng::with_seed(4);
        let mut sizes = vec![[9, 1031, 11], [2, 16_411, 2], [8, 11, 521], [211, 3, 131]];
        if device.info().runtime != "check" {
            sizes.extend([[1031, 19, 67], [13, 2053, 67], [9, 70_001, 11]]);
        }
        for [m, k, n] in sizes {
            let scale = (k as f32).sqrt().recip();
            let (a, b) = (floats(rng, &[m, k]) * scale, floats(rng, &[k, n]));
            let bias = floats(rng, &[n]);
            let want = layer(&product(&a, &b), &bias, Activation::None);
            let (a, bias) = (upload(device, &a)?, upload(device, &bias)?);
            for b in [upload(device, &b)?, by_columns(device, &b)?] {
                let got = a.linear(&b, Some(&bias), Activation::None)?;
                assert_close(&got, &want, TOLERANCE)?;
                let again = a.linear(&b, Some(&bias), Activation::None)?;
                assert!(got.to_vec()? == again.to_vec()?, "two runs differ");
            }
        }
        Ok(())
    })
}

fn nans_and_infinities_stay_in_their_lines(device: &Device) -> Result<()> {
    with_all_kernels(device, |device| {
        let rng = &mut Rng::with_seed(5);
        for [m, k, n] in [[3, 11, 19], [13, 19, 67]] {
            let (mut a, mut b) = (floats(rng, &[m, k]), floats(rng, &[k, n]));
            (a[[1, 2]], a[[m - 1, k - 1]]) = (f32::NAN, f32::INFINITY);
            (b[[0, 3]], b[[k - 1, n - 1]]) = (f32::NAN, f32::NEG_INFINITY);
            let want = product(&a, &b);
            for b in [upload(device, &b)?, by_columns(device, &b)?] {
                assert_close(&upload(device, &a)?.matmul(&b)?, &want, TOLERANCE)?;
            }
        }
        Ok(())
    })
}

fn other_types(device: &Device) -> Result<()> {
    with_all_kernels(device, |device| {
        let rng = &mut Rng::with_seed(6);
        for [m, k, n] in [[2, 131, 19], [11, 131, 37]] {
            let (a, b) = (floats(rng, &[m, k]), floats(rng, &[k, n]));
            // Sums in 16 bits would be off by more than the one rounding that is allowed.
            let (x, y) = (a.mapv(f16::from_f32), b.mapv(f16::from_f32));
            let got = upload(device, &x)?.matmul(&upload(device, &y)?)?;
            assert_close(&got, &product(&x, &y), TOLERANCE + 0.5_f64.powi(11))?;
            if device.info().supports(Scalar::F64) {
                let (x, y) = (a.mapv(|x| f64::from(x) / 3.0), b.mapv(f64::from));
                let got = upload(device, &x)?.matmul(&upload(device, &y)?)?;
                assert_close(&got, &product(&x, &y), 1e-13)?;
            }
            let (x, y) = (
                random(&[m, k], || rng.u32(..1 << 22)),
                random(&[k, n], || rng.u32(..1 << 22)),
            );
            let wrapped = product(&x, &y).mapv(|exact| exact as u64 as u32);
            assert_same(&upload(device, &x)?.matmul(&upload(device, &y)?)?, &wrapped)?;
        }
        let (a, b) = (floats(rng, &[19, 131]), floats(rng, &[131]));
        let (x, y) = (a.mapv(bf16::from_f32), b.mapv(bf16::from_f32));
        let got = upload(device, &x)?.matmul(&upload(device, &y)?)?;
        assert_close(&got, &product(&x, &y), TOLERANCE + 0.5_f64.powi(8))?;
        let bytes = Array::upload(device, 2, &[100_i8, -3])?;
        assert_eq!(bytes.matmul(&bytes)?.item()?, 10_009_i32 as i8);
        Ok(())
    })
}

fn all_tiles_give_the_same_product(device: &Device) -> Result<()> {
    with_all_kernels(device, |device| {
        let rng = &mut Rng::with_seed(7);
        let (a, b) = (floats(rng, &[13, 19]), floats(rng, &[19, 67]));
        let (x, y) = (upload(device, &a)?, upload(device, &b)?);
        let tuner = Tuner::in_memory().budget(Duration::from_secs(600));
        let (tuned, reports) = tuner.tune(|| x.matmul(&y));
        assert_close(&tuned?, &product(&a, &b), TOLERANCE)?;
        let trials = &reports[0].trials;
        let is_timed = |trial: &Trial| matches!(trial.outcome, Outcome::Timed(_));
        assert!(
            trials.len() > 1 && trials.iter().all(is_timed),
            "{trials:?}"
        );
        Ok(())
    })
}

fn mistakes_are_errors(device: &Device) -> Result<()> {
    let zeros = |shape: &[usize]| Array::<f32>::zeros(device, shape);
    let (a, none) = (zeros(&[2, 3])?, Activation::None);
    assert_error(a.matmul(&a), &["matmul", "[2, 3]", "as many columns"]);
    assert_error(a.matmul(&zeros(&[])?), &["[2, 3]", "[]"]);
    assert_error(
        zeros(&[2, 4, 3])?.matmul(&zeros(&[3, 3, 5])?),
        &["[2, 4, 3]", "[3, 3, 5]", "broadcast"],
    );
    assert_error(a.linear(&zeros(&[3])?, None, none), &["[2, 3]", "[3]"]);
    assert_error(
        a.linear(&zeros(&[3, 5])?, Some(&zeros(&[3])?), none),
        &["[3, 5]", "bias"],
    );
    let truths = Array::<bool>::zeros(device, [2, 2])?;
    assert_error(truths.matmul(&truths), &["matmul", "bool"]);
    let whole = Array::<i32>::zeros(device, [3, 3])?.into_dynamic();
    assert_error(a.into_dynamic().matmul(&whole), &["f32", "i32"]);
    assert_error(whole.linear(&whole, None, none), &["linear", "i32"]);
    let (tall, wide) = (zeros(&[1 << 40, 0])?, zeros(&[0, 1 << 40])?);
    assert_error(tall.matmul(&wide), &["1099511627776"]);
    Ok(())
}
