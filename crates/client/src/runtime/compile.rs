//! What Lanework's own runtimes share for compiling kernels. It may change in any release.

mod cache;
mod disk;
mod dump;
mod folder;

use std::cell::Cell;
use std::{panic, thread};

use lanework_ir::{Layout, MAX_RANK, Memory, ParamData, Space};
use smallvec::SmallVec;

pub use cache::Cache;
pub use disk::{Digest, Disk};
pub use dump::Dump;
pub use folder::cache_folder;

use super::Dispatch;

const COMPILER_STACK_BYTES: usize = 64 << 20;

thread_local! {
    static WANTS_BEST_CODE: Cell<bool> = const { Cell::new(false) };
}

/// Calls `work`, each of whose launches on this thread is prepared before it runs, for the very range that it has.
pub fn with_best_code<T>(work: impl FnOnce() -> T) -> T {
    /// Ends that even if the work panics.
    struct Outer(bool);

    impl Drop for Outer {
        fn drop(&mut self) {
            WANTS_BEST_CODE.set(self.0);
        }
    }

    let _outer = Outer(WANTS_BEST_CODE.replace(true));
    work()
}

pub(crate) fn wants_best_code() -> bool {
    WANTS_BEST_CODE.get()
}

/// A kernel and what it is specialised on, in a form that is made without allocating.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    kernel: u64,
    /// The group shape.
    pub group: SmallVec<[u32; MAX_RANK]>,
    /// The strided buffers whose last axis has a stride of 1.
    pub unit_strides: SmallVec<[Memory; 8]>,
}

impl Key {
    /// The key of a launch.
    pub fn of(dispatch: &Dispatch<'_>) -> Self {
        let kernel = dispatch.kernel();
        let unit_strides = kernel
            .params()
            .zip(dispatch.args())
            .filter_map(|((_, param), arg)| {
                let (&ParamData::Buffer(memory), Some(buffer)) = (param, arg.buffer()) else {
                    return None;
                };
                let is_strided = matches!(kernel[memory].space, Space::Buffer(Layout::Strided, _));
                (is_strided && buffer.strides().last() == Some(&1)).then_some(memory)
            });
        Self {
            kernel: kernel.id(),
            group: dispatch.group().into(),
            unit_strides: unit_strides.collect(),
        }
    }
}

/// Runs work on another thread: compilers recurse as deep as a kernel nests, and the caller's stack may be small.
pub fn on_large_stack<T: Send>(work: &(dyn Fn() -> T + Sync)) -> T {
    let subscriber = tracing::dispatcher::get_default(Clone::clone);
    let span = tracing::Span::current();
    let work = &|| reporting_to(&subscriber, || span.in_scope(work));
    thread::scope(|scope| {
        let builder = thread::Builder::new()
            .name("lanework-compile".into())
            .stack_size(COMPILER_STACK_BYTES);
        match builder.spawn_scoped(scope, work) {
            Ok(thread) => thread
                .join()
                .unwrap_or_else(|payload| panic::resume_unwind(payload)),
            Err(_) => work(),
        }
    })
}

/// Runs work that reports to the `tracing` subscriber of another thread.
pub fn reporting_to<T>(subscriber: &tracing::Dispatch, work: impl FnOnce() -> T) -> T {
    // To set even an empty subscriber would end `tracing`'s fallback to `log` for the whole process.
    match subscriber.is::<tracing::subscriber::NoSubscriber>() {
        true => work(),
        false => tracing::dispatcher::with_default(subscriber, work),
    }
}
