//! What a test asks of a device, and the error with which a device that lacks it must answer.

use lanework_client::{DeviceInfo, DeviceKind, Error, Feature};
use lanework_ir::Scalar;

/// Something that not every device has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Need {
    F64,
    /// 64-bit integers. A kernel whose `usize` values fit in 32 bits does not need them.
    I64,
    Atomics64,
    /// A buffer of so many bytes.
    BufferBytes(u64),
    /// So many bytes of shared memory.
    SharedBytes(u64),
    /// So many buffers in one launch.
    Buffers(u32),
    /// That a kernel with a data race runs to its end, as it does not on a checker.
    Races,
    /// Control flow that nests very deeply, which a software adapter may refuse.
    Nesting,
}

impl Need {
    /// What it takes to have values of a type.
    pub(crate) const fn of(scalar: Scalar) -> &'static [Self] {
        match scalar {
            Scalar::F64 => &[Self::F64],
            Scalar::I64 | Scalar::U64 => &[Self::I64],
            _ => &[],
        }
    }

    pub(crate) fn is_lacking(self, device: &DeviceInfo) -> bool {
        match self {
            Self::F64 => !device.supports(Scalar::F64),
            Self::I64 => !(device.supports(Scalar::I64) && device.supports(Scalar::U64)),
            Self::Atomics64 => !device.has(Feature::Atomics64),
            Self::BufferBytes(bytes) => bytes > device.limits.buffer_bytes,
            Self::SharedBytes(bytes) => bytes > device.limits.shared_bytes,
            Self::Buffers(count) => count > device.limits.buffer_arguments,
            Self::Races => device.has(Feature::FindsRaces),
            Self::Nesting => device.kind == DeviceKind::Software,
        }
    }

    /// Whether the device lacks it, and the error says so: by name, or with the limit that the device reports.
    pub(crate) fn explains(self, error: &Error, device: &DeviceInfo) -> bool {
        let limits = &device.limits;
        let says_so = match (self, error) {
            (Self::F64, Error::Unsupported { what, .. }) => what.contains("f64"),
            (Self::I64, Error::Unsupported { what, .. }) => ["i64", "u64", "64-bit"]
                .iter()
                .any(|name| what.contains(name)),
            (Self::Atomics64, Error::Unsupported { what, .. }) => what.contains("atomic"),
            (Self::BufferBytes(_), Error::AllocationTooLarge { limit, .. }) => {
                *limit == limits.buffer_bytes
            }
            (Self::SharedBytes(_), Error::SharedTooLarge { limit, .. }) => {
                *limit == limits.shared_bytes
            }
            (Self::Buffers(_), Error::TooManyBuffers { found, limit, .. }) => {
                *limit == limits.buffer_arguments && *found > *limit as usize
            }
            (Self::Nesting, Error::Unsupported { what, .. }) => what.contains("nests"),
            (Self::Races, Error::Race(_)) => true,
            _ => false,
        };
        says_so && self.is_lacking(device)
    }
}
