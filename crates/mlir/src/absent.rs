//! What stands for the code generator in a build without LLVM.

use lanework_client::{Error, Result};
use lanework_host::{Abi, Backend, Code};
use lanework_opt::{Lowered, Target};

/// A code generator that cannot be made.
pub(crate) enum Mlir {}

impl Mlir {
    pub(crate) fn new() -> Result<Self> {
        Err(Error::unavailable(
            crate::NAME,
            "this program was built without LLVM",
            "install LLVM 22 with MLIR, and build with Lanework's feature `mlir`",
        ))
    }
}

// SAFETY: the type has no values.
unsafe impl Backend for Mlir {
    fn name(&self) -> &'static str {
        match *self {}
    }

    fn description(&self) -> String {
        match *self {}
    }

    fn target(&self) -> Target {
        match *self {}
    }

    fn compile(&self, _: &Lowered, _: &Abi) -> Result<Box<dyn Code>, String> {
        match *self {}
    }
}
