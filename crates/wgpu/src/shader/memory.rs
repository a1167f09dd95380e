//! Reads, writes and atomic updates of an element.

use lanework_ir::{AtomicOp, Scalar};
use naga::valid::Capabilities;
use naga::{AtomicFunction, BinaryOperator, Block, Expression, PredeclaredType, Statement};

use super::body::{Body, Expr};
use super::interface::Array;

impl Array {
    pub(super) fn read(self, b: &mut Body, offset: Expr) -> Expr {
        self.need_all_atomics(b);
        let pointer = self.at(b, offset);
        let stored = b.load(pointer);
        b.bitcast(stored, self.stored, self.element)
    }

    pub(super) fn write(self, b: &mut Body, offset: Expr, value: Expr) {
        self.need_all_atomics(b);
        let (pointer, stored) = (
            self.at(b, offset),
            b.bitcast(value, self.element, self.stored),
        );
        b.store(pointer, stored);
    }

    /// Gives what the element held, or `None` for an update that has no translation.
    pub(super) fn update(
        self,
        b: &mut Body,
        op: AtomicOp,
        offset: Expr,
        operands: &[Expr],
    ) -> Option<Expr> {
        if op == AtomicOp::Load {
            return Some(self.read(b, offset));
        }
        self.need_all_atomics(b);
        let pointer = self.at(b, offset);
        let old = match op {
            AtomicOp::CompareExchange => {
                let [expected, new] =
                    [0, 1].map(|n| b.bitcast(operands[n], self.element, self.stored));
                self.compare_exchange(b, pointer, expected, new)
            }
            AtomicOp::Add if self.stored != self.element => {
                self.add_to_bits(b, pointer, operands[0])
            }
            _ => {
                let fun = function(op)?;
                let (value, ty) = (
                    b.bitcast(operands[0], self.element, self.stored),
                    b.scalar_ty(self.stored),
                );
                let result = b.leaf(Expression::AtomicResult {
                    ty,
                    comparison: false,
                });
                b.push(Statement::Atomic {
                    pointer,
                    fun,
                    value,
                    result: Some(result),
                });
                result
            }
        };
        Some(b.bitcast(old, self.stored, self.element))
    }

    /// Keeps the lesser or the greater in a buffer and gives nothing, which is all that Metal can do with 64 bits.
    pub(super) fn keep_extreme(self, b: &mut Body, op: AtomicOp, offset: Expr, value: Expr) {
        if self.stored.bits() == 64 {
            b.need(Capabilities::SHADER_INT64_ATOMIC_MIN_MAX);
        }
        let fun = if op == AtomicOp::Min {
            AtomicFunction::Min
        } else {
            AtomicFunction::Max
        };
        let pointer = self.at(b, offset);
        b.push(Statement::Atomic {
            pointer,
            fun,
            value,
            result: None,
        });
    }

    fn need_all_atomics(self, b: &mut Body) {
        if self.is_atomic && self.stored.bits() == 64 {
            b.need(Capabilities::SHADER_INT64_ATOMIC_ALL_OPS);
        }
    }

    /// Tries again for as long as the exchange fails for no reason.
    fn compare_exchange(self, b: &mut Body, pointer: Expr, expected: Expr, new: Expr) -> Expr {
        let found = b.scalar_variable("found", self.stored);
        let outer = b.open();
        let (old, exchanged) = weak_exchange(b, self.stored, pointer, expected, new);
        b.store(found, old);
        let differs = b.infix(BinaryOperator::NotEqual, old, expected);
        let settled = b.infix(BinaryOperator::LogicalOr, exchanged, differs);
        break_if(b, settled);
        b.close_loop(outer);
        b.load(found)
    }

    /// Adds to a float that is stored as its bits. Bits are compared, so a NaN does not keep the loop going.
    fn add_to_bits(self, b: &mut Body, pointer: Expr, addend: Expr) -> Expr {
        let (found, first) = (b.scalar_variable("found", self.stored), b.load(pointer));
        b.store(found, first);
        let outer = b.open();
        let expected = b.load(found);
        let float = b.bitcast(expected, self.stored, self.element);
        let sum = b.infix(BinaryOperator::Add, float, addend);
        let new = b.bitcast(sum, self.element, self.stored);
        let (old, exchanged) = weak_exchange(b, self.stored, pointer, expected, new);
        b.store(found, old);
        break_if(b, exchanged);
        b.close_loop(outer);
        b.load(found)
    }
}

fn function(op: AtomicOp) -> Option<AtomicFunction> {
    Some(match op {
        AtomicOp::Swap => AtomicFunction::Exchange { compare: None },
        AtomicOp::Add => AtomicFunction::Add,
        AtomicOp::Min => AtomicFunction::Min,
        AtomicOp::Max => AtomicFunction::Max,
        AtomicOp::And => AtomicFunction::And,
        AtomicOp::Or => AtomicFunction::InclusiveOr,
        AtomicOp::Xor => AtomicFunction::ExclusiveOr,
        _ => return None,
    })
}

/// Gives what the element held, and whether it was replaced.
fn weak_exchange(
    b: &mut Body,
    scalar: Scalar,
    pointer: Expr,
    expected: Expr,
    value: Expr,
) -> (Expr, Expr) {
    let scalar = b.scalar(scalar);
    let ty = b
        .module
        .generate_predeclared_type(PredeclaredType::AtomicCompareExchangeWeakResult(scalar));
    let result = b.leaf(Expression::AtomicResult {
        ty,
        comparison: true,
    });
    b.push(Statement::Atomic {
        pointer,
        fun: AtomicFunction::Exchange {
            compare: Some(expected),
        },
        value,
        result: Some(result),
    });
    (b.member(result, 0), b.member(result, 1))
}

fn break_if(b: &mut Body, condition: Expr) {
    b.push(Statement::If {
        condition,
        accept: Block::from_vec(vec![Statement::Break]),
        reject: Block::new(),
    });
}
