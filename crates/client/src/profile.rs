//! Timing launches with the device's own clock.

use std::panic::{self, AssertUnwindSafe};
use std::time::Duration;

use crate::{Device, Error, Result};

/// How long a launch ran on its device.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LaunchTime {
    /// The kernel's name.
    pub kernel: String,
    /// The time from its start to its end.
    pub time: Duration,
}

impl LaunchTime {
    /// What a runtime has measured.
    pub fn new(kernel: impl Into<String>, time: Duration) -> Self {
        let kernel = kernel.into();
        Self { kernel, time }
    }
}

impl Device {
    /// Calls `work`, waits as [`Device::sync`] does, and gives the time of each launch that any thread made on this
    /// device meanwhile, in order. The device must have timestamps, and takes one profile at a time.
    pub fn profile<T>(&self, work: impl FnOnce() -> T) -> Result<(T, Vec<LaunchTime>)> {
        let Some(_alone) = self.claim_profile() else {
            return Err(Error::unsupported(
                self.info(),
                "a profile within another",
                "let the first one finish",
            ));
        };
        if !self.runtime().start_profile() {
            return Err(Error::unsupported(
                self.info(),
                "timestamps",
                "time the launches and a `sync` with `std::time::Instant`",
            ));
        }
        // A panic must not leave the runtime measuring for ever.
        let value = panic::catch_unwind(AssertUnwindSafe(work));
        let synced = self.sync();
        let times = self.runtime().finish_profile();
        let value = value.unwrap_or_else(|payload| panic::resume_unwind(payload));
        synced.map(|()| (value, times))
    }
}
