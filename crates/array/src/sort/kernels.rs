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
    for index in 0..length {
        let other = keys[first + index];
        let is_earlier = (index as u32) < me as u32;
        place += u32::from((other < own) | ((other == own) & is_earlier));
    }
    match wanted {
        Wanted::Keys => sorted[first + place as usize] = own,
        Wanted::Indices => indices[first + place as usize] = me as u32,
    }
}

/// A group for each chunk. The counts are by line, digit and chunk.
#[kernel]
pub(super) fn count_digits<K: Key>(at: Item<2>, counts: &mut View<u32, 3>, keys: &[K], pass: Pass) {
    let tally = shared!([Atomic<u32>; DIGITS]);
    let ([line, part], me, items) = (at.group(), at.local()[1], at.group_size()[1]);
    let chunk = &keys[line * pass.length..][pass.span(part)];
    for index in (me..chunk.len()).step_by(items) {
        tally[pass.digit(chunk[index])].fetch_add(1);
    }
    at.barrier();
    for digit in (me..DIGITS).step_by(items) {
        counts[[line, digit, part]] = tally[digit].load();
    }
}

/// An item for each chunk, which suits a CPU.
#[kernel(group = [1, 1])]
pub(super) fn deal_alone<K: Key>(
    at: Item<2>,
    keys_to: &mut [K],
    indices_to: &mut [u32],
    keys: &[K],
    indices: &[u32],
    starts: &View<u32, 3>,
    pass: Pass,
    #[comptime] wanted: Wanted,
) {
    let next = shared!([usize; DIGITS]);
    let [line, part] = at.group();
    let (first, span) = (line * pass.length, pass.span(part));
    for digit in 0..DIGITS {
        next[digit] = first + starts[[line, digit, part]] as usize;
    }
    for place in span {
        let key = keys[first + place];
        let digit = pass.digit(key);
        let to = next[digit];
        next[digit] = to + 1;
        keys_to[to] = key;
        if wanted == Wanted::Indices {
            indices_to[to] = pass.origin(indices, line, place);
        }
    }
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
        let key = keys[first + place.min(end - 1)];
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
            keys_to[first + to as usize] = key;
            if wanted == Wanted::Indices {
                indices_to[first + to as usize] = pass.origin(indices, line, place);
            }
        }
        at.barrier();
    }
}
