//! The rules for what a kernel declares.

use super::{Broken, Rules, require};
use crate::{
    Inst, Kernel, Level, MAX_EXTENT, MAX_MEMORY_RANK, MAX_PRIVATE_BYTES, MAX_RANK, Memory,
    MemoryData, ParamData, Scalar, Space,
};

/// Checks the rank, the level and the group shape.
pub(super) fn launch(kernel: &Kernel, rules: Rules) -> Result<(), Broken> {
    let rank = kernel.rank;
    require!(
        (1..=MAX_RANK).contains(&rank),
        Declaration,
        "a launch has 1 to {MAX_RANK} axes, not {rank}"
    );
    require!(
        rules == Rules::Any || kernel.level == Level::Item,
        Level,
        "source IR is at the level of an item"
    );
    if let Some(group) = kernel.group() {
        require!(
            group.len() == rank,
            Declaration,
            "the group shape {group:?} must have a length for each of the launch's {rank} axes"
        );
        require!(
            !group.contains(&0),
            Declaration,
            "the group shape {group:?} has no items"
        );
        let items: u128 = group.iter().map(|&length| u128::from(length)).product();
        require!(
            items <= MAX_EXTENT.into(),
            Limit,
            "the group shape {group:?} has more items than a launch can have"
        );
    }
    Ok(())
}

/// Checks the memories of a kernel whose body is sound, and blames the first use of one that is wrong.
pub(super) fn memories(kernel: &Kernel, rules: Rules) -> Result<(), (Broken, Option<Inst>)> {
    let mut is_param = vec![false; kernel.memories.len()];
    for param in kernel.params.values() {
        if let ParamData::Buffer(memory) = param {
            is_param[memory.as_u32() as usize] = true;
        }
    }
    let first_use = |memory: Memory| {
        kernel
            .walk(kernel.body)
            .find(|&inst| kernel[inst].op.memory() == Some(memory))
    };
    let mut totals = Totals::default();
    for ((memory, data), is_param) in kernel.memories().zip(is_param) {
        placement(data, is_param, kernel.level)
            .and_then(|()| match rules {
                Rules::Source | Rules::Trusted => totals.add(data),
                Rules::Any => Ok(()),
            })
            .map_err(|broken| (broken, first_use(memory)))?;
    }
    Ok(())
}

fn placement(data: &MemoryData, is_param: bool, level: Level) -> Result<(), Broken> {
    let name = &data.name;
    require!(
        is_param == matches!(data.space, Space::Buffer(..)),
        Declaration,
        "`{name}` must be a buffer exactly if it is a parameter"
    );
    require!(
        (1..=MAX_MEMORY_RANK).contains(&data.rank),
        Limit,
        "`{name}` has {} axes, but a memory has 1 to {MAX_MEMORY_RANK}",
        data.rank
    );
    require!(
        is_param == data.shape.is_empty(),
        Declaration,
        "`{name}` must have a shape exactly if it is an array"
    );
    require!(
        data.length.is_none() || data.space == Space::Shared,
        Declaration,
        "`{name}` is sized at launch, which only a shared array can be"
    );
    if level == Level::Run {
        require!(
            data.space != Space::Private,
            Level,
            "`{name}` is private, but a run has no private memory"
        );
        require!(
            data.element != Scalar::Bool,
            Level,
            "`{name}` holds bool, which a run keeps as u8"
        );
    }
    Ok(())
}

/// The bytes of the arrays so far.
#[derive(Default)]
struct Totals {
    shared: u64,
    private: u64,
}

impl Totals {
    fn add(&mut self, data: &MemoryData) -> Result<(), Broken> {
        let (total, limit, whose) = match data.space {
            Space::Buffer(..) => return Ok(()),
            // Each device has its own, far lower, limit. This one keeps sums of sizes from overflowing.
            Space::Shared => (&mut self.shared, MAX_EXTENT, "a group's shared"),
            Space::Private => (&mut self.private, MAX_PRIVATE_BYTES, "an item's private"),
        };
        let (name, shape) = (&data.name, &data.shape);
        require!(
            shape.len() == data.rank,
            Declaration,
            "`{name}` has {} axes, but the shape {shape:?}",
            data.rank
        );
        // An empty array takes no room, but its strides are still worked out.
        let spread = shape
            .iter()
            .fold(1_u64, |count, &length| count.saturating_mul(length.max(1)));
        require!(
            spread <= MAX_EXTENT,
            Limit,
            "the shape {shape:?} of `{name}` is too large"
        );
        *total += data.bytes();
        require!(
            *total <= limit,
            Limit,
            "with `{name}`, {whose} arrays take {total} bytes, but the limit is {limit}"
        );
        Ok(())
    }
}
