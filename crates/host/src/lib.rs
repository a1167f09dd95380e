//! What Lanework's CPU runtimes share.

mod abi;
mod backend;

pub use abi::{Abi, Entry};
pub use backend::{Backend, Code};
