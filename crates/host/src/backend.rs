//! What a code generator gives the host.

use std::any::Any;

use lanework_ir::{Kernel, Op};
use lanework_opt::{Lowered, Target};

use crate::{Abi, Dump, Entry};

/// A generator of machine code for this CPU. Several threads may compile at once.
///
/// # Safety
///
/// The [`Entry`] of the code that [`Backend::compile`] and [`Backend::link`] give must do what the kernel says, by the
/// [`Abi`], and nothing else, in any process whose backend has the same fingerprint. Any number of threads may call it
/// at once, for as long as its [`Code`] lives.
pub unsafe trait Backend: Send + Sync + 'static {
    /// The runtime's name, such as `cranelift`.
    fn name(&self) -> &'static str;

    /// A line for people: the compiler, the CPU and its vectors.
    fn description(&self) -> String;

    /// What kernels are lowered for.
    fn target(&self) -> Target;

    /// All that its code depends on besides the target and the lowering: its own sources, the compiler's version, the
    /// CPU and the settings.
    fn fingerprint(&self) -> String;

    /// Compiles a kernel to an object, which holds no address of this process, or says why it could not. It is called on
    /// a large stack.
    fn compile(
        &self,
        kernel: &Lowered,
        abi: &Abi,
        effort: Effort,
        dump: Option<&Dump>,
    ) -> Result<Vec<u8>, String>;

    /// Puts an object into executable memory.
    ///
    /// # Safety
    ///
    /// A backend with this fingerprint, built from the same sources, compiled it.
    unsafe fn link(&self, object: &[u8]) -> Result<Box<dyn Code>, String>;

    /// For a backend that stops when the process ends: while the result lives, the end waits a moment for this thread
    /// to finish its compilation and to store it.
    fn hold_exit(&self) -> Box<dyn Any> {
        Box::new(())
    }

    /// Whether it compiles no more, because the process is ending.
    fn has_stopped(&self) -> bool {
        false
    }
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
