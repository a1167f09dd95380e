//! rustfmt, clippy and rustdoc, with warnings denied.

use std::process::{Command, ExitCode};

use crate::cargo::{cargo, succeeds};
use crate::{Result, llvm, mpi, program};

/// Runs every check, even after one has failed.
pub fn run() -> Result<ExitCode> {
    let found = llvm::find();
    match &found {
        Ok(llvm) => println!("Linting with and without the MLIR code: {llvm}."),
        Err(missing) => println!("Linting without the MLIR code: {}.", missing.reason),
    }
    let llvm = found.as_ref().ok();
    let mpi = mpi::find(llvm);
    mpi::announce(&mpi);
    let with_all = |verb| {
        let mut command = cargo(verb, llvm);
        command.args(mpi.iter().flat_map(mpi::Mpi::arguments));
        command.arg(program::BURN_BENCH);
        command
    };

    let mut format = cargo("fmt", None);
    format.args(["--all", "--check"]);
    let clippy = |mut command: Command| {
        command.args([
            "--workspace",
            "--all-targets",
            "--keep-going",
            "--",
            "-D",
            "warnings",
        ]);
        command
    };
    let mut doc = with_all("doc");
    // With an example, the dependencies have the features that they had for clippy, and are not checked again.
    doc.args([
        "--workspace",
        "--no-deps",
        "--lib",
        "--bin=xtask",
        "--example=mul2",
    ])
    .env("RUSTDOCFLAGS", "-D warnings");

    let checks = [
        ("rustfmt", format),
        ("clippy", clippy(cargo("clippy", None))),
        (
            "clippy with every feature that builds",
            clippy(with_all("clippy")),
        ),
        ("rustdoc", doc),
    ];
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
