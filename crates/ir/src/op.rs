//! The operations, and the facts about each.

mod kinds;

use std::borrow::Cow;

pub(crate) use self::kinds::named;
pub use self::kinds::{AtomicOp, BinaryOp, CompareOp, Query, UnaryOp};
use crate::{
    Cause, Const, GroupOp, Label, Local, Memory, Message, NativeOp, Param, Route, SubgroupOp,
};

/// What an instruction does. Each variant lists its arguments in brackets.
///
/// Arithmetic works lane by lane on arguments of one type. Indices, offsets and lengths are `u64` and
/// count elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Op {
    /// `[]`: a constant, in every lane of the result.
    Const(Const),
    /// `[]`: a scalar argument of the launch. A 16-bit float can also be read as its bits, a `u16`.
    Param(Param),
    /// `[]`: the length of a memory along an axis.
    Dim(Memory, u8),
    /// `[]`: a fact about the item's place in the launch, along an axis.
    Query(Query, u8),
    /// `[x]`
    Unary(UnaryOp),
    /// `[x, y]`
    Binary(BinaryOp),
    /// `[x, y, z]`: `x * y + z` for floats, rounded once.
    MulAdd,
    /// `[x, y]`: `bool` lanes. With a NaN only `Ne` holds; `false` is less than `true`.
    Compare(CompareOp),
    /// `[condition, x, y]`: `x` where the condition holds, else `y`. All have as many lanes.
    Select,
    /// `[x]`: Rust's `as` to the result's type. Only integers come from `bool`, and nothing goes to it.
    Cast,
    /// `[x]`: the same bits as another type of the same size.
    Bitcast,

    /// `[index for each axis]`: reads an element. An index out of bounds is a fault.
    Load(Memory),
    /// `[index for each axis, value]`: writes an element. An index out of bounds is a fault.
    Store(Memory),
    /// `[index for each axis, operands]`: updates an element of a writable buffer or of shared memory at
    /// once, and gives what it held. An index out of bounds is a fault.
    Atomic(AtomicOp, Memory),
    /// `[index, length]`: a fault unless `index < length`.
    CheckIndex(Cause),
    /// `[condition, a value for each hole of the cause]`: a fault unless the condition holds.
    Assert(Cause),
    /// `[]`: waits for every item of the group, whose writes are then seen.
    Barrier,
    /// `[]`: the number of lanes in a subgroup, as a `u64`: see [`subgroup_size`](crate::subgroup_size).
    SubgroupSize,
    /// What the items of a subgroup work out together.
    Subgroup(SubgroupOp),
    /// What all the items of a group work out together.
    Group(GroupOp),
    /// `[a value for each hole of the message]`: prints it.
    Print(Message),
    /// `[index]`: the same `u64`. An access or an [`Op::CheckIndex`] that takes the result as its index need not check
    /// it, and is undefined if it is out of bounds. Only [`verify_trusted`](crate::verify_trusted) lets it pass.
    Unchecked,

    /// `[]`: the value of a local, which starts at zero.
    Get(Local),
    /// `[value]`: changes a local.
    Set(Local),
    /// `[]`: runs its one region, which has no parameters and yields nothing.
    Block(Label),
    /// `[]`: leaves the enclosing block with this label. It ends its region, whose yields are then not read
    /// and may be left out.
    Break(Label),
    /// `[condition]`: runs the first of two regions if the scalar condition holds, else the second. The
    /// results are what that region yields.
    If,
    /// `[first value of each parameter of the head]`: a loop of two regions, the *head* and the *body*.
    ///
    /// The head's parameters are the carried values. It yields a scalar condition and then the loop's
    /// results, which count once the condition is false. While it is true the body runs, which has no
    /// parameters, sees every value of the head, and yields the next carried values.
    Loop,

    // Only passes make those from here on.
    /// `[]`: the step in elements along an axis of a buffer, in two's complement.
    #[doc(hidden)]
    Stride(Memory, u8),
    /// `[offset]` or `[offset, mask]`: reads as many neighbouring elements as the result has lanes,
    /// unchecked. A lane that is masked off touches no memory, wherever it points, and reads as zero.
    /// Offsets count from the memory's first element and wrap, so they can be negative.
    #[doc(hidden)]
    Read(Memory),
    /// `[offset, value]` or `[offset, value, mask]`: writes neighbouring elements, as [`Op::Read`] reads them.
    #[doc(hidden)]
    Write(Memory),
    /// `[base, offsets, mask]`: reads `base + offsets[lane]` into each lane of the mask, unchecked, and zero
    /// into the others. The offsets are a vector of `i32` or `u64`.
    #[doc(hidden)]
    Gather(Memory),
    /// `[base, offsets, value, mask]`: writes as [`Op::Gather`] reads, from the lowest lane up.
    #[doc(hidden)]
    Scatter(Memory),
    /// `[offset, operands]`: [`Op::Atomic`] on one element, unchecked.
    #[doc(hidden)]
    Update(AtomicOp, Memory),
    /// `[x]`: a scalar in every lane.
    #[doc(hidden)]
    Splat,
    /// `[]`: an integer vector of 0, 1, 2 and so on.
    #[doc(hidden)]
    Iota,
    /// `[vector]`: one lane.
    #[doc(hidden)]
    Extract(u16),
    /// `[vector, x]`: the vector with one lane replaced.
    #[doc(hidden)]
    Insert(u16),
    /// `[vector]`: each lane takes from the one that [`Route::source`] gives for this number.
    #[doc(hidden)]
    Permute(Route, u16),
    /// `[vectors]`: vectors of one type, laid end to end as a longer one.
    #[doc(hidden)]
    Join,
    /// `[vectors]`: of `n` vectors laid end to end, every `n`th lane from this one on.
    #[doc(hidden)]
    Unzip(u16),
    /// `[vectors]`: one of the `n` vectors that `n` vectors fill when their lanes take turns. It undoes [`Op::Unzip`].
    #[doc(hidden)]
    Zip(u16),
    /// `[offset]`: says that the element will soon be used. It changes nothing, and may point anywhere.
    #[doc(hidden)]
    Prefetch(Memory),
    /// What the lanes of one of a GPU's own subgroups do.
    #[doc(hidden)]
    Native(NativeOp),
    /// `[mask]`: whether some lane holds.
    #[doc(hidden)]
    Any,
    /// `[mask]`: whether every lane holds.
    #[doc(hidden)]
    All,
    /// `[mask]`: a `u64` whose bit `n` is lane `n`.
    #[doc(hidden)]
    MaskBits,
    /// `[]`: runs its one region, which has no parameters and yields nothing, for each item of the group. It
    /// stands at the top of a kernel whose [`Level`] is [`Level::Group`], or in uniform control flow there.
    #[doc(hidden)]
    Items,
    /// `[]`: the index along the last axis of the first group in the run that this group belongs to. At
    /// [`Level::Run`] that is [`Query::Group`].
    #[doc(hidden)]
    RunStart,
    /// `[]`: the number of groups in the run. It is at least 1.
    #[doc(hidden)]
    RunLength,
    /// `[index, length, the item's index along each axis, the bits of each value of the cause]`, all `u64`: reports a
    /// fault and ends the run, so what follows is never reached.
    /// The index and length count for [`CauseData::OutOfBounds`](crate::CauseData).
    #[doc(hidden)]
    Fault(Cause),
}

/// What one execution of a kernel's body stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Level {
    /// One item. All source IR is at this level.
    Item,
    /// One group, which has no barriers: what items do is inside [`Op::Items`]. Of a group that sticks
    /// out of the range, only the items within the range run.
    Group,
    /// A run of neighbouring groups along the last axis, on one thread. [`Query::Group`] is the first of them,
    /// and only [`Query::Extent`] is asked besides. Shared memory is scratch that holds anything at first;
    /// there is no private memory, and no memory of `bool`. Every check is an [`Op::If`] around an [`Op::Fault`].
    Run,
}

/// What an operation does besides giving its results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Effect {
    /// Nothing: it may run where it was not asked for.
    Pure,
    /// Nothing, but it is defined only where it stands: an unchecked division.
    Guarded,
    /// It reads memory, a local or other lanes, or must stay in its place for another reason. It cannot fault.
    Reads,
    /// It may write, fault, wait or jump.
    Acts,
    /// Whatever its regions do.
    Nested,
}

impl Op {
    /// The name in the text form.
    pub fn name(self) -> Cow<'static, str> {
        Cow::Borrowed(match self {
            Op::Atomic(op, _) => return format!("atomic_{}", op.name()).into(),
            Op::Update(op, _) => return format!("update_{}", op.name()).into(),
            Op::Subgroup(op) => return op.name().into(),
            Op::Group(op) => return op.name().into(),
            Op::Native(op) => return op.name().into(),
            Op::Permute(route, _) => return format!("permute_{}", route.name()).into(),
            Op::Query(query, _) => query.name(),
            Op::Unary(op) => op.name(),
            Op::Binary(op) => op.name(),
            Op::Compare(op) => op.name(),
            Op::Const(_) => "const",
            Op::Param(_) => "param",
            Op::Dim(..) => "dim",
            Op::MulAdd => "mul_add",
            Op::Select => "select",
            Op::Cast => "cast",
            Op::Bitcast => "bitcast",
            Op::Load(_) => "load",
            Op::Store(_) => "store",
            Op::CheckIndex(_) => "check_index",
            Op::Assert(_) => "assert",
            Op::Barrier => "barrier",
            Op::SubgroupSize => "subgroup_size",
            Op::Print(_) => "print",
            Op::Unchecked => "unchecked",
            Op::Get(_) => "get",
            Op::Set(_) => "set",
            Op::Block(_) => "block",
            Op::Break(_) => "break",
            Op::If => "if",
            Op::Loop => "loop",
            Op::Stride(..) => "stride",
            Op::Read(_) => "read",
            Op::Write(_) => "write",
            Op::Gather(_) => "gather",
            Op::Scatter(_) => "scatter",
            Op::Splat => "splat",
            Op::Iota => "iota",
            Op::Extract(_) => "extract",
            Op::Insert(_) => "insert",
            Op::Any => "any",
            Op::All => "all",
            Op::MaskBits => "mask_bits",
            Op::Items => "items",
            Op::Join => "join",
            Op::Unzip(_) => "unzip",
            Op::Zip(_) => "zip",
            Op::Prefetch(_) => "prefetch",
            Op::RunStart => "run_start",
            Op::RunLength => "run_length",
            Op::Fault(_) => "fault",
        })
    }

    /// What the operation does when its first argument is an integer (`on_ints`), or is not.
    pub(crate) fn effect(self, on_ints: bool) -> Effect {
        use BinaryOp::{Div, DivUnchecked, Rem, RemUnchecked};
        match self {
            Op::Binary(Div | Rem) if on_ints => Effect::Acts,
            Op::Binary(DivUnchecked | RemUnchecked) => Effect::Guarded,
            Op::Const(_)
            | Op::Param(_)
            | Op::Dim(..)
            | Op::Stride(..)
            | Op::Query(..)
            | Op::RunStart
            | Op::RunLength
            | Op::Unary(_)
            | Op::Binary(_)
            | Op::MulAdd
            | Op::Compare(_)
            | Op::Select
            | Op::Cast
            | Op::Bitcast
            | Op::Splat
            | Op::Iota
            | Op::Extract(_)
            | Op::Insert(_)
            | Op::Permute(..)
            | Op::Join
            | Op::Unzip(_)
            | Op::Zip(_)
            | Op::SubgroupSize
            | Op::Native(NativeOp::Lane)
            | Op::Any
            | Op::All
            | Op::MaskBits => Effect::Pure,
            Op::Get(_) | Op::Read(_) | Op::Gather(_) => Effect::Reads,
            Op::Subgroup(_) | Op::Native(_) | Op::Unchecked => Effect::Reads,
            Op::Load(_)
            | Op::Store(_)
            | Op::Atomic(..)
            | Op::CheckIndex(_)
            | Op::Assert(_)
            | Op::Barrier
            | Op::Group(_)
            | Op::Print(_)
            | Op::Set(_)
            | Op::Break(_)
            | Op::Write(_)
            | Op::Scatter(_)
            | Op::Update(..)
            | Op::Prefetch(_)
            | Op::Fault(_) => Effect::Acts,
            Op::Block(_) | Op::If | Op::Loop | Op::Items => Effect::Nested,
        }
    }

    /// Whether [`verify`](crate::verify) lets the operation pass. The others are unchecked, or are the optimizer's own.
    pub fn is_source(self) -> bool {
        !matches!(
            self,
            Op::Binary(BinaryOp::DivUnchecked | BinaryOp::RemUnchecked)
                | Op::Stride(..)
                | Op::Read(_)
                | Op::Write(_)
                | Op::Gather(_)
                | Op::Scatter(_)
                | Op::Update(..)
                | Op::Splat
                | Op::Iota
                | Op::Extract(_)
                | Op::Insert(_)
                | Op::Permute(..)
                | Op::Join
                | Op::Unzip(_)
                | Op::Zip(_)
                | Op::Prefetch(_)
                | Op::RunStart
                | Op::Native(_)
                | Op::Unchecked
                | Op::Any
                | Op::All
                | Op::MaskBits
                | Op::Items
                | Op::RunLength
                | Op::Fault(_)
        )
    }

    /// Whether it waits for every item of the group.
    pub fn is_barrier(self) -> bool {
        matches!(self, Op::Barrier | Op::Group(_))
    }

    /// For an operation that only moves lanes, where a lane of the result comes from, counted through its `vectors`
    /// arguments laid end to end.
    #[doc(hidden)]
    pub fn source_lane(self, lane: usize, lanes: usize, vectors: usize) -> Option<usize> {
        Some(match self {
            Op::Permute(route, n) => route.source(lane, n.into(), lanes),
            Op::Unzip(first) => usize::from(first) + lane * vectors,
            Op::Zip(part) => {
                let place = usize::from(part) * lanes + lane;
                place % vectors * lanes + place / vectors
            }
            _ => return None,
        })
    }

    /// The memory whose elements the operation reads or writes.
    pub fn memory(self) -> Option<Memory> {
        match self {
            Op::Load(memory)
            | Op::Store(memory)
            | Op::Atomic(_, memory)
            | Op::Read(memory)
            | Op::Write(memory)
            | Op::Gather(memory)
            | Op::Scatter(memory)
            | Op::Update(_, memory) => Some(memory),
            _ => None,
        }
    }
}
