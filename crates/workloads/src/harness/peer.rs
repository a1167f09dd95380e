//! Finds the OpenCL runtimes that `cargo xtask bench kernels --install` has installed.

use std::path::PathBuf;

use crate::JobResult as Result;

/// The runners that are other CPU runtimes for GPU-style kernels: Intel's OpenCL, and PoCL.
pub const PEERS: [&str; 2] = ["intel", "pocl"];

/// The folder of what `cargo xtask bench --install` has installed under a name, which must hold a file.
pub fn installation(name: &str, file: &str) -> Result<PathBuf> {
    let prefix =
        lanework_installed::prefix(name).ok_or("there is no home folder to look for it in")?;
    if !prefix.join(file).is_file() {
        return Err(format!(
            "it is not in {}: add `--install` to `cargo xtask bench`, which needs x86-64 Linux and \
             micromamba, mamba or conda",
            prefix.display()
        )
        .into());
    }
    Ok(prefix)
}

/// The environment in which a process finds this peer and no other.
pub(super) fn environment(peer: &str) -> Result<Vec<(&'static str, PathBuf)>> {
    let prefix = installation(&format!("opencl-{peer}"), lanework_installed::OPENCL_LOADER)?;
    Ok(lanework_installed::opencl_environment(&prefix))
}
