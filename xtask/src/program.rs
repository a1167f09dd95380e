//! Runs one of the workspace's programs in release mode.

use std::ffi::OsString;
use std::io::{IsTerminal, stderr};
use std::process::ExitCode;

use crate::cargo::{announce, cargo, succeeds};
use crate::{Result, llvm};

/// Builds and runs a binary, which reports its own errors.
pub fn run(package: &str, binary: &str, args: &[OsString]) -> Result<ExitCode> {
    let found = llvm::find();
    announce(&found);
    let release = |verb| {
        let mut command = cargo(verb, found.as_ref().ok());
        command.args(["--release", "--package", package, "--bin", binary]);
        command
    };
    // The first build takes minutes, so a person sees its progress.
    if stderr().is_terminal() && !succeeds(&mut release("build"))? {
        return Ok(ExitCode::FAILURE);
    }
    let status = release("run").args(["--quiet", "--"]).args(args).status()?;
    match status.code() {
        Some(code) => Ok(u8::try_from(code).map_or(ExitCode::FAILURE, ExitCode::from)),
        None => Err(format!("{binary} ended with {status}").into()),
    }
}
