//! Lanework's Cranelift runtime: kernels become machine code with 128-bit vectors, in milliseconds and with
//! no toolchain.
//!
//! ```
//! let device = lanework_client::Device::new(lanework_cranelift::runtime()?);
//! assert_eq!(device.upload(&[1.5_f32, 2.5])?.to_vec()?, [1.5, 2.5]);
//! # Ok::<(), lanework_client::Error>(())
//! ```
//!
//! `LANEWORK_DUMP=FOLDER` writes each kernel's passes (`.passes/`), lowered IR (`.ir`), optimised Cranelift IR (`.clif`) and assembly (`.s`).

mod backend;
mod code;
mod emit;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use lanework_client::{Error, Result, Runtime};
use lanework_host::{Backend, Host, Options};

use backend::Cranelift;

/// The runtime, which runs kernels on every core of this machine. It keeps no disk cache, unlike the device
/// `cranelift` of the crate `lanework`.
///
/// # Errors
///
/// [`Error::Unavailable`] on a CPU other than x86-64 and AArch64, and in a process that may not make memory
/// executable.
pub fn runtime() -> Result<impl Runtime> {
    Host::new(backend()?, &Options::without_cache())
}

/// A runtime with only the code that the device `cpu` starts on, for testing it.
#[doc(hidden)]
pub fn stopgaps() -> Result<impl Runtime> {
    Host::stopgaps(backend()?)
}

/// The code generator, for a [`Host`] with tiers or options.
#[doc(hidden)]
pub fn backend() -> Result<Arc<dyn Backend>> {
    let backend = Cranelift::for_host().map_err(|reason| {
        let remedy = "use the interpreter, with LANEWORK_DEVICE=check";
        Error::unavailable(backend::NAME, reason, remedy)
    })?;
    Ok(Arc::new(backend))
}
