//! Deformable convolution.
//!
//! The windows are sampled and stored as channels, which a convolution with windows of one element then weighs. For sampling, the
//! channels that share offsets are an image of their own.

use lanework_client::{Error, Result};
use lanework_lang::prelude::*;

use super::sample::Reading;
use super::window::{Window, Windows};
use crate::lines::typed;
use crate::{Activation, Array, Conv, Dynamic, FloatKind};

/// What [`Array::deform_conv2d_gradients`] gives: the gradient of each argument. That of a bias is a sum of the result's.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeformGradients<T: FloatKind> {
    /// Of the input.
    pub input: Array<T>,
    /// Of the weights.
    pub weights: Array<T>,
    /// Of the offsets.
    pub offsets: Array<T>,
    /// Of the mask, if there is one.
    pub mask: Option<Array<T>>,
}

impl<T: FloatKind> Array<T> {
    /// [`Array::conv`] along two axes, where each element of each window is moved by an offset and read linearly between pixels.
    ///
    /// The offsets are `[images, groups · height · width · 2, rows, columns]`: `y` and then `x`, for each element of a window and each
    /// of some equal groups of channels. These need not be the groups of the weights. A mask has one factor in place of each pair.
    pub fn deform_conv2d(
        &self,
        weights: &Self,
        bias: Option<&Self>,
        offsets: &Self,
        mask: Option<&Self>,
        options: Conv<2>,
    ) -> Result<Self> {
        let arrays = [self, weights, offsets].map(Array::dynamic);
        let problem = Problem::new("deform_conv2d", arrays, mask.map(Array::dynamic), options)?;
        problem.result(bias.map(Array::dynamic)).map(Array::retyped)
    }

    /// The gradients of the arguments of [`Array::deform_conv2d`], from that of its result before any activation.
    pub fn deform_conv2d_gradients(
        &self,
        gradient: &Self,
        weights: &Self,
        offsets: &Self,
        mask: Option<&Self>,
        options: Conv<2>,
    ) -> Result<DeformGradients<T>> {
        let (arrays, options) = (
            [self, weights, offsets].map(Array::dynamic),
            options.activation(Activation::None),
        );
        let problem = Problem::new(
            "deform_conv2d_gradients",
            arrays,
            mask.map(Array::dynamic),
            options,
        )?;
        let [input, weights, offsets, of_mask] =
            problem.gradients(gradient.dynamic())?.map(Array::retyped);
        Ok(DeformGradients {
            input,
            weights,
            offsets,
            mask: mask.and(Some(of_mask)),
        })
    }
}

struct Problem<'a> {
    name: &'a str,
    /// The input, the weights and the offsets.
    given: [&'a Array<Dynamic>; 3],
    windows: Windows,
    /// `[images, channels, height, width]`, with an image for each group of offsets.
    images: Array<Dynamic>,
    /// `[images, points, 2]`, in pixels.
    points: Array<Dynamic>,
    /// `[images, 1, points]`, or a 1.
    mask: Array<Dynamic>,
    /// The weights and the options that take the samples to the result.
    weights: Array<Dynamic>,
    options: Conv<2>,
}

impl<'a> Problem<'a> {
    fn new(
        name: &'a str,
        given: [&'a Array<Dynamic>; 3],
        mask: Option<&Array<Dynamic>>,
        options: Conv<2>,
    ) -> Result<Self> {
        let [x, weights, offsets] = given;
        let wide = x.float_type(name)?;
        for other in [weights, offsets].into_iter().chain(mask) {
            x.check_alike(name, other)?;
        }
        let (own, theirs) = (x.shape()?, weights.shape()?);
        let (&[images, channels, height @ (1..), width @ (1..)], &[outputs, each, tall, broad]) =
            (own, theirs)
        else {
            let rule = "the input must be [images, channels, height, width] with some pixels, and the weights must have four axes";
            return Err(Error::shapes(name, own, theirs, rule));
        };
        if each.checked_mul(options.groups) != Some(channels)
            || !outputs.is_multiple_of(options.groups)
        {
            let rule =
                "each group must have as many outputs, and the channels that the weights take";
            return Err(Error::shapes(name, own, theirs, rule));
        }
        let window = Window::new([tall, broad])
            .stride(options.stride)
            .allow_empty();
        let windows =
            (window.padding(options.padding).dilation(options.dilation)).over(name, own)?;
        let ([rows, columns], area) = (windows.counts, tall * broad);

        let groups = offsets
            .shape()?
            .get(1)
            .map_or(1, |pairs| (pairs / (2 * area)).max(1));
        let with = |numbers: usize| [images, groups * area * numbers, rows, columns];
        if offsets.shape()? != with(2) || !channels.is_multiple_of(groups) {
            let rule = "there must be two offsets for each element of each window, in each of some equal groups of channels";
            return Err(Error::shapes(name, offsets.shape()?, &with(2), rule));
        }
        let (images, points) = (images * groups, area * rows * columns);
        let offsets = offsets.reshape([images, tall, broad, 2, rows, columns])?;
        let offsets = offsets.permute([0, 3, 1, 2, 4, 5])?.cast_to(wide);
        let mask = match mask {
            Some(mask) if mask.shape()? != with(1) => {
                let rule = "the mask must have a factor for each pair of offsets";
                return Err(Error::shapes(name, mask.shape()?, &with(1), rule));
            }
            Some(mask) => mask.reshape([images, 1, points])?.cast_to(wide),
            None => offsets.number(1),
        };
        let [down, across] = [0, 1].map(|axis| unmoved(&windows, axis, &offsets));
        Ok(Self {
            name,
            given,
            windows,
            images: x
                .reshape([images, channels / groups, height, width])?
                .cast_to(wide)
                .eval()?,
            points: (offsets + (down? + across?))
                .reshape([images, 2, points])?
                .transpose()?,
            mask,
            weights: weights.reshape([outputs, each * area, 1, 1])?.cast_to(wide),
            options: options.stride([1; 2]).padding([0; 2]).dilation([1; 2]),
        })
    }

    /// `[images, channels · height · width, rows, columns]`
    fn samples(&self) -> Result<Array<Dynamic>> {
        let samples =
            Reading::PLAIN.sampled(self.name, &self.images, &self.points, [[1.0, 0.0]; 2])?;
        let Windows {
            planes,
            spans,
            counts,
            ..
        } = &self.windows;
        (samples * &self.mask).reshape([
            planes[0],
            planes[1] * spans[0].size * spans[1].size,
            counts[0],
            counts[1],
        ])
    }

    fn result(&self, bias: Option<&Array<Dynamic>>) -> Result<Array<Dynamic>> {
        let bias = bias.map(|bias| self.widened(bias)).transpose()?;
        let result = self
            .samples()?
            .conv(&self.weights, bias.as_ref(), self.options)?;
        Ok(result.cast_to(self.given[0].element()?))
    }

    /// Another argument, in the type of the samples.
    fn widened(&self, other: &Array<Dynamic>) -> Result<Array<Dynamic>> {
        self.given[0].check_alike(self.name, other)?;
        Ok(other.cast_to(self.images.element()?))
    }

    /// Those of the input, the weights, the offsets and the mask.
    fn gradients(&self, gradient: &Array<Dynamic>) -> Result<[Array<Dynamic>; 4]> {
        let (gradient, [rows, columns]) = (self.widened(gradient)?, self.windows.counts);
        let shape = [
            self.windows.planes[0],
            self.weights.shape()?[0],
            rows,
            columns,
        ];
        if gradient.shape()? != shape {
            let rule = "the gradient must have the shape of the convolution's result";
            return Err(Error::shapes(self.name, gradient.shape()?, &shape, rule));
        }
        let weights = self
            .samples()?
            .conv_weight_gradient(&gradient, [1; 2], self.options)?;

        let (device, wide) = (gradient.device()?, gradient.element()?);
        let (&[images, channels, height, width], &[_, points, _]) =
            (self.images.shape()?, self.points.shape()?)
        else {
            unreachable!("they were given these axes");
        };
        let of_samples = gradient.conv_transpose(&self.weights, None, self.options, [0; 2])?;
        let of_samples = of_samples.reshape([images, channels, points])?;
        let mut places = device.unwritten([images, 4, points])?;
        let shares = Array::<Dynamic>::of(device.unwritten_raw(wide, &[images, 4, points])?);
        let slopes = Array::<Dynamic>::of(device.unwritten_raw(wide, &[images, 3, points])?);
        for_wide_float!(wide, F => {
            let (shares, slopes) = (&mut typed::<F, 3>(shares.raw()?)?, &mut typed(slopes.raw()?)?);
            let (planes, at, of_samples) = (typed(self.images.raw()?)?, typed(self.points.raw()?)?, typed(of_samples.raw()?)?);
            corners(&mut places, shares, slopes, &planes, &at, &of_samples).launch([images, points])
        })?;

        // Points may lie anywhere, so this one gradient cannot be gathered. A spare element takes what falls outside.
        let (places, area) = (Array::from(places), height * width);
        let mut input = Array::zeros_of(device, [images, channels, area + 1], wide)?;
        for corner in 0..4 {
            let values = &of_samples * &self.mask * shares.slice(1, corner..=corner)?;
            let places = places
                .slice(1, corner..=corner)?
                .broadcast(values.shape()?)?;
            input = input.scatter_add(2, &places, values)?;
        }
        let pairs = (slopes.slice(1, ..2)? * &self.mask).reshape([
            images,
            2,
            points / (rows * columns),
            rows * columns,
        ])?;
        let [x, given_weights, offsets] = self.given;
        let like = |array: Array<Dynamic>, shape: &[usize]| {
            Ok::<_, Error>(array.reshape(shape)?.cast_to(x.element()?))
        };
        Ok([
            like(input.slice(2, ..area)?, x.shape()?)?,
            like(weights, given_weights.shape()?)?,
            like(pairs.swap_axes(1, 2)?, offsets.shape()?)?,
            like(
                slopes.at(1, 2)?,
                &[shape[0], offsets.shape()?[1] / 2, rows, columns],
            )?,
        ])
    }
}

/// Where the elements of the windows are along one axis, in a shape that broadcasts to `[2, height, width, rows, columns]`.
fn unmoved(windows: &Windows, axis: usize, like: &Array<Dynamic>) -> Result<Array<Dynamic>> {
    let (span, count, mut shape) = (windows.spans[axis], windows.counts[axis], [2, 1, 1, 1, 1]);
    (shape[1 + axis], shape[3 + axis]) = (span.size, count);
    let place = |k: usize| match k / (span.size * count) == axis {
        true => {
            (k % count * span.stride + k / count % span.size * span.dilation) as f64
                - span.padding as f64
        }
        false => 0.0,
    };
    super::table(like, &shape, (0..2 * span.size * count).map(place))
}

/// For each point: the places of the four pixels around it and their shares of it, and the gradients of its `y`, its `x` and its factor.
#[kernel(group = [1, 64], float = F)]
fn corners<F: Float>(
    at: Item<2>,
    places: &mut View<u32, 3>,
    shares: &mut View<F, 3>,
    slopes: &mut View<F, 3>,
    images: &View<F, 4>,
    points: &View<F, 3>,
    gradient: &View<F, 3>,
) {
    let ([image, point], [_, channels, height, width]) = (at.index(), images.shape());
    let (y, x) = (points[[image, point, 0]], points[[image, point, 1]]);
    let (top, left, is_finite) = (y.floor(), x.floor(), y.is_finite() & x.is_finite());
    let (tall, broad) = (height as u32, width as u32);
    let (mut by_y, mut by_x, mut by_factor) = (0.0, 0.0, 0.0);
    for corner in 0..4_u32 {
        let (row, column) = (top + (corner / 2) as F, left + (corner % 2) as F);
        let (down, up) = if corner / 2 == 1 {
            (y - top, 1.0)
        } else {
            (1.0 - (y - top), -1.0)
        };
        let (across, right) = if corner % 2 == 1 {
            (x - left, 1.0)
        } else {
            (1.0 - (x - left), -1.0)
        };
        let (mut place, mut share) = (tall * broad, 0.0);
        if is_finite
            & (row >= 0.0)
            & (column >= 0.0)
            & ((row as u32) < tall)
            & ((column as u32) < broad)
        {
            let (row, column, mut sum) = (row as u32, column as u32, 0.0);
            for channel in 0..channels {
                sum += gradient[[image, channel, point]]
                    * images[[image, channel, row as usize, column as usize]];
            }
            (place, share) = (row * broad + column, down * across);
            by_y += sum * up * across;
            by_x += sum * right * down;
            by_factor += sum * share;
        }
        places[[image, corner as usize, point]] = place;
        shares[[image, corner as usize, point]] = share;
    }
    slopes[[image, 0, point]] = by_y;
    slopes[[image, 1, point]] = by_x;
    slopes[[image, 2, point]] = by_factor;
}
