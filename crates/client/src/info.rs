//! What a device is, and what it allows.

use std::fmt;

use lanework_ir::MAX_PRIVATE_BYTES;

use crate::runtime::memory_limit;

/// What a device is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The runtime's name, such as `cranelift`.
    pub runtime: String,
    /// A line for people.
    pub description: String,
    /// What the device allows.
    pub limits: Limits,
    /// Whether floats follow IEEE 754 exactly, with no reassociation, contraction or flushing.
    pub strict_floats: bool,
}

impl DeviceInfo {
    /// A device with strict floats and the limits of [`Limits::cpu`]. Other devices change the fields.
    pub fn new(runtime: impl Into<String>, description: impl Into<String>) -> Self {
        Self {
            runtime: runtime.into(),
            description: description.into(),
            limits: Limits::cpu(),
            strict_floats: true,
        }
    }
}

impl fmt::Display for DeviceInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.runtime, self.description)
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
        }
    }
}
