//! The methods of `Ordering`.

use lanework_ir::{BinaryOp, CompareOp};

use crate::lower::builtin::Call;
use crate::lower::nominal::ORDERING;
use crate::lower::value::Val;
use crate::lower::{Flow, Lowering};

/// The index of `Ordering::Equal`, which lies between the other two.
const EQUAL: u32 = 1;

impl Lowering<'_> {
    pub(super) fn ordering_call(&mut self, call: &Call) -> Flow<Option<Val>> {
        let op = match call.name {
            "is_eq" | "then" | "then_with" => CompareOp::Eq,
            "is_ne" => CompareOp::Ne,
            "is_lt" => CompareOp::Lt,
            "is_le" => CompareOp::Le,
            "is_gt" => CompareOp::Gt,
            "is_ge" => CompareOp::Ge,
            "reverse" => {
                let (index, last) = (self.tag(&call.receiver)?, self.b.constant(2 * EQUAL));
                let reversed = self.binary(BinaryOp::Sub, last, index);
                return Ok(Some(self.enum_value(ORDERING, reversed)));
            }
            _ => return Ok(None),
        };
        let (index, equal) = (self.tag(&call.receiver)?, self.b.constant(EQUAL));
        let holds = self.compare(op, index, equal);
        let Some(other) = self.arguments(call)?.pop() else {
            return Ok(Some(Val::Scalar(holds)));
        };
        let tie = |this: &mut Self| match call.name {
            "then" => Ok(other),
            _ => this
                .callable(other)
                .and_then(|other| this.apply(&other, Vec::new())),
        };
        self.branch(holds, tie, |this| Ok(this.enum_value(ORDERING, index)))
            .map(Some)
    }
}
