//! A GPU's primary context, and the objects in it.

use std::ptr;
use std::sync::Arc;

use cudarc::driver::sys::{CUcontext, CUdevice};

use crate::api::{Api, Failure};
use crate::functions::output;

/// A hold on the context that all of a process's users of a GPU share, NVIDIA's libraries among them.
pub(crate) struct Context {
    api: &'static Api,
    device: CUdevice,
    raw: CUcontext,
}

// SAFETY: a context may be current on any threads at once.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

impl Context {
    pub(crate) fn retain(api: &'static Api, device: CUdevice) -> Result<Arc<Self>, Failure> {
        // SAFETY: the driver checks the device.
        let retain = |raw| unsafe { api.cuDevicePrimaryCtxRetain(raw, device) };
        let raw = output(ptr::null_mut(), retain)?;
        Ok(Arc::new(Self { api, device, raw }))
    }

    pub(crate) fn raw(&self) -> CUcontext {
        self.raw
    }

    /// Works with the context current, and then gives the thread back the one that it had.
    pub(crate) fn enter<T>(
        &self,
        work: impl FnOnce(&Api) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        struct Leave(&'static Api);

        impl Drop for Leave {
            fn drop(&mut self) {
                // SAFETY: the thread's stack holds a context. This fails only once the driver has shut down.
                let _ = unsafe { self.0.cuCtxPopCurrent_v2(&mut ptr::null_mut()) };
            }
        }

        // SAFETY: the context is retained.
        unsafe { self.api.cuCtxPushCurrent_v2(self.raw) }?;
        let _leave = Leave(self.api);
        work(self.api)
    }

    /// An object that `make` leaves in place of `blank`.
    ///
    /// # Safety
    ///
    /// `free` destroys such an object, and any thread may use one.
    pub(crate) unsafe fn own<T: Copy>(
        self: &Arc<Self>,
        blank: T,
        make: impl FnOnce(&Api, *mut T) -> Result<(), Failure>,
        free: Free<T>,
    ) -> Result<Owned<T>, Failure> {
        Ok(Owned {
            raw: self.enter(|api| output(blank, |raw| make(api, raw)))?,
            free,
            context: self.clone(),
        })
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: this ends the hold that `retain` took. Nothing can be done about a failure.
        let _ = unsafe { self.api.cuDevicePrimaryCtxRelease_v2(self.device) };
    }
}

type Free<T> = unsafe fn(&Api, T) -> Result<(), Failure>;

/// An object of the driver's, which is destroyed with its context current.
pub(crate) struct Owned<T: Copy> {
    raw: T,
    free: Free<T>,
    context: Arc<Context>,
}

// SAFETY: `Context::own` asks for it.
unsafe impl<T: Copy> Send for Owned<T> {}
// SAFETY: as above.
unsafe impl<T: Copy> Sync for Owned<T> {}

impl<T: Copy> Owned<T> {
    pub(crate) fn raw(&self) -> T {
        self.raw
    }
}

impl<T: Copy> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: the object is not used again. If the device is lost or the process is ending, this fails, and the
        // object goes with its context.
        let _ = (self.context).enter(|api| unsafe { (self.free)(api, self.raw) });
    }
}
