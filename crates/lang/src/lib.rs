//! Lanework's kernel language: ordinary Rust under [`macro@kernel`] and [`macro@device`], and the types that
//! kernels use. Programs use all this through the `lanework` crate.
//!
//! ```
//! use lanework_lang::prelude::*;
//!
//! #[device]
//! fn square(x: f32) -> f32 {
//!     x * x
//! }
//!
//! #[kernel]
//! fn squares(at: Item, y: &mut [f32], x: &[f32]) {
//!     y[at] = square(x[at]);
//! }
//!
//! # let device = lanework_client::Device::new(lanework_check::runtime()?);
//! let (x, mut y) = (device.upload(&[1.0, 2.0, 3.0])?, device.filled(3, 0.0)?);
//! squares(&mut y, &x).launch(3)?;
//! assert_eq!(y.to_vec()?, [1.0, 4.0, 9.0]);
//! # Ok::<(), lanework_client::Error>(())
//! ```
//!
//! The macros write a function down as a syntax tree, with a table of what rustc inferred about it. At a
//! kernel's first launch this crate lowers both to IR, once for each set of generic arguments.

// The vectors are device code, whose expansion names this crate.
extern crate self as lanework_lang;

mod atomic;
mod cache;
mod collective;
mod complex;
mod function;
mod item;
mod launch;
mod lower;
mod number;
mod probe;
#[cfg(doctest)]
mod refused;
mod signature;
#[doc(hidden)]
pub mod tree;
mod vector;
mod view;

pub use atomic::Atomic;
pub use complex::Complex;
pub use function::Function;
pub use item::Item;
pub use lanework_client::{Data, ToDevice, bf16, f16};
pub use lanework_macros::{Data, ToDevice, device, function, kernel};
pub use launch::Launch;
pub use number::Float;
pub use vector::{Vec2, Vec3, Vec4};
pub use view::{View, ViewIter, ViewMut, ViewRef};

/// What kernels need in scope.
pub mod prelude {
    pub use lanework_client::Zeros;
    // `crate::function` names a private module too, which rustdoc's JSON would show here.
    pub use lanework_macros::function;

    pub use crate::{Atomic, Data, Float, Item, ToDevice, View, bf16, device, f16, kernel, shared};
}

/// Memory that the items of a group share: `shared!(T)` is a `&mut T` that starts as zeros.
///
/// `T` is any [`Data`](trait@Data), an [`Atomic`], or nested arrays of atomics. Each `shared!` is one piece of
/// memory for each call that leads to it, and keeps its contents when a loop comes round to it again. In
/// plain Rust it is a fresh value.
///
/// `shared!([T])` is a slice, whose length [`Launch::shared_len`] gives. In plain Rust it is empty.
///
/// ```
/// # mod lanework { pub use lanework_lang::*; }
/// use lanework::prelude::*;
///
/// #[kernel(group = 64)]
/// fn reverse_each_group(at: Item, x: &mut [f32]) {
///     let tile = shared!([f32; 64]);
///     tile[at.local()] = x[at];
///     at.barrier();
///     x[at] = tile[63 - at.local()];
/// }
/// ```
#[macro_export]
macro_rules! shared {
    ([$ty:ty]) => {
        <&mut [$ty]>::default()
    };
    ($ty:ty) => {
        &mut <$ty as $crate::__private::Shared<_>>::zeroed()
    };
}

/// The macros for the facade to export, which expand to paths through `lanework`.
#[doc(hidden)]
pub mod __facade {
    pub use lanework_macros::{
        FacadeData as Data, FacadeToDevice as ToDevice, facade_device as device,
        facade_function as function, facade_kernel as kernel,
    };
}

/// What the macros' expansions name.
#[doc(hidden)]
pub mod __private {
    pub use lanework_client::{
        AsBuffer, AsBufferMut, Buffer, Data, Destination, Kind, Record, Result, Transfer,
        WithFloats,
    };
    pub use lanework_ir::{Const, Layout, Scalar};

    pub use crate::cache::Cache;
    pub use crate::function::{Elements, Stub, capture, function, plain, spread};
    pub use crate::launch::{Arguments, Launch, launch};
    pub use crate::number::cast;
    pub use crate::probe::{
        Anything, BuiltIn, DeviceFunction, Facts, Hoisted, NoTwin, Operands, Overload, Plain,
        Shadow, Shared, Slot, Standard, Target, Traced, Tracer, Twin, again, branch, is_built_in,
        is_inherent, never, op, otherwise, repeat, residual,
    };
    pub use crate::signature::Signature;
    pub use crate::tree;
    pub use crate::{__no_device_trait as no_device_trait, __shadow as shadow};
    pub use lanework_client::{Outline, Outlined, Variant};

    /// The macros that device code knows.
    pub mod macros {
        pub use std::{
            assert, assert_eq, assert_ne, debug_assert, debug_assert_eq, debug_assert_ne, eprint,
            eprintln, matches, panic, print, println, unreachable,
        };

        pub use crate::shared;
    }
}
