//! A module of LLVM IR.

use std::cell::RefCell;
use std::ffi::c_void;
use std::ptr;
use std::rc::Rc;

use llvm_sys::LLVMDiagnosticSeverity;
use llvm_sys::analysis::{LLVMVerifierFailureAction, LLVMVerifyModule};
use llvm_sys::core::{
    LLVMContextCreate, LLVMContextDispose, LLVMContextSetDiagnosticHandler,
    LLVMGetDiagInfoDescription, LLVMGetDiagInfoSeverity, LLVMPrintModuleToString,
};
use llvm_sys::prelude::{LLVMContextRef, LLVMDiagnosticInfoRef, LLVMModuleRef};
use melior::ir::operation::OperationLike;

use super::take_message;

/// A verified module, in a context of its own.
pub(crate) struct Module {
    context: LLVMContextRef,
    pub(super) raw: LLVMModuleRef,
    /// What LLVM reported. Without a handler it would print an error and exit.
    errors: Rc<Errors>,
}

type Errors = RefCell<Vec<String>>;

impl Module {
    /// Verifies and translates a module of MLIR's `llvm` dialect. MLIR's reasons go to its context's handler.
    pub(crate) fn translate(source: &melior::ir::Module<'_>) -> Result<Self, String> {
        let source = source.as_operation();
        if !source.verify() {
            return Err("the MLIR is malformed".to_owned());
        }
        let mut module = Self {
            // SAFETY: this has no precondition.
            context: unsafe { LLVMContextCreate() },
            raw: ptr::null_mut(),
            errors: Rc::default(),
        };
        let errors = Rc::as_ptr(&module.errors).cast_mut().cast();
        // SAFETY: the context is live and `errors` outlives it; the source is a verified module.
        module.raw = unsafe {
            LLVMContextSetDiagnosticHandler(module.context, Some(record), errors);
            mlir_sys::mlirTranslateModuleToLLVMIR(source.to_raw(), module.context.cast()).cast()
        };
        if module.raw.is_null() {
            return Err("the MLIR has no translation to LLVM".to_owned());
        }
        let action = LLVMVerifierFailureAction::LLVMReturnStatusAction;
        let mut message = ptr::null_mut();
        // SAFETY: the module is live, and the message is ours.
        let (broken, message) = unsafe {
            let broken = LLVMVerifyModule(module.raw, action, &mut message);
            (broken != 0, take_message(message))
        };
        if broken { Err(message) } else { Ok(module) }
    }

    /// The module's text form.
    pub(crate) fn text(&self) -> String {
        // SAFETY: the module is live, and the string is ours.
        unsafe { take_message(LLVMPrintModuleToString(self.raw)) }
    }

    /// Fails if LLVM has reported an error.
    pub(super) fn check(&self) -> Result<(), String> {
        match self.errors.take() {
            errors if errors.is_empty() => Ok(()),
            errors => Err(errors.join("; ")),
        }
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: the context is ours, and frees the module with itself.
        unsafe { LLVMContextDispose(self.context) }
    }
}

extern "C" fn record(diagnostic: LLVMDiagnosticInfoRef, errors: *mut c_void) {
    // SAFETY: LLVM passes a live diagnostic and the pointer that `translate` gave it, on the module's thread.
    unsafe {
        if LLVMGetDiagInfoSeverity(diagnostic) == LLVMDiagnosticSeverity::LLVMDSError {
            let message = take_message(LLVMGetDiagInfoDescription(diagnostic));
            (*errors.cast::<Errors>()).borrow_mut().push(message);
        }
    }
}
