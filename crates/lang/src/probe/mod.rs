//! What a probe is made of: the copy of a function that rustc type-checks, and that never runs.
//!
//! Several questions about a type are put as a method call. An inherent method with bounds answers where
//! they hold, and a trait of [`otherwise`] where they do not.

mod builtin;
mod data;
mod facts;
mod operators;
mod twin;

use std::marker::PhantomData;

pub use builtin::{BuiltIn, is_built_in};
pub use data::{Shared, Stored};
pub(crate) use facts::{Callee, Conversion, Datum, Known, Syntax};
pub use facts::{Facts, Hoisted, Traced};
pub use operators::{Operands, Overload, branch, op, residual};
pub use twin::{
    Anything, DeviceFunction, NoTwin, Nothing, Plain, Shadow, Standard, Target, Tracer, Twin,
    is_inherent,
};

/// The answers where the bounds of an inherent method do not hold.
pub mod otherwise {
    pub use super::NotThis as _;
    pub use super::facts::NotData as _;
    pub use super::operators::NotThese as _;
    pub use super::twin::Owner as _;
}

/// Catches a type that rustc infers.
#[derive(Debug)]
pub struct Slot<T: ?Sized>(PhantomData<T>);

impl<T: ?Sized> Slot<T> {
    /// A slot whose type is yet to be inferred.
    pub fn new() -> Self {
        Self(PhantomData)
    }

    /// The slot of a variable's type.
    pub fn of(_: &T) -> Self {
        Self::new()
    }

    /// Catches the type of a place, and stands for it.
    pub fn place<'a>(self, _: &T) -> &'a mut T {
        never()
    }

    /// Stands for a reference to a value of the type that may change.
    pub fn changing<'a>(self) -> &'a mut T {
        never()
    }
}

impl<T> Slot<T> {
    /// Catches the type of a value.
    pub fn is(self, value: T) -> T {
        value
    }

    /// Stands for a value of the type.
    pub fn get(self) -> T {
        never()
    }
}

impl<T: ?Sized> Slot<&T> {
    /// The type behind a reference.
    pub fn peel(self) -> Slot<T> {
        Slot::new()
    }
}

impl<T: ?Sized> Slot<&mut T> {
    /// The type behind a reference.
    pub fn peel(self) -> Slot<T> {
        Slot::new()
    }
}

impl<T: crate::Float> Slot<T> {
    /// The type, if it is a float.
    pub fn if_float(self) -> Self {
        self
    }
}

impl<T, const N: usize> Slot<[T; N]> {
    /// Stands for a mutable reference to the array, whose traits' methods come before those of its slice.
    pub fn mutable_array_or<'a, Other>(self, _: Other) -> &'a mut [T; N] {
        never()
    }
}

impl Slot<Nothing> {
    /// Gives a stand-in, where there is no type to test.
    pub fn value_or<Other>(self, other: Other) -> Other {
        other
    }

    /// Gives a stand-in, where there is no type to test.
    pub fn reference_or<Other>(self, other: Other) -> Other {
        other
    }
}

/// The answers of a [`Slot`] whose type is not the one in question.
pub trait NotThis<T: ?Sized>: Sized {
    /// Stands for a value of the type, which is not `Nothing`.
    fn value_or<Other>(self, _: Other) -> T
    where
        T: Sized,
    {
        never()
    }

    /// Stands for a reference to one.
    fn reference_or<'a, Other>(self, _: Other) -> &'a T {
        never()
    }

    /// It is no array.
    fn mutable_array_or<Other>(self, other: Other) -> Other {
        other
    }

    /// It is no reference.
    fn peel(self) -> Self {
        self
    }

    /// It is no float.
    fn if_float(self) -> Slot<Nothing> {
        Slot::new()
    }
}

impl<T: ?Sized> NotThis<T> for Slot<T> {}

impl<T: Default> Slot<T> {
    /// The slots that this one has caught a tuple of.
    pub fn contents(self) -> T {
        T::default()
    }
}

impl<T: ?Sized> Default for Slot<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: ?Sized> Clone for Slot<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Slot<T> {}

/// Stands for a constant, which can be named again and again.
pub fn again<T>(_: &T) -> T {
    never()
}

/// Stands for `[element; N]`, whose element may be a constant that is not `Copy`.
pub fn repeat<T, const N: usize>(_: T, _: Slot<[(); N]>) -> [T; N] {
    never()
}

/// Stands for any value.
pub fn never<T>() -> T {
    unreachable!("a probe is never run")
}
