//! A buffer on the device, and transfers at any byte of it.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use lanework_client::Result;
use lanework_client::runtime::{Sink, Status, Storage};

use crate::batch::{TINY, UPLOAD_BYTES};
use crate::{Lease, Stream};

/// The most bytes of a fill that are written out on the host.
const SMALL_FILL: usize = 64 << 10;

/// Work takes effect in order, so the buffer can go back to its pool while queued work still uses it.
pub(crate) struct GpuMemory {
    buffer: Lease,
    /// The user's. Those after them are padding.
    bytes: u64,
    stream: Arc<Stream>,
}

impl GpuMemory {
    pub(crate) fn zeroed(stream: &Arc<Stream>, bytes: u64) -> Result<Self> {
        let context = stream.queue();
        context.gpu.check()?;
        // Even an empty buffer must hold an element of any type.
        let padded = bytes.next_multiple_of(4).max(8);
        let buffer = stream.with_relief(|| context.buffers.lease(&context.gpu, padded))?;
        let evicted = context.buffers.all.take_evicted();
        if !buffer.is_new || evicted > 0 {
            stream.record(|batch, context| {
                batch.add_weight(evicted);
                if !buffer.is_new {
                    batch.clear(context, &buffer, 0..padded);
                }
                Ok(())
            })?;
        }
        Ok(Self {
            buffer,
            bytes,
            stream: stream.clone(),
        })
    }

    pub(crate) fn of(storage: &dyn Storage) -> &Self {
        (storage as &dyn Any)
            .downcast_ref()
            .expect("the buffers are this runtime's")
    }

    pub(crate) fn buffer(&self) -> &wgpu::Buffer {
        &self.buffer
    }

    /// Cuts a range into what lies before the first whole word, the whole words, and the rest. A word that ends in
    /// padding counts as whole. A tiny range that splits a word is left in one piece, as the first.
    fn split(&self, range: Range<u64>) -> [Range<u64>; 3] {
        let start = range.start.next_multiple_of(4);
        let end = if range.end == self.bytes {
            range.end
        } else {
            range.end / 4 * 4
        };
        if range.end - range.start <= TINY && (start..end) != range {
            return [range, 0..0, 0..0];
        }
        [range.start..start, start..end, end..range.end]
    }

    fn move_bytes(&self, to: Range<u64>, bytes: &[u8]) -> Result<()> {
        if to.is_empty() {
            return Ok(());
        }
        self.stream.record(|batch, context| {
            batch.move_bytes(context, &self.buffer, to.clone(), bytes);
            Ok(())
        })
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        let [head, words, tail] = self.split(offset..offset + bytes.len() as u64);
        let part = |range: &Range<u64>| {
            if range.is_empty() {
                &[]
            } else {
                &bytes[(range.start - offset) as usize..(range.end - offset) as usize]
            }
        };
        for (chunk, to) in part(&words)
            .chunks(UPLOAD_BYTES)
            .zip((words.start..).step_by(UPLOAD_BYTES))
        {
            self.stream
                .record(|batch, context| batch.upload(context, &self.buffer, to, chunk))?;
        }
        [head, tail]
            .into_iter()
            .try_for_each(|edge| self.move_bytes(edge.clone(), part(&edge)))
    }
}

// SAFETY: each method changes only the bytes of its range, and padding. Each command holds its buffers.
unsafe impl Storage for GpuMemory {
    unsafe fn read(&self, range: Range<usize>, sink: Sink) -> Status {
        if range.is_empty() {
            sink(&[]);
            return self
                .stream
                .queue()
                .gpu
                .check()
                .map_or_else(Status::failed, |()| Status::done());
        }
        let (range, mut sink) = (range.start as u64..range.end as u64, Some(sink));
        let status = self.stream.record(|batch, context| {
            batch.download(context, &self.buffer, range.clone(), &mut sink)
        });
        status.unwrap_or_else(Status::failed)
    }

    unsafe fn write(&self, offset: usize, bytes: &[u8]) -> Result<()> {
        self.write_at(offset as u64, bytes)
    }

    unsafe fn copy(&self, offset: usize, source: &dyn Storage, range: Range<usize>) -> Result<()> {
        let (source, to, from) = (Self::of(source).buffer(), offset as u64, range.start as u64);
        let whole = to..to + range.len() as u64;
        let [head, words, tail] = if to % 4 == from % 4 {
            self.split(whole)
        } else {
            [whole, 0..0, 0..0]
        };
        let source_of = |part: &Range<u64>| part.start - to + from..part.end - to + from;
        self.stream.record(|batch, context| {
            if !words.is_empty() {
                let from = source_of(&words);
                batch.copy(
                    context,
                    &self.buffer,
                    words.start,
                    source,
                    from.start..from.end.next_multiple_of(4),
                );
            }
            for edge in [&head, &tail].into_iter().filter(|edge| !edge.is_empty()) {
                batch.move_from(context, &self.buffer, edge.start, source, source_of(edge));
            }
            Ok(())
        })
    }

    unsafe fn fill(&self, range: Range<usize>, element: &[u8]) -> Result<()> {
        if range.len() == element.len() {
            return self.write_at(range.start as u64, element);
        }
        if range.len() <= SMALL_FILL {
            return self.write_at(
                range.start as u64,
                &element.repeat(range.len() / element.len()),
            );
        }
        // Elements are aligned to their size, so the pattern starts anew in each part.
        let pattern = element.repeat(8 / element.len());
        let [head, words, tail] = self.split(range.start as u64..range.end as u64);
        let words = words.start..words.end.next_multiple_of(4);
        if pattern == [0; 8] {
            self.stream.record(|batch, context| {
                batch.clear(context, &self.buffer, words.clone());
                Ok(())
            })?;
        } else {
            self.move_bytes(words, &pattern)?;
        }
        [head, tail]
            .into_iter()
            .try_for_each(|edge| self.move_bytes(edge, &pattern))
    }
}
