//! The options of a convolution, and the shapes that they give.

use lanework_client::{Error, Result};
use lanework_lang::prelude::*;

use crate::Activation;
use crate::axes::count;

/// The most axes of a convolution.
pub(super) const AXES: usize = 3;

/// The options of [`Array::conv`](crate::Array::conv) and its kin, along `N` axes: 1, 2 or 3.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Conv<const N: usize> {
    pub(crate) stride: [usize; N],
    pub(crate) padding: [usize; N],
    pub(crate) dilation: [usize; N],
    pub(crate) groups: usize,
    pub(super) activation: Activation,
}

impl<const N: usize> Default for Conv<N> {
    fn default() -> Self {
        Self::new()
    }
}

impl<const N: usize> Conv<N> {
    /// A stride and a dilation of 1, no padding, one group and no activation.
    pub fn new() -> Self {
        const { assert!(N >= 1 && N <= AXES, "a convolution has 1, 2 or 3 axes") };
        Self {
            stride: [1; N],
            padding: [0; N],
            dilation: [1; N],
            groups: 1,
            activation: Activation::None,
        }
    }

    /// Sets how far a window is from the next.
    pub fn stride(self, stride: [usize; N]) -> Self {
        Self { stride, ..self }
    }

    /// Sets the number of zeros beyond each edge.
    pub fn padding(self, padding: [usize; N]) -> Self {
        Self { padding, ..self }
    }

    /// Sets how far apart the elements of a window are.
    pub fn dilation(self, dilation: [usize; N]) -> Self {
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

    pub(super) fn widened(self) -> Conv<AXES> {
        Conv {
            stride: led_by(1, &self.stride),
            padding: led_by(0, &self.padding),
            dilation: led_by(1, &self.dilation),
            groups: self.groups,
            activation: self.activation,
        }
    }

    /// The shape of the result, if the input and the weights fit.
    pub(super) fn result_shape(
        self,
        name: &str,
        input: &[usize],
        weights: &[usize],
    ) -> Result<Vec<usize>> {
        self.check(name, input, weights, "outputs, channels / groups")?;
        let mistake = |rule: &str| Error::shapes(name, input, weights, rule);
        if weights[1].checked_mul(self.groups) != Some(input[1])
            || !weights[0].is_multiple_of(self.groups)
        {
            return Err(mistake(&format!(
                "with {} groups, each must have as many outputs, and the channels that the weights take",
                self.groups
            )));
        }
        let padded: [_; N] =
            std::array::from_fn(|i| input[2 + i].saturating_add(self.padding[i].saturating_mul(2)));
        count(&padded)?;
        let windows = |i: usize| {
            let reach = (weights[2 + i] - 1).checked_mul(self.dilation[i])?;
            Some(padded[i].checked_sub(reach)?.checked_sub(1)? / self.stride[i] + 1)
        };
        let lengths = [Some(input[0]), Some(weights[0])].into_iter();
        (lengths.chain((0..N).map(windows)).collect::<Option<_>>())
            .ok_or_else(|| mistake("the dilated window must fit in the input, with its padding"))
    }

    /// That of a transposed convolution.
    pub(super) fn transposed_shape(
        self,
        name: &str,
        input: &[usize],
        weights: &[usize],
        extra: [usize; N],
    ) -> Result<Vec<usize>> {
        self.check(name, input, weights, "channels, outputs / groups")?;
        let mistake = |rule: &str| Error::shapes(name, input, weights, rule);
        if weights[0] != input[1] || !input[1].is_multiple_of(self.groups) {
            return Err(mistake(&format!(
                "the weights must take all the channels, and each of the {} groups as many",
                self.groups
            )));
        }
        if input[2..].contains(&0) {
            return Err(mistake("an image must not be empty"));
        }
        let padded: [_; N] = std::array::from_fn(|i| {
            let start = (input[2 + i] - 1).saturating_mul(self.stride[i]);
            let reach = (weights[2 + i] - 1).saturating_mul(self.dilation[i]);
            (start.saturating_add(reach).saturating_add(extra[i])).saturating_add(1)
        });
        count(&padded)?;
        let cropped = |i: usize| padded[i].checked_sub(self.padding[i].checked_mul(2)?);
        let lengths = [input[0], weights[1].saturating_mul(self.groups)].map(Some);
        (lengths.into_iter().chain((0..N).map(cropped)))
            .collect::<Option<_>>()
            .ok_or_else(|| mistake("the padding must not take more than the whole result"))
    }

    /// Checks the options and the ranks. `leading` names the first two axes of the weights.
    fn check(self, name: &str, input: &[usize], weights: &[usize], leading: &str) -> Result<()> {
        if [self.stride, self.dilation].as_flattened().contains(&0) || self.groups == 0 {
            return Err(Error::operation(
                format!("`{name}`"),
                format!("there is no {self:?}"),
                "give it a stride, a dilation and a number of groups of at least 1",
            ));
        }
        if input.len() != 2 + N || weights.len() != 2 + N || weights[2..].contains(&0) {
            let axes = ["length", "height, width", "depth, height, width"][N - 1];
            let rule = format!(
                "the input must be [images, channels, {axes}], and the weights [{leading}, {axes}] \
                 with a window that is not empty"
            );
            return Err(Error::shapes(name, input, weights, rule));
        }
        Ok(())
    }
}

/// The elements that a result is made of.
#[derive(Clone, Copy, Data)]
pub(super) struct Window {
    pub(super) size: [usize; AXES],
    pub(super) stride: [usize; AXES],
    pub(super) padding: [usize; AXES],
    pub(super) dilation: [usize; AXES],
}

impl Window {
    /// A stride or a dilation that is never taken may be of any size, and becomes one that cannot overflow.
    pub(super) fn new(input: &[usize], weights: &[usize], options: Conv<AXES>) -> Self {
        let size = [0, 1, 2].map(|i| weights[2 + i]);
        let padded = |i: usize| (input[2 + i] + 2 * options.padding[i]).max(1);
        Self {
            size,
            stride: [0, 1, 2].map(|i| options.stride[i].min(padded(i))),
            padding: options.padding,
            dilation: [0, 1, 2].map(|i| if size[i] == 1 { 1 } else { options.dilation[i] }),
        }
    }

    /// How far the last element along an axis is from the first.
    pub(super) fn reach(self, axis: usize) -> usize {
        (self.size[axis] - 1) * self.dilation[axis]
    }
}

/// The shape of an input, of weights or of a result, along three axes.
pub(super) fn widen(shape: &[usize]) -> [usize; 2 + AXES] {
    let [depth, height, width] = led_by(1, &shape[2..]);
    [shape[0], shape[1], depth, height, width]
}

fn led_by(filler: usize, values: &[usize]) -> [usize; AXES] {
    let mut all = [filler; AXES];
    all[AXES - values.len()..].copy_from_slice(values);
    all
}
