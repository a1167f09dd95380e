//! Measures the CPU's maths functions on every `f32`, which takes too long for `cargo xtask test`.

use std::process::ExitCode;

use crate::Result;
use crate::cargo::{cargo, succeeds};

/// How the reason of an ignored test says that this chore runs it.
pub const COMMAND: &str = "cargo xtask accuracy";

pub fn run() -> Result<ExitCode> {
    let mut command = cargo("test", None);
    command.args(["--release", "--package", "lanework-cranelift", "--lib"]);
    command.args(["--", "--ignored", "--nocapture"]);
    Ok(ExitCode::from(u8::from(!succeeds(&mut command)?)))
}
