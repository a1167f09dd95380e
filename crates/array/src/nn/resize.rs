//! Interpolation and adaptive pooling, and their gradients.
//!
//! Each multiplies the last two axes by a banded matrix, one axis after the other. A gradient takes the transposed matrices, which are
//! banded too. The matrices depend only on lengths, and are worked out in `f64` whatever the device has.

use lanework_client::{Error, Result};
use lanework_lang::prelude::*;

use super::filter::{Filter, Interpolation, taps, weight};
use crate::axes::count;
use crate::lines::{Lines, check_countable};
use crate::{Array, Dynamic, FloatKind, Keep};

impl<T: FloatKind> Array<T> {
    /// The last two axes, resized. [`Filter::Nearest`] takes the pixel `⌊index · from / to⌋` however corners are aligned. Beyond an
    /// edge the last pixel is repeated, but Lanczos's filter scales up the weights that lie inside. Nothing is smoothed for shrinking.
    ///
    /// ```
    /// # mod lanework { pub use lanework_array as array; }
    /// use lanework::array::{Array, Filter};
    ///
    /// # let device = lanework_client::Device::new(lanework_check::runtime()?);
    /// let row = Array::upload(&device, [1, 2], &[0.0_f32, 4.0])?;
    /// assert_eq!(row.interpolate2d([1, 4], Filter::Linear)?.to_vec()?, [0.0, 1.0, 3.0, 4.0]);
    /// let aligned = Filter::Linear.align_corners(true);
    /// assert_eq!(row.interpolate2d([1, 3], aligned)?.to_vec()?, [0.0, 2.0, 4.0]);
    /// # Ok::<(), lanework_client::Error>(())
    /// ```
    pub fn interpolate2d(
        &self,
        size: [usize; 2],
        options: impl Into<Interpolation>,
    ) -> Result<Self> {
        let resizing = Resizing::Interpolating(options.into());
        resized(
            "interpolate2d",
            self.dynamic(),
            size,
            resizing,
            Way::Forward,
        )
        .map(Array::retyped)
    }

    /// From the gradient of the result of [`Array::interpolate2d`], that of its input, whose last two axes have this `size`.
    pub fn interpolate2d_gradient(
        &self,
        size: [usize; 2],
        options: impl Into<Interpolation>,
    ) -> Result<Self> {
        let resizing = Resizing::Interpolating(options.into());
        resized(
            "interpolate2d_gradient",
            self.dynamic(),
            size,
            resizing,
            Way::Back,
        )
        .map(Array::retyped)
    }

    /// The means of so many windows along each of the last two axes. Window `i` reaches from `⌊i · from / to⌋` to
    /// `⌈(i + 1) · from / to⌉`.
    pub fn adaptive_mean_pool2d(&self, size: [usize; 2]) -> Result<Self> {
        resized(
            "adaptive_mean_pool2d",
            self.dynamic(),
            size,
            Resizing::Averaging,
            Way::Forward,
        )
        .map(Array::retyped)
    }

    /// From the gradient of the result of [`Array::adaptive_mean_pool2d`], that of its input, whose last two axes have this `size`.
    pub fn adaptive_mean_pool2d_gradient(&self, size: [usize; 2]) -> Result<Self> {
        resized(
            "adaptive_mean_pool2d_gradient",
            self.dynamic(),
            size,
            Resizing::Averaging,
            Way::Back,
        )
        .map(Array::retyped)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Resizing {
    Interpolating(Interpolation),
    Averaging,
}

/// From an input to a result, or from the result's gradient to the input's.
#[derive(Clone, Copy, PartialEq)]
enum Way {
    Forward,
    Back,
}

fn resized(
    name: &str,
    array: &Array<Dynamic>,
    size: [usize; 2],
    resizing: Resizing,
    way: Way,
) -> Result<Array<Dynamic>> {
    let (own, wide, element) = (array.shape()?, array.float_type(name)?, array.element()?);
    let mistake = |rule| Error::shapes(name, own, &size, rule);
    let (planes, &lengths) = (own.split_last_chunk::<2>())
        .ok_or_else(|| mistake("the array must have at least two axes"))?;
    let (from, to) = if way == Way::Forward {
        (lengths, size)
    } else {
        (size, lengths)
    };
    if from.contains(&0) && !to.contains(&0) {
        return Err(mistake("planes with no elements cannot be resized to some"));
    }
    let shape = [planes, &size].concat();
    if count(&shape)? == 0 || own.contains(&0) {
        return Array::zeros_of(array.device()?, shape, element);
    }
    for length in lengths.into_iter().chain(size) {
        check_countable(name, length)?;
    }
    if resizing == Resizing::Averaging && to == [1, 1] {
        let share = || array.cast_to(wide) / (from[0] * from[1]) as f64;
        return match way {
            Way::Forward => array.mean(Keep([-2, -1])),
            Way::Back => share().cast_to(element).broadcast(shape),
        };
    }
    // The last axis needs gathers, so it comes while there are fewer rows.
    let order = if size[0] < lengths[0] { [0, 1] } else { [1, 0] };
    let mut result = array.cast_to(wide);
    for i in order.into_iter().filter(|&i| from[i] != to[i]) {
        let rows = (0..to[i]).map(|index| resizing.row(index, from[i], to[i]));
        let band = match way {
            Way::Forward => Band(rows.collect()),
            Way::Back => Band::transposing(rows, from[i]),
        };
        result = band.applied(&result, planes.len() + i)?;
    }
    Ok(result.cast_to(element))
}

/// The weights of neighbouring elements.
#[derive(Clone, Default)]
struct Row {
    start: usize,
    weights: Vec<f64>,
}

impl Row {
    /// Adds to the weight of an element, which comes no earlier than the first that had one.
    fn add(&mut self, index: usize, weight: f64) {
        if self.weights.is_empty() {
            self.start = index;
        }
        let place = index - self.start;
        self.weights.resize(self.weights.len().max(place + 1), 0.0);
        self.weights[place] += weight;
    }
}

impl Resizing {
    /// What an element is made of, when an axis goes from one length to another.
    fn row(self, index: usize, from: usize, to: usize) -> Row {
        let Self::Interpolating(Interpolation {
            filter,
            align_corners,
        }) = self
        else {
            let (start, end) = (index * from / to, ((index + 1) * from).div_ceil(to));
            let weights = vec![1.0 / (end - start) as f64; end - start];
            return Row { start, weights };
        };
        let (index, from, to) = (index as f64, from as f64, to as f64);
        let point = match filter {
            Filter::Nearest => index * (from / to),
            _ if align_corners => index * ((from - 1.0) / (to - 1.0).max(1.0)),
            _ => (index + 0.5) * (from / to) - 0.5,
        };
        let (first, mut row) = (
            point.floor() - ((taps(filter) - 1) / 2) as f64,
            Row::default(),
        );
        for pixel in (0..taps(filter)).map(|tap| first + tap as f64) {
            let (inside, weight) = (pixel.clamp(0.0, from - 1.0), weight(filter, pixel - point));
            if weight != 0.0 && (inside == pixel || filter != Filter::Lanczos3) {
                row.add(inside as usize, weight);
            }
        }
        let sum: f64 = row.weights.iter().sum();
        row.weights.iter_mut().for_each(|weight| *weight /= sum);
        row
    }
}

/// A banded matrix.
struct Band(Vec<Row>);

impl Band {
    /// The transpose of the one with these rows and so many columns.
    fn transposing(rows: impl Iterator<Item = Row>, columns: usize) -> Self {
        let mut band = vec![Row::default(); columns];
        for (index, row) in rows.enumerate() {
            for (column, weight) in band[row.start..].iter_mut().zip(row.weights) {
                column.add(index, weight);
            }
        }
        Self(band)
    }

    /// Its product with each line along an axis.
    fn applied(&self, array: &Array<Dynamic>, axis: usize) -> Result<Array<Dynamic>> {
        let (lines, device, rows) = (Lines::along(array.shape()?, axis), array.device()?, &self.0);
        let widest = rows.iter().map(|row| row.weights.len()).max().unwrap_or(0);
        let column =
            |tap| (rows.iter()).map(move |row| row.weights.get(tap).copied().unwrap_or(0.0));
        let weights = super::table(array, &[widest, rows.len()], (0..widest).flat_map(column))?;
        let numbers = |of: fn(&Row) -> usize| Vec::from_iter(rows.iter().map(|row| of(row) as u32));
        let starts = device.upload(&numbers(|row| row.start))?;
        let lengths = device.upload(&numbers(|row| row.weights.len()))?;
        let is_last = lines.inner == 1;
        let order = if is_last { [2, 0, 1] } else { [0, 1, 2] };
        let range = order.map(|group| [lines.outer, rows.len(), lines.inner][group]);
        let result = for_wide_float!(array.element()?, F => {
            let (x, weights) = (lines.fused::<F>(array, order)?, weights.typed::<F>()?);
            let mut result = device.unwritten(range)?;
            x.bind(weigh(&mut result, &x, &starts, &lengths, &weights, is_last))?.launch(&range)?;
            result.into_raw()
        });
        result
            .reshape(&lines.shape_with(&[rows.len()]))
            .map(Array::of)
    }
}

/// The band's rows go along the last axis, or else along the middle one.
#[kernel(group = [1, 8, 32], float = F)]
fn weigh<F: Float>(
    at: Item<3>,
    result: &mut View<F, 3>,
    x: &View<F, 3>,
    starts: &[u32],
    lengths: &[u32],
    weights: &View<F, 2>,
    #[comptime] is_last: bool,
) {
    let [a, b, c] = at.index();
    let row = if is_last { c } else { b };
    let (start, length) = (starts[row], lengths[row]);
    let mut total = 0.0;
    // Along the last axis all items make the same rounds, so that they read neighbouring weights.
    for tap in 0..if is_last {
        weights.shape()[0] as u32
    } else {
        length
    } {
        if tap < length {
            let index = (start + tap) as usize;
            let value = x[if is_last {
                [a, b, index]
            } else {
                [a, index, c]
            }];
            total += weights[[tap as usize, row]] * value;
        }
    }
    result[at] = total;
}
