//! Runs one of the workspace's programs.

use std::ffi::OsString;
use std::io::{IsTerminal, stderr};
use std::process::{Command, ExitCode};

use crate::cargo::{announce, build_targets, cargo};
use crate::{Result, llvm, nvrtc, opencl, vulkan};

/// Turns on the benchmark of the backend for Burn, and so its peers.
pub const BURN_BENCH: &str = "--features=lanework-burn-models/bench";

/// Builds a binary in release mode and runs it. It reports its own errors.
pub fn run(binary: &str, args: &[OsString]) -> Result<ExitCode> {
    // Even where Burn is not built, it would turn on features of the crates that it shares with the rest.
    let flags = [
        "--release",
        "--exclude=lanework-burn",
        "--exclude=lanework-burn-models",
    ];
    run_with(&flags, binary, args)
}

/// Does so for a binary that needs Burn.
pub fn run_with_burn(binary: &str, args: &[OsString]) -> Result<ExitCode> {
    match binary {
        "bench-burn" => run_with(&["--release", BURN_BENCH], binary, args),
        _ => run_with(&["--release"], binary, args),
    }
}

/// Does so with debug assertions, under which the optimizer verifies the IR after each pass.
pub fn run_checked(binary: &str, args: &[OsString]) -> Result<ExitCode> {
    run_with(&[], binary, args)
}

fn run_with(flags: &[&str], binary: &str, args: &[OsString]) -> Result<ExitCode> {
    let found = llvm::find();
    announce(&found);
    let device = vulkan::find();
    device.iter().for_each(|device| println!("{device}"));
    let driver = opencl::find(false)?;
    let mut build = cargo("build", found.as_ref().ok());
    // The first build takes minutes, so a person sees its progress.
    build.args((!stderr().is_terminal()).then_some("--quiet"));
    let [program] = build_targets(build.args(flags).args(["--bin", binary]), [binary])?;
    let status = Command::new(program)
        .args(args)
        .envs(device.iter().flat_map(vulkan::TestDevice::environment))
        .envs(driver.iter().flat_map(opencl::TestDriver::environment))
        .envs(nvrtc::environment())
        .status()?;
    match status.code() {
        Some(code) => Ok(u8::try_from(code).map_or(ExitCode::FAILURE, ExitCode::from)),
        None => Err(format!("{binary} ended with {status}").into()),
    }
}
