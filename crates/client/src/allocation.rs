//! Keeps work on an allocation in order, and tracks the failures that have spoiled it.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use lanework_ir::Access;
use smallvec::SmallVec;

use crate::planes::Planes;
use crate::runtime::{Status, Storage, block_on};
use crate::{Device, Result};

/// The most unfinished launches that one allocation waits for. Past it the host waits, which bounds both the queue
/// and the cost of tracking it.
const MAX_QUEUED: usize = 256;

/// The memory that a buffer and its views share.
pub(crate) struct Allocation {
    pub(crate) storage: Arc<dyn Storage>,
    pub(crate) device: Device,
    /// The number of elements.
    pub(crate) capacity: usize,
    /// What it holds, if that is a part of a buffer of structs or the like.
    pub(crate) planes: OnceLock<Arc<Planes>>,
    /// Held through every call that gives the runtime this storage: shared to read, and alone to write.
    history: RwLock<History>,
    /// How often that was held to write.
    writes: AtomicU64,
}

impl Allocation {
    pub(crate) fn new(device: Device, storage: Arc<dyn Storage>, capacity: usize) -> Self {
        Self {
            storage,
            device,
            capacity,
            planes: OnceLock::new(),
            history: RwLock::default(),
            writes: AtomicU64::new(0),
        }
    }

    pub(crate) fn lock_read(&self) -> RwLockReadGuard<'_, History> {
        self.history.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn lock_write(&self) -> RwLockWriteGuard<'_, History> {
        let history = self.history.write().unwrap_or_else(PoisonError::into_inner);
        self.writes.store(self.writes() + 1, Ordering::Relaxed);
        history
    }

    pub(crate) fn writes(&self) -> u64 {
        self.writes.load(Ordering::Relaxed)
    }
}

/// The launches that some contents come from, and that have failed or may yet fail, oldest first.
#[derive(Clone, Debug, Default)]
pub(crate) struct History(Vec<Status>);

impl History {
    pub(crate) fn push(&mut self, status: &Status) {
        if !status.has_succeeded()
            && let Err(at) = self
                .0
                .binary_search_by_key(&status.number(), Status::number)
        {
            self.0.insert(at, status.clone());
        }
    }

    /// Adds another history, and forgets what no longer matters: successes, and all that follows a failure.
    pub(crate) fn merge(&mut self, other: &Self) {
        self.0.extend_from_slice(&other.0);
        // A stable sort joins two sorted runs in one pass.
        self.0.sort_by_key(Status::number);
        self.0.dedup_by_key(|status| status.number());
        self.0.retain(|status| !status.has_succeeded());
        if let Some(first) = self.0.iter().position(Status::has_failed) {
            self.0.truncate(first + 1);
        }
    }

    pub(crate) fn failure(&self) -> Option<&Status> {
        self.0.iter().find(|status| status.has_failed())
    }

    /// Waits for the older half of the launches, if there are too many.
    pub(crate) fn throttle(&self, device: &Device) {
        if self.0.len() > MAX_QUEUED {
            wait_quietly(device, &self.0[..self.0.len() - MAX_QUEUED / 2]);
        }
    }

    /// Waits for all the launches, and reports nothing.
    pub(crate) fn settle(&self, device: &Device) {
        wait_quietly(device, &self.0);
    }

    /// Waits for the launches, and reports the first failure.
    pub(crate) async fn wait(&self) -> Result<()> {
        for status in &self.0 {
            status
                .wait()
                .await
                .inspect_err(|_| status.set_reported(true))?;
        }
        Ok(())
    }
}

fn wait_quietly(device: &Device, launches: &[Status]) {
    device.runtime().flush();
    for status in launches {
        // A failure stays in the history, for a read to report.
        let _ = block_on(status.wait());
    }
}

/// The locks of the allocations that one piece of work uses.
pub(crate) struct Locks<'a> {
    read: SmallVec<[RwLockReadGuard<'a, History>; 8]>,
    written: SmallVec<[RwLockWriteGuard<'a, History>; 4]>,
}

impl<'a> Locks<'a> {
    /// Takes each lock once, in the order of their addresses, so that threads cannot deadlock.
    pub(crate) fn take(uses: impl IntoIterator<Item = (&'a Allocation, Access)>) -> Self {
        let mut uses: SmallVec<[_; 8]> = uses.into_iter().collect();
        uses.sort_unstable_by_key(|&(allocation, access)| {
            (std::ptr::from_ref(allocation), access == Access::Read)
        });
        uses.dedup_by_key(|&mut (allocation, _)| std::ptr::from_ref(allocation));
        let mut locks = Self {
            read: SmallVec::new(),
            written: SmallVec::new(),
        };
        for (allocation, access) in uses {
            match access {
                Access::Read => locks.read.push(allocation.lock_read()),
                Access::Write => locks.written.push(allocation.lock_write()),
            }
        }
        locks
    }

    /// All that the allocations' contents come from.
    pub(crate) fn history(&self) -> History {
        let mut all = History::default();
        self.written.iter().for_each(|history| all.merge(history));
        self.read.iter().for_each(|history| all.merge(history));
        all
    }

    /// Forgets where the written allocations' contents came from, once they are wholly replaced.
    pub(crate) fn clear_written(&mut self) {
        self.set_written(&History::default());
    }

    pub(crate) fn set_written(&mut self, history: &History) {
        self.written
            .iter_mut()
            .for_each(|written| written.0.clone_from(&history.0));
    }
}
