//! Memory as it comes from the system.

use std::alloc::{self, Layout};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};

const ALIGN: usize = 64;
const PAGE: usize = 4096;
#[cfg(target_os = "linux")]
const HUGE_PAGE: usize = 2 << 20;

/// From this size on an allocator asks the system, whose blocks all start alike within a page and fault in anew.
pub(super) const LARGE: usize = 128 << 10;

/// Initialised memory that is aligned to 64 bytes. It is zeroed when new, and if large takes no pages until touched.
#[derive(Debug)]
pub(super) struct Block {
    base: NonNull<u8>,
    /// The bytes between `base` and the first that is used.
    offset: usize,
    capacity: usize,
    source: Source,
}

#[derive(Debug)]
enum Source {
    Allocator(Layout),
    #[cfg(target_os = "linux")]
    Mapping(usize),
}

impl Block {
    pub(super) fn new(capacity: usize) -> Option<Self> {
        #[cfg(target_os = "linux")]
        if capacity >= HUGE_PAGE {
            return Self::mapped(capacity);
        }
        let (period, place) = match capacity {
            ..LARGE => (ALIGN, 0),
            _ => (PAGE, stagger() % PAGE),
        };
        // The allocator clears an over-aligned block by hand, which touches every page. So a plain one is padded.
        let layout = Layout::array::<u8>(capacity.checked_add(period)?).ok()?;
        // SAFETY: the size is not zero.
        let base = NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?;
        Some(Self {
            base,
            offset: place.wrapping_sub(base.addr().get()) % period,
            capacity,
            source: Source::Allocator(layout),
        })
    }

    /// Kernels stream through large buffers, where small pages cost a TLB miss every 4 KiB. So the block starts in a
    /// huge page, and only its tail lies in small ones.
    #[cfg(target_os = "linux")]
    fn mapped(capacity: usize) -> Option<Self> {
        use libc::{MAP_ANONYMOUS, MAP_PRIVATE, PROT_READ, PROT_WRITE};
        /// No system that Lanework runs on has larger pages.
        const ANY_PAGE: usize = 64 << 10;

        let offset = stagger();
        let used = capacity.checked_add(offset)?;
        let length = used.checked_next_multiple_of(ANY_PAGE)?;
        let padded = length.checked_add(HUGE_PAGE)?;
        let (rights, kind) = (PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS);
        // SAFETY: a new mapping disturbs no other. The two ends that are given back lie within it, and the advice
        // changes no contents: if it is not taken, nothing is lost.
        let base = unsafe {
            let all = libc::mmap(std::ptr::null_mut(), padded, rights, kind, -1, 0);
            if all == libc::MAP_FAILED {
                return None;
            }
            let head = all.addr().next_multiple_of(HUGE_PAGE) - all.addr();
            let base = all.byte_add(head);
            if head > 0 {
                libc::munmap(all, head);
            }
            libc::munmap(base.byte_add(length), HUGE_PAGE - head);
            libc::madvise(base, length, libc::MADV_HUGEPAGE);
            base
        };
        Some(Self {
            base: NonNull::new(base.cast())?,
            offset,
            capacity,
            source: Source::Mapping(length),
        })
    }

    pub(super) fn start(&self) -> *mut u8 {
        self.base.as_ptr().wrapping_add(self.offset)
    }

    pub(super) fn capacity(&self) -> usize {
        self.capacity
    }
}

/// Where the next large block starts. Were it the same for all, equal indices of a kernel's buffers would compete for one
/// set of each cache, and a load from one would wait for a store to another.
fn stagger() -> usize {
    /// Whole KiB, so that the words of a group of 256 items never straddle two pages, where prefetchers stop.
    const STEP: usize = PAGE + 1024;
    const PLACES: usize = 8;
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    COUNT.fetch_add(1, Ordering::Relaxed) % PLACES * STEP
}

// SAFETY: the memory is owned, and is reached only through raw pointers.
unsafe impl Send for Block {}
// SAFETY: as for `Send`.
unsafe impl Sync for Block {}

impl Drop for Block {
    fn drop(&mut self) {
        let base = self.base.as_ptr();
        match self.source {
            // SAFETY: the block was allocated with this layout.
            Source::Allocator(layout) => unsafe { alloc::dealloc(base, layout) },
            #[cfg(target_os = "linux")]
            // SAFETY: this much of the mapping is left, and it is the block's.
            Source::Mapping(length) => _ = unsafe { libc::munmap(base.cast(), length) },
        }
    }
}
