//! A launch whose end the runtime must look at.

use std::array;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use lanework_client::runtime::{Completer, Status};
use lanework_client::{LaunchTime, Result};

use crate::plan::Inputs;
use crate::{Plan, lock};

/// The times of the launches that have finished since profiling began.
pub(crate) type Times = Arc<Mutex<Vec<LaunchTime>>>;

/// A launch that can fault or is timed. Its dispatches may lie in several batches.
pub struct Launch<P> {
    plan: Arc<Plan<P>>,
    dimensions: Inputs,
    profile: Option<Times>,
    /// Until it has ended, with its start and the time that it has taken so far.
    progress: Mutex<Option<(Completer, Option<Duration>, Duration)>>,
}

impl<P: Send + Sync> Launch<P> {
    pub(crate) fn new(
        plan: Arc<Plan<P>>,
        dimensions: Inputs,
        profile: Option<Times>,
    ) -> (Arc<Self>, Status) {
        let (status, completer) = Status::queued();
        let progress = Mutex::new(Some((completer, None, Duration::ZERO)));
        (
            Arc::new(Self {
                plan,
                dimensions,
                profile,
                progress,
            }),
            status,
        )
    }

    /// Whether each dispatch must be timed.
    pub fn is_timed(&self) -> bool {
        self.profile.is_some()
    }

    pub(crate) fn has_ended(&self) -> bool {
        lock(&self.progress).is_none()
    }

    /// Counts the time of a dispatch. Starts may count from any one moment.
    pub fn add_time(&self, start: Duration, time: Duration) {
        if let Some((_, first, sum)) = &mut *lock(&self.progress) {
            first.get_or_insert(start);
            *sum += time;
        }
    }

    /// Takes the bytes of a dispatch's fault record, and ends the launch if it has faulted or that was its last.
    pub fn ran(&self, record: &[u8], is_last: bool) {
        let record = array::from_fn(|n| u32::from_le_bytes(record.as_chunks().0[n]));
        match self.plan.fault(&record, &self.dimensions) {
            Some(fault) => self.end(Err(fault.into())),
            None if is_last => self.end(Ok(())),
            None => {}
        }
    }

    /// Only the first call counts.
    pub fn end(&self, result: Result<()>) {
        let Some((completer, start, time)) = lock(&self.progress).take() else {
            return;
        };
        if let Some(profile) = &self.profile {
            let mut launch = LaunchTime::new(self.plan.name.clone(), time);
            launch.start = start.unwrap_or_default();
            lock(profile).push(launch);
        }
        completer.finish(result);
    }
}
