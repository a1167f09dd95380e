//! Finds the OpenCL runtimes that `cargo xtask bench kernels --install` has installed.

use std::env;
use std::path::PathBuf;

use crate::JobResult as Result;

/// The runners that are other CPU runtimes for GPU-style kernels: Intel's OpenCL, and PoCL.
pub const PEERS: [&str; 2] = ["intel", "pocl"];

/// The folder of what `cargo xtask bench --install` has installed under a name, which must hold a file.
pub fn installation(name: &str, file: &str) -> Result<PathBuf> {
    let caches = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let caches = caches.filter(|folder| folder.is_absolute());
    let caches = caches.or_else(|| Some(env::home_dir()?.join(".cache")));
    let caches = caches.ok_or("there is no home folder to look for it in")?;
    let prefix = caches.join("lanework").join(name);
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
pub(super) fn environment(peer: &str) -> Result<[(&'static str, PathBuf); 3]> {
    const LOADER: &str = "lib/libOpenCL.so.1";
    let prefix = installation(&format!("opencl-{peer}"), LOADER)?;
    let (loader, vendors) = (prefix.join(LOADER), prefix.join("etc/OpenCL/vendors"));
    Ok([
        ("OPENCL_DYLIB_PATH", loader),
        ("OCL_ICD_VENDORS", vendors),
        // The system's libstdc++ may be too old, and the loader then drops a runtime without a word.
        ("LD_LIBRARY_PATH", prefix.join("lib")),
    ])
}
