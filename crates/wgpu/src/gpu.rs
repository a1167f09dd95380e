//! An open device, whose every failure becomes a typed error.

use std::fmt;
use std::ops::RangeInclusive;
use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use lanework_client::{DeviceInfo, Error, Feature, Result};
use lanework_gpu::{one_line, without_panic};
use lanework_ir::{MAX_SUBGROUP_SIZE, Scalar};
use wgpu::{ErrorFilter, Features, wgc, wgt};

use crate::{Adapter, NAME};

/// The most bytes of arrays that an item may have. No driver reports its limit, and each item in flight takes this
/// much of the device's memory.
const PRIVATE_BYTES: u64 = 16 << 10;

/// How often a wait looks whether the device has been lost.
const PATIENCE: Duration = Duration::from_secs(1);

/// What to take away from an adapter, so that tests reach the paths of lesser devices.
#[derive(Clone, Copy, Debug, Default)]
pub struct Restrictions {
    /// No `f64`.
    pub no_f64: bool,
    /// No 64-bit integers, and so no 64-bit atomics.
    pub no_i64: bool,
    /// Scalars go in a uniform buffer.
    pub no_immediates: bool,
    /// Subgroups go through shared memory.
    pub no_subgroups: bool,
    /// No profiling.
    pub no_timestamps: bool,
    /// The most bytes in a buffer.
    pub buffer_bytes: Option<u64>,
    /// The most bytes in all buffers.
    pub memory: Option<u64>,
    /// The most buffers that a kernel takes.
    pub buffer_arguments: Option<u32>,
    /// The most groups along an axis of one dispatch.
    pub groups_per_axis: Option<u32>,
}

pub(crate) struct Gpu {
    pub(crate) device: wgpu::Device,
    pub(crate) queue: wgpu::Queue,
    pub(crate) features: Features,
    pub(crate) limits: wgpu::Limits,
    /// The sizes that its own subgroups may have, if it has any.
    pub(crate) subgroups: Option<RangeInclusive<u32>>,
    pub(crate) info: DeviceInfo,
    /// wgpu's own `poll` panics on a lost device, where the one beneath it returns an error.
    core: Arc<wgc::device::Device>,
    loss: Arc<OnceLock<Error>>,
}

impl Gpu {
    pub(crate) fn open(adapter: &Adapter, less: Restrictions) -> Result<Self> {
        let mut wanted = Features::SHADER_FLOAT32_ATOMIC;
        wanted.set(Features::SHADER_F64, !less.no_f64);
        wanted.set(
            Features::SHADER_INT64
                | Features::SHADER_INT64_ATOMIC_MIN_MAX
                | Features::SHADER_INT64_ATOMIC_ALL_OPS,
            !less.no_i64,
        );
        wanted.set(Features::IMMEDIATES, !less.no_immediates);
        wanted.set(Features::SUBGROUP, !less.no_subgroups);
        wanted.set(Features::TIMESTAMP_QUERY, !less.no_timestamps);
        let features = wanted & adapter.raw().features();
        let mut limits = adapter.raw().limits();
        if !features.contains(Features::IMMEDIATES) {
            limits.max_immediate_size = 0;
        }
        let descriptor = wgpu::DeviceDescriptor {
            label: Some("lanework"),
            required_features: features,
            required_limits: limits.clone(),
            ..Default::default()
        };
        let (device, queue) =
            ready(adapter.raw().request_device(&descriptor)).map_err(|error| {
                let reason = format!("{adapter} cannot be opened: {}", one_line(error));
                Error::unavailable(
                    NAME,
                    reason,
                    "update its driver, or run on the CPU with LANEWORK_DEVICE=cpu",
                )
            })?;

        // An error outside any scope leaves it unknown which work has run, so the device is given up.
        let loss = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (loss.clone(), loss.clone());
        device.on_uncaptured_error(Arc::new(move |error| {
            on_error.get_or_init(|| Error::device_lost(one_line(error)));
        }));
        device.set_device_lost_callback(move |_, message| {
            on_loss.get_or_init(|| {
                Error::device_lost(if message.is_empty() {
                    DESTROYED
                } else {
                    &message
                })
            });
        });

        let groups = &mut limits.max_compute_workgroups_per_dimension;
        *groups = at_most(*groups, less.groups_per_axis).max(1);
        let subgroups = features.contains(Features::SUBGROUP).then(|| {
            let info = adapter.raw().get_info();
            info.subgroup_min_size..=info.subgroup_max_size
        });
        let mut info = describe(adapter, features, &limits, less);
        if let Some(sizes) = &subgroups {
            info.subgroup_sizes = 1..=MAX_SUBGROUP_SIZE.min(*sizes.start());
        }
        Ok(Self {
            info,
            subgroups,
            core: device
                .as_core()
                .expect("the native backends run on wgpu-core"),
            device,
            queue,
            features,
            limits,
            loss,
        })
    }

    /// Fails once the device is lost, always with the same error.
    pub(crate) fn check(&self) -> Result<()> {
        match self.loss.get() {
            Some(error) => Err(error.clone()),
            None if self.core.is_valid() => Ok(()),
            None => Err(self.lose(DESTROYED)),
        }
    }

    /// Gives the device up, and returns the first cause.
    pub(crate) fn lose(&self, reason: impl fmt::Display) -> Error {
        self.loss
            .get_or_init(|| Error::device_lost(one_line(reason)))
            .clone()
    }

    /// Makes something whose failure does the device no harm. `explain` gets wgpu's words.
    pub(crate) fn try_to<T>(
        &self,
        make: impl FnOnce(&wgpu::Device) -> T,
        explain: impl FnOnce(String) -> Error,
    ) -> Result<T> {
        // Each thread has its own scopes.
        let [outer, middle, inner] = [
            ErrorFilter::Validation,
            ErrorFilter::Internal,
            ErrorFilter::OutOfMemory,
        ]
        .map(|filter| self.device.push_error_scope(filter));
        let made = without_panic(|| make(&self.device));
        let errors = [inner, middle, outer].map(|scope| ready(scope.pop()));
        self.check()?;
        match errors.into_iter().flatten().next() {
            Some(error) => Err(explain(one_line(error))),
            None => made.map_err(explain),
        }
    }

    pub(crate) fn buffer(&self, size: u64, usage: wgpu::BufferUsages) -> Result<wgpu::Buffer> {
        let descriptor = wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: usage.contains(wgpu::BufferUsages::MAP_WRITE),
        };
        self.try_to(
            |device| device.create_buffer(&descriptor),
            |words| {
                Error::out_of_memory_because(
                    size,
                    format!("the driver of {} says: {words}", self.info.name),
                )
            },
        )
    }

    /// Submits commands, and gives what to wait for unless they are already done. Calls must not overlap.
    pub(crate) fn submit(&self, commands: wgpu::CommandBuffer) -> Result<Option<u64>> {
        self.queue.submit([commands]);
        self.check()?;
        // Only this call tells the submission's number in the form that `wait` needs.
        let queue = self
            .queue
            .as_core()
            .expect("the native backends run on wgpu-core");
        Ok(queue.on_submitted_work_done(Box::new(|| ())))
    }

    /// Sleeps until a submission is done.
    pub(crate) fn wait(&self, submission: u64) -> Result<()> {
        while !self.poll(wgt::PollType::Wait {
            submission_index: Some(submission),
            timeout: Some(PATIENCE),
        })? {}
        Ok(())
    }

    /// Maps buffers that no unfinished submission uses.
    pub(crate) fn map<'a>(
        &self,
        buffers: impl Iterator<Item = (wgpu::BufferSlice<'a>, wgpu::MapMode)>,
    ) -> Result<()> {
        let (sender, receiver) = std::sync::mpsc::channel();
        let mut waiting = 0;
        for (slice, mode) in buffers {
            let sender = sender.clone();
            slice.map_async(mode, move |result| drop(sender.send(result)));
            waiting += 1;
        }
        while waiting > 0 {
            self.poll(wgt::PollType::Poll)?;
            // A thread that submits may have taken the callbacks over, and then runs them in a moment.
            while waiting > 0
                && let Ok(result) = receiver.recv_timeout(PATIENCE)
            {
                self.check()?;
                result.map_err(|error| self.lose(error))?;
                waiting -= 1;
            }
        }
        Ok(())
    }

    /// False if the time ran out.
    fn poll(&self, how: wgt::PollType<u64>) -> Result<bool> {
        let outcome = self.core.poll(how);
        self.check()?;
        match outcome {
            Ok(_) => Ok(true),
            Err(wgc::device::WaitIdleError::Timeout) => Ok(false),
            Err(error) => Err(self.lose(error)),
        }
    }
}

const DESTROYED: &str = "it was destroyed";

fn describe(
    adapter: &Adapter,
    features: Features,
    limits: &wgpu::Limits,
    less: Restrictions,
) -> DeviceInfo {
    let mut info = DeviceInfo::new(NAME, adapter.to_string());
    info.name = adapter.name().into();
    info.kind = adapter.kind();
    info.strict_floats = false;
    info.memory = adapter.memory().into_iter().chain(less.memory).min();
    info.types.retain(|scalar| match scalar {
        Scalar::F64 => features.contains(Features::SHADER_F64),
        Scalar::I64 | Scalar::U64 => features.contains(Features::SHADER_INT64),
        _ => true,
    });
    let known = [
        (Feature::Atomics64, Features::SHADER_INT64_ATOMIC_ALL_OPS),
        (Feature::F32Atomics, Features::SHADER_FLOAT32_ATOMIC),
        (Feature::Timestamps, Features::TIMESTAMP_QUERY),
    ];
    info.features = known
        .into_iter()
        .filter_map(|(ours, theirs)| features.contains(theirs).then_some(ours))
        .collect();

    // Offsets into a buffer are `u32`, even those of bytes.
    let binding = limits
        .max_storage_buffer_binding_size
        .min(limits.max_buffer_size)
        .min(u32::MAX.into());
    // The fault record takes a storage buffer, and the scalars may take a uniform one.
    let bindings = limits
        .max_bindings_per_bind_group
        .min(limits.max_buffers_and_acceleration_structures_per_shader_stage);
    let arguments = limits
        .max_storage_buffers_per_shader_stage
        .saturating_sub(1)
        .min(bindings.saturating_sub(2));
    info.limits.buffer_bytes = at_most(binding, less.buffer_bytes) / 8 * 8;
    info.limits.buffer_arguments = at_most(arguments, less.buffer_arguments);
    info.limits.group_items = limits
        .max_compute_invocations_per_workgroup
        .min(limits.max_compute_workgroup_size_x);
    info.limits.shared_bytes = limits.max_compute_workgroup_storage_size.into();
    info.limits.private_bytes = PRIVATE_BYTES;
    info
}

fn at_most<T: Copy + Ord>(value: T, limit: Option<T>) -> T {
    limit.map_or(value, |limit| value.min(limit))
}

/// The value of one of wgpu's futures that wait for nothing outside a browser.
pub(crate) fn ready<T>(future: impl Future<Output = T>) -> T {
    match pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(value) => value,
        Poll::Pending => unreachable!("the native backends answer at once"),
    }
}
