//! The types whose values pass between the host and a device.

use std::borrow::Cow;
use std::ops::Range;
use std::pin::Pin;

use half::{bf16, f16};
use lanework_ir::{Const, Scalar};

use crate::element::Encoding;
use crate::{Element, Outline, Outlined, RawBuffer, Result};

/// A type that buffers and shared memory can hold, and that a kernel can take by value or as a constant.
///
/// Numbers and `bool` have it, and so do tuples, arrays and `Option`s of such types. `#[derive(Data)]` gives it to a
/// struct or an enum, together with [`ToDevice`](crate::ToDevice).
///
/// ```
/// # mod lanework { pub use lanework_lang::*; }
/// use lanework::prelude::*;
///
/// #[derive(Clone, Copy, Debug, PartialEq, Data)]
/// struct Hit {
///     distance: f32,
///     target: Option<u32>,
/// }
///
/// # let device = lanework_client::Device::new(lanework_check::runtime()?);
/// let hits = [Hit { distance: 2.5, target: Some(7) }];
/// assert_eq!(device.upload(&hits)?.to_vec()?, hits);
/// # Ok::<(), lanework_client::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "a value of type `{Self}` cannot pass between the host and a device",
    label = "this is no number or `bool`, and does not derive `Data`",
    note = "put `#[derive(Data)]` on a struct or an enum of numbers, `bool`s, tuples, arrays and `Option`s"
)]
pub trait Data: Sized + Send + Sync + 'static {
    #[doc(hidden)]
    fn kind() -> Kind;

    /// Gives the scalars of a value, in the order that [`Kind`] describes.
    #[doc(hidden)]
    fn put(value: &Self, to: &mut impl FnMut(Const));

    /// Gives a zero for each scalar.
    #[doc(hidden)]
    fn put_zeros(to: &mut impl FnMut(Const));

    /// Makes a value from the bits of its scalars. Any bits will do.
    #[doc(hidden)]
    fn take(from: &mut impl FnMut() -> u64) -> Self;

    /// How a buffer holds the type, if it is one scalar and so needs no planes.
    #[doc(hidden)]
    fn plain() -> Option<Plain<Self>> {
        None
    }
}

/// The structure of a [`Data`] type.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Scalar(Scalar),
    Tuple(Vec<Kind>),
    Array(Box<Kind>, usize),
    Struct(Record),
    /// Each variant with its discriminant. The scalars are the variant's index as a `u32`, and then the fields of every
    /// variant, of which those of the others are zero.
    Enum(Vec<(i64, Record)>),
}

/// A struct, or a variant of an enum.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Record {
    /// The struct, or the enum of the variant.
    pub outline: &'static Outline,
    pub name: &'static str,
    /// Unnamed fields are called by their numbers.
    pub fields: Vec<(&'static str, Kind)>,
}

/// The ways in and out of a buffer of an [`Element`].
#[doc(hidden)]
#[derive(Debug)]
pub struct Plain<T> {
    pub(crate) scalar: Scalar,
    pub(crate) encode: fn(&[T]) -> Cow<'_, [u8]>,
    /// Starts to read a range of the elements, or all.
    pub(crate) fetch: fn(&RawBuffer, Option<Range<usize>>) -> Fetch<T>,
}

pub(crate) type Fetch<T> = Pin<Box<dyn Future<Output = Result<Vec<T>>> + Send>>;

impl Kind {
    /// Calls `visit` with the type of each scalar and how often the arrays around repeat it.
    pub fn for_each_leaf(&self, times: u64, visit: &mut dyn FnMut(Scalar, u64)) {
        let mut record = |record: &Record| {
            (record.fields.iter()).for_each(|(_, kind)| kind.for_each_leaf(times, visit));
        };
        match self {
            Self::Scalar(scalar) => visit(*scalar, times),
            Self::Tuple(parts) => (parts.iter()).for_each(|part| part.for_each_leaf(times, visit)),
            Self::Array(_, 0) => {}
            Self::Array(element, length) => {
                element.for_each_leaf(times.saturating_mul(*length as u64), visit);
            }
            Self::Struct(fields) => record(fields),
            Self::Enum(variants) => {
                variants.iter().for_each(|(_, variant)| record(variant));
                visit(Scalar::U32, times);
            }
        }
    }
}

macro_rules! scalars {
    ($($rust:ty: $bits:ident => $value:expr;)*) => {$(
        impl Data for $rust {
            fn kind() -> Kind {
                Kind::Scalar(Self::SCALAR)
            }

            #[inline]
            fn put(value: &Self, to: &mut impl FnMut(Const)) {
                to(value.to_const());
            }

            #[inline]
            fn put_zeros(to: &mut impl FnMut(Const)) {
                to(Const::zero(Self::SCALAR));
            }

            #[inline]
            fn take(from: &mut impl FnMut() -> u64) -> Self {
                let $bits = from();
                $value
            }

            fn plain() -> Option<Plain<Self>> {
                Some(Plain {
                    scalar: Self::SCALAR,
                    encode: Self::encode_slice,
                    fetch: |raw, range| match range {
                        Some(range) => Box::pin(raw.fetch_range(range)),
                        None => Box::pin(raw.fetch()),
                    },
                })
            }
        }
    )*};
}

scalars! {
    bool: bits => bits != 0;
    i8: bits => bits as Self;
    i16: bits => bits as Self;
    i32: bits => bits as Self;
    i64: bits => bits as Self;
    isize: bits => bits as Self;
    u8: bits => bits as Self;
    u16: bits => bits as Self;
    u32: bits => bits as Self;
    u64: bits => bits;
    usize: bits => bits as Self;
    f16: bits => Self::from_bits(bits as u16);
    bf16: bits => Self::from_bits(bits as u16);
    f32: bits => Self::from_bits(bits as u32);
    f64: bits => Self::from_bits(bits);
}

impl<T: Data, const N: usize> Data for [T; N] {
    fn kind() -> Kind {
        Kind::Array(Box::new(T::kind()), N)
    }

    fn put(value: &Self, to: &mut impl FnMut(Const)) {
        value.iter().for_each(|element| T::put(element, to));
    }

    fn put_zeros(to: &mut impl FnMut(Const)) {
        (0..N).for_each(|_| T::put_zeros(to));
    }

    fn take(from: &mut impl FnMut() -> u64) -> Self {
        std::array::from_fn(|_| T::take(from))
    }
}

impl<T: Data> Data for Option<T> {
    fn kind() -> Kind {
        let variant = |name, fields| Record {
            outline: Self::OUTLINE,
            name,
            fields,
        };
        Kind::Enum(vec![
            (0, variant("None", Vec::new())),
            (1, variant("Some", vec![("0", T::kind())])),
        ])
    }

    fn put(value: &Self, to: &mut impl FnMut(Const)) {
        to(u32::from(value.is_some()).into());
        match value {
            Some(some) => T::put(some, to),
            None => T::put_zeros(to),
        }
    }

    fn put_zeros(to: &mut impl FnMut(Const)) {
        <(u32, T)>::put_zeros(to);
    }

    fn take(from: &mut impl FnMut() -> u64) -> Self {
        let (variant, some) = <(u32, T)>::take(from);
        (variant != 0).then_some(some)
    }
}

/// Implements [`Data`] for the tuple of the fields in brackets, and for each that goes on with some of the rest.
macro_rules! tuples {
    ([$($index:tt $part:ident)*] $($next:tt $name:ident $($rest:tt)*)?) => {
        #[allow(unused_variables, clippy::unused_unit, reason = "`()` has no fields")]
        impl<$($part: Data),*> Data for ($($part,)*) {
            fn kind() -> Kind {
                Kind::Tuple(vec![$($part::kind()),*])
            }

            fn put(value: &Self, to: &mut impl FnMut(Const)) {
                $($part::put(&value.$index, to);)*
            }

            fn put_zeros(to: &mut impl FnMut(Const)) {
                $($part::put_zeros(to);)*
            }

            fn take(from: &mut impl FnMut() -> u64) -> Self {
                ($($part::take(from),)*)
            }
        }

        tuples!(@more [$($index $part)*] $($next $name $($rest)*)?);
    };
    (@more [$($done:tt)*]) => {};
    (@more [$($done:tt)*] $next:tt $name:ident $($rest:tt)*) => {
        tuples!([$($done)* $next $name] $($rest)*);
    };
}

tuples!([] 0 T0 1 T1 2 T2 3 T3 4 T4 5 T5 6 T6 7 T7 8 T8 9 T9 10 T10 11 T11);
