//! Cranelift, set up for this machine.

use std::env;

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable, Flags};
use lanework_host::{Abi, Backend, Code, Dump, Effort};
use lanework_ir::Kernel;
use lanework_opt::{Lowered, Target};

use crate::code::{self, MachineCode};
use crate::emit;

/// The runtime's name.
pub(crate) const NAME: &str = "cranelift";

/// A compiler for one CPU.
pub(crate) struct Cranelift {
    isa: OwnedTargetIsa,
    /// The same, without the optimizer.
    plain_isa: OwnedTargetIsa,
}

impl Cranelift {
    /// The compiler for this machine, or the reason why there is none.
    pub fn for_host() -> Result<Self, String> {
        // Cranelift's other targets are big-endian or may lack vectors.
        let known = cfg!(any(target_arch = "x86_64", target_arch = "aarch64"));
        if !(known && cfg!(target_endian = "little") && cfg!(target_pointer_width = "64")) {
            let arch = env::consts::ARCH;
            return Err(format!("it needs x86-64 or AArch64, and this is {arch}"));
        }
        let backend = Self::new(cranelift_native::builder()?)?;
        // A system that forbids generated code is found out now, while another device can still be chosen.
        MachineCode::new(backend.isa.clone(), code::NEVER_CALLED)?;
        Ok(backend)
    }

    /// The compiler for a CPU.
    pub fn new(cpu: isa::Builder) -> Result<Self, String> {
        let verify = cfg!(debug_assertions).to_string();
        let mut flags = settings::builder();
        for (name, value) in [
            ("enable_verifier", verify.as_str()),
            ("enable_probestack", "true"),
            ("probestack_strategy", "inline"),
            ("unwind_info", "false"),
        ] {
            flags.set(name, value).expect("Cranelift has this setting");
        }
        let mut at_level = |level| {
            flags
                .set("opt_level", level)
                .expect("Cranelift has this level");
            cpu.finish(Flags::new(flags.clone()))
                .map_err(|error| error.to_string())
        };
        Ok(Self {
            isa: at_level("speed")?,
            plain_isa: at_level("none")?,
        })
    }

    /// Compiles a kernel at `Level::Run` into executable memory.
    #[cfg(test)]
    pub fn load(&self, kernel: &Kernel, abi: &Abi) -> Result<MachineCode, String> {
        let object = self.object(kernel, abi, Effort::for_lowered(kernel), None)?;
        MachineCode::new(self.isa.clone(), &object)
    }

    fn object(
        &self,
        kernel: &Kernel,
        abi: &Abi,
        effort: Effort,
        dump: Option<&Dump>,
    ) -> Result<Vec<u8>, String> {
        let isa = match effort {
            Effort::Full => &*self.isa,
            Effort::Linear => &*self.plain_isa,
        };
        let mut context = Context::for_function(emit::function(kernel, abi, isa)?);
        context.set_disasm(dump.is_some());
        let compiled = context.compile(isa, &mut ControlPlane::default());
        // Only the debug form of a verifier's error says what is wrong.
        let compiled = compiled.map_err(|error| format!("{:?}", error.inner))?;
        let object = code::object(compiled)?;
        if let Some(dump) = dump {
            dump.write("s", compiled.vcode.as_deref().unwrap_or_default())?;
            dump.write("clif", context.func.to_string())?;
        }
        Ok(object)
    }
}

// SAFETY: `emit` translates each operation to what the IR says it does and reads its arguments by the `Abi`.
// The code keeps no state but its stack frame, and `MachineCode` owns the memory that it lies in.
unsafe impl Backend for Cranelift {
    fn name(&self) -> &'static str {
        NAME
    }

    fn description(&self) -> String {
        let (version, arch) = (cranelift_codegen::VERSION, self.isa.triple().architecture);
        format!("Cranelift {version} on {arch}, 128-bit vectors")
    }

    fn target(&self) -> Target {
        let registers = if cfg!(target_arch = "aarch64") {
            32
        } else {
            16
        };
        let mut target = Target::new(128, registers, |op| {
            emit::is_native(op.op, op.from.scalar(), op.to.scalar())
        });
        target.has_prefetch = false;
        target
    }

    fn fingerprint(&self) -> String {
        let features = self.isa.isa_flags();
        let features: Vec<_> = features.iter().map(ToString::to_string).collect();
        let (version, triple) = (cranelift_codegen::VERSION, self.isa.triple());
        let sources = env!("LANEWORK_SOURCES");
        format!("{sources} {version} {triple} {}", features.join(" "))
    }

    fn compile(
        &self,
        kernel: &Lowered,
        abi: &Abi,
        effort: Effort,
        dump: Option<&Dump>,
    ) -> Result<Vec<u8>, String> {
        self.object(kernel.kernel(), abi, effort, dump)
    }

    unsafe fn link(&self, object: &[u8]) -> Result<Box<dyn Code>, String> {
        Ok(Box::new(MachineCode::new(self.isa.clone(), object)?))
    }
}
