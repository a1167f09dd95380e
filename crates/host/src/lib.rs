//! What Lanework's CPU runtimes share.
//!
//! A code generator implements [`Backend`], which turns a lowered kernel into an [`Entry`] that follows the [`Abi`].
//! [`Host`] makes a runtime of it: it keeps the compiled kernels, shares each launch's groups out among the
//! worker threads, lends them scratch, and decodes their faults.
//!
//! The crate serves Lanework's own runtimes. Its ABI may change in any release.

mod abi;
mod backend;
mod pool;
mod program;
mod runtime;
mod scratch;
mod threads;

pub use abi::{Abi, Entry};
pub use backend::{Backend, Code, Effort};
pub use lanework_client::runtime::compile::Dump;
pub use runtime::Host;
