//! Arithmetic of twice the precision of `f64`.

use std::ops::{Add, Div, Mul, Neg, Sub};

/// The unrounded sum of a number and a far smaller one.
#[derive(Clone, Copy)]
pub(super) struct Wide(pub f64, pub f64);

/// A number times two to a power, so that it keeps its precision at the ends of the range.
#[derive(Clone, Copy)]
pub(super) struct Scaled(pub Wide, pub i32);

impl Wide {
    pub fn sqrt(self) -> Self {
        let root = self.0.sqrt();
        if root == 0.0 {
            return self;
        }
        Self::sum(root, (self - Self::from(root) * root).0 / (2.0 * root))
    }

    /// This times a power of two that may itself be out of range.
    pub fn scaled(self, power: i32) -> Self {
        Self(libm::scalbn(self.0, power), libm::scalbn(self.1, power))
    }

    fn sum(x: f64, y: f64) -> Self {
        let rounded = x + y;
        let of_y = rounded - x;
        Self(rounded, (x - (rounded - of_y)) + (y - of_y))
    }
}

impl Scaled {
    /// A number as a significand from ½ up to 1 in size, and its power of two.
    pub fn of(x: f64) -> Self {
        let (significand, power) = libm::frexp(x);
        Self(significand.into(), power)
    }

    pub fn wide(self) -> Wide {
        self.0.scaled(self.1)
    }
}

impl From<f64> for Wide {
    fn from(x: f64) -> Self {
        Self(x, 0.0)
    }
}

impl Neg for Wide {
    type Output = Self;

    fn neg(self) -> Self {
        Self(-self.0, -self.1)
    }
}

impl<T: Into<Self>> Add<T> for Wide {
    type Output = Self;

    fn add(self, other: T) -> Self {
        let other = other.into();
        let high = Self::sum(self.0, other.0);
        Self::sum(high.0, high.1 + self.1 + other.1)
    }
}

impl<T: Into<Self>> Sub<T> for Wide {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        self.add(-other.into())
    }
}

impl<T: Into<Self>> Mul<T> for Wide {
    type Output = Self;

    fn mul(self, other: T) -> Self {
        let other = other.into();
        let high = self.0 * other.0;
        let low = self.0.mul_add(other.0, -high) + self.0 * other.1 + self.1 * other.0;
        Self::sum(high, low)
    }
}

impl<T: Into<Self>> Div<T> for Wide {
    type Output = Self;

    fn div(self, other: T) -> Self {
        let other = other.into();
        let high = self.0 / other.0;
        Self::sum(high, (self - other * high).0 / other.0)
    }
}
