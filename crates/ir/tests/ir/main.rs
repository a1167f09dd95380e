//! Tests of the evaluator, the verifier and the text form.

mod eval;
mod messages;
mod text;
mod verify;
