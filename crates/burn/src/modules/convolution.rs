//! Convolutions along one to three axes, their transposes, and the gradients of both.

use burn_backend::ops::{ConvOptions, ConvTransposeOptions};
use lanework::Result;
use lanework::array::{Array, Dynamic};

use super::options::{plain, transposed};
use super::{Tensor, last_axes, tensor};

/// The eight methods of `ModuleOps` for a number of axes.
macro_rules! convolutions {
    ($n:literal: $conv:ident $of_x:ident $of_weight:ident $of_bias:ident;
     $transpose:ident $transpose_of_x:ident $transpose_of_weight:ident $transpose_of_bias:ident) => {
        fn $conv(
            x: Tensor,
            weight: Tensor,
            bias: Option<Tensor>,
            options: ConvOptions<$n>,
        ) -> Tensor {
            let conv = options::plain(&options);
            tensor(
                x.into_array()
                    .conv(&weight.into_array(), array(bias).as_ref(), conv),
            )
        }

        fn $of_x(x: Tensor, weight: Tensor, gradient: Tensor, options: ConvOptions<$n>) -> Tensor {
            tensor(convolution::input_gradient(
                last_axes(&x),
                weight,
                gradient,
                &options,
            ))
        }

        fn $of_weight(
            x: Tensor,
            weight: Tensor,
            gradient: Tensor,
            options: ConvOptions<$n>,
        ) -> Tensor {
            let (size, conv) = (last_axes(&weight), options::plain(&options));
            tensor(
                x.into_array()
                    .conv_weight_gradient(&gradient.into_array(), size, conv),
            )
        }

        fn $of_bias(_: Tensor, _: Tensor, gradient: Tensor) -> Tensor {
            convolution::bias_gradient(gradient)
        }

        fn $transpose(
            x: Tensor,
            weight: Tensor,
            bias: Option<Tensor>,
            options: ConvTransposeOptions<$n>,
        ) -> Tensor {
            let (conv, extra) = (options::transposed(&options), options.padding_out);
            tensor(x.into_array().conv_transpose(
                &weight.into_array(),
                array(bias).as_ref(),
                conv,
                extra,
            ))
        }

        fn $transpose_of_x(
            weight: Tensor,
            gradient: Tensor,
            options: ConvTransposeOptions<$n>,
        ) -> Tensor {
            tensor(convolution::transposed_input_gradient(
                weight, gradient, &options,
            ))
        }

        fn $transpose_of_weight(
            x: Tensor,
            weight: Tensor,
            gradient: Tensor,
            options: ConvTransposeOptions<$n>,
        ) -> Tensor {
            tensor(convolution::transposed_weight_gradient(
                x,
                last_axes(&weight),
                gradient,
                &options,
            ))
        }

        fn $transpose_of_bias(_: Tensor, _: Tensor, gradient: Tensor) -> Tensor {
            convolution::bias_gradient(gradient)
        }
    };
}

pub(super) fn bias_gradient(gradient: Tensor) -> Tensor {
    let axes = Vec::from_iter((0..gradient.dims().len()).filter(|&axis| axis != 1));
    tensor(gradient.into_array().sum(&axes[..]))
}

pub(super) fn input_gradient<const N: usize>(
    lengths: [usize; N],
    weights: Tensor,
    gradient: Tensor,
    options: &ConvOptions<N>,
) -> Result<Array<Dynamic>> {
    let (size, counts) = (last_axes::<N>(&weights), last_axes::<N>(&gradient));
    // What lies after the last window.
    let extra = std::array::from_fn(|i| {
        let last = counts[i].saturating_sub(1) * options.stride[i]
            + size[i].saturating_sub(1) * options.dilation[i];
        (lengths[i] + 2 * options.padding[i]).saturating_sub(last + 1)
    });
    (gradient.into_array()).conv_transpose(&weights.into_array(), None, plain(options), extra)
}

pub(super) fn transposed_input_gradient<const N: usize>(
    weights: Tensor,
    gradient: Tensor,
    options: &ConvTransposeOptions<N>,
) -> Result<Array<Dynamic>> {
    let mut result =
        (gradient.into_array()).conv(&weights.into_array(), None, transposed(options))?;
    for (axis, spare) in spare_windows(options) {
        result = result.slice(axis, ..result.shape()?[axis].saturating_sub(spare))?;
    }
    Ok(result)
}

/// The input and the result's gradient change places.
pub(super) fn transposed_weight_gradient<const N: usize>(
    x: Tensor,
    size: [usize; N],
    gradient: Tensor,
    options: &ConvTransposeOptions<N>,
) -> Result<Array<Dynamic>> {
    let mut x = x.into_array();
    for (axis, spare) in spare_windows(options) {
        let mut shape = x.shape()?.to_vec();
        shape[axis] = spare;
        let zeros = Array::zeros_of(x.device()?, shape, x.element()?)?;
        x = Array::concatenate(&[x, zeros], axis)?;
    }
    (gradient.into_array()).conv_weight_gradient(&x, size, transposed(options))
}

/// The axes whose output padding has room for windows that no element of the input gave, and the number of those.
fn spare_windows<const N: usize>(
    options: &ConvTransposeOptions<N>,
) -> impl Iterator<Item = (usize, usize)> {
    let spare = (0..N).map(|i| (2 + i, options.padding_out[i] / options.stride[i]));
    spare.filter(|&(_, spare)| spare > 0)
}
