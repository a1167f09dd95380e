//! How a value between pixels is made of those around it.

use std::f64::consts::PI;

use lanework_lang::prelude::*;

/// How a value between pixels is made of those around it.
#[derive(Clone, Copy, Debug, Data, PartialEq, Eq)]
#[non_exhaustive]
pub enum Filter {
    /// One pixel.
    Nearest,
    /// Two along each axis.
    Linear,
    /// Four, by Keys's cubic with `a = −0.75`.
    Cubic,
    /// Six, by a sinc in a sinc window.
    Lanczos3,
}

/// The options of [`Array::interpolate2d`](crate::Array::interpolate2d), which a [`Filter`] converts to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interpolation {
    pub(super) filter: Filter,
    pub(super) align_corners: bool,
}

impl Filter {
    /// With `true`, an image reaches from the middle of its first pixel to the middle of its last. With `false`, as for a filter by
    /// itself, it reaches to their outer edges.
    pub fn align_corners(self, align_corners: bool) -> Interpolation {
        Interpolation {
            filter: self,
            align_corners,
        }
    }
}

impl From<Filter> for Interpolation {
    fn from(filter: Filter) -> Self {
        filter.align_corners(false)
    }
}

/// The number of pixels that a filter takes along an axis.
#[device]
pub(super) fn taps(filter: Filter) -> usize {
    match filter {
        Filter::Nearest => 1,
        Filter::Linear => 2,
        Filter::Cubic => 4,
        Filter::Lanczos3 => 6,
    }
}

/// The weight of one of those, by how far it is from the point.
#[device(float = F)]
pub(super) fn weight<F: Float>(filter: Filter, distance: F) -> F {
    let d = distance.abs();
    match filter {
        Filter::Nearest => 1.0,
        Filter::Linear => 1.0 - d,
        Filter::Cubic if d <= 1.0 => (1.25 * d - 2.25) * d * d + 1.0,
        Filter::Cubic => -0.75 * (d - 1.0) * (d - 2.0) * (d - 2.0),
        Filter::Lanczos3 => sinc(d) * sinc(d / 3.0),
    }
}

#[device(float = F)]
fn sinc<F: Float>(x: F) -> F {
    let angle = x * PI as F;
    if x < F::EPSILON {
        1.0
    } else if x == x.floor() {
        0.0
    } else {
        angle.sin() / angle
    }
}
