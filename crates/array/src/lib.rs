//! N-dimensional arrays and tuned algorithms on every Lanework device. Programs use this as `lanework::array`.
//!
//! ```
//! use lanework_array::Array;
//!
//! # let device = lanework_client::Device::new(lanework_check::runtime()?);
//! let a = Array::upload(&device, [2, 3], &[1.0_f32, 2.0, 3.0, 4.0, 5.0, 6.0])?;
//! let b = Array::upload(&device, 3, &[10.0, 20.0, 30.0])?;
//! let row_sums = (&a * 2.0 + &b).sum(1)?; // one kernel
//! assert_eq!(row_sums.to_vec()?, [72.0, 90.0]);
//! # Ok::<(), lanework_client::Error>(())
//! ```

#[macro_use]
mod dispatch;

mod array;
mod axes;
mod create;
mod display;
mod elementwise;
mod kind;
mod lazy;
mod monoid;
mod operators;
mod reduce;
mod views;

// Ordering and moving elements.
mod filter;
mod gather;
mod histogram;
mod join;
mod lines;
mod random;
mod scan;
mod scatter;
mod search;
mod sort;
pub use random::{Random, philox};
pub use scan::{Exclusive, ScanAxis};
pub use search::Side;
pub use sort::Order;

// Linear algebra.
mod linalg;

// Neural networks.
mod nn;

pub use nn::{Attention, Window};

// Tuning, files and other crates.
mod disk;
#[cfg(any(feature = "npy", feature = "safetensors"))]
mod files;
#[cfg(feature = "ndarray")]
mod host;
mod map;
pub mod tune;
#[cfg(feature = "safetensors")]
pub use files::Safetensors;

pub use array::Array;
pub use axes::{Axes, Axis, Dims, Keep};
pub use kind::{Dynamic, FloatKind, Kind, Operand};
pub use linalg::{Activation, Bits, Conv2d, Quantised};
pub use monoid::Monoid;
