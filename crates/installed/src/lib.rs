//! Finds what `cargo xtask` has installed. It needs no other crate, so that xtask and the benchmarks can share it.

use std::env;
use std::path::{Path, PathBuf};

/// The OpenCL loader, within a driver's installation.
pub const OPENCL_LOADER: &str = "lib/libOpenCL.so.1";

/// The folder that tells the loader of the driver.
pub const OPENCL_VENDORS: &str = "etc/OpenCL/vendors";

/// Where the installation with this name goes, unless there is no home folder.
pub fn prefix(name: &str) -> Option<PathBuf> {
    let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let cache = cache.filter(|folder| folder.is_absolute());
    let cache = cache.or_else(|| Some(env::home_dir()?.join(".cache")))?;
    Some(cache.join("lanework").join(name))
}

/// The environment in which a process finds the OpenCL driver of an installation, and no other.
pub fn opencl_environment(prefix: &Path) -> Vec<(&'static str, PathBuf)> {
    let mut settings = vec![
        ("OPENCL_DYLIB_PATH", prefix.join(OPENCL_LOADER)),
        ("OCL_ICD_VENDORS", prefix.join(OPENCL_VENDORS)),
    ];
    if prefix.ends_with("opencl-intel") {
        // The system's may be too old, and the loader then drops the driver without a word.
        settings.push(("LD_PRELOAD", prefix.join("lib/libstdc++.so.6")));
    }
    settings
}
