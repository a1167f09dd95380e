//! Makes the atomic `min` and `max` of floats into loops, since hardware that has them disagrees about NaN and −0.
//!
//! ```text
//!                                  old = update_load m, i
//! old = update_max m, i, x    →    while max(old, x) has other bits than old {
//!                                      seen = update_compare_exchange m, i, old, max(old, x)
//!                                      if seen has the bits of old { break } else { old = seen }
//!                                  }
//! ```
//!
//! Most candidates for an extreme change nothing, and then only read.

use lanework_ir::{
    AtomicOp, BinaryOp, Builder, CompareOp, Inst, Kernel, Memory, Op, Scalar, Space, Value, Values,
};

use crate::emit::Emit;
use crate::rewrite::{Rewriter, Rule, rewrite};

/// Which memory several threads can update at once.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Contended {
    /// A group runs on one thread, so updates of shared memory need no loop.
    Buffers,
    BuffersAndShared,
}

/// Needs a kernel whose checks are exposed.
pub(crate) fn expand_float_atomics(kernel: Kernel, contended: Contended) -> Kernel {
    let needs_loop = |inst| contended.extreme(&kernel, inst).is_some();
    if kernel.walk(kernel.body()).any(needs_loop) {
        rewrite(&kernel, contended)
    } else {
        kernel
    }
}

/// Whether two numbers have the same bits, which is how a compare-exchange compares them.
pub(crate) fn same_bits(b: &mut Builder, x: Value, y: Value) -> Value {
    let [x, y] = [x, y].map(|value| match b.ty(value).scalar() {
        Scalar::F32 => b.bitcast(value, Scalar::U32),
        Scalar::F64 => b.bitcast(value, Scalar::U64),
        _ => value,
    });
    b.compare(CompareOp::Eq, x, y)
}

impl Contended {
    /// The operation and the memory of an update that needs a loop.
    fn extreme(self, kernel: &Kernel, inst: Inst) -> Option<(BinaryOp, Memory)> {
        let Op::Update(op @ (AtomicOp::Min | AtomicOp::Max), memory) = kernel[inst].op else {
            return None;
        };
        let data = &kernel[memory];
        let is_contended = self == Self::BuffersAndShared || data.space != Space::Shared;
        (is_contended && data.element.is_float()).then_some((op.combiner()?, memory))
    }
}

impl Rule for Contended {
    fn rewrite(r: &mut Rewriter<'_, Self>, inst: Inst) {
        let Some((op, memory)) = r.rule.extreme(r.old, inst) else {
            return r.copy(inst);
        };
        let data = &r.old[inst];
        let (offset, operand) = (r.get(data.args[0]), r.get(data.args[1]));
        let element = r.old[memory].element;
        let changes = |b: &mut Builder, old| {
            let new = b.binary(op, old, operand);
            let stays = same_bits(b, new, old);
            b.not(stays)
        };
        let first =
            r.b.value(Op::Update(AtomicOp::Load, memory), &[offset], element);
        let tries = changes(&mut r.b, first);
        let attempt = |b: &mut Builder, carried: &[Value]| {
            let (old, new) = (carried[0], b.binary(op, carried[0], operand));
            let exchange = Op::Update(AtomicOp::CompareExchange, memory);
            let seen = b.value(exchange, &[offset, old, new], element);
            let succeeded = same_bits(b, seen, old);
            let (failed, still_counts) = (b.not(succeeded), changes(b, seen));
            Values::from_slice(&[seen, b.and(failed, still_counts)])
        };
        let last =
            r.b.while_loop(&[first, tries], |_, carried| carried[1], attempt);
        r.bind(data.results[0], last[0]);
    }
}
