//! What subgroup and group operations give, down to the order in which a CPU combines floats.

use super::{Combiner, Fold, GroupOp, SubgroupOp};
use crate::{Const, Op, eval};

impl SubgroupOp {
    /// The result of each lane. `lanes` has an entry for each lane of a whole subgroup: the first argument and the
    /// second (or 0) if it takes part, and else `None`, which is then its result too.
    ///
    /// A reduction combines the lower half of the lanes with the upper half, until one is left. A scan combines each
    /// lane with the one that is 1 before it, then 2, then 4, and so on.
    ///
    /// ```
    /// # mod lanework { pub use lanework_ir as ir; }
    /// use lanework::ir::{Combiner, Const, Fold, SubgroupOp};
    ///
    /// let lanes = [Some(1), None, Some(2), Some(4)].map(|x| x.map(|x| (Const::from(x), 0)));
    /// let sums = [Some(1), None, Some(3), Some(7)].map(|x| x.map(Const::from));
    /// assert_eq!(SubgroupOp::Fold(Fold::Inclusive, Combiner::Sum).eval(&lanes), sums);
    /// ```
    ///
    /// # Panics
    ///
    /// If the number of lanes is no subgroup's size, or the operation does not take their values.
    pub fn eval(self, lanes: &[Option<(Const, u64)>]) -> Vec<Option<Const>> {
        let size = lanes.len();
        assert!(size.is_power_of_two() && size <= super::MAX_SUBGROUP_SIZE as usize);
        let Some(&(first, _)) = lanes.iter().flatten().next() else {
            return vec![None; size];
        };
        let values_or = |absent| {
            lanes
                .iter()
                .map(move |lane| lane.map_or(absent, |(x, _)| x))
        };
        let results = match self {
            Self::Fold(fold, combiner) => {
                let values = values_or(combiner.neutral(first.scalar())).collect();
                fold_lanes(fold, combiner, values)
            }
            Self::Shuffle(route) => {
                let taken = |(lane, &own): (usize, &Option<(Const, u64)>)| {
                    let other = own.and_then(|(_, n)| lanes[route.source(lane, n, size)]);
                    other.or(own).map_or(first, |(x, _)| x)
                };
                lanes.iter().enumerate().map(taken).collect()
            }
            Self::First => vec![first; size],
            Self::Ballot => {
                let bits = values_or(false.into()).zip(0_u32..);
                let ballot: u32 = bits
                    .map(|(holds, lane)| (holds.bits() as u32) << lane)
                    .sum();
                vec![ballot.into(); size]
            }
        };
        let own = |(lane, result): (&Option<_>, Const)| lane.map(|_| result);
        lanes.iter().zip(results).map(own).collect()
    }
}

impl GroupOp {
    /// The result of each item, given the first argument of each, the second (or 0), and the size of a subgroup.
    ///
    /// Each subgroup works on its own values first. Their totals are then combined one after another.
    ///
    /// # Panics
    ///
    /// If the items are no whole subgroups, or the operation does not take their values.
    pub fn eval(self, items: &[Const], n: u64, subgroup_size: u32) -> Vec<Const> {
        let size = subgroup_size as usize;
        assert!(size.is_power_of_two() && !items.is_empty() && items.len().is_multiple_of(size));
        let Self::Fold(fold, combiner) = self else {
            return vec![items[n.min(items.len() as u64 - 1) as usize]; items.len()];
        };
        let (mut results, mut before) = (Vec::new(), combiner.neutral(items[0].scalar()));
        for subgroup in items.chunks(size) {
            let within = fold_lanes(fold, combiner, subgroup.to_vec());
            results.extend(within.iter().map(|&x| combine(combiner, before, x)));
            let total = match fold {
                Fold::Exclusive => combine(combiner, within[size - 1], subgroup[size - 1]),
                _ => within[size - 1],
            };
            before = combine(combiner, before, total);
        }
        if fold == Fold::Reduce {
            results.fill(before);
        }
        results
    }
}

fn fold_lanes(fold: Fold, combiner: Combiner, mut lanes: Vec<Const>) -> Vec<Const> {
    let size = lanes.len();
    let distances = (0..size.ilog2()).map(|step| 1 << step);
    if fold == Fold::Reduce {
        for half in distances.rev() {
            for lane in 0..half {
                lanes[lane] = combine(combiner, lanes[lane], lanes[lane + half]);
            }
        }
        return vec![lanes[0]; size];
    }
    for distance in distances {
        for lane in (distance..size).rev() {
            lanes[lane] = combine(combiner, lanes[lane - distance], lanes[lane]);
        }
    }
    if fold == Fold::Inclusive {
        return lanes;
    }
    let start = combiner.start(lanes[0].scalar());
    let rest = lanes[..size - 1].iter();
    std::iter::once(start)
        .chain(rest.map(|&x| combine(combiner, start, x)))
        .collect()
}

fn combine(combiner: Combiner, x: Const, y: Const) -> Const {
    eval(Op::Binary(combiner.binary()), &[x, y], x.scalar()).expect("the combiner takes the values")
}
