//! Lanework's kernels through OpenCL 1.2 or later.
//!
//! ```no_run
//! use lanework_client::Device;
//!
//! let device = Device::new(lanework_opencl::runtime()?);
//! assert_eq!(device.upload(&[1, 2, 3])?.to_vec()?, [1, 2, 3]);
//! # Ok::<(), lanework_client::Error>(())
//! ```
//!
//! The system's loader is opened when it is first wanted, and each kernel goes to the driver as OpenCL C.

mod adapter;
mod codes;
mod describe;
mod library;
mod object;
mod program;
mod queue;

pub use adapter::{Adapter, adapters};
use lanework_client::{Result, Runtime};

/// The runtime's name.
const NAME: &str = "opencl";

/// Opens the first of the [`adapters`], even if it is a CPU.
pub fn runtime() -> Result<impl Runtime> {
    adapters()?[0].open()
}
