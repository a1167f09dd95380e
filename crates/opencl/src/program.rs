//! Makes kernels of sources and of binaries.

use std::ffi::CString;
use std::ptr;

use lanework_client::{Error, Result};
use lanework_vendor::c::Source;
use opencl_sys as cl;

use crate::NAME;
use crate::codes::{Code, checked};
use crate::library::{answer, text};
use crate::object::Object;
use crate::queue::Queue;

/// The most characters of a compiler's log that an error shows.
const MAX_LOG: usize = 1000;

pub(crate) struct Program {
    pub(crate) kernel: Object,
    pub(crate) name: String,
    pub(crate) group: [u32; 3],
    program: Object,
}

impl Queue {
    pub(crate) fn program_of_source(&self, source: &Source) -> Result<Program> {
        let (cl, mut start, length) = (
            self.device.cl,
            source.text.as_ptr().cast(),
            source.text.len(),
        );
        // SAFETY: this is one string of that length.
        let program = unsafe {
            Object::made(cl.release_program, |code| {
                (cl.program_of_source)(self.context(), 1, &mut start, &length, code)
            })
        };
        self.build(source, program)
    }

    pub(crate) fn program_of_binary(&self, source: &Source, binary: &[u8]) -> Result<Program> {
        let (cl, mut start, length) = (self.device.cl, binary.as_ptr(), binary.len());
        // SAFETY: this is one binary of that length, for one device.
        let program = unsafe {
            Object::made(cl.release_program, |code| {
                (cl.program_of_binary)(
                    self.context(),
                    1,
                    &self.device.id,
                    &length,
                    &mut start,
                    ptr::null_mut(),
                    code,
                )
            })
        };
        self.build(source, program)
    }

    pub(crate) fn binary_of(&self, program: &Program) -> Option<Vec<u8>> {
        // SAFETY: with one device, each of the two answers is one word.
        let ask = |what, to| unsafe {
            checked((self.device.cl.program_info)(
                program.program.raw,
                what,
                size_of::<usize>(),
                to,
                ptr::null_mut(),
            ))
            .ok()
        };
        let mut size = 0usize;
        ask(cl::CL_PROGRAM_BINARY_SIZES, (&raw mut size).cast())?;
        let mut binary = vec![0u8; Some(size).filter(|&size| size > 0)?];
        let mut start = binary.as_mut_ptr();
        ask(cl::CL_PROGRAM_BINARIES, (&raw mut start).cast())?;
        Some(binary)
    }

    fn build(&self, source: &Source, program: Result<Object, Code>) -> Result<Program> {
        let (cl, device) = (self.device.cl, self.device.id);
        let failed = |words: String| Error::compile(NAME, &source.name, words);
        let refused = |code: Code| failed(format!("the driver answers {code}"));
        let terminated = |text: &str| CString::new(text).map_err(|error| failed(error.to_string()));
        let caution = if source.is_fragile {
            " -cl-opt-disable"
        } else {
            ""
        };
        let (options, entry) = (
            terminated(&format!("{}{caution}", self.description.options))?,
            terminated(&source.entry)?,
        );
        let program = program.map_err(refused)?;
        // SAFETY: without a callback it is done with its arguments when it returns.
        let built = unsafe {
            (cl.build_program)(
                program.raw,
                1,
                &device,
                options.as_ptr(),
                None,
                ptr::null_mut(),
            )
        };
        checked(built).map_err(|code| {
            // SAFETY: the driver writes no more than it is told there is room for.
            let log = answer(|size, to, needed| unsafe {
                (cl.build_info)(
                    program.raw,
                    device,
                    cl::CL_PROGRAM_BUILD_LOG,
                    size,
                    to,
                    needed,
                )
            });
            let log: String = text(log).chars().take(MAX_LOG).collect();
            failed(format!("the driver answers {code}: {log}"))
        })?;
        // SAFETY: the name is a C string.
        let kernel = unsafe {
            Object::made(cl.release_kernel, |code| {
                (cl.create_kernel)(program.raw, entry.as_ptr(), code)
            })
        };
        Ok(Program {
            kernel: kernel.map_err(refused)?,
            name: source.name.clone(),
            group: source.group,
            program,
        })
    }
}
