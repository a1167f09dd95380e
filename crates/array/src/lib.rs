//! N-dimensional arrays and tuned algorithms on every Lanework device. Programs use this as `lanework::array`.
//!
//! ```
//! # mod lanework { pub use lanework_array as array; }
//! use lanework::array::Array;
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
mod disk;
mod display;
mod elementwise;
#[cfg(any(feature = "npy", feature = "safetensors"))]
mod files;
mod filter;
mod fourier;
mod gather;
mod histogram;
#[cfg(feature = "ndarray")]
mod host;
mod join;
mod kind;
mod lazy;
mod linalg;
mod lines;
mod look_up;
mod map;
mod monoid;
mod nn;
mod operators;
mod random;
mod reduce;
mod scan;
mod scatter;
mod search;
mod sort;
pub mod tune;
mod views;

pub use array::Array;
pub use axes::{Axes, Axis, Dims, Keep};
#[cfg(feature = "safetensors")]
pub use files::Safetensors;
pub use kind::{Dynamic, FloatKind, Kind, Operand};
pub use linalg::{Activation, Bits, Conv, Quantised};
pub use monoid::Monoid;
pub use nn::{Attention, DeformGradients, Filter, Interpolation, Outside, Transcripts, Window};
pub use random::{Random, philox};
pub use scan::{Exclusive, ScanAxis};
pub use scatter::Update;
pub use search::Side;
pub use sort::Order;
