//! Installs Debian's packages.

use std::process::Command;

use xshell::{Shell, cmd};

use crate::Result;
use crate::cargo::output;

/// Installs packages, through `sudo` unless this runs as root.
pub fn install(shell: &Shell, packages: &[&str]) -> Result<()> {
    if output(Command::new("apt-get").arg("--version")).is_none() {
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
    (install.args(packages).run()).map_err(|_| "apt-get failed".into())
}
