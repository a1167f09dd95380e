//! The loader, through which every driver is reached.

use std::env;
use std::error::Error as _;
use std::ffi::{OsString, c_void};
use std::ptr;
use std::sync::OnceLock;

use lanework_client::{Error, Result};
use opencl_sys::cl_function_types as types;
use opencl_sys::{CL_SUCCESS, cl_int};

use crate::NAME;
use crate::codes::{Code, checked};

/// Names the loader's file, in place of the system's.
const SETTING: &str = "OPENCL_DYLIB_PATH";

const FILES: &[&str] = if cfg!(windows) {
    &["OpenCL.dll"]
} else if cfg!(target_os = "macos") {
    &["/System/Library/Frameworks/OpenCL.framework/OpenCL"]
} else {
    &["libOpenCL.so.1", "libOpenCL.so"]
};

/// What a function pointer that may be null holds.
pub(crate) trait Nullable {
    type Function;
}

impl<F> Nullable for Option<F> {
    type Function = F;
}

macro_rules! functions {
    ($($field:ident: $ty:ident,)*) => {
        /// The functions of OpenCL 1.2 that the runtime calls. The loader is never closed, since drivers leave threads and
        /// exit handlers behind.
        pub(crate) struct Library {
            $(pub(crate) $field: <types::$ty as Nullable>::Function,)*
        }

        impl Library {
            /// Gives the name of a function that is missing.
            fn of(loader: &'static libloading::Library) -> Result<Self, &'static str> {
                Ok(Self {
                    $($field: {
                        let name = stringify!($ty).trim_end_matches("_t");
                        // SAFETY: the function of this name has this type.
                        *unsafe { loader.get(name) }.map_err(|_| name)?
                    },)*
                })
            }
        }
    };
}

functions! {
    platform_ids: clGetPlatformIDs_t,
    platform_info: clGetPlatformInfo_t,
    device_ids: clGetDeviceIDs_t,
    device_info: clGetDeviceInfo_t,
    create_context: clCreateContext_t,
    release_context: clReleaseContext_t,
    create_queue: clCreateCommandQueue_t,
    release_queue: clReleaseCommandQueue_t,
    create_buffer: clCreateBuffer_t,
    release_buffer: clReleaseMemObject_t,
    program_of_source: clCreateProgramWithSource_t,
    program_of_binary: clCreateProgramWithBinary_t,
    build_program: clBuildProgram_t,
    build_info: clGetProgramBuildInfo_t,
    program_info: clGetProgramInfo_t,
    release_program: clReleaseProgram_t,
    create_kernel: clCreateKernel_t,
    set_argument: clSetKernelArg_t,
    release_kernel: clReleaseKernel_t,
    write: clEnqueueWriteBuffer_t,
    read: clEnqueueReadBuffer_t,
    copy: clEnqueueCopyBuffer_t,
    fill: clEnqueueFillBuffer_t,
    launch: clEnqueueNDRangeKernel_t,
    mark: clEnqueueMarkerWithWaitList_t,
    flush: clFlush_t,
    wait: clWaitForEvents_t,
    event_time: clGetEventProfilingInfo_t,
    release_event: clReleaseEvent_t,
}

impl Library {
    /// Opens the loader, once in a process.
    pub(crate) fn get() -> Result<&'static Self> {
        static LIBRARY: OnceLock<Result<Library>> = OnceLock::new();
        LIBRARY
            .get_or_init(Self::open)
            .as_ref()
            .map_err(Error::clone)
    }

    fn open() -> Result<Self> {
        // SAFETY: a loader's initialisers only read its settings.
        let open = |file: OsString| unsafe { libloading::Library::new(file) };
        let loader = match env::var_os(SETTING).filter(|file| !file.is_empty()) {
            Some(file) => open(file).map_err(|error| {
                let cause = error.source().map_or(error.to_string(), ToString::to_string);
                let reason = format!("the loader that {SETTING} names cannot be opened: {cause}");
                Error::unavailable(NAME, reason, "set it to the path of an OpenCL loader, or unset it")
            })?,
            None => FILES.iter().find_map(|&file| open(file.into()).ok()).ok_or_else(|| {
                let reason = format!("there is no OpenCL loader, {}", FILES[0]);
                Error::unavailable(NAME, reason, "install the device's OpenCL driver and a loader, such as Debian's `ocl-icd-libopencl1`")
            })?,
        };
        Self::of(Box::leak(Box::new(loader))).map_err(|name| {
            let reason = format!("the OpenCL loader has no `{name}`");
            Error::unavailable(NAME, reason, "install a loader for OpenCL 1.2 or later")
        })
    }
}

/// The whole answer of one of the `clGet…Info` functions, which is given the last three arguments of that.
pub(crate) fn answer(
    ask: impl Fn(usize, *mut c_void, *mut usize) -> cl_int,
) -> Result<Vec<u8>, Code> {
    let mut size = 0;
    checked(ask(0, ptr::null_mut(), &mut size))?;
    let mut bytes = vec![0; size];
    checked(if size == 0 {
        CL_SUCCESS
    } else {
        ask(size, bytes.as_mut_ptr().cast(), ptr::null_mut())
    })?;
    Ok(bytes)
}

/// An answer that is a string, or nothing if there was none.
pub(crate) fn text(answer: Result<Vec<u8>, Code>) -> String {
    let bytes = answer.unwrap_or_default();
    let bytes = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(bytes).trim().into()
}
