//! Identities. None reorders or drops float arithmetic.
//!
//! They also bring operations to one form: a constant comes second, and integers are compared only by `Lt`
//! and `Eq`.

use lanework_ir::{BinaryOp, CompareOp, Const, Op, Scalar, Type, UnaryOp, Value, eval};

use super::{Learn, Simplify};
use crate::analysis::ranges::{Range, binary_range};
use crate::emit::Inspect;
use crate::rewrite::Rewriter;

impl Rewriter<'_, Simplify> {
    /// A simpler value for an operation, if an identity gives one.
    pub(super) fn algebra(&mut self, op: Op, args: &[Value], ty: Type) -> Option<Value> {
        if let Some(constant) = self.folded(op, args, ty) {
            return Some(self.make_constant(ty, constant.bits()));
        }
        if let Some(narrower) = self.on_words(op, args, ty) {
            return Some(narrower);
        }
        match (op, args) {
            (Op::Unzip(_) | Op::Join, &[x]) => Some(x),
            (Op::Splat, &[x]) => Some(self.make_constant(ty, self.known(x)?.bits())),
            (Op::Unary(UnaryOp::Not), &[x]) => self.negated(x),
            (Op::Binary(op), &[x, y]) if !ty.scalar().is_float() => self.binary(op, x, y, ty),
            (Op::Compare(op), &[x, y]) if self.b.ty(x).scalar().is_int() => {
                self.comparison(op, x, y, ty)
            }
            (Op::Select, &[condition, x, y]) => self.selection(condition, x, y, ty),
            (Op::Cast | Op::Bitcast, &[x]) if self.b.ty(x) == ty => Some(x),
            (Op::Cast, &[x]) => self.conversion(x, ty),
            (Op::Extract(lane), &[vector]) => self.lane_of(vector, lane, ty),
            _ => None,
        }
    }

    pub(super) fn known(&self, value: Value) -> Option<Const> {
        self.b.kernel().constant(value)
    }

    pub(super) fn range(&self, value: Value) -> Range {
        self.rule.facts.range(self.b.kernel(), value)
    }

    fn folded(&self, op: Op, args: &[Value], ty: Type) -> Option<Const> {
        let constants: Vec<Const> = args
            .iter()
            .map(|&arg| self.known(arg))
            .collect::<Option<_>>()?;
        match (op, &constants[..]) {
            (_, []) => None,
            (Op::Splat | Op::Extract(_) | Op::Any | Op::All, &[x]) => Some(x),
            (Op::MaskBits, &[x]) => Some(Const::from(
                x.bits() * (u64::MAX >> (64 - self.b.ty(args[0]).lanes())),
            )),
            _ => eval(op, &constants, ty.scalar()),
        }
    }

    /// The value that `x` is the `Not` of.
    fn negated(&self, x: Value) -> Option<Value> {
        match self.b.kernel().made_by(x)? {
            (Op::Unary(UnaryOp::Not), &[inner]) => Some(inner),
            _ => None,
        }
    }

    fn make_not(&mut self, x: Value) -> Value {
        self.make(Op::Unary(UnaryOp::Not), &[x], self.b.ty(x))
    }

    fn make_binary(&mut self, op: BinaryOp, x: Value, y: Value) -> Value {
        self.make(Op::Binary(op), &[x, y], self.b.ty(x))
    }

    fn make_by(&mut self, op: BinaryOp, x: Value, bits: u64) -> Value {
        let y = self.make_constant(self.b.ty(x), bits);
        self.make_binary(op, x, y)
    }

    fn binary(&mut self, op: BinaryOp, x: Value, y: Value, ty: Type) -> Option<Value> {
        use BinaryOp::{
            Add, And, DivUnchecked, Max, Min, Mul, Or, RemUnchecked, Shl, Shr, Sub, Xor,
        };
        if matches!(op, Add | Mul | And | Or | Xor | Min | Max) && self.known(x).is_some() {
            return Some(self.make_binary(op, y, x));
        }
        let (left, right) = (self.range(x), self.range(y));
        let ones = Const::from_bits(ty.scalar(), u64::MAX).bits();
        Some(match (op, self.known(y).map(Const::bits)) {
            (And | Or | Min | Max, _) if x == y => x,
            (Sub | Xor, _) if x == y => self.make_constant(ty, 0),
            (Min | Max, _) if left.high <= right.low => {
                if op == Min {
                    x
                } else {
                    y
                }
            }
            (Min | Max, _) if right.high <= left.low => {
                if op == Min {
                    y
                } else {
                    x
                }
            }
            (Add | Sub | Or | Xor | Shl | Shr, Some(0)) | (Mul | DivUnchecked, Some(1)) => x,
            (Mul | And, Some(0)) => y,
            (And, Some(bits)) if bits == ones => x,
            (Or, Some(bits)) if bits == ones => y,
            (Sub, Some(bits)) => self.make_by(Add, x, bits.wrapping_neg()),
            (Add, Some(bits)) => match self.b.kernel().made_by(x)? {
                (Op::Binary(Add), &[inner, other]) => {
                    self.make_by(Add, inner, self.known(other)?.bits().wrapping_add(bits))
                }
                _ => return None,
            },
            (DivUnchecked | RemUnchecked, Some(bits))
                if left.low >= 0 && self.known(y)?.to_int() > 0 && bits.is_power_of_two() =>
            {
                match op {
                    DivUnchecked => self.make_by(Shr, x, bits.trailing_zeros().into()),
                    _ => self.make_by(And, x, bits - 1),
                }
            }
            _ => return None,
        })
    }

    fn comparison(&mut self, op: CompareOp, x: Value, y: Value, ty: Type) -> Option<Value> {
        let opposite = match op {
            CompareOp::Lt | CompareOp::Eq if x == y => {
                return Some(self.make_constant(ty, (op == CompareOp::Eq).into()));
            }
            CompareOp::Gt => return Some(self.make_less(y, x)),
            CompareOp::Le => self.make_less(y, x),
            CompareOp::Ge => self.make_less(x, y),
            CompareOp::Ne => self.make(Op::Compare(CompareOp::Eq), &[x, y], ty),
            _ => return None,
        };
        Some(self.make_not(opposite))
    }

    fn selection(&mut self, condition: Value, x: Value, y: Value, ty: Type) -> Option<Value> {
        if let Some(holds) = self
            .known(condition)
            .map(|c| c.bits() == 1)
            .or(self.truth(condition))
        {
            return Some(if holds { x } else { y });
        }
        if x == y {
            return Some(x);
        }
        if let Some(inner) = self.negated(condition) {
            return Some(self.make(Op::Select, &[inner, y, x], ty));
        }
        if ty.scalar() != Scalar::Bool {
            return None;
        }
        Some(
            match (
                self.known(x).map(Const::bits),
                self.known(y).map(Const::bits),
            ) {
                (_, Some(0)) => self.make_binary(BinaryOp::And, condition, x),
                (Some(1), _) => self.make_binary(BinaryOp::Or, condition, y),
                (Some(_), _) => {
                    let fails = self.make_not(condition);
                    self.make_binary(BinaryOp::And, fails, y)
                }
                (_, Some(_)) => {
                    let fails = self.make_not(condition);
                    self.make_binary(BinaryOp::Or, fails, x)
                }
                _ => return None,
            },
        )
    }

    fn conversion(&mut self, x: Value, ty: Type) -> Option<Value> {
        let from = self.b.ty(x).scalar();
        if !from.is_int() {
            return None;
        }
        // A cast between integers that keeps the number can be skipped on the way to another type.
        if let Some((Op::Cast, &[inner])) = self.b.kernel().made_by(x)
            && self.b.ty(inner).scalar().is_int()
            && self.range(inner).is_within(Range::of(from))
            && (ty.scalar().is_int() || self.b.ty(inner).scalar().bits() < from.bits())
        {
            return Some(self.make(Op::Cast, &[inner], ty));
        }
        // Steps by constants are taken in the wider type, where they join the other steps of an address.
        if let Some((Op::Binary(op @ (BinaryOp::Add | BinaryOp::Mul)), &[inner, step])) =
            self.b.kernel().made_by(x)
            && let Some(step) = self.known(step)
            && !ty.is_vector()
            && ty.scalar().is_int()
            && ty.scalar().bits() > from.bits()
            && self.rule.learn == Learn::FromConditionsAndChecks
            && binary_range(op, self.range(inner), Range::exactly(step), from.bits())
                .is_some_and(|range| range.is_within(Range::of(from)))
        {
            let wide = self.make(Op::Cast, &[inner], ty);
            return Some(self.make_by(op, wide, step.to_int() as u64));
        }
        // Every vector unit converts `i32` to floats; few convert wider integers.
        if ty.scalar().is_float()
            && from.bits() == 64
            && self.range(x).is_within(Range::of(Scalar::I32))
        {
            let narrow = self.make(Op::Cast, &[x], ty.with_scalar(Scalar::I32));
            return Some(self.make(Op::Cast, &[narrow], ty));
        }
        None
    }

    fn lane_of(&mut self, mut vector: Value, lane: u16, ty: Type) -> Option<Value> {
        loop {
            match self.b.kernel().made_by(vector)? {
                (Op::Splat, &[x]) => return Some(x),
                (Op::Iota, _) => return Some(self.make_constant(ty, lane.into())),
                (Op::Insert(at), &[_, x]) if at == lane => return Some(x),
                (Op::Insert(_), &[before, _]) => vector = before,
                _ => return None,
            }
        }
    }
}
