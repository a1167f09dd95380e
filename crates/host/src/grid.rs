//! The groups of a launch, and the runs that machine code takes them in.

use std::ops::Range;

use lanework_client::runtime::Dispatch;
use lanework_ir::MAX_RANK;

use crate::Abi;

/// The groups of a launch, numbered in row-major order.
pub(crate) struct Grid {
    counts: [u64; MAX_RANK],
    rank: usize,
}

impl Grid {
    pub(crate) fn of(dispatch: &Dispatch<'_>) -> Self {
        let mut counts = [1; MAX_RANK];
        for ((count, items), &group) in counts
            .iter_mut()
            .zip(dispatch.extent())
            .zip(dispatch.group())
        {
            *count = items.div_ceil(group.into());
        }
        Self {
            counts,
            rank: dispatch.extent().len(),
        }
    }

    pub(crate) fn groups(&self) -> u64 {
        self.counts.iter().product()
    }

    /// Cuts some groups at the ends of rows, and gives each piece as an [`Entry`](crate::Entry)'s `run`.
    pub(crate) fn runs(&self, mut groups: Range<u64>) -> impl Iterator<Item = [u64; MAX_RANK + 1]> {
        std::iter::from_fn(move || {
            if groups.is_empty() {
                return None;
            }
            let (mut run, mut rest) = ([0; MAX_RANK + 1], groups.start);
            for axis in (1..self.rank).rev() {
                (rest, run[axis]) = (rest / self.counts[axis], rest % self.counts[axis]);
            }
            run[0] = rest;
            let last = self.rank - 1;
            run[Abi::RUN_LENGTH] = (self.counts[last] - run[last]).min(groups.end - groups.start);
            groups.start += run[Abi::RUN_LENGTH];
            Some(run)
        })
    }
}
