//! Values whose operators build IR, so that a method reads as its formula. Constants are folded.

use std::cell::RefCell;
use std::ops;

use lanework_ir::{BinaryOp, Builder, CompareOp, Const, Op, Scalar, UnaryOp, Value, eval};

/// A number or a `bool`. Integers wrap.
#[derive(Clone, Copy)]
pub(super) struct Term<'b> {
    b: &'b RefCell<&'b mut Builder>,
    pub value: Value,
}

/// A [`Term`], or a constant that takes on the type of the term beside it.
pub(super) trait Operand<'b> {
    fn beside(self, other: Term<'b>) -> Term<'b>;
}

impl<'b> Operand<'b> for Term<'b> {
    fn beside(self, _: Self) -> Self {
        self
    }
}

impl<'b> Operand<'b> for i128 {
    fn beside(self, other: Term<'b>) -> Term<'b> {
        other.constant(Const::from_bits(other.scalar(), self as u64))
    }
}

impl<'b> Operand<'b> for f64 {
    fn beside(self, other: Term<'b>) -> Term<'b> {
        let rounded = eval(Op::Cast, &[self.into()], other.scalar());
        other.constant(rounded.expect("a float casts to any number"))
    }
}

/// The unsigned integer that is as wide as a number.
pub(super) fn unsigned(scalar: Scalar) -> Scalar {
    match scalar.bits() {
        8 => Scalar::U8,
        16 => Scalar::U16,
        32 => Scalar::U32,
        _ => Scalar::U64,
    }
}

impl<'b> Term<'b> {
    pub fn new(b: &'b RefCell<&'b mut Builder>, value: Value) -> Self {
        Self { b, value }
    }

    pub fn scalar(self) -> Scalar {
        self.b.borrow().ty(self.value).scalar()
    }

    /// The number of bits.
    pub fn width(self) -> i128 {
        self.scalar().bits().into()
    }

    /// The value, if it is a constant.
    pub fn known(self) -> Option<Const> {
        let b = self.b.borrow();
        match b.kernel()[b.kernel().def(self.value)?].op {
            Op::Const(constant) => Some(constant),
            _ => None,
        }
    }

    /// A constant of any type.
    pub fn constant(self, value: impl Into<Const>) -> Self {
        Self::new(self.b, self.b.borrow_mut().constant(value))
    }

    /// A constant of this type.
    pub fn like(self, value: impl Operand<'b>) -> Self {
        value.beside(self)
    }

    pub fn unary(self, op: UnaryOp) -> Self {
        Self::compute(Op::Unary(op), &[self], self.scalar())
    }

    /// The count of a shift may be of any integer type.
    pub fn binary(self, op: BinaryOp, other: impl Operand<'b>) -> Self {
        let other = other.beside(self).cast(self.scalar());
        Self::compute(Op::Binary(op), &[self, other], self.scalar())
    }

    pub fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self::compute(Op::MulAdd, &[self, factor, addend], self.scalar())
    }

    pub fn abs(self) -> Self {
        self.unary(UnaryOp::Abs)
    }

    pub fn min(self, other: impl Operand<'b>) -> Self {
        self.binary(BinaryOp::Min, other)
    }

    pub fn max(self, other: impl Operand<'b>) -> Self {
        self.binary(BinaryOp::Max, other)
    }

    pub fn below(self, other: impl Operand<'b>) -> Self {
        self.compare(CompareOp::Lt, other)
    }

    pub fn above(self, other: impl Operand<'b>) -> Self {
        self.compare(CompareOp::Gt, other)
    }

    pub fn at_most(self, other: impl Operand<'b>) -> Self {
        self.compare(CompareOp::Le, other)
    }

    pub fn equals(self, other: impl Operand<'b>) -> Self {
        self.compare(CompareOp::Eq, other)
    }

    pub fn differs(self, other: impl Operand<'b>) -> Self {
        self.compare(CompareOp::Ne, other)
    }

    /// `then` if this condition holds, else `otherwise`.
    pub fn choose(self, then: impl Operand<'b>, otherwise: Self) -> Self {
        let then = then.beside(otherwise);
        match self.known() {
            Some(holds) if holds.bits() == 0 => otherwise,
            Some(_) => then,
            None => Self::compute(Op::Select, &[self, then, otherwise], otherwise.scalar()),
        }
    }

    /// Rust's `as`.
    pub fn cast(self, to: Scalar) -> Self {
        if self.scalar() == to {
            self
        } else {
            Self::compute(Op::Cast, &[self], to)
        }
    }

    /// The same bits as another type of this width.
    pub fn reinterpret(self, to: Scalar) -> Self {
        match self.scalar().is_float() || to.is_float() {
            true => Self::compute(Op::Bitcast, &[self], to),
            false => self.cast(to),
        }
    }

    /// The same bits as an unsigned integer.
    pub fn unsigned(self) -> Self {
        self.reinterpret(unsigned(self.scalar()))
    }

    /// The same bits as a signed integer.
    pub fn signed(self) -> Self {
        let is_twin = |other: &&Scalar| other.is_signed() && other.bits() == self.scalar().bits();
        self.reinterpret(
            *Scalar::ALL
                .iter()
                .find(is_twin)
                .expect("each width has a signed integer"),
        )
    }

    /// Takes a step for as long as `goes_on` holds, which must be 64 times at most. Steps are written out while that is
    /// known, and make a loop from there on.
    pub fn repeat<const N: usize>(
        mut state: [Self; N],
        goes_on: impl Fn([Self; N]) -> Self,
        step: impl Fn([Self; N]) -> [Self; N],
    ) -> [Self; N] {
        while let Some(holds) = goes_on(state).known() {
            if holds.bits() == 0 {
                return state;
            }
            state = step(state);
        }
        let (b, first) = (state[0].b, state.map(|term| term.value));
        let terms = |values: &[Value]| std::array::from_fn(|at| Self::new(b, values[at]));
        let types = b.borrow().types(&first);
        let carried = b.borrow_mut().open(&types);
        let condition = goes_on(terms(&carried)).value;
        let head = b.borrow_mut().close(&[&[condition], &carried[..]].concat());
        b.borrow_mut().open(&[]);
        let next = step(terms(&carried)).map(|term| term.value);
        let body = b.borrow_mut().close(&next);
        let last = b.borrow_mut().inst(Op::Loop, &first, &types, &[head, body]);
        terms(&last)
    }

    fn compare(self, op: CompareOp, other: impl Operand<'b>) -> Self {
        Self::compute(Op::Compare(op), &[self, other.beside(self)], Scalar::Bool)
    }

    fn compute(op: Op, operands: &[Self], to: Scalar) -> Self {
        let constants: Option<Vec<_>> = operands.iter().map(|operand| operand.known()).collect();
        if let Some(result) = constants.and_then(|constants| eval(op, &constants, to)) {
            return operands[0].constant(result);
        }
        let (b, values): (_, Vec<_>) = (
            operands[0].b,
            operands.iter().map(|operand| operand.value).collect(),
        );
        Self::new(b, b.borrow_mut().value(op, &values, to))
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident,)*) => {$(
        impl<'b, T: Operand<'b>> ops::$trait<T> for Term<'b> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.binary(BinaryOp::$op, other)
            }
        }
    )*};
}

operators! {
    Add add Add,
    Sub sub Sub,
    Mul mul Mul,
    Div div Div,
    Rem rem Rem,
    BitAnd bitand And,
    BitOr bitor Or,
    BitXor bitxor Xor,
    Shl shl Shl,
    Shr shr Shr,
}

impl ops::Neg for Term<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(UnaryOp::Neg)
    }
}

impl ops::Not for Term<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(UnaryOp::Not)
    }
}
