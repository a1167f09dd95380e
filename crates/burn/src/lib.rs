//! A backend for Burn 0.21 that runs on any Lanework device, and needs nothing but Rust to build.
//!
//! ```
//! use burn_tensor::Tensor;
//! use lanework_burn::{Lanework, LaneworkDevice};
//!
//! let device = LaneworkDevice::named("cpu")?;
//! let x = Tensor::<Lanework, 2>::from_floats([[1.0, 2.0], [3.0, 4.0]], &device);
//! let row_sums = (x * 2.0 + 1.0).sum_dim(1); // one kernel
//! assert_eq!(row_sums.into_data().to_vec::<f32>().unwrap(), [8.0, 16.0]);
//! # Ok::<(), lanework::Error>(())
//! ```
//!
//! `Autodiff<Lanework>` trains. A [`LaneworkTensor`] becomes an array of [`lanework::array`] without a copy, so your own kernels
//! can work on it.
//!
//! Burn's operations return no `Result`. A mistake that is known at the call, such as two shapes that do not fit, panics. One that
//! only the device can find, such as an index out of range, is the error of reading the result, or of `sync`.

mod backend;
mod data;
mod device;
mod dtype;
mod modules;
mod ops;
mod quantised;
mod tensor;

pub use backend::Lanework;
pub use device::LaneworkDevice;
pub use quantised::LaneworkQTensor;
pub use tensor::LaneworkTensor;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/burn.md")]
mod manual {}
