//! The kernels of a sort, on unsigned keys in contiguous lines.
//!
//! A long line takes a pass for each digit, from the lowest on. A pass counts the digits in each chunk, and after a scan of the
//! counts deals each chunk's keys out in their order.

use std::ops::Range;

use lanework_lang::prelude::*;

use super::keys::Key;

pub(super) const DIGIT_BITS: u32 = 8;
pub(super) const DIGITS: usize = 1 << DIGIT_BITS;

/// The items of a group that deals together, and the words that have a bit for each.
pub(super) const ITEMS: usize = 128;
const WORDS: usize = ITEMS / 32;

/// The most keys that a group deals out: one item on a CPU, and [`ITEMS`] elsewhere.
pub(super) const CPU_CHUNK: usize = 1 << 15;
pub(super) const GPU_CHUNK: usize = 32 * ITEMS;

/// A lone item's room for its chunk, with a gap of a cache line after each digit.
const GAP: usize = 16;
const STAGE: usize = CPU_CHUNK + GAP * DIGITS;

/// What a sort gives.
#[derive(Clone, Copy, Data, PartialEq)]
pub(super) enum Wanted {
    Keys,
    Indices,
}

#[derive(Clone, Copy, Data)]
pub(super) struct Pass {
    /// That of a line.
    pub(super) length: usize,
    pub(super) chunk: usize,
    /// The bits below its digit.
    pub(super) shift: u32,
}

#[device]
impl Pass {
    fn digit<K: Key>(self, key: K) -> usize {
        key.word_at(self.shift) as usize % DIGITS
    }

    /// The indices of a chunk within its line.
    fn span(self, part: usize) -> Range<usize> {
        part * self.chunk..self.length.min(part * self.chunk + self.chunk)
    }

    /// The index that the element at a place in a line had at first.
    fn origin(self, indices: &[u32], line: usize, place: usize) -> u32 {
        match self.shift {
            0 => place as u32,
            _ => indices[line * self.length + place],
        }
    }
}

/// A place in a line. Saying how great it can be lets a GPU do without 64-bit integers.
#[device]
fn bounded(place: u32, length: usize) -> usize {
    (place as usize).min(length)
}

/// An item for each key, which counts those that come before it.
#[kernel]
pub(super) fn rank<K: Key>(
    at: Item<2>,
    sorted: &mut [K],
    indices: &mut [u32],
    keys: &[K],
    #[comptime] wanted: Wanted,
) {
    let ([line, me], length) = (at.index(), at.extent()[1]);
    let first = line * length;
    let (own, mut place) = (keys[first + me], 0_u32);
    // Only within its own group do the items differ in who wins a tie.
    let start = at.group()[1] * at.group_size()[1];
    let end = length.min(start + at.group_size()[1]);
    for index in 0..start {
        place += u32::from(keys[first + index] <= own);
    }
    for index in start..end {
        let other = keys[first + index];
        let is_earlier = (index as u32) < me as u32;
        place += u32::from((other < own) | ((other == own) & is_earlier));
    }
    for index in end..length {
        place += u32::from(keys[first + index] < own);
    }
    let to = first + bounded(place, length);
    match wanted {
        Wanted::Keys => sorted[to] = own,
        Wanted::Indices => indices[to] = me as u32,
    }
}

/// A group for each chunk. The counts are by line, digit and chunk.
#[kernel]
pub(super) fn count_digits<K: Key>(at: Item<2>, counts: &mut View<u32, 3>, keys: &[K], pass: Pass) {
    let tally = shared!([Atomic<u32>; DIGITS]);
    let ([line, part], me, items) = (at.group(), at.local()[1], at.group_size()[1]);
    let (first, span) = (line * pass.length, pass.span(part));
    for index in (first + span.start + me..first + span.end).step_by(items) {
        tally[pass.digit(keys[index])].fetch_add(1);
    }
    at.barrier();
    for digit in (me..DIGITS).step_by(items) {
        counts[[line, digit, part]] = tally[digit].load();
    }
}

/// An item for each line that is one chunk, which suits a CPU.
#[kernel(group = [1, 1])]
pub(super) fn deal_line<K: Key>(
    at: Item<2>,
    keys_to: &mut [K],
    indices_to: &mut [u32],
    keys: &[K],
    indices: &[u32],
    starts: &View<u32, 3>,
    pass: Pass,
    #[comptime] wanted: Wanted,
) {
    let next = shared!([u32; DIGITS]);
    let line = at.group()[0];
    let first = line * pass.length;
    for digit in 0..DIGITS {
        next[digit] = starts[[line, digit, 0]];
    }
    for (place, &key) in keys[first..][..pass.length].iter().enumerate() {
        let to = first + advance(&mut next[pass.digit(key)]);
        keys_to[to] = key;
        if wanted == Wanted::Indices {
            indices_to[to] = pass.origin(indices, line, place);
        }
    }
}

/// An item for each chunk of a longer line. It deals into its own memory, and then copies each digit's run out. In the line itself
/// the places of equally common digits would all compete for one set of each cache.
#[kernel(group = [1, 1])]
pub(super) fn deal_chunk<K: Key>(
    at: Item<2>,
    keys_to: &mut [K],
    indices_to: &mut [u32],
    keys: &[K],
    indices: &[u32],
    starts: &View<u32, 3>,
    counts: &View<u32, 3>,
    pass: Pass,
    #[comptime] wanted: Wanted,
) {
    let next = shared!([u32; DIGITS]);
    let (staged, origins) = (shared!([K; STAGE]), shared!([u32; STAGE]));
    let [line, part] = at.group();
    let (first, span) = (line * pass.length, pass.span(part));
    let mut used = 0;
    for digit in 0..DIGITS {
        next[digit] = used;
        used += counts[[line, digit, part]] + GAP as u32;
    }
    let start = span.start;
    for (offset, &key) in keys[first..][span].iter().enumerate() {
        let to = advance(&mut next[pass.digit(key)]);
        staged[to] = key;
        if wanted == Wanted::Indices {
            origins[to] = pass.origin(indices, line, start + offset);
        }
    }
    for digit in 0..DIGITS {
        let count = counts[[line, digit, part]] as usize;
        let from = next[digit] as usize - count;
        let to = first + starts[[line, digit, part]] as usize;
        copy(&mut keys_to[to..][..count], &staged[from..][..count]);
        if wanted == Wanted::Indices {
            copy(&mut indices_to[to..][..count], &origins[from..][..count]);
        }
    }
}

/// Copies in blocks, of which the last overlaps the one before. A loop over the rest would end where no CPU expects it to.
#[device]
fn copy<T: Data + Copy>(to: &mut [T], from: &[T]) {
    const BLOCK: usize = 16;
    if from.len() < BLOCK {
        to.copy_from_slice(from);
        return;
    }
    for start in (0..from.len()).step_by(BLOCK) {
        let start = start.min(from.len() - BLOCK);
        let (to, from) = (&mut to[start..][..BLOCK], &from[start..][..BLOCK]);
        let block: [T; BLOCK] = core::array::from_fn(|k| from[k]);
        #[unroll]
        for k in 0..BLOCK {
            to[k] = block[k];
        }
    }
}

/// Adds 1 to a counter, and gives what it held.
#[device]
fn advance(counter: &mut u32) -> usize {
    *counter += 1;
    (*counter - 1) as usize
}

/// A group for each chunk, whose items take one key each at a time. An item sets its bit in the words of its digit, and the bits
/// below its own tell how many go before it.
#[kernel(group = [1, ITEMS])]
pub(super) fn deal_together<K: Key>(
    at: Item<2>,
    keys_to: &mut [K],
    indices_to: &mut [u32],
    keys: &[K],
    indices: &[u32],
    starts: &View<u32, 3>,
    pass: Pass,
    #[comptime] wanted: Wanted,
) {
    let next = shared!([u32; DIGITS]);
    let holders = shared!([[Atomic<u32>; DIGITS]; WORDS]);
    let ([line, part], me) = (at.group(), at.local()[1]);
    let (first, span) = (line * pass.length, pass.span(part));
    for digit in (me..DIGITS).step_by(ITEMS) {
        next[digit] = starts[[line, digit, part]];
    }
    let (own_word, own_bit, end) = (me / 32, 1_u32 << (me % 32), span.end);
    for round in span.step_by(ITEMS) {
        let (place, is_inside) = (round + me, round + me < end);
        let key = if is_inside {
            keys[first + place]
        } else {
            K::NONE
        };
        let digit = pass.digit(key);
        if is_inside {
            holders[own_word][digit].fetch_or(own_bit);
        }
        at.barrier();
        let (mut before, mut all) = (0, 0);
        #[unroll]
        for word in 0..WORDS {
            let bits = holders[word][digit].load();
            if word == own_word {
                before = all + (bits & (own_bit - 1)).count_ones();
            }
            all += bits.count_ones();
        }
        let to = next[digit] + before;
        at.barrier();
        if is_inside {
            holders[own_word][digit].store(0);
            if before + 1 == all {
                next[digit] = to + 1;
            }
            let to = first + bounded(to, pass.length);
            keys_to[to] = key;
            if wanted == Wanted::Indices {
                indices_to[to] = pass.origin(indices, line, place);
            }
        }
        at.barrier();
    }
}
