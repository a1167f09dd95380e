//! Installs LLVM 22 from Debian's packages, or else from conda-forge's.

use xshell::Shell;

use super::{CONDA_NAME, Found, Missing, find, setting};
use crate::{Result, apt, conda};

const DEBIAN: &[&str] = &[
    "llvm-22-dev",
    "libmlir-22-dev",
    "libpolly-22-dev",
    "libclang-22-dev",
    "libzstd-dev",
    "zlib1g-dev",
    "g++",
];

const CONDA: &[&str] = &[
    "mlir=22",
    "llvmdev=22",
    "libclang=22",
    "clang-22",
    "libxml2-devel",
    "zlib",
    "zstd",
];

/// Finds LLVM, installing it first if it is missing.
pub fn find_or_install(shell: &Shell) -> Found {
    let found = find();
    // The setting would hide whatever was installed.
    if found.is_ok() || setting().is_some() {
        return found;
    }
    let mut failures = Vec::new();
    for install in [with_apt, with_conda] {
        match install(shell).map(|()| find()) {
            Ok(Ok(llvm)) => return Ok(llvm),
            Ok(Err(missing)) => failures.push(missing.reason),
            Err(error) => failures.push(error.to_string()),
        }
    }
    Err(Missing {
        reason: format!("LLVM 22 could not be installed ({})", failures.join("; ")),
        remedy: format!(
            "install Debian's {}; or install micromamba and a C++ compiler, and run this again",
            DEBIAN.join(" ")
        ),
    })
}

fn with_apt(shell: &Shell) -> Result<()> {
    apt::install(shell, DEBIAN)
}

fn with_conda(shell: &Shell) -> Result<()> {
    conda::install(shell, CONDA_NAME, CONDA).map(drop)
}
