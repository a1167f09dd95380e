//! The matrix product of a CPU.
//!
//! A group is one vector, and holds a tile of sums in registers. It copies a *block* of the right side's columns to shared memory,
//! which stays in its core's own cache, as *panels* that are as wide as a tile. Then the rows of the left side pass by, read where
//! they lie.

use lanework_client::{Buffer, Result};
use lanework_lang::prelude::*;

use super::finish::{Activation, Bias, Term, finished};
use super::product::{Operands, Registers};

/// The most sums that an item holds.
const MAX_SUMS: usize = 24;

/// The most terms that are summed in one launch.
const DEPTH: usize = 1024;

/// It holds a panel of the widest tile.
const BLOCK_BYTES: usize = 256 << 10;

/// The most rows that pass by one block, so that they are still in the shared cache for the next.
const MAX_BAND: usize = 1024;

/// The fewest rows that repay the packing of a block.
const MIN_BAND: usize = 96;

/// The groups for each thread that even out a launch.
const GROUPS_EACH: usize = 8;

/// The fewest products that repay a group's clearing of its shared memory.
const MIN_WORK: usize = 1 << 20;

/// The sums of a group: `rows` by `vectors · lanes`.
#[derive(Clone, Copy, Data, Debug, PartialEq)]
pub(super) struct Tile {
    rows: usize,
    vectors: usize,
    lanes: usize,
}

impl Tile {
    /// The tiles whose sums take at most three quarters of the registers, which leaves enough for a row of a panel. The first is
    /// the default: six rows, whose addresses stay in registers too, and as wide as `n` columns need.
    pub(super) fn candidates(registers: Registers, n: usize) -> Vec<Self> {
        let lanes = registers.lanes.max(4);
        let sums = (registers.count * 3 / 4 * registers.lanes / lanes).clamp(6, MAX_SUMS);
        let default = (6, (sums / 6).min(n.div_ceil(lanes).next_power_of_two()));
        let others = [(6, 4), (8, 3), (12, 2), (6, 2), (4, 3), (8, 1), (6, 1)].into_iter();
        let others = others.filter(|&other| other != default && other.0 * other.1 <= sums);
        let tile = |(rows, vectors)| Self {
            rows,
            vectors,
            lanes,
        };
        std::iter::once(default).chain(others).map(tile).collect()
    }
}

/// How a launch is cut into *tasks*, each of which multiplies a band of rows by a block. No sum depends on it.
#[derive(Clone, Copy, Data)]
struct Split {
    /// The rows of a band, and the bands of a matrix.
    rows: usize,
    bands: usize,
    /// The panels of a block, and the blocks of a matrix.
    panels: usize,
    blocks: usize,
    /// The elements from one panel to the next.
    pitch: usize,
    /// The tasks of a group.
    each: usize,
}

impl Split {
    /// Halves the largest bands and blocks that fit until each thread has several. It also gives the number of groups.
    fn new(
        shape: [usize; 3],
        depth: usize,
        tile: Tile,
        room: usize,
        threads: usize,
    ) -> (Self, usize) {
        let ([batch, m, n], width) = (shape, tile.vectors * tile.lanes);
        let work = (batch * m * n.next_multiple_of(width)).saturating_mul(depth);
        let wanted = (work / MIN_WORK).clamp(1, GROUPS_EACH * threads.max(1));
        let (mut rows, mut panels) = (MAX_BAND, (room / (depth * width)).max(1));
        loop {
            rows = even_share(m, rows).next_multiple_of(tile.rows);
            panels = even_share(n.div_ceil(width), panels);
            let (bands, blocks) = (m.div_ceil(rows), n.div_ceil(panels * width));
            let tasks = batch * bands * blocks;
            let least = if tasks < threads {
                2 * tile.rows
            } else {
                MIN_BAND
            };
            if tasks < wanted && panels > 1 && 8 * panels * width > rows {
                panels /= 2;
            } else if tasks < wanted && rows >= 2 * least {
                rows = rows.div_ceil(2);
            } else {
                let each = (tasks / (2 * wanted)).max(1);
                let split = Self {
                    rows,
                    bands,
                    panels,
                    blocks,
                    pitch: depth * width,
                    each,
                };
                return (split, tasks.div_ceil(each));
            }
        }
    }
}

/// The length of the fewest equal shares that have at most `most`.
fn even_share(whole: usize, most: usize) -> usize {
    whole.div_ceil(whole.div_ceil(most))
}

pub(super) fn multiply<T: Term>(
    c: &mut Buffer<T, 3>,
    operands: &Operands<T>,
    tile: Tile,
) -> Result<()> {
    let Operands { a, b, finish, .. } = operands;
    let (k, room) = (b.shape()[1], BLOCK_BYTES / T::SCALAR.bytes());
    let depth = even_share(k, DEPTH);
    let (split, groups) = Split::new(c.shape(), depth, tile, room, c.device().info().threads);
    let (unfinished, by_columns) = (finish.none(), operands.is_by_columns);
    for start in (0..k).step_by(depth) {
        let a = &a.slice(2, start..k.min(start + depth))?;
        let finish = if start + depth >= k {
            finish
        } else {
            &unfinished
        };
        let (bias, along, activation) = (&finish.bias, finish.along, finish.activation);
        let launch = multiply_blocks(
            c, a, b, bias, along, start, split, tile, by_columns, activation,
        );
        b.bind(launch.group(tile.lanes).shared_len("block", room))?
            .launch_groups(&[groups])?;
    }
    Ok(())
}

/// `a` has the terms from `start` on. The sums of those before are in `c`.
///
/// An item reads only what it has packed itself, so there is no barrier.
#[kernel]
fn multiply_blocks<T: Term>(
    at: Item,
    c: &mut View<T, 3>,
    a: &View<T, 3>,
    x: &View<T, 3>,
    bias: &View<T, 2>,
    along: Bias,
    start: usize,
    split: Split,
    #[comptime] tile: Tile,
    #[comptime] by_columns: bool,
    #[comptime] activation: Activation,
) {
    let block = shared!([T]);
    let ([batches, m, n], depth) = (c.shape(), a.shape()[2]);
    let (lane, width) = (at.local(), tile.vectors * tile.lanes);
    let tasks = batches * split.bands * split.blocks;
    for task in at.group() * split.each..tasks.min((at.group() + 1) * split.each) {
        let (band, first) = (
            task / split.blocks,
            task % split.blocks * split.panels * width,
        );
        let (batch, band) = (band / split.bands, band % split.bands);
        let panels = split.panels.min((n - first).div_ceil(width));
        let column =
            |panel: usize, vector: usize| first + panel * width + vector * tile.lanes + lane;
        let slot = |panel: usize, k: usize, vector: usize| {
            panel * split.pitch + k * width + vector * tile.lanes + lane
        };

        // Past the last column a block keeps what it had, and those sums are dropped.
        if by_columns {
            for panel in 0..panels {
                for vector in 0..tile.vectors {
                    let column = column(panel, vector);
                    if column < n {
                        for k in 0..depth {
                            block[slot(panel, k, vector)] = x[[batch, start + k, column]];
                        }
                    }
                }
            }
        } else {
            for k in 0..depth {
                for panel in 0..panels {
                    let mut copy = |vector: usize| {
                        block[slot(panel, k, vector)] =
                            x[[batch, start + k, column(panel, vector)]];
                    };
                    // With each index compared, the checks of all can be made once for the group.
                    let mut is_whole = true;
                    #[unroll]
                    for vector in 0..tile.vectors {
                        is_whole &= column(panel, vector) < n;
                    }
                    if is_whole {
                        #[unroll]
                        for vector in 0..tile.vectors {
                            copy(vector);
                        }
                    } else {
                        for vector in 0..tile.vectors - 1 {
                            if column(panel, vector) < n {
                                copy(vector);
                            }
                        }
                    }
                }
            }
        }

        let (left, biases) = (batch % a.shape()[0], batch % bias.shape()[0]);
        let (top, bottom) = (band * split.rows, m.min((band + 1) * split.rows));
        // The rows of a tile are far apart, and the next tile has those that follow them. So each is one long stream.
        let tiles = (bottom - top).div_ceil(tile.rows);
        // One loop over both keeps the rows' addresses from living long, and so in registers.
        for number in 0..tiles * panels {
            let (down, panel) = (number / panels, number % panels);
            let row = |place: usize| top + down + place * tiles;
            // This copy is in memory, so that one short loop finishes them all.
            let mut sums = tile_sums(
                tile,
                depth,
                |place, k| a[[left, row(place).min(m - 1), k]],
                |k, vector| block[slot(panel, k, vector)],
            );
            for place in 0..tile.rows {
                for vector in 0..tile.vectors {
                    let (row, column) = (row(place), column(panel, vector));
                    if row < bottom && column < n {
                        let sum = &mut sums[place * tile.vectors + vector];
                        if start > 0 {
                            *sum = *sum + c[[batch, row, column]];
                        }
                        c[[batch, row, column]] =
                            finished(*sum, [biases, row, column], bias, along, activation);
                    }
                }
            }
        }
    }
}

/// An item's sums, row by row.
#[device]
fn tile_sums<T: Term>(
    tile: Tile,
    depth: usize,
    left: impl Fn(usize, usize) -> T,
    right: impl Fn(usize, usize) -> T,
) -> [T; MAX_SUMS] {
    let mut sums = [T::ZERO; MAX_SUMS];
    for k in 0..depth {
        let mut others = [T::ZERO; MAX_SUMS];
        #[unroll]
        for vector in 0..tile.vectors {
            others[vector] = right(k, vector);
        }
        #[unroll]
        for row in 0..tile.rows {
            let factor = left(row, k);
            #[unroll]
            for vector in 0..tile.vectors {
                let sum = &mut sums[row * tile.vectors + vector];
                *sum = sum.plus_product(factor, others[vector]);
            }
        }
    }
    sums
}
