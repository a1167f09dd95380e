//! Memory that knows which of its bytes have been written.

use std::any::Any;
use std::ops::Range;
use std::sync::OnceLock;

use lanework_client::Result;
use lanework_client::runtime::{HostMemory, Sink, Status, Storage};

use crate::written::Written;

pub(crate) struct Tracked {
    pub(crate) memory: HostMemory,
    /// Absent for as long as every byte has always been written, as in most buffers.
    written: OnceLock<Written>,
}

impl Tracked {
    pub(crate) fn zeroed(bytes: usize) -> Result<Self> {
        Ok(Self {
            memory: HostMemory::zeroed(bytes)?,
            written: OnceLock::new(),
        })
    }

    pub(crate) fn unwritten(bytes: usize) -> Result<Self> {
        Ok(Self {
            memory: HostMemory::zeroed(bytes)?,
            written: Written::new(bytes, false)?.into(),
        })
    }

    pub(crate) fn of(storage: &dyn Storage) -> &Self {
        let tracked = (storage as &dyn Any).downcast_ref();
        tracked.expect("the buffer is of this runtime")
    }

    pub(crate) fn written(&self) -> Option<&Written> {
        self.written.get()
    }

    fn mark(&self, range: Range<usize>) {
        if let Some(written) = self.written() {
            written.mark(range);
        }
    }
}

// SAFETY: the host memory does all the work.
unsafe impl Storage for Tracked {
    unsafe fn read(&self, range: Range<usize>, sink: Sink) -> Status {
        // SAFETY: the caller vouches for the same.
        unsafe { self.memory.read(range, sink) }
    }

    unsafe fn write(&self, offset: usize, bytes: &[u8]) -> Result<()> {
        self.mark(offset..offset + bytes.len());
        // SAFETY: the caller vouches for the same.
        unsafe { self.memory.write(offset, bytes) }
    }

    unsafe fn copy(&self, offset: usize, source: &dyn Storage, range: Range<usize>) -> Result<()> {
        let has_gaps = |from: &&Written| from.first_unwritten(range.clone()).is_some();
        match Self::of(source).written().filter(has_gaps) {
            None => self.mark(offset..offset + range.len()),
            Some(from) => {
                let to = match self.written() {
                    Some(written) => written,
                    None => {
                        let all = Written::new(self.memory.bytes(), true)?;
                        self.written.get_or_init(|| all)
                    }
                };
                to.copy(offset, from, range.clone());
            }
        }
        // SAFETY: the caller vouches for the same.
        unsafe { self.memory.copy(offset, source, range) }
    }

    fn host_memory(&self) -> Option<&HostMemory> {
        Some(&self.memory)
    }

    fn first_unwritten(&self, mut ranges: &mut dyn Iterator<Item = Range<usize>>) -> Option<usize> {
        let written = self.written()?;
        Iterator::find_map(&mut ranges, |range| written.first_unwritten(range))
    }
}
