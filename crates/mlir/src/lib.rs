//! Lanework's fastest CPU runtime: lowered kernels become MLIR, and LLVM makes machine code of that at the
//! CPU's full vector width.
//!
//! The feature `llvm` links MLIR and LLVM 22. Without it the crate builds anywhere, and [`runtime`] says that
//! the runtime is unavailable.
//!
//! | Setting | Effect |
//! |---|---|
//! | `LANEWORK_DUMP=FOLDER` | Writes each kernel's passes (`.passes/`), lowered IR (`.ir`), MLIR (`.mlir`), optimised LLVM IR (`.ll`), assembly (`.s`) and object (`.o`) |
//! | `LANEWORK_MLIR_VECTOR_BITS=128`, `256` or `512` | Uses no vector instructions wider than that |

#[cfg(feature = "llvm")]
mod backend;
#[cfg(feature = "llvm")]
mod emit;
#[cfg(feature = "llvm")]
mod llvm;
#[cfg(all(test, feature = "llvm"))]
mod tests;
#[cfg(feature = "llvm")]
mod vectors;

use std::sync::Arc;

use lanework_client::{Result, Runtime};
use lanework_host::{Backend, Host, Options};

const NAME: &str = "mlir";

/// Starts the runtime `mlir`. It keeps no disk cache, unlike the device `mlir` of the crate `lanework`.
///
/// ```
/// match lanework_mlir::runtime() {
///     Ok(runtime) => println!("{:?}", lanework_client::Device::new(runtime).info()),
///     Err(why) => println!("{why}"),
/// }
/// ```
///
/// # Errors
///
/// [`Error::Unavailable`](lanework_client::Error::Unavailable), with the reason and the remedy, in a build
/// without the feature `llvm`, on a CPU that is neither x86-64 nor AArch64, or when a setting is wrong.
pub fn runtime() -> Result<impl Runtime> {
    Host::new(backend()?, &Options::without_cache())
}

/// The code generator, for a [`Host`] with tiers or options. LLVM is not started before it compiles.
#[doc(hidden)]
pub fn backend() -> Result<Arc<dyn Backend>> {
    #[cfg(feature = "llvm")]
    return Ok(Arc::new(backend::Mlir::new()?));
    #[cfg(not(feature = "llvm"))]
    Err(lanework_client::Error::unavailable(
        NAME,
        "this program was built without LLVM",
        "install LLVM 22 with MLIR, and build with Lanework's feature `mlir`",
    ))
}
