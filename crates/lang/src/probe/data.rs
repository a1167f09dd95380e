//! The types whose values pass from the host to device code, and those that memory holds.
//!
//! Each trait has a parameter `Form`, which rustc infers. It only keeps the implementation for every
//! [`Element`] from overlapping with the others.

use lanework_client::Element;
use lanework_ir::{Const, Scalar};

use crate::atomic::{Atomic, Word};
use crate::number::Number;

/// A value from the host.
#[derive(Clone, Debug)]
pub enum Datum {
    /// A number or a `bool`.
    Scalar(Const),
    /// A tuple.
    Record(Vec<Datum>),
    /// An array.
    Array(Vec<Datum>),
}

/// The type of a constant, or of a parameter that is passed by value.
#[diagnostic::on_unimplemented(
    message = "a value of type `{Self}` cannot be used in device code",
    note = "device code has numbers to 64 bits, `bool`, and tuples and arrays of them"
)]
pub trait Data<Form> {
    /// The value whose every scalar is zero.
    fn zero() -> Datum;

    /// Visits the scalars in order.
    fn for_each_scalar(&self, visit: &mut dyn FnMut(Const));
}

impl Datum {
    pub(crate) fn of<T: Data<Form>, Form>(value: &T) -> Self {
        let (mut datum, mut scalars) = (T::zero(), Vec::new());
        value.for_each_scalar(&mut |scalar| scalars.push(scalar));
        datum.fill(&mut scalars.into_iter());
        datum
    }

    fn fill(&mut self, scalars: &mut impl Iterator<Item = Const>) {
        match self {
            Self::Scalar(scalar) => *scalar = scalars.next().unwrap_or(*scalar),
            Self::Record(parts) | Self::Array(parts) => {
                parts.iter_mut().for_each(|part| part.fill(scalars))
            }
        }
    }
}

#[diagnostic::do_not_recommend]
impl<T: Element> Data<Scalar> for T {
    fn zero() -> Datum {
        Datum::Scalar(Const::zero(T::SCALAR))
    }

    fn for_each_scalar(&self, visit: &mut dyn FnMut(Const)) {
        visit(self.to_const());
    }
}

impl<T: Data<Form>, Form, const N: usize> Data<[Form; 1]> for [T; N] {
    fn zero() -> Datum {
        Datum::Array(vec![T::zero(); N])
    }

    fn for_each_scalar(&self, visit: &mut dyn FnMut(Const)) {
        self.iter()
            .for_each(|element| element.for_each_scalar(visit));
    }
}

macro_rules! tuples {
    ($(($($field:tt $part:ident $form:ident),*))*) => {$(
        impl<$($part: Data<$form>, $form),*> Data<($($form,)*)> for ($($part,)*) {
            fn zero() -> Datum {
                Datum::Record(vec![$($part::zero()),*])
            }

            fn for_each_scalar(&self, visit: &mut dyn FnMut(Const)) {
                $(self.$field.for_each_scalar(visit);)*
            }
        }
    )*};
}

tuples! {
    (0 A FormA)
    (0 A FormA, 1 B FormB)
    (0 A FormA, 1 B FormB, 2 C FormC)
    (0 A FormA, 1 B FormB, 2 C FormC, 3 D FormD)
    (0 A FormA, 1 B FormB, 2 C FormC, 3 D FormD, 4 E FormE)
    (0 A FormA, 1 B FormB, 2 C FormC, 3 D FormD, 4 E FormE, 5 F FormF)
}

/// The type of an element of a buffer or of shared memory.
#[diagnostic::on_unimplemented(
    message = "device memory cannot hold `{Self}`",
    note = "it holds numbers to 64 bits, `bool`s and atomics"
)]
pub trait Stored<Form> {
    /// Its type in the IR.
    const ELEMENT: Scalar;
}

#[diagnostic::do_not_recommend]
impl<T: Element> Stored<Scalar> for T {
    const ELEMENT: Scalar = T::SCALAR;
}

impl<T: Word> Stored<()> for Atomic<T> {
    const ELEMENT: Scalar = T::SCALAR;
}

/// A type that `shared!` takes.
#[diagnostic::on_unimplemented(
    message = "shared memory cannot hold `{Self}`",
    note = "it holds numbers to 64 bits, `bool`s and atomics, and arrays of them"
)]
pub trait Shared<Form> {
    /// Adds the length of each axis to `shape`, and gives the type of the elements.
    fn describe(shape: &mut Vec<u64>) -> Scalar;

    /// What it starts as.
    fn zeroed() -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Element> Shared<Scalar> for T {
    fn describe(_: &mut Vec<u64>) -> Scalar {
        T::SCALAR
    }

    fn zeroed() -> Self {
        let mut values = Vec::new();
        T::decode_into(&[0; 8], &mut values);
        values[0]
    }
}

impl<T: Word> Shared<()> for Atomic<T> {
    fn describe(_: &mut Vec<u64>) -> Scalar {
        T::SCALAR
    }

    fn zeroed() -> Self {
        Self::new(Number::of_const(Const::zero(T::SCALAR)))
    }
}

impl<T: Shared<Form>, Form, const N: usize> Shared<[Form; 1]> for [T; N] {
    fn describe(shape: &mut Vec<u64>) -> Scalar {
        shape.push(N as u64);
        T::describe(shape)
    }

    fn zeroed() -> Self {
        std::array::from_fn(|_| T::zeroed())
    }
}
