//! What Lanework's GPU runtimes share: the versions of a kernel, the cutting of a launch into dispatches, pools of
//! memory, and the order of batches. It serves those runtimes alone, and may change in any release.

mod call;
mod exit;
mod guard;
mod launch;
mod launcher;
mod plan;
mod pool;
mod stream;
mod usage;

#[doc(hidden)]
pub use call::{Argument, Call, Part, View};
#[doc(hidden)]
pub use exit::settle_at_exit;
#[doc(hidden)]
pub use guard::{lock, one_line, without_panic};
#[doc(hidden)]
pub use launch::Launch;
#[doc(hidden)]
pub use launcher::{Launcher, specialisation};
#[doc(hidden)]
pub use plan::{Compile, Plan, USE_THE_CPU, check_memory, depth, lacks_atomics64, private_bytes};
#[doc(hidden)]
pub use pool::{Lease, Pool, idle_cap};
#[doc(hidden)]
pub use stream::{MAX_BATCH_WEIGHT, Queue, Stream};
#[doc(hidden)]
pub use usage::{MemoryUsage, Usage};
