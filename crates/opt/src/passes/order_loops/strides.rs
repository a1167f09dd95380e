//! How far a loop moves through memory in each round.

use lanework_ir::{BinaryOp, Inst, Kernel, Memory, Op, Space, Value};

use crate::analysis::counters::{counter, is_invariant, step_of};
use crate::analysis::shapes::{Shape, Shapes, across_lanes};
use crate::emit::Inspect;

/// A typical width. Shapes hardly depend on it.
const LANES: u16 = 16;

/// The fewest items in a row for which the order matters.
const MIN_ROW: u32 = 32;

/// The most values that differ between items and that a loop may carry, since they move from registers to memory.
const MAX_CARRIED: usize = 6;

/// How deeply an offset is followed.
const MAX_DEPTH: u32 = 10;

/// The distance in elements between two rounds.
#[derive(Clone, Copy)]
enum Pace {
    Known(i128),
    /// It is the same each time, and depends on the launch.
    Unknown,
}

pub(super) struct Walks {
    lanes: Shapes,
}

impl Walks {
    pub(super) fn new(kernel: &Kernel) -> Self {
        Self {
            lanes: across_lanes(kernel, kernel.body(), LANES),
        }
    }

    /// Whether neighbouring items touch neighbouring elements of a buffer, and each round of a loop jumps past them all.
    pub(super) fn jumps(&self, kernel: &Kernel, group: &Shapes, inst: Inst) -> bool {
        let shape = kernel.group().expect("the group shape was specialised");
        let (&row, rows) = shape.split_last().expect("a launch has an axis");
        let carried = &kernel[kernel.arms(inst)[0]].params;
        let varying = carried.iter().filter(|&&param| !group[param].is_uniform());
        if row < MIN_ROW || varying.count() > MAX_CARRIED || kernel.holds_barrier(inst) {
            return false;
        }
        // In a loop that is the same for all, a row mostly reads what the rows or the rounds before it have read. That
        // is in the cache, and so the sums are best left in registers.
        let shares_out = counter(kernel, inst).is_some_and(|one| !group[one.first].is_uniform());
        if !shares_out && rows.iter().any(|&size| size > 1) {
            return false;
        }
        kernel.within(inst).any(|inner| {
            let data = &kernel[inner];
            let is_buffer = |memory: Memory| matches!(kernel[memory].space, Space::Buffer(..));
            let is_neighbourly = |offset| match self.lanes[offset] {
                Shape::Strided(stride) => stride.unsigned_abs() <= 4,
                Shape::Likely(stride) => {
                    stride == 1 && (shares_out || !divides(kernel, offset, MAX_DEPTH))
                }
                _ => false,
            };
            data.op.memory().is_some_and(is_buffer)
                && is_neighbourly(data.args[0])
                && match pace(kernel, inst, data.args[0], MAX_DEPTH) {
                    Some(Pace::Known(elements)) => elements.abs() >= row.into(),
                    other => other.is_some(),
                }
        })
    }
}

/// Whether an offset comes from a row and a column that were taken out of one index.
fn divides(kernel: &Kernel, value: Value, depth: u32) -> bool {
    match kernel.made_by(value) {
        Some((Op::Binary(BinaryOp::DivUnchecked | BinaryOp::Shr), _)) => true,
        Some((Op::Binary(_) | Op::Cast, args)) if depth > 0 => {
            args.iter().any(|&arg| divides(kernel, arg, depth - 1))
        }
        _ => false,
    }
}

/// `None` if a value does not move evenly.
fn pace(kernel: &Kernel, inst: Inst, value: Value, depth: u32) -> Option<Pace> {
    let factor = |value| {
        (kernel.constant(value)).map_or(Pace::Unknown, |x| Pace::Known((x.bits() as i32).into()))
    };
    if is_invariant(kernel, inst, value) {
        return Some(Pace::Known(0));
    }
    let Some((op, args)) = kernel.made_by(value) else {
        let carried = &kernel[kernel.arms(inst)[0]].params;
        return match carried.iter().position(|&param| param == value) {
            Some(place) => step_of(kernel, inst, place).map(factor),
            // The counter of a loop inside starts anew in each round.
            None => Some(Pace::Known(0)),
        };
    };
    let depth = depth.checked_sub(1)?;
    let of = |arg| pace(kernel, inst, arg, depth);
    let times = |x, y| match (x, y) {
        (Pace::Known(0), _) => Pace::Known(0),
        (Pace::Known(x), Pace::Known(y)) => Pace::Known(x.saturating_mul(y)),
        _ => Pace::Unknown,
    };
    Some(match (op, args) {
        (Op::Cast, &[x]) => of(x)?,
        (Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub)), &[x, y]) => match (of(x)?, of(y)?) {
            (Pace::Known(x), Pace::Known(y)) if op == BinaryOp::Add => {
                Pace::Known(x.saturating_add(y))
            }
            (Pace::Known(x), Pace::Known(y)) => Pace::Known(x.saturating_sub(y)),
            _ => Pace::Unknown,
        },
        (Op::Binary(BinaryOp::Mul), &[x, y] | &[y, x]) if is_invariant(kernel, inst, y) => {
            times(of(x)?, factor(y))
        }
        _ => return None,
    })
}
