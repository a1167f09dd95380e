//! Lanework's benchmark kernels, with their inputs and reference results.
//!
//! The `bench-kernels` program times them. `peers/run-peers` times the same kernels, written in OpenCL C, on
//! Intel's CPU runtime and on PoCL.

mod case;
pub mod kernels;
mod reference;
mod workload;

pub use case::{Case, Job, Wrong};
pub use workload::{Size, Workload};
