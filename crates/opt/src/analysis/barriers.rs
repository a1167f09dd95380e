//! Finds barriers that only some items of a group might reach.

use lanework_ir::{GroupOp, Kernel, Op, Region, Span};

use super::shapes::{Shapes, across_group};
use crate::Refusal;
use crate::emit::Inspect;

/// Refuses a kernel, with no breaks or locals left, that has a barrier under a condition that differs
/// between the items of a group.
pub(crate) fn check_barriers(kernel: &Kernel) -> Result<(), Refusal> {
    check(kernel, &across_group(kernel), kernel.body(), None)
}

fn check(
    kernel: &Kernel,
    shapes: &Shapes,
    region: Region,
    divergence: Option<Span>,
) -> Result<(), Refusal> {
    for &inst in &kernel[region].insts {
        let data = &kernel[inst];
        if data.op == Op::Group(GroupOp::Broadcast) && !shapes[data.args[1]].is_uniform() {
            let broadcast = kernel[data.span].clone();
            return Err(Refusal::VaryingBroadcast { broadcast });
        }
        if let Some(condition) = divergence.filter(|_| data.op.is_barrier()) {
            return Err(Refusal::DivergentBarrier {
                barrier: kernel[data.span].clone(),
                condition: kernel[condition].clone(),
            });
        }
        let varying = kernel
            .condition(inst)
            .filter(|&condition| !shapes[condition].is_uniform());
        let here = varying.map(|condition| {
            kernel
                .def(condition)
                .map_or(data.span, |def| kernel[def].span)
        });
        for &inner in &data.regions {
            check(kernel, shapes, inner, divergence.or(here))?;
        }
    }
    Ok(())
}
