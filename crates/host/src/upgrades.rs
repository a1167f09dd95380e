//! Which kernels get better code, and the thread that makes it.
//!
//! A kernel earns its upgrade by the time that it spends in its stopgap, so the compiler's time is bounded by a multiple
//! of the kernels'. A device's first few get theirs unearned, after a pause in which a short program ends undisturbed.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::thread;
use std::time::{Duration, Instant};

use lanework_client::runtime::compile::reporting_to;

use crate::compiler::Compiler;
use crate::routine::Routine;

/// The kernels of a device that are favoured.
const FAVOURED: u32 = 32;

/// How long after its first launch a favoured kernel is upgraded, however little it has run.
const PAUSE: Duration = Duration::from_millis(50);

/// The nanoseconds of all threads together in which a favoured kernel earns its upgrade at once, and another at all.
const FAVOURED_PRICE: u64 = 2_000_000;
const PRICE: u64 = 20_000_000;

/// The most kernels that wait. The coldest makes way, and has to earn its place again.
const MAX_WAITING: usize = 64;

/// How much a kernel has run in its stopgap.
pub(crate) struct Heat {
    is_known: AtomicBool,
    /// In nanoseconds.
    spent: AtomicU64,
    /// What `spent` must reach for the kernel to ask for its upgrade; `u64::MAX` once it has.
    price: AtomicU64,
}

impl Default for Heat {
    fn default() -> Self {
        Self {
            is_known: AtomicBool::new(false),
            spent: AtomicU64::new(0),
            price: AtomicU64::new(PRICE),
        }
    }
}

/// The kernels that wait for better code. One thread serves them, which lives only while there are any.
pub(crate) struct Upgrades {
    compiler: Arc<Compiler>,
    favours: AtomicU32,
    queue: Mutex<Queue>,
    changed: Condvar,
}

#[derive(Default)]
struct Queue {
    jobs: Vec<Job>,
    is_served: bool,
}

struct Job {
    /// A kernel that its runtime has forgotten needs no upgrade.
    routine: Weak<Routine>,
    due: Instant,
    subscriber: tracing::Dispatch,
}

impl Job {
    fn spent(&self) -> u64 {
        let routine = self.routine.upgrade();
        routine.map_or(0, |routine| routine.heat.spent.load(Relaxed))
    }
}

impl Upgrades {
    pub(crate) fn new(compiler: Arc<Compiler>) -> Arc<Self> {
        Arc::new(Self {
            compiler,
            favours: AtomicU32::new(FAVOURED),
            queue: Mutex::default(),
            changed: Condvar::new(),
        })
    }

    /// Notes that a kernel has run in its stopgap for a time.
    pub(crate) fn note(self: &Arc<Self>, routine: &Arc<Routine>, time: Duration) {
        let heat = &routine.heat;
        if !heat.is_known.load(Relaxed) && !heat.is_known.swap(true, Relaxed) {
            let favour = |left: u32| left.checked_sub(1);
            if self.favours.fetch_update(Relaxed, Relaxed, favour).is_ok() {
                heat.price.store(FAVOURED_PRICE, Relaxed);
                self.ask(routine, PAUSE);
            }
        }
        let time = time.as_nanos() as u64;
        let spent = heat.spent.fetch_add(time, Relaxed) + time;
        let pay = |price| (spent >= price).then_some(u64::MAX);
        if heat.price.fetch_update(Relaxed, Relaxed, pay).is_ok() {
            self.ask(routine, Duration::ZERO);
        }
    }

    fn ask(self: &Arc<Self>, routine: &Arc<Routine>, pause: Duration) {
        let (routine, due) = (Arc::downgrade(routine), Instant::now() + pause);
        let mut queue = self.queue();
        match (queue.jobs.iter_mut()).find(|job| job.routine.ptr_eq(&routine)) {
            Some(job) => job.due = job.due.min(due),
            None => queue.jobs.push(Job {
                routine,
                due,
                subscriber: tracing::dispatcher::get_default(Clone::clone),
            }),
        }
        if queue.jobs.len() > MAX_WAITING
            && let Some(coldest) = (0..queue.jobs.len()).min_by_key(|&at| queue.jobs[at].spent())
            && let Some(routine) = queue.jobs.remove(coldest).routine.upgrade()
        {
            let Heat { spent, price, .. } = &routine.heat;
            price.store(spent.load(Relaxed) + PRICE, Relaxed);
        }
        if queue.is_served {
            self.changed.notify_one();
        } else {
            // If the system allows no more threads, the kernels stay as they are until the next one asks.
            let (builder, upgrades) = (thread::Builder::new(), self.clone());
            let builder = builder.name("lanework-upgrade".into());
            queue.is_served = builder.spawn(move || upgrades.serve()).is_ok();
        }
    }

    fn serve(&self) {
        while let Some(job) = self.next() {
            if let Some(routine) = job.routine.upgrade()
                && !self.compiler.best.backend.has_stopped()
            {
                // The kernel has a stopgap, so a failure costs only the warning.
                let _ = reporting_to(&job.subscriber, || routine.finest(&self.compiler));
            }
        }
    }

    /// Waits for the hottest job that is due. If there is no job, the thread must end.
    fn next(&self) -> Option<Job> {
        let mut queue = self.queue();
        loop {
            let now = Instant::now();
            let due = (0..queue.jobs.len()).filter(|&at| queue.jobs[at].due <= now);
            if let Some(hottest) = due.max_by_key(|&at| queue.jobs[at].spent()) {
                return Some(queue.jobs.remove(hottest));
            }
            let Some(soonest) = queue.jobs.iter().map(|job| job.due).min() else {
                queue.is_served = false;
                return None;
            };
            let woken = self.changed.wait_timeout(queue, soonest - now);
            queue = woken.unwrap_or_else(PoisonError::into_inner).0;
        }
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests;
