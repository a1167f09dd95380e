//! The runtimes of this build on this hardware. Each device is opened once, when it is first wanted.

use std::sync::OnceLock;

use lanework_client::{Device, Result};

use super::CpuOptions;
use super::name::{CpuRuntime, Name};

/// What there is to choose from.
pub trait Machine {
    /// Whether the build has the runtime behind a name.
    fn is_compiled_in(&self, name: Name) -> bool;

    /// The device of a CPU runtime.
    fn open_cpu(&self, runtime: CpuRuntime) -> Result<Device>;

    /// wgpu's adapters, best first, or why there are none. It loads the graphics drivers.
    fn adapters(&self) -> Result<Vec<Adapter>>;

    /// The device of one of [`Machine::adapters`].
    fn open_adapter(&self, index: usize) -> Result<Device>;
}

/// What is known of an adapter before it is opened.
#[derive(Clone, Debug)]
pub struct Adapter {
    /// The hardware's name.
    pub name: String,
    /// Whether it runs on the CPU.
    pub is_software: bool,
}

pub(super) struct ThisMachine;

type Opened = OnceLock<Result<Device>>;

impl Machine for ThisMachine {
    fn is_compiled_in(&self, name: Name) -> bool {
        match name {
            Name::Runtime(CpuRuntime::Mlir) => cfg!(feature = "mlir"),
            Name::Gpu | Name::Wgpu | Name::Adapter(_) => cfg!(feature = "wgpu"),
            Name::Auto | Name::Cpu | Name::Runtime(_) => true,
        }
    }

    fn open_cpu(&self, runtime: CpuRuntime) -> Result<Device> {
        static DEVICES: [Opened; CpuRuntime::ALL.len()] = [const { OnceLock::new() }; _];
        let open = || CpuOptions::new().start(runtime);
        DEVICES[runtime as usize].get_or_init(open).clone()
    }

    fn adapters(&self) -> Result<Vec<Adapter>> {
        wgpu::adapters()
    }

    fn open_adapter(&self, index: usize) -> Result<Device> {
        wgpu::open(index)
    }
}

#[cfg(feature = "wgpu")]
mod wgpu {
    use std::sync::OnceLock;

    use lanework_client::{Device, Result};

    use super::{Adapter, Opened};

    pub(super) fn adapters() -> Result<Vec<Adapter>> {
        let describe = |(adapter, _): &Slot| Adapter {
            name: adapter.name().into(),
            is_software: !adapter.kind().is_gpu(),
        };
        Ok(slots()?.iter().map(describe).collect())
    }

    pub(super) fn open(index: usize) -> Result<Device> {
        let (adapter, device) = &slots()?[index];
        device
            .get_or_init(|| adapter.open().map(Device::new))
            .clone()
    }

    type Slot = (lanework_wgpu::Adapter, Opened);

    fn slots() -> Result<&'static [Slot]> {
        static SLOTS: OnceLock<Result<Vec<Slot>>> = OnceLock::new();
        let list = || {
            let adapters = lanework_wgpu::adapters()?.into_iter();
            Ok(adapters.map(|adapter| (adapter, Opened::new())).collect())
        };
        SLOTS.get_or_init(list).as_deref().map_err(Clone::clone)
    }
}

#[cfg(not(feature = "wgpu"))]
mod wgpu {
    use lanework_client::{Device, Error, Result};

    use super::Adapter;

    pub(super) fn adapters() -> Result<Vec<Adapter>> {
        Err(absent())
    }

    pub(super) fn open(_index: usize) -> Result<Device> {
        Err(absent())
    }

    fn absent() -> Error {
        Error::unavailable(
            "wgpu",
            "this program was built without wgpu",
            "build with Lanework's feature `wgpu`",
        )
    }
}
