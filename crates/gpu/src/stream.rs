//! The order of work: the open batch, the batches in flight, and the thread that waits for them.
//!
//! Nobody waits for the device or for that thread while holding the lock.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use lanework_client::runtime::Status;
use lanework_client::{Error, Result};

use crate::exit::{self, Settle};
use crate::{lock, without_panic};

/// The weight at which a batch is full.
pub const MAX_BATCH_WEIGHT: u64 = 16 << 20;

/// Past either of these, whoever adds work waits for the device. That keeps memory flat however much is queued.
const MAX_FLIGHTS: u64 = 64;
const MAX_WEIGHT: u64 = 256 << 20;

/// How long an idle device waits for a batch to grow.
const LINGER: Duration = Duration::from_millis(1);

/// A device that takes work in batches, and runs them in order.
pub trait Queue: Send + Sync + 'static {
    /// Work that is being recorded.
    type Batch: Send;
    /// What is left to do once a batch has run.
    type Flight: Send;

    /// Whether the device starts on a batch's work before the batch is submitted.
    const IS_EAGER: bool;

    /// The runtime's name.
    fn runtime(&self) -> &str;

    /// Fails once the device is lost, always with the same error.
    fn check(&self) -> Result<()>;

    /// Gives the device up, and returns the first cause.
    fn lose(&self, reason: String) -> Error;

    /// A batch without work.
    fn open(&self) -> Self::Batch;

    /// Whether more work might not fit.
    fn is_full(batch: &Self::Batch) -> bool;

    /// Ends when the batch does, and fails only if the device does.
    fn status(batch: &Self::Batch) -> Status;

    /// Hands a batch to the device. Gives its *weight* too: the bytes that only it keeps from being freed or reused.
    fn submit(&self, batch: Self::Batch) -> (Self::Flight, u64);

    /// Waits for a batch, and ends every status that depends on it.
    fn land(&self, flight: Self::Flight);

    /// Frees the memory that lies idle.
    fn release_idle(&self);
}

/// The batches of a [`Queue`]. Dropping it finishes its work and ends its thread.
pub struct Stream<Q: Queue> {
    shared: Arc<Shared<Q>>,
    thread: Option<JoinHandle<()>>,
}

struct Shared<Q: Queue> {
    /// It is dropped before the queue, whose objects it holds.
    state: Mutex<State<Q>>,
    queue: Q,
    /// Wakes the thread.
    work: Condvar,
    /// Tells that a flight has landed.
    landing: Condvar,
}

struct State<Q: Queue> {
    /// With the time of its opening.
    open: Option<(Q::Batch, Instant)>,
    /// Those that the thread has not yet taken, each with its weight.
    flights: VecDeque<(Q::Flight, u64)>,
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

impl<Q: Queue> Stream<Q> {
    /// Starts the thread.
    pub fn new(queue: Q) -> Result<Self> {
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
            queue,
            state: Mutex::new(state),
            work: Condvar::new(),
            landing: Condvar::new(),
        });
        let theirs = shared.clone();
        let thread = thread::Builder::new()
            .name(format!("lanework-{}", shared.queue.runtime()))
            .spawn(move || theirs.serve());
        let thread = thread.map_err(|error| {
            Error::unavailable(
                shared.queue.runtime(),
                format!("it cannot start a thread: {error}"),
                "raise the limit on threads",
            )
        })?;
        exit::watch_thread();
        exit::register(Arc::<Shared<Q>>::downgrade(&shared));
        Ok(Self {
            shared,
            thread: Some(thread),
        })
    }

    /// The device.
    pub fn queue(&self) -> &Q {
        &self.shared.queue
    }

    /// Adds to the open batch. If `add` finds no memory it must have added nothing, and is called once more.
    pub fn record<T>(&self, mut add: impl FnMut(&mut Q::Batch, &Q) -> Result<T>) -> Result<T> {
        let (shared, queue) = (&*self.shared, self.queue());
        exit::watch_thread();
        self.with_relief(|| {
            let is_behind = |state: &State<Q>| {
                state.submitted - state.landed > MAX_FLIGHTS
                    || (state.weight > MAX_WEIGHT && state.submitted - state.landed > 1)
            };
            let mut state = self.wait_while(lock(&shared.state), is_behind);
            queue.check()?;
            let (batch, _) = state
                .open
                .get_or_insert_with(|| (queue.open(), Instant::now()));
            let result = without_panic(|| add(batch, queue)).map_err(|message| queue.lose(message));
            if Q::is_full(batch) {
                shared.submit(&mut state);
            } else if std::mem::take(&mut state.is_asleep) {
                shared.work.notify_one();
            }
            queue.check().and(result.flatten())
        })
    }

    /// Tries something, and if memory runs out, frees all that can be freed and tries again.
    pub fn with_relief<T>(&self, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
        match attempt() {
            Err(Error::OutOfMemory { .. }) => {
                self.finish();
                self.queue().release_idle();
                attempt()
            }
            result => result,
        }
    }

    /// Submits the open batch.
    pub fn flush(&self) {
        self.shared.submit(&mut lock(&self.shared.state));
    }

    /// A status that ends once all work so far has.
    pub fn fence(&self) -> Status {
        if let Err(error) = self.queue().check() {
            return Status::failed(error);
        }
        let state = lock(&self.shared.state);
        state
            .open
            .as_ref()
            .map_or_else(|| state.last.clone(), |(batch, _)| Q::status(batch))
    }

    /// Waits for all work so far.
    pub fn finish(&self) {
        let mut state = lock(&self.shared.state);
        self.shared.submit(&mut state);
        let submitted = state.submitted;
        drop(self.wait_while(state, |state| state.landed < submitted));
    }

    /// How many batches have been submitted.
    pub fn submissions(&self) -> u64 {
        lock(&self.shared.state).submitted
    }

    fn wait_while<'a>(
        &self,
        state: MutexGuard<'a, State<Q>>,
        condition: impl Fn(&State<Q>) -> bool,
    ) -> MutexGuard<'a, State<Q>> {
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

impl<Q: Queue> Drop for Stream<Q> {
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

impl<Q: Queue> Shared<Q> {
    fn submit(&self, state: &mut State<Q>) {
        let Some((batch, _)) = state.open.take() else {
            return;
        };
        state.last = Q::status(&batch);
        let (flight, weight) = self.queue.submit(batch);
        state.submitted += 1;
        state.weight += weight;
        state.flights.push_back((flight, weight));
        self.work.notify_one();
    }

    /// Lands each flight, and submits a batch that has waited long while the device has nothing to do.
    fn serve(&self) {
        let mut state = lock(&self.state);
        let mut has_lingered = false;
        loop {
            let age = state
                .open
                .as_ref()
                .filter(|_| !state.is_exiting)
                .map(|(_, opened)| opened.elapsed());
            if let Some((flight, weight)) = state.flights.pop_front() {
                drop(state);
                if let Err(message) = without_panic(|| self.queue.land(flight)) {
                    self.queue.lose(message);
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

impl<Q: Queue> Settle for Shared<Q> {
    fn settle(&self, patience: Duration) {
        let mut state = lock(&self.state);
        state.is_exiting = true;
        if Q::IS_EAGER {
            self.submit(&mut state);
        }
        let submitted = state.submitted;
        let is_busy = |state: &mut State<Q>| state.landed < submitted;
        drop(self.landing.wait_timeout_while(state, patience, is_busy));
    }
}
