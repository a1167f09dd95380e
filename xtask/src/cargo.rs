//! Runs Cargo on the workspace, with or without MLIR.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::Result;
use crate::llvm::{Found, Llvm};

/// The workspace's folder.
pub fn root() -> &'static Path {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    xtask.parent().expect("xtask is inside the workspace")
}

/// `cargo <verb>` for this workspace. It runs in the user's folder, so relative paths are theirs.
pub fn cargo(verb: &str, llvm: Option<&Llvm>) -> Command {
    let mut command = cargo_in(root(), verb);
    if let Some(llvm) = llvm {
        command
            .args(["--features", "mlir"])
            .envs(llvm.environment());
    }
    command
}

/// `cargo <verb>` for the workspace in a folder.
pub fn cargo_in(workspace: &Path, verb: &str) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.args([verb, "--manifest-path"]);
    command.arg(workspace.join("Cargo.toml"));
    command
}

/// Runs a command, and tells whether it succeeded.
pub fn succeeds(command: &mut Command) -> Result<bool> {
    let status = command.status();
    Ok(status
        .map_err(|error| format!("cannot run cargo: {error}"))?
        .success())
}

/// Runs a `cargo build`, and gives the files of some of its targets. They are selected from the
/// whole workspace, so that all chores share one build of the dependencies.
pub fn build_targets<const N: usize>(
    build: &mut Command,
    targets: [&str; N],
) -> Result<[PathBuf; N]> {
    build.args(["--workspace", "--message-format=json-render-diagnostics"]);
    let output = build.stderr(Stdio::inherit()).output();
    let output = output.map_err(|error| format!("cannot run cargo: {error}"))?;
    let messages = String::from_utf8_lossy(&output.stdout);
    let files: Vec<_> = targets
        .iter()
        .filter_map(|target| executable(&messages, target))
        .collect();
    match files.try_into() {
        Ok(files) if output.status.success() => Ok(files),
        _ => Err(format!("{} could not be built", targets.join(", ")).into()),
    }
}

/// What a command prints, if it runs and succeeds.
pub fn output(command: &mut Command) -> Option<String> {
    let output = command.stdin(Stdio::null()).output().ok()?;
    let text = String::from_utf8_lossy(&output.stdout).trim().to_owned();
    output.status.success().then_some(text)
}

/// Says which configuration is built, and why.
pub fn announce(found: &Found) {
    match found {
        Ok(llvm) => println!("Building with MLIR: {llvm}."),
        Err(missing) => println!(
            "Building without LLVM, so Cranelift compiles kernels for the CPU: {}.\nFor MLIR, {}.",
            missing.reason, missing.remedy
        ),
    }
}

/// The file of a target, by Cargo's messages.
fn executable(messages: &str, target: &str) -> Option<PathBuf> {
    messages
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
        .filter(|message| message["target"]["name"] == target)
        .find_map(|message| message["executable"].as_str().map(PathBuf::from))
}

#[cfg(test)]
mod tests {
    use super::executable;

    #[test]
    fn a_program_is_told_from_a_library_of_its_name() {
        let messages = r#"{"target":{"name":"demo"},"executable":null}
{"target":{"name":"doctor"},"executable":"/t/doctor"}
{"target":{"name":"demo"},"executable":"/t/demo"}
{"reason":"build-finished"}"#;
        assert_eq!(executable(messages, "demo"), Some("/t/demo".into()));
        assert_eq!(executable(messages, "conformance"), None);
    }
}
