//! Where NVRTC may be.

use std::path::{Path, PathBuf, absolute};
use std::{env, mem};

use lanework_client::{Error, Result};
use libloading::Library;

use super::Nvrtc;
use crate::NAME;
use crate::version::Version;

pub(super) const REMEDY: &str = "install the CUDA toolkit, or `pip install nvidia-cuda-nvrtc-cu12` and name the library's folder in LANEWORK_NVRTC";

/// The setting that names the library or its folder. Nothing else is then tried.
const SETTING: &str = "LANEWORK_NVRTC";

/// The library's name in each major release, the latest first.
const NAMES: [(i32, &str); 3] = match cfg!(windows) {
    true => [
        (13, "nvrtc64_130_0.dll"),
        (12, "nvrtc64_120_0.dll"),
        (11, "nvrtc64_112_0.dll"),
    ],
    false => [
        (13, "libnvrtc.so.13"),
        (12, "libnvrtc.so.12"),
        (11, "libnvrtc.so.11.2"),
    ],
};

/// The folders of a toolkit that hold libraries.
const LIBRARY_FOLDERS: &[&str] = match cfg!(windows) {
    true => &["bin", "bin/x64"],
    false => &["lib64", "lib"],
};

/// The first NVRTC that `accept` takes. The error is that of the first one that was found.
pub(super) fn first<T>(driver: Option<Version>, accept: impl Fn(Nvrtc) -> Result<T>) -> Result<T> {
    let named = env::var_os(SETTING).filter(|path| !path.is_empty());
    let named = named.map(|path| absolute(&path).unwrap_or_else(|_| path.into()));
    let paths = match &named {
        Some(folder) if folder.is_dir() => paths(driver, std::slice::from_ref(folder)),
        Some(file) => vec![file.clone()],
        None => paths(driver, &usual_folders()),
    };
    let mut refusal = None;
    for path in paths {
        // SAFETY: the user names the library, or it has NVRTC's name.
        let nvrtc = match unsafe { Library::new(&path) } {
            // SAFETY: as above.
            Ok(library) => unsafe { Nvrtc::new(library, &path) },
            Err(error) if path.is_absolute() && path.exists() => {
                let cause = std::error::Error::source(&error).unwrap_or(&error);
                let reason = format!("NVRTC could not be loaded: {cause}");
                Err(Error::unavailable(NAME, reason, REMEDY))
            }
            Err(_) => continue,
        };
        match nvrtc.and_then(&accept) {
            Ok(accepted) => return Ok(accepted),
            Err(error) => refusal = refusal.or(Some(error)),
        }
    }
    Err(refusal.unwrap_or_else(|| match named {
        Some(path) => Error::unavailable(
            NAME,
            format!("{SETTING} names {}, where NVRTC is not", path.display()),
            format!("name the file {} or its folder, or unset it", NAMES[1].1),
        ),
        None => Error::unavailable(NAME, "NVRTC was not found", REMEDY),
    }))
}

/// Loads the library that NVRTC will ask the system for by name. Some wheels do not tell the system to look beside NVRTC.
pub(super) fn load_builtins(nvrtc: &Path, Version(major, minor): Version) {
    let name = match cfg!(windows) {
        true => format!("nvrtc-builtins64_{major}{minor}.dll"),
        false => format!("libnvrtc-builtins.so.{major}.{minor}"),
    };
    // SAFETY: it is a part of NVRTC. If it is needed and missing, compiling says so.
    mem::forget(unsafe { Library::new(nvrtc.with_file_name(name)) });
}

/// Each name in each folder. Releases that are too new for the driver come last, to explain a failure.
fn paths(driver: Option<Version>, folders: &[PathBuf]) -> Vec<PathBuf> {
    let mut names = NAMES;
    names.sort_by_key(|&(major, _)| driver.is_some_and(|driver| major > driver.0));
    let in_folders = |(_, name)| folders.iter().map(move |folder| folder.join(name));
    names.into_iter().flat_map(in_folders).collect()
}

/// The empty path, which leaves the search to the system, and then the folders of toolkits.
fn usual_folders() -> Vec<PathBuf> {
    let named = ["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"].map(env::var_os);
    let toolkits = (named.into_iter().flatten().map(PathBuf::from))
        .chain(["/usr/local/cuda", "/opt/cuda"].map(PathBuf::from))
        .filter(|toolkit| toolkit.is_absolute());
    let folders = toolkits
        .flat_map(|toolkit| (LIBRARY_FOLDERS.iter()).map(move |folder| toolkit.join(folder)));
    [PathBuf::new()].into_iter().chain(folders).collect()
}
