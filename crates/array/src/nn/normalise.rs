//! Softmax and layer norm.
//!
//! A group takes a row through all its steps while that is in the cache. Rows that do not suit a group go by reductions.

use std::ops::RangeInclusive;

use lanework_client::{Buffer, Error, Result};
use lanework_lang::prelude::*;

use crate::axes::axis_of;
use crate::lazy::Fused;
use crate::{Array, Axis, Dynamic, FloatKind, Keep, Kind};

const ITEMS: usize = 64;

/// A shorter row leaves most items idle, and a longer one costs each item's sum too many digits.
const SUITED: RangeInclusive<usize> = ITEMS / 2..=1024 * ITEMS;

impl<T: FloatKind> Array<T> {
    /// `eˣ` over its sum along an axis, without overflow. A line that holds a NaN, or nothing but −∞, becomes NaN.
    pub fn softmax(&self, axis: impl Axis) -> Result<Self> {
        let axis = axis_of("softmax", self.shape()?, axis)?;
        self.dynamic()
            .shares("softmax", axis, false)
            .map(Array::retyped)
    }

    /// The logarithm of [`Array::softmax`], which is finite even where that is zero.
    pub fn log_softmax(&self, axis: impl Axis) -> Result<Self> {
        let axis = axis_of("log_softmax", self.shape()?, axis)?;
        self.dynamic()
            .shares("log_softmax", axis, true)
            .map(Array::retyped)
    }

    /// `(x − mean) / sqrt(variance + epsilon) · weight + bias` along the last axis, whose length the weight and the bias have.
    pub fn layer_norm(
        &self,
        weight: Option<&Self>,
        bias: Option<&Self>,
        epsilon: f64,
    ) -> Result<Self> {
        let factors = [weight, bias].map(|factor| factor.map(Array::dynamic));
        self.dynamic()
            .normalised(factors, epsilon)
            .map(Array::retyped)
    }
}

impl Array<Dynamic> {
    fn shares(&self, name: &str, axis: usize, logarithm: bool) -> Result<Self> {
        let (shape, wide) = (self.shape()?, self.float_type(name)?);
        let result = if shape.contains(&0) {
            self.clone()
        } else if axis + 1 == shape.len() && SUITED.contains(&shape[axis]) {
            for_wide_float!(wide, F => by_rows::<F>(self, |result, x, range| {
                x.bind(softmax(result, x, logarithm))?.launch(&range)
            }))?
        } else {
            let x = self.cast_to(wide);
            let below = &x - x.max(Keep(axis))?;
            let sum = below.exp().sum(Keep(axis))?;
            if logarithm {
                below - sum.ln().eval()?
            } else {
                below.exp() / sum
            }
        };
        Ok(result.cast_to(self.element()?))
    }

    fn normalised(&self, factors: [Option<&Self>; 2], epsilon: f64) -> Result<Self> {
        const NAME: &str = "layer_norm";
        let (shape, wide) = (self.shape()?, self.float_type(NAME)?);
        let length = shape[axis_of(NAME, shape, -1)?];
        for factor in factors.into_iter().flatten() {
            self.check_alike(NAME, factor)?;
            if factor.shape()? != [length] {
                let rule = "a weight or a bias has one axis, as long as the array's last";
                return Err(Error::shapes(NAME, shape, factor.shape()?, rule));
            }
        }
        let [weight, bias] =
            [(factors[0], 1), (factors[1], 0)].map(|(factor, neutral)| match factor {
                Some(factor) => Ok(factor.cast_to(wide)),
                None => Self::zeros_of(self.device()?, length, wide).map(|zeros| zeros + neutral),
            });
        let (weight, bias) = (weight?, bias?);
        let result = if SUITED.contains(&length) {
            for_wide_float!(wide, F => by_rows::<F>(self, |result, x, range| {
                let (weight, bias) = (weight.typed::<F>()?, bias.typed::<F>()?);
                x.bind(layer_norm(result, x, &weight, &bias, epsilon as F))?.launch(&range)
            }))?
        } else {
            let x = self.cast_to(wide);
            let spread = (x.variance(Keep(-1), 0)? + epsilon).sqrt().eval()?;
            (&x - x.mean(Keep(-1))?) / spread * weight + bias
        };
        Ok(result.cast_to(self.element()?))
    }
}

/// Launches a kernel that has a group for each row.
fn by_rows<F: Float + Kind>(
    array: &Array<Dynamic>,
    launch: impl FnOnce(&mut Buffer<F, 2>, &Fused<F, 2>, [usize; 2]) -> Result<()>,
) -> Result<Array<Dynamic>> {
    let axes = Vec::from_iter(0..array.rank()?);
    let x = Fused::new(array, axes.split_at(axes.len() - 1).into())?;
    let mut result = array.device()?.unwritten(x.shape())?;
    launch(&mut result, &x, [x.shape()[0], ITEMS])?;
    Ok(Array::of(result.raw().reshape(array.shape()?)?))
}

/// Visits the item's share of a row. All items make the same rounds but for the last, so those need no mask.
#[device]
fn each_column(me: usize, length: usize, mut visit: impl FnMut(usize)) {
    let whole = length / ITEMS;
    for round in 0..whole {
        visit(round * ITEMS + me);
    }
    if whole * ITEMS + me < length {
        visit(whole * ITEMS + me);
    }
}

#[kernel(group = [1, ITEMS], float = F)]
fn softmax<F: Float>(
    at: Item<2>,
    result: &mut View<F, 2>,
    x: &View<F, 2>,
    #[comptime] logarithm: bool,
) {
    let (row, me, length) = (at.group()[0], at.local()[1], result.shape()[1]);
    let mut top = F::MIN;
    each_column(me, length, |column| {
        let value = x[[row, column]];
        result[[row, column]] = value;
        top = if value > top { value } else { top };
    });
    let (top, mut sum) = (at.group_max(top), 0.0);
    each_column(me, length, |column| {
        let below = result[[row, column]] - top;
        let share = below.exp();
        result[[row, column]] = if logarithm { below } else { share };
        sum += share;
    });
    let sum = at.group_sum(sum);
    let (offset, factor) = (sum.ln(), 1.0 / sum);
    each_column(me, length, |column| match logarithm {
        true => result[[row, column]] -= offset,
        false => result[[row, column]] *= factor,
    });
}

#[kernel(group = [1, ITEMS], float = F)]
fn layer_norm<F: Float>(
    at: Item<2>,
    result: &mut View<F, 2>,
    x: &View<F, 2>,
    weight: &[F],
    bias: &[F],
    epsilon: F,
) {
    let (row, me, length) = (at.group()[0], at.local()[1], result.shape()[1]);
    let mut sum = 0.0;
    each_column(me, length, |column| {
        let value = x[[row, column]];
        result[[row, column]] = value;
        sum += value;
    });
    let (mean, mut gaps, mut squares) = (at.group_sum(sum) / length as F, 0.0, 0.0);
    each_column(me, length, |column| {
        let gap = result[[row, column]] - mean;
        gaps += gap;
        squares += gap * gap;
    });
    // The rounding error of a large mean may exceed the row's spread.
    let error = at.group_sum(gaps) / length as F;
    let variance = at.group_sum(squares) / length as F - error * error;
    let factor = 1.0 / (variance.max(0.0) + epsilon).sqrt();
    each_column(me, length, |column| {
        result[[row, column]] =
            (result[[row, column]] - mean - error) * factor * weight[column] + bias[column];
    });
}
