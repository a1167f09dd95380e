//! What a device is, and what it allows.

use std::fmt;
use std::ops::RangeInclusive;

use lanework_ir::{MAX_CPU_SUBGROUP_SIZE, MAX_EXTENT, MAX_PRIVATE_BYTES, Scalar, subgroup_size};

use crate::runtime::memory_limit;
use crate::{Error, Result};

/// What a device is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The runtime's name, such as `cranelift`.
    pub runtime: String,
    /// The hardware's name, such as `Apple M2`, or else the runtime's.
    pub name: String,
    /// A line for people.
    pub description: String,
    /// What runs the kernels.
    pub kind: DeviceKind,
    /// The bytes of memory that buffers are made from, if the device tells.
    pub memory: Option<u64>,
    /// The types that buffers may hold, emulated ones included.
    pub types: Vec<Scalar>,
    /// What it has of the things that some devices lack.
    pub features: Vec<Feature>,
    /// What the device allows.
    pub limits: Limits,
    /// The least and the most lanes in a subgroup. [`DeviceInfo::subgroup_size`] tells how many a group gets.
    pub subgroup_sizes: RangeInclusive<u32>,
    /// Whether floats follow IEEE 754 exactly, with no reassociation, contraction or flushing.
    pub strict_floats: bool,
    /// The width of the vector registers whose lanes are items, in the device's best code. It is 0 unless the device
    /// compiles for the CPU.
    pub vector_bits: u32,
    /// The number of those registers, or 0.
    pub vector_registers: u32,
    /// The threads that share out a launch's groups on such a device, and else 0.
    pub threads: usize,
}

impl DeviceInfo {
    /// A CPU with every type, 64-bit atomics, strict floats and the limits of [`Limits::cpu`]. Other devices change the
    /// fields.
    pub fn new(runtime: impl Into<String>, description: impl Into<String>) -> Self {
        let runtime = runtime.into();
        Self {
            name: runtime.clone(),
            runtime,
            description: description.into(),
            kind: DeviceKind::Cpu,
            memory: Some(memory_limit()).filter(|&bytes| bytes < MAX_EXTENT),
            types: Scalar::ALL.into(),
            features: vec![Feature::Atomics64],
            limits: Limits::cpu(),
            subgroup_sizes: 1..=MAX_CPU_SUBGROUP_SIZE,
            strict_floats: true,
            vector_bits: 0,
            vector_registers: 0,
            threads: 0,
        }
    }

    /// Whether buffers may hold a type.
    pub fn supports(&self, scalar: Scalar) -> bool {
        self.types.contains(&scalar)
    }

    /// Whether the device has a feature.
    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    /// The number of lanes in each subgroup of a group of this shape.
    pub fn subgroup_size(&self, group: &[u32]) -> u32 {
        subgroup_size(group, *self.subgroup_sizes.end())
    }

    /// Refuses a buffer of a type that the device lacks.
    pub(crate) fn check_element(&self, element: Scalar) -> Result<()> {
        if self.supports(element) {
            return Ok(());
        }
        Err(Error::unsupported_type(self, element, "a buffer"))
    }
}

impl fmt::Display for DeviceInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.runtime, self.description)
    }
}

/// What runs a device's kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// The CPU, running machine code.
    Cpu,
    /// A GPU with memory of its own.
    DiscreteGpu,
    /// A GPU that shares the CPU's memory.
    IntegratedGpu,
    /// A virtual machine's GPU.
    VirtualGpu,
    /// A graphics driver that runs on the CPU, or does not say what it runs on.
    Software,
    /// An interpreter on the CPU.
    Interpreter,
}

impl DeviceKind {
    /// Whether it is a GPU, which a software adapter is not.
    pub fn is_gpu(self) -> bool {
        matches!(
            self,
            Self::DiscreteGpu | Self::IntegratedGpu | Self::VirtualGpu
        )
    }
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Cpu => "CPU",
            Self::DiscreteGpu => "discrete GPU",
            Self::IntegratedGpu => "integrated GPU",
            Self::VirtualGpu => "virtual GPU",
            Self::Software => "software adapter",
            Self::Interpreter => "interpreter",
        })
    }
}

/// Something that only some devices have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Feature {
    /// Atomic operations on 64-bit elements. Without it a kernel that has one is refused.
    Atomics64,
    /// An instruction for the atomic addition of `f32`. Without it the addition is a loop.
    F32Atomics,
    /// A clock that times its launches, for [`Device::profile`](crate::Device::profile).
    Timestamps,
    /// A launch with a data race fails with [`Error::Race`].
    FindsRaces,
    /// A read of an element that was never written fails with [`Error::Unwritten`].
    FindsUnwrittenReads,
    /// An operation that makes a NaN out of numbers fails with [`Error::Nan`].
    FindsNans,
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Atomics64 => "64-bit atomics",
            Self::F32Atomics => "native f32 atomics",
            Self::Timestamps => "timestamps",
            Self::FindsRaces => "finds races",
            Self::FindsUnwrittenReads => "finds unwritten reads",
            Self::FindsNans => "finds NaNs",
        })
    }
}

/// What a device allows. Going past a limit is an error before anything runs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The most items in a group.
    pub group_items: u32,
    /// The most bytes of shared memory in a group.
    pub shared_bytes: u64,
    /// The most bytes of arrays that an item has for itself.
    pub private_bytes: u64,
    /// The most bytes in a buffer.
    pub buffer_bytes: u64,
    /// The most buffers among the arguments of a launch; `u32::MAX` is no limit.
    pub buffer_arguments: u32,
}

impl Limits {
    /// The limits of every CPU runtime. A buffer may be as large as the memory of the machine, or of the process's
    /// control group.
    pub fn cpu() -> Self {
        Self {
            group_items: 1024,
            shared_bytes: 1 << 20,
            private_bytes: MAX_PRIVATE_BYTES,
            buffer_bytes: memory_limit(),
            buffer_arguments: u32::MAX,
        }
    }
}
