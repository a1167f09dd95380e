//! Weights of 8 and 4 bits.

use fastrand::Rng;
use lanework::Result;
use lanework::array::{Activation, Bits, Quantised};
use lanework::prelude::*;
use ndarray::ArrayD;

use crate::guises::with_all_kernels;
use crate::matmul::{TOLERANCE, layer, product};
use crate::support::*;

tests!(
    weights_are_within_half_a_step,
    zeros_and_nans_keep_to_their_blocks,
    products_are_those_of_the_unpacked_weights,
    mistakes_are_errors,
);

fn unpacked(weights: &Quantised) -> Result<ArrayD<f32>> {
    let array = weights.dequantise()?;
    Ok(ArrayD::from_shape_vec(array.shape()?, array.to_vec()?).unwrap())
}

fn weights_are_within_half_a_step(device: &Device) -> Result<()> {
    let rng = &mut Rng::with_seed(1);
    for (bits, steps) in [(Bits::Eight, 127.0), (Bits::Four, 7.0)] {
        for [k, n] in [[1, 1], [0, 3], [3, 0], [67, 19], [64, 32]] {
            let mut weights = floats(rng, &[k, n]);
            for (at, weight) in weights.indexed_iter_mut() {
                *weight *= 1e6_f32.powi((at[0] / 32 + at[1]) as i32 % 7 - 3);
            }
            let packed = Quantised::new(&strided(device, &weights)?, bits)?;
            assert_eq!((packed.shape(), packed.bits()), ([k, n], bits));
            let got = unpacked(&packed)?;
            assert_eq!(got.shape(), [k, n]);
            for (at, &weight) in weights.indexed_iter() {
                let block = (at[0] / 32 * 32..k).take(32);
                let sizes = block.map(|row| weights[[row, at[1]]].abs());
                // A `bf16` is at most 2⁻⁷ above what was rounded up to it.
                let step = sizes.fold(0.0, f32::max) / steps * (1.0 + 1.0 / 127.0);
                assert!((got[&at] - weight).abs() <= step / 2.0, "{bits:?} {at:?}");
            }
        }
        let packed = Quantised::new(&upload(device, &floats(rng, &[64, 32]))?, bits)?;
        assert_eq!(packed.bytes(), 64 * 32 * bits as usize / 8 + 2 * 32 * 2);
    }
    Ok(())
}

fn zeros_and_nans_keep_to_their_blocks(device: &Device) -> Result<()> {
    let mut weights = ArrayD::from_shape_fn(&[40, 3][..], |at| [0.0, 7.0, -14.0][at[1]]);
    (weights[[3, 1]], weights[[39, 2]]) = (f32::NAN, f32::INFINITY);
    let want = ArrayD::from_shape_fn(weights.raw_dim(), |at| match (at[0] / 32, at[1]) {
        (0, 1) | (1, 2) => f64::NAN,
        _ => weights[at].into(),
    });
    let packed = Quantised::new(&upload(device, &weights)?, Bits::Four)?;
    assert_close(&packed.dequantise()?, &want, 0.0)
}

fn products_are_those_of_the_unpacked_weights(device: &Device) -> Result<()> {
    with_all_kernels(device, |device| {
        let rng = &mut Rng::with_seed(2);
        for (input, n, bits, activation) in [
            (&[1][..], 1, Bits::Eight, Activation::None),
            (&[1, 293], 67, Bits::Eight, Activation::None),
            (&[64], 19, Bits::Four, Activation::GeluTanh),
            (&[7, 67], 19, Bits::Four, Activation::None),
            (&[2, 3, 32], 17, Bits::Eight, Activation::Relu),
            (&[67, 11], 37, Bits::Four, Activation::None),
            (&[2, 0], 3, Bits::Four, Activation::None),
            (&[0, 5], 3, Bits::Four, Activation::None),
        ] {
            let (x, bias) = (floats(rng, input), floats(rng, &[n]));
            let weights = floats(rng, &[input[input.len() - 1], n]);
            let packed = Quantised::new(&upload(device, &weights)?, bits)?;
            let want = layer(&product(&x, &unpacked(&packed)?), &bias, activation);
            let bias = upload(device, &bias)?;
            let got = strided(device, &x)?.linear_quantised(&packed, Some(&bias), activation)?;
            assert_close(&got, &want, TOLERANCE)?;
        }
        Ok(())
    })
}

fn mistakes_are_errors(device: &Device) -> Result<()> {
    let zeros = |shape: &[usize]| Array::<f32>::zeros(device, shape);
    assert_error(Quantised::new(&zeros(&[4])?, Bits::Four), &["[4]"]);
    let whole = Array::<i32>::zeros(device, [3, 3])?.into_dynamic();
    assert_error(Quantised::new(&whole, Bits::Four), &["i32"]);
    let packed = Quantised::new(&zeros(&[3, 5])?, Bits::Eight)?;
    let with = |x: &[usize], bias| zeros(x)?.linear_quantised(&packed, bias, Activation::None);
    let bias = zeros(&[3])?;
    assert_error(with(&[2, 4], None), &["[2, 4]", "[3, 5]"]);
    assert_error(with(&[], None), &["[]", "[3, 5]"]);
    assert_error(with(&[2, 3], Some(&bias)), &["bias"]);
    Ok(())
}
