//! Reading and writing a range of a buffer's elements.

use std::ops::{Range, RangeBounds};

use crate::raw::bounds;
use crate::runtime::block_on;
use crate::{Element, Error, RawBuffer, Result};

/// Ranges and starts count elements in row-major order.
impl RawBuffer {
    /// The bytes of a range of the elements, once the work before this call is done. No others are transferred.
    pub fn read_bytes(&self, range: impl RangeBounds<usize>) -> Result<Vec<u8>> {
        block_on(self.read_bytes_async(range))
    }

    /// [`RawBuffer::read_bytes`] as a future. Work after this call does not change what it gives.
    pub fn read_bytes_async<R: RangeBounds<usize>>(
        &self,
        range: R,
    ) -> impl Future<Output = Result<Vec<u8>>> + Send + use<R> {
        self.fetch_range(bounds(range, self.len()))
    }

    /// Replaces the elements from `start` on with as many as these bytes hold.
    pub fn write_bytes_at(&mut self, start: usize, bytes: &[u8]) -> Result<()> {
        let size = self.element.bytes();
        let count = bytes.len().div_ceil(size);
        let range = start..start.saturating_add(count);
        self.check_range(&range)?;
        if count * size != bytes.len() {
            return Err(Error::WrongLength {
                expected: count * size,
                found: bytes.len(),
                unit: "bytes in that range",
            });
        }
        if count == self.len() {
            return self.write_bytes(bytes);
        }
        self.check_distinct(|| "the buffer".into())?;
        let mut history = self.allocation.lock_write();
        let twin = self.twin();
        let mut rest = bytes;
        let result = twin.blocks(range)?.into_iter().try_for_each(|mut block| {
            let part;
            (part, rest) = rest.split_at(block.len() * size);
            block.write_bytes(part)
        });
        history.merge(&twin.allocation.lock_read());
        result
    }

    /// Starts to read a range of the elements as values of `T`, which is their type or `u8`.
    pub(crate) fn fetch_range<T: Element>(
        &self,
        range: Range<usize>,
    ) -> impl Future<Output = Result<Vec<T>>> + Send + use<T> {
        let started = self.check_range(&range).and_then(|()| {
            let history = self.allocation.lock_read();
            let blocks = match history.failure() {
                Some(_) => Vec::new(),
                None => self.twin().blocks(range)?,
            };
            let reads: Vec<_> = blocks.iter().map(Self::fetch::<T>).collect();
            Ok((history.clone(), reads))
        });
        self.device().runtime().flush();
        let device = self.device().clone();
        async move {
            let (history, reads) = started?;
            history.wait().await?;
            drop(device);
            let mut values = Vec::new();
            for read in reads {
                match read.await? {
                    first if values.is_empty() => values = first,
                    more => values.extend(more),
                }
            }
            Ok(values)
        }
    }

    pub(crate) fn check_range(&self, &Range { start, end }: &Range<usize>) -> Result<()> {
        let len = self.len();
        if start > end || end > len {
            return Err(Error::OutOfRange { start, end, len });
        }
        Ok(())
    }

    /// Views that together show a range of the elements, in order. There are fewer than two for each axis.
    pub(crate) fn blocks(&self, range: Range<usize>) -> Result<Vec<Self>> {
        if self.is_contiguous() {
            return Ok(vec![self.reshape(&[self.len()])?.slice(0, range)?]);
        }
        let mut blocks = Vec::new();
        self.cut(0, range, &mut blocks)?;
        Ok(blocks)
    }

    /// Adds the end of one row along `axis`, whole rows, and the start of one. The axes before it have one index each.
    fn cut(&self, axis: usize, range: Range<usize>, blocks: &mut Vec<Self>) -> Result<()> {
        let row = self.len() / self.shape()[axis];
        let mut at = range.start;
        while at < range.end {
            let (index, skipped, left) = (at / row, at % row, range.end - at);
            if skipped == 0 && left >= row {
                blocks.push(self.slice(axis, index..index + left / row)?);
                at += left / row * row;
            } else {
                let count = left.min(row - skipped);
                self.slice(axis, index..=index)?
                    .cut(axis + 1, skipped..skipped + count, blocks)?;
                at += count;
            }
        }
        Ok(())
    }
}
