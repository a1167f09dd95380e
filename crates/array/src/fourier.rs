//! The discrete Fourier transform of real lines.
//!
//! Complex lines are kept as `[2, length, lines]`, the real parts first, so that neighbouring items take neighbouring lines. A length
//! that is a power of two goes by Stockham's passes. Any other becomes a convolution of such a length, by Bluestein's chirp.

use std::f64::consts::FRAC_PI_2;

use lanework_client::{Error, Result};
use lanework_lang::Complex;
use lanework_lang::prelude::*;

use crate::axes::{axis_of, count};
use crate::lines::{Lines, typed};
use crate::{Array, Axis, Dynamic, FloatKind};

/// The longest transform, whose convolution a `u32` can still index.
const MAX_LENGTH: usize = 1 << 30;

/// With fewer elements than this in a row, neighbouring items take neighbouring frequencies instead.
const SHORT: usize = 16;

impl<T: FloatKind> Array<T> {
    /// The real and the imaginary parts of `Σ xⱼ · exp(−2πi · jk / length)` along an axis, for `k` from 0 to `length / 2`. The
    /// lines are first cut or filled with zeros to `length`, which may be any number. The time grows as `length · log(length)`.
    ///
    /// ```
    /// # mod lanework { pub use lanework_array as array; }
    /// use lanework::array::Array;
    ///
    /// # let device = lanework_client::Device::new(lanework_check::runtime()?);
    /// let signal = Array::upload(&device, 4, &[1.0_f32, 2.0, 3.0, 4.0])?;
    /// let (real, imaginary) = signal.rfft(0, 4)?;
    /// assert_eq!((real.to_vec()?, imaginary.to_vec()?), (vec![10.0, -2.0, -2.0], vec![0.0, 2.0, 0.0]));
    /// assert_eq!(real.irfft(&imaginary, 0, 4)?.to_vec()?, signal.to_vec()?);
    /// # Ok::<(), lanework_client::Error>(())
    /// ```
    pub fn rfft(&self, axis: impl Axis, length: usize) -> Result<(Self, Self)> {
        let [real, imaginary] = spectrum(self.dynamic(), axis.number(), length)?;
        Ok((real.retyped(), imaginary.retyped()))
    }

    /// The lines of a length whose [`Array::rfft`] has these real parts and these imaginary ones. Frequencies that are missing are
    /// zero. Those beyond `length / 2` are passed over, as are the imaginary parts that real lines cannot have.
    pub fn irfft(&self, imaginary: &Self, axis: impl Axis, length: usize) -> Result<Self> {
        signal([self, imaginary].map(Array::dynamic), axis.number(), length).map(Array::retyped)
    }
}

fn spectrum(signal: &Array<Dynamic>, axis: isize, length: usize) -> Result<[Array<Dynamic>; 2]> {
    let problem = Problem::new("rfft", signal, axis, length)?;
    let mut lines = problem.zeros(length)?;
    put(&mut lines, 0, 0, &problem.columns(signal, length)?)?;
    let half = transformed(&lines)?.slice(1, ..=length / 2)?;
    Ok([
        problem.result(&half.at(0, 0)?)?,
        problem.result(&half.at(0, 1)?)?,
    ])
}

fn signal(parts: [&Array<Dynamic>; 2], axis: isize, length: usize) -> Result<Array<Dynamic>> {
    const NAME: &str = "irfft";
    let [real, imaginary] = parts;
    real.check_alike(NAME, imaginary)?;
    if real.shape()? != imaginary.shape()? {
        let rule = "the real and the imaginary parts must have one shape";
        return Err(Error::shapes(NAME, real.shape()?, imaginary.shape()?, rule));
    }
    let problem = Problem::new(NAME, real, axis, length)?;
    // The result is the real part of the conjugate's transform. All frequencies but 0 and `length / 2` stand for their mirrors too.
    let mut lines = problem.zeros(length)?;
    let (real, imaginary) = (
        problem.columns(real, length / 2 + 1)?,
        problem.columns(imaginary, length.div_ceil(2))?,
    );
    put(&mut lines, 0, 0, &real)?;
    let end = imaginary.shape()?[0];
    if end > 1 {
        put(&mut lines, 0, 1, &(real.slice(0, 1..end)? * 2))?;
        put(&mut lines, 1, 1, &(imaginary.slice(0, 1..end)? * -2))?;
    }
    problem.result(&(transformed(&lines)?.at(0, 0)? / length as f64))
}

/// The lines of an array that are transformed.
struct Problem<'a> {
    array: &'a Array<Dynamic>,
    wide: lanework_ir::Scalar,
    lines: Lines<'a>,
}

impl<'a> Problem<'a> {
    fn new(name: &str, array: &'a Array<Dynamic>, axis: isize, length: usize) -> Result<Self> {
        let (shape, wide) = (array.shape()?, array.float_type(name)?);
        let lines = Lines::along(shape, axis_of(name, shape, axis)?);
        if !(1..=MAX_LENGTH).contains(&length) {
            return Err(Error::operation(
                format!("`{name}`"),
                format!("there is no transform of length {length}"),
                format!("give it a length from 1 to {MAX_LENGTH}"),
            ));
        }
        count(&lines.shape_with(&[length]))?;
        Ok(Self { array, wide, lines })
    }

    fn zeros(&self, length: usize) -> Result<Array<Dynamic>> {
        let shape = [2, length, self.lines.outer * self.lines.inner];
        Array::zeros_of(self.array.device()?, shape, self.wide)
    }

    /// The first elements of each line of an array of this shape, as `[elements, lines]`.
    fn columns(&self, array: &Array<Dynamic>, most: usize) -> Result<Array<Dynamic>> {
        let [outer, length, inner] = self.lines.dims();
        let kept = array
            .reshape(self.lines.dims())?
            .slice(1, ..length.min(most))?;
        let columns = kept
            .swap_axes(0, 1)?
            .reshape([length.min(most), outer * inner])?;
        Ok(columns.cast_to(self.wide))
    }

    /// From `[elements, lines]` back to the array's axes and type.
    fn result(&self, columns: &Array<Dynamic>) -> Result<Array<Dynamic>> {
        let (lines, length) = (self.lines, columns.shape()?[0]);
        let result = columns
            .reshape([length, lines.outer, lines.inner])?
            .swap_axes(0, 1)?;
        let result = result.contiguous()?.reshape(lines.shape_with(&[length]))?;
        Ok(result.cast_to(self.array.element()?))
    }
}

/// Sets the real or the imaginary part of some elements of complex lines, from `start` on.
fn put(
    lines: &mut Array<Dynamic>,
    part: usize,
    start: usize,
    values: &Array<Dynamic>,
) -> Result<()> {
    lines.assign(&[part..part + 1, start..start + values.shape()?[0]], values)
}

/// The transform of complex lines.
fn transformed(lines: &Array<Dynamic>) -> Result<Array<Dynamic>> {
    let length = lines.shape()?[1];
    if lines.is_empty()? {
        return Ok(lines.clone());
    }
    if length.is_power_of_two() {
        return by_passes(lines);
    }
    // Since 2jk = j² + k² − (k − j)², the sum is a convolution with the conjugate of the chirp exp(−πi · j² / length).
    let squares = Vec::from_iter((0..length as u64).map(|j| (j * j % (2 * length as u64)) as u32));
    let chirp = roots(
        &Array::upload(lines.device()?, length, &squares)?,
        2 * length,
        lines,
    )?
    .unsqueeze(2)?;
    let long = (2 * length - 1).next_power_of_two();
    let filled = |part: &Array<Dynamic>| {
        let mut whole =
            Array::zeros_of(part.device()?, [2, long, part.shape()?[2]], part.element()?)?;
        whole.assign(&[0..2, 0..length], part).map(|()| whole)
    };
    // With its parts exchanged a number is its conjugate times i, so exchanging them before and after a transform inverts it.
    let exchanged = |lines: Array<Dynamic>| lines.reverse(0);
    let conjugate = Array::stack(&[chirp.at(0, 0)?, -chirp.at(0, 1)?], 0)?;
    let mut filter = filled(&conjugate)?;
    filter.assign(
        &[0..2, long + 1 - length..long],
        conjugate.slice(1, 1..)?.reverse(1)?,
    )?;
    let filter = by_passes(&filter)? / long as f64;
    let spectrum = product(&by_passes(&filled(&product(lines, &chirp)?)?)?, &filter)?;
    let convolution = exchanged(by_passes(&exchanged(spectrum)?)?)?;
    product(&convolution.slice(1, ..length)?, &chirp)
}

fn product(a: &Array<Dynamic>, b: &Array<Dynamic>) -> Result<Array<Dynamic>> {
    let [a, i, b, j] = [a.at(0, 0)?, a.at(0, 1)?, b.at(0, 0)?, b.at(0, 1)?];
    Array::stack(&[&a * &b - &i * &j, &a * &j + &i * &b], 0)
}

/// `exp(−2πi · step / steps)` for each step, as `[2, steps]` in the type of another array.
fn roots(step: &Array<u32>, steps: usize, like: &Array<Dynamic>) -> Result<Array<Dynamic>> {
    let result = like
        .device()?
        .unwritten_raw(like.element()?, &[2, step.len()?])?;
    for_wide_float!(like.element()?, F => {
        turn(&mut typed::<F, 2>(&result)?, step, steps as u32).launch(step.len()?)
    })?;
    Ok(Array::of(result))
}

/// [`transformed`], for a length that is a power of two.
fn by_passes(lines: &Array<Dynamic>) -> Result<Array<Dynamic>> {
    let (shape, device, element) = (lines.shape()?, lines.device()?, lines.element()?);
    let length = shape[1];
    let roots = roots(&Array::arange(device, length)?, length, lines)?;
    let (mut done, mut latest) = (1, lines.clone());
    while done < length {
        let radix = if (length / done).ilog2() % 2 == 0 {
            4
        } else {
            2
        };
        let left = length / done / radix;
        let row = left * shape[2];
        let x = latest.reshape([2, done, radix, row])?;
        let result = device.unwritten_raw(element, &[2, radix, done, row])?;
        let is_across = row < SHORT && done > row;
        let range = if is_across { [row, done] } else { [done, row] };
        for_wide_float!(element, F => {
            let (x, roots) = (typed::<F, 4>(x.raw()?)?, typed(roots.raw()?)?);
            pass(&mut typed(&result)?, &x, &roots, left, radix, is_across).launch(range)
        })?;
        (done, latest) = (done * radix, Array::of(result));
    }
    latest.reshape(shape)
}

/// Whole quarters of a turn are taken out first, which makes them exact.
#[kernel(group = 64, float = F)]
fn turn<F: Float>(at: Item, result: &mut View<F, 2>, step: &[u32], steps: u32) {
    let quarters = step[at] as F / steps as F * 4.0;
    let whole = (quarters + 0.5) as u32;
    let (sin, cos) = ((quarters - whole as F) * FRAC_PI_2 as F).sin_cos();
    let (re, im) = if whole % 2 == 0 {
        (cos, -sin)
    } else {
        (-sin, -cos)
    };
    let sign = if whole % 4 < 2 { 1.0 } else { -1.0 };
    result[[0, at.index()]] = re * sign;
    result[[1, at.index()]] = im * sign;
}

/// `x` is `[2, frequency, part, row]`: the transforms of `radix` interleaved parts of each of a row's lines. They are joined into one
/// with `radix` times the frequencies.
#[kernel(group = [4, 64])]
fn pass<F: Float>(
    at: Item<2>,
    result: &mut View<F, 4>,
    x: &View<F, 4>,
    roots: &View<F, 2>,
    root_step: usize,
    #[comptime] radix: usize,
    #[comptime] is_across: bool,
) {
    let [first, second] = at.index();
    let (frequency, line) = if is_across {
        (second, first)
    } else {
        (first, second)
    };
    let read =
        |part: usize| Complex::new(x[[0, frequency, part, line]], x[[1, frequency, part, line]]);
    let turned = |part: usize| {
        let root = part * frequency * root_step;
        read(part) * Complex::new(roots[[0, root]], roots[[1, root]])
    };
    let mut write = |part: usize, value: Complex<F>| {
        result[[0, part, frequency, line]] = value.re;
        result[[1, part, frequency, line]] = value.im;
    };
    let (a, b) = (read(0), turned(1));
    if radix == 2 {
        write(0, a + b);
        write(1, a - b);
    } else {
        let (c, d) = (turned(2), turned(3));
        let quarter = Complex::new(b.im - d.im, d.re - b.re);
        write(0, (a + c) + (b + d));
        write(1, (a - c) + quarter);
        write(2, (a + c) - (b + d));
        write(3, (a - c) - quarter);
    }
}
