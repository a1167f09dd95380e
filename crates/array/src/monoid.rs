//! Ways to combine elements, for reductions and scans.

use std::ops::{Add, Mul};

use lanework_client::Element;
use lanework_lang::prelude::*;

/// An associative way to combine two values, with a value that changes nothing.
///
/// The monoid's own fields are compiled in, so each set of them gets a kernel of its own.
///
/// ```
/// # mod lanework { pub use {lanework_array as array, lanework_lang::*}; }
/// use lanework::array::{Array, Monoid};
/// use lanework::prelude::*;
///
/// #[derive(Clone, Copy, Data)]
/// struct Union;
///
/// #[device]
/// impl Monoid for Union {
///     type Value = u32;
///     const COMMUTES: bool = true;
///
///     fn identity(&self) -> u32 {
///         0
///     }
///
///     fn combine(&self, a: u32, b: u32) -> u32 {
///         a | b
///     }
/// }
///
/// # let device = lanework_client::Device::new(lanework_check::runtime()?);
/// let flags = Array::upload(&device, 3, &[1_u32, 4, 5])?;
/// assert_eq!(flags.reduce(.., Union)?.item()?, 5);
/// # Ok::<(), lanework_client::Error>(())
/// ```
#[device]
pub trait Monoid: Data + Copy + 'static {
    /// What it combines.
    type Value: Element;

    /// Whether the two sides of [`Monoid::combine`] may be exchanged, which is faster. Otherwise their order is kept.
    const COMMUTES: bool = false;

    /// The value that changes nothing.
    fn identity(&self) -> Self::Value;

    /// Combines a value with one that comes after it.
    fn combine(&self, a: Self::Value, b: Self::Value) -> Self::Value;
}

/// The types that [`widened`](crate::kind::widened) gives.
#[device]
pub(crate) trait Number:
    Element + PartialOrd + Add<Output = Self> + Mul<Output = Self>
{
    const ZERO: Self;
    const ONE: Self;
    const LEAST: Self;
    const GREATEST: Self;

    /// Whether it is a NaN, which a GPU's comparisons need not tell.
    fn is_missing(self) -> bool;

    /// The lesser, or a NaN if either is one.
    fn lesser(self, other: Self) -> Self;

    /// The greater, or a NaN if either is one.
    fn greater(self, other: Self) -> Self;
}

macro_rules! integers {
    ($($integer:ident)*) => {$(
        #[device]
        impl Number for $integer {
            const ZERO: Self = 0;
            const ONE: Self = 1;
            const LEAST: Self = $integer::MIN;
            const GREATEST: Self = $integer::MAX;

            fn is_missing(self) -> bool {
                false
            }

            fn lesser(self, other: Self) -> Self {
                self.min(other)
            }

            fn greater(self, other: Self) -> Self {
                self.max(other)
            }
        }
    )*};
}

macro_rules! floats {
    ($($float:ident)*) => {$(
        #[device]
        impl Number for $float {
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const LEAST: Self = $float::NEG_INFINITY;
            const GREATEST: Self = $float::INFINITY;

            fn is_missing(self) -> bool {
                self.is_nan()
            }

            fn lesser(self, other: Self) -> Self {
                if self.is_nan() | (!other.is_nan() & (self < other)) { self } else { other }
            }

            fn greater(self, other: Self) -> Self {
                if self.is_nan() | (!other.is_nan() & (self > other)) { self } else { other }
            }
        }
    )*};
}

integers!(i32 u32 i64 u64);
floats!(f32 f64);

/// The library's own monoids.
#[derive(Clone, Copy, Data, PartialEq)]
pub(crate) enum Combiner {
    Sum,
    Product,
    Min,
    Max,
}

/// One of them on a type.
#[derive(Clone, Copy, Data)]
pub(crate) struct BuiltIn<T> {
    combiner: Combiner,
    identity: T,
}

impl<T: Number> BuiltIn<T> {
    pub(crate) fn new(combiner: Combiner) -> Self {
        let identity = match combiner {
            Combiner::Sum => T::ZERO,
            Combiner::Product => T::ONE,
            Combiner::Min => T::GREATEST,
            Combiner::Max => T::LEAST,
        };
        Self { combiner, identity }
    }
}

#[device]
impl<T: Number> Monoid for BuiltIn<T> {
    type Value = T;

    const COMMUTES: bool = true;

    fn identity(&self) -> T {
        self.identity
    }

    fn combine(&self, a: T, b: T) -> T {
        match self.combiner {
            Combiner::Sum => a + b,
            Combiner::Product => a * b,
            Combiner::Min => a.lesser(b),
            Combiner::Max => a.greater(b),
        }
    }
}
