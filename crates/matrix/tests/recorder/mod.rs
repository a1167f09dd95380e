//! Finds a test's launches by running it on a CPU.

use std::sync::Arc;

use lanework_client::runtime::{Dispatch, Status, Storage};
use lanework_client::{Device, DeviceInfo, Result, Runtime};
use lanework_conformance::Test;

/// Runs a test on a device that says whether it has strict floats, and shows `see` each launch that is accepted.
pub fn run(
    test: Test,
    strict_floats: bool,
    see: impl Fn(&Dispatch<'_>) + Send + Sync + 'static,
) -> Result<(), String> {
    let inner = lanework_cranelift::stopgaps().map_err(|error| error.to_string())?;
    let device = Device::new(Recorder {
        inner,
        strict_floats,
        see,
    });
    match test.run(&device) {
        Ok(_) => Ok(()),
        Err(failure) => Err(format!("{} failed on the CPU: {failure}", test.name())),
    }
}

struct Recorder<R, F> {
    inner: R,
    strict_floats: bool,
    see: F,
}

// SAFETY: all work is the inner runtime's.
unsafe impl<R: Runtime, F: Fn(&Dispatch<'_>) + Send + Sync + 'static> Runtime for Recorder<R, F> {
    fn info(&self) -> DeviceInfo {
        let mut info = self.inner.info();
        info.strict_floats = self.strict_floats;
        info
    }

    fn allocate(&self, bytes: usize) -> Result<Arc<dyn Storage>> {
        self.inner.allocate(bytes)
    }

    fn launch(&self, dispatch: &Dispatch<'_>) -> Result<Status> {
        (self.inner.launch(dispatch)).inspect(|_| (self.see)(dispatch))
    }

    fn prepare(&self, dispatch: &Dispatch<'_>) -> Result<()> {
        (self.inner.prepare(dispatch)).inspect(|()| (self.see)(dispatch))
    }

    fn flush(&self) {
        self.inner.flush();
    }

    fn fence(&self) -> Status {
        self.inner.fence()
    }
}
