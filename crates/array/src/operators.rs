//! Rust's operators on arrays.

use std::ops::{self, Neg, Not};

use lanework_ir::{BinaryOp, UnaryOp};
use lanework_lang::{bf16, f16};

use crate::views::check_broadcast;
use crate::{Array, Dynamic, Kind, Operand};

impl Array<Dynamic> {
    /// The result of an assigning operator, which keeps the shape.
    fn updated(&self, name: &str, op: BinaryOp, other: &Self) -> Self {
        Self::or_error(self.shape().and_then(|shape| {
            check_broadcast(name, other.shape()?, shape)?;
            Ok(self.binary(name, op, other))
        }))
    }
}

/// Implements an operator with an array on its left, its assigning form, and the operator with a number on its left.
macro_rules! binary {
    ($($trait:ident $method:ident $assign:ident $assigner:ident $sign:literal for $numbers:tt;)*) => {$(
        impl<T: Kind, R: Operand<T>> ops::$trait<R> for &Array<T> {
            type Output = Array<T>;

            fn $method(self, other: R) -> Array<T> {
                let this = self.dynamic();
                this.binary($sign, binary!(@op $trait), &other.beside(this)).retyped()
            }
        }

        impl<T: Kind, R: Operand<T>> ops::$trait<R> for Array<T> {
            type Output = Self;

            fn $method(self, other: R) -> Self {
                ops::$trait::$method(&self, other)
            }
        }

        impl<T: Kind, R: Operand<T>> ops::$assign<R> for Array<T> {
            fn $assigner(&mut self, other: R) {
                let other = other.beside(self.dynamic());
                *self = self.dynamic().updated(concat!($sign, "="), binary!(@op $trait), &other).retyped();
            }
        }

        binary!(@left $trait $method $numbers);
    )*};
    (@op BitAnd) => { BinaryOp::And };
    (@op BitOr) => { BinaryOp::Or };
    (@op BitXor) => { BinaryOp::Xor };
    (@op $trait:ident) => { BinaryOp::$trait };
    (@left $trait:ident $method:ident integers) => {
        binary!(@left $trait $method [u8 u8, u16 u16, u32 u32, u64 u64, i8 i8, i16 i16, i32 i32, i64 i64, i64 Dynamic]);
    };
    (@left $trait:ident $method:ident numbers) => {
        binary!(@left $trait $method integers);
        binary!(@left $trait $method [f16 f16, bf16 bf16, f32 f32, f64 f64, f64 Dynamic]);
    };
    (@left $trait:ident $method:ident [$($number:ident $kind:ident),*]) => {$(
        impl ops::$trait<&Array<$kind>> for $number {
            type Output = Array<$kind>;

            fn $method(self, array: &Array<$kind>) -> Array<$kind> {
                ops::$trait::$method(array.dynamic().number(self).retyped::<$kind>(), array)
            }
        }

        impl ops::$trait<Array<$kind>> for $number {
            type Output = Array<$kind>;

            fn $method(self, array: Array<$kind>) -> Array<$kind> {
                ops::$trait::$method(self, &array)
            }
        }
    )*};
}

binary! {
    Add add AddAssign add_assign "+" for numbers;
    Sub sub SubAssign sub_assign "-" for numbers;
    Mul mul MulAssign mul_assign "*" for numbers;
    Div div DivAssign div_assign "/" for numbers;
    Rem rem RemAssign rem_assign "%" for numbers;
    BitAnd bitand BitAndAssign bitand_assign "&" for integers;
    BitOr bitor BitOrAssign bitor_assign "|" for integers;
    BitXor bitxor BitXorAssign bitxor_assign "^" for integers;
    Shl shl ShlAssign shl_assign "<<" for integers;
    Shr shr ShrAssign shr_assign ">>" for integers;
}

macro_rules! unary {
    ($($trait:ident $method:ident $sign:literal;)*) => {$(
        impl<T: Kind> $trait for &Array<T> {
            type Output = Array<T>;

            fn $method(self) -> Array<T> {
                self.dynamic().unary($sign, UnaryOp::$trait).retyped()
            }
        }

        impl<T: Kind> $trait for Array<T> {
            type Output = Self;

            fn $method(self) -> Self {
                $trait::$method(&self)
            }
        }
    )*};
}

unary! {
    Neg neg "-";
    Not not "!";
}
