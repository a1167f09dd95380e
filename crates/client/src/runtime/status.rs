//! How a piece of work ends.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

use crate::{Error, Result};

/// How a piece of work ended, or will end.
#[derive(Clone, Debug)]
#[must_use]
pub struct Status(Option<Arc<Slot>>);

/// The runtime's end of a queued [`Status`]. Dropping it fails the work, so that nobody waits for ever.
#[derive(Debug)]
pub struct Completer(Arc<Slot>);

#[derive(Debug, Default)]
struct Slot {
    /// Unique, and greater for later work.
    number: u64,
    result: OnceLock<Result<()>>,
    wakers: Mutex<Vec<Waker>>,
    /// Whether a read or a `sync` has given the user the result.
    reported: AtomicBool,
}

impl Status {
    /// The work is done.
    pub fn done() -> Self {
        Self(None)
    }

    /// The work ran and failed.
    pub fn failed(error: impl Into<Error>) -> Self {
        let (status, completer) = Self::queued();
        completer.finish(Err(error.into()));
        status
    }

    /// The work is queued, and ends when the completer says so.
    pub fn queued() -> (Self, Completer) {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let slot = Arc::new(Slot {
            number: NEXT.fetch_add(1, Ordering::Relaxed),
            ..Slot::default()
        });
        (Self(Some(slot.clone())), Completer(slot))
    }

    pub(crate) fn has_succeeded(&self) -> bool {
        self.0
            .as_ref()
            .is_none_or(|slot| matches!(slot.result.get(), Some(Ok(()))))
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.0
            .as_ref()
            .is_some_and(|slot| matches!(slot.result.get(), Some(Err(_))))
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
    }

    /// Its place in the order in which statuses were made.
    pub(crate) fn number(&self) -> u64 {
        self.0.as_ref().map_or(0, |slot| slot.number)
    }

    pub(crate) fn is_only_handle(&self) -> bool {
        self.0
            .as_ref()
            .is_none_or(|slot| Arc::strong_count(slot) == 1)
    }

    pub(crate) fn is_reported(&self) -> bool {
        self.0
            .as_ref()
            .is_some_and(|slot| slot.reported.load(Ordering::Relaxed))
    }

    pub(crate) fn set_reported(&self, reported: bool) {
        if let Some(slot) = &self.0 {
            slot.reported.store(reported, Ordering::Relaxed);
        }
    }

    pub(crate) async fn wait(&self) -> Result<()> {
        let Some(slot) = &self.0 else { return Ok(()) };
        poll_fn(|context| {
            // The result is looked at under the lock, so that it cannot arrive unseen before the waker is in place.
            let mut wakers = slot.wakers.lock().unwrap_or_else(PoisonError::into_inner);
            if let Some(result) = slot.result.get() {
                return Poll::Ready(result.clone());
            }
            if !wakers.iter().any(|waker| waker.will_wake(context.waker())) {
                wakers.push(context.waker().clone());
            }
            Poll::Pending
        })
        .await
    }
}

impl Completer {
    /// Ends the work.
    pub fn finish(self, result: Result<()>) {
        self.0.result.get_or_init(|| result);
    }
}

impl Drop for Completer {
    fn drop(&mut self) {
        self.0
            .result
            .get_or_init(|| Err(Error::device_lost("its runtime gave up queued work")));
        let wakers =
            std::mem::take(&mut *self.0.wakers.lock().unwrap_or_else(PoisonError::into_inner));
        wakers.into_iter().for_each(Waker::wake);
    }
}

/// Runs a future on this thread.
pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> T {
    struct Unpark(Thread);

    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }

    let mut future = pin!(future);
    // On a CPU the work is already done, and no waker need be made.
    if let Poll::Ready(value) = future
        .as_mut()
        .poll(&mut Context::from_waker(Waker::noop()))
    {
        return value;
    }
    let waker = Arc::new(Unpark(thread::current())).into();
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(value) => return value,
            Poll::Pending => thread::park(),
        }
    }
}
