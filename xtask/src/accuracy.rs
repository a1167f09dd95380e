//! Measures the CPU's maths functions, which takes too long for `cargo xtask test`.

use std::process::ExitCode;

use crate::Result;
use crate::cargo::{cargo, succeeds};

/// How the reason of an ignored test says that this chore runs it.
pub const COMMAND: &str = "cargo xtask accuracy";

/// Tries every function on samples of both types, and then those of one argument on every `f32`.
pub fn run() -> Result<ExitCode> {
    let mut sampled = cargo("run", None);
    sampled.args([
        "--release",
        "--package",
        "lanework-matrix",
        "--example",
        "accuracy",
    ]);
    let mut every = cargo("test", None);
    every.args(["--release", "--package", "lanework-cranelift", "--lib"]);
    every.args(["--", "--ignored", "--nocapture"]);
    let passed = succeeds(&mut sampled)? && succeeds(&mut every)?;
    Ok(ExitCode::from(u8::from(!passed)))
}
