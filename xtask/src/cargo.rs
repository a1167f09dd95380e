//! Runs Cargo on the workspace, with or without MLIR.

use std::env;
use std::path::Path;
use std::process::Command;

use crate::Result;
use crate::llvm::{Found, Llvm};

/// The workspace's folder.
pub fn root() -> &'static Path {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    xtask.parent().expect("xtask is inside the workspace")
}

/// `cargo <verb>` for this workspace. It runs in the user's folder, so relative paths are theirs.
pub fn cargo(verb: &str, llvm: Option<&Llvm>) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.args([verb, "--manifest-path"]);
    command.arg(root().join("Cargo.toml"));
    if let Some(llvm) = llvm {
        command
            .args(["--features", "mlir"])
            .envs(llvm.environment());
    }
    command
}

/// Runs a command, and tells whether it succeeded.
pub fn succeeds(command: &mut Command) -> Result<bool> {
    let status = command.status();
    Ok(status
        .map_err(|error| format!("cannot run cargo: {error}"))?
        .success())
}

/// Says which configuration is built, and why.
pub fn announce(found: &Found) {
    match found {
        Ok(llvm) => println!("Building with MLIR: {llvm}."),
        Err(missing) => println!(
            "Building without LLVM, so Cranelift compiles the kernels: {}.\nFor MLIR, {}.",
            missing.reason, missing.remedy
        ),
    }
}
