//! Takes the profile of a runtime that works on the host's threads.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{Thread, ThreadId};
use std::time::{Duration, Instant};

use super::{LaunchTime, Profile};

/// Collects what threads do while a profile is taken. At other times it costs one load.
#[derive(Debug, Default)]
pub struct Recorder {
    is_on: AtomicBool,
    /// When the profile started, and what has ended since.
    events: Mutex<Option<(Instant, Vec<Event>)>>,
}

/// What a thread did with a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deed {
    /// It made a launch and waited for its end.
    Launch,
    /// It ran this many of a launch's groups.
    Groups(u64),
    /// It compiled the kernel.
    Compile,
    /// It took the kernel's code from the disk cache.
    Load,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Event {
    pub(super) deed: Deed,
    pub(super) kernel: String,
    pub(super) tier: &'static str,
    pub(super) thread: ThreadId,
    pub(super) thread_name: String,
    pub(super) start: Duration,
    pub(super) time: Duration,
}

impl Recorder {
    /// Starts a profile.
    pub fn start(&self) {
        *self.events() = Some((Instant::now(), Vec::new()));
        self.is_on.store(true, Ordering::Relaxed);
    }

    /// Whether a profile is being taken.
    pub fn is_on(&self) -> bool {
        self.is_on.load(Ordering::Relaxed)
    }

    /// Notes a deed, or as much of it as lies within the profile.
    pub fn note(
        &self,
        deed: Deed,
        kernel: &str,
        tier: &'static str,
        thread: &Thread,
        when: Range<Instant>,
    ) {
        if let Some((origin, events)) = &mut *self.events() {
            let start = when.start.max(*origin);
            events.push(Event {
                deed,
                kernel: kernel.into(),
                tier,
                thread: thread.id(),
                thread_name: thread.name().unwrap_or("unnamed").into(),
                start: start.duration_since(*origin),
                time: when.end.duration_since(start),
            });
        }
    }

    /// Ends the profile.
    pub fn finish(&self) -> Profile {
        self.is_on.store(false, Ordering::Relaxed);
        let taken = self.events().take();
        let mut events = taken.map(|(_, events)| events).unwrap_or_default();
        events.sort_by_key(|event| event.start);
        let launches = events.iter().filter(|event| event.deed == Deed::Launch);
        let launches = launches.map(|event| LaunchTime {
            kernel: event.kernel.clone(),
            tier: event.tier.into(),
            start: event.start,
            time: event.time,
        });
        Profile {
            launches: launches.collect(),
            events,
        }
    }

    fn events(&self) -> MutexGuard<'_, Option<(Instant, Vec<Event>)>> {
        self.events.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
