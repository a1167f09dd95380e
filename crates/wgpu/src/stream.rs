//! The order of work: the open batch, the batches in flight, and the thread that waits for them.
//!
//! Nobody waits for the device or for that thread while holding the lock.

use std::collections::VecDeque;
use std::ffi::c_int;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, Once, PoisonError, Weak};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use lanework_client::runtime::Status;
use lanework_client::{Error, Result};

use crate::NAME;
use crate::batch::Batch;
use crate::context::Context;
use crate::flight::Flight;
use crate::gpu::{lock, without_panic};

/// Past either of these, whoever adds work waits for the device. That keeps memory flat however much is queued.
const MAX_FLIGHTS: u64 = 64;
const MAX_WEIGHT: u64 = 256 << 20;

/// How long an idle device waits for a batch to grow.
const LINGER: Duration = Duration::from_millis(1);

/// How long a process that exits waits for a device.
const EXIT_PATIENCE: Duration = Duration::from_secs(5);

/// Every stream of the process.
static STREAMS: Mutex<Vec<Weak<Shared>>> = Mutex::new(Vec::new());

/// Dropping it finishes its work and ends its thread.
pub(crate) struct Stream {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

struct Shared {
    context: Context,
    state: Mutex<State>,
    /// Wakes the thread.
    work: Condvar,
    /// Tells that a flight has landed.
    landing: Condvar,
}

struct State {
    open: Option<Batch>,
    /// Those that the thread has not yet taken.
    flights: VecDeque<Flight>,
    /// The status of the last batch that was submitted.
    last: Status,
    submitted: u64,
    landed: u64,
    /// Of all flights that have not landed.
    weight: u64,
    /// Whether the thread sleeps until it is woken. Otherwise it will soon look at the open batch by itself.
    is_asleep: bool,
    is_closed: bool,
    /// Whether the process is exiting, so that the thread must start nothing by itself.
    is_exiting: bool,
}

impl Stream {
    pub(crate) fn new(context: Context) -> Result<Self> {
        let state = State {
            open: None,
            flights: VecDeque::new(),
            last: Status::done(),
            submitted: 0,
            landed: 0,
            weight: 0,
            is_asleep: false,
            is_closed: false,
            is_exiting: false,
        };
        let shared = Arc::new(Shared {
            context,
            state: Mutex::new(state),
            work: Condvar::new(),
            landing: Condvar::new(),
        });
        let theirs = shared.clone();
        let thread = thread::Builder::new()
            .name("lanework-wgpu".into())
            .spawn(move || theirs.serve());
        let thread = thread.map_err(|error| {
            Error::unavailable(
                NAME,
                format!("it cannot start a thread: {error}"),
                "raise the limit on threads",
            )
        })?;
        let mut streams = lock(&STREAMS);
        streams.retain(|stream| stream.strong_count() > 0);
        streams.push(Arc::downgrade(&shared));
        Ok(Self {
            shared,
            thread: Some(thread),
        })
    }

    pub(crate) fn context(&self) -> &Context {
        &self.shared.context
    }

    /// Adds to the open batch. If `add` finds no memory it must have added nothing, and is called once more.
    pub(crate) fn record<T>(
        &self,
        mut add: impl FnMut(&mut Batch, &Context) -> Result<T>,
    ) -> Result<T> {
        let (shared, context) = (&*self.shared, self.context());
        self.with_relief(|| {
            let is_behind = |state: &State| {
                state.submitted - state.landed > MAX_FLIGHTS
                    || (state.weight > MAX_WEIGHT && state.submitted - state.landed > 1)
            };
            let mut state = self.wait_while(lock(&shared.state), is_behind);
            context.gpu.check()?;
            let batch = state.open.get_or_insert_with(Batch::new);
            let result =
                without_panic(|| add(batch, context)).map_err(|message| context.gpu.lose(message));
            if batch.is_full() {
                shared.submit(&mut state);
            } else if std::mem::take(&mut state.is_asleep) {
                shared.work.notify_one();
            }
            context.gpu.check().and(result.flatten())
        })
    }

    /// Tries something, and if memory runs out, frees all that can be freed and tries again.
    pub(crate) fn with_relief<T>(&self, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
        match attempt() {
            Err(Error::OutOfMemory { .. }) => {
                self.finish();
                self.context().release_idle();
                attempt()
            }
            result => result,
        }
    }

    pub(crate) fn flush(&self) {
        self.shared.submit(&mut lock(&self.shared.state));
    }

    pub(crate) fn fence(&self) -> Status {
        if let Err(error) = self.context().gpu.check() {
            return Status::failed(error);
        }
        let state = lock(&self.shared.state);
        state
            .open
            .as_ref()
            .map_or_else(|| state.last.clone(), Batch::status)
    }

    /// Waits for all work so far.
    pub(crate) fn finish(&self) {
        let mut state = lock(&self.shared.state);
        self.shared.submit(&mut state);
        let submitted = state.submitted;
        drop(self.wait_while(state, |state| state.landed < submitted));
    }

    pub(crate) fn submissions(&self) -> u64 {
        lock(&self.shared.state).submitted
    }

    fn wait_while<'a>(
        &self,
        state: MutexGuard<'a, State>,
        condition: impl Fn(&State) -> bool,
    ) -> MutexGuard<'a, State> {
        let waited = self
            .shared
            .landing
            .wait_while(state, |state| condition(state) && !self.is_own_thread());
        waited.unwrap_or_else(PoisonError::into_inner)
    }

    /// The thread runs the wakers of futures, and so any code of the user's. It cannot wait for itself.
    fn is_own_thread(&self) -> bool {
        self.thread
            .as_ref()
            .is_some_and(|thread| thread.thread().id() == thread::current().id())
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.flush();
        lock(&self.shared.state).is_closed = true;
        self.shared.work.notify_one();
        if !self.is_own_thread()
            && let Some(thread) = self.thread.take()
        {
            // Its panics have been caught, and reported as the loss of the device.
            let _ = thread.join();
        }
    }
}

impl Shared {
    fn submit(&self, state: &mut State) {
        let Some(batch) = state.open.take() else {
            return;
        };
        let flight = batch.submit(&self.context);
        state.last = flight.status.clone();
        state.submitted += 1;
        state.weight += flight.weight;
        state.flights.push_back(flight);
        self.work.notify_one();
    }

    /// Lands each flight, and submits a batch that has waited long while the device has nothing to do.
    fn serve(&self) {
        let gpu = &self.context.gpu;
        let mut state = lock(&self.state);
        let mut has_lingered = false;
        loop {
            let age = state
                .open
                .as_ref()
                .filter(|_| !state.is_exiting)
                .map(|batch| batch.opened.elapsed());
            if let Some(flight) = state.flights.pop_front() {
                drop(state);
                let weight = flight.weight;
                if let Err(message) = without_panic(|| flight.land(gpu)) {
                    gpu.lose(message);
                }
                state = lock(&self.state);
                state.landed += 1;
                state.weight -= weight;
                self.landing.notify_all();
                has_lingered = false;
            } else if state.is_closed {
                return;
            } else if age.is_some_and(|age| age >= LINGER) {
                self.submit(&mut state);
            } else if age.is_some() || !has_lingered {
                // More work often follows soon, and then need not wake this thread.
                let rest = LINGER - age.unwrap_or_default();
                state = self
                    .work
                    .wait_timeout(state, rest)
                    .unwrap_or_else(PoisonError::into_inner)
                    .0;
                has_lingered = true;
            } else {
                state.is_asleep = true;
                state = self
                    .work
                    .wait(state)
                    .unwrap_or_else(PoisonError::into_inner);
                state.is_asleep = false;
            }
        }
    }
}

/// Has the process wait for the work in flight before it exits. A driver tears itself down then, and one that is
/// still working may crash. Handlers run last to first, so this is called after the driver has set up its own.
pub(crate) fn settle_at_exit() {
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> c_int;
    }

    extern "C" fn settle() {
        let streams = std::mem::take(&mut *lock(&STREAMS));
        for shared in streams.iter().filter_map(Weak::upgrade) {
            let mut state = lock(&shared.state);
            state.is_exiting = true;
            let submitted = state.submitted;
            drop(
                shared
                    .landing
                    .wait_timeout_while(state, EXIT_PATIENCE, |state| state.landed < submitted),
            );
            // Were this the last handle, it would close the device while the process is being taken apart.
            std::mem::forget(shared);
        }
    }

    // Windows ends the other threads of a process before it runs the handlers of a library.
    if cfg!(unix) {
        static ONCE: Once = Once::new();
        ONCE.call_once(|| _ = atexit(settle));
    }
}
