//! rustfmt, clippy and rustdoc, with warnings denied.

use std::process::ExitCode;

use crate::cargo::{cargo, succeeds};
use crate::{Result, llvm};

/// Runs every check, even after one has failed.
pub fn run() -> Result<ExitCode> {
    let found = llvm::find();
    match &found {
        Ok(llvm) => println!("Linting with and without the MLIR code: {llvm}."),
        Err(missing) => println!("Linting without the MLIR code: {}.", missing.reason),
    }
    let llvm = found.as_ref().ok();

    let mut format = cargo("fmt", None);
    format.args(["--all", "--check"]);
    let clippy = |llvm| {
        let mut command = cargo("clippy", llvm);
        command.args(["--workspace", "--all-targets", "--", "-D", "warnings"]);
        command
    };
    let mut doc = cargo("doc", llvm);
    doc.args(["--workspace", "--no-deps"])
        .env("RUSTDOCFLAGS", "-D warnings");

    let mut checks = vec![("rustfmt", format), ("clippy", clippy(None))];
    checks.extend(llvm.map(|_| ("clippy with MLIR", clippy(llvm))));
    checks.push(("rustdoc", doc));
    let mut failed = Vec::new();
    for (name, mut command) in checks {
        println!("== {name}");
        if !succeeds(&mut command)? {
            failed.push(name);
        }
    }
    if !failed.is_empty() {
        return Err(format!("the lint failed: {}", failed.join(", ")).into());
    }
    println!("The lint passed.");
    Ok(ExitCode::SUCCESS)
}
