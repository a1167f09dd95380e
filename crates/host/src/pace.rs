//! How long a kernel's groups take, and so how a launch is cut up.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use lanework_ir::{Kernel, Op};

use crate::pool::Grain;

/// The time below which handing work to another thread costs more than it saves.
pub(crate) const TINY_LAUNCH: Duration = Duration::from_micros(8);

/// The same, in instructions over all items, for a kernel that has no loop.
const TINY_INSTRUCTIONS: u64 = 1 << 17;

/// The time below which a chunk is not worth taking.
const TINY_CHUNK: Duration = Duration::from_micros(2);

/// A chunk may take this long or have this many items, which bounds how long the others go on after a fault.
const LONG_CHUNK: Duration = Duration::from_micros(250);
const CHUNK_ITEMS: u64 = 1 << 16;

/// What is known of the time that one group takes.
pub(crate) struct Pace {
    group_items: u64,
    /// The instructions of one item, unless it has a loop and so could take any time.
    item_instructions: Option<u64>,
    /// As earlier launches have measured it, or 0.
    picoseconds: AtomicU64,
}

impl Pace {
    pub(crate) fn new(kernel: &Kernel, group: &[u32]) -> Self {
        let item_instructions = kernel.walk(kernel.body()).try_fold(1, |count, inst| {
            (kernel[inst].op != Op::Loop).then_some(count + 1)
        });
        Self {
            group_items: group.iter().copied().map(u64::from).product(),
            item_instructions,
            picoseconds: AtomicU64::new(0),
        }
    }

    /// Whether a launch is tiny whatever its arguments.
    pub(crate) fn is_surely_tiny(&self, items: u64) -> bool {
        (self.item_instructions).is_some_and(|each| items.saturating_mul(each) <= TINY_INSTRUCTIONS)
    }

    /// Whether a launch is tiny if it goes as the earlier ones did.
    pub(crate) fn is_likely_tiny(&self, groups: u64) -> bool {
        self.groups_in(TINY_LAUNCH)
            .is_some_and(|most| groups <= most)
    }

    /// How many groups take about this long, once that has been measured.
    pub(crate) fn groups_in(&self, time: Duration) -> Option<u64> {
        picoseconds(time).checked_div(self.picoseconds.load(Relaxed))
    }

    /// The chunks for a launch that is shared out. They are small enough to balance it even if the measure is wrong.
    pub(crate) fn grain(&self, groups: u64, threads: usize) -> Grain {
        let fair = groups / (16 * threads as u64);
        let least = self.groups_in(TINY_CHUNK).unwrap_or(1).min(fair).max(1);
        let long = self.groups_in(LONG_CHUNK).unwrap_or(0);
        Grain {
            least,
            most: least.max(long).max(CHUNK_ITEMS / self.group_items),
        }
    }

    /// Notes how long some groups took. A slow launch is believed at once and forgotten over a few quick ones, since
    /// running a long launch on one thread costs far more than sharing out a short one.
    pub(crate) fn note(&self, groups: u64, time: Duration) {
        if let Some(each) = picoseconds(time).checked_div(groups) {
            let earlier = self.picoseconds.load(Relaxed);
            (self.picoseconds).store(each.max(earlier / 4).max(1), Relaxed);
        }
    }
}

fn picoseconds(time: Duration) -> u64 {
    (time.as_nanos() as u64).saturating_mul(1000)
}

#[cfg(test)]
mod tests {
    use lanework_ir::Builder;

    use super::*;

    fn looping() -> Pace {
        let mut b = Builder::new("k", 1);
        b.while_loop(&[], |b, _| b.constant(false), |_, _| Default::default());
        Pace::new(&b.finish(), &[64])
    }

    #[test]
    fn a_kernel_with_a_loop_is_tiny_only_once_it_was_measured_so() {
        let pace = looping();
        assert!(!pace.is_surely_tiny(1) && !pace.is_likely_tiny(2));
        pace.note(10, Duration::from_micros(1));
        assert!(pace.is_likely_tiny(10) && !pace.is_likely_tiny(1000));
    }

    #[test]
    fn a_slow_launch_is_believed_at_once_and_forgotten_by_degrees() {
        let pace = looping();
        let mut is_tiny_after = |micros| {
            pace.note(10, Duration::from_micros(micros));
            pace.is_likely_tiny(10)
        };
        let verdicts = [1, 400, 1, 1, 1].map(&mut is_tiny_after);
        assert_eq!(verdicts, [true, false, false, false, true]);
    }

    #[test]
    fn few_groups_are_taken_one_by_one_and_many_in_long_chunks() {
        let pace = looping();
        pace.note(1000, Duration::from_micros(10));
        assert_eq!(pace.grain(8, 2).least, 1);
        let Grain { least, most } = pace.grain(1 << 20, 2);
        assert_eq!((least, most), (200, 25_000));
    }
}
