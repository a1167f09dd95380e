//! Lanework's analyses and passes, from IR to IR.

mod lower;

pub use lower::{Lowered, Refusal, Specialisation, Target};
