//! The two kernels of a reduction.
//!
//! Both take `x` as `[outer, reduced, inner]`, cut the middle axis into chunks, and give a result for each chunk. Which elements
//! are combined in which order depends on the shape and the number of items alone.

use lanework_lang::prelude::*;

use super::reducers::Reducer;

/// The items of a group. On a CPU those that share a row are one vector instead, so that it walks the row once.
pub(super) const ITEMS: usize = 64;
pub(super) const CPU_ITEMS: usize = 16;

/// An item combines so many states, and then those results, so that a sum's rounding errors grow slowly.
const BLOCK: usize = 64;

/// A CPU takes a while to see that elements are read in order, so shorter runs than this are not worth a start of their own.
const LONG_RUN: usize = 8192;

/// Combines the states of the indices `0..count`.
#[device]
fn fold<R: Reducer>(
    reducer: R,
    count: usize,
    unrolls: bool,
    state: impl Fn(usize) -> R::State,
) -> R::State {
    let mut total = reducer.empty();
    for start in (0..count).step_by(BLOCK) {
        let mut block = reducer.empty();
        // LLVM unrolls only the first form, and only the second lets a GPU do without 64-bit integers.
        let (base, steps) = match unrolls {
            true => (start, 0..BLOCK.min(count - start)),
            false => (0, start..count.min(start + BLOCK)),
        };
        for k in steps {
            block = reducer.merge(block, state(base + k));
        }
        total = reducer.merge(total, block);
    }
    total
}

/// An item for each result. Neighbours differ along the inner axis.
#[kernel(group = [1, 1, ITEMS])]
pub(super) fn reduce_columns<R: Reducer>(
    at: Item<3>,
    results: &mut View<R::Output, 3>,
    x: &View<R::Input, 3>,
    chunk: usize,
    count: usize,
    #[comptime] reducer: R,
) {
    let [outer, part, inner] = at.index();
    let first = part * chunk;
    let length = chunk.min(x.shape()[1] - first);
    let state = fold(reducer, length, false, |k| {
        reducer.lift(x[[outer, first + k, inner]], first + k)
    });
    results[at] = reducer.finish(state, count);
}

/// A group of `items` for each result, where the inner axis has length 1. Neighbours share a chunk.
#[kernel]
pub(super) fn reduce_rows<R: Reducer>(
    at: Item<3>,
    results: &mut View<R::Output, 3>,
    x: &View<R::Input, 3>,
    chunk: usize,
    count: usize,
    #[comptime] items: usize,
    #[comptime] reducer: R,
) {
    let states = shared!([R::State; ITEMS]);
    let ([outer, part, _], me) = (at.group(), at.local()[2]);
    let first = part * chunk;
    let lifted = |index| reducer.lift(x[[outer, first + index, 0]], first + index);
    let length = chunk.min(x.shape()[1] - first);
    states[me] = if R::KEEPS_ORDER {
        // The tree below pairs the items that differ in their highest bit first. In the order of the reversed bits those are neighbours.
        let turn = ((me as u32).reverse_bits() >> (u32::BITS - items.ilog2())) as usize;
        let (each, rest) = (length / items, length % items);
        let start = turn * each + turn.min(rest);
        let state = fold(reducer, each, false, |k| lifted(start + k));
        if turn < rest {
            reducer.merge(state, lifted(start + each))
        } else {
            state
        }
    } else {
        // Pairs halve the chain of operations that wait for each other. From two halves they also keep more reads under way.
        let rounds = length / (2 * items);
        let half = rounds * items;
        let (step, gap) = if half < LONG_RUN {
            (2 * items, items)
        } else {
            (items, half)
        };
        let pair = |k: usize| reducer.merge(lifted(k * step + me), lifted(gap + k * step + me));
        let mut state = fold(reducer, rounds, items == CPU_ITEMS, pair);
        for start in (2 * half..length).step_by(items) {
            if start + me < length {
                state = reducer.merge(state, lifted(start + me));
            }
        }
        state
    };
    #[unroll]
    for level in (0..items.ilog2()).rev() {
        at.barrier();
        if me < 1 << level {
            states[me] = reducer.merge(states[me], states[me + (1 << level)]);
        }
    }
    if me == 0 {
        results[[outer, part, 0]] = reducer.finish(states[0], count);
    }
}
