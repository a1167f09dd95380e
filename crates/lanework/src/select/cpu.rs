//! Opening the devices that run on the CPU.

use std::path::PathBuf;

use lanework_client::{Device, Error, Result};
use lanework_host::{CachePlace, Host, Options};

use super::name::{CpuRuntime, Name};

/// Opens a CPU device with settings of its own. Those that are left out come from the environment, as they do for
/// [`device_named`](crate::device_named).
///
/// ```
/// let device = lanework::CpuOptions::new().threads(3).no_cache().open()?;
/// assert!(device.info().description.ends_with("3 threads"));
/// # Ok::<(), lanework::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct CpuOptions(Options);

impl CpuOptions {
    /// With nothing set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives the device a pool of its own, with 1 to 1024 threads for each launch, the caller's included. This overrides
    /// `LANEWORK_THREADS`.
    pub fn threads(mut self, count: usize) -> Self {
        self.0.threads = Some(count);
        self
    }

    /// Keeps the disk cache in `kernels/` of a folder. This overrides `LANEWORK_CACHE`.
    pub fn cache_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.0.cache = Some(CachePlace::Under(folder.into()));
        self
    }

    /// Neither reads nor fills a disk cache. This overrides `LANEWORK_CACHE`.
    pub fn no_cache(mut self) -> Self {
        self.0.cache = Some(CachePlace::Nowhere);
        self
    }

    /// Sets the most that the disk cache may hold. This overrides `LANEWORK_CACHE_MIB`.
    pub fn cache_bytes(mut self, bytes: u64) -> Self {
        self.0.cache_bytes = Some(bytes);
        self
    }

    /// A new device like `cpu`, which shares no buffers with any other. On a CPU that no compiler serves, it is an
    /// [`Error::Unavailable`].
    pub fn open(&self) -> Result<Device> {
        self.start(CpuRuntime::Tiered)
    }

    /// A new device like `cpu`, `mlir` or `cranelift`. Any other name is an [`Error::UnknownDevice`].
    pub fn open_named(&self, name: &str) -> Result<Device> {
        match name.parse() {
            Ok(Name::Cpu) => self.open(),
            Ok(Name::Runtime(runtime @ (CpuRuntime::Mlir | CpuRuntime::Cranelift))) => {
                self.start(runtime)
            }
            _ => Err(Error::unknown_device(name, &["cpu", "mlir", "cranelift"])),
        }
    }

    pub(super) fn start(&self, runtime: CpuRuntime) -> Result<Device> {
        let host = match runtime {
            CpuRuntime::Tiered => {
                let quick = lanework_cranelift::backend()?;
                let best = lanework_mlir::backend().unwrap_or_else(|error| {
                    if cfg!(feature = "mlir") {
                        tracing::warn!(%error, "the device `cpu` does without MLIR");
                    }
                    quick.clone()
                });
                Host::tiered(quick, best, &self.0)
            }
            CpuRuntime::Mlir => Host::new(lanework_mlir::backend()?, &self.0),
            CpuRuntime::Cranelift => Host::new(lanework_cranelift::backend()?, &self.0),
            CpuRuntime::Interpreter => return Ok(Device::new(lanework_check::interpreter())),
            CpuRuntime::Check => return lanework_check::runtime().map(Device::new),
        };
        host.map(Device::new)
    }
}
