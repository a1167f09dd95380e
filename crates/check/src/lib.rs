//! Lanework's interpreter, and the checker that finds data races and other mistakes with it.
//!
//! The interpreter needs no code generator, and is an oracle for the runtimes that have one. It expands the maths
//! functions and runs the source IR with no other pass. Groups run one after another on the caller's thread, and the
//! items of a group take turns, each up to its next barrier, so every run gives the same result.
//!
//! The checker is the interpreter with some [`Checks`]. What it finds fails the launch, as a fault does.
//!
//! ```
//! use lanework_client::{Device, Error, Zeros};
//!
//! let device = Device::new(lanework_check::runtime()?);
//! assert_eq!(device.info().runtime, "check");
//! assert!(matches!(device.unwritten::<f32>(4)?.to_vec(), Err(Error::Unwritten(_))));
//! # Ok::<(), Error>(())
//! ```

#![deny(unsafe_code)]

mod checks;
mod failure;
mod flatten;
mod launch;
mod machine;
mod meetings;
mod memory;
mod nans;
mod program;
mod races;
#[expect(
    unsafe_code,
    reason = "it lends the device's memory to the interpreter, as slices"
)]
mod runtime;
#[expect(unsafe_code, reason = "it passes calls on to host memory")]
mod storage;
mod written;

pub use checks::Checks;
pub use runtime::{interpreter, runtime, runtime_with};
