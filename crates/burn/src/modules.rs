//! The layers of neural networks.
//!
//! Burn's defaults remain for embeddings, for pooling along one axis and for the gradient of a linear layer's input. They are views
//! around operations that run on the device.

#[macro_use]
mod convolution;
mod options;

use burn_backend::ops::{
    AttentionModuleOptions, ConvOptions, ConvTransposeOptions, DeformConv2dBackward,
    DeformConvOptions, GridSampleOptions, InterpolateOptions, MaxPool2dBackward,
    MaxPool2dWithIndices, ModuleOps, UnfoldOptions,
};
use burn_backend::{Element, get_device_settings};
use lanework::array::{Activation, Array, Attention, Dynamic, Transcripts};
use lanework::{Error, Result};

use self::options::{deformed, interpolation, outside, window};
use crate::dtype::scalar_of;
use crate::tensor::or_panic;
use crate::{Lanework, LaneworkTensor as Tensor};

impl<F: Element, I: Element> ModuleOps<Self> for Lanework<F, I> {
    convolutions!(1: conv1d conv1d_x_backward conv1d_weight_backward conv1d_bias_backward;
        conv_transpose1d conv_transpose1d_x_backward conv_transpose1d_weight_backward conv_transpose1d_bias_backward);
    convolutions!(2: conv2d conv2d_x_backward conv2d_weight_backward conv2d_bias_backward;
        conv_transpose2d conv_transpose2d_x_backward conv_transpose2d_weight_backward conv_transpose2d_bias_backward);
    convolutions!(3: conv3d conv3d_x_backward conv3d_weight_backward conv3d_bias_backward;
        conv_transpose3d conv_transpose3d_x_backward conv_transpose3d_weight_backward conv_transpose3d_bias_backward);

    fn deform_conv2d(
        x: Tensor,
        offset: Tensor,
        weight: Tensor,
        mask: Option<Tensor>,
        bias: Option<Tensor>,
        options: DeformConvOptions<2>,
    ) -> Tensor {
        let conv = or_panic(deformed(&options, &offset, &weight));
        let [x, offset, weight] = [x, offset, weight].map(Tensor::into_array);
        tensor(x.deform_conv2d(
            &weight,
            array(bias).as_ref(),
            &offset,
            array(mask).as_ref(),
            conv,
        ))
    }

    fn deform_conv2d_backward(
        x: Tensor,
        offset: Tensor,
        weight: Tensor,
        mask: Option<Tensor>,
        bias: Option<Tensor>,
        output_grad: Tensor,
        options: DeformConvOptions<2>,
    ) -> DeformConv2dBackward<Self> {
        let conv = or_panic(deformed(&options, &offset, &weight));
        let of_bias = bias.map(|_| convolution::bias_gradient(output_grad.clone()));
        let [x, offset, weight, gradient] =
            [x, offset, weight, output_grad].map(Tensor::into_array);
        let of = or_panic(x.deform_conv2d_gradients(
            &gradient,
            &weight,
            &offset,
            array(mask).as_ref(),
            conv,
        ));
        let [of_x, of_offset, of_weight] = [of.input, of.offsets, of.weights].map(Tensor::new);
        DeformConv2dBackward::new(
            of_x,
            of_offset,
            of_weight,
            of.mask.map(Tensor::new),
            of_bias,
        )
    }

    fn linear(x: Tensor, weight: Tensor, bias: Option<Tensor>) -> Tensor {
        let [outputs] = last_axes(&weight);
        let bias = array(bias).map(|bias| or_panic(bias.broadcast([outputs])));
        tensor((x.into_array()).linear(&weight.into_array(), bias.as_ref(), Activation::None))
    }

    fn linear_weight_backward(x: Tensor, output_grad: Tensor) -> Tensor {
        let [x, gradient] = [x, output_grad].map(|tensor| or_panic(rows(tensor)));
        tensor(x.transpose().and_then(|x| x.matmul(&gradient)))
    }

    fn linear_bias_backward(output_grad: Tensor) -> Tensor {
        let axes = Vec::from_iter(0..output_grad.dims().len().saturating_sub(1));
        tensor(output_grad.into_array().sum(&axes[..]))
    }

    fn layer_norm(x: Tensor, gamma: Tensor, beta: Option<Tensor>, epsilon: f64) -> Tensor {
        tensor((x.into_array()).layer_norm(
            Some(&gamma.into_array()),
            array(beta).as_ref(),
            epsilon,
        ))
    }

    fn unfold4d(x: Tensor, size: [usize; 2], options: UnfoldOptions) -> Tensor {
        let window =
            window(size, options.stride, options.padding, false).dilation(options.dilation);
        let windows = or_panic(x.into_array().windows2d(window));
        let shape = or_panic(windows.shape());
        let (each, counts) = shape[1..].split_at(shape.len() - 3);
        tensor(windows.reshape([shape[0], each.iter().product(), counts.iter().product()]))
    }

    fn avg_pool2d(
        x: Tensor,
        size: [usize; 2],
        stride: [usize; 2],
        padding: [usize; 2],
        count_include_pad: bool,
        ceil_mode: bool,
    ) -> Tensor {
        let window = window(size, stride, padding, ceil_mode).count_padding(count_include_pad);
        tensor(x.into_array().mean_pool2d(window))
    }

    fn avg_pool2d_backward(
        x: Tensor,
        grad: Tensor,
        size: [usize; 2],
        stride: [usize; 2],
        padding: [usize; 2],
        count_include_pad: bool,
        ceil_mode: bool,
    ) -> Tensor {
        let window = window(size, stride, padding, ceil_mode).count_padding(count_include_pad);
        tensor(
            grad.into_array()
                .mean_pool2d_gradient(last_axes(&x), window),
        )
    }

    fn adaptive_avg_pool2d(x: Tensor, output_size: [usize; 2]) -> Tensor {
        tensor(x.into_array().adaptive_mean_pool2d(output_size))
    }

    fn adaptive_avg_pool2d_backward(x: Tensor, grad: Tensor) -> Tensor {
        tensor(
            grad.into_array()
                .adaptive_mean_pool2d_gradient(last_axes(&x)),
        )
    }

    fn max_pool2d(
        x: Tensor,
        size: [usize; 2],
        stride: [usize; 2],
        padding: [usize; 2],
        dilation: [usize; 2],
        ceil_mode: bool,
    ) -> Tensor {
        let window = window(size, stride, padding, ceil_mode).dilation(dilation);
        tensor(x.into_array().max_pool2d(window))
    }

    fn max_pool2d_with_indices(
        x: Tensor,
        size: [usize; 2],
        stride: [usize; 2],
        padding: [usize; 2],
        dilation: [usize; 2],
        ceil_mode: bool,
    ) -> MaxPool2dWithIndices<Self> {
        let index = scalar_of(get_device_settings::<Self>(&x.device()).int_dtype);
        let [height, width] = last_axes(&x);
        if (height * width) as i128 - 1 > index.range().1 {
            let reason =
                format!("an index among {height} × {width} elements does not fit `{index}`");
            or_panic::<()>(Err(Error::operation(
                "`max_pool2d_with_indices`",
                reason,
                "give the backend wider integers",
            )));
        }
        let window = window(size, stride, padding, ceil_mode).dilation(dilation);
        let (greatest, indices) = or_panic(x.into_array().max_pool2d_with_indices(window));
        MaxPool2dWithIndices::new(Tensor::new(greatest), Tensor::new(indices.cast_to(index)))
    }

    fn max_pool2d_with_indices_backward(
        x: Tensor,
        size: [usize; 2],
        stride: [usize; 2],
        padding: [usize; 2],
        dilation: [usize; 2],
        ceil_mode: bool,
        output_grad: Tensor,
        indices: Tensor,
    ) -> MaxPool2dBackward<Self> {
        let window = window(size, stride, padding, ceil_mode).dilation(dilation);
        let [gradient, indices] = [output_grad, indices].map(Tensor::into_array);
        MaxPool2dBackward::new(tensor(gradient.max_pool2d_gradient(
            &indices,
            last_axes(&x),
            window,
        )))
    }

    fn interpolate(x: Tensor, output_size: [usize; 2], options: InterpolateOptions) -> Tensor {
        let options = interpolation(&options.mode, options.align_corners);
        tensor(x.into_array().interpolate2d(output_size, options))
    }

    fn interpolate_backward(
        x: Tensor,
        grad: Tensor,
        _: [usize; 2],
        options: InterpolateOptions,
    ) -> Tensor {
        let options = interpolation(&options.mode, options.align_corners);
        tensor(
            grad.into_array()
                .interpolate2d_gradient(last_axes(&x), options),
        )
    }

    fn attention(
        query: Tensor,
        key: Tensor,
        value: Tensor,
        mask: Option<Tensor>,
        attn_bias: Option<Tensor>,
        options: AttentionModuleOptions,
    ) -> Tensor {
        tensor(attention([query, key, value], mask, attn_bias, options))
    }

    fn ctc_loss(
        log_probs: Tensor,
        targets: Tensor,
        input_lengths: Tensor,
        target_lengths: Tensor,
        blank: usize,
    ) -> Tensor {
        let transcripts = transcripts([targets, input_lengths, target_lengths], blank);
        tensor(log_probs.into_array().ctc_loss(&transcripts))
    }

    fn has_ctc_loss_backward() -> bool {
        true
    }

    fn ctc_loss_backward(
        log_probs: Tensor,
        targets: Tensor,
        input_lengths: Tensor,
        target_lengths: Tensor,
        grad_loss: Tensor,
        blank: usize,
    ) -> Tensor {
        let transcripts = transcripts([targets, input_lengths, target_lengths], blank);
        tensor((log_probs.into_array()).ctc_loss_gradient(&grad_loss.into_array(), &transcripts))
    }

    fn rfft(signal: Tensor, dim: usize, n: Option<usize>) -> (Tensor, Tensor) {
        let length = n.unwrap_or(length_along(&signal, dim));
        let (real, imaginary) = or_panic(signal.into_array().rfft(dim, length));
        (Tensor::new(real), Tensor::new(imaginary))
    }

    fn irfft(spectrum_re: Tensor, spectrum_im: Tensor, dim: usize, n: Option<usize>) -> Tensor {
        let length = n.unwrap_or(2 * length_along(&spectrum_re, dim).saturating_sub(1));
        tensor((spectrum_re.into_array()).irfft(&spectrum_im.into_array(), dim, length))
    }
}

/// `float_grid_sample_2d`
pub(crate) fn grid_sample(images: Tensor, grid: Tensor, options: GridSampleOptions) -> Tensor {
    let interpolation = interpolation(&options.mode, options.align_corners);
    tensor((images.into_array()).grid_sample2d(
        &grid.into_array(),
        interpolation,
        outside(options.padding_mode),
    ))
}

fn attention(
    tensors: [Tensor; 3],
    mask: Option<Tensor>,
    bias: Option<Tensor>,
    options: AttentionModuleOptions,
) -> Result<Array<Dynamic>> {
    let mut attention = Attention::new();
    if let Some(scale) = options.scale {
        attention = attention.scale(scale);
    }
    if let Some(cap) = options.softcap {
        attention = attention.soft_cap(cap);
    }
    if options.is_causal {
        attention = attention.causal();
    }
    if let Some(is_hidden) = array(mask) {
        attention = attention.mask(&!is_hidden.typed::<bool>()?);
    }
    if let Some(bias) = array(bias) {
        attention = attention.bias(&bias);
    }
    let [queries, keys, values] = tensors.map(Tensor::into_array);
    queries.attention(&keys, &values, &attention)
}

fn transcripts(tensors: [Tensor; 3], blank: usize) -> Transcripts {
    let [labels, steps, lengths] = tensors.map(Tensor::into_array);
    Transcripts::new(&labels, &steps, &lengths, blank)
}

#[track_caller]
fn tensor(result: Result<Array<Dynamic>>) -> Tensor {
    Tensor::new(or_panic(result))
}

fn array(tensor: Option<Tensor>) -> Option<Array<Dynamic>> {
    tensor.map(Tensor::into_array)
}

/// The matrix of the lines along the last axis.
fn rows(tensor: Tensor) -> Result<Array<Dynamic>> {
    let [length] = last_axes(&tensor);
    let count = tensor.dims().iter().rev().skip(1).product();
    tensor.into_array().reshape([count, length])
}

/// The lengths of a tensor's last axes.
#[track_caller]
fn last_axes<const N: usize>(tensor: &Tensor) -> [usize; N] {
    let mistake = || {
        let reason = format!("the shape {:?} has fewer than {N} axes", tensor.dims());
        Error::operation("a layer", reason, "reshape the tensor")
    };
    *or_panic(tensor.dims().last_chunk().ok_or_else(mistake))
}

/// An axis that is not there is left for the operation to report.
fn length_along(tensor: &Tensor, axis: usize) -> usize {
    tensor.dims().get(axis).copied().unwrap_or(0)
}
