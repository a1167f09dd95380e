//! The kernel that stores each element of a chain.

use std::iter::once;
use std::sync::{Arc, LazyLock};

use lanework_client::{Arg, RawBuffer, RawLaunch, Result};
use lanework_ir::{Access, Builder, Kernel, Layout, MAX_RANK, Query};

use super::plan::{Key, Plan, or_zero, view};
use super::{Kernels, MAX_KERNELS, Node, Program, cached};

static KERNELS: LazyLock<Kernels<Key>> = LazyLock::new(|| Kernels::new(MAX_KERNELS));

/// Computes a node into a buffer whose shape it broadcasts to.
pub(crate) fn write(node: &Arc<Node>, target: &mut RawBuffer) -> Result<()> {
    match target.is_empty() {
        true => Ok(()),
        false => run(node.program()?, target),
    }
}

/// Computes a node that no other thread can reach and that is not used again, in the place of an operand if one is spare.
pub(super) fn consume(node: &Arc<Node>) -> Result<RawBuffer> {
    let fresh = || node.device.unwritten_raw(node.element, &node.shape);
    if node.shape.contains(&0) {
        return fresh();
    }
    let mut program = node.program()?;
    let mut target = program.take_spare_buffer().map_or_else(fresh, Ok)?;
    run(program, &mut target)?;
    Ok(target)
}

fn run(program: Program, target: &mut RawBuffer) -> Result<()> {
    let axes = Vec::from_iter(0..target.shape().len());
    let mut plan = Plan::of(program, target.shape(), &[&axes], Some(target.strides()))?;
    // The last runs get an axis of the launch each, and the others share the first.
    let rank = plan.runs.len().clamp(1, MAX_RANK);
    for (back, run) in (1..).zip(plan.runs.iter_mut().rev()) {
        run.group = rank.saturating_sub(back);
    }
    let along = (plan.runs.iter()).map(|run| (run.length, run.strides[run.strides.len() - 1]));
    let mut target = view(target, along)?;
    let kernel = cached(&KERNELS, &plan.key(), || kernel(&plan, &target, rank))?;
    let range = Vec::from_iter((0..rank).map(|group| plan.length(group)));
    let arguments = once(Arg::Write(&mut target)).chain(plan.arguments());
    RawLaunch::new(&kernel, arguments)
        .group(group(&range))
        .launch(&range)
}

/// Each group shape is compiled by itself, so there are few.
fn group(range: &[usize]) -> &'static [u32] {
    let shape: &[u32] = match range {
        [_] => &[256],
        [.., (48..)] => &[1, 4, 64],
        [.., (9..)] => &[1, 16, 16],
        _ => &[1, 64, 4],
    };
    &shape[shape.len() - range.len()..]
}

fn kernel(plan: &Plan, target: &RawBuffer, rank: usize) -> Kernel {
    let mut b = Builder::new("elementwise", rank);
    let (element, axes) = (target.element(), target.shape().len());
    let result = b.buffer("result", element, axes, Layout::Strided, Access::Write);
    let parameters = plan.declare(&mut b);
    let item = Vec::from_iter((0..rank as u8).map(|axis| b.query(Query::Global, axis)));
    let along = plan.emit_split(&mut b, &parameters, &item);
    let value = plan.emit_element(&mut b, &parameters, &along, Some(result));
    let indices = or_zero(&mut b, along);
    b.store(result, &indices, value);
    b.finish()
}
