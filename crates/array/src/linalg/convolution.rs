//! Convolution along two axes.
//!
//! The weights of each group multiply the matrix that has a column for each window of the input. That matrix is never stored:
//! it is a view whose axes overlap, which the product's kernels read as they pack it. Behind the view is a padded copy of the
//! input for each column of the window, and with a stride for each of its rows too, so that a row of the matrix has no gaps.

use lanework_client::{Buffer, Error, RawBuffer, Result};
use lanework_lang::prelude::*;

use super::finish::{Activation, Bias, Finish, Term, finished};
use super::product::Product;
use crate::axes::count;
use crate::kind::widened;
use crate::lazy::Fused;
use crate::{Array, Dynamic, FloatKind};

/// The options of [`Array::conv2d`]. Each pair goes by height and then width.
#[derive(Clone, Copy, Debug, Data, PartialEq, Eq)]
pub struct Conv2d {
    stride: [usize; 2],
    padding: [usize; 2],
    dilation: [usize; 2],
    groups: usize,
    activation: Activation,
}

impl Default for Conv2d {
    fn default() -> Self {
        Self::new()
    }
}

impl Conv2d {
    /// A stride and a dilation of 1, no padding, one group and no activation.
    pub fn new() -> Self {
        Self {
            stride: [1; 2],
            padding: [0; 2],
            dilation: [1; 2],
            groups: 1,
            activation: Activation::None,
        }
    }

    /// Sets how far a window is from the next.
    pub fn stride(self, stride: [usize; 2]) -> Self {
        Self { stride, ..self }
    }

    /// Sets the number of zeros beyond each edge.
    pub fn padding(self, padding: [usize; 2]) -> Self {
        Self { padding, ..self }
    }

    /// Sets how far apart the elements of a window are.
    pub fn dilation(self, dilation: [usize; 2]) -> Self {
        Self { dilation, ..self }
    }

    /// Cuts the channels of the input and of the result into so many groups. Each of the result's sees only its own.
    pub fn groups(self, groups: usize) -> Self {
        Self { groups, ..self }
    }

    /// Sets what is applied to the results, after the bias.
    pub fn activation(self, activation: Activation) -> Self {
        Self { activation, ..self }
    }

    /// The shape of the result, if the input and the weights fit.
    fn result_shape(self, input: &[usize], weights: &[usize]) -> Result<[usize; 4]> {
        if [self.stride, self.dilation].as_flattened().contains(&0) || self.groups == 0 {
            return Err(Error::operation(
                "`conv2d`",
                format!("there is no {self:?}"),
                "give it a stride, a dilation and a number of groups of at least 1",
            ));
        }
        let mistake = |rule: &str| Error::shapes("conv2d", input, weights, rule);
        let (&[images, channels, _, _], &[outputs, each, (1..), (1..)]) = (input, weights) else {
            return Err(mistake(
                "the input must be [images, channels, height, width], and the weights \
                 [outputs, channels / groups, height, width] with a window that is not empty",
            ));
        };
        if each.checked_mul(self.groups) != Some(channels) || outputs % self.groups != 0 {
            return Err(mistake(&format!(
                "with {} groups, each must have as many outputs, and the channels that the weights take",
                self.groups
            )));
        }
        let padded = [0, 1].map(|i| input[2 + i].saturating_add(self.padding[i].saturating_mul(2)));
        count(&padded)?;
        let windows = |i: usize| {
            let reach = (weights[2 + i] - 1).checked_mul(self.dilation[i])?;
            Some(padded[i].checked_sub(reach)?.checked_sub(1)? / self.stride[i] + 1)
        };
        match (windows(0), windows(1)) {
            (Some(height), Some(width)) => Ok([images, outputs, height, width]),
            _ => Err(mistake(
                "the dilated window must fit in the input, with its padding",
            )),
        }
    }
}

impl<T: FloatKind> Array<T> {
    /// The convolution of a neural network, which does not flip its window. It takes `[images, channels, height, width]` to
    /// `[images, outputs, ..]`, with weights of `[outputs, channels / groups, height, width]` and a bias of `[outputs]`.
    ///
    /// ```
    /// use lanework_array::{Array, Conv2d};
    ///
    /// # let device = lanework_client::Device::new(lanework_check::runtime()?);
    /// let image = Array::<f32>::arange(&device, [1, 1, 3, 3])?;
    /// let ones = Array::filled(&device, [1, 1, 2, 2], 1.0)?;
    /// let sums = image.conv2d(&ones, None, Conv2d::new().stride([2, 2]).padding([1, 1]))?;
    /// assert_eq!(sums.to_vec()?, [0.0, 3.0, 9.0, 24.0]);
    /// # Ok::<(), lanework_client::Error>(())
    /// ```
    pub fn conv2d(&self, weights: &Self, bias: Option<&Self>, options: Conv2d) -> Result<Self> {
        convolve(
            self.dynamic(),
            weights.dynamic(),
            bias.map(Array::dynamic),
            options,
        )
        .map(Array::retyped)
    }
}

fn convolve(
    x: &Array<Dynamic>,
    weights: &Array<Dynamic>,
    bias: Option<&Array<Dynamic>>,
    options: Conv2d,
) -> Result<Array<Dynamic>> {
    let (wide, element) = (x.float_type("conv2d")?, x.element()?);
    x.check_alike("conv2d", weights)?;
    let shape = options.result_shape(x.shape()?, weights.shape()?)?;
    x.check_bias("conv2d", weights.shape()?, shape[1], bias)?;
    if count(&shape)? == 0 {
        return Ok(Array::of(x.device()?.zeros_raw(element, &shape)?));
    }
    if weights.size()? == 0 {
        // With no channels each sum is zero, as it is with one channel of zeros.
        let zeros = |shape: [usize; 4]| x.number(0).broadcast(shape);
        let [images, outputs, height, width] = shape;
        let (x, weights) = (
            zeros([images, 1, height, width])?,
            zeros([outputs, 1, 1, 1])?,
        );
        let options = Conv2d::new().activation(options.activation);
        return convolve(&x, &weights, bias, options);
    }
    let convolution = Convolution {
        x: x.eval()?,
        weights,
        bias,
        shape,
        window: Window::new(x.shape()?, weights.shape()?, options),
        options,
    };
    let result = match weights.shape()?[1] == 1 && shape[1] / options.groups <= FEW_OUTPUTS {
        true => for_wide_float!(wide, T => convolution.directly::<T>()),
        false => convolution.by_product(),
    };
    Ok(Array::<Dynamic>::of(result?.reshape(&shape)?).cast_to(element))
}

/// The most outputs of one channel for which a product is not worth its copies.
const FEW_OUTPUTS: usize = 4;

/// The elements that a result is made of.
#[derive(Clone, Copy, Data)]
struct Window {
    size: [usize; 2],
    stride: [usize; 2],
    padding: [usize; 2],
    dilation: [usize; 2],
}

impl Window {
    /// A stride or a dilation that is never taken may be of any size, and becomes one that cannot overflow.
    fn new(input: &[usize], weights: &[usize], options: Conv2d) -> Self {
        let padded = |i: usize| input[2 + i] + 2 * options.padding[i];
        Self {
            size: [weights[2], weights[3]],
            stride: [0, 1].map(|i| options.stride[i].min(padded(i))),
            padding: options.padding,
            dilation: [0, 1].map(|i| options.dilation[i].min(padded(i))),
        }
    }
}

/// Arguments that fit each other, and are not empty.
struct Convolution<'a> {
    x: Array<Dynamic>,
    weights: &'a Array<Dynamic>,
    bias: Option<&'a Array<Dynamic>>,
    /// That of the result.
    shape: [usize; 4],
    window: Window,
    options: Conv2d,
}

impl Convolution<'_> {
    fn planes<T: Term>(&self) -> Result<Fused<T, 3>> {
        Fused::new(&self.x, [&[0, 1], &[2], &[3]])
    }

    fn directly<T: Term>(&self) -> Result<RawBuffer> {
        let [images, outputs, height, width] = self.shape;
        let (x, weights) = (self.planes::<T>()?, self.weights.cast::<T>().eval()?);
        let bias = self.bias.map(|bias| (Bias::Rows, bias));
        let finish = Finish::new(&weights, bias, self.options.activation)?;
        let mut result = (self.x.device()?).unwritten([images * outputs, height, width])?;
        let launch = convolve_planes(
            &mut result,
            &x,
            &weights,
            &finish.bias,
            finish.along,
            outputs / self.options.groups,
            self.window,
            finish.activation,
        );
        x.bind(launch)?.launch_over_output()?;
        Ok(result.into_raw())
    }

    fn by_product(&self) -> Result<RawBuffer> {
        let (groups, each) = (self.options.groups, self.shape[1] / self.options.groups);
        let product = Product {
            a: (self.weights).reshape([groups, each, self.weights.size()? / self.shape[1]])?,
            b: self.windows()?,
            groups: [vec![0, 1], vec![2, 3, 4], vec![5, 6]],
            is_transposed: false,
        };
        let bias = (self.bias.map(|bias| bias.reshape([groups, each]))).transpose()?;
        let bias = bias.as_ref().map(|bias| (Bias::Rows, bias));
        product.run(bias, self.options.activation)
    }

    /// `[images, groups, channels / groups]`, then the two axes of a window, and then those of the result.
    fn windows(&self) -> Result<Array<Dynamic>> {
        let window = self.window;
        let source = match (window.size[1], window.stride, window.padding) {
            (1, [1, 1], [0, 0]) => self.x.unsqueeze(2)?.unsqueeze(2)?,
            _ => for_wide_float!(widened(self.x.element()?), T => self.shifted_copies::<T>()?),
        };
        let (source, each) = (source.raw()?, self.weights.shape()?[1]);
        let &[image, channel, down, across, row, column] = source.strides() else {
            unreachable!("the copies have six axes")
        };
        let axes = [
            (self.shape[0], image, 1),
            (self.options.groups, channel, each),
            (each, channel, 1),
            match window.stride[0] {
                1 => (window.size[0], row, window.dilation[0]),
                _ => (window.size[0], down, 1),
            },
            (window.size[1], across, 1),
            (self.shape[2], row, 1),
            (self.shape[3], column, 1),
        ];
        let strides = axes.map(|(length, stride, times)| match length {
            1 => 0,
            _ => stride * times as isize,
        });
        let shape = axes.map(|(length, ..)| length);
        Array::from_raw(source.view(&shape, &strides, source.offset())?)
    }

    /// `[images, channels]`, then the copies of a plane along two axes, and then their rows and columns.
    fn shifted_copies<T: Term>(&self) -> Result<Array<Dynamic>> {
        let (x, window) = (self.planes::<T>()?, self.window);
        let [images, _, height, width] = self.shape;
        let (down, rows) = match window.stride[0] {
            1 => (1, height + (window.size[0] - 1) * window.dilation[0]),
            _ => (window.size[0], height),
        };
        let shape = [
            images,
            self.x.shape()?[1],
            down,
            window.size[1],
            rows,
            width,
        ];
        let planes = count(&shape)? / (rows * width);
        let mut copies: Buffer<T, 3> = self.x.device()?.unwritten([planes, rows, width])?;
        x.bind(shift_planes(&mut copies, &x, down, window))?
            .launch_over_output()?;
        Ok(Array::of(copies.raw().reshape(&shape)?))
    }
}

/// An element of the window of a result.
#[device]
fn padded<T: Term>(
    x: &View<T, 3>,
    plane: usize,
    result: [usize; 2],
    element: [usize; 2],
    window: Window,
) -> T {
    let [_, height, width] = x.shape();
    let [top, left] = window.padding;
    let [row, column] =
        [0, 1].map(|i| result[i] * window.stride[i] + element[i] * window.dilation[i]);
    if (row >= top) & (row < top + height) & (column >= left) & (column < left + width) {
        x[[plane, row - top, column - left]]
    } else {
        T::ZERO
    }
}

#[kernel(group = [1, 16, 16])]
fn shift_planes<T: Term>(
    at: Item<3>,
    copies: &mut View<T, 3>,
    x: &View<T, 3>,
    #[comptime] down: usize,
    #[comptime] window: Window,
) {
    let [copy, row, column] = at.index();
    let (shift, plane) = (
        copy % (down * window.size[1]),
        copy / (down * window.size[1]),
    );
    let shift = [shift / window.size[1], shift % window.size[1]];
    copies[at] = padded(x, plane, [row, column], shift, window);
}

/// An item for each result, where each plane of the input gives `each` planes by itself.
#[kernel(group = [1, 16, 16])]
fn convolve_planes<T: Term>(
    at: Item<3>,
    result: &mut View<T, 3>,
    x: &View<T, 3>,
    weights: &View<T, 4>,
    bias: &View<T, 2>,
    along: Bias,
    each: usize,
    #[comptime] window: Window,
    #[comptime] activation: Activation,
) {
    let [plane, row, column] = at.index();
    let (input, output) = (plane / each, plane % weights.shape()[0]);
    let mut sum = T::ZERO;
    for down in 0..window.size[0] {
        for across in 0..window.size[1] {
            let element = padded(x, input, [row, column], [down, across], window);
            sum = sum.plus_product(weights[[output, 0, down, across]], element);
        }
    }
    result[at] = finished(sum, [0, output, 0], bias, along, activation);
}
