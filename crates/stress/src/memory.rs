//! The memory of this process, and whether it grows.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{fmt, fs};

/// The bytes that Rust code has allocated and not freed.
pub fn heap() -> usize {
    ALLOCATOR.0.load(Relaxed)
}

/// The bytes of the process that are in memory, a driver's and a compiler's included, if the system tells.
pub fn resident() -> Option<usize> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let line = (status.lines()).find_map(|line| line.strip_prefix("VmRSS:"))?;
    Some(line.split_whitespace().next()?.parse::<usize>().ok()? << 10)
}

/// One measure of memory, after each stage of a run.
pub struct Trend {
    samples: Vec<usize>,
    /// The growth that says nothing, such as a table that has doubled once.
    slack: usize,
}

/// The samples that count at each end of a run.
const END: usize = 3;

impl Trend {
    pub fn new(slack: usize) -> Self {
        let samples = Vec::new();
        Self { samples, slack }
    }

    pub fn note(&mut self, bytes: Option<usize>) {
        self.samples.extend(bytes);
    }

    /// Whether every late sample is above every early one. A queue that fills and drains is not.
    pub fn grows(&self) -> bool {
        let most_early = self.early().max();
        (most_early.zip(self.late().min())).is_some_and(|(early, late)| late > early + self.slack)
    }

    fn early(&self) -> impl Iterator<Item = usize> {
        self.samples.iter().copied().take(END)
    }

    fn late(&self) -> impl Iterator<Item = usize> {
        self.samples.iter().copied().rev().take(END)
    }
}

/// The most early in the run, and the most late in it.
impl fmt::Display for Trend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.early().max().zip(self.late().max()) {
            Some((early, late)) => write!(f, "{:>6} to {:>6} KiB", early >> 10, late >> 10),
            None => f.write_str("unknown"),
        }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting(AtomicUsize::new(0));

struct Counting(AtomicUsize);

impl Counting {
    fn count(&self, block: *mut u8, layout: Layout) -> *mut u8 {
        if !block.is_null() {
            self.0.fetch_add(layout.size(), Relaxed);
        }
        block
    }
}

// SAFETY: the system's allocator does all the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller vouches for the same.
        self.count(unsafe { System.alloc(layout) }, layout)
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller vouches for the same.
        self.count(unsafe { System.alloc_zeroed(layout) }, layout)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        self.0.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller vouches for the same.
        unsafe { System.dealloc(block, layout) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether the heap grows over ten stages, which may keep blocks.
    fn grows(mut stage: impl FnMut(usize, &mut Vec<Vec<u8>>)) -> bool {
        let (mut trend, mut kept) = (Trend::new(64 << 10), Vec::new());
        for number in 0..10 {
            stage(number, &mut kept);
            trend.note(Some(heap()));
        }
        trend.grows()
    }

    #[test]
    fn a_leak_is_told_from_a_queue_that_drains() {
        assert!(grows(|_, kept| kept.push(vec![0; 20 << 10])));
        assert!(!grows(|number, kept| match number % 3 {
            1 => kept.clear(),
            _ => kept.push(vec![1; (number + 1) << 20]),
        }));
    }
}
