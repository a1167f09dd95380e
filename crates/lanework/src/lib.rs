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
//! The feature `mlir` adds the fastest CPU runtime, and needs LLVM 22. Without it Lanework needs only Rust.

mod select;

pub use lanework_client::{
    Arg, Buffer, Device, DeviceInfo, Element, Error, Fault, Limits, RawBuffer, RawLaunch, Result,
    Runtime, Shape, Zeros, runtime,
};
pub use lanework_ir as ir;
pub use lanework_lang::__facade::{device, kernel};
#[doc(hidden)]
pub use lanework_lang::__private;
pub use lanework_lang::{Atomic, Float, Item, Launch, View, shared};
pub use select::{device, device_named};

/// What kernels and their callers need: `use lanework::prelude::*`.
pub mod prelude {
    pub use lanework_client::{Buffer, Device, Zeros};
    pub use lanework_lang::__facade::{device, kernel};
    pub use lanework_lang::{Atomic, Float, Item, View, shared};
}
