//! Matrix products and layers.

use fastrand::Rng;
use lanework::Result;
use lanework::array::Activation;
use lanework::prelude::*;
use ndarray::{ArrayD, Axis, Dimension};

use crate::support::*;

tests!(
    shapes_and_layouts,
    batches_and_vectors,
    layers_add_a_bias_and_activate,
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
    let rng = &mut Rng::with_seed(1);
    for [m, k, n] in [
        [1, 1, 1],
        [1, 131, 67],
        [7, 67, 19],
        [3, 5, 131],
        [37, 29, 3],
        [13, 19, 67],
        [67, 17, 11],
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
}

fn batches_and_vectors(device: &Device) -> Result<()> {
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
    Ok(())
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
    let rng = &mut Rng::with_seed(3);
    for (input, n, is_by_columns, activation) in [
        (&[19][..], 23, false, Activation::Relu),
        (&[2, 19], 23, false, Activation::Gelu),
        (&[2, 19], 23, false, Activation::Sigmoid),
        (&[2, 19], 23, false, Activation::Silu),
        (&[3, 19], 23, true, Activation::GeluTanh),
        (&[2, 7, 19], 23, false, Activation::GeluTanh),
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
}
