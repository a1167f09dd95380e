//! What a code generator gives the host.

use lanework_opt::{Lowered, Target};

use crate::{Abi, Entry};

/// A generator of machine code for this CPU. Several threads may compile at once.
///
/// # Safety
///
/// The [`Entry`] of the code that [`Backend::compile`] gives must do what the kernel says, by the [`Abi`], and
/// nothing else. Any number of threads may call it at once, for as long as its [`Code`] lives.
pub unsafe trait Backend: Send + Sync + 'static {
    /// The runtime's name, such as `cranelift`.
    fn name(&self) -> &'static str;

    /// A line for people: the compiler, the CPU and its vectors.
    fn description(&self) -> String;

    /// What kernels are lowered for.
    fn target(&self) -> Target;

    /// Compiles a kernel, or says why it could not.
    fn compile(&self, kernel: &Lowered, abi: &Abi) -> Result<Box<dyn Code>, String>;
}

/// A kernel's machine code, which is freed on drop.
pub trait Code: Send + Sync {
    /// Where the code starts.
    fn entry(&self) -> Entry;
}
