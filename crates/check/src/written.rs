//! Which bytes of an allocation have been written.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use lanework_client::{Error, Result};

/// A bit for each byte. The device's lock on the allocation orders its uses, so the words are atomic only to be shared.
pub(crate) struct Written(Vec<AtomicU64>);

impl Written {
    /// The record of so many bytes, all of which are written or none.
    pub(crate) fn new(bytes: usize, is_written: bool) -> Result<Self> {
        let (count, mut words) = (bytes.div_ceil(64), Vec::new());
        (words.try_reserve_exact(count)).map_err(|_| Error::out_of_memory(8 * count as u64))?;
        words.resize_with(count, || AtomicU64::new(u64::MAX * u64::from(is_written)));
        Ok(Self(words))
    }

    pub(crate) fn first_unwritten(&self, range: Range<usize>) -> Option<usize> {
        pieces(range).find_map(|(start, mask)| {
            let missing = mask & !self.word(start / 64);
            (missing != 0).then(|| start / 64 * 64 + missing.trailing_zeros() as usize)
        })
    }

    pub(crate) fn mark(&self, range: Range<usize>) {
        pieces(range).for_each(|(start, mask)| self.set(start / 64, mask, u64::MAX));
    }

    /// Makes the bytes from `offset` on as written as a range of `source` is.
    pub(crate) fn copy(&self, offset: usize, source: &Self, range: Range<usize>) {
        for (start, mask) in pieces(offset..offset + range.len()) {
            let from = range.start + (start - offset);
            let [low, high] = [0, 1].map(|next| u128::from(source.word(from / 64 + next)));
            let bits = ((high << 64 | low) >> (from % 64)) as u64;
            self.set(start / 64, mask, bits << (start % 64));
        }
    }

    fn word(&self, index: usize) -> u64 {
        self.0.get(index).map_or(0, |word| word.load(Relaxed))
    }

    fn set(&self, index: usize, mask: u64, bits: u64) {
        self.0[index].store(self.word(index) & !mask | bits & mask, Relaxed);
    }
}

/// For each word that holds a part of a range, the part's first byte and its bits.
fn pieces(mut range: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
    std::iter::from_fn(move || {
        let start = range.start;
        let length = range.len().min(64 - start % 64);
        range.start += length;
        (length > 0).then(|| (start, u64::MAX >> (64 - length) << (start % 64)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copies_carry_each_bit_at_any_alignment() -> Result<()> {
        let source = Written::new(200, false)?;
        let is_marked = |byte: usize| byte % 7 < 3 || (60..135).contains(&byte);
        source.mark(60..135);
        (0..200 - 3)
            .step_by(7)
            .for_each(|at| source.mark(at..at + 3));
        for (offset, from, length) in [(0, 0, 200), (1, 63, 130), (65, 2, 64), (63, 199, 1)] {
            let target = Written::new(200, true)?;
            target.copy(offset, &source, from..from + length);
            let is_missing = |&byte: &usize| {
                (offset..offset + length).contains(&byte) && !is_marked(byte - offset + from)
            };
            for start in 0..=200 {
                let first = (start..200).find(is_missing);
                assert_eq!(target.first_unwritten(start..200), first);
            }
        }
        Ok(())
    }
}
