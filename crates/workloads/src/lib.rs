//! Lanework's benchmark kernels, with their inputs and reference results.
//!
//! The `bench-kernels` program times them. A [`harness::Worker`] runs the same kernels, written in OpenCL C, on
//! Intel's CPU runtime or on PoCL. [`Wgsl`] runs them, written in WGSL, through plain wgpu.

mod case;
pub mod extra;
pub mod harness;
pub mod kernels;
mod opencl;
mod reference;
mod twin;
mod wgsl;
mod workload;

pub use case::{Case, Job, JobResult, Work, Wrong};
pub use opencl::OpenCl;
pub use wgsl::{Wgsl, WgslError};
pub use workload::{Size, Workload};
