//! Writes out the rounds of short loops whose counts are constants.
//!
//! ```text
//! for step in [2, 1] { if me < step { … } }    →    if me < 2 { … }  if me < 1 { … }
//! ```
//!
//! Each round then gets a width of its own, and the elements of private arrays can become values.

use std::collections::HashMap;

use lanework_ir::{Inst, Kernel, Op, Region, Space};

use crate::analysis::counters::trips;
use crate::analysis::versions::hot_region;
use crate::emit::Inspect;
use crate::rewrite::{Rewriter, Rule, rewrite};

/// The most rounds.
const MAX_TRIPS: usize = 64;

/// The most instructions that a loop becomes, if all that it saves is its counting.
const PLAIN_BUDGET: usize = 200;

/// The same for a loop with a barrier or a private array in it.
const WIDE_BUDGET: usize = 1000;

/// The most instructions in a kernel that may still grow.
const KERNEL_BUDGET: usize = 2000;

/// Gives `None` if no loop is worth it.
pub(crate) fn unroll(kernel: &Kernel) -> Option<Kernel> {
    let region = hot_region(kernel);
    let mut plan = Plan {
        trips: HashMap::new(),
        room: KERNEL_BUDGET.checked_sub(kernel.size(region))?,
    };
    plan.region(kernel, region);
    (!plan.trips.is_empty()).then(|| rewrite(kernel, plan))
}

struct Plan {
    /// The rounds of each loop that is written out.
    trips: HashMap<Inst, usize>,
    /// How many more instructions the kernel may have.
    room: usize,
}

impl Plan {
    /// Chooses loops from the inside out, and gives the size that the region will have.
    fn region(&mut self, kernel: &Kernel, region: Region) -> usize {
        let size = |&inst: &Inst| {
            let inside = kernel[inst]
                .regions
                .iter()
                .map(|&inner| self.region(kernel, inner));
            let size = usize::from(!kernel[inst].args.is_empty()) + inside.sum::<usize>();
            match kernel[inst].op {
                Op::Loop => self.choose(kernel, inst, size).unwrap_or(size),
                _ => size,
            }
        };
        kernel[region].insts.iter().map(size).sum()
    }

    fn choose(&mut self, kernel: &Kernel, inst: Inst, size: usize) -> Option<usize> {
        let trips = trips(kernel, inst, MAX_TRIPS.min(WIDE_BUDGET / size.max(1)))?;
        let is_moving_element = |inner: Inst| {
            (kernel[inner].op.memory()).is_some_and(|memory| kernel[memory].space == Space::Private)
                && kernel.constant(kernel[inner].args[0]).is_none()
        };
        // A loop that stays inside would be copied for no gain, unless it has a barrier and its count
        // becomes a constant.
        let stays = |inner: Inst| {
            kernel[inner].op == Op::Loop
                && !self.trips.contains_key(&inner)
                && !kernel.holds_barrier(inner)
        };
        let budget = if kernel.within(inst).skip(1).any(stays) {
            0
        } else if kernel.holds_barrier(inst) || kernel.within(inst).any(is_moving_element) {
            WIDE_BUDGET
        } else {
            PLAIN_BUDGET
        };
        let unrolled = Some(trips * size).filter(|&unrolled| unrolled <= budget)?;
        self.room = self.room.checked_sub(unrolled.saturating_sub(size))?;
        self.trips.insert(inst, trips);
        Some(unrolled)
    }
}

impl Rule for Plan {
    fn rewrite(r: &mut Rewriter<'_, Self>, inst: Inst) {
        let Some(&trips) = r.rule.trips.get(&inst) else {
            return r.copy(inst);
        };
        let (old, [head, body]) = (r.old, r.old.arms(inst));
        let mut carried = r.get_all(&old[inst].args);
        for _ in 0..trips {
            r.bind_all(&old[head].params, &carried);
            r.insts(head);
            carried = r.inline(body);
        }
        r.bind_all(&old[head].params, &carried);
        let yields = r.inline(head);
        r.bind_all(&old[inst].results, &yields[1..]);
    }
}
