//! Choosing a device.
//!
//! `choice` holds the rules and `report` the listing. Both see the hardware only as a `Machine`, so that tests can give
//! them any.

mod choice;
mod cpu;
mod machine;
mod name;
mod preference;
mod report;
#[cfg(feature = "mpi")]
mod seat;

use std::env;
use std::sync::OnceLock;

use lanework_client::{Device, Result};

pub use choice::DeviceChoice;
use choice::Request;
pub use cpu::CpuOptions;
use machine::{Machine, ThisMachine};
use name::Name;
pub use report::{DeviceEntry, DeviceReport, DeviceState};
#[cfg(feature = "mpi")]
pub(crate) use seat::Seat;

static CHOICE: OnceLock<Result<DeviceChoice>> = OnceLock::new();

/// The process's device, which the first call chooses:
///
/// 1. the one that `LANEWORK_DEVICE` names, unless that is unset or empty;
/// 2. else the one that a `lanework.toml` names, in the current folder, in one above it, or in the user's
///    configuration folder;
/// 3. else the best GPU that works, which is never a software adapter such as OpenCL's CPU;
/// 4. else the CPU.
///
/// A device that is named but cannot run is an error, not a fallback. See [`device_named`] for the names. One `tracing`
/// event says what was chosen and why, as [`device_choice`] does.
pub fn device() -> Result<Device> {
    device_choice().map(|choice| choice.device().clone())
}

/// The device that [`device()`] gives, and why.
///
/// ```
/// let choice = lanework::device_choice()?;
/// println!("running on {choice}");
/// assert_eq!(choice.to_string(), format!("{}, because {}", choice.device(), choice.reason()));
/// # Ok::<(), lanework::Error>(())
/// ```
pub fn device_choice() -> Result<&'static DeviceChoice> {
    let choice = CHOICE.get_or_init(|| choose(&ThisMachine));
    choice.as_ref().map_err(Clone::clone)
}

/// The device with a name, whatever its case and the spaces around it. Each call gives the same device.
///
/// | Name | Device |
/// |---|---|
/// | `auto` | `gpu` if there is one, else `cpu` |
/// | `gpu` | The best GPU that works, of `wgpu` or else of `opencl`. Never a software adapter, and not yet CUDA |
/// | `cuda`, `wgpu`, `opencl` | The best of that runtime's adapters that works, be it a software one |
/// | `cuda:0`, `wgpu:1`, `opencl:2`, … | One adapter, as [`devices`] numbers them |
/// | `cpu`, or none | Quick code from Cranelift, and then the best there is; or failing that `interpreter` |
/// | `mlir` | Machine code from MLIR and LLVM, with the feature `mlir` |
/// | `cranelift` | Machine code from Cranelift |
/// | `interpreter` | The interpreter, which runs anywhere |
/// | `check` | The interpreter with the [`Checks`](crate::Checks) of `LANEWORK_CHECK`, which finds data races |
///
/// Any other name is an [`Error::UnknownDevice`](crate::Error::UnknownDevice), and a device that cannot run here an
/// [`Error::Unavailable`](crate::Error::Unavailable). The last five names load no driver.
///
/// ```
/// let device = lanework::device_named("check")?;
/// assert_eq!(device.info().runtime, "check");
/// # Ok::<(), lanework::Error>(())
/// ```
pub fn device_named(name: &str) -> Result<Device> {
    let name = match name.trim() {
        "" => Name::Cpu,
        name => name.parse()?,
    };
    choice::open(&ThisMachine, name)
}

/// Every runtime and adapter, with its state. It opens each of them, and so loads every driver.
///
/// ```
/// let report = lanework::devices();
/// println!("{report}");
/// assert!(report.working().any(|(name, _)| name == "check"));
/// ```
pub fn devices() -> DeviceReport {
    report::survey(&ThisMachine)
}

/// Chooses as the user has asked, and tells of it in one event.
fn choose(machine: &dyn Machine) -> Result<DeviceChoice> {
    let choice = request().and_then(|request| choice::choose(machine, request.as_ref()));
    match &choice {
        Ok(choice) => {
            tracing::info!(device = %choice.device(), reason = choice.reason(), "chose a device");
        }
        Err(error) => tracing::warn!(%error, "could not choose a device"),
    }
    choice
}

/// What the user has asked for. The variable settles it without a look at any file.
fn request() -> Result<Option<Request>> {
    const VARIABLE: &str = "LANEWORK_DEVICE";
    let value = env::var_os(VARIABLE).unwrap_or_default();
    match value.to_string_lossy().trim() {
        "" => preference::find(),
        name => Ok(Some(Request {
            names: vec![name.parse()?],
            origin: VARIABLE.into(),
        })),
    }
}

/// The rules apart from the hardware, for this crate's tests.
#[doc(hidden)]
pub mod __select {
    pub use super::choice::{Request, choose};
    pub use super::machine::{Adapter, Machine};
    pub use super::name::{Api, CpuRuntime, Name};
    pub use super::preference::parse;
    pub use super::report::survey;
}
