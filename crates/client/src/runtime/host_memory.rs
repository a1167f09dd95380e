//! Memory for runtimes that work on the host.

use std::alloc::{self, Layout};
use std::ops::Range;
use std::ptr::NonNull;
use std::slice;
use std::sync::atomic::{AtomicU64, Ordering};

use super::{Sink, Status, Storage, memory_limit};
use crate::{Error, Result};

/// Zeroed memory of this process, aligned to 64 bytes: the [`Storage`] of a runtime that finishes each launch
/// within its call. Large blocks take no pages until they are touched.
#[derive(Debug)]
pub struct HostMemory {
    block: NonNull<u8>,
    layout: Layout,
}

const ALIGN: usize = 64;

/// The bytes of all live blocks.
static IN_USE: AtomicU64 = AtomicU64::new(0);

impl HostMemory {
    /// Allocates, unless all blocks together would then exceed the memory of the machine or of the process's
    /// control group.
    pub fn zeroed(bytes: usize) -> Result<Self> {
        let no_room = || Error::out_of_memory(bytes as u64);
        // The allocator clears an over-aligned block by hand, which touches every page. So a plain one is padded.
        let layout = Layout::array::<u8>(bytes.saturating_add(ALIGN)).map_err(|_| no_room())?;
        let size = layout.size() as u64;
        let admit = |used: u64| {
            used.checked_add(size)
                .filter(|&total| total <= memory_limit())
        };
        IN_USE
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, admit)
            .map_err(|_| no_room())?;
        // SAFETY: the size is not zero.
        let Some(block) = NonNull::new(unsafe { alloc::alloc_zeroed(layout) }) else {
            IN_USE.fetch_sub(size, Ordering::Relaxed);
            return Err(no_room());
        };
        let memory = Self { block, layout };
        #[cfg(target_os = "linux")]
        memory.advise_huge_pages();
        Ok(memory)
    }

    /// The memory behind some storage, if it is of this kind or wraps one.
    pub fn of(storage: &dyn Storage) -> Option<&Self> {
        storage.host_memory()
    }

    /// The first byte.
    pub fn as_ptr(&self) -> *mut u8 {
        self.block
            .as_ptr()
            .map_addr(|address| address.next_multiple_of(ALIGN))
    }

    /// The number of bytes.
    pub fn bytes(&self) -> usize {
        self.layout.size() - ALIGN
    }

    /// Kernels stream through large buffers, where small pages cost a TLB miss every 4 KiB.
    #[cfg(target_os = "linux")]
    fn advise_huge_pages(&self) {
        const HUGE_PAGE: usize = 2 << 20;
        let start = self
            .as_ptr()
            .map_addr(|address| address.next_multiple_of(HUGE_PAGE));
        let end = (self.as_ptr().addr() + self.bytes()) / HUGE_PAGE * HUGE_PAGE;
        if start.addr() < end {
            // SAFETY: the pages lie within the block, and the advice changes none of their contents. If it is
            // not taken, nothing is lost.
            unsafe { libc::madvise(start.cast(), end - start.addr(), libc::MADV_HUGEPAGE) };
        }
    }

    fn at(&self, range: &Range<usize>) -> *mut u8 {
        assert!(
            range.start <= range.end && range.end <= self.bytes(),
            "views lie within their allocation"
        );
        self.as_ptr().wrapping_add(range.start)
    }
}

// SAFETY: the block is owned, and is reached only through raw pointers and `unsafe` methods.
unsafe impl Send for HostMemory {}
// SAFETY: as for `Send`.
unsafe impl Sync for HostMemory {}

// SAFETY: each method touches only its range, and queues nothing.
unsafe impl Storage for HostMemory {
    unsafe fn read(&self, range: Range<usize>, sink: Sink) -> Status {
        // SAFETY: the bytes are within the block and initialised, and the caller keeps writers away.
        sink(unsafe { slice::from_raw_parts(self.at(&range), range.len()) });
        Status::done()
    }

    unsafe fn write(&self, offset: usize, bytes: &[u8]) -> Result<()> {
        let to = self.at(&(offset..offset + bytes.len()));
        // SAFETY: the bytes end within the block, which nothing else uses, and so `bytes` is no part of it.
        unsafe { to.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(())
    }

    unsafe fn copy(&self, offset: usize, source: &dyn Storage, range: Range<usize>) -> Result<()> {
        let source = Self::of(source).expect("a runtime has one kind of storage");
        // SAFETY: the caller vouches for reading the source and for writing here.
        unsafe {
            self.write(
                offset,
                slice::from_raw_parts(source.at(&range), range.len()),
            )
        }
    }

    fn host_memory(&self) -> Option<&HostMemory> {
        Some(self)
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        // SAFETY: the block was allocated with this layout.
        unsafe { alloc::dealloc(self.block.as_ptr(), self.layout) };
        IN_USE.fetch_sub(self.layout.size() as u64, Ordering::Relaxed);
    }
}
