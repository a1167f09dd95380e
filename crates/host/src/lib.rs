//! What Lanework's CPU runtimes share.
//!
//! A code generator implements [`Backend`], which turns a lowered kernel into an [`Entry`] that follows the [`Abi`].
//! [`Host`] makes a runtime of one or two of them: it keeps the compiled kernels in memory and on disk, replaces quick
//! code with better, shares each launch's groups out among the worker threads, lends them scratch, and decodes their
//! faults.
//!
//! It serves Lanework's own runtimes alone, and may change in any release.

mod abi;
mod backend;
mod compiler;
mod faults;
mod grid;
mod image;
mod launch;
mod options;
mod pace;
mod pool;
mod routine;
mod runtime;
mod scratch;
mod threads;
mod upgrades;

#[doc(hidden)]
pub use abi::{Abi, Entry};
#[doc(hidden)]
pub use backend::{Backend, Code, Effort};
#[doc(hidden)]
pub use lanework_client::runtime::compile::Dump;
#[doc(hidden)]
pub use options::{CachePlace, Options};
#[doc(hidden)]
pub use runtime::Host;
