//! Values whose operators build IR, so that a function reads as its formula.
//!
//! This is also where [relaxed floats](Floats::Relaxed) are dealt with. A step whose rounding matters ends in
//! [`Num::fence`], a product that must not be rounded is [`Num::fused`], and what a driver might fold or flush is told
//! from the bits. With strict floats none of that costs anything.

use std::cell::RefCell;
use std::ops;

use lanework_ir::{BinaryOp, Builder, CompareOp, Op, Scalar, Type, UnaryOp, Value};

use super::coefficients::Tables;
use super::pair::Pair;
use super::{Floats, Format};
use crate::emit::{Emit, Inspect};

/// The place where one function is being built.
pub(super) struct Maths<'b> {
    b: RefCell<&'b mut Builder>,
    format: &'static Format,
    lanes: u16,
    /// With relaxed floats, a condition that holds unless the argument is a NaN, which no driver can know.
    opaque: Option<Value>,
}

/// A float, an integer of its width or a `bool`.
#[derive(Clone, Copy)]
pub(super) struct Num<'m> {
    maths: &'m Maths<'m>,
    pub value: Value,
}

/// A [`Num`], or a constant: an `f64` for a float, and a `u64` for an unsigned integer.
pub(super) trait Operand<'m>: Copy {
    fn beside(self, other: Num<'m>) -> Num<'m>;
}

impl<'m> Operand<'m> for Num<'m> {
    fn beside(self, _: Self) -> Self {
        self
    }
}

impl<'m> Operand<'m> for f64 {
    fn beside(self, other: Num<'m>) -> Num<'m> {
        let format = other.format();
        other.build(|b| {
            b.bits(
                Type::new(format.float, other.maths.lanes),
                format.bits(self),
            )
        })
    }
}

impl<'m> Operand<'m> for u64 {
    fn beside(self, other: Num<'m>) -> Num<'m> {
        other.build(|b| b.bits(Type::new(other.format().int, other.maths.lanes), self))
    }
}

impl<'m> Maths<'m> {
    pub fn new(
        b: &'m mut Builder,
        format: &'static Format,
        floats: Floats,
        argument: Value,
    ) -> Self {
        let opaque = (floats == Floats::Relaxed).then(|| {
            let bits = b.bitcast(argument, format.int);
            b.versus(CompareOp::Ne, bits, u64::MAX - 1)
        });
        Self {
            lanes: b.ty(argument).lanes(),
            b: RefCell::new(b),
            format,
            opaque,
        }
    }

    pub fn num(&'m self, value: Value) -> Num<'m> {
        Num { maths: self, value }
    }
}

/// Single operations.
impl<'m> Num<'m> {
    pub fn format(self) -> &'static Format {
        self.maths.format
    }

    pub fn tables(self) -> &'static Tables {
        &self.format().tables
    }

    pub fn is_relaxed(self) -> bool {
        self.maths.opaque.is_some()
    }

    /// A constant for the same function.
    pub fn constant(self, value: impl Operand<'m>) -> Self {
        value.beside(self)
    }

    pub fn unary(self, op: UnaryOp) -> Self {
        self.build(|b| b.unary(op, self.value))
    }

    pub fn abs(self) -> Self {
        self.unary(UnaryOp::Abs)
    }

    /// `self * factor + addend`, which a GPU may round twice.
    pub fn mul_add(self, factor: impl Operand<'m>, addend: impl Operand<'m>) -> Self {
        let (factor, addend) = (factor.beside(self), addend.beside(self));
        self.build(|b| b.mul_add(self.value, factor.value, addend.value))
    }

    pub fn below(self, other: impl Operand<'m>) -> Self {
        self.compare(CompareOp::Lt, other)
    }

    pub fn at_most(self, other: impl Operand<'m>) -> Self {
        self.compare(CompareOp::Le, other)
    }

    pub fn above(self, other: impl Operand<'m>) -> Self {
        self.compare(CompareOp::Gt, other)
    }

    pub fn at_least(self, other: impl Operand<'m>) -> Self {
        self.compare(CompareOp::Ge, other)
    }

    pub fn equals(self, other: impl Operand<'m>) -> Self {
        self.compare(CompareOp::Eq, other)
    }

    /// `then` where this condition holds, else `otherwise`.
    pub fn choose(self, then: impl Operand<'m>, otherwise: impl Operand<'m>) -> Self {
        let (then, otherwise) = (then.beside(self), otherwise.beside(self));
        self.build(|b| b.select(self.value, then.value, otherwise.value))
    }

    /// [`Num::choose`] for a condition that seldom holds: `then` is worked out only if it does in some lane.
    pub fn seldom(self, then: impl FnOnce() -> Self, otherwise: Self) -> Self {
        if self.maths.lanes > 1 {
            return self.choose(then(), otherwise);
        }
        self.maths.b.borrow_mut().open(&[]);
        let rare = then();
        self.build(|b| {
            let rare = b.close(&[rare.value]);
            b.open(&[]);
            let usual = b.close(&[otherwise.value]);
            b.branch_on(self.value, [rare, usual])[0]
        })
    }

    /// The bits of a float, as an unsigned integer.
    pub fn bits(self) -> Self {
        self.reinterpret(self.format().int)
    }

    /// The float with these bits.
    pub fn float(self) -> Self {
        self.reinterpret(self.format().float)
    }

    /// The float nearest to these bits as a signed integer.
    pub fn signed_to_float(self) -> Self {
        let signed = self.reinterpret(self.format().signed);
        self.build(|b| b.cast(signed.value, self.format().float))
    }

    fn reinterpret(self, to: Scalar) -> Self {
        self.build(|b| b.bitcast(self.value, to))
    }

    fn compare(self, op: CompareOp, other: impl Operand<'m>) -> Self {
        let other = other.beside(self);
        self.build(|b| b.compare(op, self.value, other.value))
    }

    fn build(self, make: impl FnOnce(&mut Builder) -> Value) -> Self {
        self.maths.num(make(&mut self.maths.b.borrow_mut()))
    }
}

/// Steps that depend on the kind of floats.
impl<'m> Num<'m> {
    /// The same float, rounded as it was written: a driver cannot regroup its terms with later ones.
    pub fn fence(self) -> Self {
        let Some(opaque) = self.maths.opaque else {
            return self;
        };
        let is_fenced = match self.maths.b.borrow().kernel().made_by(self.value) {
            Some((Op::Const(_), _)) => true,
            Some((Op::Select, args)) => args[0] == opaque,
            _ => false,
        };
        if is_fenced {
            self
        } else {
            self.maths.num(opaque).choose(self, 0.0)
        }
    }

    /// `self * factor + addend` without rounding the product, for an addend that nearly cancels it.
    pub fn fused(self, factor: impl Operand<'m>, addend: Self) -> Self {
        if !self.is_relaxed() {
            return self.mul_add(factor, addend);
        }
        let product = Pair::product(self, factor.beside(self));
        ((addend.fence() + product.high).fence() + product.low).fence()
    }

    pub fn is_nan(self) -> Self {
        match self.is_relaxed() {
            true => self.magnitude().above(self.format().infinity()),
            false => self.compare(CompareOp::Ne, self),
        }
    }

    /// Whether it is a zero, and not just subnormal.
    pub fn is_zero(self) -> Self {
        match self.is_relaxed() {
            true => self.magnitude().equals(0),
            false => self.equals(0.0),
        }
    }

    /// Whether it is a zero or negative, and not just subnormal. A NaN may give either answer.
    pub fn is_at_most_zero(self) -> Self {
        match self.is_relaxed() {
            true => (self.bits() - 1).at_least(self.format().bits(-0.0) - 1),
            false => self.at_most(0.0),
        }
    }

    /// This result, which strict arithmetic has already made a NaN if `argument` is one.
    pub fn or_nan_of(self, argument: Self) -> Self {
        match self.is_relaxed() {
            true => argument.is_nan().choose(argument, self),
            false => self,
        }
    }
}

/// Steps that several functions take.
impl Num<'_> {
    /// Horner's rule, for coefficients that start with the lowest power.
    pub fn polynomial(self, coefficients: &[f64]) -> Self {
        let (&highest, lower) = coefficients.split_last().expect("no table is empty");
        let step = |sum: Self, &coefficient: &f64| sum.mul_add(self, coefficient);
        lower.iter().rfold(self.constant(highest), step)
    }

    /// The lesser. Unlike `min` it keeps a NaN, and x86 has it as one instruction.
    pub fn capped(self, most: f64) -> Self {
        self.above(most).choose(most, self)
    }

    /// The greater, as [`Num::capped`] is the lesser.
    pub fn raised(self, least: f64) -> Self {
        self.below(least).choose(least, self)
    }

    /// The sign bit of a float, in its place.
    pub fn sign(self) -> Self {
        self.bits() & self.format().bits(-0.0)
    }

    /// Whether the sign bit is set.
    pub fn has_sign(self) -> Self {
        !self.sign().equals(0)
    }

    /// This float, negated if the bit `sign` is set.
    pub fn flipped(self, sign: Self) -> Self {
        (self.bits() ^ sign).float()
    }

    /// Whether a float is a whole number or infinite.
    pub fn is_whole(self) -> Self {
        self.unary(UnaryOp::Floor).equals(self)
    }

    fn magnitude(self) -> Self {
        self.bits() & !self.format().bits(-0.0)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident $(, also for $left:ty)?;)*) => {$(
        impl<'m, T: Operand<'m>> ops::$trait<T> for Num<'m> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                let other = other.beside(self);
                self.build(|b| b.binary(BinaryOp::$op, self.value, other.value))
            }
        }

        $(impl<'m> ops::$trait<Num<'m>> for $left {
            type Output = Num<'m>;

            fn $method(self, other: Num<'m>) -> Num<'m> {
                ops::$trait::$method(self.beside(other), other)
            }
        })?
    )*};
}

operators! {
    Add add Add;
    Sub sub Sub, also for f64;
    Mul mul Mul;
    Div div Div, also for f64;
    BitAnd bitand And;
    BitOr bitor Or;
    BitXor bitxor Xor;
    Shl shl Shl;
    Shr shr Shr;
}

impl ops::Neg for Num<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(UnaryOp::Neg)
    }
}

impl ops::Not for Num<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(UnaryOp::Not)
    }
}
