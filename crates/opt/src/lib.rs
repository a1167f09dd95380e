//! Lanework's analyses and passes, from IR to IR, and its maths library.
//!
//! `lower` is the CPU pipeline: items become SIMD lanes and barriers become loop boundaries. What comes out
//! needs only a plain translation to machine code. `plan_for_gpu` starts the GPU pipeline, which makes faults,
//! 64-bit indices and small types into what shading languages and C have.
//!
//! It serves Lanework's own runtimes alone, and may change in any release.

mod analysis;
mod bounds;
mod emit;
mod exchange;
mod gpu;
mod lanes;
mod lower;
mod maths;
mod passes;
mod refusal;
mod remarks;
mod rewrite;
mod scoped;
mod target;

#[doc(hidden)]
pub use emit::Inspect;
#[doc(hidden)]
pub use gpu::{FAULT_WORDS, GpuKernel, GpuPlan, Indexing, Input, RecordedFault, plan_for_gpu};
#[doc(hidden)]
pub use lower::{Lowered, explain, lower, lower_observed, validate};
#[doc(hidden)]
pub use passes::expand_maths::{expand_maths, expand_maths_traced};
#[doc(hidden)]
pub use refusal::Refusal;
#[doc(hidden)]
pub use target::{Language, Specialisation, Target, VectorOp};

/// A hash of this crate's sources, for the keys of the disk cache.
#[doc(hidden)]
pub const SOURCES: &str = env!("LANEWORK_SOURCES");
