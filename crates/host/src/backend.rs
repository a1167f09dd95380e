//! What a code generator gives the host.

use lanework_ir::{Kernel, Op};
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

/// How hard a code generator should try.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// All its optimisations.
    Full,
    /// Only those whose time is about linear in a kernel's size.
    Linear,
}

impl Effort {
    /// Both generators are quadratic in a loop's exits and in the values that they hoist out of it, and LLVM in the
    /// length of the block that it unrolls a row of loops into. Kernels that large are mostly straight code, in which
    /// the passes before have left little to gain.
    pub fn for_lowered(kernel: &Kernel) -> Self {
        const MAX_FAULTS: usize = 200;
        const MAX_LOOPS: usize = 100;
        const MAX_VALUES: usize = 8000;
        let ops = || kernel.walk(kernel.body()).map(|inst| kernel[inst].op);
        let faults = ops().filter(|op| matches!(op, Op::Fault(_))).count();
        let loops = ops().filter(|&op| op == Op::Loop).count();
        if faults > MAX_FAULTS || loops > MAX_LOOPS || kernel.value_count() > MAX_VALUES {
            Self::Linear
        } else {
            Self::Full
        }
    }
}
