//! The types that memory holds.
//!
//! Each trait has a parameter `Form`, which rustc infers. It only keeps the implementation for all
//! [`Data`] from overlapping with that for atomics.

use lanework_client::{Data, Kind};

use crate::atomic::{Atomic, Word};

/// The type of an element of a buffer.
#[diagnostic::on_unimplemented(
    message = "device memory cannot hold `{Self}`",
    note = "it holds atomics and `Data`: put `#[derive(Data)]` on a struct or an enum"
)]
pub trait Stored<Form> {
    /// Its structure.
    fn kind() -> Kind;
}

#[diagnostic::do_not_recommend]
impl<T: Data> Stored<Kind> for T {
    fn kind() -> Kind {
        <T as Data>::kind()
    }
}

impl<T: Word> Stored<()> for Atomic<T> {
    fn kind() -> Kind {
        Kind::Scalar(T::SCALAR)
    }
}

/// A type that `shared!` takes.
#[diagnostic::on_unimplemented(
    message = "shared memory cannot hold `{Self}`",
    note = "it holds atomics, arrays of them, and `Data`: put `#[derive(Data)]` on a struct or an enum"
)]
pub trait Shared<Form> {
    /// Its structure.
    fn kind() -> Kind;

    /// What it starts as.
    fn zeroed() -> Self;
}

/// An atomic, or nested arrays of one.
pub trait Atomics {
    /// [`Shared::kind`]
    fn kind() -> Kind;

    /// [`Shared::zeroed`]
    fn zeroed() -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Data> Shared<Kind> for T {
    fn kind() -> Kind {
        <T as Data>::kind()
    }

    fn zeroed() -> Self {
        T::take(&mut || 0)
    }
}

#[diagnostic::do_not_recommend]
impl<T: Atomics> Shared<()> for T {
    fn kind() -> Kind {
        <T as Atomics>::kind()
    }

    fn zeroed() -> Self {
        <T as Atomics>::zeroed()
    }
}

impl<T: Word> Atomics for Atomic<T> {
    fn kind() -> Kind {
        Kind::Scalar(T::SCALAR)
    }

    fn zeroed() -> Self {
        Self::new(T::take(&mut || 0))
    }
}

impl<T: Atomics, const N: usize> Atomics for [T; N] {
    fn kind() -> Kind {
        Kind::Array(Box::new(<T as Atomics>::kind()), N)
    }

    fn zeroed() -> Self {
        std::array::from_fn(|_| <T as Atomics>::zeroed())
    }
}
