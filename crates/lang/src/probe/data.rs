//! The types that memory holds.
//!
//! Each trait has a parameter `Form`, which rustc infers. It only keeps the implementation for every
//! [`Element`] from overlapping with the others.

use lanework_client::Element;
use lanework_ir::{Const, Scalar};

use crate::atomic::{Atomic, Word};
use crate::number::Number;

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
