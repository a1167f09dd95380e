//! A kernel that the driver has loaded.

use std::ffi::{CString, c_int, c_void};
use std::ptr;
use std::sync::Arc;

use cudarc::driver::sys::{
    CUfunction, CUfunction_attribute as Attribute, CUjit_option, CUmodule, CUstream,
};
use lanework_client::{Error, Limits, Result};
use lanework_vendor::c::Source;

use crate::NAME;
use crate::api::{Api, Code, Failure};
use crate::context::{Context, Owned};
use crate::functions::{output, text};

/// The shared memory that a kernel gets without asking.
const PLAIN_SHARED_BYTES: u64 = 48 << 10;

pub(crate) struct Program {
    name: String,
    /// A CUBIN, or PTX.
    pub(crate) image: Vec<u8>,
    function: CUfunction,
    group: [u32; 3],
    dynamic_shared_bytes: u32,
    /// What each item keeps in the GPU's memory.
    private_bytes: usize,
    _module: Owned<CUmodule>,
}

// SAFETY: any thread may launch a function, which lives as long as its module.
unsafe impl Send for Program {}
// SAFETY: as above.
unsafe impl Sync for Program {}

impl Program {
    /// Loads what NVRTC made of a source.
    pub(crate) fn load(
        context: &Arc<Context>,
        limits: &Limits,
        source: &Source,
        image: Vec<u8>,
    ) -> Result<Self> {
        let name = &source.name;
        // The driver takes no length, and would read on past the end of text.
        if !image.starts_with(b"\x7fELF") && !image.ends_with(&[0]) {
            return Err(Error::compile(NAME, name, "its binary is cut short"));
        }
        let entry = CString::new(&*source.entry).map_err(|nul| Error::compile(NAME, name, nul))?;
        let mut log = [0u8; 4096];
        let module = load_module(context, &image, &mut log);
        let error = |failure: Failure| {
            if failure.is_lasting() || failure.is(Code::CUDA_ERROR_OUT_OF_MEMORY) {
                return failure.needing(image.len());
            }
            Error::compile(NAME, name, format!("{failure}\n{}", text(&log)).trim_end())
        };
        let module = module.map_err(error)?;

        // SAFETY: the module is alive, and the name ends with a NUL.
        let get =
            |api: &Api, to| unsafe { api.cuModuleGetFunction(to, module.raw(), entry.as_ptr()) };
        let function = context.enter(|api| output(ptr::null_mut(), |to| get(api, to)));
        let function = function.map_err(error)?;
        let attribute = |what| {
            let get = |api: &Api| {
                // SAFETY: the function is alive.
                output(0, |to| unsafe {
                    api.cuFuncGetAttribute(to, what, function)
                })
            };
            context.enter(get).map(|value| value as u64).map_err(error)
        };

        let most_items = attribute(Attribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?;
        if source.group.map(u64::from).iter().product::<u64>() > most_items {
            let reason = format!(
                "the GPU has registers for only {most_items} of its items\n  use a smaller group"
            );
            return Err(Error::refused(name, reason));
        }
        let dynamic = source.dynamic_shared_bytes;
        let shared =
            attribute(Attribute::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)? + u64::from(dynamic);
        if shared > limits.shared_bytes {
            return Err(Error::shared_too_large(name, shared, limits.shared_bytes));
        }
        if shared > PLAIN_SHARED_BYTES {
            let what = Attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: the function is alive, and nobody else has it yet.
            let ask =
                |api: &Api| unsafe { api.cuFuncSetAttribute(function, what, dynamic as c_int) };
            context.enter(ask).map_err(error)?;
        }
        Ok(Self {
            name: name.clone(),
            function,
            group: source.group,
            dynamic_shared_bytes: dynamic,
            private_bytes: attribute(Attribute::CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)? as usize,
            _module: module,
            image,
        })
    }

    /// Queues a launch.
    ///
    /// # Safety
    ///
    /// The context is current, and holds the stream. Each pointer leads to an argument of the source's, and those keep the
    /// kernel within its memories.
    pub(crate) unsafe fn launch(
        &self,
        api: &Api,
        stream: CUstream,
        [x, y, z]: [u32; 3],
        arguments: &mut [*mut c_void],
    ) -> Result<(), Failure> {
        let (function, [i, j, k], shared) = (self.function, self.group, self.dynamic_shared_bytes);
        let (arguments, extra) = (arguments.as_mut_ptr(), ptr::null_mut());
        // SAFETY: the caller vouches for the arguments, which the driver copies before it returns.
        unsafe { api.cuLaunchKernel(function, x, y, z, i, j, k, shared, stream, arguments, extra) }
    }

    /// Why a launch did not start, on a GPU that runs so many items at once.
    pub(crate) fn error(&self, failure: Failure, resident_items: usize) -> Error {
        if failure.is(Code::CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES) {
            let reason = format!("{failure}\n  use a smaller group, or smaller arrays");
            return Error::refused(&self.name, reason);
        }
        // The driver sets private memory aside for as many items as the GPU can hold.
        failure.needing(self.private_bytes.saturating_mul(resident_items))
    }
}

/// Leaves the complaints of the driver's compiler in `log`.
fn load_module(
    context: &Arc<Context>,
    image: &[u8],
    log: &mut [u8],
) -> Result<Owned<CUmodule>, Failure> {
    let mut options = [
        CUjit_option::CU_JIT_ERROR_LOG_BUFFER,
        CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
    ];
    // A number stands in place of its pointer.
    let mut values = [
        log.as_mut_ptr().cast(),
        ptr::without_provenance_mut(log.len()),
    ];
    let (image, options, values) = (image.as_ptr(), options.as_mut_ptr(), values.as_mut_ptr());
    // SAFETY: the image is whole, and each of the two options has its value.
    unsafe {
        let load = |api: &Api, to| api.cuModuleLoadDataEx(to, image.cast(), 2, options, values);
        context.own(ptr::null_mut(), load, Api::cuModuleUnload)
    }
}
