//! Why a kernel is not compiled.

use lanework_ir::Location;

/// Why a kernel is not compiled.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// Only some items of a group might reach a barrier.
    #[error(
        "only some items of a group may reach the barrier at {barrier}, because of the condition at \
         {condition}\n  move the barrier out of that condition, or make the condition the same for the whole group"
    )]
    DivergentBarrier {
        /// The barrier.
        barrier: Location,
        /// The condition that differs between items.
        condition: Location,
    },
    /// The items of a group might ask a broadcast for the values of different items.
    #[error(
        "the broadcast at {broadcast} may name another item in each item of a group\n  \
         name the same one in all, or exchange the values through shared memory"
    )]
    VaryingBroadcast {
        /// The broadcast.
        broadcast: Location,
    },
    /// The kernel is not [bound](lanework_ir::Verified::is_bound), as those that a runtime gets are.
    #[error(
        "the kernel prints, or has shared memory that is sized at launch\n  launch it on a `Device`"
    )]
    Unbound,
    /// The group shape has the wrong rank or an empty axis, or is not the one that the kernel fixes.
    #[error("the kernel cannot run in groups of {group:?}")]
    GroupShape {
        /// The shape that was asked for.
        group: Vec<u32>,
    },
}
