//! Links an object file into this process.

use std::ffi::CString;
use std::{mem, ptr};

use lanework_host::{Code, Entry};
use llvm_sys::core::LLVMCreateMemoryBufferWithMemoryRangeCopy;
use llvm_sys::error::LLVMConsumeError;
use llvm_sys::orc2::lljit::{
    LLVMOrcCreateLLJIT, LLVMOrcDisposeLLJIT, LLVMOrcLLJITAddObjectFile,
    LLVMOrcLLJITGetMainJITDylib, LLVMOrcLLJITLookup, LLVMOrcLLJITMangleAndIntern, LLVMOrcLLJITRef,
};
use llvm_sys::orc2::{
    LLVMJITEvaluatedSymbol, LLVMJITSymbolFlags, LLVMJITSymbolGenericFlags, LLVMOrcAbsoluteSymbols,
    LLVMOrcCSymbolMapPair, LLVMOrcDisposeMaterializationUnit, LLVMOrcJITDylibDefine,
};

use super::{Visit, check, libcalls, machine};

/// A kernel's code in executable memory.
pub(crate) struct Loaded {
    entry: Entry,
    _memory: Jit,
}

impl Loaded {
    /// Links an object from [`Machine::generate`](super::Machine::generate), whose function `name` is an [`Entry`].
    pub(crate) fn new(object: &[u8], name: &str) -> Result<Self, String> {
        let name = CString::new(name).map_err(|error| error.to_string())?;
        let _visit = Visit::begin()?;
        let jit = Jit::new()?;
        jit.define_libcalls()?;
        let mut address = 0;
        // SAFETY: the JIT is live and takes over the buffer, which is a copy.
        unsafe {
            let (start, label) = (object.as_ptr().cast(), c"kernel".as_ptr());
            let buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(start, object.len(), label);
            let library = LLVMOrcLLJITGetMainJITDylib(jit.0);
            check(LLVMOrcLLJITAddObjectFile(jit.0, library, buffer))?;
            check(LLVMOrcLLJITLookup(jit.0, &mut address, name.as_ptr()))?;
        }
        // SAFETY: the address is null or that of the function, which the emitter gave this signature.
        let entry = unsafe { mem::transmute::<usize, Option<Entry>>(address as usize) };
        Ok(Self {
            entry: entry.ok_or("the kernel was linked at address zero")?,
            _memory: jit,
        })
    }
}

impl Code for Loaded {
    fn entry(&self) -> Entry {
        self.entry
    }
}

/// A linker, which frees what it has loaded when it is dropped.
struct Jit(LLVMOrcLLJITRef);

// SAFETY: an LLJIT locks its own state, and is tied to no thread.
unsafe impl Send for Jit {}
// SAFETY: as above.
unsafe impl Sync for Jit {}

impl Jit {
    fn new() -> Result<Self, String> {
        machine::register_target();
        let mut raw = ptr::null_mut();
        // SAFETY: a null builder asks for the defaults.
        unsafe { check(LLVMOrcCreateLLJIT(&mut raw, ptr::null_mut()))? };
        Ok(Self(raw))
    }

    fn define_libcalls(&self) -> Result<(), String> {
        let callable = LLVMJITSymbolGenericFlags::LLVMJITSymbolGenericFlagsCallable as u8;
        let mut symbols: Vec<_> = libcalls::all()
            .map(|(name, function)| LLVMOrcCSymbolMapPair {
                // SAFETY: the JIT is live.
                Name: unsafe { LLVMOrcLLJITMangleAndIntern(self.0, name.as_ptr()) },
                Sym: LLVMJITEvaluatedSymbol {
                    Address: function as u64,
                    Flags: LLVMJITSymbolFlags {
                        GenericFlags: callable,
                        TargetFlags: 0,
                    },
                },
            })
            .collect();
        // SAFETY: the unit takes over the names, and the library takes over the unit unless it fails.
        unsafe {
            let unit = LLVMOrcAbsoluteSymbols(symbols.as_mut_ptr(), symbols.len());
            check(LLVMOrcJITDylibDefine(
                LLVMOrcLLJITGetMainJITDylib(self.0),
                unit,
            ))
            .inspect_err(|_| LLVMOrcDisposeMaterializationUnit(unit))
        }
    }
}

impl Drop for Jit {
    fn drop(&mut self) {
        // A process that is ending need free nothing.
        if let Ok(_visit) = Visit::begin() {
            // SAFETY: the JIT is ours, and its code is not called once its `Loaded` is gone.
            unsafe { LLVMConsumeError(LLVMOrcDisposeLLJIT(self.0)) }
        }
    }
}
