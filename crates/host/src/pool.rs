//! The worker pool, which shares a range of tasks out among the cores.
//!
//! A caller that owns the pool posts its job at a *gate*, works on it like any worker, shuts the gate, and waits
//! for those inside to leave. It never waits for a worker to wake, since what is left unclaimed it takes itself.
//! Nor does it wait for the pool: while another caller owns that, it works alone, and asks again after each chunk.

use std::ops::{ControlFlow, Range};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{hint, mem, process, ptr, thread};

/// How long a thread spins before it sleeps. Waking costs tens of microseconds, so launches that follow each other
/// should find the workers awake.
const SPIN: Duration = Duration::from_micros(200);

const STACK_BYTES: usize = 16 << 20;

/// A chunk is this fraction of what is left of a share, so that chunks shrink and threads finish together.
const CHUNKS_AHEAD: u64 = 8;

/// The gate's low bits count the workers inside. Above them is whether it is open, and then the job's number.
const INSIDE: u64 = OPEN - 1;
const OPEN: u64 = 1 << 16;
const JOB: u64 = OPEN << 1;

/// The number of the thread that has called [`Pool::run`].
pub(crate) const CALLER: usize = 0;

/// Does a chunk of tasks on the thread with a number, and says whether the job should go on. It must not panic.
pub(crate) type Work<'a> = dyn Fn(usize, Range<u64>) -> ControlFlow<()> + Sync + 'a;

/// How many tasks are taken at once.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Grain {
    /// Enough to be worth the taking; at least 1.
    pub(crate) least: u64,
    /// Few enough that a stop is soon noticed; at least `least`.
    pub(crate) most: u64,
}

impl Grain {
    fn of(self, left: u64) -> u64 {
        (left / CHUNKS_AHEAD).clamp(self.least, self.most).min(left)
    }
}

/// Threads that live until the pool is closed.
pub(crate) struct Pool {
    is_closed: AtomicBool,
    owned: Line<AtomicBool>,
    gate: Line<AtomicU64>,
    /// Points to the owner's stack. It may be followed only from inside the gate.
    job: AtomicPtr<Job<'static>>,
    /// One for each thread; the caller's is the first.
    shares: Box<[Line<Share>]>,
    opened: Signal,
    emptied: Signal,
}

struct Job<'a> {
    work: &'a Work<'a>,
    grain: Grain,
    stopped: AtomicBool,
}

/// The tasks that a thread does unless others take them first.
#[derive(Default)]
struct Share {
    next: AtomicU64,
    end: AtomicU64,
}

/// Keeps a value off its neighbours' cache lines, which processors fetch in pairs.
#[derive(Default)]
#[repr(align(128))]
struct Line<T>(T);

impl Pool {
    /// A pool of `threads` threads, counting the caller's.
    pub(crate) fn start(threads: usize) -> Arc<Self> {
        assert!(
            (1..=INSIDE as usize).contains(&threads),
            "the thread count was checked"
        );
        let pool = Arc::new(Self {
            is_closed: AtomicBool::new(false),
            owned: Line::default(),
            gate: Line::default(),
            job: AtomicPtr::default(),
            shares: (0..threads).map(|_| Line::default()).collect(),
            opened: Signal::default(),
            emptied: Signal::default(),
        });
        pool.spawn(1);
        pool
    }

    /// Starts a worker, which starts two more: with many cores, the caller would wait milliseconds to start them all.
    fn spawn(self: &Arc<Self>, me: usize) {
        if me >= self.threads() {
            return;
        }
        let pool = self.clone();
        let builder = thread::Builder::new()
            .name(format!("lanework-{me}"))
            .stack_size(STACK_BYTES);
        // If the system allows no more threads, the others take the missing ones' shares.
        let _ = builder.spawn(move || {
            pool.spawn(2 * me);
            pool.spawn(2 * me + 1);
            pool.serve(me);
        });
    }

    /// Lets the workers end.
    pub(crate) fn close(&self) {
        self.is_closed.store(true, SeqCst);
        self.gate.0.fetch_add(JOB, SeqCst);
        self.opened.notify();
    }

    pub(crate) fn threads(&self) -> usize {
        self.shares.len()
    }

    /// Does each of the tasks `0..count` once, unless `work` stops the job. All calls of it have returned by the end.
    pub(crate) fn run(&self, count: u64, grain: Grain, work: &Work<'_>) {
        let mut next = 0;
        while next < count {
            let left = count - next;
            let is_shared = self.threads() > 1 && left > grain.least;
            if is_shared && !self.owned.0.swap(true, Acquire) {
                self.lead(
                    next..count,
                    &Job {
                        work,
                        grain,
                        stopped: AtomicBool::new(false),
                    },
                );
                self.owned.0.store(false, Release);
                return;
            }
            let end = next
                + if is_shared {
                    grain.of(left)
                } else {
                    left.min(grain.most)
                };
            if work(CALLER, next..end).is_break() {
                return;
            }
            next = end;
        }
    }

    /// Runs a job on the pool, which the caller owns.
    fn lead(&self, tasks: Range<u64>, job: &Job<'_>) {
        // The same count gives each thread the same tasks again, whose data may still be in its cache.
        let (count, threads) = (tasks.end - tasks.start, self.threads() as u64);
        let start =
            |thread: u64| tasks.start + count / threads * thread + thread.min(count % threads);
        for (thread, Line(share)) in (0..).zip(&self.shares) {
            share.next.store(start(thread), Relaxed);
            share.end.store(start(thread + 1), Relaxed);
        }
        let guard = AbortOnPanic;
        self.job
            .store(ptr::from_ref(job).cast_mut().cast(), Relaxed);
        self.gate.0.fetch_add(JOB + OPEN, SeqCst);
        self.opened.notify();
        self.take_part(CALLER, job);
        self.gate.0.fetch_and(!OPEN, SeqCst);
        self.emptied.wait(|| self.gate.0.load(SeqCst) & INSIDE == 0);
        mem::forget(guard);
    }

    fn serve(&self, me: usize) {
        let guard = AbortOnPanic;
        let mut last = 0;
        while !self.is_closed.load(SeqCst) {
            // A job that was over before this thread woke still counts, so that it spins for the next one.
            self.opened.wait(|| self.gate.0.load(SeqCst) / JOB != last);
            let enter = |gate| (gate & OPEN != 0).then_some(gate + 1);
            let entered = self.gate.0.fetch_update(SeqCst, SeqCst, enter);
            last = entered.unwrap_or_else(|gate| gate) / JOB;
            if entered.is_ok() {
                // SAFETY: the owner stored the job before it opened the gate, and keeps it alive until the gate is
                // shut and empty. This thread is inside.
                self.take_part(me, unsafe { &*self.job.load(Relaxed) });
                if self.gate.0.fetch_sub(1, SeqCst) & (OPEN | INSIDE) == 1 {
                    self.emptied.notify();
                }
            }
        }
        mem::forget(guard);
    }

    /// Works through this thread's share, and then through what is left of the others'.
    fn take_part(&self, me: usize, job: &Job<'_>) {
        let (before, from_mine) = self.shares.split_at(me);
        for Line(share) in from_mine.iter().chain(before) {
            while let Some(chunk) = share.take(job.grain) {
                if job.stopped.load(Relaxed) {
                    return;
                }
                if (job.work)(me, chunk).is_break() {
                    job.stopped.store(true, Relaxed);
                    return;
                }
            }
        }
    }
}

impl Share {
    fn take(&self, grain: Grain) -> Option<Range<u64>> {
        let end = self.end.load(Relaxed);
        let after = |next| next + grain.of(end - next);
        let start = self
            .next
            .fetch_update(Relaxed, Relaxed, |next| (next < end).then(|| after(next)))
            .ok()?;
        Some(start..after(start))
    }
}

/// Lets threads wait for a condition on the gate. It costs the notifier one load unless some thread sleeps.
#[derive(Default)]
struct Signal {
    sleepers: AtomicUsize,
    lock: Mutex<()>,
    changed: Condvar,
}

impl Signal {
    fn wait(&self, holds: impl Fn() -> bool) {
        let mut since = None;
        loop {
            for _ in 0..64 {
                if holds() {
                    return;
                }
                hint::spin_loop();
            }
            if since.get_or_insert_with(Instant::now).elapsed() > SPIN {
                break;
            }
            // On a crowded machine, the thread that is waited for may need this core.
            thread::yield_now();
        }
        // The count and the gate are sequentially consistent: either the notifier sees this sleeper, or this sleeper
        // sees the change.
        self.sleepers.fetch_add(1, SeqCst);
        let lock = self.lock.lock().unwrap_or_else(PoisonError::into_inner);
        drop(self.changed.wait_while(lock, |()| !holds()));
        self.sleepers.fetch_sub(1, SeqCst);
    }

    fn notify(&self) {
        if self.sleepers.load(SeqCst) > 0 {
            drop(self.lock.lock());
            self.changed.notify_all();
        }
    }
}

/// Unwinding out of a job would free it under the workers, or lose tasks unnoticed. On the way out
/// that is meant, this is forgotten.
struct AbortOnPanic;

impl Drop for AbortOnPanic {
    fn drop(&mut self) {
        process::abort();
    }
}

#[cfg(test)]
mod tests;
