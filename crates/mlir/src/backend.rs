//! The steps from a lowered kernel to loaded code.

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;
use std::thread;

use lanework_client::{Error, Result};
use lanework_host::{Abi, Backend, Code, Dump, Effort};
use lanework_ir::Kernel;
use lanework_opt::{Lowered, Target};

use crate::llvm::{self, Cpu, Loaded, Machine, Module, Output};
use crate::vectors::Vectors;
use crate::{NAME, emit};

/// LLVM recurses deeply on large kernels, and the caller's stack may be small. Unused pages cost nothing.
const STACK_BYTES: usize = 64 << 20;

/// The code generator. It holds only settings: each compilation makes its own contexts, on its own thread.
pub(crate) struct Mlir {
    cpu: Cpu,
    vectors: Vectors,
    dump: Option<PathBuf>,
}

impl Mlir {
    /// For this CPU and the settings in the environment.
    pub(crate) fn new() -> Result<Self> {
        let vectors = Vectors::chosen()
            .map_err(|(reason, remedy)| Error::unavailable(NAME, reason, remedy))?;
        let backend = Self::with(vectors, Dump::folder());
        let remedy = "build against an LLVM 22 that has this CPU's target";
        Machine::new(&backend.cpu).map_err(|reason| Error::unavailable(NAME, reason, remedy))?;
        Ok(backend)
    }

    pub(crate) fn with(vectors: Vectors, dump: Option<PathBuf>) -> Self {
        let mut cpu = Cpu::host();
        cpu.features.push_str(vectors.without);
        Self { cpu, vectors, dump }
    }

    /// Compiles a kernel at [`Level::Run`](lanework_ir::Level::Run).
    pub(crate) fn load(&self, kernel: &Kernel, abi: &Abi) -> Result<Loaded, String> {
        let dump = |folder: &PathBuf| Dump::new(folder, kernel.name());
        let dump = self.dump.as_ref().map(dump).transpose()?;
        let dump = dump.as_ref();
        let (machine, effort) = (Machine::new(&self.cpu)?, Effort::for_lowered(kernel));
        let mut module = self.translate(kernel, abi, dump)?;
        machine.optimise(&mut module, effort)?;
        if let Some(dump) = dump {
            dump.write("ll", module.text())?;
            let mut twin = self.translate(kernel, abi, None)?;
            machine.optimise(&mut twin, effort)?;
            dump.write("s", machine.generate(twin, Output::Assembly)?)?;
        }
        let object = machine.generate(module, Output::Object)?;
        if let Some(dump) = dump {
            dump.write("o", &object)?;
        }
        Loaded::new(&object, emit::ENTRY)
    }

    /// Lowered IR to MLIR to LLVM IR.
    fn translate(&self, kernel: &Kernel, abi: &Abi, dump: Option<&Dump>) -> Result<Module, String> {
        if let Some(dump) = dump {
            dump.write("ir", kernel.to_string())?;
        }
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

    fn compile(&self, kernel: &Lowered, abi: &Abi) -> Result<Box<dyn Code>, String> {
        let loaded = thread::scope(|scope| {
            thread::Builder::new()
                .name("lanework-mlir".to_owned())
                .stack_size(STACK_BYTES)
                .spawn_scoped(scope, || self.load(kernel.kernel(), abi))
                .map_err(|error| format!("cannot start the compiler's thread: {error}"))?
                .join()
                .map_err(|_| "the compiler panicked".to_owned())?
        })?;
        Ok(Box::new(loaded))
    }
}
