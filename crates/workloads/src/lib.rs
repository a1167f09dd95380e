//! Lanework's benchmark kernels, with their inputs and reference results.
//!
//! The `bench-kernels` program times them. `peers/run-peers` times the same kernels, written in OpenCL C, on
//! Intel's CPU runtime and on PoCL. [`Wgsl`] runs them, written in WGSL, through plain wgpu.

mod case;
pub mod extra;
pub mod kernels;
mod reference;
mod twin;
mod wgsl;
mod workload;

pub use case::{Case, Job, JobResult, Work, Wrong};
pub use wgsl::{Wgsl, WgslError};
pub use workload::{Size, Workload};
