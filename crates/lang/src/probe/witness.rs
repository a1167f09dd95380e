//! Bounds that hold only where a name means what the tree takes it to mean.

use std::iter::{Rev, StepBy};
use std::ops::{Range, RangeInclusive};

use super::Slot;
use crate::atomic::Word;
use crate::number::{Integer, Number};
use crate::tree::{
    AtomicMethod, BitsMethod, FloatMethod, IntegerMethod, ItemMethod, NumberMethod, RangeMethod,
    SliceMethod, ViewMethod,
};
use crate::{Atomic, Float, Item, View};

/// A type whose methods with the names of `Family` are the built-in ones. A type parameter with a method of
/// the same name from some other trait is no such type. `Form` counts the references around the type.
#[diagnostic::on_unimplemented(
    message = "this method of `{Self}` is not supported in device code",
    note = "write it as a `#[device]` function, or give a type parameter the bound `Float`"
)]
pub trait Has<Family, Form> {}

impl<T: Has<Family, Form> + ?Sized, Family, Form> Has<Family, (Form,)> for &T {}
impl<T: Has<Family, Form> + ?Sized, Family, Form> Has<Family, (Form,)> for &mut T {}

#[diagnostic::do_not_recommend]
impl<T: Number> Has<NumberMethod, ()> for T {}
#[diagnostic::do_not_recommend]
impl<T: Float> Has<FloatMethod, ()> for T {}
#[diagnostic::do_not_recommend]
impl<T: Integer> Has<IntegerMethod, ()> for T {}
impl Has<BitsMethod, ()> for f32 {}
impl Has<BitsMethod, ()> for f64 {}
impl<T> Has<SliceMethod, ()> for [T] {}
impl<T, const N: usize> Has<SliceMethod, ()> for [T; N] {}
impl<T, const D: usize> Has<ViewMethod, ()> for View<T, D> {}
impl<const D: usize> Has<ItemMethod, ()> for Item<D> {}
impl<T: Word> Has<AtomicMethod, ()> for Atomic<T> {}
impl<T> Has<RangeMethod, ()> for Range<T> {}
impl<T> Has<RangeMethod, ()> for RangeInclusive<T> {}
impl<T: Has<RangeMethod, ()>> Has<RangeMethod, ()> for Rev<T> {}
impl<T: Has<RangeMethod, ()>> Has<RangeMethod, ()> for StepBy<T> {}

/// Stands for a function that has no twin.
#[derive(Debug)]
pub struct Plain;

/// Has no implementation: it is there for its message.
#[diagnostic::on_unimplemented(
    message = "this function cannot be called from device code",
    label = "not a `#[device]` function",
    note = "add `#[device]` to its definition"
)]
pub trait DeviceFunction {
    /// The struct that would hold the twin.
    type Owner;
}

/// The two sides of an operator such as `+=`.
#[derive(Debug)]
pub struct Operands<Left, Right>(pub Slot<Left>, pub Slot<Right>);

/// A type that is written out, and not a type parameter.
pub trait Primitive {}

macro_rules! primitives {
    ($($primitive:ty)*) => {$(impl Primitive for $primitive {})*};
}

primitives!(bool u8 u16 u32 u64 usize i8 i16 i32 i64 isize f32 f64);

impl<Left: Primitive, Right: Primitive> Operands<Left, Right> {
    /// Chosen where the bounds hold.
    pub fn are_primitive(self) -> bool {
        true
    }
}

/// The fallback for [`Operands::are_primitive`].
pub trait Overloaded: Sized {
    /// Chosen where the operator is a trait's.
    fn are_primitive(self) -> bool {
        false
    }
}

impl<Left, Right> Overloaded for Operands<Left, Right> {}
