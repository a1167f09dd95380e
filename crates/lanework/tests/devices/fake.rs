//! A machine with any adapters, and without MLIR.

use std::cell::RefCell;
use std::sync::Arc;

use lanework::__select::{Adapter, Api, CpuRuntime, Machine, Name};
use lanework::runtime::{Dispatch, Status, Storage};
use lanework::{Device, DeviceInfo, DeviceKind, Error, Result, Runtime};

pub type Adapters = &'static [&'static str];

/// An adapter's name is what it does: `soft…` is software, `built-in…` is integrated, and `…broken`, `…lost` and
/// `…misconfigured` fail to open.
#[derive(Default)]
pub struct Fake {
    cuda: Adapters,
    wgpu: Adapters,
    opencl: Adapters,
    pub is_cuda_automatic: bool,
    pub turn: usize,
    /// The APIs whose drivers were loaded.
    pub listed: RefCell<Vec<Api>>,
    pub opened: RefCell<Vec<usize>>,
}

impl Fake {
    /// With adapters of wgpu alone.
    pub fn with(wgpu: Adapters) -> Self {
        Self::with_all([&[], wgpu, &[]])
    }

    pub fn with_all([cuda, wgpu, opencl]: [Adapters; 3]) -> Self {
        Self {
            cuda,
            wgpu,
            opencl,
            ..Self::default()
        }
    }

    fn of(&self, api: Api) -> Adapters {
        match api {
            Api::Cuda => self.cuda,
            Api::Wgpu => self.wgpu,
            Api::OpenCl => self.opencl,
        }
    }
}

impl Machine for Fake {
    fn is_compiled_in(&self, name: Name) -> bool {
        name != Name::Runtime(CpuRuntime::Mlir)
    }

    fn is_cuda_automatic(&self) -> bool {
        self.is_cuda_automatic
    }

    fn turn(&self) -> usize {
        self.turn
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

    fn adapters(&self, api: Api) -> Result<Vec<Adapter>> {
        self.listed.borrow_mut().push(api);
        if self.of(api).is_empty() {
            return Err(Error::unavailable(api.name(), "no driver", "install one"));
        }
        let adapter = |&name: &&str| Adapter {
            name: name.into(),
            kind: match name {
                _ if name.starts_with("soft") => DeviceKind::Software,
                _ if name.starts_with("built-in") => DeviceKind::IntegratedGpu,
                _ => DeviceKind::DiscreteGpu,
            },
        };
        Ok(self.of(api).iter().map(adapter).collect())
    }

    fn open_adapter(&self, api: Api, index: usize) -> Result<Device> {
        self.opened.borrow_mut().push(index);
        match self.of(api)[index] {
            name if name.ends_with("broken") => Err(Error::unavailable(
                api.name(),
                "it cuts loops short",
                "update it",
            )),
            "lost" => Err(Error::device_lost("it fell off the bus")),
            "misconfigured" => Err(Error::setting("LANEWORK_DUMP", "?", "name a folder")),
            name => {
                let mut info = DeviceInfo::new(api.name(), name);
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
