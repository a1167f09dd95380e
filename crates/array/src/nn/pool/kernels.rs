//! The kernels of pooling, on `[planes, rows, columns]`.
//!
//! A gradient is gathered: each element of the input looks for the windows that hold it.

use lanework_lang::prelude::*;

use crate::monoid::{BuiltIn, Monoid, Number};
use crate::nn::window::Span;

/// The most neighbours whose gradients one item finds.
const MAX_CELL: usize = 4;

#[kernel]
pub(super) fn pool<T: Number>(
    at: Item<3>,
    result: &mut View<T, 3>,
    x: &View<T, 3>,
    #[comptime] spans: [Span; 2],
    #[comptime] monoid: BuiltIn<T>,
) {
    let ([plane, row, column], [_, height, width]) = (at.index(), x.shape());
    let mut total = monoid.identity();
    spans[0].each_element(row, height, |down| {
        // Row by row, so that the rounding errors of a large window stay small.
        let mut line = monoid.identity();
        spans[1].each_element(column, width, |across| {
            line = monoid.combine(line, x[[plane, down, across]]);
        });
        total = monoid.combine(total, line);
    });
    result[at] = total;
}

#[kernel]
pub(super) fn find_greatest<T: Number>(
    at: Item<3>,
    result: &mut View<T, 3>,
    indices: &mut View<u32, 3>,
    x: &View<T, 3>,
    #[comptime] spans: [Span; 2],
) {
    let ([plane, row, column], [_, height, width]) = (at.index(), x.shape());
    let (mut greatest, mut index) = (T::LEAST, u32::MAX);
    spans[0].each_element(row, height, |down| {
        spans[1].each_element(column, width, |across| {
            let value = x[[plane, down, across]];
            let is_greater = !greatest.is_missing() & (value.is_missing() | (value > greatest));
            if is_greater | (index == u32::MAX) {
                (greatest, index) = (value, index_of(down, across, width));
            }
        });
    });
    result[at] = greatest;
    indices[at] = if index == u32::MAX { 0 } else { index };
}

/// `x` has the index that each window chose.
#[kernel(float = F)]
pub(super) fn spread_to_greatest<F: Float>(
    at: Item<3>,
    result: &mut View<F, 3>,
    gradient: &View<F, 3>,
    x: &View<u32, 3>,
    #[comptime] spans: [Span; 2],
) {
    spread(at, result, spans, x.shape(), |window, index| {
        let share = gradient[window];
        if x[window] == index { share } else { 0.0 }
    });
}

/// `x` has what each window gives to each of its elements.
#[kernel]
pub(super) fn spread_evenly<F: Float>(
    at: Item<3>,
    result: &mut View<F, 3>,
    x: &View<F, 3>,
    #[comptime] spans: [Span; 2],
) {
    spread(at, result, spans, x.shape(), |window, _| x[window]);
}

/// The columns that an item of a gradient takes. With those of one stride, neighbouring items read neighbouring windows.
#[device]
pub(super) fn cell(span: Span) -> usize {
    if span.stride <= MAX_CELL {
        span.stride
    } else {
        1
    }
}

#[device]
fn index_of(row: usize, column: usize, width: usize) -> u32 {
    row as u32 * width as u32 + column as u32
}

/// Gives each element of the item's cell the sum of its shares, which go by a window and the element's index.
#[device(float = F)]
fn spread<F: Float>(
    at: Item<3>,
    result: &mut View<F, 3>,
    spans: [Span; 2],
    counts: [usize; 3],
    share: impl Fn([usize; 3], u32) -> F,
) {
    let ([plane, row, own], width, [down, across]) = (at.index(), result.shape()[2], spans);
    let (top, columns) = (row + down.padding, cell(across));
    let mut totals = [0.0; MAX_CELL];
    #[unroll]
    for phase in 0..columns {
        let column = own * columns + phase;
        let (whole, left) = if columns == across.stride {
            (own, phase + across.padding)
        } else {
            (0, column + across.padding)
        };
        let (strides, rest) = (whole + left / across.stride, left % across.stride);
        let mut total = 0.0;
        down.each_window(top / down.stride, top % down.stride, counts[1], |i| {
            across.each_window(strides, rest, counts[2], |j| {
                total += share([plane, i, j], index_of(row, column, width));
            });
        });
        totals[phase] = total;
    }
    let mut write = |is_whole: bool| {
        #[unroll]
        for phase in 0..columns {
            if is_whole || own * columns + phase < width {
                result[[plane, row, own * columns + phase]] = totals[phase];
            }
        }
    };
    // With no test between them, the writes of a cell become plain vectors on a CPU.
    if own * columns + columns <= width {
        write(true)
    } else {
        write(false)
    }
}
