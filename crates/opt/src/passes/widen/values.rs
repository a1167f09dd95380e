//! Arithmetic: on scalars where a value's shape allows, and on vectors where it does not.

use lanework_ir::{BinaryOp, CompareOp, Inst, Op, Scalar, Type, Value, Values};

use super::Widener;
use crate::analysis::shapes::Shape;
use crate::emit::{Emit, Inspect};
use crate::lanes::EmitLanes;

impl Widener<'_> {
    pub(super) fn arithmetic(&mut self, inst: Inst) {
        let data = &self.old[inst];
        let result = data.results[0];
        let new = match self.shape(result) {
            Shape::Varying => self.on_vectors(inst),
            Shape::Likely(_) => {
                let args = self.get_all(&data.args);
                self.on_one_lane(inst, args)
            }
            _ => (self.b).value(data.op, &self.get_all(&data.args), self.old.ty(result)),
        };
        self.bind(result, new);
        if let Shape::Likely(_) = self.shape(result) {
            let mut own = self.keeps_stride(inst);
            if let Some(is_safe) = self.is_safe_divisor(inst) {
                own = self.b.and(own, is_safe);
            }
            let regular = data
                .args
                .iter()
                .fold(own, |so_far, &arg| self.and_regular(so_far, arg));
            self.rule.regular[result] = Some(regular);
        }
    }

    /// For a signed division, that the divisor is not -1. That one is safe only for the lanes that are active.
    fn is_safe_divisor(&mut self, inst: Inst) -> Option<Value> {
        let data = &self.old[inst];
        let divides = matches!(
            data.op,
            Op::Binary(BinaryOp::DivUnchecked | BinaryOp::RemUnchecked)
        );
        (divides && self.old.ty(data.results[0]).scalar().is_signed()).then(|| {
            self.b
                .versus(CompareOp::Ne, self.get(data.args[1]), u64::MAX)
        })
    }

    /// An operation on scalars that stand for a lane, which need not be active.
    fn on_one_lane(&mut self, inst: Inst, mut args: Values) -> Value {
        let (data, ty) = (&self.old[inst], self.old.ty(self.old[inst].results[0]));
        if let Some(is_safe) = self.is_safe_divisor(inst) {
            let one = self.b.bits(ty, 1);
            args[1] = self.b.select(is_safe, args[1], one);
        }
        self.b.value(data.op, &args, ty)
    }

    /// The type of an old value as a vector.
    pub(super) fn wide(&self, old: Value) -> Type {
        Type::new(self.old.ty(old).scalar(), self.rule.lanes)
    }

    /// Every lane of an old value.
    pub(super) fn vector(&mut self, old: Value) -> Value {
        let (new, lanes) = (self.get(old), self.rule.lanes);
        if let Some(vector) = self.rule.vectors.get(&(old, new, lanes)) {
            return vector;
        }
        let vector = match self.shape(old) {
            _ if lanes == 1 => return new,
            Shape::Varying => return new,
            Shape::Uniform => self.b.splat(new, lanes),
            Shape::Strided(stride) => {
                let (base, ramp) = (
                    self.b.splat(new, lanes),
                    self.b.ramp(self.wide(old), stride),
                );
                self.b.add(base, ramp)
            }
            Shape::Likely(_) => {
                self.make_likely_operands(old);
                self.on_vectors(self.old.def(old).expect("only results are likely"))
            }
        };
        self.rule.vectors.insert((old, new, lanes), vector);
        vector
    }

    /// Makes the vectors of the likely values behind `root`, the deepest first, so that a long chain of them
    /// needs no deep recursion.
    fn make_likely_operands(&mut self, root: Value) {
        let mut path = vec![root];
        while let Some(&value) = path.last() {
            let is_missing = |&&arg: &&Value| {
                matches!(self.shape(arg), Shape::Likely(_))
                    && self
                        .rule
                        .vectors
                        .get(&(arg, self.get(arg), self.rule.lanes))
                        .is_none()
            };
            match self
                .old
                .made_by(value)
                .and_then(|(_, args)| args.iter().find(is_missing))
            {
                Some(&arg) => path.push(arg),
                None if value == root => return,
                None => {
                    self.vector(value);
                    path.pop();
                }
            }
        }
    }

    /// Old values as they flow into `receivers`: as vectors into those that vary.
    pub(super) fn shaped_for(&mut self, receivers: &[Value], values: &[Value]) -> Values {
        let shaped = |(&receiver, &value)| {
            if self.shape(receiver) == Shape::Varying {
                self.vector(value)
            } else {
                self.get(value)
            }
        };
        receivers.iter().zip(values).map(shaped).collect()
    }

    fn on_vectors(&mut self, inst: Inst) -> Value {
        let data = &self.old[inst];
        let ty = self.wide(data.results[0]);
        let mut args: Values = data.args.iter().map(|&arg| self.vector(arg)).collect();
        if let (Op::Binary(BinaryOp::DivUnchecked | BinaryOp::RemUnchecked), Some(mask)) =
            (data.op, self.rule.mask)
        {
            // A uniform divisor was checked for all lanes at once, but -1 is safe only for the active ones.
            let divisor = data.args[1];
            let safe = self.shape(divisor).is_uniform()
                && (ty.scalar().is_unsigned()
                    || self.old.constant(divisor).is_some_and(|y| y.to_int() != -1));
            if !safe {
                let one = self.b.bits(ty, 1);
                args[1] = self.b.select(mask, args[1], one);
            }
        }
        self.b.value(data.op, &args, ty)
    }

    /// `condition`, and that an old value has its stride in this vector.
    pub(super) fn and_regular(&mut self, condition: Value, old: Value) -> Value {
        match self.regular(old) {
            Some(regular) => self.b.and(condition, regular),
            None => condition,
        }
    }

    /// The condition under which an old value has its stride, if that is only likely.
    pub(super) fn regular(&self, old: Value) -> Option<Value> {
        self.rule.regular[old].filter(|_| matches!(self.shape(old), Shape::Likely(_)))
    }

    /// How much greater the last lane of an old value is than the first, if it has its stride.
    pub(super) fn span(&self, old: Value) -> i64 {
        let stride = self.shape(old).stride().expect("the value has a stride");
        stride.wrapping_mul(i64::from(self.rule.lanes) - 1)
    }

    /// The last lane of an old value, if it has its stride.
    pub(super) fn last(&mut self, old: Value) -> Value {
        match self.span(old) {
            0 => self.get(old),
            span => self.b.by(BinaryOp::Add, self.get(old), span as u64),
        }
    }

    /// Whether the lanes of an old value that has its stride run from first to last without wrapping.
    pub(super) fn unwrapped(&mut self, old: Value) -> Value {
        let (least, greatest) = self.old.ty(old).scalar().range();
        match i128::from(self.span(old)) {
            0 => self.b.constant(true),
            span @ 1.. => self
                .b
                .versus(CompareOp::Le, self.get(old), (greatest - span) as u64),
            span => self
                .b
                .versus(CompareOp::Ge, self.get(old), (least - span) as u64),
        }
    }

    /// Whether a result has its likely stride, if the arguments have theirs. There is a case here for each one in
    /// the shape analysis that is likely although its arguments are certain.
    fn keeps_stride(&mut self, inst: Inst) -> Value {
        use BinaryOp::{And, DivUnchecked, Max, Min, RemUnchecked, Shr};
        let data = &self.old[inst];
        let result = data.results[0];
        let moves: Vec<bool> = data
            .args
            .iter()
            .map(|&arg| self.shape(arg).stride() != Some(0))
            .collect();
        let bits = |value| self.old.ty(value).scalar().bits();
        match (data.op, &moves[..]) {
            (_, moves) if !moves.contains(&true) => self.b.constant(true),
            (Op::Select, [_, true, false]) => self.get(data.args[0]),
            (Op::Select, [_, false, true]) => self.b.not(self.get(data.args[0])),
            (Op::Cast, _) if bits(result) > bits(data.args[0]) => self.unwrapped(data.args[0]),
            (Op::Compare(CompareOp::Eq), &[left_moves, _]) => {
                let (moving, fixed) = (
                    data.args[usize::from(!left_moves)],
                    data.args[usize::from(left_moves)],
                );
                self.misses(moving, fixed)
            }
            // Each of these is monotonic while nothing wraps, or so between two multiples of its period.
            // So the lanes between agree if the first and the last do.
            (
                Op::Compare(_) | Op::Binary(And | DivUnchecked | Max | Min | RemUnchecked | Shr),
                _,
            ) => {
                let lasts: Values = data.args.iter().map(|&arg| self.last(arg)).collect();
                let (found, expected) = (self.on_one_lane(inst, lasts), self.last(result));
                let agree = self.b.equal(found, expected);
                data.args.iter().fold(agree, |so_far, &arg| {
                    let unwrapped = self.unwrapped(arg);
                    self.b.and(so_far, unwrapped)
                })
            }
            _ => self.b.constant(true),
        }
    }

    /// Whether `fixed` lies outside the stretch that the lanes of `moving` cover, wrapped or not.
    fn misses(&mut self, moving: Value, fixed: Value) -> Value {
        let span = self.span(moving);
        let lowest = if span > 0 {
            self.get(moving)
        } else {
            self.last(moving)
        };
        let distance = self.b.binary(BinaryOp::Sub, self.get(fixed), lowest);
        let bits = self.b.ty(distance).scalar().bits();
        let unsigned = Scalar::ALL
            .iter()
            .find(|scalar| scalar.is_unsigned() && scalar.bits() == bits);
        let distance = self.b.cast(
            distance,
            *unsigned.expect("each integer has an unsigned twin"),
        );
        self.b.versus(CompareOp::Gt, distance, span.unsigned_abs())
    }
}
