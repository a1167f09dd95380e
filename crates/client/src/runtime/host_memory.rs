//! Memory for runtimes that work on the host.

mod block;
mod spares;

use std::ops::Range;
use std::slice;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use self::block::{Block, LARGE};
use self::spares::Spares;
use super::{Sink, Status, Storage, memory_limit};
use crate::{Error, Result};

/// Memory of this process, aligned to 64 bytes: the [`Storage`] of a runtime that finishes each launch within its
/// call. Large blocks are reused, and new ones take no pages until they are touched.
#[derive(Debug)]
pub struct HostMemory {
    /// Taken only on drop.
    block: Option<Block>,
    bytes: usize,
}

/// The bytes of all live memories.
static IN_USE: AtomicU64 = AtomicU64::new(0);

impl HostMemory {
    /// Allocates zeros, unless all memories together would then exceed the memory of the machine or of the process's
    /// control group.
    pub fn zeroed(bytes: usize) -> Result<Self> {
        // SAFETY: a block that is handed over has this many bytes, and nothing else uses it.
        Self::new(bytes, |used| unsafe { used.start().write_bytes(0, bytes) })
    }

    /// As [`HostMemory::zeroed`], but the bytes may be those that freed memory of this kind held.
    pub fn unwritten(bytes: usize) -> Result<Self> {
        Self::new(bytes, |_| {})
    }

    fn new(bytes: usize, clean: impl FnOnce(&Block)) -> Result<Self> {
        let no_room = || Error::out_of_memory(bytes as u64);
        let admit = |used: u64| {
            used.checked_add(bytes as u64)
                .filter(|&total| total <= memory_limit())
        };
        IN_USE
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, admit)
            .map_err(|_| no_room())?;
        let mut memory = Self { block: None, bytes };
        if bytes >= LARGE {
            let mut spares = spares();
            memory.block = spares.take(bytes);
            let surplus = spares.trim(allowance());
            drop((spares, surplus));
        }
        match &memory.block {
            Some(used) => clean(used),
            None => {
                let without_spares = || {
                    let all = spares().trim(0);
                    drop(all);
                    Block::new(bytes)
                };
                let block = Block::new(bytes).or_else(without_spares);
                memory.block = Some(block.ok_or_else(no_room)?);
            }
        }
        Ok(memory)
    }

    /// The memory behind some storage, if it is of this kind or wraps one.
    pub fn of(storage: &dyn Storage) -> Option<&Self> {
        storage.host_memory()
    }

    /// The first byte.
    pub fn as_ptr(&self) -> *mut u8 {
        let block = self.block.as_ref();
        block.expect("live memory has a block").start()
    }

    /// The number of bytes.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    fn at(&self, range: &Range<usize>) -> *mut u8 {
        assert!(
            range.start <= range.end && range.end <= self.bytes(),
            "views lie within their allocation"
        );
        self.as_ptr().wrapping_add(range.start)
    }
}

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
        IN_USE.fetch_sub(self.bytes as u64, Ordering::Relaxed);
        if let Some(block) = self.block.take().filter(|_| self.bytes >= LARGE) {
            let surplus = spares().keep(block, allowance());
            drop(surplus);
        }
    }
}

fn spares() -> MutexGuard<'static, Spares> {
    static SPARES: Mutex<Spares> = Mutex::new(Spares::new());
    SPARES.lock().unwrap_or_else(PoisonError::into_inner)
}

fn allowance() -> u64 {
    Spares::allowance(IN_USE.load(Ordering::Relaxed), memory_limit())
}
