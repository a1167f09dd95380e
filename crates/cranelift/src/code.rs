//! Machine code as an object and in executable memory, and the functions that it calls.
//!
//! An object is 32-bit words and then the code. The words are the code's alignment, the number of its calls, and for each
//! call the place of the address and the function's index in [`library`].

use std::sync::{Mutex, PoisonError};

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::ir::{ExternalName, LibCall, Signature};
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::{CompiledCode, FinalizedRelocTarget};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, ModuleError, default_libcall_names};
use lanework_host::{Code, Entry};

/// An object with no calls and four bytes of code, for finding out whether memory can be made executable.
pub(crate) const NEVER_CALLED: &[u8] = &[4, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0];

/// The object of a compiled function.
pub(crate) fn object(compiled: &CompiledCode) -> Result<Vec<u8>, String> {
    let calls = compiled.buffer.relocs();
    let mut words = vec![compiled.buffer.alignment, calls.len() as u32];
    for call in calls {
        let is_named = |(name, _): &(LibCall, _)| {
            call.target == FinalizedRelocTarget::ExternalName(ExternalName::LibCall(*name))
        };
        match (call.kind, call.addend, library().iter().position(is_named)) {
            (Reloc::Abs8, 0, Some(function)) => words.extend([call.offset, function as u32]),
            _ => return Err(format!("cannot link {call:?}")),
        }
    }
    let mut object: Vec<u8> = words.into_iter().flat_map(u32::to_le_bytes).collect();
    object.extend(compiled.code_buffer());
    Ok(object)
}

/// An object's alignment, and its code with the addresses of this process.
fn relocate(mut object: &[u8]) -> Option<(u32, Vec<u8>)> {
    let mut word = || {
        let word;
        (word, object) = object.split_first_chunk()?;
        Some(u32::from_le_bytes(*word))
    };
    let alignment = word()?;
    let calls = (0..word()?).map(|_| Some((word()? as usize, word()? as usize)));
    let calls: Vec<_> = calls.collect::<Option<_>>()?;
    let mut code = object.to_vec();
    for (place, function) in calls {
        let address = library().get(function)?.1.expose_provenance() as u64;
        *code.get_mut(place..)?.first_chunk_mut()? = address.to_le_bytes();
    }
    Some((alignment, code))
}

/// One compiled kernel.
pub(crate) struct MachineCode {
    entry: Entry,
    _memory: Memory,
}

impl MachineCode {
    /// Links the object of a function that has the signature of an [`Entry`], for an `isa` that this machine runs.
    pub fn new(isa: OwnedTargetIsa, object: &[u8]) -> Result<Self, String> {
        let (alignment, code) = relocate(object).ok_or("the object is malformed")?;
        let mut module = JITModule::new(JITBuilder::with_isa(isa, default_libcall_names()));
        let address = define(&mut module, alignment, &code);
        let memory = Memory(Mutex::new(Some(module)));
        let address = address.map_err(|error| error.to_string())?;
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

fn define(
    module: &mut JITModule,
    alignment: u32,
    code: &[u8],
) -> Result<*const u8, Box<ModuleError>> {
    // Only calls from within the module would heed the signature.
    let signature = Signature::new(module.isa().default_call_conv());
    let id = module.declare_anonymous_function(&signature)?;
    module.define_function_bytes(id, alignment.into(), code, &[])?;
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

/// What Cranelift calls on a CPU without SSE4.1 or FMA.
fn library() -> [(LibCall, *const u8); 10] {
    macro_rules! functions {
        ($($name:ident = $float:ident::$method:ident($($arg:ident),*),)*) => {[$({
            extern "C" fn function($($arg: $float),*) -> $float {
                $float::$method($($arg),*)
            }
            (LibCall::$name, function as *const u8)
        }),*]};
    }
    functions! {
        CeilF32 = f32::ceil(x),
        CeilF64 = f64::ceil(x),
        FloorF32 = f32::floor(x),
        FloorF64 = f64::floor(x),
        TruncF32 = f32::trunc(x),
        TruncF64 = f64::trunc(x),
        NearestF32 = f32::round_ties_even(x),
        NearestF64 = f64::round_ties_even(x),
        FmaF32 = f32::mul_add(x, y, z),
        FmaF64 = f64::mul_add(x, y, z),
    }
}
