//! The runtime.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lanework_client::runtime::compile::Dump;
use lanework_client::runtime::{Dispatch, Status, Storage};
use lanework_client::{DeviceInfo, Feature, Profile, Result, Runtime};
use lanework_gpu::Launcher;
use lanework_opt::Language;

use crate::context::Context;
use crate::gpu::Gpu;
use crate::program::Program;
use crate::storage::GpuMemory;
use crate::{Call, Plan, Stream};

/// A [`Runtime`] on one [`Adapter`](crate::Adapter). It queues its work, and finishes it when it is dropped.
pub struct Wgpu {
    launcher: Launcher<Program>,
    stream: Arc<Stream>,
    dump: Option<PathBuf>,
}

impl Wgpu {
    /// A way to look inside, which stays usable once a device owns the runtime.
    pub fn inspector(&self) -> Inspector {
        Inspector(self.stream.clone())
    }

    pub(crate) fn new(gpu: Gpu) -> Result<Self> {
        let most_groups = [gpu.limits.max_compute_workgroups_per_dimension; 3];
        Ok(Self {
            launcher: Launcher::new(Language::Shading, gpu.subgroups.clone(), most_groups),
            stream: Arc::new(Stream::new(Context::new(gpu)?)?),
            dump: Dump::folder(),
        })
    }

    pub(crate) fn stream(&self) -> &Arc<Stream> {
        &self.stream
    }

    pub(crate) fn run(
        &self,
        plan: &Arc<Plan>,
        call: &Call<'_>,
        dump: Option<&Path>,
    ) -> Result<Status> {
        let program = Program::of(plan, call, self.gpu(), dump)?;
        let can_fault = program.fault_record.is_some();
        self.launcher.run(plan, call, can_fault, |part, launch| {
            self.stream.record(|batch, context| {
                batch.dispatch(context, (plan, program), call, part, launch)?;
                Ok(batch.status())
            })
        })
    }

    fn gpu(&self) -> &Gpu {
        &self.stream.queue().gpu
    }

    fn plan<'a>(&self, dispatch: &Dispatch<'a>) -> Result<(Arc<Plan>, Call<'a>)> {
        self.gpu().check()?;
        let call = Call::of(dispatch, |storage| GpuMemory::of(storage).buffer());
        Ok((self.launcher.plan(dispatch)?, call))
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
        let (plan, call) = self.plan(dispatch)?;
        self.run(&plan, &call, self.dump.as_deref())
    }

    fn prepare(&self, dispatch: &Dispatch<'_>) -> Result<()> {
        let (plan, call) = self.plan(dispatch)?;
        Program::of(&plan, &call, self.gpu(), self.dump.as_deref()).map(drop)
    }

    fn flush(&self) {
        self.stream.flush();
    }

    fn fence(&self) -> Status {
        self.stream.fence()
    }

    fn start_profile(&self) -> bool {
        let can = self.gpu().info.has(Feature::Timestamps) && self.stream.queue().clock().is_ok();
        if can {
            self.launcher.start_profile();
        }
        can
    }

    fn finish_profile(&self) -> Profile {
        self.launcher.finish_profile()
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
        let context = self.0.queue();
        [&context.buffers, &context.uploads, &context.downloads].map(|pool| pool.all.idle_bytes())
    }

    /// The device as wgpu has it.
    pub fn raw(&self) -> &wgpu::Device {
        &self.0.queue().gpu.device
    }
}
