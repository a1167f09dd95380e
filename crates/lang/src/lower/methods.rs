//! The built-in methods of items and atomics.

use lanework_ir::{Access, AtomicOp, CompareOp, Op, Query, Scalar, UnaryOp, Value};

use super::builtin::{Call, Class, Family};
use super::nominal::RESULT;
use super::value::{Enum, Place, Val};
use super::{Flow, Lowering};

#[rustfmt::skip]
pub(super) const FAMILY: Family = Family {
    names: &[
        "index", "local", "group", "group_size", "group_count", "extent", "barrier", 
        "load", "store", "swap", "fetch_add", "fetch_sub", "fetch_min", "fetch_max", "fetch_and", "fetch_or",
        "fetch_xor", "compare_exchange",
    ],
    changing: &[],
    lower: |this, call| match this.peek(&call.receiver) {
        Class::Item => Ok(this.item_method(call)),
        _ if call.is_on("Atomic") => this.atomic_method(call),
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
            "compare_exchange" => AtomicOp::CompareExchange,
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
        if op == AtomicOp::CompareExchange {
            return self.exchanged(old, operands[0]).map(Some);
        }
        Ok(Some(if call.name == "store" { Val::UNIT } else { old }))
    }

    /// `Ok(old)` if that has the bits that were expected, else `Err(old)`.
    fn exchanged(&mut self, old: Val, expected: Value) -> Flow<Val> {
        let [found, expected] = [self.scalar(old.clone())?, expected].map(|x| self.unsigned(x));
        let failed = self.compare(CompareOp::Ne, found, expected);
        let mut result = Enum::new(RESULT, self.cast(failed, Scalar::U32));
        result.payloads.fill(Some(Val::Record(vec![old])));
        Ok(Val::Enum(result.into()))
    }

    fn atomic(&mut self, op: AtomicOp, place: &Place, operands: &[Value]) -> Flow<Val> {
        match place {
            Place::Memory(part) => {
                let (memory, indices) = self.address(part)?;
                Ok(Val::Scalar(self.b.atomic(op, memory, &indices, operands)))
            }
            Place::Choice(choice) => self.in_each(choice, &mut |this, option| {
                this.atomic(op, option, operands)
            }),
            _ => Err(self.unsupported("this atomic")),
        }
    }
}
