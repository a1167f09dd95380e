//! The built-in methods of items, slices, views, atomics and ranges.

use lanework_ir::{Access, AtomicOp, CompareOp, Op, Query, UnaryOp, Value};

use super::value::{Adaptor, Place, Val};
use super::{Flow, Lowering, Stop};
use crate::tree::{AtomicMethod, Expr, ItemMethod, Method, RangeMethod, SliceMethod};

impl Lowering<'_> {
    pub(super) fn method(
        &mut self,
        method: Method,
        receiver: &Expr,
        arguments: &[Expr],
    ) -> Flow<Val> {
        match method {
            Method::Item(method) => self.item_method(method, receiver),
            Method::Slice(method) => self.slice_method(method, receiver),
            Method::View(_) => self.shape(receiver),
            Method::Atomic(method) => self.atomic_method(method, receiver, arguments),
            Method::Range(method) => self.range_method(method, receiver, arguments),
            _ => self.number_call(method, receiver, arguments),
        }
    }

    /// The refusal of a method that has a built-in one's name, and must be some trait's.
    pub(super) fn foreign_method(&self) -> Stop {
        self.refuse(
            "this method is not built in for this type",
            "write it as a `#[device]` function",
        )
    }

    /// A fact about the item, along each axis.
    pub(super) fn query(&mut self, query: Query) -> Vec<Value> {
        (0..self.b.kernel().rank())
            .map(|axis| self.b.query(query, axis as u8))
            .collect()
    }

    fn item_method(&mut self, method: ItemMethod, receiver: &Expr) -> Flow<Val> {
        self.expr(receiver)?;
        let query = match method {
            ItemMethod::Index => Query::Global,
            ItemMethod::Local => Query::Local,
            ItemMethod::Group => Query::Group,
            ItemMethod::GroupSize => Query::GroupSize,
            ItemMethod::GroupCount => Query::GroupCount,
            ItemMethod::Extent => Query::Extent,
            ItemMethod::Barrier => {
                self.b.statement(Op::Barrier, &[]);
                return Ok(Val::UNIT);
            }
        };
        Ok(match self.query(query)[..] {
            [only] => Val::Scalar(only),
            ref axes => Val::Array(axes.iter().copied().map(Val::Scalar).collect()),
        })
    }

    fn slice_method(&mut self, method: SliceMethod, receiver: &Expr) -> Flow<Val> {
        let place = self.referent(receiver, Access::Read)?;
        let place = self.checked(place, Access::Read);
        let length = self.length(&place)?;
        Ok(Val::Scalar(match method {
            SliceMethod::Len => length,
            SliceMethod::IsEmpty => {
                let zero = self.b.constant(0_u64);
                self.compare(CompareOp::Eq, length, zero)
            }
        }))
    }

    fn shape(&mut self, receiver: &Expr) -> Flow<Val> {
        let Place::Memory(part) = self.referent(receiver, Access::Read)? else {
            return Err(self.foreign_method());
        };
        let axes = 0..self.b.kernel()[part.memory].rank;
        Ok(Val::Array(
            axes.map(|axis| Val::Scalar(self.dim(part.memory, axis)))
                .collect(),
        ))
    }

    fn atomic_method(
        &mut self,
        method: AtomicMethod,
        receiver: &Expr,
        arguments: &[Expr],
    ) -> Flow<Val> {
        let Place::Memory(mut part) = self.referent(receiver, Access::Write)? else {
            return Err(self.foreign_method());
        };
        if !arguments.iter().all(super::place::is_quiet) {
            part = self.check(part, Access::Write);
        }
        let mut operands = arguments
            .iter()
            .map(|argument| self.scalar_expr(argument))
            .collect::<Flow<Vec<_>>>()?;
        let op = match method {
            AtomicMethod::Load => AtomicOp::Load,
            AtomicMethod::Store | AtomicMethod::Swap => AtomicOp::Swap,
            AtomicMethod::FetchAdd => AtomicOp::Add,
            AtomicMethod::FetchSub => {
                operands
                    .iter_mut()
                    .for_each(|operand| *operand = self.unary(UnaryOp::Neg, *operand));
                AtomicOp::Add
            }
            AtomicMethod::FetchMin => AtomicOp::Min,
            AtomicMethod::FetchMax => AtomicOp::Max,
            AtomicMethod::FetchAnd => AtomicOp::And,
            AtomicMethod::FetchOr => AtomicOp::Or,
            AtomicMethod::FetchXor => AtomicOp::Xor,
        };
        let old = self.b.atomic(op, part.memory, &part.indices, &operands);
        Ok(if method == AtomicMethod::Store {
            Val::UNIT
        } else {
            Val::Scalar(old)
        })
    }

    fn range_method(
        &mut self,
        method: RangeMethod,
        receiver: &Expr,
        arguments: &[Expr],
    ) -> Flow<Val> {
        let Val::Range(mut range) = self.expr(receiver)? else {
            return Err(self.unsupported("an adaptor on a borrowed range"));
        };
        range.adaptors.push(match (method, arguments) {
            (RangeMethod::Rev, []) => Adaptor::Rev,
            (RangeMethod::StepBy, [step]) => {
                let (step, zero) = (self.scalar_expr(step)?, self.b.constant(0_u64));
                let moves = self.compare(CompareOp::Ne, step, zero);
                self.assert(moves, "step != 0");
                Adaptor::StepBy(step)
            }
            _ => return Err(self.foreign_method()),
        });
        Ok(Val::Range(range))
    }
}
