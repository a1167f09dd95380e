//! What a probe is made of: the copy of a function that rustc type-checks, and that never runs.

mod data;
mod facts;
pub mod rivals;
mod witness;

use std::marker::PhantomData;

pub use data::{Data, Datum, Shared, Stored};
pub(crate) use facts::Known;
pub use facts::{Facts, Traced};
pub use witness::{DeviceFunction, Operands, Overloaded, Plain};

/// Catches a type that rustc infers.
#[derive(Debug)]
pub struct Slot<T: ?Sized>(PhantomData<T>);

impl<T: ?Sized> Slot<T> {
    /// A slot whose type is yet to be inferred.
    #[expect(clippy::new_without_default, reason = "only generated code makes one")]
    pub fn new() -> Self {
        Self(PhantomData)
    }

    /// Catches the type of a place, and stands for it.
    pub fn place<'a>(self, _: &T) -> &'a mut T {
        never()
    }

    /// Compiles only if the type has a family of built-in methods.
    pub fn has<Family, Form>(self)
    where
        T: witness::Has<Family, Form>,
    {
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

    /// Catches the tracer of a twin's call, and stands for the result.
    pub fn call<R>(self, _: Call<R, T>) -> R {
        never()
    }
}

impl<T: ?Sized> Clone for Slot<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Slot<T> {}

/// What the twin of a `#[device]` function returns: the type `R` of the function's result, and its tracer.
#[derive(Debug)]
pub struct Call<R, T>(PhantomData<(R, T)>);

impl<R, T: Fn() -> Traced + Copy> Call<R, T> {
    /// Catches the type of a tracer.
    pub fn new(_: T) -> Self {
        Self(PhantomData)
    }
}

/// A closure that captures nothing, and gives a function's tree and facts.
pub trait Tracer: Copy {
    /// Calls it, from its type alone.
    fn trace() -> Traced;
}

impl<F: Fn() -> Traced + Copy> Tracer for F {
    fn trace() -> Traced {
        const { assert!(size_of::<F>() == 0, "a tracer captures nothing") };
        // SAFETY: `F` has no bytes, and is the type of a closure that the macro wrote. That captures
        // nothing, so it has one value and no invariant.
        let tracer: F = unsafe { std::mem::zeroed() };
        tracer()
    }
}

/// Compiles only if a function and its twin have the same result.
pub fn agree<R, T>(_: R, _: Call<R, T>) {}

fn never() -> ! {
    unreachable!("a probe is never run")
}
