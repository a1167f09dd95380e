//! Takes the steps of a program.

use lanework_ir::{AtomicOp, Const, Op, Scalar, eval};

use crate::failure::Failure;
use crate::memory::Memories;
use crate::program::{Reg, Step};
use crate::races::Deed;

/// Why the machine has stopped, short of a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pause {
    /// The step is one at which the items of a group wait for each other.
    Meeting,
    /// The step is one at which the lanes of a subgroup wait for each other.
    Subgroup,
    /// The items are to run from the next step, and the group goes on at `target`.
    Items {
        target: usize,
    },
    End,
}

/// Takes steps from `from` on, and gives the one that it stopped at with the reason.
pub(crate) fn run(
    steps: &[Step],
    from: usize,
    registers: &mut [u64],
    memories: &mut Memories<'_>,
) -> (usize, Result<Pause, Failure>) {
    let mut next = from;
    let outcome = run_from(steps, &mut next, registers, memories);
    (next - 1, outcome)
}

#[inline(always)]
fn run_from(
    steps: &[Step],
    next: &mut usize,
    registers: &mut [u64],
    memories: &mut Memories<'_>,
) -> Result<Pause, Failure> {
    loop {
        let step = &steps[*next];
        *next += 1;
        let get = |register: Reg| registers[register as usize];
        let (to, bits) = match *step {
            Step::Copy { to, x } => (to, get(x)),
            Step::Unary { op, ty, to, x } => (to, total(Op::Unary(op), ty, [get(x)], ty)),
            Step::Binary { op, ty, to, x, y } => {
                match lane(Op::Binary(op), ty, [get(x), get(y)], ty) {
                    Some(bits) => (to, bits),
                    None => return Err(Failure::Division { divisor: get(y) }),
                }
            }
            Step::MulAdd { ty, to, x, y, z } => {
                (to, total(Op::MulAdd, ty, [get(x), get(y), get(z)], ty))
            }
            Step::Compare { op, ty, to, x, y } => (
                to,
                total(Op::Compare(op), ty, [get(x), get(y)], Scalar::Bool),
            ),
            Step::Select {
                to,
                condition,
                x,
                y,
            } => (to, get(if get(condition) != 0 { x } else { y })),
            Step::Cast { from, ty, to, x } => (to, total(Op::Cast, from, [get(x)], ty)),
            Step::Load {
                memory,
                ref place,
                to,
            } => {
                let Some(element) = memories.find(memory, place, registers)? else {
                    registers[to as usize] = 0;
                    continue;
                };
                memories.observe(element, Deed::Read, true, *next - 1)?;
                (to, memories.read(element))
            }
            Step::Store {
                memory,
                ref place,
                x,
            } => {
                if let Some(element) = memories.find(memory, place, registers)? {
                    memories.observe(element, Deed::Write, false, *next - 1)?;
                    memories.write(element, get(x))?;
                }
                continue;
            }
            Step::Atomic {
                op,
                reads,
                memory,
                ref place,
                to,
                x,
                y,
            } => {
                let element = memories
                    .find(memory, place, registers)?
                    .expect("an atomic has no mask");
                memories.observe(element, Deed::of(op), reads, *next - 1)?;
                let old = memories.read(element);
                if let Some(new) = updated(op, memories.element_type(memory), old, get(x), get(y)) {
                    memories.write(element, new)?;
                }
                (to, old)
            }
            Step::Watch(ref watch) => match watch.culprits(registers) {
                Some(operands) => {
                    return Err(Failure::Nan {
                        op: watch.op,
                        operands,
                    });
                }
                None => continue,
            },
            Step::CheckIndex { index, length, .. } if get(index) < get(length) => continue,
            Step::CheckIndex {
                cause,
                index,
                length,
            } => {
                return Err(Failure::Raised {
                    cause,
                    index: get(index),
                    length: get(length),
                    item: None,
                    values: Vec::new(),
                });
            }
            Step::Assert { condition, .. } if get(condition) != 0 => continue,
            Step::Assert {
                cause, ref values, ..
            } => {
                return Err(Failure::Raised {
                    cause,
                    index: 0,
                    length: 0,
                    item: None,
                    values: values.iter().copied().map(get).collect(),
                });
            }
            Step::Fault {
                cause,
                ref args,
                ref values,
            } => {
                let item = Some(args[2..].iter().copied().map(get).collect());
                return Err(Failure::Raised {
                    cause,
                    index: get(args[0]),
                    length: get(args[1]),
                    item,
                    values: values.iter().copied().map(get).collect(),
                });
            }
            Step::JumpUnless { condition, .. } if get(condition) != 0 => continue,
            Step::Jump { target } | Step::JumpUnless { target, .. } => {
                *next = target;
                continue;
            }
            Step::Decide { .. } | Step::Barrier | Step::Group(..) => return Ok(Pause::Meeting),
            Step::Subgroup(..) | Step::Regroup => return Ok(Pause::Subgroup),
            Step::Items { target } => return Ok(Pause::Items { target }),
            Step::End => return Ok(Pause::End),
        };
        registers[to as usize] = bits;
    }
}

/// What an atomic operation leaves in an element, if it writes.
fn updated(op: AtomicOp, ty: Scalar, old: u64, x: u64, y: u64) -> Option<u64> {
    match op {
        AtomicOp::Load => None,
        AtomicOp::Swap => Some(x),
        AtomicOp::CompareExchange => (old == x).then_some(y),
        _ => {
            let combiner = op.combiner().expect("the other atomics combine");
            Some(total(Op::Binary(combiner), ty, [old, x], ty))
        }
    }
}

/// One lane of an operation on arguments of type `from`.
#[inline(always)]
fn lane<const N: usize>(op: Op, from: Scalar, args: [u64; N], to: Scalar) -> Option<u64> {
    // Each common type gets a copy of `eval` from which the tests of the type are folded away.
    match from {
        Scalar::U64 => lane_of(op, Scalar::U64, args, to),
        Scalar::U32 => lane_of(op, Scalar::U32, args, to),
        Scalar::I32 => lane_of(op, Scalar::I32, args, to),
        Scalar::F32 => lane_of(op, Scalar::F32, args, to),
        Scalar::F64 => lane_of(op, Scalar::F64, args, to),
        _ => lane_of(op, from, args, to),
    }
}

#[inline(always)]
fn lane_of<const N: usize>(op: Op, from: Scalar, args: [u64; N], to: Scalar) -> Option<u64> {
    let mut values = [Const::zero(from); N];
    for place in 0..N {
        values[place] = Const::from_bits(from, args[place]);
    }
    Some(eval(op, &values, to)?.bits())
}

/// One lane of an operation that always has an answer.
#[inline(always)]
fn total<const N: usize>(op: Op, from: Scalar, args: [u64; N], to: Scalar) -> u64 {
    lane(op, from, args, to).expect("types were verified and maths functions expanded")
}
