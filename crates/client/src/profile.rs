//! Where a device's time goes.

mod recorder;
mod table;
mod trace;

use std::panic::{self, AssertUnwindSafe};
use std::time::Duration;

pub use recorder::{Deed, Recorder};
pub use table::KernelTime;

use self::recorder::Event;
use crate::{Device, Error, Result};

impl Device {
    /// Calls `work`, waits as [`Device::sync`] does, and gives a profile of the launches that any thread made on this
    /// device meanwhile. The device must have timestamps, as every CPU has, and takes one profile at a time.
    ///
    /// ```
    /// # mod lanework { pub use lanework_lang::*; }
    /// use lanework::prelude::*;
    ///
    /// #[kernel]
    /// fn halve(at: Item, x: &mut [f32]) {
    ///     x[at] *= 0.5;
    /// }
    ///
    /// # let device = lanework_client::Device::new(lanework_check::runtime()?);
    /// let mut x = device.filled(64, 1.0)?;
    /// let (result, profile) = device.profile(|| halve(&mut x).launch(64))?;
    /// result?;
    /// assert_eq!(profile.kernels()[0].kernel, "halve");
    /// println!("{profile}");
    /// # Ok::<(), lanework_client::Error>(())
    /// ```
    pub fn profile<T>(&self, work: impl FnOnce() -> T) -> Result<(T, Profile)> {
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
        let mut profile = self.runtime().finish_profile();
        let value = value.unwrap_or_else(|payload| panic::resume_unwind(payload));
        for launch in &mut profile.launches {
            if launch.tier.is_empty() {
                launch.tier.clone_from(&self.info().runtime);
            }
        }
        synced.map(|()| (value, profile))
    }
}

/// What [`Device::profile`] has seen. `Display` prints [`Profile::kernels`] as a table.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Profile {
    launches: Vec<LaunchTime>,
    /// What the host's threads did, launches included. A device with a queue has none.
    events: Vec<Event>,
}

impl Profile {
    /// Each launch, in the order of their starts.
    pub fn launches(&self) -> &[LaunchTime] {
        &self.launches
    }

    /// The sums for each kernel's name and tier, the greatest total first.
    pub fn kernels(&self) -> Vec<KernelTime> {
        table::rows(self)
    }

    /// A timeline in Chrome's JSON trace format, which Perfetto opens.
    pub fn trace(&self) -> String {
        trace::json(self)
    }
}

/// The profile of a queue, whose launches run one after another. Their starts may count from any moment, or all be zero.
impl From<Vec<LaunchTime>> for Profile {
    fn from(mut launches: Vec<LaunchTime>) -> Self {
        let origin = launches.first().map(|first| first.start);
        let mut end = Duration::ZERO;
        for launch in &mut launches {
            launch.start = end.max(launch.start.saturating_sub(origin.unwrap_or_default()));
            end = launch.start.saturating_add(launch.time);
        }
        Self {
            launches,
            events: Vec::new(),
        }
    }
}

/// How long a launch ran on its device.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LaunchTime {
    /// The kernel's name.
    pub kernel: String,
    /// Whose code it ended on: the runtime's name, or on the device `cpu` that of a tier.
    pub tier: String,
    /// When it started, after the start of the profile, or on a GPU after that of the first launch.
    pub start: Duration,
    /// The time from its start to its end, without that of compiling.
    pub time: Duration,
}

impl LaunchTime {
    /// What a runtime has measured.
    pub fn new(kernel: impl Into<String>, time: Duration) -> Self {
        Self {
            kernel: kernel.into(),
            tier: String::new(),
            start: Duration::ZERO,
            time,
        }
    }
}
