//! The group shape of a launch that names none.
//!
//! Each shape is compiled by itself, so there are few of them. They depend only on the range and on the device's
//! limit, so that all CPU runtimes give a kernel the same groups.

use lanework_ir::MAX_RANK;
use smallvec::{SmallVec, smallvec};

pub(crate) type Group = SmallVec<[u32; MAX_RANK]>;

/// The most items in a default group.
const ITEMS: u32 = 256;

/// For items that do not cooperate. Groups may stick out of the range, and are long along the last axis, where
/// neighbouring items become lanes.
pub(crate) fn covering(range: &[usize], limit: u32) -> Group {
    let mut group: Group = match *range {
        // A short range is cut finer, so that it still reaches every core.
        [items] if items < 1 << 14 => smallvec![64],
        [_] => smallvec![ITEMS],
        [.., rows, _] if rows < 4 => smallvec![1, 64],
        [.., columns] if columns <= 4 => smallvec![64, 4],
        [.., columns] if columns < 64 => smallvec![4, 16],
        _ => smallvec![4, 64],
    };
    group.insert_many(0, (group.len()..range.len()).map(|_| 1));
    while group.iter().product::<u32>() > limit.max(1) {
        *group
            .iter_mut()
            .find(|length| **length > 1)
            .expect("the product is above 1") /= 2;
    }
    group
}

/// For items that cooperate: powers of two that divide the range, as square as it allows.
pub(crate) fn dividing(range: &[usize], limit: u32) -> Group {
    let mut group: Group = smallvec![1; range.len()];
    for _ in 0..limit.clamp(1, ITEMS).ilog2() {
        let can_double = |&axis: &usize| range[axis].is_multiple_of(2 * group[axis] as usize);
        match (0..range.len())
            .rev()
            .filter(can_double)
            .min_by_key(|&axis| group[axis])
        {
            Some(axis) => group[axis] *= 2,
            None => break,
        }
    }
    group
}

/// For a launch of whole groups, which any shape divides.
pub(crate) fn whole(rank: usize, limit: u32) -> Group {
    dividing(&[0; MAX_RANK][..rank], limit)
}
