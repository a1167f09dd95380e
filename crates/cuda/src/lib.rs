//! Lanework's kernels on NVIDIA's GPUs, through CUDA.
//!
//! ```no_run
//! use lanework_client::Device;
//!
//! let device = Device::new(lanework_cuda::runtime()?);
//! assert_eq!(device.upload(&[1, 2, 3])?.to_vec()?, [1, 2, 3]);
//! # Ok::<(), lanework_client::Error>(())
//! ```
//!
//! It builds without a toolkit. The driver is loaded by [`adapters`], and NVRTC, which compiles the kernels, by
//! [`Adapter::open`]. [`with_pointers`] hands buffers to libraries such as cuBLAS.
//!
//! This runtime has not run on hardware: its kernels have been compiled by NVRTC, and it has run on a simulated driver.

mod adapter;
mod api;
mod context;
mod driver;
mod functions;
#[doc(hidden)]
pub mod nvrtc;
mod pointers;
mod program;
mod version;

use lanework_client::{Result, Runtime};

pub use adapter::{Adapter, adapters};
pub use pointers::{Queue, with_pointers};

/// The runtime's name.
const NAME: &str = "cuda";

/// Opens the first of the [`adapters`].
pub fn runtime() -> Result<impl Runtime + use<>> {
    adapters()?[0].open()
}
