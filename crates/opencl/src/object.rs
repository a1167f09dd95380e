//! An object of a driver's that is released when it is dropped.

use std::ffi::c_void;
use std::ptr;

use opencl_sys::{CL_INVALID_VALUE, CL_SUCCESS, cl_int};

use crate::codes::{Code, checked};

/// Every kind of object is a pointer to nothing that Rust knows.
pub(crate) type Raw = *mut c_void;

type Release = unsafe extern "C" fn(Raw) -> cl_int;

pub(crate) struct Object {
    pub(crate) raw: Raw,
    release: Release,
}

// SAFETY: any thread may use any object, except that a kernel's arguments are set by one at a time.
unsafe impl Send for Object {}
// SAFETY: as for `Send`.
unsafe impl Sync for Object {}

impl Object {
    /// The object that a function returns, which takes a place for its code.
    ///
    /// # Safety
    ///
    /// `release` is the function for objects of that kind.
    pub(crate) unsafe fn made(
        release: Release,
        make: impl FnOnce(&mut cl_int) -> Raw,
    ) -> Result<Self, Code> {
        let mut code = CL_SUCCESS;
        let raw = make(&mut code);
        checked(code)?;
        (!raw.is_null())
            .then(|| Self { raw, release })
            .ok_or(Code(CL_INVALID_VALUE))
    }

    /// The event of a command, which takes a place for it.
    ///
    /// # Safety
    ///
    /// `release` is the function for events.
    pub(crate) unsafe fn event(
        release: Release,
        queue: impl FnOnce(&mut Raw) -> cl_int,
    ) -> Result<Self, Code> {
        let make = |code: &mut cl_int| {
            let mut event = ptr::null_mut();
            *code = queue(&mut event);
            event
        };
        // SAFETY: the caller vouches for it.
        unsafe { Self::made(release, make) }
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        // SAFETY: this is its only reference. The driver keeps it for as long as queued commands use it.
        unsafe { (self.release)(self.raw) };
    }
}
