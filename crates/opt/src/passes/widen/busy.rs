//! Finds the items of a row that have anything to do.
//!
//! ```text
//! items { if me < step { … } }    →    for me in 0..step { … }
//! ```

use lanework_ir::{CompareOp, Effect, Inst, Kernel, Op, Query, Region, Value};

use super::Groups;
use crate::analysis::counters::{below, conjuncts};
use crate::emit::Inspect;

/// A stretch of a row, outside which an `items` has no effect.
#[derive(Clone, Copy)]
pub(super) struct Busy {
    /// What holds in all of it.
    pub(super) condition: Value,
    /// The local index of its first item.
    pub(super) first: u64,
    /// The local index after its last item, which is known outside the `items`. Without one it has a single item.
    pub(super) end: Option<Value>,
}

impl Busy {
    pub(super) fn known_length(self, kernel: &Kernel) -> Option<u64> {
        (self.end).map_or(Some(1), |end| {
            Some(kernel.constant(end)?.to_int().max(0) as u64)
        })
    }
}

pub(super) fn busy_items(kernel: &Kernel, body: Region, groups: Groups) -> Option<Busy> {
    let acts = |&&inst: &&Inst| {
        !matches!(
            kernel.effect(inst),
            Effect::Pure | Effect::Guarded | Effect::Reads
        )
    };
    let mut acting = kernel[body].insts.iter().filter(acts);
    let (&branch, None) = (acting.next()?, acting.next()) else {
        return None;
    };
    let is_guard = kernel[branch].op == Op::If && kernel[kernel.arms(branch)[1]].insts.is_empty();
    if !is_guard
        || kernel
            .walk(body)
            .any(|inst| matches!(kernel[inst].op, Op::Subgroup(_)))
    {
        return None;
    }
    let row = u64::from(*kernel.group()?.last()?);
    let is_outside = |value| {
        kernel.constant(value).is_some()
            || kernel
                .def(value)
                .is_none_or(|def| !kernel[body].insts.contains(&def))
    };
    let mut parts = Vec::new();
    conjuncts(kernel, kernel[branch].args[0], &mut parts);
    parts.into_iter().find_map(|condition| {
        let (first, end) = match (below(kernel, condition), kernel.made_by(condition)?) {
            (Some((me, end, false)), _) if is_local(kernel, me, row) && is_outside(end) => {
                (0, Some(end))
            }
            (_, (Op::Compare(CompareOp::Eq), &[me, only])) if is_local(kernel, me, row) => {
                // A group that sticks out of the range may lack all its items but the first.
                let present = if groups == Groups::Whole { row } else { 1 };
                (
                    Some(kernel.constant(only)?.bits()).filter(|&only| only < present)?,
                    None,
                )
            }
            _ => return None,
        };
        Some(Busy {
            condition,
            first,
            end,
        })
    })
}

/// Whether a value is the local index along the last axis, in any type that holds it.
fn is_local(kernel: &Kernel, value: Value, row: u64) -> bool {
    let scalar = kernel.ty(value).scalar();
    match kernel.made_by(value) {
        Some((Op::Query(Query::Local, axis), _)) => usize::from(axis) + 1 == kernel.rank(),
        Some((Op::Cast, &[inner])) => {
            scalar.is_int() && scalar.range().1 >= row.into() && is_local(kernel, inner, row)
        }
        _ => false,
    }
}
