//! NVRTC, which compiles CUDA C++ within the process.

mod choice;
mod search;

use std::ffi::{CString, c_char, c_int, c_uint};
use std::path::{Path, PathBuf};
use std::{fmt, ptr};

use cudarc::nvrtc::sys::{self, nvrtcProgram, nvrtcResult as Code};
use lanework_client::{Error, Result};
use libloading::Library;

pub use self::choice::Architecture;
use crate::NAME;
use crate::functions::{functions, output, text};
use crate::version::Version;

/// What makes floats strict, and leaves out warnings about generated code.
pub(crate) const OPTIONS: [&str; 5] = [
    "--fmad=false",
    "--ftz=false",
    "--prec-div=true",
    "--prec-sqrt=true",
    "--disable-warnings",
];

functions! {
    /// NVRTC's library. Release 11.2 has all of these.
    struct Api fails with Failure;
    fn nvrtcVersion(major: *mut c_int, minor: *mut c_int);
    fn nvrtcGetNumSupportedArchs(count: *mut c_int);
    fn nvrtcGetSupportedArchs(architectures: *mut c_int);
    fn nvrtcCreateProgram(
        program: *mut nvrtcProgram,
        source: *const c_char,
        name: *const c_char,
        header_count: c_int,
        headers: *const *const c_char,
        header_names: *const *const c_char,
    );
    fn nvrtcCompileProgram(program: nvrtcProgram, count: c_int, options: *const *const c_char);
    fn nvrtcGetProgramLogSize(program: nvrtcProgram, bytes: *mut usize);
    fn nvrtcGetProgramLog(program: nvrtcProgram, log: *mut c_char);
    fn nvrtcGetCUBINSize(program: nvrtcProgram, bytes: *mut usize);
    fn nvrtcGetCUBIN(program: nvrtcProgram, image: *mut c_char);
    fn nvrtcGetPTXSize(program: nvrtcProgram, bytes: *mut usize);
    fn nvrtcGetPTX(program: nvrtcProgram, image: *mut c_char);
    fn nvrtcDestroyProgram(program: *mut nvrtcProgram);
}

/// A function that writes something of a program's.
type Getter<T> = unsafe fn(&Api, nvrtcProgram, *mut T) -> Result<(), Failure>;

/// One of the machine's copies of NVRTC, which stays loaded. Any threads may compile with it at once.
pub struct Nvrtc {
    api: Api,
    path: PathBuf,
    version: Version,
    /// The compute capabilities that it compiles for.
    capabilities: Vec<Version>,
}

impl Nvrtc {
    /// The first that is found.
    pub fn find() -> Result<Self> {
        search::first(None, Ok)
    }

    /// The first that suits a GPU and its driver, and what it must compile for.
    pub(crate) fn find_for(driver: Version, gpu: Version) -> Result<(Self, Architecture)> {
        search::first(Some(driver), |nvrtc| {
            let architecture = choice::choose(nvrtc.version, &nvrtc.capabilities, driver, gpu)?;
            Ok((nvrtc, architecture))
        })
    }

    /// A CUBIN, or PTX that ends with a NUL. `name` stands for the program in errors.
    pub fn compile(
        &self,
        name: &str,
        source: &str,
        architecture: Architecture,
        more_options: &[&str],
    ) -> Result<Vec<u8>> {
        let c = |text: &str| CString::new(text).map_err(|nul| Error::compile(NAME, name, nul));
        let architecture_option = format!("--gpu-architecture={architecture}");
        let options = [&OPTIONS, more_options, &[&architecture_option]].concat();
        let options = options.into_iter().map(c).collect::<Result<Vec<_>>>()?;
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        let (api, source) = (&self.api, c(source)?);

        // SAFETY: the strings end with a NUL, and there are no headers.
        let created = output(ptr::null_mut(), |program| unsafe {
            let (file, none) = (c"kernel.cu".as_ptr(), ptr::null());
            api.nvrtcCreateProgram(program, source.as_ptr(), file, 0, none, none)
        });
        let mut program = created.map_err(|failure| self.error(name, failure, ""))?;
        let fetch = |size: Getter<usize>, get: Getter<c_char>| {
            // SAFETY: the program is alive.
            let mut bytes = vec![0u8; output(0, |bytes| unsafe { size(api, program, bytes) })?];
            // SAFETY: the buffer has the size that NVRTC asked for.
            unsafe { get(api, program, bytes.as_mut_ptr().cast()) }.map(|()| bytes)
        };
        // SAFETY: the count is that of the options, which end with a NUL.
        let compiled =
            unsafe { api.nvrtcCompileProgram(program, options.len() as c_int, options.as_ptr()) };
        let image = compiled.and_then(|()| match architecture {
            Architecture::Real(_) => fetch(Api::nvrtcGetCUBINSize, Api::nvrtcGetCUBIN),
            Architecture::Virtual(_) => fetch(Api::nvrtcGetPTXSize, Api::nvrtcGetPTX),
        });
        let image = image.map_err(|failure| {
            let log = fetch(Api::nvrtcGetProgramLogSize, Api::nvrtcGetProgramLog);
            self.error(name, failure, &text(&log.unwrap_or_default()))
        });
        // SAFETY: the program is not used again.
        let _ = unsafe { api.nvrtcDestroyProgram(&mut program) };
        image
    }

    /// # Safety
    ///
    /// The library is NVRTC, if it has NVRTC's functions.
    unsafe fn new(library: Library, path: &Path) -> Result<Self> {
        let unusable = |why: String| {
            let reason = format!("{} {why}", path.display());
            Error::unavailable(NAME, reason, search::REMEDY)
        };
        // SAFETY: the caller vouches for the library, which is kept below.
        let api = unsafe { Api::of(&library) }.map_err(|function| {
            unusable(format!(
                "is not NVRTC 11.2 or later, as it lacks `{function}`"
            ))
        })?;
        // NVRTC runs handlers at exit, and threads of its own.
        std::mem::forget(library);
        let ask = || {
            let (mut major, mut minor) = (0, 0);
            // SAFETY: each only writes its results, and the list has the length that NVRTC gave.
            unsafe {
                api.nvrtcVersion(&mut major, &mut minor)?;
                let count = output(0, |count| api.nvrtcGetNumSupportedArchs(count))?;
                let mut numbers = vec![0; count.max(0) as usize];
                api.nvrtcGetSupportedArchs(numbers.as_mut_ptr())?;
                Ok((Version(major, minor), numbers))
            }
        };
        let (version, numbers) =
            ask().map_err(|failure: Failure| unusable(format!("does not work: {failure}")))?;
        search::load_builtins(path, version);
        Ok(Self {
            api,
            path: path.into(),
            version,
            capabilities: numbers.iter().map(|n| Version(n / 10, n % 10)).collect(),
        })
    }

    fn error(&self, name: &str, failure: Failure, log: &str) -> Error {
        if failure.code == Code::NVRTC_ERROR_OUT_OF_MEMORY as c_uint {
            return Error::out_of_memory_because(0, format!("compiling `{name}`, {failure}"));
        }
        if failure.code == Code::NVRTC_ERROR_BUILTIN_OPERATION_FAILURE as c_uint {
            let reason = format!("{} lacks its library of built-ins", self.path.display());
            let remedy = "put `nvrtc-builtins` of the same release beside it";
            return Error::unavailable(NAME, reason, remedy);
        }
        Error::compile(NAME, name, format!("{failure}\n{log}").trim_end())
    }
}

impl fmt::Display for Nvrtc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "NVRTC {}", self.version)
    }
}

/// A call of NVRTC that failed.
#[derive(Clone, Copy)]
pub(crate) struct Failure {
    call: &'static str,
    code: c_uint,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` gave error {}", self.call, self.code)
    }
}
