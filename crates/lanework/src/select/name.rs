//! The names of devices.

use std::fmt;
use std::str::FromStr;

use lanework_client::{Error, Result};

pub(super) const NAMES: &[&str] = &[
    "auto",
    "gpu",
    "wgpu",
    "wgpu:N",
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
    /// The best adapter of any kind.
    Wgpu,
    /// The adapter with this index.
    Adapter(usize),
    /// The best CPU runtime.
    Cpu,
    /// One CPU runtime.
    Runtime(CpuRuntime),
}

/// A runtime that needs no graphics driver.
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
            ["wgpu"] => Some(Self::Wgpu),
            ["wgpu", index] if !index.starts_with('+') => index.parse().ok().map(Self::Adapter),
            ["cpu"] => Some(Self::Cpu),
            ["mlir"] => Some(Self::Runtime(CpuRuntime::Mlir)),
            ["cranelift"] => Some(Self::Runtime(CpuRuntime::Cranelift)),
            ["interpreter"] => Some(Self::Runtime(CpuRuntime::Interpreter)),
            ["check"] => Some(Self::Runtime(CpuRuntime::Check)),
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
            Self::Wgpu => "wgpu",
            Self::Adapter(index) => return write!(f, "wgpu:{index}"),
            Self::Cpu | Self::Runtime(CpuRuntime::Tiered) => "cpu",
            Self::Runtime(CpuRuntime::Mlir) => "mlir",
            Self::Runtime(CpuRuntime::Cranelift) => "cranelift",
            Self::Runtime(CpuRuntime::Interpreter) => "interpreter",
            Self::Runtime(CpuRuntime::Check) => "check",
        })
    }
}
