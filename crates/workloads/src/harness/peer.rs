//! Finds the OpenCL runtimes that `cargo xtask bench kernels --install` has installed.

use std::env;
use std::path::PathBuf;

use crate::JobResult as Result;

/// The runners that are other CPU runtimes for GPU-style kernels: Intel's OpenCL, and PoCL.
pub const PEERS: [&str; 2] = ["intel", "pocl"];

/// The environment in which a process finds this peer and no other.
pub(super) fn environment(peer: &str) -> Result<[(&'static str, PathBuf); 3]> {
    let caches = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let caches = caches.filter(|folder| folder.is_absolute());
    let caches = caches.or_else(|| Some(env::home_dir()?.join(".cache")));
    let caches = caches.ok_or("there is no home folder to look for it in")?;
    let prefix = caches.join(format!("lanework/opencl-{peer}"));
    let loader = prefix.join("lib/libOpenCL.so.1");
    let vendors = prefix.join("etc/OpenCL/vendors");
    if !(loader.is_file() && vendors.is_dir()) {
        return Err(format!(
            "it is not in {}: add `--install` to `cargo xtask bench`, which needs x86-64 Linux and \
             micromamba, mamba or conda",
            prefix.display()
        )
        .into());
    }
    Ok([
        ("OPENCL_DYLIB_PATH", loader),
        ("OCL_ICD_VENDORS", vendors),
        // The system's libstdc++ may be too old, and the loader then drops a runtime without a word.
        ("LD_LIBRARY_PATH", prefix.join("lib")),
    ])
}
