//! Convolution along one, two or three axes. The kernels always see three, of which the first may have length 1.

mod direct;
mod options;
mod transposed;
mod windows;

use lanework_client::{Error, Result};

pub use self::options::Conv;
use self::options::{AXES, Window, widen};
use self::windows::Windows;
use super::finish::{Activation, Bias};
use super::product::{Product, Registers};
use crate::axes::count;
use crate::{Array, Dynamic, FloatKind};

/// The most outputs of one channel for which a product is not worth its copies.
const FEW_OUTPUTS: usize = 4;

/// The fewest outputs that repay reading several images as one.
const MANY_OUTPUTS: usize = 64;

impl<T: FloatKind> Array<T> {
    /// The convolution of a neural network, which does not flip its window. It takes `[images, channels, ..]` to
    /// `[images, outputs, ..]`, with weights of `[outputs, channels / groups, ..]` and a bias of `[outputs]`. Each `..` is `N` axes.
    ///
    /// ```
    /// # mod lanework { pub use lanework_array as array; }
    /// use lanework::array::{Array, Conv};
    ///
    /// # let device = lanework_client::Device::new(lanework_check::runtime()?);
    /// let image = Array::<f32>::arange(&device, [1, 1, 3, 3])?;
    /// let ones = Array::filled(&device, [1, 1, 2, 2], 1.0)?;
    /// let sums = image.conv(&ones, None, Conv::new().stride([2, 2]).padding([1, 1]))?;
    /// assert_eq!(sums.to_vec()?, [0.0, 3.0, 9.0, 24.0]);
    /// # Ok::<(), lanework_client::Error>(())
    /// ```
    pub fn conv<const N: usize>(
        &self,
        weights: &Self,
        bias: Option<&Self>,
        options: Conv<N>,
    ) -> Result<Self> {
        let shape = options.result_shape("conv", self.shape()?, weights.shape()?)?;
        let (weights, bias) = (weights.dynamic(), bias.map(Array::dynamic));
        let layer = Layer::new(
            "conv",
            self.dynamic(),
            weights,
            bias,
            &shape,
            options.widened(),
        )?;
        (layer.finished(&shape, Layer::convolved)).map(Array::retyped)
    }

    /// The transpose of [`Array::conv`], which is also the gradient of its input. The weights are
    /// `[channels, outputs / groups, ..]`. Each axis becomes
    /// `(length − 1) · stride + (window − 1) · dilation + 1 − 2 · padding + extra` long.
    pub fn conv_transpose<const N: usize>(
        &self,
        weights: &Self,
        bias: Option<&Self>,
        options: Conv<N>,
        extra: [usize; N],
    ) -> Result<Self> {
        const NAME: &str = "conv_transpose";
        let shape = options.transposed_shape(NAME, self.shape()?, weights.shape()?, extra)?;
        let (weights, bias) = (weights.dynamic(), bias.map(Array::dynamic));
        let layer = Layer::new(
            NAME,
            self.dynamic(),
            weights,
            bias,
            &shape,
            options.widened(),
        )?;
        (layer.finished(&shape, Layer::transposed)).map(Array::retyped)
    }

    /// The gradient of the weights of [`Array::conv`], whose window has this size, from the gradient of its result before any
    /// activation.
    pub fn conv_weight_gradient<const N: usize>(
        &self,
        gradient: &Self,
        size: [usize; N],
        options: Conv<N>,
    ) -> Result<Self> {
        const NAME: &str = "conv_weight_gradient";
        let (input, given) = (self.shape()?, gradient.shape()?);
        let options_of_all = options.widened();
        let [outputs, channels] = [given, input].map(|shape| shape.get(1).copied().unwrap_or(0));
        let each = channels.checked_div(options_of_all.groups).unwrap_or(0);
        let shape = [&[outputs, each], &size[..]].concat();
        let expected = options.result_shape(NAME, input, &shape)?;
        if given != expected {
            let rule = "the gradient must have the shape of the convolution's result";
            return Err(Error::shapes(NAME, given, &expected, rule));
        }
        weight_gradient(
            NAME,
            self.dynamic(),
            gradient.dynamic(),
            &shape,
            options_of_all,
        )
        .map(Array::retyped)
    }
}

/// Arguments that fit each other, along three axes.
#[derive(Clone)]
struct Layer {
    x: Array<Dynamic>,
    weights: Array<Dynamic>,
    bias: Option<Array<Dynamic>>,
    /// That of the result.
    shape: [usize; 2 + AXES],
    options: Conv<AXES>,
}

impl Layer {
    fn new(
        name: &str,
        x: &Array<Dynamic>,
        weights: &Array<Dynamic>,
        bias: Option<&Array<Dynamic>>,
        shape: &[usize],
        options: Conv<AXES>,
    ) -> Result<Self> {
        x.float_type(name)?;
        x.check_alike(name, weights)?;
        x.check_bias(name, weights.shape()?, shape[1], bias)?;
        count(shape)?;
        Ok(Self {
            x: x.eval()?.reshape(widen(x.shape()?))?,
            weights: weights.reshape(widen(weights.shape()?))?,
            bias: bias.cloned(),
            shape: widen(shape),
            options,
        })
    }

    /// The result in the caller's shape and type. `work` gets no empty weights and no empty result.
    fn finished(
        &self,
        shape: &[usize],
        work: fn(&Self) -> Result<Array<Dynamic>>,
    ) -> Result<Array<Dynamic>> {
        let element = self.x.element()?;
        let result = if shape.contains(&0) {
            Array::zeros_of(self.x.device()?, shape, element)?
        } else if self.weights.is_empty()? {
            self.of_zeros()?.convolved()?
        } else {
            work(self)?
        };
        Ok(result.reshape(shape)?.cast_to(element))
    }

    /// With no channels each sum is zero, as it is with one channel of zeros.
    fn of_zeros(&self) -> Result<Self> {
        let [images, outputs, depth, height, width] = self.shape;
        let zero = self.x.number(0);
        Ok(Self {
            x: zero.broadcast([images, 1, depth, height, width])?,
            weights: zero.broadcast([outputs, 1, 1, 1, 1])?,
            options: Conv::new().activation(self.options.activation),
            ..self.clone()
        })
    }

    /// The result, in the type that it was summed in.
    fn convolved(&self) -> Result<Array<Dynamic>> {
        let ([images, outputs, counts @ ..], groups) = (self.shape, self.options.groups);
        let (each, weights) = (outputs / groups, self.weights.shape()?);
        let window = Window::new(self.x.shape()?, weights, self.options);
        if weights[1] == 1 && each <= FEW_OUTPUTS {
            return self.directly(window);
        }
        let joins = images > 1 && each >= MANY_OUTPUTS && self.leaves_lanes_idle()?;
        let product = Product {
            a: (self.weights).reshape([groups, each, self.weights.len()? / outputs])?,
            b: Windows::new(&self.x, window, groups, counts).view()?,
            groups: match joins {
                true => [vec![1], vec![2, 3, 4], vec![0, 5, 6, 7]],
                false => [vec![0, 1], vec![2, 3, 4], vec![5, 6, 7]],
            },
            is_transposed: false,
        };
        let bias = self.bias.as_ref().map(|bias| bias.reshape([groups, each]));
        let bias = bias.transpose()?;
        let bias = bias.as_ref().map(|bias| (Bias::Rows, bias));
        let result = Array::of(product.run(bias, self.options.activation)?);
        match joins {
            true => (result.reshape([&[outputs, images], &counts[..]].concat())?).swap_axes(0, 1),
            false => Ok(result),
        }
    }

    /// Whether an image's results fill the tiles of a product so badly that an eighth of its work would be lost.
    fn leaves_lanes_idle(&self) -> Result<bool> {
        let results: usize = self.shape[2..].iter().product();
        let tile = Registers::of::<f32>(self.x.device()?).map_or(64, |each| 4 * each.lanes);
        Ok(8 * results < 7 * results.next_multiple_of(tile))
    }
}

/// The gradient of the result, times the transposed matrix of windows.
fn weight_gradient(
    name: &str,
    x: &Array<Dynamic>,
    gradient: &Array<Dynamic>,
    shape: &[usize],
    options: Conv<AXES>,
) -> Result<Array<Dynamic>> {
    /// How many times as large as the gradient the products of single images may be.
    const SCRATCH: usize = 4;
    x.float_type(name)?;
    x.check_alike(name, gradient)?;
    if count(shape)? == 0 || gradient.is_empty()? {
        return Array::zeros_of(x.device()?, shape, x.element()?);
    }
    let ([images, outputs, counts @ ..], groups) = (widen(gradient.shape()?), options.groups);
    let (each, results) = (outputs / groups, counts.iter().product::<usize>());
    let x = x.eval()?.reshape(widen(x.shape()?))?;
    let window = Window::new(x.shape()?, &widen(shape), options);
    let gradient = gradient.reshape([images, groups, each, results])?;
    // Small weights give the threads too little to share, unless each image has a product of its own.
    let is_by_image = shape[1..].iter().product::<usize>() <= SCRATCH * results;
    let product = Product {
        a: match is_by_image {
            true => gradient.reshape([images * groups, each, results])?,
            false => (gradient.permute([1, 2, 0, 3])?).reshape([groups, each, images * results])?,
        },
        b: Windows::new(&x, window, groups, counts).view()?,
        groups: match is_by_image {
            true => [vec![0, 1], vec![5, 6, 7], vec![2, 3, 4]],
            false => [vec![1], vec![0, 5, 6, 7], vec![2, 3, 4]],
        },
        is_transposed: false,
    };
    let mut sums = Array::<Dynamic>::of(product.run(None, Activation::None)?);
    if is_by_image && images > 1 {
        sums = sums.reshape([images, count(shape)?])?.sum(0)?;
    }
    Ok(sums.reshape(shape)?.cast_to(x.element()?))
}
