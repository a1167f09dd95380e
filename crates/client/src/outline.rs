//! The names in a struct or an enum, without the types of its fields.

#![allow(missing_docs, reason = "only the macros and lowering name these")]

use std::cmp::Ordering;
use std::num::FpCategory;

/// A struct or an enum that device code can make and take apart.
#[diagnostic::on_unimplemented(
    message = "the type `{Self}` is not known to device code",
    label = "used in device code here",
    note = "put `#[derive(Data)]` on its definition, or `#[device]` if it holds references or closures"
)]
pub trait Outlined {
    /// Its outline.
    const OUTLINE: &'static Outline;

    /// The index of a value's variant.
    fn variant(value: &Self) -> usize;
}

/// What all specialisations of a struct or an enum have in common.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Outline {
    pub name: &'static str,
    pub is_enum: bool,
    /// The traits that it is known to derive.
    pub derives: &'static [&'static str],
    /// A struct has one.
    pub variants: &'static [Variant],
}

/// A variant of an enum, or all of a struct.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    pub name: &'static str,
    pub discriminant: i64,
    /// Unnamed fields are called by their numbers.
    pub fields: &'static [&'static str],
}

macro_rules! standard {
    ($($name:ident $(<$($parameter:ident),*>)? { $($variant:ident = $discriminant:literal $fields:tt),* })*) => {$(
        impl$(<$($parameter),*>)? Outlined for $name$(<$($parameter),*>)? {
            const OUTLINE: &'static Outline = &Outline {
                name: stringify!($name),
                is_enum: true,
                derives: &["Clone", "Debug", "PartialEq", "PartialOrd", "Ord"],
                variants: &[$(Variant {
                    name: stringify!($variant),
                    discriminant: $discriminant,
                    fields: &$fields,
                }),*],
            };

            fn variant(value: &Self) -> usize {
                let is_each = [$(matches!(value, Self::$variant { .. })),*];
                is_each.iter().take_while(|is| !**is).count()
            }
        }
    )*};
}

standard! {
    Option<T> { None = 0 [], Some = 1 ["0"] }
    Result<T, E> { Ok = 0 ["0"], Err = 1 ["0"] }
    Ordering { Less = -1 [], Equal = 0 [], Greater = 1 [] }
    FpCategory { Nan = 0 [], Infinite = 1 [], Zero = 2 [], Subnormal = 3 [], Normal = 4 [] }
}
