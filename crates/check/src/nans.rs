//! Finds the operation that makes a NaN out of numbers.
//!
//! The operations that are watched are those of the source. What a maths function does inside, such as computing a NaN
//! that it then discards, is none of the user's business.

use std::collections::HashMap;

use lanework_ir::{
    AtomicOp, BinaryOp, CompareOp, Const, Effect, Inst, Kernel, Op, Scalar, Value, eval,
};

use crate::program::Reg;

/// An operation of the source, over values or registers.
#[derive(Clone, Debug)]
pub(crate) struct Watch<T> {
    pub(crate) op: Op,
    pub(crate) result: (Scalar, T),
    pub(crate) operands: Vec<(Scalar, T)>,
}

/// The operations to watch, each under its result.
pub(crate) type Watches = HashMap<Value, Watch<Value>>;

/// The operations of `source` that might make a NaN, over the values that stand for its own in another kernel.
pub(crate) fn watches(source: &Kernel, successor: impl Fn(Value) -> Option<Value>) -> Watches {
    let typed = |&value: &Value| Some((source.ty(value).scalar(), successor(value)?));
    let watch = |inst: Inst| {
        let data = &source[inst];
        let operands = match data.op {
            // The result of an atomic is what the element held.
            Op::Atomic(AtomicOp::Add, _) => vec![data.results[0], *data.args.last()?],
            // Whoever makes a float from bits has chosen it.
            Op::Bitcast => return None,
            _ if source.effect(inst) == Effect::Pure => data.args.to_vec(),
            _ => return None,
        };
        let watch = Watch {
            op: data.op,
            result: typed(data.results.first()?)?,
            operands: operands.iter().map(typed).collect::<Option<_>>()?,
        };
        (watch.result.0.is_float() && !operands.is_empty()).then_some(watch)
    };
    let mut watches = Watches::new();
    for watch in source.walk(source.body()).filter_map(watch) {
        watches.entry(watch.result.1).or_insert(watch);
    }
    watches
}

impl Watch<Value> {
    pub(crate) fn over(&self, register: impl Fn(Value) -> Reg) -> Watch<Reg> {
        let typed = |&(ty, value): &(Scalar, Value)| (ty, register(value));
        Watch {
            op: self.op,
            result: typed(&self.result),
            operands: self.operands.iter().map(typed).collect(),
        }
    }
}

impl Watch<Reg> {
    /// The operands, if the operation has just made a NaN and none of them is one.
    pub(crate) fn culprits(&self, registers: &[u64]) -> Option<Vec<Const>> {
        let value = |&(ty, at): &(Scalar, Reg)| Const::from_bits(ty, registers[at as usize]);
        let operands = self.operands.iter().map(value);
        let result = match (self.op, &self.operands[..]) {
            (Op::Atomic(..), [old, x]) => {
                eval(Op::Binary(BinaryOp::Add), &[value(old), value(x)], old.0)?
            }
            _ => value(&self.result),
        };
        (is_nan(result) && !operands.clone().any(is_nan)).then(|| operands.collect())
    }
}

pub(crate) fn is_nan(x: Const) -> bool {
    eval(Op::Compare(CompareOp::Ne), &[x, x], Scalar::Bool) == Some(true.into())
}
