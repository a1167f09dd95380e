//! The runtime.

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use lanework_client::runtime::compile::{Cache, Dump, Key};
use lanework_client::runtime::{Dispatch, Status, Storage};
use lanework_client::{DeviceInfo, Feature, Profile, Result, Runtime};
use lanework_opt::Specialisation;

use crate::call::Call;
use crate::context::Context;
use crate::flight::{Launch, Times};
use crate::gpu::{Gpu, lock};
use crate::plan::Plan;
use crate::storage::GpuMemory;
use crate::stream::Stream;

/// The most kernels that a runtime keeps, each with up to three pipelines.
const MAX_PLANS: usize = 1024;

/// A [`Runtime`] on one [`Adapter`](crate::Adapter). It queues its work, and finishes it when it is dropped.
pub struct Wgpu {
    plans: Cache<Key, Result<Arc<Plan>>>,
    stream: Arc<Stream>,
    dump: Option<PathBuf>,
    profile: Mutex<Option<Times>>,
}

impl Wgpu {
    /// A way to look inside, which stays usable once a device owns the runtime.
    #[doc(hidden)]
    pub fn inspector(&self) -> Inspector {
        Inspector(self.stream.clone())
    }

    pub(crate) fn new(gpu: Gpu) -> Result<Self> {
        Ok(Self {
            plans: Cache::new(MAX_PLANS),
            stream: Arc::new(Stream::new(Context::new(gpu)?)?),
            dump: Dump::folder(),
            profile: Mutex::default(),
        })
    }

    pub(crate) fn stream(&self) -> &Arc<Stream> {
        &self.stream
    }

    pub(crate) fn run(&self, plan: &Arc<Plan>, call: &Call<'_>) -> Result<Status> {
        let program = plan.program(self.gpu(), call)?;
        let profile = lock(&self.profile).clone();
        let is_watched = program.fault_record.is_some() || profile.is_some();
        let (launch, own_status) = is_watched
            .then(|| Launch::new(plan.clone(), plan.dimensions(call), profile))
            .unzip();
        let mut batch_status = Status::done();
        for (number, part) in call
            .parts(
                &plan.group,
                self.gpu().limits.max_compute_workgroups_per_dimension,
            )
            .enumerate()
        {
            // After a fault the rest need not run.
            if launch.as_ref().is_some_and(|launch| launch.has_ended()) {
                break;
            }
            let recorded = self.stream.record(|batch, context| {
                batch.dispatch(context, (plan, program), call, part, launch.as_ref())?;
                Ok(batch.status())
            });
            batch_status = match recorded {
                // Some of it has run, so its buffers are spoiled.
                Err(error) if number > 0 => return Ok(Status::failed(error)),
                recorded => recorded?,
            };
        }
        Ok(own_status.unwrap_or(batch_status))
    }

    fn gpu(&self) -> &Gpu {
        &self.stream.context().gpu
    }

    fn plan(&self, dispatch: &Dispatch<'_>) -> Result<Arc<Plan>> {
        self.gpu().check()?;
        let key = Key::of(dispatch);
        let make = || {
            let mut specialisation =
                Specialisation::new(key.group.to_vec(), key.unit_strides.to_vec());
            specialisation
                .native_subgroups
                .clone_from(&self.gpu().subgroups);
            Plan::new(dispatch.kernel(), &specialisation, self.dump.clone()).map(Arc::new)
        };
        self.plans.cell(&key).get_or_init(make).clone()
    }
}

// SAFETY: the GPU pipeline keeps a kernel within its arguments, and the shader is a plain translation of that. Queued
// commands hold their buffers, and a buffer is reused only by commands that come later.
unsafe impl Runtime for Wgpu {
    fn info(&self) -> DeviceInfo {
        self.gpu().info.clone()
    }

    fn allocate(&self, bytes: usize) -> Result<Arc<dyn Storage>> {
        Ok(Arc::new(GpuMemory::zeroed(&self.stream, bytes as u64)?))
    }

    fn launch(&self, dispatch: &Dispatch<'_>) -> Result<Status> {
        self.run(&self.plan(dispatch)?, &Call::of(dispatch))
    }

    fn prepare(&self, dispatch: &Dispatch<'_>) -> Result<()> {
        self.plan(dispatch)?
            .program(self.gpu(), &Call::of(dispatch))
            .map(drop)
    }

    fn flush(&self) {
        self.stream.flush();
    }

    fn fence(&self) -> Status {
        self.stream.fence()
    }

    fn start_profile(&self) -> bool {
        let can = self.gpu().info.has(Feature::Timestamps) && self.stream.context().clock().is_ok();
        *lock(&self.profile) = can.then(Times::default);
        can
    }

    fn finish_profile(&self) -> Profile {
        let profile = lock(&self.profile).take();
        profile
            .map(|times| std::mem::take(&mut *lock(&times)).into())
            .unwrap_or_default()
    }
}

impl fmt::Debug for Wgpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Wgpu").field(&self.gpu().info.name).finish()
    }
}

/// What tests may see of a runtime.
pub struct Inspector(Arc<Stream>);

impl Inspector {
    /// How many batches have been submitted.
    pub fn submissions(&self) -> u64 {
        self.0.submissions()
    }

    /// The bytes that lie idle in the pools of buffers, of uploads and of downloads.
    pub fn idle_bytes(&self) -> [u64; 3] {
        let context = self.0.context();
        [&context.buffers, &context.uploads, &context.downloads].map(|pool| pool.idle_bytes())
    }

    /// The device as wgpu has it.
    pub fn raw(&self) -> &wgpu::Device {
        &self.0.context().gpu.device
    }
}
