//! Lanework's devices, buffers and launches.
//!
//! A [`Device`] wraps a [`Runtime`] and makes buffers. The core is untyped: a [`RawBuffer`], and a [`RawLaunch`] of
//! verified IR. [`Buffer`] and the kernel language wrap it. Programs use all this through the `lanework` crate;
//! [`runtime`] is for those who write a runtime.

mod allocation;
mod bound;
mod buffer;
mod containers;
mod data;
mod device;
mod element;
mod error;
mod explanation;
#[doc(hidden)]
pub mod external;
mod fault;
mod finding;
mod geometry;
mod group;
mod info;
mod launch;
mod lend;
mod outline;
mod output;
mod partial;
#[doc(hidden)]
pub mod planes;
mod prefetch;
mod profile;
mod raw;
pub mod runtime;
mod strided;
mod support;
mod tables;
mod to_device;
mod transfer;
mod validate;

pub use buffer::Buffer;
pub use data::Data;
#[doc(hidden)]
pub use data::{Kind, Record};
pub use device::{Device, Zeros};
pub use element::{Element, Shape};
pub use error::{Error, Result};
pub use explanation::Explanation;
pub use fault::Fault;
pub use finding::{NanOrigin, Race, RaceScope, Touch, TouchKind, UnwrittenRead};
pub use half::{bf16, f16};
pub use info::{DeviceInfo, DeviceKind, Feature, Limits};
pub use launch::{Arg, RawLaunch};
pub use lend::{AsBuffer, AsBufferMut};
#[doc(hidden)]
pub use outline::{Outline, Outlined, Variant};
pub use output::{Output, capture_output};
pub use prefetch::Prefetch;
pub use profile::{KernelTime, LaunchTime, Profile};
pub use raw::RawBuffer;
pub use runtime::Runtime;
#[doc(hidden)]
pub use tables::Table;
#[doc(hidden)]
pub use to_device::{Destination, Transfer};
pub use to_device::{FloatElement, ToDevice, Widest, WithFloats};
