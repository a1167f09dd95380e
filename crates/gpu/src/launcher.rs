//! A runtime's kernels, and the way from a launch to its dispatches.

use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex};

use lanework_client::runtime::compile::{Cache, Key};
use lanework_client::runtime::{Dispatch, Status};
use lanework_client::{Profile, Result};
use lanework_opt::{Language, Specialisation};

use crate::launch::Times;
use crate::{Call, Launch, Part, Plan, lock};

/// The most kernels that a runtime keeps, each with up to three programs.
const MAX_PLANS: usize = 1024;

/// The kernels of a device, where a `P` is one of its programs.
pub struct Launcher<P> {
    plans: Cache<Key, Result<Arc<Plan<P>>>>,
    language: Language,
    subgroups: Option<RangeInclusive<u32>>,
    most_groups: [u32; 3],
    profile: Mutex<Option<Times>>,
}

impl<P: Send + Sync> Launcher<P> {
    /// For a device whose own subgroups may have these sizes, and whose dispatches so many groups along x, y and z.
    pub fn new(
        language: Language,
        subgroups: Option<RangeInclusive<u32>>,
        most_groups: [u32; 3],
    ) -> Self {
        Self {
            plans: Cache::new(MAX_PLANS),
            language,
            subgroups,
            most_groups,
            profile: Mutex::default(),
        }
    }

    /// The plan for a launch, which is made if it has not been.
    pub fn plan(&self, dispatch: &Dispatch<'_>) -> Result<Arc<Plan<P>>> {
        let make = || {
            let specialisation = specialisation(dispatch, self.language, self.subgroups.clone());
            Plan::new(dispatch.kernel(), &specialisation).map(Arc::new)
        };
        self.plans
            .cell(&Key::of(dispatch))
            .get_or_init(make)
            .clone()
    }

    /// Has `record` queue each dispatch of a call. That gives the status of the dispatch's batch, and must tell the
    /// [`Launch`], if there is one, how the dispatch went.
    pub fn run<B>(
        &self,
        plan: &Arc<Plan<P>>,
        call: &Call<'_, B>,
        can_fault: bool,
        mut record: impl FnMut(Part, Option<&Arc<Launch<P>>>) -> Result<Status>,
    ) -> Result<Status> {
        let profile = lock(&self.profile).clone();
        let (launch, own_status) = (can_fault || profile.is_some())
            .then(|| Launch::new(plan.clone(), plan.dimensions(call), profile))
            .unzip();
        let mut batch_status = Status::done();
        for (number, part) in call.parts(&plan.group, self.most_groups).enumerate() {
            // After a fault the rest need not run.
            if launch.as_ref().is_some_and(|launch| launch.has_ended()) {
                break;
            }
            batch_status = match record(part, launch.as_ref()) {
                // Some of it has run, so its buffers are spoiled.
                Err(error) if number > 0 => return Ok(Status::failed(error)),
                recorded => recorded?,
            };
        }
        Ok(own_status.unwrap_or(batch_status))
    }

    /// Times each launch from now on.
    pub fn start_profile(&self) {
        *lock(&self.profile) = Some(Times::default());
    }

    /// Stops timing, and gives the launches that have ended.
    pub fn finish_profile(&self) -> Profile {
        let profile = lock(&self.profile).take();
        profile
            .map(|times| std::mem::take(&mut *lock(&times)).into())
            .unwrap_or_default()
    }
}

/// What a launch's kernel is compiled for, on a device whose own subgroups may have these sizes.
pub fn specialisation(
    dispatch: &Dispatch<'_>,
    language: Language,
    subgroups: Option<RangeInclusive<u32>>,
) -> Specialisation {
    let key = Key::of(dispatch);
    let mut specialisation = Specialisation::new(key.group.to_vec(), key.unit_strides.to_vec());
    specialisation.native_subgroups = subgroups;
    specialisation.language = language;
    specialisation
}
