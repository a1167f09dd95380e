//! The types that have built-in methods.

use std::cmp::Ordering;
use std::ops::{Range, RangeInclusive};

use lanework_client::Element;
use lanework_ir::Scalar;

use super::Nothing;
use crate::atomic::Word;
use crate::lower::FAMILIES;
use crate::{Atomic, Item, View, ViewMut, ViewRef};

/// A type that has built-in methods, where `NAMED` says that one of any type has the name in question. `Form`,
/// which rustc infers, keeps the implementations apart.
///
/// A trait's method wins over a built-in one if it takes `self` in a way that Rust tries earlier. So a
/// probe calls the name on the two associated types, where a trait of the user's makes it ambiguous.
#[diagnostic::on_unimplemented(
    message = "this method of `{Self}` cannot be called from device code",
    label = "neither a built-in method nor a `#[device]` one",
    note = "put `#[device]` on the `impl` block and the trait that define it, or write it as a `#[device]` function"
)]
pub trait BuiltIn<const NAMED: bool, Form> {
    /// The type, if it has methods that take a reference.
    type ByValue;
    /// The type, if it has methods that take it by value or as a slice.
    type Borrowed: ?Sized;
}

macro_rules! built_in {
    ($([$($generics:tt)*] $ty:ty: $form:ty, $by_value:ty, $borrowed:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> BuiltIn<true, $form> for $ty {
            type ByValue = $by_value;
            type Borrowed = $borrowed;
        }
    )*};
}

built_in! {
    [T: Element] T: Scalar, Nothing, Self;
    [T: Iterator] T: Nothing, Nothing, Nothing;
    [T] [T]: (), Nothing, Self;
    [T, const N: usize] [T; N]: (), Self, Self;
    [T, const D: usize] View<T, D>: (), Self, Self;
    [T, const D: usize] ViewRef<'_, T, D>: (), Self, Self;
    [T, const D: usize] ViewMut<'_, T, D>: (), Self, Self;
    [const D: usize] Item<D>: (), Self, Self;
    [T: Word] Atomic<T>: (), Self, Self;
    [T] Option<T>: (), Self, Self;
    [T, E] Result<T, E>: (), Self, Self;
    [] Ordering: (), Self, Self;
    [] Range<f32>: (), Self, Self;
    [] Range<f64>: (), Self, Self;
    [] RangeInclusive<f32>: (), Self, Self;
    [] RangeInclusive<f64>: (), Self, Self;
}

/// Whether some type has a built-in method of this name.
pub const fn is_built_in(name: &str) -> bool {
    let (name, mut families) = (name.as_bytes(), FAMILIES);
    while let [family, other_families @ ..] = families {
        let mut names = family.names;
        while let [known, other_names @ ..] = names {
            if known.len() == name.len() && are_equal(known.as_bytes(), name) {
                return true;
            }
            names = other_names;
        }
        families = other_families;
    }
    false
}

const fn are_equal(one: &[u8], other: &[u8]) -> bool {
    match (one, other) {
        ([a, one @ ..], [b, other @ ..]) => *a == *b && are_equal(one, other),
        _ => one.len() == other.len(),
    }
}
