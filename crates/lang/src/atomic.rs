//! Elements that many items may update at once.

use std::cell::Cell;

use lanework_ir::BinaryOp;

use crate::number::{Integer, Number, apply};

/// An element of a buffer or of shared memory that many items may update at once. `T` is a 32- or 64-bit
/// integer or float.
///
/// Each method is indivisible, and orders nothing else: use a barrier for that. Those that update give the
/// value from before. The host passes a `&mut Buffer<T>` for a slice of atomics.
///
/// ```
/// # mod lanework { pub use lanework_lang::*; }
/// use lanework::prelude::*;
///
/// #[kernel]
/// fn histogram(at: Item, bins: &mut [Atomic<u32>], bytes: &[u8]) {
///     bins[bytes[at] as usize].fetch_add(1);
/// }
/// ```
#[derive(Debug)]
pub struct Atomic<T: Word>(Cell<T>);

/// A type that an [`Atomic`] can hold.
#[diagnostic::on_unimplemented(
    message = "there is no `Atomic<{Self}>`",
    note = "atomics hold 32- and 64-bit integers and floats"
)]
pub trait Word: Number {}

impl Word for u32 {}
impl Word for i32 {}
impl Word for u64 {}
impl Word for i64 {}
impl Word for usize {}
impl Word for isize {}
impl Word for f32 {}
impl Word for f64 {}

impl<T: Word> Atomic<T> {
    /// An atomic on the host, for calling a `#[device]` function as plain Rust.
    pub fn new(value: T) -> Self {
        Self(Cell::new(value))
    }

    /// The value.
    pub fn load(&self) -> T {
        self.0.get()
    }

    /// Replaces the value.
    pub fn store(&self, value: T) {
        self.0.set(value);
    }

    /// Replaces the value, and gives the old one.
    pub fn swap(&self, value: T) -> T {
        self.0.replace(value)
    }

    /// Adds. Integers wrap.
    pub fn fetch_add(&self, value: T) -> T {
        self.update(BinaryOp::Add, value)
    }

    /// Subtracts. Integers wrap.
    pub fn fetch_sub(&self, value: T) -> T {
        self.update(BinaryOp::Sub, value)
    }

    /// Keeps the lesser. Floats skip a NaN, and −0 is less than +0.
    pub fn fetch_min(&self, value: T) -> T {
        self.update(BinaryOp::Min, value)
    }

    /// Keeps the greater. Floats skip a NaN, and +0 is greater than −0.
    pub fn fetch_max(&self, value: T) -> T {
        self.update(BinaryOp::Max, value)
    }

    /// Stores `new` if the value has the bits of `current`. It gives the value from before, as `Ok` if it did.
    ///
    /// It never fails for no reason. Do not make a lock of it: an item that waits for another may wait for ever.
    ///
    /// ```
    /// # mod lanework { pub use lanework_lang::*; }
    /// use lanework::prelude::*;
    ///
    /// #[device]
    /// fn multiply(cell: &Atomic<f32>, factor: f32) {
    ///     let mut old = cell.load();
    ///     while let Err(seen) = cell.compare_exchange(old, old * factor) {
    ///         old = seen;
    ///     }
    /// }
    /// ```
    pub fn compare_exchange(&self, current: T, new: T) -> Result<T, T> {
        match self.load() {
            old if old.to_const() == current.to_const() => Ok(self.swap(new)),
            old => Err(old),
        }
    }

    fn update(&self, op: BinaryOp, value: T) -> T {
        self.swap(apply(op, self.load(), value))
    }
}

impl<T: Word + Integer> Atomic<T> {
    /// Bitwise and.
    pub fn fetch_and(&self, value: T) -> T {
        self.update(BinaryOp::And, value)
    }

    /// Bitwise or.
    pub fn fetch_or(&self, value: T) -> T {
        self.update(BinaryOp::Or, value)
    }

    /// Bitwise exclusive or.
    pub fn fetch_xor(&self, value: T) -> T {
        self.update(BinaryOp::Xor, value)
    }
}
