//! Each thread's room for shared memory, private memory and the values that cross barriers.

use std::cell::Cell;
use std::ptr;

use lanework_client::Result;
use lanework_client::runtime::HostMemory;

use crate::Abi;

/// The most that a kernel may need.
pub(crate) const MAX_BYTES: usize = 1 << 30;

/// A thread keeps up to this much for kernels that need less.
const KEPT_BYTES: usize = 8 << 20;

thread_local! {
    static SCRATCH: Cell<Option<HostMemory>> = const { Cell::new(None) };
}

/// Lends `bytes` bytes of the heap, aligned to [`Abi::ALIGN`], that hold whatever the last kernel left.
pub(crate) fn with<T>(bytes: usize, borrower: impl FnOnce(*mut u8) -> T) -> Result<T> {
    if bytes == 0 {
        return Ok(borrower(ptr::without_provenance_mut(Abi::ALIGN)));
    }
    // A thread that is ending has no locals left, and allocates each time.
    let kept = SCRATCH.try_with(Cell::take).ok().flatten();
    let memory =
        match kept.filter(|memory| (bytes..=bytes.max(KEPT_BYTES)).contains(&memory.bytes())) {
            Some(memory) => memory,
            None => HostMemory::zeroed(bytes)?,
        };
    let result = borrower(memory.as_ptr());
    let _ = SCRATCH.try_with(|scratch| scratch.set(Some(memory)));
    Ok(result)
}
