//! Rust's operators on scalars. Constants are folded, so that an index or a condition can be known.

use lanework_ir::{BinaryOp, CompareOp, Const, Op, Scalar, UnaryOp, Value, eval};

use super::value::{Enum, Nominal, Val};
use super::{Flow, Lowering};

impl Lowering<'_> {
    pub(super) fn scalar_of(&self, value: Value) -> Scalar {
        self.b.ty(value).scalar()
    }

    /// The value, if it is a constant.
    pub(super) fn constant(&self, value: Value) -> Option<Const> {
        let kernel = self.b.kernel();
        match kernel[kernel.def(value)?].op {
            Op::Const(constant) => Some(constant),
            _ => None,
        }
    }

    /// Whether a condition holds, if it is a constant.
    pub(super) fn truth(&self, condition: Value) -> Option<bool> {
        self.constant(condition)
            .map(|constant| constant.bits() != 0)
    }

    /// Adds an operation on scalars, or its result if that is known.
    pub(super) fn compute(&mut self, op: Op, operands: &[Value], to: Scalar) -> Value {
        let constants: Option<Vec<_>> = operands
            .iter()
            .map(|&operand| self.constant(operand))
            .collect();
        match constants.and_then(|constants| eval(op, &constants, to)) {
            Some(result) => self.b.constant(result),
            None => self.b.value(op, operands, to),
        }
    }

    pub(super) fn unary(&mut self, op: UnaryOp, x: Value) -> Value {
        self.compute(Op::Unary(op), &[x], self.scalar_of(x))
    }

    pub(super) fn binary(&mut self, op: BinaryOp, x: Value, mut y: Value) -> Value {
        let scalar = self.scalar_of(x);
        if matches!(op, BinaryOp::Shl | BinaryOp::Shr) {
            // The count may be of any integer type. A cast keeps the low bits, which are all that count.
            y = self.cast(y, scalar);
        }
        self.compute(Op::Binary(op), &[x, y], scalar)
    }

    pub(super) fn compare(&mut self, op: CompareOp, x: Value, y: Value) -> Value {
        self.compute(Op::Compare(op), &[x, y], Scalar::Bool)
    }

    pub(super) fn select(&mut self, condition: Value, x: Value, y: Value) -> Value {
        self.compute(Op::Select, &[condition, x, y], self.scalar_of(x))
    }

    pub(super) fn cast(&mut self, x: Value, to: Scalar) -> Value {
        match self.scalar_of(x) {
            from if from == to => x,
            Scalar::Bool if to.is_float() => {
                let number = self.cast(x, Scalar::U32);
                self.cast(number, to)
            }
            _ => self.compute(Op::Cast, &[x], to),
        }
    }

    /// An integer or the bits of a float, as the unsigned integer of its width.
    pub(super) fn unsigned(&mut self, x: Value) -> Value {
        let from = self.scalar_of(x);
        let to = match from.bits() {
            8 => Scalar::U8,
            16 => Scalar::U16,
            32 => Scalar::U32,
            _ => Scalar::U64,
        };
        if from.is_float() {
            self.compute(Op::Bitcast, &[x], to)
        } else {
            self.cast(x, to)
        }
    }

    /// An integer constant of a value's type.
    pub(super) fn integer_like(&mut self, like: Value, number: i128) -> Value {
        self.b.bits(self.scalar_of(like), number as u64)
    }

    /// Whether an integer is known to be a number.
    pub(super) fn is_number(&self, x: Value, number: u64) -> bool {
        self.constant(x).is_some_and(|known| known.bits() == number)
    }

    /// The sum of integers, with no instruction for a zero.
    pub(super) fn plus(&mut self, x: Value, y: Value) -> Value {
        self.unless_neutral(BinaryOp::Add, x, y, 0)
    }

    pub(super) fn minus(&mut self, x: Value, y: Value) -> Value {
        match self.is_number(y, 0) {
            true => x,
            false => self.binary(BinaryOp::Sub, x, y),
        }
    }

    pub(super) fn times(&mut self, x: Value, y: Value) -> Value {
        self.unless_neutral(BinaryOp::Mul, x, y, 1)
    }

    /// Whether two conditions hold.
    pub(super) fn and(&mut self, x: Value, y: Value) -> Value {
        let fails = [x, y].into_iter().find(|&side| self.is_number(side, 0));
        fails.unwrap_or_else(|| self.unless_neutral(BinaryOp::And, x, y, 1))
    }

    fn unless_neutral(&mut self, op: BinaryOp, x: Value, y: Value, neutral: u64) -> Value {
        match (self.is_number(x, neutral), self.is_number(y, neutral)) {
            (true, _) => y,
            (_, true) => x,
            _ => self.binary(op, x, y),
        }
    }

    /// Whether all of some conditions hold ([`BinaryOp::And`]), or any ([`BinaryOp::Or`]).
    pub(super) fn combine(&mut self, op: BinaryOp, conditions: Vec<Value>) -> Value {
        let combined = conditions
            .into_iter()
            .reduce(|so_far, next| self.binary(op, so_far, next));
        combined.unwrap_or_else(|| self.b.constant(op == BinaryOp::And))
    }

    /// Compares scalars, or other values part by part in the order of a dictionary.
    pub(super) fn compare_values(&mut self, op: CompareOp, x: Val, y: Val) -> Flow<Value> {
        let is_equality = matches!(op, CompareOp::Eq | CompareOp::Ne);
        self.compare_parts(
            op,
            x,
            y,
            Some(if is_equality {
                "PartialEq"
            } else {
                "PartialOrd"
            }),
        )
    }

    /// [`Lowering::compare_values`], for structs and enums that derive the trait `derived`.
    pub(super) fn compare_parts(
        &mut self,
        op: CompareOp,
        x: Val,
        y: Val,
        derived: Option<&str>,
    ) -> Flow<Value> {
        let expect = |this: &Self, outline| {
            derived.map_or(Ok(()), |name| this.expect_derived(outline, name))
        };
        if let Some(result) = self.compare_slices(op, &x, &y, derived)? {
            return Ok(result);
        }
        let (xs, ys) = match (self.without_references(x)?, self.without_references(y)?) {
            (Val::Scalar(x), Val::Scalar(y)) => return Ok(self.compare(op, x, y)),
            (Val::Enum(x), Val::Enum(y)) if x.outline == y.outline => {
                expect(self, x.outline)?;
                return self.compare_enums(op, &x, &y, derived);
            }
            (
                Val::Struct(Nominal::Declared(this), xs),
                Val::Struct(Nominal::Declared(that), ys),
            ) if this == that => expect(self, this).map(|()| (xs, ys))?,
            (Val::Record(xs) | Val::Array(xs), Val::Record(ys) | Val::Array(ys)) => (xs, ys),
            _ => return Err(self.unsupported("this comparison")),
        };
        let lengths = [xs.len(), ys.len()].map(|length| self.b.constant(length));
        let mut result = self.compare(op, lengths[0], lengths[1]);
        for (x, y) in xs.into_iter().zip(ys).rev() {
            let same = self.compare_parts(CompareOp::Eq, x.clone(), y.clone(), derived)?;
            let decided = match op {
                CompareOp::Eq | CompareOp::Ne => self.b.constant(op == CompareOp::Ne),
                _ => self.compare_parts(op, x, y, derived)?,
            };
            result = self.select(same, result, decided);
        }
        Ok(result)
    }

    fn compare_enums(
        &mut self,
        op: CompareOp,
        x: &Enum,
        y: &Enum,
        derived: Option<&str>,
    ) -> Flow<Value> {
        let [first, second] = match op {
            CompareOp::Eq | CompareOp::Ne => [x.tag, y.tag],
            _ => [x, y].map(|value| self.discriminant(value)),
        };
        let mut result = Val::Scalar(self.compare(op, first, second));
        for (variant, payloads) in x.payloads.iter().zip(&y.payloads).enumerate() {
            if let (Some(this), Some(that)) = payloads
                && !x.outline.variants[variant].fields.is_empty()
            {
                let are_it = [x, y].map(|value| self.is_variant(value.tag, variant));
                let both = self.combine(BinaryOp::And, are_it.into());
                let fields = |lowering: &mut Self| {
                    (lowering.compare_parts(op, this.clone(), that.clone(), derived))
                        .map(Val::Scalar)
                };
                result = self.branch(both, fields, |_| Ok(result))?;
            }
        }
        self.scalar(result)
    }
}
