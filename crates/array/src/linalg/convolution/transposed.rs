//! Transposed convolution.

use lanework_client::{Buffer, RawBuffer, Result};
use lanework_lang::prelude::*;

use super::Layer;
use super::options::{AXES, Window, widen};
use crate::kind::widened;
use crate::linalg::finish::{Activation, Bias, Finish, Term, finished};
use crate::linalg::product::Product;
use crate::{Array, Dynamic};

/// The longest stride whose results an item goes through without asking where a row ends.
const SHORT_STRIDE: usize = 16;

impl Layer {
    /// The result, in the type that it was summed in.
    pub(super) fn transposed(&self) -> Result<Array<Dynamic>> {
        let window = Window::new(&self.shape, self.weights.shape()?, self.options);
        match window.stride {
            [1, 1, 1] => self.flipped(window)?.convolved(),
            _ => for_wide_float!(widened(self.x.element()?), T => self.folded::<T>(window))
                .map(Array::of),
        }
    }

    /// Without a stride it is a convolution with a flipped window, and with the padding that the window's reach leaves.
    fn flipped(&self, window: Window) -> Result<Self> {
        let (mut x, mut weights) = (self.x.clone(), self.weights_by_output()?);
        for axis in 0..AXES {
            weights = weights.reverse(3 + axis)?;
            let unused = window.padding[axis].saturating_sub(window.reach(axis));
            x = x.slice(2 + axis, unused.min(x.shape()?[2 + axis])..)?;
        }
        let padding = [0, 1, 2].map(|i| window.reach(i).saturating_sub(window.padding[i]));
        let shape = [&[self.shape[1]], &weights.shape()?[2..]].concat();
        Ok(Self {
            x,
            weights: weights.contiguous()?.reshape(shape)?,
            options: self.options.stride([1; AXES]).padding(padding),
            ..self.clone()
        })
    }

    /// `[groups, outputs / groups, channels / groups]`, and then a window.
    fn weights_by_output(&self) -> Result<Array<Dynamic>> {
        let (shape, groups) = (self.weights.shape()?, self.options.groups);
        let by_group = [&[groups, shape[0] / groups], &shape[1..]].concat();
        self.weights.reshape(by_group)?.swap_axes(1, 2)
    }

    /// A product gives what each element of the input adds to each of its window. Each result then gathers its terms.
    fn folded<T: Term>(&self, window: Window) -> Result<RawBuffer> {
        let [images, outputs, layers, height, width] = self.shape;
        let ([_, channels, input @ ..], groups) = (widen(self.x.shape()?), self.options.groups);
        let (each, elements) = (channels / groups, window.size.iter().product::<usize>());
        let weights = self.weights_by_output()?.permute([0, 1, 3, 4, 5, 2])?;
        let product = Product {
            a: weights.reshape([groups, outputs / groups * elements, each])?,
            b: (self.x).reshape([&[images, groups, each], &input[..]].concat())?,
            groups: [vec![0, 1], vec![2], vec![3, 4, 5]],
            is_transposed: false,
        };
        let shape = [&[images * outputs, elements], &input[..]].concat();
        let terms = Array::<T>::of(product.run(None, Activation::None)?.reshape(&shape)?);
        let bias = self.bias.as_ref().map(|bias| (Bias::Rows, bias));
        let finish = Finish::new(&terms, bias, self.options.activation)?;
        let planes = images * outputs * layers;
        let mut result: Buffer<T, 3> = self.x.device()?.unwritten([planes, height, width])?;
        fold_planes(
            &mut result,
            &terms,
            &finish.bias,
            finish.along,
            layers,
            outputs,
            window,
            finish.activation,
        )
        .launch([planes, height, width.div_ceil(window.stride[2])])?;
        Ok(result.into_raw())
    }
}

/// The index of the input whose flipped window has this element at `step · stride + phase` of the result, and whether there is one.
#[device]
fn source(
    [step, phase]: [usize; 2],
    element: usize,
    length: usize,
    window: Window,
    axis: usize,
) -> (usize, bool) {
    let (stride, dilation) = (window.stride[axis], window.dilation[axis]);
    // Whole strides are added, so that nothing is negative.
    let reach = (window.size[axis] - 1) * dilation;
    let lead = reach.div_ceil(stride);
    let distance = phase + window.padding[axis] + (lead * stride - reach) + element * dilation;
    let index = step + distance / stride;
    let is_one = distance.is_multiple_of(stride) & (index >= lead) & (index < lead + length);
    (index.wrapping_sub(lead), is_one)
}

/// An item has the results of one stride along a row, so that neighbours read neighbouring terms.
#[kernel(group = [1, 16, 16])]
fn fold_planes<T: Term>(
    at: Item<3>,
    result: &mut View<T, 3>,
    terms: &View<T, 5>,
    bias: &View<T, 2>,
    along: Bias,
    layers: usize,
    outputs: usize,
    #[comptime] window: Window,
    #[comptime] activation: Activation,
) {
    let ([plane, row, step], [_, _, depth, height, width]) = (at.index(), terms.shape());
    let (volume, layer, end) = (plane / layers, plane % layers, result.shape()[2]);
    let ([deep, down, across], stride) = (window.size, window.stride[2]);
    let phases = if stride <= SHORT_STRIDE {
        stride
    } else {
        stride.min(end)
    };
    for phase in 0..phases {
        let mut sum = T::ZERO;
        for line in 0..deep * down {
            let (z, has_z) = source([0, layer], line / down, depth, window, 0);
            let (y, has_y) = source([0, row], line % down, height, window, 1);
            if has_z & has_y {
                for element in 0..across {
                    let (x, has_x) = source([step, phase], element, width, window, 2);
                    if has_x {
                        let unflipped = deep * down * across - 1 - (line * across + element);
                        sum = sum + terms[[volume, unflipped, z, y, x]];
                    }
                }
            }
        }
        let column = step * stride + phase;
        if column < end {
            result[[plane, row, column]] =
                finished(sum, [0, volume % outputs, 0], bias, along, activation);
        }
    }
}
