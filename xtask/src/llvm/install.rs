//! Installs LLVM 22 from Debian's packages, or else from conda-forge's.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use xshell::{Shell, cmd};

use super::{Found, Missing, find, output, setting};
use crate::Result;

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

/// Where conda-forge's LLVM goes: a folder of the user's cache.
pub(super) fn conda_prefix() -> Option<PathBuf> {
    let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let cache = cache.filter(|folder| folder.is_absolute());
    let cache = cache.or_else(|| Some(env::home_dir()?.join(".cache")))?;
    Some(cache.join("lanework/llvm-22"))
}

fn with_apt(shell: &Shell) -> Result<()> {
    if !runs("apt-get") {
        return Err("there is no apt-get".into());
    }
    let is_root = output(Command::new("id").arg("-u")).is_some_and(|user| user == "0");
    let (program, before): (_, &[_]) = if is_root {
        ("env", &[])
    } else {
        ("sudo", &["env"])
    };
    let apt_get = || {
        cmd!(
            shell,
            "{program} {before...} DEBIAN_FRONTEND=noninteractive apt-get"
        )
    };
    // One stale source fails the update, though the others may have the packages.
    if let Err(error) = apt_get().arg("update").run() {
        eprintln!("{error}");
    }
    let install = apt_get().args(["install", "--yes", "--no-install-recommends"]);
    (install.args(DEBIAN).run()).map_err(|_| "apt-get failed".into())
}

fn with_conda(shell: &Shell) -> Result<()> {
    let program = ["micromamba", "mamba", "conda"]
        .into_iter()
        .find(|name| runs(name));
    let program = program.ok_or("there is no micromamba, mamba or conda")?;
    let prefix = conda_prefix().ok_or("there is no home folder")?;
    let verb = if prefix.join("conda-meta").is_dir() {
        "install"
    } else {
        "create"
    };
    cmd!(shell, "{program} {verb} --yes --prefix {prefix}")
        .args(["--override-channels", "--channel", "conda-forge"])
        .args(CONDA)
        .run()
        .map_err(|_| format!("{program} failed").into())
}

fn runs(program: &str) -> bool {
    output(Command::new(program).arg("--version")).is_some()
}
