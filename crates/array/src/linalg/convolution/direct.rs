//! Depthwise convolution, with an item for each result.

use lanework_client::{RawBuffer, Result};
use lanework_lang::prelude::*;

use super::Layer;
use super::options::Window;
use super::windows::{padded, volumes};
use crate::kind::widened;
use crate::linalg::finish::{Activation, Bias, Finish, Term, finished};
use crate::{Array, Dynamic};

impl Layer {
    pub(super) fn directly(&self, window: Window) -> Result<Array<Dynamic>> {
        for_wide_float!(widened(self.x.element()?), T => self.directly_as::<T>(window))
            .map(Array::of)
    }

    fn directly_as<T: Term>(&self, window: Window) -> Result<RawBuffer> {
        let [images, outputs, layers, height, width] = self.shape;
        let (x, weights) = (volumes::<T>(&self.x)?, self.weights.cast::<T>().eval()?);
        let bias = self.bias.as_ref().map(|bias| (Bias::Rows, bias));
        let finish = Finish::new(&weights, bias, self.options.activation)?;
        let planes = images * outputs * layers;
        let mut result = self.x.device()?.unwritten([planes, height, width])?;
        let launch = convolve_planes(
            &mut result,
            &x,
            &weights,
            &finish.bias,
            finish.along,
            layers,
            outputs / self.options.groups,
            window,
            finish.activation,
        );
        x.bind(launch)?.launch_over_output()?;
        Ok(result.into_raw())
    }
}

/// Each channel of the input gives `each` outputs by itself.
#[kernel(group = [1, 16, 16])]
fn convolve_planes<T: Term>(
    at: Item<3>,
    result: &mut View<T, 3>,
    x: &View<T, 4>,
    weights: &View<T, 5>,
    bias: &View<T, 2>,
    along: Bias,
    layers: usize,
    each: usize,
    #[comptime] window: Window,
    #[comptime] activation: Activation,
) {
    let [plane, row, column] = at.index();
    let (volume, place) = (plane / layers, [plane % layers, row, column]);
    let (input, output) = (volume / each, volume % weights.shape()[0]);
    let mut sum = T::ZERO;
    for deep in 0..window.size[0] {
        for down in 0..window.size[1] {
            for across in 0..window.size[2] {
                let element = padded(x, input, place, [deep, down, across], window);
                sum = sum.plus_product(weights[[output, 0, deep, down, across]], element);
            }
        }
    }
    result[at] = finished(sum, [0, output, 0], bias, along, activation);
}
