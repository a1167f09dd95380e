//! The float types, for generic code.

use std::cmp::Ordering;
use std::fmt::{Debug, Display};
use std::num::FpCategory;
use std::ops::{
    Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Rem, RemAssign, Sub, SubAssign,
};

use lanework_client::{FloatElement, WithFloats, bf16, f16};

use super::Number;

/// Declares [`Float`] and implements it. `own` methods are those that every float has itself. `rounded` ones are those
/// of `f32` and `f64`, and `special` ones are `libm`'s: a 16-bit float does these in `f32`.
macro_rules! float {
    (
        $(#[$doc:meta])*
        constants { $($(#[$constant_doc:meta])* $constant:ident;)* }
        own { $($(#[$own_doc:meta])* fn $own:ident($($own_operand:ident),*) -> $result:ty;)* }
        rounded { $($(#[$rounded_doc:meta])* fn $rounded:ident($($operand:ident),*);)* }
        special { $($(#[$special_doc:meta])* fn $special:ident = $libm:ident;)* }
    ) => {
        $(#[$doc])*
        pub trait Float:
            Number + Default + Debug + Display + PartialOrd + Neg<Output = Self>
            + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self> + Rem<Output = Self>
            + AddAssign + SubAssign + MulAssign + DivAssign + RemAssign
            + FloatElement + WithFloats<f32, Converted = f32> + WithFloats<f64, Converted = f64>
        {
            $($(#[$constant_doc])* const $constant: Self;)*
            $($(#[$own_doc])* fn $own(self, $($own_operand: Self),*) -> $result;)*
            $($(#[$rounded_doc])* fn $rounded(self, $($operand: Self),*) -> Self;)*
            $($(#[$special_doc])* fn $special(self) -> Self;)*

            /// This to a whole power, by repeated products.
            fn powi(self, exponent: i32) -> Self;
            /// The sine and the cosine.
            fn sin_cos(self) -> (Self, Self) {
                (self.sin(), self.cos())
            }
            /// Whether this is not zero, but too small to have all its digits.
            fn is_subnormal(self) -> bool {
                self.classify() == FpCategory::Subnormal
            }
            /// The least greater value.
            fn next_up(self) -> Self;
            /// The greatest lesser value.
            fn next_down(self) -> Self {
                -(-self).next_up()
            }
            /// An order of all values, in which −0 is below +0 and NaNs are at the ends.
            fn total_cmp(&self, other: &Self) -> Ordering;
        }

        float!(@each [f32 f64] [f16 bf16] {
            $(const $constant: Self = Self::$constant;)*
            $(fn $own(self, $($own_operand: Self),*) -> $result { Self::$own(self, $($own_operand),*) })*

            fn total_cmp(&self, other: &Self) -> Ordering {
                Self::total_cmp(self, other)
            }
        } {
            $(fn $rounded(self, $($operand: Self),*) -> Self { Self::$rounded(self, $($operand),*) })*
            $(fn $special(self) -> Self { libm::Libm::<Self>::$libm(self) })*

            fn powi(self, exponent: i32) -> Self {
                Self::powi(self, exponent)
            }

            fn next_up(self) -> Self {
                Self::next_up(self)
            }
        } {
            $(fn $rounded(self, $($operand: Self),*) -> Self {
                Self::from_f32(self.to_f32().$rounded($($operand.to_f32()),*))
            })*
            $(fn $special(self) -> Self { Self::from_f32(Float::$special(self.to_f32())) })*

            fn powi(self, exponent: i32) -> Self {
                Self::from_f32(self.to_f32().powi(exponent))
            }

            fn next_up(self) -> Self {
                match self.to_bits() {
                    _ if self.is_nan() || self == Self::INFINITY => self,
                    0x8000 => Self::from_bits(1),
                    bits @ ..0x8000 => Self::from_bits(bits + 1),
                    bits => Self::from_bits(bits - 1),
                }
            }
        });
    };
    (@each [$($wide:ty)*] [$($half:ty)*] $of_all:tt $of_wide:tt $of_half:tt) => {
        $(float!(@one $wide, $of_all $of_wide);)*
        $(float!(@one $half, $of_all $of_half);)*
    };
    (@one $float:ty, { $($common:tt)* } { $($rest:tt)* }) => {
        impl Float for $float {
            $($common)*
            $($rest)*
        }
    };
}

float! {
    /// `f16`, `bf16`, `f32` or `f64`, for kernels and helpers that take any. Write a constant as `2.0 as F`.
    ///
    /// It also gives `f32` and `f64` their `erf`, `erfc` and `gamma`, and the 16-bit floats their maths. On the host the
    /// last bits of a transcendental function can differ from a device's.
    ///
    /// ```
    /// # mod lanework { pub use lanework_lang::*; }
    /// use lanework::prelude::*;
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
    own {
        /// The lesser, skipping a NaN.
        fn min(other) -> Self;
        /// The greater, skipping a NaN.
        fn max(other) -> Self;
        /// The nearest value from `min` to `max`. It is a fault, or on the host a panic, unless `min <= max`.
        fn clamp(min, max) -> Self;
        /// This magnitude with the sign of another value.
        fn copysign(sign) -> Self;
        /// 1 with this sign, or a NaN.
        fn signum() -> Self;
        /// Whether this is a NaN.
        fn is_nan() -> bool;
        /// Whether this is neither infinite nor a NaN.
        fn is_finite() -> bool;
        /// Whether this is an infinity.
        fn is_infinite() -> bool;
        /// Whether this is finite, and neither zero nor subnormal.
        fn is_normal() -> bool;
        /// Whether the sign bit is clear.
        fn is_sign_positive() -> bool;
        /// Whether the sign bit is set.
        fn is_sign_negative() -> bool;
        /// Which kind of value this is.
        fn classify() -> FpCategory;
    }
    rounded {
        /// The magnitude.
        fn abs();
        /// Rounds down.
        fn floor();
        /// Rounds up.
        fn ceil();
        /// Rounds towards zero.
        fn trunc();
        /// Rounds to the nearest whole number, and away from zero between two.
        fn round();
        /// Rounds to the nearest whole number, and to the even one of two.
        fn round_ties_even();
        /// What `trunc` drops.
        fn fract();
        /// `self * factor + addend`, without rounding the product.
        fn mul_add(factor, addend);
        /// `1 / self`.
        fn recip();
        /// The whole quotient that leaves a remainder of zero or more.
        fn div_euclid(divisor);
        /// The least remainder that is not negative.
        fn rem_euclid(divisor);
        /// The mean, without overflow.
        fn midpoint(other);
        /// An angle in radians, in degrees.
        fn to_degrees();
        /// An angle in degrees, in radians.
        fn to_radians();
        /// The square root.
        fn sqrt();
        /// The cube root.
        fn cbrt();
        /// `sqrt(self² + other²)`, without overflow on the way.
        fn hypot(other);
        /// This to a power.
        fn powf(exponent);
        /// `e` to this power.
        fn exp();
        /// 2 to this power.
        fn exp2();
        /// `exp(self) - 1`, which keeps its precision near zero.
        fn exp_m1();
        /// The natural logarithm.
        fn ln();
        /// `ln(1 + self)`, which keeps its precision near zero.
        fn ln_1p();
        /// The logarithm to a base.
        fn log(base);
        /// The logarithm to base 2.
        fn log2();
        /// The logarithm to base 10.
        fn log10();
        /// The sine of an angle in radians.
        fn sin();
        /// The cosine of an angle in radians.
        fn cos();
        /// The tangent of an angle in radians.
        fn tan();
        /// The inverse sine.
        fn asin();
        /// The inverse cosine.
        fn acos();
        /// The inverse tangent.
        fn atan();
        /// The angle, from −π to π, of the point whose `y` this is.
        fn atan2(x);
        /// The hyperbolic sine.
        fn sinh();
        /// The hyperbolic cosine.
        fn cosh();
        /// The hyperbolic tangent.
        fn tanh();
        /// The inverse hyperbolic sine.
        fn asinh();
        /// The inverse hyperbolic cosine.
        fn acosh();
        /// The inverse hyperbolic tangent.
        fn atanh();
    }
    special {
        /// The error function.
        fn erf = erf;
        /// `1 - erf(self)`, which keeps its precision for large arguments.
        fn erfc = erfc;
        /// The gamma function.
        fn gamma = tgamma;
    }
}
