//! A kernel as a flat list of scalar steps over registers, so that an item's whole state is a place in the list,
//! its registers and its private memory.

use std::ops::Range;

use lanework_ir::{
    AtomicOp, BinaryOp, Cause, CompareOp, GroupOp, Inst, Memory, Op, Query, Scalar, SubgroupOp,
    UnaryOp,
};

use crate::nans::Watch;
use crate::races::Deed;

/// The index of a register, which holds the bits of one lane.
pub(crate) type Reg = u32;

/// The registers that hold the answers to queries come first, then the start and length of a run, then the locals.
pub(crate) const RUN_START: Reg = (Query::ALL.len() * lanework_ir::MAX_RANK) as Reg;
pub(crate) const RUN_LENGTH: Reg = RUN_START + 1;

/// The register that holds the answer to a query.
pub(crate) fn query(query: Query, axis: usize) -> usize {
    query as usize * lanework_ir::MAX_RANK + axis
}

#[derive(Debug, Default)]
pub(crate) struct Program {
    pub(crate) steps: Vec<Step>,
    /// The instruction that each step but `End` comes from.
    pub(crate) origins: Vec<Inst>,
    /// What the registers hold at first. Those of constants never change.
    pub(crate) registers: Vec<u64>,
    /// The registers that a launch fills in, each with the value of a `Param`, `Dim`, `Stride` or `SubgroupSize`.
    pub(crate) inputs: Vec<(Reg, Op)>,
    /// The registers of the locals.
    pub(crate) locals: Range<usize>,
    /// Whether some step [is a meeting](Step::is_meeting).
    pub(crate) has_meetings: bool,
    /// Whether some step is a [`Step::Subgroup`].
    pub(crate) has_subgroups: bool,
    /// Whether to make a NaN is a failure.
    pub(crate) finds_nans: bool,
    /// What the steps do to each memory, without repeats.
    pub(crate) deeds: Vec<Vec<Deed>>,
}

/// Each `to` is the register of the result, and each `target` the index of a step.
#[derive(Debug)]
#[repr(u8)]
pub(crate) enum Step {
    Copy {
        to: Reg,
        x: Reg,
    },
    Unary {
        op: UnaryOp,
        ty: Scalar,
        to: Reg,
        x: Reg,
    },
    Binary {
        op: BinaryOp,
        ty: Scalar,
        to: Reg,
        x: Reg,
        y: Reg,
    },
    MulAdd {
        ty: Scalar,
        to: Reg,
        x: Reg,
        y: Reg,
        z: Reg,
    },
    Compare {
        op: CompareOp,
        ty: Scalar,
        to: Reg,
        x: Reg,
        y: Reg,
    },
    Select {
        to: Reg,
        condition: Reg,
        x: Reg,
        y: Reg,
    },
    Cast {
        from: Scalar,
        ty: Scalar,
        to: Reg,
        x: Reg,
    },
    Load {
        memory: Memory,
        place: Place,
        to: Reg,
    },
    Store {
        memory: Memory,
        place: Place,
        x: Reg,
    },
    /// Operands that the operation lacks are any register.
    Atomic {
        op: AtomicOp,
        /// Whether what the element held matters, as it does not to a store.
        reads: bool,
        memory: Memory,
        place: Place,
        to: Reg,
        x: Reg,
        y: Reg,
    },
    /// Fails if an operation has just made a NaN.
    Watch(Box<Watch<Reg>>),
    CheckIndex {
        cause: Cause,
        index: Reg,
        length: Reg,
    },
    Assert {
        cause: Cause,
        condition: Reg,
        values: Box<[Reg]>,
    },
    Fault {
        cause: Cause,
        args: Box<[Reg]>,
        values: Box<[Reg]>,
    },
    Jump {
        target: usize,
    },
    JumpUnless {
        condition: Reg,
        target: usize,
    },
    /// A [`Step::JumpUnless`] that all items of a group take as the first one does.
    Decide {
        condition: Reg,
        target: usize,
    },
    Barrier,
    /// A barrier at which the items work something out.
    Group(GroupOp, Exchange),
    Subgroup(SubgroupOp, Exchange),
    /// Ends a trip of a loop that holds a [`Step::Subgroup`], so that no lane gets a trip ahead of the others.
    Regroup,
    /// Each item runs from the next step to an `End`, and the group then goes on at `target`.
    Items {
        target: usize,
    },
    End,
}

impl Step {
    /// Whether all items of a group wait for each other here. Only a barrier also orders their accesses to memory.
    pub(crate) fn is_meeting(&self) -> bool {
        matches!(self, Self::Decide { .. } | Self::Barrier | Self::Group(..))
    }

    /// What the step does to which element of which memory.
    pub(crate) fn touch(&self) -> Option<(Deed, &Place, Memory)> {
        match self {
            Self::Load { memory, place, .. } => Some((Deed::Read, place, *memory)),
            Self::Store { memory, place, .. } => Some((Deed::Write, place, *memory)),
            Self::Atomic {
                op, memory, place, ..
            } => Some((Deed::of(*op), place, *memory)),
            _ => None,
        }
    }
}

/// What each item brings to a step that several take together, and where its result goes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Exchange {
    pub(crate) ty: Scalar,
    pub(crate) to: Reg,
    pub(crate) x: Reg,
    /// Zero, for an operation with one argument.
    pub(crate) n: Reg,
}

/// Which element of a memory a step touches.
#[derive(Debug)]
pub(crate) enum Place {
    /// The one with an index along each axis, or a fault.
    Indices(Box<[Reg]>),
    /// The one `base + lane` from the first, unchecked, or none unless `mask` holds.
    Offset { base: Reg, lane: Reg, mask: Reg },
}
