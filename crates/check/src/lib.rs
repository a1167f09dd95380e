//! Lanework's interpreter: a runtime that needs no code generator, and an oracle for those that have one.
//!
//! It expands the maths functions and runs the source IR with no other pass. Groups run one after another on the
//! caller's thread, and the items of a group take turns, each up to its next barrier, so every run gives the same
//! result.
//!
//! ```
//! let device = lanework_client::Device::new(lanework_check::runtime()?);
//! assert_eq!(device.info().runtime, "check");
//! # Ok::<(), lanework_client::Error>(())
//! ```

#![deny(unsafe_code)]

mod failure;
mod flatten;
mod launch;
mod machine;
mod meetings;
mod memory;
mod program;
#[expect(
    unsafe_code,
    reason = "it lends the device's memory to the interpreter, as slices"
)]
mod runtime;

pub use runtime::{runtime, runtime_with};
