//! How an operator leads to the code of a `#[device] impl`.

use lanework_client::Element;

use super::{Slot, Traced, never};

/// A type for each trait that `#[device] impl` can implement without a `#[device] trait`.
pub mod op {
    macro_rules! traits {
        ($($name:ident)*) => {$(
            #[doc = concat!("Stands for the trait `", stringify!($name), "`.")]
            #[derive(Debug)]
            pub struct $name;
        )*};
    }

    traits! {
        Add Sub Mul Div Rem BitAnd BitOr BitXor Shl Shr Neg Not Index IndexMut PartialEq From
        AddAssign SubAssign MulAssign DivAssign RemAssign BitAndAssign BitOrAssign BitXorAssign ShlAssign ShrAssign
    }
}

/// An operator that device code has. One with a single operand has it twice.
#[diagnostic::on_unimplemented(
    message = "device code lacks an operator that is needed here for `{Self}` and `{Right}`",
    note = "put `#[device]` on the operator's `impl`; for a type parameter, name the operator's trait among \
            its bounds or among the supertraits of a `#[device]` trait"
)]
pub trait Overload<Op, Right: ?Sized> {
    /// Its code, unless it is built in.
    fn trace() -> Option<Traced>;
}

#[diagnostic::do_not_recommend]
impl<Op, Left: Element, Right: Element> Overload<Op, Right> for Left {
    fn trace() -> Option<Traced> {
        None
    }
}

/// Two types, most often those of an operator's operands.
#[derive(Debug)]
pub struct Operands<Op, Left: ?Sized, Right: ?Sized>(pub Op, pub Slot<Left>, pub Slot<Right>);

impl<Op, Left: Overload<Op, Right> + ?Sized, Right: ?Sized> Operands<Op, Left, Right> {
    /// What gives the operator's code.
    pub fn overload(self) -> fn() -> Option<Traced> {
        Left::trace
    }
}

impl<Left: Primitive, Right: Primitive> Operands<(), Left, Right> {
    /// Whether both are numbers, and not type parameters.
    pub fn are_primitive(self) -> bool {
        true
    }
}

impl<Both: ?Sized> Operands<(), Both, Both> {
    /// Whether they are the same in every specialisation.
    pub fn are_same(self) -> bool {
        true
    }
}

/// The answers of [`Operands`] that are not the ones in question.
pub trait NotThese: Sized {
    /// They have no operator of the user's.
    fn overload(self) -> fn() -> Option<Traced> {
        || None
    }

    /// Their operator is a trait's.
    fn are_primitive(self) -> bool {
        false
    }

    /// They may differ.
    fn are_same(self) -> bool {
        false
    }
}

impl<Op, Left: ?Sized, Right: ?Sized> NotThese for Operands<Op, Left, Right> {}

/// A type that is written out, and not a type parameter.
pub trait Primitive {}

macro_rules! primitives {
    ($($primitive:ty)*) => {$(impl Primitive for $primitive {})*};
}

primitives!(bool u8 u16 u32 u64 usize i8 i16 i32 i64 isize f32 f64);

/// What `?` takes, and what a function with one returns.
#[diagnostic::on_unimplemented(
    message = "`?` does not work with `{Self}` here",
    note = "in device code it takes an `Option`, or a `Result` with the error type that the function returns"
)]
pub trait Try<Residual> {
    /// What `?` gives.
    type Output;
}

#[diagnostic::do_not_recommend]
impl<T> Try<()> for Option<T> {
    type Output = T;
}

#[diagnostic::do_not_recommend]
impl<T, E> Try<(E,)> for Result<T, E> {
    type Output = T;
}

/// Stands for the choice that `?` makes.
pub fn branch<T: Try<Residual>, Residual>(_: T) -> Result<T::Output, Residual> {
    never()
}

/// Stands for what `?` returns.
pub fn residual<T: Try<Residual>, Residual>(_: Residual) -> T {
    never()
}
