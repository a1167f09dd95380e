//! The matrix that has a column for each window of an input.
//!
//! It is never stored: it is a view whose axes overlap, which a product's kernels read as they pack it. Behind the view is a padded
//! copy of the input for each layer and column of the window, and with a stride for each of its rows too, so that a row of the
//! matrix has no gaps.

use lanework_client::{Buffer, Result};
use lanework_lang::prelude::*;

use super::options::{AXES, Window};
use crate::axes::count;
use crate::kind::widened;
use crate::lazy::Fused;
use crate::linalg::finish::Term;
use crate::{Array, Dynamic};

pub(super) struct Windows<'a> {
    /// It is stored, and has five axes.
    x: &'a Array<Dynamic>,
    window: Window,
    groups: usize,
    /// The windows along each axis, which may reach any distance past the input's end.
    counts: [usize; AXES],
}

impl<'a> Windows<'a> {
    pub(super) fn new(
        x: &'a Array<Dynamic>,
        window: Window,
        groups: usize,
        counts: [usize; AXES],
    ) -> Self {
        Self {
            x,
            window,
            groups,
            counts,
        }
    }

    /// `[images, groups]`; then the channels of a group with the layers of a window, its rows and its columns; then the three axes
    /// of the result.
    pub(super) fn view(&self) -> Result<Array<Dynamic>> {
        let (window, input) = (self.window, self.x.shape()?);
        let is_inside = |i: usize| self.counts[i] + window.reach(i) <= input[2 + i];
        let source = match (window.size, window.stride, window.padding) {
            ([1, _, 1], [1, 1, 1], [0, 0, 0]) if (0..AXES).all(is_inside) => {
                self.x.unsqueeze(2)?.unsqueeze(2)?
            }
            _ => for_wide_float!(widened(self.x.element()?), T => self.shifted_copies::<T>()?),
        };
        let source = source.raw()?;
        let &[image, channel, down, across, layer, row, column] = source.strides() else {
            unreachable!("the copies have seven axes")
        };
        let each = source.shape()[1] / self.groups;
        let axes = [
            (input[0], image, 1),
            (self.groups, channel, each),
            (each, channel, 1),
            match window.stride[1] {
                1 => (window.size[1], row, window.dilation[1]),
                _ => (window.size[1], down, 1),
            },
            (window.size[2], across, 1),
            (self.counts[0], layer, 1),
            (self.counts[1], row, 1),
            (self.counts[2], column, 1),
        ];
        let strides = axes.map(|(length, stride, times)| match length {
            1 => 0,
            _ => stride * times as isize,
        });
        let shape = axes.map(|(length, ..)| length);
        Array::from_raw(source.view(&shape, &strides, source.offset())?)
    }

    /// `[images, channels · layers of a window]`, then the copies along two axes, and then their layers, rows and columns.
    fn shifted_copies<T: Term>(&self) -> Result<Array<Dynamic>> {
        let (x, window, input) = (volumes::<T>(self.x)?, self.window, self.x.shape()?);
        let [layers, height, width] = self.counts;
        let (down, rows) = match window.stride[1] {
            1 => (1, height + window.reach(1)),
            _ => (window.size[1], height),
        };
        let channels = input[1] * window.size[0];
        let shape = [
            input[0],
            channels,
            down,
            window.size[2],
            layers,
            rows,
            width,
        ];
        let planes = count(&shape)? / (rows * width);
        let mut copies: Buffer<T, 3> = self.x.device()?.unwritten([planes, rows, width])?;
        x.bind(shift_planes(&mut copies, &x, layers, down, window))?
            .launch_over_output()?;
        Ok(Array::of(copies.raw().reshape(&shape)?))
    }
}

/// An input with its images and channels as one axis.
pub(super) fn volumes<T: Term>(x: &Array<Dynamic>) -> Result<Fused<T, 4>> {
    Fused::new(x, [&[0, 1], &[2], &[3], &[4]])
}

/// An element of the window of a result.
#[device]
pub(super) fn padded<T: Term>(
    x: &View<T, 4>,
    volume: usize,
    result: [usize; AXES],
    element: [usize; AXES],
    window: Window,
) -> T {
    let [_, depth, height, width] = x.shape();
    let [front, top, left] = window.padding;
    let [layer, row, column] =
        [0, 1, 2].map(|i| result[i] * window.stride[i] + element[i] * window.dilation[i]);
    let has_row = (layer >= front) & (layer < front + depth) & (row >= top) & (row < top + height);
    if has_row & (column >= left) & (column < left + width) {
        x[[volume, layer - front, row - top, column - left]]
    } else {
        T::ZERO
    }
}

#[kernel(group = [1, 16, 16])]
fn shift_planes<T: Term>(
    at: Item<3>,
    copies: &mut View<T, 3>,
    x: &View<T, 4>,
    layers: usize,
    #[comptime] down: usize,
    #[comptime] window: Window,
) {
    let ([plane, row, column], [deep, _, across]) = (at.index(), window.size);
    let (copy, layer) = (plane / layers, plane % layers);
    let shift = [
        copy / (down * across) % deep,
        copy / across % down,
        copy % across,
    ];
    let volume = copy / (deep * down * across);
    copies[at] = padded(x, volume, [layer, row, column], shift, window);
}
