//! Why a step could not be taken, and the error that tells of it.

use lanework_client::{Error, Fault};
use lanework_ir::{Access, BinaryOp, Cause, CauseData, Const, Inst, Kernel, Memory, Op};

use crate::races::Stamp;

/// The runtime's name.
pub(crate) const NAME: &str = "check";

#[derive(Debug)]
pub(crate) enum Failure {
    /// A checked access was out of bounds.
    OutOfBounds {
        memory: Memory,
        axis: usize,
        index: u64,
        length: u64,
    },
    /// A check or an assertion failed. A `Fault` instruction names the item itself.
    Raised {
        cause: Cause,
        index: u64,
        length: u64,
        item: Option<Vec<u64>>,
        values: Vec<u64>,
    },
    /// An integer division had no answer.
    Division { divisor: u64 },
    /// An unchecked access was outside its memory, or a write went to a read-only buffer.
    Stray { memory: Memory, offset: i64 },
    /// An operation made a NaN out of these numbers.
    Nan { op: Op, operands: Vec<Const> },
    /// The checker objects to what the step does to an element.
    Touch(Mistake),
}

#[derive(Debug)]
pub(crate) enum Mistake {
    Race { earlier: Stamp },
    Unwritten,
}

impl Failure {
    /// The error when `item` fails at `inst`.
    pub(crate) fn into_error(self, kernel: &Kernel, inst: Inst, item: &[u64]) -> Error {
        let (op, location) = (kernel[inst].op, &kernel[kernel[inst].span]);
        let fault = |item: &[u64], cause, index, length| {
            Fault::new(kernel.name(), location.clone(), item, cause, index, length).into()
        };
        let undefined = |deed: &str| {
            let reason = format!(
                "a pass left a `{}` at {location} that {deed}, near item {item:?}",
                op.name()
            );
            Error::compile(NAME, kernel.name(), reason)
        };
        match self {
            Self::OutOfBounds {
                memory,
                axis,
                index,
                length,
            } => {
                let access = if matches!(op, Op::Load(_)) {
                    Access::Read
                } else {
                    Access::Write
                };
                fault(
                    item,
                    CauseData::out_of_bounds(&kernel[memory], axis, access),
                    index,
                    length,
                )
            }
            Self::Raised {
                cause,
                index,
                length,
                item: named,
                values,
            } => fault(
                named.as_deref().unwrap_or(item),
                kernel[cause].with_values(&values),
                index,
                length,
            ),
            Self::Division { .. }
                if matches!(
                    op,
                    Op::Binary(BinaryOp::DivUnchecked | BinaryOp::RemUnchecked)
                ) =>
            {
                undefined("has no answer")
            }
            Self::Division { divisor: 0 } => fault(item, CauseData::DivisionByZero, 0, 0),
            Self::Division { .. } => fault(item, CauseData::DivisionOverflow, 0, 0),
            Self::Nan { op, operands } => {
                Error::nan(kernel.name(), location.clone(), item, &op.name(), operands)
            }
            Self::Touch(_) => unreachable!("the launch tells of those, as it knows the items"),
            Self::Stray { memory, offset } => undefined(&format!(
                "strays to offset {offset} of `{}`",
                kernel[memory].name
            )),
        }
    }
}
