//! The two kernels of a reduction.
//!
//! Both take `x` as `[outer, reduced, inner]`, cut the middle axis into chunks, and give a result for each chunk. Which elements
//! are combined in which order depends on the shape alone.

use lanework_lang::prelude::*;

use super::reducers::Reducer;

/// The items of a group.
pub(super) const ITEMS: usize = 64;

/// An item combines so many elements, and then those results, so that a sum's rounding errors grow slowly.
const BLOCK: usize = 64;

/// Combines the `count` elements of a line that are `step` apart from `first` on.
#[device]
fn fold<R: Reducer>(
    reducer: R,
    element: impl Fn(usize) -> R::Input,
    first: usize,
    count: usize,
    step: usize,
) -> R::State {
    let mut total = reducer.empty();
    for start in (0..count).step_by(BLOCK) {
        let mut block = reducer.empty();
        for k in start..count.min(start + BLOCK) {
            let index = first + k * step;
            block = reducer.merge(block, reducer.lift(element(index), index));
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
    let state = fold(reducer, |index| x[[outer, index, inner]], first, length, 1);
    results[at] = reducer.finish(state, count);
}

/// A group for each result, where the inner axis has length 1. Neighbours share a chunk.
#[kernel(group = [1, 1, ITEMS])]
pub(super) fn reduce_rows<R: Reducer>(
    at: Item<3>,
    results: &mut View<R::Output, 3>,
    x: &View<R::Input, 3>,
    chunk: usize,
    count: usize,
    #[comptime] reducer: R,
) {
    let states = shared!([R::State; ITEMS]);
    let ([outer, part, _], me) = (at.group(), at.local()[2]);
    let element = |index| x[[outer, index, 0]];
    let first = part * chunk;
    let length = chunk.min(x.shape()[1] - first);
    let (each, rest) = (length / ITEMS, length % ITEMS);
    // The tree below pairs the items that differ in their highest bit first. In the order of the reversed bits those are neighbours.
    let turn = ((me as u32).reverse_bits() >> (u32::BITS - ITEMS.ilog2())) as usize;
    let (start, step, last) = match R::KEEPS_ORDER {
        true => (first + turn * each + turn.min(rest), 1, turn),
        false => (first + me, ITEMS, me),
    };
    let mut state = fold(reducer, element, start, each, step);
    if last < rest {
        let index = start + each * step;
        state = reducer.merge(state, reducer.lift(element(index), index));
    }
    states[me] = state;
    #[unroll]
    for level in (0..ITEMS.ilog2()).rev() {
        at.barrier();
        if me < 1 << level {
            states[me] = reducer.merge(states[me], states[me + (1 << level)]);
        }
    }
    if me == 0 {
        results[[outer, part, 0]] = reducer.finish(states[0], count);
    }
}
