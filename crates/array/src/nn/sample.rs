//! Images, read at points between their pixels.

use lanework_client::{Error, Result};
use lanework_lang::prelude::*;

use super::filter::{Filter, Interpolation, taps, weight};
use crate::axes::count;
use crate::kind::float;
use crate::lines::{check_countable, typed};
use crate::{Array, Dynamic, FloatKind};

/// What [`Array::grid_sample2d`] finds outside an image.
#[derive(Clone, Copy, Debug, Data, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outside {
    /// Zeros.
    Zeros,
    /// The nearest pixel of the edge.
    Border,
    /// The image, mirrored at −1 and at 1.
    Reflection,
}

impl<T: FloatKind> Array<T> {
    /// Reads `[images, channels, height, width]` at the points of a grid of `[images, rows, columns, 2]`, and gives
    /// `[images, channels, rows, columns]`. A point is `x` and then `y`, from −1 at the left or the top to 1.
    ///
    /// [`Filter::Nearest`] rounds halves away from the first pixel. A point that is not finite gives zero, or with
    /// [`Outside::Border`] the pixel in the middle.
    pub fn grid_sample2d(
        &self,
        grid: &Self,
        options: impl Into<Interpolation>,
        outside: Outside,
    ) -> Result<Self> {
        grid_sampled(self.dynamic(), grid.dynamic(), options.into(), outside).map(Array::retyped)
    }
}

fn grid_sampled(
    images: &Array<Dynamic>,
    grid: &Array<Dynamic>,
    options: Interpolation,
    outside: Outside,
) -> Result<Array<Dynamic>> {
    const NAME: &str = "grid_sample2d";
    let wide = images.float_type(NAME)?;
    images.check_alike(NAME, grid)?;
    let (own, other) = (images.shape()?, grid.shape()?);
    let (&[number, channels, height @ (1..), width @ (1..)], &[grids, rows, columns, 2]) =
        (own, other)
    else {
        let rule = "the images must be [images, channels, height, width] with some pixels, and the grid [images, rows, columns, 2]";
        return Err(Error::shapes(NAME, own, other, rule));
    };
    if grids != number {
        return Err(Error::shapes(
            NAME,
            own,
            other,
            "there must be a grid for each image",
        ));
    }
    let shape = [number, channels, rows, columns];
    count(&shape)?;
    let points = grid.cast_to(wide).reshape([number, rows * columns, 2])?;
    let inset = if options.align_corners { 1.0 } else { 0.0 };
    let reading = Reading {
        filter: options.filter,
        outside,
        align_corners: options.align_corners,
    };
    let placing =
        [height, width].map(|length| [inset, 1.0].map(|less| (length as f64 - less) / 2.0));
    let result = reading.sampled(NAME, &images.cast_to(wide), &points.reverse(2)?, placing)?;
    Ok(result.reshape(shape)?.cast_to(images.element()?))
}

/// How an image is read.
#[derive(Clone, Copy, Data)]
pub(super) struct Reading {
    filter: Filter,
    outside: Outside,
    align_corners: bool,
}

impl Reading {
    /// Linearly, with zeros outside.
    pub(super) const PLAIN: Self = Self {
        filter: Filter::Linear,
        outside: Outside::Zeros,
        align_corners: true,
    };

    /// From `[images, channels, height, width]` and `[images, points, 2]` to `[images, channels, points]`. A point is `y` and then `x`,
    /// and `placing` has the factor and the term that take each to pixels.
    pub(super) fn sampled(
        self,
        name: &str,
        images: &Array<Dynamic>,
        points: &Array<Dynamic>,
        placing: [[f64; 2]; 2],
    ) -> Result<Array<Dynamic>> {
        let shape = images.shape()?;
        check_countable(name, shape[2] * shape[3])?;
        let range = [shape[0], shape[1], points.shape()?[1]];
        let result = images.device()?.unwritten_raw(images.element()?, &range)?;
        for_wide_float!(images.element()?, F => {
            let (images, points) = (typed::<F, 4>(images.raw()?)?, typed(points.raw()?)?);
            let placing = placing.map(|axis| axis.map(float::<F>));
            sample(&mut typed(&result)?, &images, &points, placing, self).launch(range)
        })?;
        Ok(Array::of(result))
    }
}

/// The place from 0 to `last` that one beyond them mirrors, or with the edges half a pixel further out.
#[device(float = F)]
fn reflected<F: Float>(place: F, last: F, align_corners: bool) -> F {
    let margin = if align_corners { 0.0 } else { 0.5 };
    let (from_edge, span) = ((place + margin).abs(), last + 2.0 * margin);
    let rest = from_edge % (2.0 * span).max(1.0);
    (span - (rest - span).abs()).max(0.0) - margin
}

/// Visits the index and the weight of each pixel along an axis that a finite place is made of.
#[device(float = F)]
fn each_pixel<F: Float>(
    place: F,
    length: usize,
    reading: Reading,
    mut visit: impl FnMut(usize, F),
) {
    let (filter, last) = (reading.filter, length as u32 as F - 1.0);
    let mirrored = |place: F| match reading.outside {
        Outside::Reflection => reflected(place, last, reading.align_corners),
        _ => place,
    };
    // Further out than a filter reaches, all places are alike.
    let place = mirrored(place).max(-4.0).min(last + 4.0);
    let first = match filter {
        Filter::Nearest => place.round(),
        _ => place.floor() - ((taps(filter) - 1) / 2) as u32 as F,
    };
    let (mut sum, is_scaled) = (0.0, filter == Filter::Lanczos3);
    if is_scaled {
        for tap in 0..taps(filter) as u32 {
            sum += weight(filter, first + tap as F - place);
        }
    }
    for tap in 0..taps(filter) as u32 {
        let pixel = first + tap as F;
        if (reading.outside != Outside::Zeros) | ((pixel >= 0.0) & (pixel <= last)) {
            let (index, share) = (mirrored(pixel) as u32, weight(filter, pixel - place));
            visit(
                index.min(length as u32 - 1) as usize,
                if is_scaled { share / sum } else { share },
            );
        }
    }
}

#[kernel(group = [1, 4, 64], float = F)]
fn sample<F: Float>(
    at: Item<3>,
    result: &mut View<F, 3>,
    images: &View<F, 4>,
    points: &View<F, 3>,
    placing: [[F; 2]; 2],
    #[comptime] reading: Reading,
) {
    let ([image, channel, point], [_, _, height, width]) = (at.index(), images.shape());
    let y = points[[image, point, 0]] * placing[0][0] + placing[0][1];
    let x = points[[image, point, 1]] * placing[1][0] + placing[1][1];
    let mut total = 0.0;
    if y.is_finite() & x.is_finite() {
        each_pixel(y, height, reading, |row, down| {
            let mut line = 0.0;
            each_pixel(x, width, reading, |column, across| {
                line += across * images[[image, channel, row, column]];
            });
            total += down * line;
        });
    } else if reading.outside == Outside::Border {
        total = images[[
            image,
            channel,
            height.saturating_sub(1) / 2,
            width.saturating_sub(1) / 2,
        ]];
    }
    result[at] = total;
}
