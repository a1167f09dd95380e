//! Lanework's analyses and passes, from IR to IR, and its maths library.
//!
//! [`lower`] is the CPU pipeline: items become SIMD lanes and barriers become loop boundaries. What comes out
//! needs only a plain translation to machine code.

mod analysis;
mod emit;
mod lanes;
mod lower;
mod maths;
mod passes;
mod refusal;
mod rewrite;
mod scoped;
mod target;

pub use lower::{Lowered, lower, lower_observed, validate};
pub use passes::expand_maths::expand_maths;
pub use refusal::Refusal;
pub use target::{Specialisation, Target, VectorOp};
