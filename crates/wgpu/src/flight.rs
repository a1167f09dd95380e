//! What is left to do once a batch has run.

use std::array;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use lanework_client::Result;
use lanework_client::runtime::{Completer, Sink, Status};
use lanework_gpu::without_panic;
use wgpu::MapMode;

use crate::context::{RECORD_BYTES, TIME_BYTES};
use crate::gpu::Gpu;
use crate::{Launch, Lease};

pub(crate) struct Flight {
    /// What to wait for, unless it is done or was never submitted.
    pub(crate) submission: Option<u64>,
    /// The bytes of memory that only this batch keeps from being freed or reused.
    pub(crate) weight: u64,
    pub(crate) uploads: Vec<Lease>,
    pub(crate) reads: Vec<Read>,
    /// The dispatches that can fault or are timed: the launch of each, and whether it is that launch's last.
    pub(crate) watched: Vec<(Arc<Launch>, bool)>,
    /// How many of them are timed.
    pub(crate) timed: u32,
    /// Gets their fault records, and then their timestamps.
    pub(crate) report: Option<Lease>,
    pub(crate) status: Status,
    completer: Completer,
}

pub(crate) struct Read {
    pub(crate) staging: Lease,
    pub(crate) wanted: Range<usize>,
    pub(crate) sink: Sink,
}

impl Flight {
    pub(crate) fn new() -> Self {
        let (status, completer) = Status::queued();
        Self {
            submission: None,
            weight: 0,
            uploads: Vec::new(),
            reads: Vec::new(),
            watched: Vec::new(),
            timed: 0,
            report: None,
            status,
            completer,
        }
    }

    /// Waits for the batch, and ends every status that depends on it.
    pub(crate) fn land(mut self, gpu: &Gpu) {
        let result = without_panic(|| self.collect(gpu))
            .map_err(|message| gpu.lose(message))
            .flatten();
        if let Err(error) = &result {
            self.watched
                .iter()
                .for_each(|(launch, _)| launch.end(Err(error.clone())));
        }
        // The staging buffers go back first, for whoever is woken to use again.
        drop((self.uploads, self.reads, self.report));
        self.completer.finish(result);
    }

    fn collect(&mut self, gpu: &Gpu) -> Result<()> {
        if let Some(submission) = self.submission {
            gpu.wait(submission)?;
        }
        gpu.check()?;
        let uploads = self
            .uploads
            .iter()
            .map(|staging| (staging.slice(..), MapMode::Write));
        let reads = self
            .reads
            .iter()
            .map(|read| read.staging.slice(read.words()));
        let reads = reads.chain(self.report.iter().map(|report| report.slice(..)));
        gpu.map(uploads.chain(reads.map(|slice| (slice, MapMode::Read))))?;

        if let Some(report) = &self.report {
            let bytes = report
                .get_mapped_range(..)
                .map_err(|error| gpu.lose(error))?;
            self.tell_launches(&bytes, gpu.queue.get_timestamp_period().into());
            drop(bytes);
            report.unmap();
        }
        for read in self.reads.drain(..) {
            let bytes = read
                .staging
                .get_mapped_range(read.words())
                .map_err(|error| gpu.lose(error))?;
            (read.sink)(&bytes[read.wanted]);
            drop(bytes);
            read.staging.unmap();
        }
        Ok(())
    }

    fn tell_launches(&self, report: &[u8], tick_nanoseconds: f64) {
        let (records, times) = report.split_at(self.watched.len() * RECORD_BYTES as usize);
        let mut times = times.chunks_exact(TIME_BYTES as usize);
        for ((launch, is_last), record) in self
            .watched
            .iter()
            .zip(records.chunks_exact(RECORD_BYTES as usize))
        {
            if launch.is_timed()
                && let Some(ticks) = times.next()
            {
                let [start, end] = array::from_fn(|n| u64::from_le_bytes(ticks.as_chunks().0[n]));
                let span = |ticks| Duration::from_nanos((ticks as f64 * tick_nanoseconds) as u64);
                launch.add_time(span(start), span(end.saturating_sub(start)));
            }
            launch.ran(record, *is_last);
        }
    }
}

impl Read {
    fn words(&self) -> Range<u64> {
        0..self.wanted.end.next_multiple_of(4) as u64
    }
}
