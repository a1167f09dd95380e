//! A machine with any adapters, and without MLIR.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use lanework::__select::{Adapter, CpuRuntime, Machine, Name};
use lanework::runtime::{Dispatch, Status, Storage};
use lanework::{Device, DeviceInfo, DeviceKind, Error, Result, Runtime};

/// An adapter's name is what it does: `soft…` is software, and `…broken`, `…lost` and `…misconfigured` fail to open.
#[derive(Default)]
pub struct Fake {
    adapters: &'static [&'static str],
    pub was_listed: Cell<bool>,
    pub opened: RefCell<Vec<usize>>,
}

impl Fake {
    pub fn with(adapters: &'static [&'static str]) -> Self {
        Self {
            adapters,
            ..Self::default()
        }
    }
}

impl Machine for Fake {
    fn is_compiled_in(&self, name: Name) -> bool {
        name != Name::Runtime(CpuRuntime::Mlir)
    }

    fn open_cpu(&self, runtime: CpuRuntime) -> Result<Device> {
        if runtime == CpuRuntime::Mlir {
            return Err(Error::unavailable("mlir", "no LLVM", "build with it"));
        }
        Ok(Device::new(Idle(DeviceInfo::new(
            Name::Runtime(runtime).to_string(),
            "a CPU",
        ))))
    }

    fn adapters(&self) -> Result<Vec<Adapter>> {
        self.was_listed.set(true);
        if self.adapters.is_empty() {
            return Err(Error::unavailable("wgpu", "no driver", "install one"));
        }
        let adapter = |&name: &&str| Adapter {
            name: name.into(),
            is_software: name.starts_with("soft"),
        };
        Ok(self.adapters.iter().map(adapter).collect())
    }

    fn open_adapter(&self, index: usize) -> Result<Device> {
        self.opened.borrow_mut().push(index);
        match self.adapters[index] {
            name if name.ends_with("broken") => Err(Error::unavailable(
                "wgpu",
                "it cuts loops short",
                "update it",
            )),
            "lost" => Err(Error::device_lost("it fell off the bus")),
            "misconfigured" => Err(Error::setting("LANEWORK_DUMP", "?", "name a folder")),
            name => {
                let mut info = DeviceInfo::new("wgpu", name);
                info.name = name.into();
                info.kind = DeviceKind::DiscreteGpu;
                info.memory = None;
                info.types.truncate(3);
                info.strict_floats = false;
                info.limits.buffer_bytes = (2 << 30) - 4;
                info.limits.buffer_arguments = 7;
                Ok(Device::new(Idle(info)))
            }
        }
    }
}

struct Idle(DeviceInfo);

// SAFETY: it has no memory and runs nothing.
unsafe impl Runtime for Idle {
    fn info(&self) -> DeviceInfo {
        self.0.clone()
    }

    fn allocate(&self, bytes: usize) -> Result<Arc<dyn Storage>> {
        Err(Error::out_of_memory(bytes as u64))
    }

    fn launch(&self, dispatch: &Dispatch<'_>) -> Result<Status> {
        Err(Error::refused(
            dispatch.kernel().name(),
            "the device is made up",
        ))
    }
}
