//! Runs one of the workspace's programs in release mode.

use std::ffi::OsString;
use std::io::{IsTerminal, stderr};
use std::process::{Command, ExitCode};

use crate::cargo::{announce, build_release, cargo};
use crate::{Result, llvm, vulkan};

/// Builds and runs a binary, which reports its own errors.
pub fn run(binary: &str, args: &[OsString]) -> Result<ExitCode> {
    let found = llvm::find();
    announce(&found);
    let device = vulkan::find();
    device.iter().for_each(|device| println!("{device}"));
    let mut build = cargo("build", found.as_ref().ok());
    // The first build takes minutes, so a person sees its progress.
    build.args((!stderr().is_terminal()).then_some("--quiet"));
    let [program] = build_release(build.args(["--bin", binary]), [binary])?;
    let status = Command::new(program)
        .args(args)
        .envs(device.iter().flat_map(vulkan::TestDevice::environment))
        .status()?;
    match status.code() {
        Some(code) => Ok(u8::try_from(code).map_or(ExitCode::FAILURE, ExitCode::from)),
        None => Err(format!("{binary} ended with {status}").into()),
    }
}
