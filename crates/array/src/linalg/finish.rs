//! The types that products are summed in, and what becomes of a finished sum.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use lanework_client::{Buffer, Result};
use lanework_lang::prelude::*;

use super::product::with_dense_rows;
use crate::monoid::Number;
use crate::{Array, Dynamic};

/// A function that a layer applies to each of its results, in the kernel that sums them.
#[derive(Clone, Copy, Data, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Activation {
    /// `x`
    #[default]
    None,
    /// Zero in place of what is negative.
    Relu,
    /// `x · Φ(x)`, with the normal distribution's own `Φ`.
    Gelu,
    /// `x/2 · (1 + tanh(√(2/π) · (x + 0.044715 x³)))`, which GPT-2 takes for [`Activation::Gelu`].
    GeluTanh,
    /// `1 / (1 + e⁻ˣ)`
    Sigmoid,
    /// `x / (1 + e⁻ˣ)`
    Silu,
}

/// Which of the results have an element of the bias each.
#[derive(Clone, Copy, Data, PartialEq)]
pub(super) enum Bias {
    None,
    Rows,
    Columns,
}

/// What becomes of a product's sums.
pub(super) struct Finish<T> {
    /// A row for each matrix of a batch, which repeat if they are fewer.
    pub(super) bias: Array<T>,
    pub(super) along: Bias,
    pub(super) activation: Activation,
}

impl<T: Term> Finish<T> {
    /// A bias has one axis, or a row for each matrix. Without one, an element of `input` stands in for it, and is not read.
    pub(super) fn new(
        input: &Array<T>,
        bias: Option<(Bias, &Array<Dynamic>)>,
        activation: Activation,
    ) -> Result<Self> {
        let (along, bias) = match bias {
            Some((along, bias)) if bias.rank()? == 1 => {
                (along, with_dense_rows(&bias.unsqueeze(0)?)?)
            }
            Some((along, bias)) => (along, with_dense_rows(bias)?),
            None => {
                let raw = input.raw()?;
                let any = raw.view(&[1, 1], &[1, 1], raw.offset())?;
                (Bias::None, Array::of(any))
            }
        };
        Ok(Self {
            bias,
            along,
            activation,
        })
    }

    /// For sums that are only a part of the whole.
    pub(super) fn none(&self) -> Self {
        Self {
            bias: self.bias.clone(),
            along: Bias::None,
            activation: Activation::None,
        }
    }

    /// Fills `c` by a launch that writes `[part, batch, m, n]`. It finishes its sums itself if there is one part.
    pub(super) fn in_parts(
        &self,
        c: &mut Buffer<T, 3>,
        parts: usize,
        launch: impl FnOnce(&mut Buffer<T, 4>, &Self) -> Result<()>,
    ) -> Result<()> {
        let (raw, [batch, m, n]) = (c.raw(), c.shape());
        if parts == 1 {
            let strides = [&[0], raw.strides()].concat();
            let whole = raw.view(&[1, batch, m, n], &strides, raw.offset())?;
            return launch(&mut whole.try_into()?, self);
        }
        let mut sums = c.device().unwritten([parts, batch, m, n])?;
        launch(&mut sums, &self.none())?;
        self.add_up(c, &sums)
    }

    /// Adds up `[part, batch, m, n]` along its first axis, and finishes the sums.
    pub(super) fn add_up(&self, c: &mut Buffer<T, 3>, parts: &Buffer<T, 4>) -> Result<()> {
        add_parts(c, parts, &self.bias, self.along, self.activation).launch_over_output()
    }
}

/// A type that products are summed in.
#[device]
pub(super) trait Term: Number {
    /// `self + a · b`
    fn plus_product(self, a: Self, b: Self) -> Self;

    /// Only floats have activations.
    fn activated(self, activation: Activation) -> Self;
}

macro_rules! integers {
    ($($integer:ident)*) => {$(
        #[device]
        impl Term for $integer {
            fn plus_product(self, a: Self, b: Self) -> Self {
                self.wrapping_add(a.wrapping_mul(b))
            }

            fn activated(self, _activation: Activation) -> Self {
                self
            }
        }
    )*};
}

macro_rules! floats {
    ($($float:ident)*) => {$(
        #[device]
        impl Term for $float {
            fn plus_product(self, a: Self, b: Self) -> Self {
                a.mul_add(b, self)
            }

            fn activated(self, activation: Activation) -> Self {
                activate(self, activation)
            }
        }
    )*};
}

integers!(i32 i64);
floats!(f32 f64);

#[device(float = F)]
fn activate<F: Float + Number>(x: F, activation: Activation) -> F {
    match activation {
        Activation::None => x,
        Activation::Relu => x.greater(0.0),
        Activation::Gelu => 0.5 * x * (1.0 + (x * FRAC_1_SQRT_2 as F).erf()),
        Activation::GeluTanh => {
            let scale = (FRAC_2_SQRT_PI * FRAC_1_SQRT_2) as F;
            0.5 * x * (1.0 + (scale * (x + 0.044715 * x * x * x)).tanh())
        }
        Activation::Sigmoid => 1.0 / (1.0 + (-x).exp()),
        Activation::Silu => x / (1.0 + (-x).exp()),
    }
}

/// The result at `[batch, row, column]`, where the batch is the number of a row of the bias.
#[device]
pub(super) fn finished<T: Term>(
    sum: T,
    place: [usize; 3],
    bias: &View<T, 2>,
    along: Bias,
    activation: Activation,
) -> T {
    let [batch, row, column] = place;
    let biased = match along {
        Bias::None => sum,
        Bias::Rows => sum + bias[[batch, row]],
        Bias::Columns => sum + bias[[batch, column]],
    };
    biased.activated(activation)
}

#[kernel(group = [1, 1, 64])]
fn add_parts<T: Term>(
    at: Item<3>,
    c: &mut View<T, 3>,
    parts: &View<T, 4>,
    bias: &View<T, 2>,
    along: Bias,
    #[comptime] activation: Activation,
) {
    let [batch, row, column] = at.index();
    let mut sum = T::ZERO;
    for part in 0..parts.shape()[0] {
        sum = sum + parts[[part, batch, row, column]];
    }
    let place = [batch % bias.shape()[0], row, column];
    c[at] = finished(sum, place, bias, along, activation);
}
