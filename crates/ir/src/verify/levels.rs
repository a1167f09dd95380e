//! The rules for what belongs at each level.

use super::{Broken, Rules, require};
use crate::{
    AtomicOp, BinaryOp, InstData, Kernel, Layout, Level, MAX_LANES, Op, Query, Space, Type,
};

/// The fewest lanes in a vector that reaches a code generator.
const MIN_RUN_LANES: u16 = 4;

/// Checks the type of a value where it is made.
pub(super) fn value(ty: Type, level: Level, rules: Rules) -> Result<(), Broken> {
    let lanes = ty.lanes();
    require!(
        lanes.is_power_of_two() && lanes <= MAX_LANES,
        Type,
        "{ty} is no type: the number of lanes is a power of two up to {MAX_LANES}"
    );
    require!(
        level != Level::Run || !ty.scalar().is_half(),
        Level,
        "a run has no 16-bit floats, such as {ty}"
    );
    if ty.is_vector() {
        require!(
            rules == Rules::Any,
            Level,
            "source IR has no vectors, such as {ty}"
        );
        require!(
            level != Level::Run || lanes >= MIN_RUN_LANES,
            Level,
            "a run's vectors have at least {MIN_RUN_LANES} lanes, unlike {ty}"
        );
    }
    Ok(())
}

/// Checks an instruction whose handles are sound.
pub(super) fn inst(kernel: &Kernel, data: &InstData, rules: Rules) -> Result<(), Broken> {
    let op = data.op;
    require!(
        rules != Rules::Source || op != Op::Unchecked,
        Level,
        "`unchecked` is not safe, so only the `unsafe` function `verify_trusted` lets it pass"
    );
    require!(
        rules == Rules::Any || op.is_source() || op == Op::Unchecked,
        Level,
        "`{}` is for the optimizer alone, and not for source IR",
        op.name()
    );
    let (belongs, level) = match kernel.level {
        Level::Item => (op != Op::Items, "an item"),
        Level::Group => (!op.is_barrier(), "a group"),
        Level::Run => (belongs_in_run(kernel, data), "a run"),
    };
    require!(
        belongs,
        Level,
        "this `{}` does not belong at the level of {level}",
        op.name()
    );
    Ok(())
}

fn belongs_in_run(kernel: &Kernel, data: &InstData) -> bool {
    match data.op {
        Op::Query(query, _) => matches!(query, Query::Group | Query::Extent),
        Op::Binary(BinaryOp::Div | BinaryOp::Rem) => data
            .args
            .iter()
            .all(|&arg| kernel.ty(arg).scalar().is_float()),
        Op::Unary(_) | Op::Binary(_) => !data.op.is_maths(),
        Op::Stride(memory, _) => matches!(kernel[memory].space, Space::Buffer(Layout::Strided, _)),
        Op::Update(AtomicOp::Min | AtomicOp::Max, memory) if kernel[memory].element.is_float() => {
            false
        }
        Op::Update(_, memory) => matches!(kernel[memory].space, Space::Buffer(..)),
        Op::Load(_)
        | Op::Store(_)
        | Op::Atomic(..)
        | Op::CheckIndex(_)
        | Op::Assert(_)
        | Op::Barrier
        | Op::SubgroupSize
        | Op::Subgroup(_)
        | Op::Group(_)
        | Op::Native(_)
        | Op::Print(_)
        | Op::Unchecked
        | Op::Get(_)
        | Op::Set(_)
        | Op::Block(_)
        | Op::Break(_)
        | Op::RunStart
        | Op::Items => false,
        Op::Const(_)
        | Op::Param(_)
        | Op::Dim(..)
        | Op::RunLength
        | Op::MulAdd
        | Op::Compare(_)
        | Op::Select
        | Op::Cast
        | Op::Bitcast
        | Op::If
        | Op::Loop
        | Op::Read(_)
        | Op::Write(_)
        | Op::Gather(_)
        | Op::Scatter(_)
        | Op::Splat
        | Op::Iota
        | Op::Extract(_)
        | Op::Insert(_)
        | Op::Permute(..)
        | Op::Join
        | Op::Unzip(_)
        | Op::Zip(_)
        | Op::Prefetch(_)
        | Op::Any
        | Op::All
        | Op::MaskBits
        | Op::Fault(_) => true,
    }
}
