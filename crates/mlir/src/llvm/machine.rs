//! LLVM's optimizer and code generator for this CPU.

use std::ffi::{CStr, CString};
use std::sync::Once;
use std::{ptr, slice};

use lanework_host::Effort;
use llvm_sys::core::{
    LLVMDisposeMemoryBuffer, LLVMGetBufferSize, LLVMGetBufferStart, LLVMSetTarget,
};
use llvm_sys::target::{self, LLVMDisposeTargetData, LLVMSetModuleDataLayout};
use llvm_sys::target_machine::{
    LLVMCodeGenFileType, LLVMCodeGenOptLevel, LLVMCodeModel, LLVMCreateTargetDataLayout,
    LLVMCreateTargetMachine, LLVMDisposeTargetMachine, LLVMGetDefaultTargetTriple,
    LLVMGetHostCPUFeatures, LLVMGetHostCPUName, LLVMGetTargetFromTriple, LLVMRelocMode,
    LLVMTargetMachineEmitToMemoryBuffer, LLVMTargetMachineRef,
};
use llvm_sys::transforms::pass_builder::{
    LLVMCreatePassBuilderOptions, LLVMDisposePassBuilderOptions,
    LLVMPassBuilderOptionsSetLoopInterleaving, LLVMPassBuilderOptionsSetLoopVectorization,
    LLVMPassBuilderOptionsSetSLPVectorization, LLVMRunPasses,
};

use super::{Module, check, take_message};

/// The body is inlined first, so that it is optimised only once.
fn passes(effort: Effort) -> &'static CStr {
    match effort {
        Effort::Full => c"always-inline,default<O3>",
        Effort::Linear => {
            c"always-inline,function(early-cse<memssa>,simplifycfg,instsimplify,adce)"
        }
    }
}

/// A CPU, in LLVM's names.
#[derive(Clone, Debug)]
pub(crate) struct Cpu {
    triple: String,
    pub(crate) name: String,
    /// Such as `+avx2,-avx512f`. A later entry overrides an earlier one.
    pub(crate) features: String,
}

impl Cpu {
    /// The CPU that this process runs on, with the features that the operating system enables.
    pub(crate) fn host() -> Self {
        // SAFETY: each call gives a string that is ours.
        unsafe {
            Self {
                triple: take_message(LLVMGetDefaultTargetTriple()),
                name: take_message(LLVMGetHostCPUName()),
                features: take_message(LLVMGetHostCPUFeatures()),
            }
        }
    }
}

/// What the code generator writes.
#[derive(Clone, Copy)]
pub(crate) enum Output {
    Object,
    Assembly,
}

/// A code generator, for one thread.
pub(crate) struct Machine {
    raw: LLVMTargetMachineRef,
    triple: CString,
}

impl Machine {
    pub(crate) fn new(cpu: &Cpu) -> Result<Self, String> {
        register_target();
        let c_string = |text: &str| CString::new(text).map_err(|error| error.to_string());
        let triple = c_string(&cpu.triple)?;
        let (name, features) = (c_string(&cpu.name)?, c_string(&cpu.features)?);
        let (mut target, mut message) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: the strings outlive the calls, and the target is used only once it was found.
        let raw = unsafe {
            if LLVMGetTargetFromTriple(triple.as_ptr(), &mut target, &mut message) != 0 {
                return Err(take_message(message));
            }
            LLVMCreateTargetMachine(
                target,
                triple.as_ptr(),
                name.as_ptr(),
                features.as_ptr(),
                LLVMCodeGenOptLevel::LLVMCodeGenLevelAggressive,
                LLVMRelocMode::LLVMRelocPIC,
                LLVMCodeModel::LLVMCodeModelSmall,
            )
        };
        if raw.is_null() {
            return Err(format!("LLVM has no code generator for {}", cpu.triple));
        }
        Ok(Self { raw, triple })
    }

    /// Fits a module to this machine and optimises it. Kernels come widened, so the vectorisers are off.
    pub(crate) fn optimise(&self, module: &mut Module, effort: Effort) -> Result<(), String> {
        // SAFETY: the module and the machine are live, and what is created here is freed after its last use.
        unsafe {
            LLVMSetTarget(module.raw, self.triple.as_ptr());
            let layout = LLVMCreateTargetDataLayout(self.raw);
            LLVMSetModuleDataLayout(module.raw, layout);
            LLVMDisposeTargetData(layout);

            let options = LLVMCreatePassBuilderOptions();
            LLVMPassBuilderOptionsSetLoopVectorization(options, 0);
            LLVMPassBuilderOptionsSetLoopInterleaving(options, 0);
            LLVMPassBuilderOptionsSetSLPVectorization(options, 0);
            let outcome = LLVMRunPasses(module.raw, passes(effort).as_ptr(), self.raw, options);
            LLVMDisposePassBuilderOptions(options);
            check(outcome)?;
        }
        module.check()
    }

    /// Generates code for a module that [`Machine::optimise`] has seen. That rewrites the module, so it is used up.
    pub(crate) fn generate(&self, module: Module, output: Output) -> Result<Vec<u8>, String> {
        let kind = match output {
            Output::Object => LLVMCodeGenFileType::LLVMObjectFile,
            Output::Assembly => LLVMCodeGenFileType::LLVMAssemblyFile,
        };
        let (mut message, mut buffer) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: the module and the machine are live. On success the buffer is ours, and is copied before it
        // is freed.
        let bytes = unsafe {
            let (machine, raw) = (self.raw, module.raw);
            if LLVMTargetMachineEmitToMemoryBuffer(machine, raw, kind, &mut message, &mut buffer)
                != 0
            {
                return Err(take_message(message));
            }
            let start = LLVMGetBufferStart(buffer).cast::<u8>();
            let bytes = slice::from_raw_parts(start, LLVMGetBufferSize(buffer)).to_vec();
            LLVMDisposeMemoryBuffer(buffer);
            bytes
        };
        module.check().map(|()| bytes)
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        // SAFETY: the machine is ours.
        unsafe { LLVMDisposeTargetMachine(self.raw) }
    }
}

/// Registers the host's target with LLVM. On other architectures no target is then found.
pub(super) fn register_target() {
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(|| {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: this runs once, before any use of the registry.
        unsafe {
            target::LLVMInitializeX86TargetInfo();
            target::LLVMInitializeX86Target();
            target::LLVMInitializeX86TargetMC();
            target::LLVMInitializeX86AsmPrinter();
        }
        #[cfg(target_arch = "aarch64")]
        // SAFETY: this runs once, before any use of the registry.
        unsafe {
            target::LLVMInitializeAArch64TargetInfo();
            target::LLVMInitializeAArch64Target();
            target::LLVMInitializeAArch64TargetMC();
            target::LLVMInitializeAArch64AsmPrinter();
        }
    });
}
