//! What an array's type says of its elements, and what may stand beside it in an operation.

use lanework_client::{Element, Error, Result};
use lanework_ir::{Const, Op, Scalar, eval};
use lanework_lang::{Float, bf16, f16};

use crate::Array;

/// The element type of an [`Array`] that knows it only at run time.
#[derive(Clone, Copy, Debug)]
pub enum Dynamic {}

/// What an [`Array`] may hold: any [`Element`], or [`Dynamic`].
pub trait Kind: sealed::Kind + 'static {}

/// The [`Kind`]s that may be floats. A [`Dynamic`] array of another type gets an error where this is asked for.
pub trait FloatKind: Kind {}

/// The other side of an element-wise operation on an `Array<T>`: such an array, a reference to one, or a `T`.
///
/// Beside a [`Dynamic`] array any number will do. It is rounded to a float type, and must fit an integer type exactly.
pub trait Operand<T>: sealed::Operand<T> {}

mod sealed {
    use super::{Array, Dynamic, Scalar};

    pub trait Kind {
        const FIXED: Option<Scalar>;
    }

    pub trait Operand<T> {
        /// As an array on the device of `other`, which gives a number its type.
        fn beside(self, other: &Array<Dynamic>) -> Array<Dynamic>;
    }
}

impl<T: Element> sealed::Kind for T {
    const FIXED: Option<Scalar> = Some(T::SCALAR);
}

impl sealed::Kind for Dynamic {
    const FIXED: Option<Scalar> = None;
}

impl<T: sealed::Kind + 'static> Kind for T {}
impl<F: Float + 'static> FloatKind for F {}
impl FloatKind for Dynamic {}

impl<T: Kind> Operand<T> for Array<T> {}
impl<T: Kind> sealed::Operand<T> for Array<T> {
    fn beside(self, _: &Array<Dynamic>) -> Array<Dynamic> {
        self.into_dynamic()
    }
}

impl<T: Kind> Operand<T> for &Array<T> {}
impl<T: Kind> sealed::Operand<T> for &Array<T> {
    fn beside(self, _: &Array<Dynamic>) -> Array<Dynamic> {
        self.dynamic().clone()
    }
}

impl<T: Element> Operand<T> for T {}
impl<T: Element> sealed::Operand<T> for T {
    fn beside(self, other: &Array<Dynamic>) -> Array<Dynamic> {
        other.number(self.to_const())
    }
}

impl<S: Element> Operand<Dynamic> for S {}
impl<S: Element> sealed::Operand<Dynamic> for S {
    fn beside(self, other: &Array<Dynamic>) -> Array<Dynamic> {
        other.number(self.to_const())
    }
}

/// The type of 32 or 64 bits in which arithmetic on a type is done.
pub(crate) fn widened(scalar: Scalar) -> Scalar {
    match scalar {
        _ if scalar.bits() >= 32 => scalar,
        _ if scalar.is_float() => Scalar::F32,
        _ if scalar.is_signed() => Scalar::I32,
        _ => Scalar::U32,
    }
}

/// A number as another type: rounded for a float, and else the very same.
pub(crate) fn converted(number: Const, to: Scalar) -> Result<Const> {
    let from = number.scalar();
    let whole = match from.is_float() {
        true => Some(as_f64(number))
            .filter(|x| x.fract() == 0.0)
            .map(|x| x as i128),
        false => Some(number.to_int()),
    };
    let (least, greatest) = if to.is_int() { to.range() } else { (0, 1) };
    let same = match whole {
        _ if from == to => Some(number),
        _ if to.is_float() && from != Scalar::Bool => eval(Op::Cast, &[number], to),
        Some(whole) if !to.is_float() && (least..=greatest).contains(&whole) => {
            Some(Const::from_bits(to, whole as u64))
        }
        _ => None,
    };
    same.ok_or_else(|| {
        Error::operation(
            "a number beside an array",
            format!("{} is no `{to}`", crate::display::text(number, None)),
            "cast the array first",
        )
    })
}

/// A number, rounded to a float type.
#[lanework_lang::device]
pub(crate) fn float<F: Float>(number: f64) -> F {
    number as F
}

/// The value of a float.
pub(crate) fn as_f64(number: Const) -> f64 {
    match (number.scalar(), number.bits()) {
        (Scalar::F16, bits) => f16::from_bits(bits as u16).into(),
        (Scalar::BF16, bits) => bf16::from_bits(bits as u16).into(),
        (Scalar::F32, bits) => f32::from_bits(bits as u32).into(),
        (_, bits) => f64::from_bits(bits),
    }
}

/// The error of an operation that is not defined for a type.
pub(crate) fn unfit(operation: &str, element: Scalar) -> Error {
    let reason = format!("it is not defined for `{element}`");
    Error::operation(format!("`{operation}`"), reason, "cast the array first")
}
