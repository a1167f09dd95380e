//! Convolutions.

use fastrand::Rng;
use lanework::Result;
use lanework::array::{Activation, Conv};
use lanework::prelude::*;
use ndarray::ArrayD;

use crate::guises::with_all_kernels;
use crate::matmul::{TOLERANCE, activated};
use crate::support::*;

tests!(
    by_products,
    depthwise,
    strided_nan_and_small_inputs,
    along_one_and_three_axes,
    gradients_are_transposes,
    mistakes_are_errors,
);

/// The shapes of the input and the weights, and then the stride, the padding and the dilation.
#[derive(Clone, Copy)]
struct Case([usize; 4], [usize; 4], [[usize; 2]; 3]);

const PLAIN: [[usize; 2]; 3] = [[1, 1], [0, 0], [1, 1]];
const PADDED: [[usize; 2]; 3] = [[1, 1], [1, 1], [1, 1]];

impl Case {
    fn groups(self) -> usize {
        self.0[1].checked_div(self.1[1]).unwrap_or(1)
    }

    fn options(self) -> Conv<2> {
        let [stride, padding, dilation] = self.2;
        let options = Conv::new().stride(stride).padding(padding);
        options.dilation(dilation).groups(self.groups())
    }

    fn reference(self, x: &ArrayD<f32>, weights: &ArrayD<f32>, bias: &[f32]) -> ArrayD<f64> {
        let Self(input, [outputs, each, rows, columns], [stride, padding, dilation]) = self;
        let windows = |i: usize| {
            (input[2 + i] + 2 * padding[i] - dilation[i] * (self.1[2 + i] - 1) - 1) / stride[i] + 1
        };
        ArrayD::from_shape_fn(&[input[0], outputs, windows(0), windows(1)][..], |at| {
            let first = at[1] / (outputs / self.groups()) * each;
            let term = |(channel, down, across)| {
                let place = |i: usize, element: usize| {
                    (at[2 + i] * stride[i] + element * dilation[i]).wrapping_sub(padding[i])
                };
                let x = x.get([at[0], first + channel, place(0, down), place(1, across)]);
                f64::from(*x.unwrap_or(&0.0)) * f64::from(weights[[at[1], channel, down, across]])
            };
            let terms = ndarray::indices((each, rows, columns))
                .into_iter()
                .map(term);
            terms.sum::<f64>() + f64::from(*bias.get(at[1]).unwrap_or(&0.0))
        })
    }

    fn check(self, device: &Device, activation: Activation) -> Result<()> {
        let rng = &mut Rng::with_seed(1);
        let (x, weights) = (floats(rng, &self.0), floats(rng, &self.1));
        let bias = floats(rng, &self.1[..1]);
        let want = self.reference(&x, &weights, bias.as_slice().unwrap());
        let (weights, bias) = (upload(device, &weights)?, upload(device, &bias)?);
        let options = self.options().activation(activation);
        let got = upload(device, &x)?.conv(&weights, Some(&bias), options)?;
        assert_close(&got, &want.mapv(|x| activated(x, activation)), TOLERANCE)
    }
}

fn by_products(device: &Device) -> Result<()> {
    with_all_kernels(device, |device| {
        for case in [
            Case([2, 3, 5, 19], [11, 3, 3, 3], PADDED),
            Case([2, 4, 7, 11], [18, 2, 3, 3], PADDED),
            Case([1, 2, 9, 37], [9, 2, 2, 3], [[2, 3], [1, 2], [3, 2]]),
            Case([1, 6, 7, 5], [4, 3, 2, 1], [[1, 2], [2, 0], [2, 1]]),
            Case([3, 5, 7, 5], [13, 5, 1, 1], PLAIN),
            Case([1, 2, 5, 7], [10, 1, 3, 3], PADDED),
            Case([3, 2, 3, 3], [64, 2, 2, 2], PLAIN),
            Case([1, 2, 3, 3], [2, 2, 3, 3], PLAIN),
            Case([0, 2, 3, 3], [2, 2, 3, 3], PLAIN),
            Case([1, 2, 0, 3], [2, 2, 2, 3], PADDED),
            Case([2, 0, 3, 4], [3, 0, 3, 3], PLAIN),
        ] {
            case.check(device, Activation::None)?;
        }
        Ok(())
    })
}

fn depthwise(device: &Device) -> Result<()> {
    Case([2, 3, 19, 37], [3, 1, 3, 3], PADDED).check(device, Activation::Relu)?;
    let spaced = [[3, 2], [2, 3], [1, 2]];
    Case([2, 3, 7, 71], [6, 1, 2, 5], spaced).check(device, Activation::None)?;
    let far = [[usize::MAX; 2], [0; 2], [usize::MAX; 2]];
    Case([1, 1, 2, 1], [1, 1, 1, 1], far).check(device, Activation::None)
}

fn strided_nan_and_small_inputs(device: &Device) -> Result<()> {
    let rng = &mut Rng::with_seed(2);
    for case in [
        Case([2, 2, 7, 11], [9, 2, 3, 3], PADDED),
        Case([2, 2, 7, 11], [3, 2, 1, 1], PLAIN),
        Case([2, 2, 7, 11], [2, 1, 3, 3], PADDED),
    ] {
        let (x, weights) = (with_nans(rng, &case.0), floats(rng, &case.1));
        let got = strided(device, &x)?.conv(&strided(device, &weights)?, None, case.options())?;
        assert_close(&got, &case.reference(&x, &weights, &[]), TOLERANCE)?;
    }
    let case = Case([1, 2, 5, 7], [3, 2, 3, 3], PADDED);
    let [x, weights] = [case.0, case.1].map(|shape| floats(rng, &shape).mapv(f16::from_f32));
    let want = case.reference(&x.mapv(f16::to_f32), &weights.mapv(f16::to_f32), &[]);
    let got = upload(device, &x)?.conv(&upload(device, &weights)?, None, case.options())?;
    assert_close(&got, &want, TOLERANCE + 0.5_f64.powi(11))
}

/// A window of ones over ones counts the elements that it covers, which is a product over the axes.
fn along_one_and_three_axes(device: &Device) -> Result<()> {
    let ones = |shape: &[usize]| Array::filled(device, shape, 1.0_f32);
    let line = Array::<f32>::arange(device, [1, 1, 5])?;
    let sums = line.conv(&ones(&[1, 1, 2])?, None, Conv::new().dilation([2]))?;
    assert_eq!(sums.to_vec()?, [2.0, 4.0, 6.0]);
    let options = Conv::new().padding([1, 0, 1]).stride([2, 1, 1]);
    let counts = ones(&[1, 2, 4, 2, 3])?.conv(&ones(&[1, 2, 3, 2, 3])?, None, options)?;
    assert_eq!(counts.shape()?, [1, 1, 2, 1, 3]);
    assert_eq!(counts.to_vec()?, [16.0, 24.0, 16.0, 24.0, 36.0, 24.0]);
    Ok(())
}

/// `conv(x, w) · y` is linear in `x` and in `w`, so it equals the product of each with its gradient.
fn check_gradients<const N: usize>(
    device: &Device,
    [input, weights]: [&[usize]; 2],
    options: Conv<N>,
    extra: [usize; N],
) -> Result<()> {
    let rng = &mut Rng::with_seed(3);
    // Small whole numbers are summed exactly.
    let mut whole = |shape: &[usize]| upload(device, &random(shape, || f32::from(rng.i8(-9..10))));
    let (x, w) = (whole(input)?, whole(weights)?);
    let result = x.conv(&w, None, options)?;
    let y = whole(result.shape()?)?;
    let dot = |a: &Array, b: &Array| -> Result<f32> {
        assert_eq!(a.shape()?, b.shape()?);
        Ok(std::iter::zip(a.to_vec()?, b.to_vec()?)
            .map(|(a, b)| a * b)
            .sum())
    };
    let (want, size) = (dot(&result, &y)?, *weights.last_chunk().unwrap());
    assert_eq!(dot(&x, &y.conv_transpose(&w, None, options, extra)?)?, want);
    assert_eq!(dot(&w, &x.conv_weight_gradient(&y, size, options)?)?, want);
    Ok(())
}

fn gradients_are_transposes(device: &Device) -> Result<()> {
    let wide = Conv::new().padding([3, 1]).groups(2);
    check_gradients(device, [&[2, 4, 3, 19], &[18, 2, 2, 3]], wide, [0, 0])?;
    let spaced = Conv::new().stride([2, 3]).padding([1, 2]).dilation([1, 2]);
    check_gradients(device, [&[2, 9, 4, 6], &[3, 9, 3, 3]], spaced, [1, 2])?;
    let deep = Conv::new().stride([2, 1, 2]).padding([1, 1, 0]).groups(2);
    check_gradients(
        device,
        [&[1, 2, 4, 3, 5], &[2, 1, 3, 2, 2]],
        deep,
        [1, 0, 1],
    )
}

fn mistakes_are_errors(device: &Device) -> Result<()> {
    let zeros = |shape: &[usize]| Array::<f32>::zeros(device, shape);
    let (x, plain) = (zeros(&[1, 4, 5, 5])?, Conv::<2>::new());
    let with = |weights: &[usize], options| x.conv(&zeros(weights)?, None, options);
    let shapes = ["[1, 4, 5, 5]", "[2, 3, 3, 3]"];
    assert_error(with(&[2, 3, 3, 3], plain), &shapes);
    assert_error(with(&[2, 4, 3], plain), &["[2, 4, 3]"]);
    assert_error(with(&[2, 4, 0, 3], plain), &["not empty"]);
    assert_error(with(&[3, 2, 3, 3], plain.groups(2)), &["2 groups"]);
    for options in [
        plain.groups(0),
        plain.stride([1, 0]),
        plain.dilation([0, 1]),
    ] {
        assert_error(with(&[2, 4, 3, 3], options), &["at least 1"]);
    }
    for dilation in [3, usize::MAX] {
        let options = plain.dilation([1, dilation]);
        assert_error(with(&[2, 4, 3, 3], options), &["must fit"]);
    }
    let huge = plain.padding([usize::MAX, 0]);
    assert_error(with(&[2, 4, 3, 3], huge), &["18446744073709551615"]);
    let (weights, bias) = (zeros(&[2, 4, 3, 3])?, zeros(&[4])?);
    assert_error(x.conv(&weights, Some(&bias), plain), &["bias", "[4]"]);
    let transposed =
        |weights: &[usize], options| x.conv_transpose(&zeros(weights)?, None, options, [0; 2]);
    assert_error(transposed(&[2, 4, 3, 3], plain), &["all the channels"]);
    assert_error(
        transposed(&[4, 2, 3, 3], plain.padding([4, 0])),
        &["padding"],
    );
    assert_error(
        transposed(&[4, 2, 3, 3], plain.stride([usize::MAX; 2])),
        &["18446744073709551615"],
    );
    assert_error(x.conv_weight_gradient(&x, [3, 3], plain), &["[1, 4, 3, 3]"]);
    Ok(())
}
