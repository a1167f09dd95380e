//! Owners of LLVM's objects. All of this crate's `unsafe` calls are in these modules.
//!
//! MLIR's execution engine would fix the pipeline, with its vectorisers, and hide failures, so the way from an
//! MLIR module to loaded code goes through LLVM's C API.

mod exit;
mod jit;
mod libcalls;
mod machine;
mod module;

use std::ffi::{CStr, c_char};

use llvm_sys::core::{LLVMDisposeMessage, LLVMGetVersion};
use llvm_sys::error::{LLVMDisposeErrorMessage, LLVMErrorRef, LLVMGetErrorMessage};

pub(crate) use self::exit::{Visit, is_closed, watch_for_exit};
pub(crate) use self::jit::Loaded;
pub(crate) use self::machine::{Cpu, Machine, Output};
pub(crate) use self::module::Module;

/// The version of the LLVM that is linked.
pub(crate) fn version() -> String {
    let [mut major, mut minor, mut patch] = [0; 3];
    // SAFETY: each pointer is to a live integer.
    unsafe { LLVMGetVersion(&mut major, &mut minor, &mut patch) };
    format!("{major}.{minor}.{patch}")
}

/// Copies a message and frees it.
///
/// # Safety
///
/// `message` is null, or a string from LLVM that the caller owns.
unsafe fn take_message(message: *mut c_char) -> String {
    if message.is_null() {
        return String::new();
    }
    // SAFETY: the caller owns the string, which is not used once it is freed.
    unsafe {
        let text = CStr::from_ptr(message).to_string_lossy().into_owned();
        LLVMDisposeMessage(message);
        text
    }
}

/// Consumes the outcome of a call.
///
/// # Safety
///
/// `error` is null for success, or an error that the caller owns.
unsafe fn check(error: LLVMErrorRef) -> Result<(), String> {
    if error.is_null() {
        return Ok(());
    }
    // SAFETY: taking the message consumes the error, and the message is copied before it is freed.
    unsafe {
        let message = LLVMGetErrorMessage(error);
        let text = CStr::from_ptr(message).to_string_lossy().into_owned();
        LLVMDisposeErrorMessage(message);
        Err(text)
    }
}
