//! What it takes to write a runtime.
//!
//! A [`Runtime`] makes [`Storage`] and runs a [`Dispatch`]. The [`Device`](crate::Device) around it does all that
//! runtimes have in common: it validates launches, keeps host threads from racing on an allocation, and tracks
//! which allocations a failed launch has spoiled.
//!
//! Work takes effect in the order of the calls. A runtime may do it within the call and return a finished
//! [`Status`], or queue it and return [`Status::queued`].
//!
//! ```
//! # mod lanework { pub use lanework_client::*; }
//! use std::sync::Arc;
//!
//! use lanework::runtime::{Dispatch, HostMemory, Runtime, Status, Storage};
//! use lanework::{Device, DeviceInfo, Error, Result};
//!
//! struct MemoryOnly;
//!
//! // SAFETY: it runs no kernel.
//! unsafe impl Runtime for MemoryOnly {
//!     fn info(&self) -> DeviceInfo {
//!         DeviceInfo::new("memory", "holds buffers")
//!     }
//!
//!     fn allocate(&self, bytes: usize) -> Result<Arc<dyn Storage>> {
//!         Ok(Arc::new(HostMemory::zeroed(bytes)?))
//!     }
//!
//!     fn launch(&self, dispatch: &Dispatch<'_>) -> Result<Status> {
//!         Err(Error::refused(dispatch.kernel().name(), "this device only holds buffers"))
//!     }
//! }
//!
//! let matrix = Device::new(MemoryOnly).upload_shaped([2, 2], &[1, 2, 3, 4])?;
//! assert_eq!(matrix.permute([1, 0])?.to_vec()?, [1, 3, 2, 4]);
//! # Ok::<(), Error>(())
//! ```

#[doc(hidden)]
pub mod compile;
mod host_memory;
mod machine;
mod status;

use std::any::Any;
use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use lanework_ir::Verified;

pub use host_memory::HostMemory;
pub(crate) use machine::memory_limit;
pub(crate) use status::block_on;
pub use status::{Completer, Status};

#[doc(hidden)]
pub use crate::profile::{Deed, Recorder};
use crate::{Arg, DeviceInfo, Error, Explanation, Profile, Result};

/// Something that runs kernels.
///
/// # Safety
///
/// A kernel must mean what its IR says: above all it touches no memory but its arguments' elements, and writes only
/// those of its writable parameters. A dispatch's buffers are used only by [`Runtime::launch`]: during the call, or
/// later in the order of the runtime's queue, which then keeps their [`Storage`] alive.
pub unsafe trait Runtime: Send + Sync + 'static {
    /// What the device is. It is asked once.
    fn info(&self) -> DeviceInfo;

    /// New memory that holds zeros. The size may be 0, and is within the device's limit.
    fn allocate(&self, bytes: usize) -> Result<Arc<dyn Storage>>;

    /// New memory as from [`Runtime::allocate`], which need not hold zeros. Its bytes must still be initialised, so
    /// that reading them is safe: they may be what an earlier buffer of this process left.
    fn allocate_unwritten(&self, bytes: usize) -> Result<Arc<dyn Storage>> {
        self.allocate(bytes)
    }

    /// Runs or queues a launch, whose range is not empty.
    ///
    /// An `Err` says that nothing ran, as when the kernel is refused; the caller gets it at once. What goes wrong
    /// while the kernel runs, such as a [`Fault`](crate::Fault), belongs in the status.
    fn launch(&self, dispatch: &Dispatch<'_>) -> Result<Status>;

    /// Waits until the best code for a launch is ready, and runs nothing. It refuses what
    /// [`Runtime::launch`] would.
    fn prepare(&self, _dispatch: &Dispatch<'_>) -> Result<()> {
        Ok(())
    }

    /// Says what the best code for a launch makes of each line, and runs nothing.
    fn explain(&self, _dispatch: &Dispatch<'_>) -> Result<Explanation> {
        let remedy = "ask a compiler for the CPU, as with LANEWORK_DEVICE=cpu";
        Err(Error::unsupported(&self.info(), "`explain`", remedy))
    }

    /// Starts all queued work, so that each [`Status`] given so far finishes without another call.
    fn flush(&self) {}

    /// A status that finishes once all work so far has. It fails only if the device does.
    fn fence(&self) -> Status {
        Status::done()
    }

    /// Starts to time each launch, and says whether the device can.
    fn start_profile(&self) -> bool {
        false
    }

    /// Stops timing, and gives a profile made [`From`] the times in the order of the launches. It is called once for each
    /// profile that has started, after a fence has finished.
    fn finish_profile(&self) -> Profile {
        Profile::default()
    }
}

/// One allocation of a runtime, which the host may be unable to address. Offsets and ranges count bytes.
///
/// # Safety
///
/// The methods touch no memory but the ranges that they are given. Work that is queued keeps its memory alive.
pub unsafe trait Storage: Any + Send + Sync {
    /// Calls `sink` with the bytes of a range, now or from the queue, before the status succeeds.
    ///
    /// # Safety
    ///
    /// The range is within the allocation, and no call that writes the allocation runs at the same time.
    unsafe fn read(&self, range: Range<usize>, sink: Sink) -> Status;

    /// Writes bytes from `offset` on.
    ///
    /// # Safety
    ///
    /// They end within the allocation, and no other call uses it at the same time.
    unsafe fn write(&self, offset: usize, bytes: &[u8]) -> Result<()>;

    /// Writes the bytes of a range of `source` from `offset` on.
    ///
    /// # Safety
    ///
    /// As for [`Storage::write`] here and for [`Storage::read`] of `source`, which is another allocation of the same
    /// runtime.
    unsafe fn copy(&self, offset: usize, source: &dyn Storage, range: Range<usize>) -> Result<()>;

    /// Repeats the bytes of one element over a range of whole elements.
    ///
    /// # Safety
    ///
    /// As for [`Storage::write`].
    unsafe fn fill(&self, range: Range<usize>, element: &[u8]) -> Result<()> {
        // A strided view is filled one element at a time, which should not allocate.
        let block: Cow<'_, [u8]> = match range.len() / element.len() {
            0 | 1 => element.into(),
            count => element.repeat(count.min(2048)).into(),
        };
        for offset in range.clone().step_by(block.len()) {
            // SAFETY: this is a part of the range, which the caller vouches for.
            unsafe { self.write(offset, &block[..block.len().min(range.end - offset)]) }?;
        }
        Ok(())
    }

    /// The memory, if the host can address it. Views are then copied run by run, and never by a kernel.
    fn host_memory(&self) -> Option<&HostMemory> {
        None
    }

    /// The first byte in some ranges of the allocation that was never written, if the runtime keeps track. The host's
    /// read of it fails.
    fn first_unwritten(&self, _ranges: &mut dyn Iterator<Item = Range<usize>>) -> Option<usize> {
        None
    }
}

/// Takes the bytes that [`Storage::read`] has fetched.
pub type Sink = Box<dyn FnOnce(&[u8]) + Send>;

/// A launch that has passed validation.
///
/// Each argument has its parameter's kind, element type, rank and layout, and belongs to this runtime. A buffer that
/// may be written shares its allocation with no other, and does not overlap itself. The group, shared memory and private
/// memory are within the device's limits. If the kernel cooperates, the extent is a multiple of the group. The kernel
/// [is bound](Verified::is_bound).
#[derive(Clone, Copy, Debug)]
pub struct Dispatch<'a> {
    pub(crate) kernel: &'a Verified,
    pub(crate) args: &'a [Arg<'a>],
    pub(crate) group: &'a [u32],
    pub(crate) extent: &'a [u64],
}

impl<'a> Dispatch<'a> {
    /// The kernel.
    pub fn kernel(&self) -> &'a Verified {
        self.kernel
    }

    /// One argument for each parameter.
    pub fn args(&self) -> &'a [Arg<'a>] {
        self.args
    }

    /// The number of items in a group along each axis.
    pub fn group(&self) -> &'a [u32] {
        self.group
    }

    /// The number of items along each axis.
    pub fn extent(&self) -> &'a [u64] {
        self.extent
    }
}
