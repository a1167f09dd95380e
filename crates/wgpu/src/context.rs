//! What all batches of a device share.

use std::sync::{Arc, OnceLock};

use lanework_client::runtime::Status;
use lanework_client::{Error, Result};
use lanework_gpu::{Queue, idle_cap};
use lanework_opt::FAULT_WORDS;
use wgpu::BufferUsages as Usage;

use crate::batch::Batch;
use crate::flight::Flight;
use crate::gpu::Gpu;
use crate::moves::Mover;
use crate::{Lease, NAME};

/// The most dispatches of the user's in a batch.
pub(crate) const MAX_DISPATCHES: usize = 64;

pub(crate) const TABLE_BYTES: usize = 1 << 20;

pub(crate) const RECORD_BYTES: u64 = 4 * FAULT_WORDS as u64;

/// The two timestamps of a dispatch.
pub(crate) const TIME_BYTES: u64 = 16;

/// The most idle bytes of staging.
const IDLE_UPLOADS: u64 = 128 << 20;
const IDLE_DOWNLOADS: u64 = 256 << 20;

/// Batches run one after another, so each has the buffers here to itself while it runs.
pub(crate) struct Context {
    pub(crate) gpu: Gpu,
    /// The user's buffers.
    pub(crate) buffers: Pool,
    /// Staging on the way in. They are mapped while they are idle.
    pub(crate) uploads: Pool,
    /// Staging on the way out.
    pub(crate) downloads: Pool,
    /// Small data that a batch's dispatches read: uniforms, and lists of moves. It is written as the batch starts.
    pub(crate) table: wgpu::Buffer,
    /// A fault record for each dispatch of a batch, and a last one that nobody reads.
    pub(crate) faults: wgpu::Buffer,
    pub(crate) mover: Mover,
    clock: OnceLock<Result<Clock>>,
}

/// Buffers of one usage. A new one holds zeros.
pub(crate) struct Pool {
    usage: Usage,
    pub(crate) all: Arc<lanework_gpu::Pool<wgpu::Buffer>>,
}

/// Where a batch's timestamps are taken, and where they become numbers.
pub(crate) struct Clock {
    pub(crate) queries: wgpu::QuerySet,
    pub(crate) ticks: wgpu::Buffer,
}

impl Context {
    pub(crate) fn new(gpu: Gpu) -> Result<Self> {
        let storage = Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST;
        Ok(Self {
            buffers: Pool::new(storage, idle_cap(&gpu.info), gpu.info.memory),
            uploads: Pool::new(Usage::MAP_WRITE | Usage::COPY_SRC, IDLE_UPLOADS, None),
            downloads: Pool::new(Usage::MAP_READ | Usage::COPY_DST, IDLE_DOWNLOADS, None),
            table: gpu.buffer(TABLE_BYTES as u64, storage | Usage::UNIFORM)?,
            faults: gpu.buffer((MAX_DISPATCHES as u64 + 1) * RECORD_BYTES, storage)?,
            mover: Mover::default(),
            clock: OnceLock::new(),
            gpu,
        })
    }

    /// It is made when it is first wanted, since Metal allows a process only a few.
    pub(crate) fn clock(&self) -> Result<&Clock> {
        let make = || {
            let bytes = MAX_DISPATCHES as u64 * TIME_BYTES;
            let descriptor = wgpu::QuerySetDescriptor {
                label: None,
                ty: wgpu::QueryType::Timestamp,
                count: 2 * MAX_DISPATCHES as u32,
            };
            Ok(Clock {
                queries: self.gpu.try_to(
                    |device| device.create_query_set(&descriptor),
                    |words| Error::out_of_memory_because(bytes, words),
                )?,
                ticks: self
                    .gpu
                    .buffer(bytes, Usage::QUERY_RESOLVE | Usage::COPY_SRC)?,
            })
        };
        self.clock.get_or_init(make).as_ref().map_err(Error::clone)
    }
}

impl Queue for Context {
    type Batch = Batch;
    type Flight = Flight;

    const IS_EAGER: bool = false;

    fn runtime(&self) -> &str {
        NAME
    }

    fn check(&self) -> Result<()> {
        self.gpu.check()
    }

    fn lose(&self, reason: String) -> Error {
        self.gpu.lose(reason)
    }

    fn open(&self) -> Batch {
        Batch::new()
    }

    fn is_full(batch: &Batch) -> bool {
        batch.is_full()
    }

    fn status(batch: &Batch) -> Status {
        batch.status()
    }

    fn submit(&self, batch: Batch) -> (Flight, u64) {
        let flight = batch.submit(self);
        let weight = flight.weight;
        (flight, weight)
    }

    fn land(&self, flight: Flight) {
        flight.land(&self.gpu);
    }

    fn release_idle(&self) {
        for pool in [&self.buffers, &self.uploads, &self.downloads] {
            pool.all.release();
        }
    }
}

impl Pool {
    fn new(usage: Usage, cap: u64, budget: Option<u64>) -> Self {
        let all = lanework_gpu::Pool::new(cap, budget);
        Self { usage, all }
    }

    /// A buffer of at least this size.
    pub(crate) fn lease(&self, gpu: &Gpu, bytes: u64) -> Result<Lease> {
        (self.all).lease(&gpu.info, bytes, |size| gpu.buffer(size, self.usage))
    }
}
