//! The two kernels of a scan.
//!
//! Both cut the lines of `x` into chunks. `before` has the scan of the chunks' totals, and is not read if a line is one chunk.
//! It joins a chunk's own running value last, so that small terms are not lost beside it.

use lanework_lang::prelude::*;

use crate::Monoid;

/// What a launch writes.
#[derive(Clone, Copy, Data, PartialEq)]
pub(super) enum Goal {
    /// The total of each chunk.
    Totals,
    /// The result for each element.
    Elements,
}

/// Lines lie along the middle axis, and an item has a chunk. Neighbours have neighbouring lines.
#[kernel]
pub(super) fn scan_columns<M: Monoid>(
    at: Item<3>,
    results: &mut View<M::Value, 3>,
    x: &View<M::Value, 3>,
    before: &View<M::Value, 3>,
    chunk: usize,
    excludes: bool,
    #[comptime] goal: Goal,
    #[comptime] monoid: M,
) {
    let [a, part, b] = at.index();
    let base = match goal == Goal::Elements && part > 0 {
        true => before[[a, part - 1, b]],
        false => monoid.identity(),
    };
    let mut total = monoid.identity();
    for index in part * chunk..x.shape()[1].min(part * chunk + chunk) {
        let through = monoid.combine(total, x[[a, index, b]]);
        if goal == Goal::Elements {
            results[[a, index, b]] = monoid.combine(base, if excludes { total } else { through });
        }
        total = through;
    }
    if goal == Goal::Totals {
        results[at] = total;
    }
}

/// Lines lie along the last axis, and a subgroup has a chunk, of which each lane takes one element at a time.
#[kernel]
pub(super) fn scan_rows<M: Monoid>(
    at: Item<3>,
    results: &mut View<M::Value, 3>,
    x: &View<M::Value, 3>,
    before: &View<M::Value, 3>,
    chunk: usize,
    excludes: bool,
    #[comptime] goal: Goal,
    #[comptime] monoid: M,
) {
    let [a, b, group] = at.group();
    let (lanes, lane) = (at.subgroup_size(), at.subgroup_lane());
    let part = group * at.subgroup_count() + at.subgroup_index();
    let (first, length) = (part * chunk, x.shape()[2]);
    if first >= length {
        return;
    }
    let base = match goal == Goal::Elements && part > 0 {
        true => before[[a, b, part - 1]],
        false => monoid.identity(),
    };
    // Each lane may then keep a total of its own.
    let is_unordered = goal == Goal::Totals && M::COMMUTES;
    let mut total = monoid.identity();
    let mut step = |index: usize, is_inside: bool| {
        let own = if is_inside {
            x[[a, b, index]]
        } else {
            monoid.identity()
        };
        if is_unordered {
            total = monoid.combine(total, own);
            return;
        }
        let through = across_lanes(at, own, monoid);
        if goal == Goal::Elements {
            let earlier = at.subgroup_shuffle_up(through, 1);
            let earlier = if lane == 0 {
                monoid.identity()
            } else {
                earlier
            };
            let within = monoid.combine(total, if excludes { earlier } else { through });
            if is_inside {
                results[[a, b, index]] = monoid.combine(base, within);
            }
        }
        total = monoid.combine(total, at.subgroup_broadcast(through, lanes - 1));
    };
    let count = chunk.min(length - first);
    let rounds = count / lanes;
    // Subgroups may leave this loop at different times. Only with the `min` can a GPU then tell that 32 bits hold the index.
    for round in 0..rounds as u32 {
        step(first + (round as usize).min(rounds) * lanes + lane, true);
    }
    let rest = count % lanes;
    if rest > 0 {
        step(first + rounds * lanes + lane, lane < rest);
    }
    if is_unordered {
        total = across_lanes(at, total, monoid);
    }
    if goal == Goal::Totals && lane == lanes - 1 {
        results[[a, b, part]] = total;
    }
}

/// The inclusive scan of a subgroup, which has at most 32 lanes.
#[device]
fn across_lanes<M: Monoid>(at: Item<3>, own: M::Value, monoid: M) -> M::Value {
    let mut through = own;
    #[unroll]
    for level in 0..5 {
        let distance: usize = 1 << level;
        if distance < at.subgroup_size() {
            let earlier = at.subgroup_shuffle_up(through, distance);
            let joined = monoid.combine(earlier, through);
            through = if at.subgroup_lane() >= distance {
                joined
            } else {
                through
            };
        }
    }
    through
}
