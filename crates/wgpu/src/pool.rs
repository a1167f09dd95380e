//! Keeps buffers for reuse.
//!
//! Buffers are reused whole, since wgpu cannot bind one range of a buffer for reading and another for writing.

use std::collections::VecDeque;
use std::ops::Deref;
use std::sync::{Arc, Mutex};

use lanework_client::{Error, Result};

use crate::gpu::{Gpu, lock};

/// The most buffers that a pool keeps idle, which bounds the search for one.
const MAX_IDLE: usize = 1024;

const SMALLEST: u64 = 256;

/// Buffers of one usage.
pub(crate) struct Pool {
    usage: wgpu::BufferUsages,
    /// The most bytes that lie idle.
    cap: u64,
    /// The most bytes, idle or in use.
    budget: Option<u64>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The oldest first, each with its size.
    idle: VecDeque<(u64, wgpu::Buffer)>,
    idle_bytes: u64,
    leased_bytes: u64,
    evicted_bytes: u64,
}

/// A buffer that goes back to its pool when it is dropped.
pub(crate) struct Lease {
    buffer: wgpu::Buffer,
    pool: Arc<Pool>,
    /// A new buffer holds zeros.
    pub(crate) is_new: bool,
}

impl Pool {
    pub(crate) fn new(usage: wgpu::BufferUsages, cap: u64, budget: Option<u64>) -> Arc<Self> {
        Arc::new(Self {
            usage,
            cap,
            budget,
            state: Mutex::default(),
        })
    }

    /// A buffer of at least this size.
    pub(crate) fn lease(self: &Arc<Self>, gpu: &Gpu, bytes: u64) -> Result<Lease> {
        // Sizes are rounded up by at most an eighth, so that near ones share buffers.
        let step = (bytes.next_power_of_two() / 16).max(SMALLEST);
        let size = bytes
            .max(1)
            .next_multiple_of(step)
            .min(gpu.info.limits.buffer_bytes.max(bytes));
        let lease = |buffer, is_new| Lease {
            buffer,
            pool: self.clone(),
            is_new,
        };

        let mut state = lock(&self.state);
        let found = state.idle.iter().rposition(|&(other, _)| other == size);
        if let Some((_, buffer)) = found.and_then(|place| state.idle.remove(place)) {
            state.idle_bytes -= size;
            state.leased_bytes += size;
            return Ok(lease(buffer, false));
        }
        let used = state.leased_bytes + state.idle_bytes;
        if let Some(budget) = self.budget.filter(|&budget| used + size > budget) {
            let cause = format!(
                "{} has {budget} bytes, of which buffers take {used}",
                gpu.info.name
            );
            return Err(Error::out_of_memory_because(bytes, cause));
        }
        state.leased_bytes += size;
        drop(state);
        let buffer = gpu
            .buffer(size, self.usage)
            .inspect_err(|_| lock(&self.state).leased_bytes -= size)?;
        Ok(lease(buffer, true))
    }

    /// Lets go of the idle buffers. Each is freed once the work that uses it is done.
    pub(crate) fn release(&self) {
        let mut state = lock(&self.state);
        state.idle_bytes = 0;
        state.idle.clear();
    }

    pub(crate) fn idle_bytes(&self) -> u64 {
        lock(&self.state).idle_bytes
    }

    /// The bytes that the cap has pushed out since the last call. Queued work may still hold them.
    pub(crate) fn take_evicted(&self) -> u64 {
        std::mem::take(&mut lock(&self.state).evicted_bytes)
    }
}

impl Deref for Lease {
    type Target = wgpu::Buffer;

    fn deref(&self) -> &wgpu::Buffer {
        &self.buffer
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let size = self.buffer.size();
        let mut state = lock(&self.pool.state);
        state.leased_bytes -= size;
        if size > self.pool.cap {
            state.evicted_bytes += size;
            return;
        }
        state.idle.push_back((size, self.buffer.clone()));
        state.idle_bytes += size;
        while (state.idle_bytes > self.pool.cap || state.idle.len() > MAX_IDLE)
            && let Some((size, _)) = state.idle.pop_front()
        {
            state.idle_bytes -= size;
            state.evicted_bytes += size;
        }
    }
}
