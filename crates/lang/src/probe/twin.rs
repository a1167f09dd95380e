//! How a call leads to the code of a `#[device]` function.
//!
//! Each function has a *twin*, which takes the function's arguments as a tuple and whose result has a type that
//! can give the tree. A probe makes the real call, and then calls the twin with values of the same types.

use std::any::type_name_of_val;
use std::marker::PhantomData;

use super::{Slot, Traced, never};

/// What a twin returns. `R` is a [`Slot`] of the function's result, or [`Anything`], and `T` is its
/// [`Tracer`]. The last two are as in [`BuiltIn`](super::BuiltIn).
#[derive(Debug)]
pub struct Twin<R, T, ByValue = Nothing, Borrowed: ?Sized = Nothing>(
    PhantomData<(R, T, ByValue, Borrowed)>,
);

impl<R, T: Fn() -> Target + Copy, ByValue, Borrowed: ?Sized> Twin<R, T, ByValue, Borrowed> {
    /// Catches the type of a tracer.
    pub fn new(_: T) -> Self {
        Self(PhantomData)
    }
}

impl<R, T, ByValue, Borrowed: ?Sized> Twin<R, T, ByValue, Borrowed> {
    /// Compiles only if the twin has the result of the real call, which can decide generic arguments.
    pub fn gives<Real>(self, _: Slot<Real>) -> Self
    where
        R: Gives<Real>,
    {
        self
    }

    /// Puts the tracer in a slot, and gives the types on which no trait may have the method's name.
    pub fn caught(self, _: Slot<T>) -> (Slot<ByValue>, Slot<Borrowed>) {
        never()
    }
}

/// The result of a twin that cannot name its function's.
#[derive(Debug)]
pub struct Anything;

/// A type without methods.
#[derive(Debug)]
pub struct Nothing;

/// The result of a twin that agrees with that of the real call.
#[diagnostic::on_unimplemented(
    message = "this calls a function without `#[device]`, which hides one that has it",
    note = "add `#[device]` to it, or rename it"
)]
pub trait Gives<Real> {}

#[diagnostic::do_not_recommend]
impl<Real> Gives<Real> for Slot<Real> {}
#[diagnostic::do_not_recommend]
impl<Real> Gives<Real> for Anything {}

/// What a call leads to.
#[derive(Debug)]
pub enum Target {
    /// No twin has the name.
    BuiltIn,
    /// A free function, or one of an inherent `impl`.
    Function(Traced),
    /// A trait's function.
    OfTrait(Traced, Shadow),
    /// A trait's function for the type of this name, whose `impl` lacks `#[device]`.
    PlainImpl(&'static str),
}

/// Whether a type has an inherent function with the name of a trait's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shadow {
    /// It has none.
    No,
    /// It has one.
    Yes,
    /// The trait is implemented for a type parameter.
    Perhaps,
}

impl Target {
    /// A trait's function for `T`, given what the `impl` says of its name.
    pub fn of_trait<T: ?Sized>(traced: Option<Traced>, shadow: Option<Shadow>) -> Self {
        match traced.zip(shadow) {
            Some((traced, shadow)) => Self::OfTrait(traced, shadow),
            None => Self::PlainImpl(std::any::type_name::<T>()),
        }
    }
}

/// Whether a function is no trait's.
pub fn is_inherent<F>(function: &F) -> bool {
    !type_name_of_val(function).starts_with('<')
}

/// A closure without bytes that gives a [`Target`].
pub trait Tracer: Copy {
    /// Calls it, from its type alone.
    fn trace() -> Target;
}

impl<F: Fn() -> Target + Copy> Tracer for F {
    fn trace() -> Target {
        const { assert!(size_of::<F>() == 0, "a tracer captures only slots") };
        // SAFETY: `F` has no bytes, and is the type of a closure that the macro wrote. That captures
        // only slots, so it has one value and no invariant.
        let tracer: F = unsafe { std::mem::zeroed() };
        tracer()
    }
}

/// The tracer of what is built in.
#[derive(Clone, Copy, Debug)]
pub struct NoTwin;

impl Tracer for NoTwin {
    fn trace() -> Target {
        Target::BuiltIn
    }
}

/// Stands for a free function that has no twin.
#[derive(Debug)]
pub struct Plain;

impl Plain {
    /// Stands for the twin, and never compiles.
    pub fn __device<Arguments: DeviceFunction>(_: Arguments) -> Twin<Anything, NoTwin> {
        never()
    }
}

/// Stands for a free function without a twin that has the name of a built-in one.
#[derive(Debug)]
pub struct Standard;

impl Standard {
    /// Stands for the twin.
    pub fn __device<Arguments>(_: Arguments) -> Twin<Anything, NoTwin> {
        never()
    }
}

/// Says why a free function without a twin cannot be called.
#[diagnostic::on_unimplemented(
    message = "this function cannot be called from device code",
    label = "not a `#[device]` function",
    note = "add `#[device]` to its definition"
)]
pub trait DeviceFunction {
    /// The struct that would hold the twin.
    type Owner;
}

/// Catches the type before the `::` of a path, whose generic arguments may be left out.
pub trait Owner {
    /// The slot of the type.
    fn __lanework_slot() -> Slot<Self> {
        Slot::new()
    }
}

impl<T: ?Sized> Owner for T {}

/// A function whose path is used as a value.
#[diagnostic::on_unimplemented(
    message = "device code cannot pass this by its name",
    note = "write a closure that calls it, or name a constant in capitals"
)]
pub trait Callable<Arguments, R> {}

macro_rules! callable {
    ($(($($argument:ident)*))*) => {$(
        #[diagnostic::do_not_recommend]
        impl<F: FnOnce($($argument),*) -> R, R, $($argument),*> Callable<($($argument,)*), R> for F {}
    )*};
}

callable!(() (A) (A B) (A B C) (A B C D) (A B C D E));

impl<F> Slot<F> {
    /// Catches a function's result, and stands for its arguments.
    pub fn arguments<Arguments, R>(self, _: Slot<R>) -> Arguments
    where
        F: Callable<Arguments, R>,
    {
        never()
    }
}

/// Chooses the code for a name that is no `#[device]` trait. Such a trait has a macro of its own name, which
/// chooses the other.
#[doc(hidden)]
#[macro_export]
macro_rules! __no_device_trait {
    (choose { $($of_trait:tt)* } { $($other:tt)* }) => { $($other)* };
}

/// The [`Shadow`] of the function `$name` in an `impl` of a trait, given the names of the trait's functions without
/// and with generic parameters.
#[doc(hidden)]
#[macro_export]
macro_rules! __shadow {
    // In a module of its own no other trait is in scope, whose functions would be ambiguous.
    ($name:ident for $ty:ty; [$($simple:ident)*] [$($generic:ident)*]) => {{
        #[no_implicit_prelude]
        mod alone {
            pub(super) struct Key;
            pub(super) trait Leads { type To: ?::core::marker::Sized; }
            trait Absent { $(fn $simple() {})* $(fn $generic() {})* }
            impl<T: ?::core::marker::Sized> Absent for T {}
            type To = <Key as Leads>::To;

            pub(super) fn has(name: &str) -> bool {
                $((name == ::core::stringify!($simple) && $crate::__private::is_inherent(&To::$simple)) ||)*
                $((name == ::core::stringify!($generic) && $crate::__private::is_inherent(&To::$generic)) ||)*
                false
            }
        }
        impl alone::Leads for alone::Key { type To = $ty; }
        if alone::has($name) { $crate::__private::Shadow::Yes } else { $crate::__private::Shadow::No }
    }};
    // A module cannot name the parameters of a generic `impl`.
    ($name:ident; [$($simple:ident)*] [$($generic:ident)*]) => {
        if $(($name == ::core::stringify!($simple) && $crate::__private::is_inherent(&Self::$simple)) ||)* false {
            $crate::__private::Shadow::Yes
        } else {
            $crate::__private::Shadow::No
        }
    };
}
