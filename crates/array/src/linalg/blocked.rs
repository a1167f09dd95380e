//! The matrix product of a CPU.
//!
//! A group is one vector, and holds a tile of sums in registers. It reads the left side where that lies, and the right side from
//! *panels*: copies that are as wide as a tile and have no gaps. A few panels make a *block*, which stays in a core's own cache
//! while all the rows pass by. The host packs as many panels at a time as the shared cache holds.

use lanework_client::{Buffer, Result};
use lanework_lang::prelude::*;

use super::finish::{Activation, Bias, Term, finished};
use super::product::{Operands, Registers};

/// The most sums that an item holds.
const MAX_SUMS: usize = 32;

/// The most terms that are summed in one launch.
const DEPTH: usize = 1024;

const BLOCK_BYTES: usize = 256 << 10;
const PACKED_BYTES: usize = 4 << 20;

/// The sums of a group: `rows` by `vectors · lanes`.
#[derive(Clone, Copy, Data, Debug, PartialEq)]
pub(super) struct Tile {
    rows: usize,
    vectors: usize,
    lanes: usize,
}

impl Tile {
    /// Three quarters of the registers hold sums, which leaves enough for a row of the panel.
    pub(super) fn fitting(registers: Registers) -> Self {
        let lanes = registers.lanes.max(4);
        Self {
            rows: 6,
            vectors: (registers.count / 8 * registers.lanes / lanes).clamp(1, 4),
            lanes,
        }
    }
}

/// The part of the right side that is packed. Each array goes by `[batch, k, n]`.
#[derive(Clone, Copy, Data)]
struct Part {
    start: [usize; 3],
    depth: usize,
    panels: usize,
}

pub(super) fn multiply<T: Term>(
    c: &mut Buffer<T, 3>,
    operands: &Operands<T>,
    tile: Tile,
) -> Result<()> {
    let Operands { a, b, finish, .. } = operands;
    let ([batch, k, n], m, width) = (b.shape(), c.shape()[1], tile.vectors * tile.lanes);
    let depth = even_share(k, DEPTH);
    let fitting = |bytes: usize| (bytes / (depth * width * T::SCALAR.bytes())).max(1);
    let panels = even_share(n.div_ceil(width), fitting(PACKED_BYTES));
    let matrices = even_share(batch, (fitting(PACKED_BYTES) / panels).max(1));
    let block = even_share(panels, fitting(BLOCK_BYTES));
    let run = if operands.is_by_columns { 128 } else { 16 };
    let mut packed = c.device().unwritten(matrices * panels * depth * width)?;
    let unfinished = finish.none();

    let starts = (0..batch).step_by(matrices).flat_map(|matrix| {
        let columns = (0..n).step_by(panels * width);
        columns.flat_map(move |column| (0..k).step_by(depth).map(move |at| [matrix, at, column]))
    });
    for start in starts {
        let matrices = matrices.min(batch - start[0]);
        let part = Part {
            start,
            depth: depth.min(k - start[1]),
            panels: panels.min((n - start[2]).div_ceil(width)),
        };
        b.bind(pack_panels(&mut packed, b, part, run).group([1, 1, width]))?
            .launch_groups(&[matrices, part.depth.div_ceil(run), part.panels])?;
        let is_last = start[1] + part.depth == k;
        let finish = if is_last { finish } else { &unfinished };
        let (bias, along, activation) = (&finish.bias, finish.along, finish.activation);
        multiply_panels(c, a, &packed, bias, along, part, block, tile, activation)
            .group([1, 1, tile.lanes])
            .launch_groups([matrices, part.panels.div_ceil(block), m.div_ceil(tile.rows)])?;
    }
    Ok(())
}

/// The length of the fewest equal shares that have at most `most`.
fn even_share(whole: usize, most: usize) -> usize {
    whole.div_ceil(whole.div_ceil(most))
}

/// A group copies a run of a panel's rows. Past the last column there are zeros.
#[kernel]
fn pack_panels<T: Term>(at: Item<3>, packed: &mut [T], x: &View<T, 3>, part: Part, run: usize) {
    let ([matrix, number, panel], width) = (at.group(), at.group_size()[2]);
    let column = part.start[2] + at.index()[2];
    let top = (matrix * part.panels + panel) * part.depth;
    let (first, end) = (number * run, part.depth.min((number + 1) * run));
    if column < x.shape()[2] {
        for k in first..end {
            packed[(top + k) * width + at.local()[2]] =
                x[[part.start[0] + matrix, part.start[1] + k, column]];
        }
    } else {
        for k in first..end {
            packed[(top + k) * width + at.local()[2]] = T::ZERO;
        }
    }
}

/// A group multiplies a tile's rows by each panel of a block.
#[kernel]
fn multiply_panels<T: Term>(
    at: Item<3>,
    c: &mut View<T, 3>,
    a: &View<T, 3>,
    packed: &[T],
    bias: &View<T, 2>,
    along: Bias,
    part: Part,
    block: usize,
    #[comptime] tile: Tile,
    #[comptime] activation: Activation,
) {
    // With a barrier all groups are whole, so no masked copy of the loops is compiled.
    at.barrier();
    let ([matrix, number, down], lane) = (at.group(), at.local()[2]);
    let ([_, m, n], width) = (c.shape(), tile.vectors * tile.lanes);
    let (batch, top) = (part.start[0] + matrix, down * tile.rows);
    let left = batch % a.shape()[0];
    for panel in number * block..part.panels.min((number + 1) * block) {
        let first = (matrix * part.panels + panel) * part.depth;
        let mut sums = [T::ZERO; MAX_SUMS];
        for k in 0..part.depth {
            #[unroll]
            for row in 0..tile.rows {
                let factor = a[[left, (top + row).min(m - 1), part.start[1] + k]];
                #[unroll]
                for vector in 0..tile.vectors {
                    let other = packed[(first + k) * width + vector * tile.lanes + lane];
                    let sum = &mut sums[row * tile.vectors + vector];
                    *sum = sum.plus_product(factor, other);
                }
            }
        }
        // A copy in memory lets one short loop finish them all.
        let mut stored = [T::ZERO; MAX_SUMS];
        #[unroll]
        for place in 0..tile.rows * tile.vectors {
            stored[place] = sums[place];
        }
        for row in top..m.min(top + tile.rows) {
            for vector in 0..tile.vectors {
                let column = part.start[2] + panel * width + vector * tile.lanes + lane;
                if column < n {
                    let place = [batch, row, column];
                    let mut sum = stored[(row - top) * tile.vectors + vector];
                    if part.start[1] > 0 {
                        sum = sum + c[place];
                    }
                    c[place] = finished(sum, place, bias, along, activation);
                }
            }
        }
    }
}
