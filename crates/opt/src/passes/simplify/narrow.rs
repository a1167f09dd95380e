//! Does on vectors of 32 bits what the source does on 64, where ranges allow. Twice as many lanes fit in a register.
//!
//! ```text
//! lt.u64x8 (splat i + iota), splat n    →    lt.i32x8 (splat (i as i32) + iota), splat (n as i32)
//! ```

use lanework_ir::{BinaryOp, Op, Scalar, Type, Value, Values};

use super::Simplify;
use crate::analysis::ranges::Range;
use crate::emit::Inspect;
use crate::rewrite::Rewriter;

/// How deeply a value is followed.
const MAX_DEPTH: u32 = 10;

impl Rewriter<'_, Simplify> {
    /// The result of an operation on wide vectors, from their low words.
    pub(super) fn on_words(&mut self, op: Op, args: &[Value], ty: Type) -> Option<Value> {
        let from = self.b.ty(*args.first()?);
        if !from.is_vector() || !from.scalar().is_int() || from.scalar().bits() != 64 {
            return None;
        }
        let fits = || args.iter().all(|&arg| self.fits(arg));
        let is_cheap = || args.iter().all(|&arg| self.has_cheap_words(arg, MAX_DEPTH));
        let narrow = match op {
            Op::Cast if ty.scalar().is_int() && ty.scalar().bits() <= 32 && is_cheap() => {
                let words = self.words(args[0], MAX_DEPTH);
                return Some(self.make(op, &[words], ty));
            }
            Op::Compare(_) if fits() && is_cheap() => ty,
            Op::Binary(BinaryOp::DivUnchecked | BinaryOp::RemUnchecked)
                if fits() && self.range(args[0]).low >= 0 =>
            {
                ty.with_scalar(Scalar::I32)
            }
            _ => return None,
        };
        let words: Values = args.iter().map(|&arg| self.words(arg, MAX_DEPTH)).collect();
        let result = self.make(op, &words, narrow);
        Some(self.make(Op::Cast, &[result], ty))
    }

    fn fits(&self, value: Value) -> bool {
        self.range(value).is_within(Range::of(Scalar::I32))
    }

    /// The operation that gives the low words of a value from those of its wide arguments.
    fn keeps_words(&self, value: Value) -> Option<(Op, Values)> {
        use BinaryOp::{Add, And, Max, Min, Mul, Or, Shl, Shr, Sub, Xor};
        let (op, args) = self.b.kernel().made_by(value)?;
        let is_short = || self.known(args[1]).is_some_and(|count| count.bits() < 32);
        let keeps = match op {
            Op::Iota | Op::Select | Op::Binary(Add | Sub | Mul | And | Or | Xor) => true,
            Op::Binary(Shl) => is_short(),
            Op::Binary(Shr) => is_short() && self.fits(args[0]),
            Op::Binary(Min | Max) => args.iter().all(|&arg| self.fits(arg)),
            _ => false,
        };
        keeps.then(|| (op, args.into()))
    }

    fn is_wide(&self, value: Value) -> bool {
        self.b.ty(value).scalar().bits() == 64
    }

    /// Whether the low words can be had without the wide vector.
    fn has_cheap_words(&self, value: Value, depth: u32) -> bool {
        match self.b.kernel().made_by(value) {
            Some((Op::Const(_) | Op::Splat, _)) => true,
            Some((Op::Cast, &[x])) if !self.b.ty(x).scalar().is_float() => {
                !self.is_wide(x) || (depth > 0 && self.has_cheap_words(x, depth - 1))
            }
            _ => self.keeps_words(value).is_some_and(|(_, args)| {
                depth > 0
                    && args
                        .iter()
                        .all(|&arg| !self.is_wide(arg) || self.has_cheap_words(arg, depth - 1))
            }),
        }
    }

    /// The low words of a wide vector, as `i32`.
    fn words(&mut self, value: Value, depth: u32) -> Value {
        let ty = self.b.ty(value).with_scalar(Scalar::I32);
        if !self.has_cheap_words(value, depth) {
            return self.numbered(Op::Cast, &[value], ty);
        }
        let (op, args) = self
            .b
            .kernel()
            .made_by(value)
            .expect("cheap words have a definition");
        let words = match (op, Values::from_slice(args)) {
            (Op::Const(constant), _) => self.make_constant(ty, constant.bits()),
            (Op::Splat, args) => {
                let word = self.make(Op::Cast, &args, Scalar::I32.into());
                self.make(op, &[word], ty)
            }
            (Op::Cast, args) if !self.is_wide(args[0]) => self.make(op, &args, ty),
            (Op::Cast, args) => self.words(args[0], depth - 1),
            (_, args) => {
                let narrowed = |&arg: &Value| {
                    if self.is_wide(arg) {
                        self.words(arg, depth - 1)
                    } else {
                        arg
                    }
                };
                let args: Values = args.iter().map(narrowed).collect();
                self.make(op, &args, ty)
            }
        };
        if self.fits(value) {
            self.rule.facts.set(words, self.range(value));
        }
        words
    }
}
