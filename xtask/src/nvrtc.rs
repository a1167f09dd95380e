//! NVIDIA's NVRTC, which compiles the suite's kernels for CUDA with no GPU.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use xshell::{Shell, cmd};

use crate::cargo::output;
use crate::{Result, conda};

/// The name of the installation.
const NAME: &str = "nvrtc";

const WHEEL: &str = "nvidia-cuda-nvrtc-cu12==12.9.86";

/// The same library, for a machine without pip.
const PACKAGE: &str = "cuda-nvrtc=12.9";

/// Where the library lies: in the wheel for Linux, in that for Windows, and in conda-forge's package.
const LIBRARIES: [&str; 3] = [
    "nvidia/cuda_nvrtc/lib/libnvrtc.so.12",
    "nvidia/cuda_nvrtc/bin/nvrtc64_120_0.dll",
    "lib/libnvrtc.so.12",
];

const SETTING: &str = "LANEWORK_NVRTC";

/// The setting with which a program finds the installation, unless there is none or the user names another NVRTC.
pub fn environment() -> Option<(&'static str, OsString)> {
    let library = find().filter(|_| !is_named())?;
    Some((SETTING, library.into()))
}

/// Makes the installation, unless it is there or the user names another NVRTC.
pub fn install(shell: &Shell) -> Result<()> {
    if is_named() || find().is_some() {
        return Ok(());
    }
    if !cfg!(any(target_os = "linux", windows)) {
        return Err("NVIDIA offers it only for Linux and Windows".into());
    }
    let prefix = lanework_installed::prefix(NAME).ok_or("there is no home folder")?;
    let has_pip = |python: &&str| output(Command::new(python).args(["-m", "pip", "-V"])).is_some();
    match ["python3", "python"].into_iter().find(has_pip) {
        Some(python) => cmd!(shell, "{python} -m pip install --target {prefix} {WHEEL}")
            .args(["--quiet", "--upgrade", "--no-deps", "--only-binary=:all:"])
            .run()
            .map_err(|_| "pip failed")?,
        None => conda::install(shell, NAME, &[PACKAGE])
            .map(drop)
            .map_err(|error| format!("there is no pip, and {error}"))?,
    }
    match find() {
        Some(_) => Ok(()),
        None => Err("the package lacks the library".into()),
    }
}

fn find() -> Option<PathBuf> {
    let prefix = lanework_installed::prefix(NAME)?;
    let mut libraries = LIBRARIES.iter().map(|library| prefix.join(library));
    libraries.find(|library| library.exists())
}

fn is_named() -> bool {
    env::var_os(SETTING).is_some_and(|path| !path.is_empty())
}
