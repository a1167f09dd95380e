//! Lanework's devices, buffers and launches.
//!
//! A [`Device`] wraps a [`Runtime`] and makes buffers. The core is untyped: a [`RawBuffer`], and a [`RawLaunch`] of
//! verified IR. [`Buffer`] and the kernel language wrap it. Programs use all this through the `lanework` crate;
//! [`runtime`] is for those who write a runtime.

mod allocation;
mod buffer;
mod device;
mod element;
mod error;
mod fault;
mod geometry;
mod group;
mod info;
mod launch;
mod raw;
pub mod runtime;
mod transfer;
mod validate;

pub use buffer::Buffer;
pub use device::{Device, Zeros};
pub use element::{Element, Shape};
pub use error::{Error, Result};
pub use fault::Fault;
pub use info::{DeviceInfo, Limits};
pub use launch::{Arg, RawLaunch};
pub use raw::RawBuffer;
pub use runtime::Runtime;
