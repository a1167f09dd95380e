//! Lanework's kernels through CUDA.

use lanework_client::{DeviceKind, Error, Result, Runtime};

/// A device that has not been opened.
#[derive(Clone, Debug)]
pub struct Adapter(String, DeviceKind);

impl Adapter {
    /// The hardware's name.
    pub fn name(&self) -> &str {
        &self.0
    }

    /// What runs the kernels.
    pub fn kind(&self) -> DeviceKind {
        self.1
    }

    /// A new runtime on it.
    pub fn open(&self) -> Result<impl Runtime + use<>> {
        Err::<Never, _>(absent())
    }
}

/// Every device, the best first. The list is not empty.
pub fn adapters() -> Result<Vec<Adapter>> {
    Err(absent())
}

fn absent() -> Error {
    Error::unavailable("cuda", "no driver was found", "install one")
}

enum Never {}

// SAFETY: there is none.
unsafe impl Runtime for Never {
    fn info(&self) -> lanework_client::DeviceInfo {
        match *self {}
    }

    fn allocate(&self, _: usize) -> Result<std::sync::Arc<dyn lanework_client::runtime::Storage>> {
        match *self {}
    }

    fn launch(
        &self,
        _: &lanework_client::runtime::Dispatch<'_>,
    ) -> Result<lanework_client::runtime::Status> {
        match *self {}
    }
}
