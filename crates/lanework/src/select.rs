//! Choosing a device by name.

use std::env;
use std::sync::OnceLock;

use lanework_client::{Device, Error, Result};

const NAMES: &[&str] = &["cpu", "mlir", "cranelift", "check"];

/// The process's device: the one that `LANEWORK_DEVICE` names at the first call, or `cpu` if that is unset or empty.
/// See [`device_named`] for the names.
pub fn device() -> Result<Device> {
    static CHOSEN: OnceLock<Result<Device>> = OnceLock::new();
    let choose = || {
        device_named(
            &env::var_os("LANEWORK_DEVICE")
                .unwrap_or_default()
                .to_string_lossy(),
        )
    };
    CHOSEN.get_or_init(choose).clone()
}

/// The device with a name, whatever its case and the spaces around it. Each call gives the same device.
///
/// | Name | Device |
/// |---|---|
/// | `cpu`, or none | The first of the three below that can run here |
/// | `mlir` | Machine code from MLIR and LLVM, with the feature `mlir` |
/// | `cranelift` | Machine code from Cranelift |
/// | `check` | The interpreter |
///
/// Any other name is an [`Error::UnknownDevice`], and a runtime that cannot run here an [`Error::Unavailable`].
///
/// ```
/// let device = lanework::device_named("check")?;
/// assert_eq!(device.info().runtime, "check");
/// # Ok::<(), lanework::Error>(())
/// ```
pub fn device_named(name: &str) -> Result<Device> {
    match name.trim().to_ascii_lowercase().as_str() {
        "" | "cpu" => mlir().or_else(or_try(cranelift)).or_else(or_try(check)),
        "mlir" => mlir(),
        "cranelift" => cranelift(),
        "check" => check(),
        _ => Err(Error::unknown_device(name.trim(), NAMES)),
    }
}

/// Moves on only from a runtime that is absent, so that a bad setting is not hidden by a slower device.
fn or_try(next: fn() -> Result<Device>) -> impl FnOnce(Error) -> Result<Device> {
    move |error| match error {
        Error::Unavailable { .. } => next(),
        other => Err(other),
    }
}

fn mlir() -> Result<Device> {
    static DEVICE: OnceLock<Result<Device>> = OnceLock::new();
    DEVICE
        .get_or_init(|| lanework_mlir::runtime().map(Device::new))
        .clone()
}

fn cranelift() -> Result<Device> {
    static DEVICE: OnceLock<Result<Device>> = OnceLock::new();
    DEVICE
        .get_or_init(|| lanework_cranelift::runtime().map(Device::new))
        .clone()
}

fn check() -> Result<Device> {
    static DEVICE: OnceLock<Result<Device>> = OnceLock::new();
    DEVICE
        .get_or_init(|| lanework_check::runtime().map(Device::new))
        .clone()
}
