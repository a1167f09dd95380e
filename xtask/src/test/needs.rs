//! What the tests need besides Rust: LLVM, MPI, the drivers and NVRTC.

use xshell::Shell;

use super::RUNTIMES;
use crate::cargo::announce;
use crate::{Result, llvm, mpi, nvrtc, opencl, vulkan};

/// What is there, of what some runtimes' tests need.
pub struct Needs {
    pub found: Option<llvm::Found>,
    pub mpi: Option<mpi::Found>,
    pub device: Option<vulkan::TestDevice>,
    pub driver: Option<opencl::TestDriver>,
}

impl Needs {
    /// Looks for each, perhaps installs it, and says what came of that.
    pub fn of(shell: &Shell, runtimes: &[&str], install: bool) -> Result<Self> {
        let is_whole = runtimes == RUNTIMES;
        let found = runtimes.contains(&"mlir").then(|| match install {
            true => llvm::find_or_install(shell),
            false => llvm::find(),
        });
        found.iter().for_each(announce);
        let llvm = found.as_ref().and_then(|found| found.as_ref().ok());
        let mpi = is_whole.then(|| match install {
            true => mpi::find_or_install(shell, llvm),
            false => mpi::find(llvm),
        });
        mpi.iter().for_each(mpi::announce);
        let device = match install && runtimes.contains(&"wgpu") {
            true => vulkan::find_or_install(shell)
                .inspect_err(|error| println!("The test device could not be installed: {error}."))
                .ok(),
            false => vulkan::find(),
        };
        device.iter().for_each(|device| println!("{device}"));
        let driver = opencl::find(install && runtimes.contains(&"opencl"))?;
        driver.iter().for_each(|driver| println!("{driver}"));
        if install && runtimes.contains(&"cuda") {
            nvrtc::install(shell)
                .unwrap_or_else(|error| println!("NVRTC could not be installed: {error}."));
        }

        Ok(Self {
            found,
            mpi,
            device,
            driver,
        })
    }
}
