//! The matrix product of a GPU: a group brings slabs of both sides to shared memory, and each item holds a square of sums.

use lanework_client::{Buffer, Result};
use lanework_lang::prelude::*;

use super::finish::{Activation, Bias, Term, finished};
use super::product::Operands;

/// The items along each side of a group, and the terms of each sum in a slab.
const SIDE: usize = 16;

/// The most sums along each side of an item's square.
const MAX_EACH: usize = 8;

/// The fewest groups that keep a large GPU busy.
const ENOUGH_GROUPS: usize = 128;

/// The most terms that one item adds up, and the same where the results are too few to keep a GPU busy.
const DEPTH: usize = 4096;
const SHALLOW: usize = 512;
const FEW_RESULTS: usize = 1 << 16;

/// An item has `each` by `each` sums, which are [`SIDE`] apart.
#[derive(Clone, Copy, Data, Debug, PartialEq)]
pub(super) struct Tile {
    each: usize,
}

impl Tile {
    /// The first is the default: the largest square, if that leaves enough groups.
    pub(super) fn candidates(m: usize, n: usize) -> [Self; 3] {
        let large = MAX_EACH * SIDE;
        let sides = match (m / large) * (n / large) {
            ENOUGH_GROUPS.. => [MAX_EACH, 4, 2],
            _ => [4, 2, MAX_EACH],
        };
        sides.map(|each| Self { each })
    }
}

pub(super) fn multiply<T: Term>(
    c: &mut Buffer<T, 3>,
    operands: &Operands<T>,
    tile: Tile,
) -> Result<()> {
    let Operands { a, b, finish, .. } = operands;
    let ([batch, m, n], side) = (c.shape(), tile.each * SIDE);
    let depth = if c.len() <= FEW_RESULTS {
        SHALLOW
    } else {
        DEPTH
    };
    let (parts, by_columns) = (b.shape()[1].div_ceil(depth), operands.is_by_columns);
    finish.in_parts(c, parts, |results, finish| {
        let (bias, along, activation) = (&finish.bias, finish.along, finish.activation);
        let launch = multiply_tiles(
            results, a, b, bias, along, depth, by_columns, tile, activation,
        )
        .shared_len("lefts", SIDE * (side + 1))
        .shared_len("rights", SIDE * (side + 1));
        b.bind(launch)?
            .launch_groups(&[parts * batch, m.div_ceil(side), n.div_ceil(side)])
    })
}

/// A group has `depth` terms of a tile. Its results are `[part, batch, m, n]`.
#[kernel(group = [1, SIDE, SIDE])]
fn multiply_tiles<T: Term>(
    at: Item<3>,
    results: &mut View<T, 4>,
    a: &View<T, 3>,
    x: &View<T, 3>,
    bias: &View<T, 2>,
    along: Bias,
    depth: usize,
    by_columns: bool,
    #[comptime] tile: Tile,
    #[comptime] activation: Activation,
) {
    // Both go by term, with an odd pitch so that a column lies in many banks.
    let lefts = shared!([T]);
    let rights = shared!([T]);
    let side = tile.each * SIDE;
    let pitch = side + 1;
    let ([matrix, down, across], [_, y, me]) = (at.group(), at.local());
    let [_, batches, m, n] = results.shape();
    let (part, batch) = (matrix / batches, matrix % batches);
    let end = x.shape()[1].min((part + 1) * depth);
    let (left, top, first) = (batch % a.shape()[0], down * side, across * side);
    // Neighbouring items read neighbouring elements.
    let (term, offset) = if by_columns { (me, y) } else { (y, me) };
    let mut sums = [T::ZERO; MAX_EACH * MAX_EACH];
    for start in (part * depth..end).step_by(SIDE) {
        for step in 0..tile.each {
            let (row, column) = (step * SIDE + y, step * SIDE + offset);
            lefts[me * pitch + row] = match top + row < m && start + me < end {
                true => a[[left, top + row, start + me]],
                false => T::ZERO,
            };
            rights[term * pitch + column] = match start + term < end && first + column < n {
                true => x[[batch, start + term, first + column]],
                false => T::ZERO,
            };
        }
        at.barrier();
        for term in 0..SIDE {
            let mut others = [T::ZERO; MAX_EACH];
            #[unroll]
            for column in 0..tile.each {
                others[column] = rights[term * pitch + column * SIDE + me];
            }
            #[unroll]
            for row in 0..tile.each {
                let factor = lefts[term * pitch + row * SIDE + y];
                #[unroll]
                for column in 0..tile.each {
                    let sum = &mut sums[row * tile.each + column];
                    *sum = sum.plus_product(factor, others[column]);
                }
            }
        }
        at.barrier();
    }
    // A copy in memory lets one short loop finish them all.
    let mut stored = [T::ZERO; MAX_EACH * MAX_EACH];
    #[unroll]
    for place in 0..tile.each * tile.each {
        stored[place] = sums[place];
    }
    for number in 0..tile.each * tile.each {
        let row = top + number / tile.each * SIDE + y;
        let column = first + number % tile.each * SIDE + me;
        if row < m && column < n {
            let place = [batch % bias.shape()[0], row, column];
            results[[part, batch, row, column]] =
                finished(stored[number], place, bias, along, activation);
        }
    }
}
