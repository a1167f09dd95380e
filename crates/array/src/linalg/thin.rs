//! Products with few rows, whose time is that of reading the right side once.
//!
//! There is a kernel for each way in which that may lie. Both walk a few long *streams* of memory at once, which a CPU fetches
//! ahead better than one, or than many short ones.

use lanework_client::{Buffer, Result};
use lanework_lang::prelude::*;

use super::finish::{Activation, Bias, Term, finished};
use super::product::{Operands, Registers};

/// The items of a group on a GPU.
pub(super) const GPU_ITEMS: usize = 64;

/// The rows of the right side that are read together.
const ROW_STREAMS: usize = 4;

/// The columns of the right side that are read together, unless an item would hold more sums than this.
const COLUMN_STREAMS: usize = 4;
const MAX_SUMS: usize = 16;

/// The sums are cut into parts of at least so many terms, and into no more than so many parts while those are short.
const MIN_DEPTH: usize = 64;
const MAX_DEPTH: usize = 4096;
const PARTS: usize = 16;

/// The bytes of sums that stay in a CPU's first cache beside the streams.
const SUMS_BYTES: usize = 16 << 10;

/// The most terms that an item adds up along a column.
const MAX_TERMS: usize = 1024;

pub(super) fn multiply<T: Term>(c: &mut Buffer<T, 3>, operands: &Operands<T>) -> Result<()> {
    match operands.is_by_columns {
        true => by_columns(c, operands),
        false => by_rows(c, operands),
    }
}

fn by_rows<T: Term>(c: &mut Buffer<T, 3>, operands: &Operands<T>) -> Result<()> {
    let Operands { a, b, finish, .. } = operands;
    let ([batch, m, n], k) = (c.shape(), b.shape()[1]);
    let (items, width, parts) = match Registers::of::<T>(c.device()) {
        Some(registers) => {
            let (items, most) = (registers.lanes.max(8), SUMS_BYTES / T::SCALAR.bytes() / m);
            let width = n.div_ceil(n.div_ceil(most)).next_multiple_of(items);
            (items, width, PARTS)
        }
        None => (GPU_ITEMS, GPU_ITEMS, 4 * PARTS),
    };
    let depth = (k.div_ceil(parts).clamp(MIN_DEPTH, MAX_DEPTH)).next_multiple_of(ROW_STREAMS);
    let parts = k.div_ceil(depth);
    let mut sums = c.device().unwritten([parts, batch, m, n])?;
    b.bind(stream_rows(&mut sums, a, b, depth, width).group([1, 1, items]))?
        .launch_groups(&[batch, parts, n.div_ceil(width)])?;
    finish.add_up(c, &sums)
}

fn by_columns<T: Term>(c: &mut Buffer<T, 3>, operands: &Operands<T>) -> Result<()> {
    let Operands { a, b, finish, .. } = operands;
    let ([batch, m, n], k) = (c.shape(), b.shape()[1]);
    let (items, held) = match Registers::of::<T>(c.device()) {
        Some(registers) => (registers.lanes.max(4), MAX_SUMS.min(registers.count / 2)),
        None => (GPU_ITEMS, MAX_SUMS),
    };
    let rows = match m {
        1 => 1,
        2..=4 => 4,
        _ => held / 2,
    };
    let streams = COLUMN_STREAMS.min(held / rows);
    let lanes = c.device().info().subgroup_size(&[1, 1, items as u32]) as usize;
    let depth = MAX_TERMS * lanes;
    let parts = k.div_ceil(depth);
    finish.in_parts(c, parts, |results, finish| {
        let (bias, along, activation) = (&finish.bias, finish.along, finish.activation);
        let launch = stream_columns(
            results,
            a,
            b,
            bias,
            along,
            depth,
            [rows, streams],
            activation,
        );
        b.bind(launch.group([1, 1, items]))?.launch_groups(&[
            batch,
            parts,
            n.div_ceil(streams * (items / lanes)),
        ])
    })
}

/// A group has `depth` rows of `width` columns, and sweeps along a few rows at a time. Its sums are `[part, batch, m, n]`.
#[kernel]
fn stream_rows<T: Term>(
    at: Item<3>,
    sums: &mut View<T, 4>,
    a: &View<T, 3>,
    x: &View<T, 3>,
    depth: usize,
    width: usize,
) {
    let ([batch, part, block], items) = (at.group(), at.group_size()[2]);
    let ([_, _, m, n], left) = (sums.shape(), batch % a.shape()[0]);
    let (first, end) = (block * width + at.local()[2], n.min((block + 1) * width));
    let (top, bottom) = (part * depth, x.shape()[1].min((part + 1) * depth));
    // The bound lets a GPU do without 64-bit integers.
    let each = (bottom - top).min(depth) / ROW_STREAMS;
    let mut sweep = |k: usize, streams: usize| {
        for column in (first..end).step_by(items) {
            let mut others = [T::ZERO; ROW_STREAMS];
            #[unroll]
            for stream in 0..streams {
                others[stream] = x[[batch, k + stream * each, column]];
            }
            for row in 0..m {
                let place = [part, batch, row, column];
                let mut sum = if k == top { T::ZERO } else { sums[place] };
                #[unroll]
                for stream in 0..streams {
                    sum = sum.plus_product(a[[left, row, k + stream * each]], others[stream]);
                }
                sums[place] = sum;
            }
        }
    };
    for k in top..top + each {
        sweep(k, ROW_STREAMS);
    }
    for k in top + each * ROW_STREAMS..bottom {
        sweep(k, 1);
    }
}

/// A subgroup has `depth` terms of a few columns that are far apart, and the next subgroup has those that follow them.
#[kernel]
fn stream_columns<T: Term>(
    at: Item<3>,
    results: &mut View<T, 4>,
    a: &View<T, 3>,
    x: &View<T, 3>,
    bias: &View<T, 2>,
    along: Bias,
    depth: usize,
    #[comptime] tile: [usize; 2],
    #[comptime] activation: Activation,
) {
    let [rows, streams] = tile;
    let ([batch, part, group], lanes) = (at.group(), at.subgroup_size());
    let ([_, _, m, n], left) = (results.shape(), batch % a.shape()[0]);
    let (first, apart) = (
        group * at.subgroup_count() + at.subgroup_index(),
        n.div_ceil(streams),
    );
    let biases = batch % bias.shape()[0];
    let (start, end) = (part * depth, x.shape()[1].min((part + 1) * depth));
    for top in (0..m).step_by(rows) {
        let mut sums = [T::ZERO; MAX_SUMS];
        for k in (start + at.subgroup_lane()..end).step_by(lanes) {
            #[unroll]
            for stream in 0..streams {
                let other = x[[batch, k, (first + stream * apart).min(n - 1)]];
                #[unroll]
                for row in 0..rows {
                    let sum = &mut sums[row * streams + stream];
                    *sum = sum.plus_product(a[[left, (top + row).min(m - 1), k]], other);
                }
            }
        }
        #[unroll]
        for number in 0..rows * streams {
            sums[number] = at.subgroup_sum(sums[number]);
        }
        // The lanes finish a sum each.
        for mine in (at.subgroup_lane()..rows * streams).step_by(lanes) {
            let mut sum = T::ZERO;
            #[unroll]
            for number in 0..rows * streams {
                sum = if number == mine { sums[number] } else { sum };
            }
            let row = top + mine / streams;
            let column = first + mine % streams * apart;
            if first < apart && row < m && column < n {
                results[[part, batch, row, column]] =
                    finished(sum, [biases, row, column], bias, along, activation);
            }
        }
    }
}
