//! Compute kernels in ordinary Rust, safe and fast on any device.
//!
//! Write a kernel for one item, as for a GPU. Lanework compiles it when it is first launched. On a CPU, items become
//! SIMD lanes and groups are shared out among the cores.
//!
//! ```
//! use lanework::prelude::*;
//!
//! #[kernel]
//! fn mul2(at: Item<2>, a: &mut View<f32, 2>) {
//!     a[at] *= 2.0;
//! }
//!
//! fn main() -> lanework::Result<()> {
//!     let device = lanework::device()?;
//!     let mut a = device.filled([64, 64], 1.0)?;
//!     mul2(&mut a).launch([64, 64])?;
//!     assert!(a.to_vec()?.iter().all(|&x| x == 2.0));
//!     Ok(())
//! }
//! ```
//!
//! [`device()`] chooses a [`Device`], which makes [`Buffer`]s. Calling a [`kernel`] gives a [`Launch`]. Whatever goes
//! wrong is an [`Error`], an index out of bounds included. Frameworks can build [`ir`] themselves, and run it on
//! [`RawBuffer`]s with a [`RawLaunch`].
//!
//! With `LANEWORK_DEVICE=check` any program runs on the checker, which finds data races and more: see [`Checks`].
//!
//! [`devices()`] lists what can run here, and why the rest cannot. The default features add GPUs: `wgpu` through
//! Vulkan, Metal or DX12, and `opencl`. They build with Rust alone, as does the feature `cuda`. The feature `mlir` adds the
//! fastest CPU runtime, and needs LLVM 22. The feature `mpi` adds the module `mpi`, for many processes.

#[cfg(feature = "mpi")]
pub mod mpi;
mod select;

pub use lanework_array as array;
pub use lanework_check::Checks;
pub use lanework_client::{
    Arg, AsBuffer, AsBufferMut, Buffer, Data, Device, DeviceInfo, DeviceKind, Element, Error,
    Explanation, Fault, Feature, FloatElement, KernelTime, LaunchTime, Limits, NanOrigin, Output,
    Prefetch, Profile, Race, RaceScope, RawBuffer, RawLaunch, Result, Runtime, Shape, ToDevice,
    Touch, TouchKind, UnwrittenRead, Widest, WithFloats, Zeros, capture_output, runtime,
};
#[cfg(feature = "cuda")]
pub use lanework_cuda as cuda;
pub use lanework_ir as ir;
pub use lanework_lang::__facade::{Data, ToDevice, device, function, kernel};
#[doc(hidden)]
pub use lanework_lang::__private;
pub use lanework_lang::{
    Atomic, Complex, Float, Function, Item, Launch, Vec2, Vec3, Vec4, View, ViewIter, ViewMut,
    ViewRef, bf16, f16, shared,
};
#[doc(hidden)]
pub use select::__select;
pub use select::{
    CpuOptions, DeviceChoice, DeviceEntry, DeviceReport, DeviceState, device, device_choice,
    device_named, devices,
};

/// What kernels and their callers need: `use lanework::prelude::*`.
pub mod prelude {
    pub use lanework_array::Array;
    pub use lanework_client::{Buffer, Data, Device, ToDevice, Zeros};
    pub use lanework_lang::__facade::{Data, ToDevice, device, function, kernel};
    pub use lanework_lang::{Atomic, Float, Item, View, bf16, f16, shared};
}
