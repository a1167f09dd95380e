//! Traits that a probe imports to keep a user's trait from standing in for a built-in method.
//!
//! For `x: &f32`, Rust would pick a trait's `fn sqrt(&self)` over `f32::sqrt`, and for an array a trait's
//! `len` over the slice's. These traits offer the same names at the same step of the search, so such a
//! call is ambiguous and does not compile.

use super::never;
use crate::number::Integer;

pub use crate::Float as _;

macro_rules! rivals {
    ($name:ident for $bound:path { $(fn $method:ident($($operand:ty),*) -> $result:ty;)* }) => {
        /// The built-in methods, on a reference.
        #[expect(missing_docs, reason = "each stands for the method of its name")]
        #[allow(clippy::wrong_self_convention, reason = "`Self` is a reference")]
        pub trait $name<T: $bound>: Sized {
            $(fn $method(self, $(_: $operand),*) -> $result {
                never()
            })*
        }

        impl<T: $bound> $name<T> for &T {}
        impl<T: $bound> $name<T> for &mut T {}
    };
}

rivals!(LaneworkFloat for crate::Float {
    fn abs() -> T;
    fn min(T) -> T;
    fn max(T) -> T;
    fn clamp(T, T) -> T;
    fn sqrt() -> T;
    fn exp() -> T;
    fn ln() -> T;
    fn erf() -> T;
    fn mul_add(T, T) -> T;
    fn recip() -> T;
    fn floor() -> T;
    fn ceil() -> T;
    fn trunc() -> T;
    fn round() -> T;
    fn round_ties_even() -> T;
    fn copysign(T) -> T;
    fn is_nan() -> bool;
    fn is_finite() -> bool;
    fn is_infinite() -> bool;
});

rivals!(LaneworkInteger for Integer {
    fn abs() -> T;
    fn wrapping_add(T) -> T;
    fn wrapping_sub(T) -> T;
    fn wrapping_mul(T) -> T;
    fn wrapping_div(T) -> T;
    fn wrapping_rem(T) -> T;
    fn wrapping_neg() -> T;
    fn wrapping_abs() -> T;
    fn wrapping_shl(u32) -> T;
    fn wrapping_shr(u32) -> T;
    fn saturating_add(T) -> T;
    fn saturating_sub(T) -> T;
    fn abs_diff(T) -> T::Unsigned;
    fn div_ceil(T) -> T;
    fn is_multiple_of(T) -> bool;
    fn count_ones() -> u32;
    fn count_zeros() -> u32;
    fn leading_zeros() -> u32;
    fn trailing_zeros() -> u32;
    fn rotate_left(u32) -> T;
    fn rotate_right(u32) -> T;
});

/// The methods of slices, on an array.
#[expect(missing_docs, reason = "each stands for the method of its name")]
pub trait LaneworkArray {
    fn len(&self) -> usize {
        never()
    }

    fn is_empty(&self) -> bool {
        never()
    }
}

impl<T, const N: usize> LaneworkArray for [T; N] {}

/// `to_bits`, on a reference.
pub trait LaneworkBits<Bits>: Sized {
    /// Stands for the method of its name.
    fn to_bits(self) -> Bits {
        never()
    }
}

impl LaneworkBits<u32> for &f32 {}
impl LaneworkBits<u32> for &mut f32 {}
impl LaneworkBits<u64> for &f64 {}
impl LaneworkBits<u64> for &mut f64 {}
