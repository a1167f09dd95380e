//! Tests of the evaluator, the verifier and the text form.

mod eval;
mod text;
mod verify;
