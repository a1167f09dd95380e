//! The names of devices.

use std::fmt;
use std::str::FromStr;

use lanework_client::{Error, Result};

pub(super) const NAMES: &[&str] = &[
    "auto",
    "gpu",
    "cuda",
    "cuda:N",
    "wgpu",
    "wgpu:N",
    "opencl",
    "opencl:N",
    "cpu",
    "mlir",
    "cranelift",
    "interpreter",
    "check",
];

/// What a user can ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Name {
    /// A GPU if there is one, else the CPU.
    Auto,
    /// The best real GPU.
    Gpu,
    /// An API's best adapter, of any kind.
    Api(Api),
    /// An API's adapter with this index.
    Adapter(Api, usize),
    /// The best CPU runtime.
    Cpu,
    /// One CPU runtime.
    Runtime(CpuRuntime),
}

/// A runtime that reaches its devices through drivers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    /// `cuda`.
    Cuda,
    /// `wgpu`.
    Wgpu,
    /// `opencl`.
    OpenCl,
}

impl Api {
    /// The best first.
    pub(super) const ALL: [Self; 3] = [Self::Cuda, Self::Wgpu, Self::OpenCl];

    /// The name of the runtime, and of its feature.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cuda => "cuda",
            Self::Wgpu => "wgpu",
            Self::OpenCl => "opencl",
        }
    }

    fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|api| api.name() == name)
    }
}

/// A runtime that needs no driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CpuRuntime {
    /// `cpu`, where it has compilers.
    Tiered,
    /// `mlir`.
    Mlir,
    /// `cranelift`.
    Cranelift,
    /// `interpreter`.
    Interpreter,
    /// `check`.
    Check,
}

impl CpuRuntime {
    /// The fastest first.
    pub(super) const ALL: [Self; 5] = [
        Self::Tiered,
        Self::Mlir,
        Self::Cranelift,
        Self::Interpreter,
        Self::Check,
    ];
}

impl FromStr for Name {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let lower = text.to_ascii_lowercase();
        let parts: Vec<&str> = lower.split(':').map(str::trim).collect();
        let name = match parts[..] {
            ["auto"] => Some(Self::Auto),
            ["gpu"] => Some(Self::Gpu),
            ["cpu"] => Some(Self::Cpu),
            ["mlir"] => Some(Self::Runtime(CpuRuntime::Mlir)),
            ["cranelift"] => Some(Self::Runtime(CpuRuntime::Cranelift)),
            ["interpreter"] => Some(Self::Runtime(CpuRuntime::Interpreter)),
            ["check"] => Some(Self::Runtime(CpuRuntime::Check)),
            [api] => Api::named(api).map(Self::Api),
            [api, index] if !index.starts_with('+') => Api::named(api)
                .zip(index.parse().ok())
                .map(|(api, index)| Self::Adapter(api, index)),
            _ => None,
        };
        name.ok_or_else(|| Error::unknown_device(text.trim(), NAMES))
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Auto => "auto",
            Self::Gpu => "gpu",
            Self::Api(api) => api.name(),
            Self::Adapter(api, index) => return write!(f, "{}:{index}", api.name()),
            Self::Cpu | Self::Runtime(CpuRuntime::Tiered) => "cpu",
            Self::Runtime(CpuRuntime::Mlir) => "mlir",
            Self::Runtime(CpuRuntime::Cranelift) => "cranelift",
            Self::Runtime(CpuRuntime::Interpreter) => "interpreter",
            Self::Runtime(CpuRuntime::Check) => "check",
        })
    }
}
