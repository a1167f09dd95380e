//! Making errors in other crates, which cannot name all the fields of a variant.

use std::fmt;
use std::path::Path;

use lanework_ir::Scalar;

use crate::{DeviceInfo, Error};

/// The errors that runtimes and front ends make.
impl Error {
    /// An [`Error::Unavailable`].
    pub fn unavailable(
        runtime: impl Into<String>,
        reason: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Self {
        Self::Unavailable {
            runtime: runtime.into(),
            reason: reason.into(),
            remedy: remedy.into(),
        }
    }

    /// An [`Error::Refused`].
    pub fn refused(kernel: impl Into<String>, reason: impl fmt::Display) -> Self {
        Self::Refused {
            kernel: kernel.into(),
            reason: reason.to_string(),
        }
    }

    /// An [`Error::Compile`].
    pub fn compile(
        runtime: impl Into<String>,
        kernel: impl Into<String>,
        reason: impl fmt::Display,
    ) -> Self {
        Self::Compile {
            runtime: runtime.into(),
            kernel: kernel.into(),
            reason: reason.to_string(),
        }
    }

    /// An [`Error::PrivateTooLarge`].
    pub fn private_too_large(kernel: impl Into<String>, bytes: u64, limit: u64) -> Self {
        Self::PrivateTooLarge {
            kernel: kernel.into(),
            bytes,
            limit,
        }
    }

    /// An [`Error::OutOfMemory`].
    pub fn out_of_memory(bytes: u64) -> Self {
        Self::OutOfMemory { bytes, cause: None }
    }

    /// An [`Error::OutOfMemory`] that names the limit or the cause.
    pub fn out_of_memory_because(bytes: u64, cause: impl fmt::Display) -> Self {
        Self::OutOfMemory {
            bytes,
            cause: Some(cause.to_string()),
        }
    }

    /// An [`Error::Shapes`].
    #[doc(hidden)]
    pub fn shapes(
        operation: &str,
        left: &[usize],
        right: &[usize],
        rule: impl Into<String>,
    ) -> Self {
        Self::Shapes {
            operation: operation.into(),
            left: left.into(),
            right: right.into(),
            rule: rule.into(),
        }
    }

    /// An [`Error::Operation`].
    pub fn operation(
        what: impl Into<String>,
        reason: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Self {
        Self::Operation {
            what: what.into(),
            reason: reason.into(),
            remedy: remedy.into(),
        }
    }

    /// An [`Error::WrongElement`].
    #[doc(hidden)]
    pub fn wrong_element(what: impl Into<String>, expected: Scalar, found: Scalar) -> Self {
        let what = what.into();
        Self::WrongElement {
            what,
            expected,
            found,
        }
    }

    /// An [`Error::ShapeTooLarge`].
    #[doc(hidden)]
    pub fn shape_too_large(shape: &[usize]) -> Self {
        Self::ShapeTooLarge {
            shape: shape.into(),
        }
    }

    /// An [`Error::TooManyBuffers`].
    pub fn too_many_buffers(kernel: impl Into<String>, found: usize, limit: u32) -> Self {
        Self::TooManyBuffers {
            kernel: kernel.into(),
            found,
            limit,
        }
    }

    /// An [`Error::SharedTooLarge`].
    pub fn shared_too_large(kernel: impl Into<String>, bytes: u64, limit: u64) -> Self {
        Self::SharedTooLarge {
            kernel: kernel.into(),
            bytes,
            limit,
        }
    }

    /// An [`Error::Unsupported`]. `what` ends the sentence "the device does not support".
    pub fn unsupported(
        device: &DeviceInfo,
        what: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Self {
        let DeviceInfo { runtime, name, .. } = device;
        Self::Unsupported {
            device: if name == runtime {
                format!("`{runtime}`")
            } else {
                format!("`{runtime}` on {name}")
            },
            what: what.into(),
            remedy: remedy.into(),
        }
    }

    /// An [`Error::Unsupported`] for a type. `user` is what needs it, such as "a buffer".
    pub fn unsupported_type(device: &DeviceInfo, scalar: Scalar, user: impl fmt::Display) -> Self {
        let instead = match scalar {
            Scalar::F64 => "`f32` (`to_as::<f32>(&device)` converts buffers)",
            Scalar::I64 => "`i32`",
            Scalar::U64 => "`u32` for `u64` and `usize`",
            _ => "another type",
        };
        Self::unsupported(
            device,
            format!("`{scalar}`, which {user} needs"),
            format!("use {instead}, or run on the CPU with LANEWORK_DEVICE=cpu"),
        )
    }

    /// An [`Error::Setting`].
    pub fn setting(
        name: impl Into<String>,
        value: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Self {
        Self::Setting {
            name: name.into(),
            value: value.into(),
            remedy: remedy.into(),
        }
    }

    /// An [`Error::File`].
    #[doc(hidden)]
    pub fn file(
        path: Option<&Path>,
        line: Option<usize>,
        reason: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Self {
        Self::File {
            path: path.map(Path::to_owned),
            line,
            reason: reason.into(),
            remedy: remedy.into(),
        }
    }

    /// An [`Error::DeviceLost`].
    pub fn device_lost(reason: impl Into<String>) -> Self {
        Self::DeviceLost {
            reason: reason.into(),
        }
    }

    /// An [`Error::UnknownDevice`].
    #[doc(hidden)]
    pub fn unknown_device(name: impl Into<String>, valid: &'static [&'static str]) -> Self {
        Self::UnknownDevice {
            name: name.into(),
            valid,
        }
    }
}
