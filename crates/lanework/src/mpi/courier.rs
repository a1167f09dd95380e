//! The thread that moves halos while a rank computes.
//!
//! MPI moves a large message only during its own calls, and a launch on a CPU keeps the calling thread until it is done.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};

use mpi::Threading;
use mpi::environment::threading_support;

use super::post::Post;

/// Dropping it ends the thread.
pub(super) struct Courier {
    thread: Option<JoinHandle<()>>,
    is_wanted: Arc<AtomicBool>,
}

impl Courier {
    /// There is none unless MPI takes calls from any thread at any time, since the program may make its own.
    pub(super) fn start(post: &Arc<Post>) -> Option<Self> {
        if threading_support() != Threading::Multiple {
            tracing::info!("halos do not move during compute without MPI_THREAD_MULTIPLE");
            return None;
        }
        let is_wanted = Arc::new(AtomicBool::new(true));
        let (post, flag) = (post.clone(), is_wanted.clone());
        let work = move || {
            let is_wanted = || flag.load(Ordering::Relaxed);
            while is_wanted() {
                thread::park();
                post.carry(is_wanted);
            }
        };
        let thread = thread::Builder::new().name("lanework-mpi".into());
        let thread = (thread.spawn(work))
            .inspect_err(|error| tracing::warn!(%error, "halos do not move during compute"));
        Some(Self {
            thread: Some(thread.ok()?),
            is_wanted,
        })
    }

    /// Has it carry the letters that are under way or due.
    pub(super) fn wake(&self) {
        if let Some(thread) = &self.thread {
            thread.thread().unpark();
        }
    }
}

impl Drop for Courier {
    fn drop(&mut self) {
        self.is_wanted.store(false, Ordering::Relaxed);
        self.wake();
        // A panic has been printed, and the rank's own thread does the same work.
        let _ = self.thread.take().map(JoinHandle::join);
    }
}
