//! The number types, for generic code.

use std::fmt::{Debug, Display};
use std::ops::{
    Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Rem, RemAssign, Sub, SubAssign,
};

use lanework_client::{Element, FloatElement, WithFloats};
use lanework_ir::{BinaryOp, Const, Op, eval};

/// Declares [`Float`], and implements it with the floats' own constants and methods.
macro_rules! float {
    (
        $(#[$doc:meta])*
        constants { $($(#[$constant_doc:meta])* $constant:ident;)* }
        methods { $($(#[$method_doc:meta])* fn $method:ident($($operand:ident),*) -> $result:ty;)* }
    ) => {
        $(#[$doc])*
        pub trait Float:
            Number + Default + Debug + Display + PartialOrd + Neg<Output = Self>
            + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self> + Rem<Output = Self>
            + AddAssign + SubAssign + MulAssign + DivAssign + RemAssign
            + FloatElement + WithFloats<f32, Converted = f32> + WithFloats<f64, Converted = f64>
        {
            $($(#[$constant_doc])* const $constant: Self;)*
            $($(#[$method_doc])* fn $method(self, $($operand: Self),*) -> $result;)*

            /// The error function. On the host it is `libm`'s, whose last bits can differ from a device's.
            fn erf(self) -> Self;
        }

        impl Float for f32 {
            $(const $constant: Self = f32::$constant;)*
            $(fn $method(self, $($operand: Self),*) -> $result { f32::$method(self, $($operand),*) })*

            fn erf(self) -> Self {
                libm::erff(self)
            }
        }

        impl Float for f64 {
            $(const $constant: Self = f64::$constant;)*
            $(fn $method(self, $($operand: Self),*) -> $result { f64::$method(self, $($operand),*) })*

            fn erf(self) -> Self {
                libm::erf(self)
            }
        }
    };
}

float! {
    /// `f32` or `f64`, for kernels and helpers that take either. Write a constant as `2.0 as F`.
    ///
    /// ```
    /// use lanework_lang::prelude::*;
    ///
    /// #[device]
    /// fn normal_cdf<F: Float>(x: F) -> F {
    ///     0.5 as F * (1.0 as F + (x / (2.0 as F).sqrt()).erf())
    /// }
    ///
    /// assert_eq!(normal_cdf(0.0_f32), 0.5);
    /// ```
    constants {
        /// Positive infinity.
        INFINITY;
        /// Negative infinity.
        NEG_INFINITY;
        /// Not a number.
        NAN;
        /// The least finite value.
        MIN;
        /// The greatest finite value.
        MAX;
        /// The least positive normal value.
        MIN_POSITIVE;
        /// The distance from 1 to the next greater value.
        EPSILON;
    }
    methods {
        /// The magnitude.
        fn abs() -> Self;
        /// The lesser, skipping a NaN.
        fn min(other) -> Self;
        /// The greater, skipping a NaN.
        fn max(other) -> Self;
        /// The nearest value from `min` to `max`. It is a fault, or on the host a panic, unless `min <= max`.
        fn clamp(min, max) -> Self;
        /// The square root.
        fn sqrt() -> Self;
        /// `e` to this power.
        fn exp() -> Self;
        /// The natural logarithm.
        fn ln() -> Self;
        /// `self * factor + addend`, rounded once.
        fn mul_add(factor, addend) -> Self;
        /// `1 / self`.
        fn recip() -> Self;
        /// Rounds down.
        fn floor() -> Self;
        /// Rounds up.
        fn ceil() -> Self;
        /// Rounds towards zero.
        fn trunc() -> Self;
        /// Rounds to the nearest whole number, and away from zero between two.
        fn round() -> Self;
        /// Rounds to the nearest whole number, and to the even one of two.
        fn round_ties_even() -> Self;
        /// This magnitude with the sign of another value.
        fn copysign(sign) -> Self;
        /// Whether this is a NaN.
        fn is_nan() -> bool;
        /// Whether this is neither infinite nor a NaN.
        fn is_finite() -> bool;
        /// Whether this is an infinity.
        fn is_infinite() -> bool;
    }
}

/// An integer or a float. Other crates cannot name it, which seals [`Float`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not known to be a number of device code",
    note = "give a type parameter the bound `Float`"
)]
pub trait Number: Element {
    /// The value of a constant of this type.
    #[doc(hidden)]
    fn of_const(value: Const) -> Self;
}

/// An integer.
pub trait Integer: Number {
    /// The unsigned integer of its width.
    type Unsigned;
}

macro_rules! integers {
    ($($integer:ty => $unsigned:ty),*) => {$(
        impl Number for $integer {
            fn of_const(value: Const) -> Self {
                value.bits() as Self
            }
        }

        impl Integer for $integer {
            type Unsigned = $unsigned;
        }
    )*};
}

integers!(u8 => u8, u16 => u16, u32 => u32, u64 => u64, usize => usize);
integers!(i8 => u8, i16 => u16, i32 => u32, i64 => u64, isize => usize);

impl Number for f32 {
    fn of_const(value: Const) -> Self {
        Self::from_bits(value.bits() as u32)
    }
}

impl Number for f64 {
    fn of_const(value: Const) -> Self {
        Self::from_bits(value.bits())
    }
}

/// `value as To`, where a type parameter keeps Rust from taking that.
pub fn cast<To: Number, From: Element>((value,): (From,)) -> To {
    let value = match value.to_const() {
        flag if From::SCALAR == bool::SCALAR => Const::from(flag.bits()),
        number => number,
    };
    To::of_const(eval(Op::Cast, &[value], To::SCALAR).expect("any number casts to any other"))
}

/// An operation that cannot fault, as a device does it.
pub(crate) fn apply<T: Number>(op: BinaryOp, x: T, y: T) -> T {
    let result = eval(Op::Binary(op), &[x.to_const(), y.to_const()], T::SCALAR);
    T::of_const(result.expect("the operation cannot fault"))
}
