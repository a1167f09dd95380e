//! Keeps buffers for reuse.
//!
//! Buffers are reused whole, since wgpu cannot bind one range of a buffer for reading and another for writing.

use std::collections::VecDeque;
use std::ops::Deref;
use std::sync::{Arc, Mutex};

use lanework_client::{DeviceInfo, Error, Result};

use crate::lock;

/// The most buffers that a pool keeps idle, which bounds the search for one.
const MAX_IDLE: usize = 1024;

const SMALLEST: u64 = 256;

/// The most bytes of the user's buffers that lie idle: 1 GiB, or a quarter of the device's memory if that is less.
pub fn idle_cap(device: &DeviceInfo) -> u64 {
    (device.memory.unwrap_or(u64::MAX) / 4).min(1 << 30)
}

/// Buffers of one kind, where a `B` is a handle of one.
pub struct Pool<B> {
    /// The most bytes that lie idle.
    cap: u64,
    /// The most bytes, idle or in use.
    budget: Option<u64>,
    state: Mutex<State<B>>,
}

struct State<B> {
    /// The oldest first, each with its size.
    idle: VecDeque<(u64, B)>,
    idle_bytes: u64,
    leased_bytes: u64,
    evicted_bytes: u64,
}

/// A buffer that goes back to its pool when it is dropped.
pub struct Lease<B: Clone> {
    buffer: B,
    size: u64,
    pool: Arc<Pool<B>>,
    /// Whether it was made for this lease.
    pub is_new: bool,
}

impl<B: Clone> Pool<B> {
    /// One that keeps at most `cap` bytes idle, and has at most `budget` in all.
    pub fn new(cap: u64, budget: Option<u64>) -> Arc<Self> {
        let state = State {
            idle: VecDeque::new(),
            idle_bytes: 0,
            leased_bytes: 0,
            evicted_bytes: 0,
        };
        Arc::new(Self {
            cap,
            budget,
            state: Mutex::new(state),
        })
    }

    /// A buffer of at least this size. If none is idle, `make` is asked for one of some size.
    pub fn lease(
        self: &Arc<Self>,
        device: &DeviceInfo,
        bytes: u64,
        make: impl FnOnce(u64) -> Result<B>,
    ) -> Result<Lease<B>> {
        // Sizes are rounded up by at most an eighth, so that near ones share buffers.
        let step = (bytes.next_power_of_two() / 16).max(SMALLEST);
        let size = bytes
            .max(1)
            .next_multiple_of(step)
            .min(device.limits.buffer_bytes.max(bytes));
        let lease = |buffer, is_new| Lease {
            buffer,
            size,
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
                device.name
            );
            return Err(Error::out_of_memory_because(bytes, cause));
        }
        state.leased_bytes += size;
        drop(state);
        let buffer = make(size).inspect_err(|_| lock(&self.state).leased_bytes -= size)?;
        Ok(lease(buffer, true))
    }

    /// Lets go of the idle buffers. Each is freed once the work that uses it is done.
    pub fn release(&self) {
        let mut state = lock(&self.state);
        state.idle_bytes = 0;
        state.idle.clear();
    }

    /// The bytes that lie idle.
    pub fn idle_bytes(&self) -> u64 {
        lock(&self.state).idle_bytes
    }

    /// The bytes that the cap has pushed out since the last call. Queued work may still hold them.
    pub fn take_evicted(&self) -> u64 {
        std::mem::take(&mut lock(&self.state).evicted_bytes)
    }
}

impl<B: Clone> Deref for Lease<B> {
    type Target = B;

    fn deref(&self) -> &B {
        &self.buffer
    }
}

impl<B: Clone> Drop for Lease<B> {
    fn drop(&mut self) {
        let size = self.size;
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
