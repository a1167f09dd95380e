//! Freed blocks, kept so that the next buffer of their size need not fault its pages in again.
//!
//! A block is at most 1/32 larger than its buffer, its stagger adds as much again, and the spares are 1/32 of the buffers
//! plus a constant. So all of it stays within 1.1 times the buffers plus that constant.

use std::collections::VecDeque;

use super::block::Block;

const SLACK: usize = 32;
const ALWAYS_KEPT: u64 = 64 << 20;

/// Bounds the search for one that fits.
const MAX_BLOCKS: usize = 256;

/// Blocks, the one freed longest ago first.
pub(super) struct Spares {
    blocks: VecDeque<Block>,
    bytes: u64,
}

impl Spares {
    pub(super) const fn new() -> Self {
        Self {
            blocks: VecDeque::new(),
            bytes: 0,
        }
    }

    /// The most to keep while buffers take `in_use` of the `limit`.
    pub(super) fn allowance(in_use: u64, limit: u64) -> u64 {
        let share = ALWAYS_KEPT.min(limit / 16) + in_use / SLACK as u64;
        share.min(limit.saturating_sub(in_use))
    }

    /// The block that fits and was freed last, which is the likeliest to be in a cache.
    pub(super) fn take(&mut self, bytes: usize) -> Option<Block> {
        let sizes = bytes..=bytes.saturating_add(bytes / SLACK);
        let fits = |block: &Block| sizes.contains(&block.capacity());
        let block = self.blocks.remove(self.blocks.iter().rposition(fits)?)?;
        self.bytes -= block.capacity() as u64;
        Some(block)
    }

    /// Adds a block, and gives those that are then too many, for the caller to free outside its lock.
    pub(super) fn keep(&mut self, block: Block, allowance: u64) -> Vec<Block> {
        let bytes = block.capacity() as u64;
        if bytes > allowance {
            let mut surplus = self.trim(allowance);
            surplus.push(block);
            return surplus;
        }
        self.bytes += bytes;
        self.blocks.push_back(block);
        self.trim(allowance)
    }

    /// Gives the oldest blocks, until the rest are within an allowance.
    pub(super) fn trim(&mut self, allowance: u64) -> Vec<Block> {
        let mut surplus = Vec::new();
        while (self.bytes > allowance || self.blocks.len() > MAX_BLOCKS)
            && let Some(oldest) = self.blocks.pop_front()
        {
            self.bytes -= oldest.capacity() as u64;
            surplus.push(oldest);
        }
        surplus
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: usize = 1 << 20;

    fn sizes(blocks: Vec<Block>) -> Vec<usize> {
        blocks.iter().map(|block| block.capacity() / MIB).collect()
    }

    #[test]
    fn a_block_serves_only_a_size_close_to_its_own() {
        let mut spares = Spares::new();
        spares.keep(Block::new(32 * MIB).unwrap(), u64::MAX);
        assert!(spares.take(32 * MIB + 1).is_none());
        assert!(spares.take(31 * MIB).is_none());
        assert!(spares.take(32 * MIB - 1000).is_some());
        assert!(spares.take(32 * MIB).is_none());
        assert_eq!(spares.bytes, 0);
    }

    #[test]
    fn the_oldest_go_and_a_block_that_is_too_large_displaces_none() {
        let mut spares = Spares::new();
        let mut keep = |size| sizes(spares.keep(Block::new(size * MIB).unwrap(), 10 << 20));
        let surplus = [3, 4, 11, 2, 7].map(&mut keep);
        assert_eq!(surplus, [vec![], vec![], vec![11], vec![], vec![3, 4]]);
    }

    #[test]
    fn spares_leave_room_for_buffers() {
        assert_eq!(Spares::allowance(0, 1 << 40), 64 << 20);
        assert_eq!(Spares::allowance(1 << 30, 1 << 40), 96 << 20);
        assert_eq!(Spares::allowance(0, 16 << 20), 1 << 20);
        assert_eq!(Spares::allowance((1 << 30) - 5, 1 << 30), 5);
    }
}
