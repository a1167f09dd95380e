//! Burn's options of layers as Lanework's.

use burn_backend::ops::{
    ConvOptions, ConvTransposeOptions, DeformConvOptions, GridSamplePaddingMode, InterpolateMode,
};
use lanework::array::{Conv, Filter, Interpolation, Outside, Window};
use lanework::{Error, Result};

use super::{Tensor, last_axes, length_along};

pub(super) fn plain<const N: usize>(options: &ConvOptions<N>) -> Conv<N> {
    conv(
        [options.stride, options.padding, options.dilation],
        options.groups,
    )
}

pub(super) fn transposed<const N: usize>(options: &ConvTransposeOptions<N>) -> Conv<N> {
    conv(
        [options.stride, options.padding, options.dilation],
        options.groups,
    )
}

/// Lanework takes the groups of the offsets from their shape, which must therefore agree with Burn's option.
pub(super) fn deformed(
    options: &DeformConvOptions<2>,
    offsets: &Tensor,
    weights: &Tensor,
) -> Result<Conv<2>> {
    let ([height, width], groups) = (last_axes(weights), options.offset_groups);
    if Some(length_along(offsets, 1)) != groups.checked_mul(2 * height * width) {
        let rule = format!(
            "there must be two offsets for each element of a window, in each of {groups} groups"
        );
        return Err(Error::shapes(
            "deform_conv2d",
            offsets.dims(),
            weights.dims(),
            rule,
        ));
    }
    Ok(conv(
        [options.stride, options.padding, options.dilation],
        options.weight_groups,
    ))
}

/// Burn allows any padding, and keeps a last window that lies wholly in it.
pub(super) fn window(
    size: [usize; 2],
    stride: [usize; 2],
    padding: [usize; 2],
    ceil: bool,
) -> Window {
    Window::new(size)
        .stride(stride)
        .padding(padding)
        .ceil(ceil)
        .allow_empty()
}

pub(super) fn interpolation(mode: &InterpolateMode, align_corners: bool) -> Interpolation {
    let filter = match mode {
        InterpolateMode::Nearest => Filter::Nearest,
        InterpolateMode::Bilinear => Filter::Linear,
        InterpolateMode::Bicubic => Filter::Cubic,
        InterpolateMode::Lanczos3 => Filter::Lanczos3,
    };
    filter.align_corners(align_corners)
}

pub(super) fn outside(mode: GridSamplePaddingMode) -> Outside {
    match mode {
        GridSamplePaddingMode::Zeros => Outside::Zeros,
        GridSamplePaddingMode::Border => Outside::Border,
        GridSamplePaddingMode::Reflection => Outside::Reflection,
    }
}

fn conv<const N: usize>([stride, padding, dilation]: [[usize; N]; 3], groups: usize) -> Conv<N> {
    Conv::new()
        .stride(stride)
        .padding(padding)
        .dilation(dilation)
        .groups(groups)
}
