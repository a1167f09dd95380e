//! What the fuzzer tests.

use std::fmt;

use clap::ValueEnum;
use lanework_client::{Device, Result};

/// A part of Lanework that is held to the interpreter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Subject {
    /// The parser and the verifier, on damaged copies of each kernel
    Ir,
    /// The interpreter after each pass, for a vector width that the seed picks
    Passes,
    /// The Cranelift runtime
    Cranelift,
    /// The quick code from Cranelift that the device `cpu` starts on
    Stopgap,
    /// The MLIR runtime
    Mlir,
    /// The wgpu runtime, on the best adapter
    Wgpu,
    /// The OpenCL runtime, on the best device
    Opencl,
    /// The OpenCL runtime with the indices of a GPU, even on a CPU
    Narrow,
    /// The CUDA runtime, on the best GPU
    Cuda,
}

impl Subject {
    /// The device that its cases are written for and, if it is a runtime, run on.
    pub fn open(self) -> Result<Device> {
        match self {
            Self::Ir | Self::Passes => lanework_check::runtime().map(Device::new),
            #[cfg(feature = "runtimes")]
            Self::Cranelift => lanework_cranelift::runtime().map(Device::new),
            #[cfg(feature = "runtimes")]
            Self::Stopgap => lanework_cranelift::stopgaps().map(Device::new),
            #[cfg(feature = "runtimes")]
            Self::Mlir => lanework_mlir::runtime().map(Device::new),
            #[cfg(feature = "runtimes")]
            Self::Wgpu => lanework_wgpu::runtime().map(Device::new),
            #[cfg(feature = "runtimes")]
            Self::Opencl => lanework_opencl::runtime().map(Device::new),
            #[cfg(feature = "runtimes")]
            Self::Narrow => lanework_opencl::adapters()?[0]
                .open_with(|target, _| target.is_cpu = false)
                .map(Device::new),
            #[cfg(feature = "runtimes")]
            Self::Cuda => lanework_cuda::adapters()?[0].open().map(Device::new),
            #[cfg(not(feature = "runtimes"))]
            _ => Err(lanework_client::Error::unavailable(
                self.to_string(),
                "it is not compiled in",
                "turn on the feature `runtimes`",
            )),
        }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}
