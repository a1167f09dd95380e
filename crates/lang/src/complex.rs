//! Complex numbers, written in the kernel language.

use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use crate::vector::linear;
use crate::{Data, Float, device};

/// A complex number. It has `+`, `-`, `*` and `/`, and `*` and `/` also take a real number. All of it can be used in
/// kernels and on the host, and buffers can hold complex numbers.
///
/// ```
/// # mod lanework { pub use lanework_lang::*; }
/// use lanework::Complex;
/// use lanework::prelude::*;
///
/// #[device]
/// fn steps_to_escape(c: Complex) -> u32 {
///     let (mut z, mut steps) = (c, 0);
///     while z.norm_sqr() <= 4.0 && steps < 100 {
///         (z, steps) = (z * z + c, steps + 1);
///     }
///     steps
/// }
///
/// assert_eq!(steps_to_escape(Complex::new(0.0, 1.0)), 100);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Data)]
pub struct Complex<F = f32> {
    /// The real part.
    pub re: F,
    /// The imaginary part.
    pub im: F,
}

linear!(Complex { re im });

#[device]
impl<F: Float> Complex<F> {
    /// `re + im·i`
    pub const fn new(re: F, im: F) -> Self {
        Self { re, im }
    }

    /// The number with a magnitude, and an angle in radians.
    pub fn from_polar(norm: F, arg: F) -> Self {
        Self::new(norm * arg.cos(), norm * arg.sin())
    }

    /// The conjugate, `re - im·i`.
    pub fn conj(self) -> Self {
        Self::new(self.re, -self.im)
    }

    /// The square of the magnitude.
    pub fn norm_sqr(self) -> F {
        self.re * self.re + self.im * self.im
    }

    /// The magnitude, without overflow on the way.
    pub fn norm(self) -> F {
        self.re.hypot(self.im)
    }

    /// The angle, from −π to π.
    pub fn arg(self) -> F {
        self.im.atan2(self.re)
    }

    /// `e` to this power.
    pub fn exp(self) -> Self {
        Self::from_polar(self.re.exp(), self.im)
    }

    /// The natural logarithm whose imaginary part is from −π to π.
    pub fn ln(self) -> Self {
        Self::new(self.norm().ln(), self.arg())
    }
}

#[device]
impl<F: Float> Mul for Complex<F> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self::new(
            self.re * other.re - self.im * other.im,
            self.re * other.im + self.im * other.re,
        )
    }
}

#[device]
impl<F: Float> Div for Complex<F> {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        // Scaling keeps the square of the divisor's magnitude from overflowing or vanishing.
        let scale = other.re.abs().max(other.im.abs());
        let unit = other / scale;
        self * unit.conj() / unit.norm_sqr() / scale
    }
}

#[device]
impl<F: Float> MulAssign for Complex<F> {
    fn mul_assign(&mut self, other: Self) {
        *self = *self * other;
    }
}

#[device]
impl<F: Float> DivAssign for Complex<F> {
    fn div_assign(&mut self, other: Self) {
        *self = *self / other;
    }
}
