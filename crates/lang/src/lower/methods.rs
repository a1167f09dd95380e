//! The built-in methods of items, slices, views, atomics and ranges.

use lanework_ir::{Access, AtomicOp, CompareOp, Op, Query, UnaryOp, Value};

use super::builtin::{Call, Class, Family};
use super::value::{Adaptor, Place, Val};
use super::{Flow, Lowering};

#[rustfmt::skip]
pub(super) const FAMILY: Family = Family {
    names: &[
        "index", "local", "group", "group_size", "group_count", "extent", "barrier", "len", "is_empty", "shape",
        "load", "store", "swap", "fetch_add", "fetch_sub", "fetch_min", "fetch_max", "fetch_and", "fetch_or",
        "fetch_xor", "rev", "step_by",
    ],
    changing: &[],
    lower: |this, call| match this.peek(&call.receiver) {
        Class::Item => Ok(this.item_method(call)),
        _ if call.is_on("Atomic") => this.atomic_method(call),
        _ if call.is_on("View") => Ok(this.shape(call)),
        Class::Array | Class::Memory => this.slice_method(call),
        Class::Other => this.range_method(call),
        _ => Ok(None),
    },
};

impl Lowering<'_> {
    /// A fact about the item, along each axis.
    pub(super) fn query(&mut self, query: Query) -> Vec<Value> {
        (0..self.b.kernel().rank())
            .map(|axis| self.b.query(query, axis as u8))
            .collect()
    }

    fn item_method(&mut self, call: &Call) -> Option<Val> {
        let query = match call.name {
            "index" => Query::Global,
            "local" => Query::Local,
            "group" => Query::Group,
            "group_size" => Query::GroupSize,
            "group_count" => Query::GroupCount,
            "extent" => Query::Extent,
            "barrier" => {
                self.b.statement(Op::Barrier, &[]);
                return Some(Val::UNIT);
            }
            _ => return None,
        };
        Some(match self.query(query)[..] {
            [only] => Val::Scalar(only),
            ref axes => Val::Array(axes.iter().copied().map(Val::Scalar).collect()),
        })
    }

    fn slice_method(&mut self, call: &Call) -> Flow<Option<Val>> {
        if !matches!(call.name, "len" | "is_empty") {
            return Ok(None);
        }
        let place = self.checked(call.receiver.clone(), Access::Read);
        let length = self.length(&place)?;
        if call.name == "len" {
            return Ok(Some(Val::Scalar(length)));
        }
        let zero = self.b.constant(0_u64);
        Ok(Some(Val::Scalar(self.compare(CompareOp::Eq, length, zero))))
    }

    fn shape(&mut self, call: &Call) -> Option<Val> {
        let ("shape", Place::Memory(part)) = (call.name, &call.receiver) else {
            return None;
        };
        let axes = 0..self.b.kernel()[part.memory].rank;
        Some(Val::Array(
            axes.map(|axis| Val::Scalar(self.dim(part.memory, axis)))
                .collect(),
        ))
    }

    fn atomic_method(&mut self, call: &Call) -> Flow<Option<Val>> {
        let op = match call.name {
            "load" => AtomicOp::Load,
            "store" | "swap" => AtomicOp::Swap,
            "fetch_add" | "fetch_sub" => AtomicOp::Add,
            "fetch_min" => AtomicOp::Min,
            "fetch_max" => AtomicOp::Max,
            "fetch_and" => AtomicOp::And,
            "fetch_or" => AtomicOp::Or,
            "fetch_xor" => AtomicOp::Xor,
            _ => return Ok(None),
        };
        let mut place = call.receiver.clone();
        if !call.written.iter().all(super::place::is_quiet) {
            place = self.checked(place, Access::Write);
        }
        let mut operands = Vec::new();
        for argument in self.arguments(call)? {
            let operand = self.scalar(argument)?;
            operands.push(match call.name {
                "fetch_sub" => self.unary(UnaryOp::Neg, operand),
                _ => operand,
            });
        }
        let old = self.atomic(op, &place, &operands)?;
        Ok(Some(if call.name == "store" { Val::UNIT } else { old }))
    }

    fn atomic(&mut self, op: AtomicOp, place: &Place, operands: &[Value]) -> Flow<Val> {
        match place {
            Place::Memory(part) => Ok(Val::Scalar(self.b.atomic(
                op,
                part.memory,
                &part.indices,
                operands,
            ))),
            Place::Choice(choice) => self.in_each(choice, &mut |this, option| {
                this.atomic(op, option, operands)
            }),
            _ => Err(self.unsupported("this atomic")),
        }
    }

    fn range_method(&mut self, call: &Call) -> Flow<Option<Val>> {
        let ("rev" | "step_by", Val::Range(mut range)) = (call.name, self.load(&call.receiver)?)
        else {
            return Ok(None);
        };
        if call.result.contains("<&") {
            return Err(self.unsupported("an adaptor on a borrowed range"));
        }
        range.adaptors.push(match self.arguments(call)?.pop() {
            None => Adaptor::Rev,
            Some(step) => {
                let (step, zero) = (self.scalar(step)?, self.b.constant(0_u64));
                let moves = self.compare(CompareOp::Ne, step, zero);
                self.assert(moves, "step != 0");
                Adaptor::StepBy(step)
            }
        });
        Ok(Some(Val::Range(range)))
    }
}
