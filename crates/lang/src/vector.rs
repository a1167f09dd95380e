//! Vectors of two to four floats, written in the kernel language.

use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use crate::{Data, Float, device};

/// Implements an operator between two vectors, component by component, and its assigning form.
macro_rules! between_vectors {
    ($name:ident { $($axis:ident)* } $trait:ident $method:ident $assign:ident $assigner:ident $op:tt) => {
        #[device]
        impl<F: Float> $trait for $name<F> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                Self { $($axis: self.$axis $op other.$axis),* }
            }
        }

        #[device]
        impl<F: Float> $assign for $name<F> {
            fn $assigner(&mut self, other: Self) {
                *self = *self $op other;
            }
        }
    };
}

/// Implements an operator between a value and a number, on each of the value's fields, and its assigning form.
macro_rules! with_number {
    ($name:ident { $($axis:ident)* } $trait:ident $method:ident $assign:ident $assigner:ident $op:tt) => {
        #[device]
        impl<F: Float> $trait<F> for $name<F> {
            type Output = Self;

            fn $method(self, number: F) -> Self {
                Self { $($axis: self.$axis $op number),* }
            }
        }

        #[device]
        impl<F: Float> $assign<F> for $name<F> {
            fn $assigner(&mut self, number: F) {
                *self = *self $op number;
            }
        }
    };
}

/// Implements the operators that vectors and complex numbers have alike.
macro_rules! linear {
    ($name:ident { $($axis:ident)* }) => {
        $crate::vector::between_vectors!($name { $($axis)* } Add add AddAssign add_assign +);
        $crate::vector::between_vectors!($name { $($axis)* } Sub sub SubAssign sub_assign -);
        $crate::vector::with_number!($name { $($axis)* } Mul mul MulAssign mul_assign *);
        $crate::vector::with_number!($name { $($axis)* } Div div DivAssign div_assign /);

        #[device]
        impl<F: Float> Neg for $name<F> {
            type Output = Self;

            fn neg(self) -> Self {
                Self { $($axis: -self.$axis),* }
            }
        }

        #[device]
        impl Mul<$name<f32>> for f32 {
            type Output = $name<f32>;

            fn mul(self, other: $name<f32>) -> $name<f32> {
                other * self
            }
        }

        #[device]
        impl Mul<$name<f64>> for f64 {
            type Output = $name<f64>;

            fn mul(self, other: $name<f64>) -> $name<f64> {
                other * self
            }
        }
    };
}

pub(crate) use {between_vectors, linear, with_number};

macro_rules! vector {
    ($(#[$doc:meta])* $name:ident $length:literal { $first:ident $($axis:ident)* }) => {
        $(#[$doc])*
        ///
        /// `+`, `-`, `*` and `/` work on each component, and `*` and `/` also take a number. All of it means the same in
        /// kernels and on the host, and buffers can hold vectors.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Data)]
        pub struct $name<F = f32> {
            /// The first component.
            pub $first: F,
            $(
                /// The next component.
                pub $axis: F,
            )*
        }

        linear!($name { $first $($axis)* });
        between_vectors!($name { $first $($axis)* } Mul mul MulAssign mul_assign *);
        between_vectors!($name { $first $($axis)* } Div div DivAssign div_assign /);

        #[device]
        impl<F: Float> $name<F> {
            /// The vector of these components.
            pub const fn new($first: F, $($axis: F),*) -> Self {
                Self { $first, $($axis),* }
            }

            /// The vector with one value for every component.
            pub const fn splat(value: F) -> Self {
                Self { $first: value, $($axis: value),* }
            }

            /// The vector of an array's elements.
            pub const fn from_array([$first, $($axis),*]: [F; $length]) -> Self {
                Self { $first, $($axis),* }
            }

            /// The components in order.
            pub const fn to_array(self) -> [F; $length] {
                [self.$first, $(self.$axis),*]
            }

            /// The sum of the products of the components, added in order.
            pub fn dot(self, other: Self) -> F {
                self.$first * other.$first $(+ self.$axis * other.$axis)*
            }

            /// The square of the length.
            pub fn length_squared(self) -> F {
                self.dot(self)
            }

            /// The length. It is infinite if its square is too large for `F`.
            pub fn length(self) -> F {
                self.dot(self).sqrt()
            }

            /// The length of the difference.
            pub fn distance(self, other: Self) -> F {
                (self - other).length()
            }

            /// The vector of length 1 in this direction. That of a zero vector is made of NaNs.
            pub fn normalize(self) -> Self {
                self / self.length()
            }

            /// The mirror image in a surface whose normal has length 1.
            pub fn reflect(self, normal: Self) -> Self {
                let height = self.dot(normal);
                self - normal * (height + height)
            }

            /// The point that is a `fraction` of the way to `other`.
            pub fn lerp(self, other: Self, fraction: F) -> Self {
                self + (other - self) * fraction
            }

            /// The magnitude of each component.
            pub fn abs(self) -> Self {
                Self { $first: self.$first.abs(), $($axis: self.$axis.abs()),* }
            }

            /// The lesser of each pair of components.
            pub fn min(self, other: Self) -> Self {
                Self { $first: self.$first.min(other.$first), $($axis: self.$axis.min(other.$axis)),* }
            }

            /// The greater of each pair of components.
            pub fn max(self, other: Self) -> Self {
                Self { $first: self.$first.max(other.$first), $($axis: self.$axis.max(other.$axis)),* }
            }
        }
    };
}

vector! {
    /// A vector of two floats.
    Vec2 2 { x y }
}

vector! {
    /// A vector of three floats.
    ///
    /// ```
    /// # mod lanework { pub use lanework_lang::*; }
    /// use lanework::Vec3;
    /// use lanework::prelude::*;
    ///
    /// #[kernel]
    /// fn normals(at: Item, out: &mut [Vec3], triangles: &[[Vec3; 3]]) {
    ///     let [a, b, c] = triangles[at];
    ///     out[at] = (b - a).cross(c - a).normalize();
    /// }
    ///
    /// assert_eq!(Vec3::new(2.0, 3.0, 6.0).length(), 7.0);
    /// ```
    Vec3 3 { x y z }
}

vector! {
    /// A vector of four floats.
    Vec4 4 { x y z w }
}

#[device]
impl<F: Float> Vec2<F> {
    /// The signed area of the parallelogram of two vectors, which is positive if `other` points to the left.
    pub fn cross(self, other: Self) -> F {
        self.x * other.y - self.y * other.x
    }
}

#[device]
impl<F: Float> Vec3<F> {
    /// The right-handed cross product.
    pub fn cross(self, other: Self) -> Self {
        Self {
            x: self.y * other.z - self.z * other.y,
            y: self.z * other.x - self.x * other.z,
            z: self.x * other.y - self.y * other.x,
        }
    }
}
