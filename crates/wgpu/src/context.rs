//! What all batches of a device share.

use std::sync::{Arc, OnceLock};

use lanework_client::{Error, Result};
use lanework_opt::FAULT_WORDS;
use wgpu::BufferUsages as Usage;

use crate::gpu::Gpu;
use crate::moves::Mover;
use crate::pool::Pool;

/// The most dispatches of the user's in a batch.
pub(crate) const MAX_DISPATCHES: usize = 64;

pub(crate) const TABLE_BYTES: usize = 1 << 20;

pub(crate) const RECORD_BYTES: u64 = 4 * FAULT_WORDS as u64;

/// The two timestamps of a dispatch.
pub(crate) const TIME_BYTES: u64 = 16;

/// The most idle bytes in each pool: a quarter of the device's memory for buffers, if that is less.
const IDLE_BUFFERS: u64 = 1 << 30;
const IDLE_UPLOADS: u64 = 128 << 20;
const IDLE_DOWNLOADS: u64 = 256 << 20;

/// Batches run one after another, so each has the buffers here to itself while it runs.
pub(crate) struct Context {
    pub(crate) gpu: Gpu,
    /// The user's buffers.
    pub(crate) buffers: Arc<Pool>,
    /// Staging on the way in. They are mapped while they are idle.
    pub(crate) uploads: Arc<Pool>,
    /// Staging on the way out.
    pub(crate) downloads: Arc<Pool>,
    /// Small data that a batch's dispatches read: uniforms, and lists of moves. It is written as the batch starts.
    pub(crate) table: wgpu::Buffer,
    /// A fault record for each dispatch of a batch, and a last one that nobody reads.
    pub(crate) faults: wgpu::Buffer,
    pub(crate) mover: Mover,
    clock: OnceLock<Result<Clock>>,
}

/// Where a batch's timestamps are taken, and where they become numbers.
pub(crate) struct Clock {
    pub(crate) queries: wgpu::QuerySet,
    pub(crate) ticks: wgpu::Buffer,
}

impl Context {
    pub(crate) fn new(gpu: Gpu) -> Result<Self> {
        let storage = Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST;
        let memory = gpu.info.memory;
        let idle = memory.map_or(IDLE_BUFFERS, |bytes| IDLE_BUFFERS.min(bytes / 4));
        Ok(Self {
            buffers: Pool::new(storage, idle, memory),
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

    pub(crate) fn release_idle(&self) {
        for pool in [&self.buffers, &self.uploads, &self.downloads] {
            pool.release();
        }
    }
}
