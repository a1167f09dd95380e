//! Machine code in executable memory, and the functions that it calls.

use std::sync::{Mutex, PoisonError};

use cranelift_codegen::Context;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, ModuleError, default_libcall_names};
use lanework_host::{Code, Entry};

/// One compiled kernel.
pub(crate) struct MachineCode {
    entry: Entry,
    _memory: Memory,
}

impl MachineCode {
    /// Compiles a function that has the signature of an [`Entry`], for an `isa` that this machine runs.
    pub fn new(isa: OwnedTargetIsa, context: &mut Context) -> Result<Self, String> {
        let mut builder = JITBuilder::with_isa(isa, default_libcall_names());
        builder.symbols(library());
        let mut module = JITModule::new(builder);
        let address = define(&mut module, context);
        let memory = Memory(Mutex::new(Some(module)));
        // Only the debug form of a verifier's error says what is wrong.
        let address = address.map_err(|error| match *error {
            ModuleError::Compilation(error) => format!("{error:?}"),
            error => error.to_string(),
        })?;
        // SAFETY: the address is that of a finished function, whose signature is `Entry`'s.
        let entry = unsafe { std::mem::transmute::<*const u8, Entry>(address) };
        Ok(Self {
            entry,
            _memory: memory,
        })
    }
}

impl Code for MachineCode {
    fn entry(&self) -> Entry {
        self.entry
    }
}

fn define(module: &mut JITModule, context: &mut Context) -> Result<*const u8, Box<ModuleError>> {
    let id = module.declare_anonymous_function(&context.func.signature)?;
    module.define_function(id, context)?;
    module.finalize_definitions()?;
    Ok(module.get_finalized_function(id))
}

/// Frees a module's memory, which dropping the module would leak. The mutex only makes it `Sync`.
struct Memory(Mutex<Option<JITModule>>);

impl Drop for Memory {
    fn drop(&mut self) {
        if let Some(module) = self
            .0
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner)
            .take()
        {
            // SAFETY: an entry is called only while its `Code` lives.
            unsafe { module.free_memory() };
        }
    }
}

/// What Cranelift calls on a CPU without SSE4.1 or FMA. Left alone it would search the process for these
/// names, and panic in a program that is linked statically.
fn library() -> [(&'static str, *const u8); 10] {
    macro_rules! functions {
        ($($name:literal = $float:ident::$method:ident($($arg:ident),*),)*) => {[$({
            extern "C" fn function($($arg: $float),*) -> $float {
                $float::$method($($arg),*)
            }
            ($name, function as *const u8)
        }),*]};
    }
    functions! {
        "ceilf" = f32::ceil(x),
        "ceil" = f64::ceil(x),
        "floorf" = f32::floor(x),
        "floor" = f64::floor(x),
        "truncf" = f32::trunc(x),
        "trunc" = f64::trunc(x),
        "nearbyintf" = f32::round_ties_even(x),
        "nearbyint" = f64::round_ties_even(x),
        "fmaf" = f32::mul_add(x, y, z),
        "fma" = f64::mul_add(x, y, z),
    }
}
