//! The functions of the CUDA driver, and what their failures mean.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::OnceLock;
use std::{fmt, ptr};

pub(crate) use cudarc::driver::sys::CUresult as Code;
use cudarc::driver::sys::{
    self, CUcontext, CUdevice, CUdevice_attribute, CUdeviceptr, CUevent, CUfunction,
    CUfunction_attribute, CUjit_option, CUmodule, CUstream,
};
use lanework_client::{Error, Result};

use crate::NAME;
use crate::functions::functions;

/// The remedy for a driver that is too old.
pub(crate) const UPDATE: &str = "install a newer driver from NVIDIA";

functions! {
    /// The driver's library. CUDA 11.0 has all of these.
    struct Api fails with Failure;
    fn cuInit(flags: c_uint);
    fn cuDriverGetVersion(version: *mut c_int);
    fn cuDeviceGetCount(count: *mut c_int);
    fn cuDeviceGet(device: *mut CUdevice, ordinal: c_int);
    fn cuDeviceGetName(name: *mut c_char, length: c_int, device: CUdevice);
    fn cuDeviceGetAttribute(value: *mut c_int, attribute: CUdevice_attribute, device: CUdevice);
    fn cuDeviceTotalMem_v2(bytes: *mut usize, device: CUdevice);
    fn cuDevicePrimaryCtxRetain(context: *mut CUcontext, device: CUdevice);
    fn cuDevicePrimaryCtxRelease_v2(device: CUdevice);
    fn cuCtxPushCurrent_v2(context: CUcontext);
    fn cuCtxPopCurrent_v2(context: *mut CUcontext);
    fn cuStreamCreate(stream: *mut CUstream, flags: c_uint);
    fn cuStreamQuery(stream: CUstream);
    fn cuStreamDestroy_v2(stream: CUstream);
    fn cuMemAlloc_v2(address: *mut CUdeviceptr, bytes: usize);
    fn cuMemFree_v2(address: CUdeviceptr);
    fn cuMemHostAlloc(address: *mut *mut c_void, bytes: usize, flags: c_uint);
    fn cuMemFreeHost(address: *mut c_void);
    fn cuMemcpyHtoDAsync_v2(to: CUdeviceptr, from: *const c_void, bytes: usize, stream: CUstream);
    fn cuMemcpyDtoHAsync_v2(to: *mut c_void, from: CUdeviceptr, bytes: usize, stream: CUstream);
    fn cuMemcpyDtoDAsync_v2(to: CUdeviceptr, from: CUdeviceptr, bytes: usize, stream: CUstream);
    fn cuMemsetD8Async(to: CUdeviceptr, value: u8, count: usize, stream: CUstream);
    fn cuMemsetD16Async(to: CUdeviceptr, value: u16, count: usize, stream: CUstream);
    fn cuMemsetD32Async(to: CUdeviceptr, value: u32, count: usize, stream: CUstream);
    fn cuModuleLoadDataEx(
        module: *mut CUmodule,
        image: *const c_void,
        count: c_uint,
        options: *mut CUjit_option,
        values: *mut *mut c_void,
    );
    fn cuModuleGetFunction(function: *mut CUfunction, module: CUmodule, name: *const c_char);
    fn cuModuleUnload(module: CUmodule);
    fn cuFuncGetAttribute(value: *mut c_int, attribute: CUfunction_attribute, function: CUfunction);
    fn cuFuncSetAttribute(function: CUfunction, attribute: CUfunction_attribute, value: c_int);
    fn cuLaunchKernel(
        function: CUfunction,
        groups_x: c_uint,
        groups_y: c_uint,
        groups_z: c_uint,
        items_x: c_uint,
        items_y: c_uint,
        items_z: c_uint,
        shared_bytes: c_uint,
        stream: CUstream,
        arguments: *mut *mut c_void,
        extra: *mut *mut c_void,
    );
    fn cuEventCreate(event: *mut CUevent, flags: c_uint);
    fn cuEventRecord(event: CUevent, stream: CUstream);
    fn cuEventSynchronize(event: CUevent);
    fn cuEventElapsedTime(milliseconds: *mut f32, start: CUevent, end: CUevent);
    fn cuEventDestroy_v2(event: CUevent);
}

impl Api {
    /// Loads the library, once in a process. It is never unloaded.
    pub(crate) fn get() -> Result<&'static Self> {
        static API: OnceLock<Result<Api>> = OnceLock::new();
        API.get_or_init(Self::load).as_ref().map_err(Clone::clone)
    }

    fn load() -> Result<Self> {
        // SAFETY: a library of this name is the driver, which is safe to load.
        if !unsafe { sys::is_culib_present() } {
            return Err(Error::unavailable(
                NAME,
                "NVIDIA's driver was not found",
                "if the machine has a GPU of NVIDIA's, install its driver",
            ));
        }
        // SAFETY: as above, and cudarc keeps it loaded.
        unsafe { Self::of(sys::culib()) }.map_err(|function| {
            let reason = format!("NVIDIA's driver is too old to have `{function}`");
            Error::unavailable(NAME, reason, UPDATE)
        })
    }
}

/// A call of the driver that failed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Failure {
    call: &'static str,
    code: c_uint,
}

/// After one of these a context takes no more work. Any call may give one, for a command that was queued before.
const LASTING: &[Code] = &[
    Code::CUDA_ERROR_ASSERT,
    Code::CUDA_ERROR_CONTAINED,
    Code::CUDA_ERROR_CONTEXT_IS_DESTROYED,
    Code::CUDA_ERROR_DEINITIALIZED,
    Code::CUDA_ERROR_ECC_UNCORRECTABLE,
    Code::CUDA_ERROR_EXTERNAL_DEVICE,
    Code::CUDA_ERROR_HARDWARE_STACK_ERROR,
    Code::CUDA_ERROR_ILLEGAL_ADDRESS,
    Code::CUDA_ERROR_ILLEGAL_INSTRUCTION,
    Code::CUDA_ERROR_INVALID_ADDRESS_SPACE,
    Code::CUDA_ERROR_INVALID_PC,
    Code::CUDA_ERROR_LAUNCH_FAILED,
    Code::CUDA_ERROR_LAUNCH_TIMEOUT,
    Code::CUDA_ERROR_MISALIGNED_ADDRESS,
    Code::CUDA_ERROR_MPS_CLIENT_TERMINATED,
    Code::CUDA_ERROR_MPS_RPC_FAILURE,
    Code::CUDA_ERROR_NVLINK_UNCORRECTABLE,
    Code::CUDA_ERROR_TENSOR_MEMORY_LEAK,
    Code::CUDA_ERROR_UNKNOWN,
];

impl Failure {
    pub(crate) fn is(self, code: Code) -> bool {
        self.code == code as c_uint
    }

    pub(crate) fn is_lasting(self) -> bool {
        LASTING.iter().any(|&code| self.is(code))
    }

    /// The error of a call that needed so many bytes of memory.
    pub(crate) fn needing(self, bytes: usize) -> Error {
        if self.is(Code::CUDA_ERROR_OUT_OF_MEMORY) {
            Error::out_of_memory_because(bytes as u64, self)
        } else if self.is_lasting() {
            self.lost()
        } else {
            Error::operation(
                "the CUDA driver refused a call",
                self.to_string(),
                "try another runtime with LANEWORK_DEVICE",
            )
        }
    }

    /// The error of a call after which nobody knows what the queue has done.
    pub(crate) fn lost(self) -> Error {
        Error::device_lost(self.to_string())
    }

    /// The error of a call that looks for GPUs, or opens one.
    pub(crate) fn unavailable(self) -> Error {
        let remedies = [
            (
                Code::CUDA_ERROR_NO_DEVICE,
                "see that `nvidia-smi` lists a GPU, and that CUDA_VISIBLE_DEVICES does not hide it",
            ),
            (
                Code::CUDA_ERROR_STUB_LIBRARY,
                "take the toolkit's folder `stubs` off the library path, and install NVIDIA's driver",
            ),
            (
                Code::CUDA_ERROR_SYSTEM_DRIVER_MISMATCH,
                "restart the machine, so that the kernel's module matches the driver's library",
            ),
            (
                Code::CUDA_ERROR_DEVICE_UNAVAILABLE,
                "end the process that has the GPU to itself, or change its compute mode",
            ),
            (
                Code::CUDA_ERROR_OUT_OF_MEMORY,
                "end a process that holds the GPU's memory",
            ),
        ];
        let remedy = match remedies.iter().find(|&&(code, _)| self.is(code)) {
            Some((_, remedy)) => remedy,
            None if self.is_lasting() && !self.is(Code::CUDA_ERROR_UNKNOWN) => {
                "start the program again, since CUDA keeps this error for the whole process"
            }
            None => "see whether `nvidia-smi` works",
        };
        Error::unavailable(NAME, self.to_string(), remedy)
    }

    /// What `cuGetErrorName` or `cuGetErrorString` says, if the driver knows the code.
    fn ask(self, function: &str) -> Option<String> {
        type Ask = unsafe extern "C" fn(c_uint, *mut *const c_char) -> c_uint;
        let mut text = ptr::null();
        // SAFETY: the driver has failed, and so is loaded. Both functions have this signature, and give a constant string.
        unsafe {
            let is_known = sys::culib().get::<Ask>(function).ok()?(self.code, &mut text) == 0;
            (is_known && !text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into())
        }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        failure.needing(0)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` gave ", self.call.trim_end_matches("_v2"))?;
        match (self.ask("cuGetErrorName"), self.ask("cuGetErrorString")) {
            (Some(name), Some(meaning)) => write!(f, "{name}: {meaning}"),
            _ => write!(f, "error {}", self.code),
        }
    }
}
