//! The steps from a lowered kernel to loaded code.

use std::any::Any;
use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;

use lanework_client::{Error, Result};
use lanework_host::{Abi, Backend, Code, Dump, Effort};
use lanework_ir::Kernel;
use lanework_opt::{Lowered, Target};

use crate::llvm::{self, Cpu, Loaded, Machine, Module, Output, Visit};
use crate::vectors::Vectors;
use crate::{NAME, emit};

/// The code generator. It holds only settings: each compilation makes its own contexts.
pub(crate) struct Mlir {
    cpu: Cpu,
    vectors: Vectors,
}

impl Mlir {
    /// For this CPU and the settings in the environment.
    pub(crate) fn new() -> Result<Self> {
        let vectors = Vectors::chosen()
            .map_err(|(reason, remedy)| Error::unavailable(NAME, reason, remedy))?;
        Ok(Self::with(vectors))
    }

    pub(crate) fn with(vectors: Vectors) -> Self {
        let mut cpu = Cpu::host();
        cpu.features.push_str(vectors.without);
        llvm::watch_for_exit();
        Self { cpu, vectors }
    }

    /// Compiles a kernel at [`Level::Run`](lanework_ir::Level::Run) into executable memory.
    #[cfg(test)]
    pub(crate) fn load(&self, kernel: &Kernel, abi: &Abi) -> Result<Loaded, String> {
        let object = self.object(kernel, abi, Effort::for_lowered(kernel), None)?;
        Loaded::new(&object, emit::ENTRY)
    }

    /// Compiles such a kernel to an object file. If the process is ending, it gives up between two steps.
    pub(crate) fn object(
        &self,
        kernel: &Kernel,
        abi: &Abi,
        effort: Effort,
        dump: Option<&Dump>,
    ) -> Result<Vec<u8>, String> {
        let visit = Visit::begin()?;
        let machine = Machine::new(&self.cpu)?;
        let optimised = |dump| {
            let mut module = self.translate(kernel, abi, dump)?;
            visit.may_go_on()?;
            machine.optimise(&mut module, effort)?;
            visit.may_go_on().map(|()| module)
        };
        let module = optimised(dump)?;
        if let Some(dump) = dump {
            dump.write("ll", module.text())?;
            dump.write("s", machine.generate(optimised(None)?, Output::Assembly)?)?;
        }
        let object = machine.generate(module, Output::Object)?;
        if let Some(dump) = dump {
            dump.write("o", &object)?;
        }
        Ok(object)
    }

    /// Lowered IR to MLIR to LLVM IR.
    fn translate(&self, kernel: &Kernel, abi: &Abi, dump: Option<&Dump>) -> Result<Module, String> {
        let context = emit::context();
        let reasons = Rc::new(RefCell::new(String::new()));
        let heard = Rc::clone(&reasons);
        context.attach_diagnostic_handler(move |diagnostic| {
            *heard.borrow_mut() += &format!("\n  {}: {diagnostic}", diagnostic.location());
            true
        });
        let mlir = emit::module(&context, kernel, abi, self.vectors.bits)?;
        if let Some(dump) = dump {
            dump.write("mlir", mlir.as_operation().to_string())?;
        }
        Module::translate(&mlir).map_err(|error| error + &reasons.borrow())
    }
}

// SAFETY: `emit` translates each operation as the IR defines it and follows the ABI, and the code keeps no state.
unsafe impl Backend for Mlir {
    fn name(&self) -> &'static str {
        NAME
    }

    fn description(&self) -> String {
        let Vectors { name, bits, .. } = self.vectors;
        let (version, cpu) = (llvm::version(), &self.cpu.name);
        format!("MLIR and LLVM {version} for {cpu}, {bits}-bit vectors ({name})")
    }

    fn target(&self) -> Target {
        // LLVM itself splits or expands what the CPU lacks.
        Target::new(self.vectors.bits, self.vectors.registers, |_| true)
    }

    fn fingerprint(&self) -> String {
        let (sources, version) = (env!("LANEWORK_SOURCES"), llvm::version());
        format!("{sources} {version} {:?} {:?}", self.cpu, self.vectors)
    }

    fn compile(
        &self,
        kernel: &Lowered,
        abi: &Abi,
        effort: Effort,
        dump: Option<&Dump>,
    ) -> Result<Vec<u8>, String> {
        let compile = AssertUnwindSafe(|| self.object(kernel.kernel(), abi, effort, dump));
        panic::catch_unwind(compile).map_err(|_| "the compiler panicked")?
    }

    unsafe fn link(&self, object: &[u8]) -> Result<Box<dyn Code>, String> {
        Ok(Box::new(Loaded::new(object, emit::ENTRY)?))
    }

    fn hold_exit(&self) -> Box<dyn Any> {
        Box::new(Visit::begin())
    }

    fn has_stopped(&self) -> bool {
        llvm::is_closed()
    }
}
