//! Finding the machine's GPUs.

#[cfg(any(
    windows,
    target_os = "linux",
    target_os = "android",
    target_os = "freebsd"
))]
mod vulkan;

/// Stands in where wgpu has no Vulkan.
#[cfg(not(any(
    windows,
    target_os = "linux",
    target_os = "android",
    target_os = "freebsd"
)))]
mod vulkan {
    pub(super) fn memory(_: &wgpu::Adapter) -> Option<u64> {
        None
    }

    pub(super) fn what_is_missing() -> (&'static str, &'static str) {
        (
            "the system has no Metal device",
            "run on the CPU with LANEWORK_DEVICE=cpu",
        )
    }
}

use std::fmt;
use std::sync::OnceLock;

use lanework_client::{DeviceKind, Error, Limits, Result, Runtime};
use wgpu::{Backend, Backends, DeviceType};

use crate::gpu::{Gpu, Restrictions, ready};
use crate::{NAME, Wgpu, probe};

/// The machine's GPUs and software drivers, one for each physical device: discrete GPUs first, software last, and in
/// the same order each time. The list is never empty: the error says why there is none, and what to do.
///
/// The drivers are loaded and asked once in a process. No device is opened.
pub fn adapters() -> Result<Vec<Adapter>> {
    static ADAPTERS: OnceLock<Result<Vec<Adapter>>> = OnceLock::new();
    ADAPTERS.get_or_init(find).clone()
}

/// A GPU or a software driver, which has not been opened.
#[derive(Clone)]
pub struct Adapter {
    raw: wgpu::Adapter,
    info: wgpu::AdapterInfo,
    driver: String,
}

impl Adapter {
    /// What the driver calls it.
    pub fn name(&self) -> &str {
        &self.info.name
    }

    /// `Vulkan`, `Metal` or `DirectX 12`.
    pub fn backend(&self) -> &'static str {
        match self.info.backend {
            Backend::Metal => "Metal",
            Backend::Dx12 => "DirectX 12",
            _ => "Vulkan",
        }
    }

    /// The driver's name and version. It is empty if the driver does not tell.
    pub fn driver(&self) -> &str {
        &self.driver
    }

    /// What kind of device it is.
    pub fn kind(&self) -> DeviceKind {
        match self.info.device_type {
            DeviceType::DiscreteGpu => DeviceKind::DiscreteGpu,
            DeviceType::IntegratedGpu => DeviceKind::IntegratedGpu,
            DeviceType::VirtualGpu | DeviceType::Other => DeviceKind::VirtualGpu,
            DeviceType::Cpu => DeviceKind::Software,
        }
    }

    /// A new runtime on it, which queues its work and finishes it when it is dropped. A software driver that cuts
    /// long loops short is refused.
    pub fn open(&self) -> Result<impl Runtime + use<>> {
        self.open_with(Restrictions::default())
    }

    /// [`Adapter::open`], as if the adapter had less than it has.
    #[doc(hidden)]
    pub fn open_with(&self, restrictions: Restrictions) -> Result<Wgpu> {
        let runtime = Wgpu::new(Gpu::open(self, restrictions)?)?;
        if self.kind() == DeviceKind::Software {
            probe::check_loops(&runtime, self)?;
        }
        lanework_gpu::settle_at_exit();
        Ok(runtime)
    }

    /// The adapter as wgpu has it.
    #[doc(hidden)]
    pub fn raw(&self) -> &wgpu::Adapter {
        &self.raw
    }

    /// The bytes of its memory, if they can be known.
    pub(crate) fn memory(&self) -> Option<u64> {
        let reported = vulkan::memory(&self.raw);
        if matches!(
            self.kind(),
            DeviceKind::Software | DeviceKind::IntegratedGpu
        ) {
            // This is the host's memory, and a process that takes too much of that is killed, not refused.
            let host = Limits::cpu().buffer_bytes;
            return reported.map(|bytes| bytes.min(host));
        }
        reported
    }

    fn new(raw: wgpu::Adapter) -> Self {
        let info = raw.get_info();
        let driver = format!("{} {}", info.driver, info.driver_info)
            .trim()
            .to_owned();
        Self { raw, info, driver }
    }

    fn rank(&self) -> u8 {
        match self.kind() {
            DeviceKind::DiscreteGpu => 0,
            DeviceKind::IntegratedGpu => 1,
            DeviceKind::Software => 3,
            _ => 2,
        }
    }

    /// Whether the two are one device, seen through two backends or two drivers.
    fn is_twin_of(&self, other: &Self) -> bool {
        let (a, b) = (&self.info, &other.info);
        if !a.device_pci_bus_id.is_empty() && !b.device_pci_bus_id.is_empty() {
            return a.device_pci_bus_id == b.device_pci_bus_id;
        }
        a.backend != b.backend && (a.vendor, a.device) == (b.vendor, b.device)
    }
}

impl fmt::Display for Adapter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}", self.name(), self.backend())?;
        if !self.driver.is_empty() {
            write!(f, ", {}", self.driver)?;
        }
        Ok(())
    }
}

impl fmt::Debug for Adapter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Adapter").field(&self.to_string()).finish()
    }
}

fn find() -> Result<Vec<Adapter>> {
    let backends = (Backends::VULKAN | Backends::METAL | Backends::DX12)
        & wgpu::Instance::enabled_backend_features();
    if backends.is_empty() {
        return Err(Error::unavailable(
            NAME,
            "this system has none of Vulkan, Metal and DirectX 12",
            "run on the CPU with LANEWORK_DEVICE=cpu",
        ));
    }
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        backends,
        flags: wgpu::InstanceFlags::empty(),
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    });
    let found = ready(instance.enumerate_adapters(backends));
    let mut all: Vec<_> = found.into_iter().map(Adapter::new).collect();
    all.sort_by_cached_key(|adapter| {
        let info = &adapter.info;
        (
            adapter.rank(),
            info.backend != Backend::Vulkan,
            info.device_pci_bus_id.clone(),
            info.name.clone(),
        )
    });
    let mut distinct = Vec::<Adapter>::new();
    for adapter in all {
        if !distinct.iter().any(|known| known.is_twin_of(&adapter)) {
            distinct.push(adapter);
        }
    }
    if distinct.is_empty() {
        let (reason, remedy) = vulkan::what_is_missing();
        return Err(Error::unavailable(NAME, reason, remedy));
    }
    Ok(distinct)
}
