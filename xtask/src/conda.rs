//! Installs conda-forge's packages into folders of the user's cache.

use std::path::PathBuf;
use std::process::Command;

use lanework_installed::prefix;
use xshell::{Shell, cmd};

use crate::Result;
use crate::cargo::output;

/// Adds packages to an installation, and gives its prefix.
pub fn install(shell: &Shell, name: &str, packages: &[&str]) -> Result<PathBuf> {
    let program = ["micromamba", "mamba", "conda"]
        .into_iter()
        .find(|name| output(Command::new(name).arg("--version")).is_some());
    let program = program.ok_or("there is no micromamba, mamba or conda")?;
    let prefix = prefix(name).ok_or("there is no home folder")?;
    let verb = if prefix.join("conda-meta").is_dir() {
        "install"
    } else {
        "create"
    };
    cmd!(shell, "{program} {verb} --yes --prefix {prefix}")
        .args(["--override-channels", "--channel", "conda-forge"])
        .args(packages)
        .run()
        .map_err(|_| format!("{program} failed"))?;
    Ok(prefix)
}
