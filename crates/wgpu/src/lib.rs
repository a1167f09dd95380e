//! Lanework's kernels on GPUs, through wgpu: Vulkan, Metal and DirectX 12.
//!
//! ```no_run
//! use lanework_client::Device;
//!
//! let device = Device::new(lanework_wgpu::runtime()?);
//! assert_eq!(device.upload(&[1, 2, 3])?.to_vec()?, [1, 2, 3]);
//! # Ok::<(), lanework_client::Error>(())
//! ```
//!
//! Launches and transfers are recorded in a batch, which goes to the device as one submission. A thread of the
//! runtime's waits for each submission, and then reports its faults and hands over its reads.

mod adapter;
mod batch;
mod command;
mod context;
mod flight;
mod gpu;
mod moves;
mod probe;
mod program;
mod runtime;
#[doc(hidden)]
pub mod shader;
mod storage;

use lanework_client::{Result, Runtime};

pub use adapter::{Adapter, adapters};
#[doc(hidden)]
pub use gpu::Restrictions;
#[doc(hidden)]
pub use runtime::{Inspector, Wgpu};

type Call<'a> = lanework_gpu::Call<'a, wgpu::Buffer>;
type Launch = lanework_gpu::Launch<program::Program>;
type Lease = lanework_gpu::Lease<wgpu::Buffer>;
type Plan = lanework_gpu::Plan<program::Program>;
type Stream = lanework_gpu::Stream<context::Context>;

/// The runtime's name.
const NAME: &str = "wgpu";

/// Opens the first of the [`adapters`], even if it is a software one.
pub fn runtime() -> Result<impl Runtime> {
    adapters()?[0].open()
}
