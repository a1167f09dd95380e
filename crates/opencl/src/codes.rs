//! OpenCL's error codes, and the errors that they become.

use std::fmt;

use lanework_client::Error;
use opencl_sys::{self as cl, cl_int};

/// A code that is not success.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Code(pub(crate) cl_int);

pub(crate) fn checked(code: cl_int) -> Result<(), Code> {
    if code == cl::CL_SUCCESS {
        Ok(())
    } else {
        Err(Code(code))
    }
}

impl Code {
    /// The error of a call that needed so many bytes. Unless memory ran out, nothing says which work has been done, and the
    /// device is lost.
    pub(crate) fn of_call(self, what: &str, bytes: usize) -> Error {
        let words = format!("{what} failed with {self}");
        match self.0 {
            cl::CL_MEM_OBJECT_ALLOCATION_FAILURE
            | cl::CL_OUT_OF_HOST_MEMORY
            | cl::CL_OUT_OF_RESOURCES
            | cl::CL_INVALID_BUFFER_SIZE => Error::out_of_memory_because(bytes as u64, words),
            _ => Error::device_lost(words),
        }
    }

    /// The error of a launch that was not queued.
    pub(crate) fn of_launch(self, kernel: &str) -> Error {
        match self.0 {
            cl::CL_INVALID_WORK_GROUP_SIZE
            | cl::CL_INVALID_WORK_ITEM_SIZE
            | cl::CL_OUT_OF_RESOURCES => Error::refused(
                kernel,
                format!(
                    "the OpenCL driver answers {self}\n  use a smaller group, or less shared memory"
                ),
            ),
            _ => self.of_call("a launch", 0),
        }
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        macro_rules! named {
            ($($name:ident)*) => {
                match self.0 {
                    $(cl::$name => f.write_str(stringify!($name)),)*
                    other => write!(f, "OpenCL error {other}"),
                }
            };
        }
        named! {
            CL_DEVICE_NOT_FOUND CL_DEVICE_NOT_AVAILABLE CL_COMPILER_NOT_AVAILABLE
            CL_MEM_OBJECT_ALLOCATION_FAILURE CL_OUT_OF_RESOURCES CL_OUT_OF_HOST_MEMORY
            CL_PROFILING_INFO_NOT_AVAILABLE CL_BUILD_PROGRAM_FAILURE CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
            CL_INVALID_VALUE CL_INVALID_PLATFORM CL_INVALID_DEVICE
            CL_INVALID_CONTEXT CL_INVALID_COMMAND_QUEUE CL_INVALID_MEM_OBJECT
            CL_INVALID_BINARY CL_INVALID_BUILD_OPTIONS CL_INVALID_PROGRAM_EXECUTABLE
            CL_INVALID_KERNEL_NAME CL_INVALID_KERNEL_ARGS CL_INVALID_WORK_GROUP_SIZE
            CL_INVALID_WORK_ITEM_SIZE CL_INVALID_OPERATION CL_INVALID_BUFFER_SIZE
            CL_PLATFORM_NOT_FOUND_KHR
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_lack_of_resources_leaves_the_device_usable() {
        let short = Code(cl::CL_OUT_OF_RESOURCES);
        assert!(matches!(
            short.of_call("a copy", 8),
            Error::OutOfMemory { bytes: 8, .. }
        ));
        assert!(matches!(short.of_launch("k"), Error::Refused { .. }));
        let lost = Code(-9999).of_launch("k");
        assert_eq!(
            lost,
            Error::device_lost("a launch failed with OpenCL error -9999")
        );
    }
}
