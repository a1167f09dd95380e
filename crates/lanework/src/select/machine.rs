//! The runtimes of this build on this hardware. Each driver is loaded, and each device opened, when it is first wanted.

use std::sync::OnceLock;

use lanework_client::{Device, DeviceKind, Error, Result};

use super::CpuOptions;
use super::name::{Api, CpuRuntime, Name};

/// Whether `auto` and `gpu` take a CUDA device. They do not while that runtime has not run on hardware.
const CUDA_IS_AUTOMATIC: bool = false;

/// What there is to choose from.
pub trait Machine {
    /// Whether the build has the runtime behind a name.
    fn is_compiled_in(&self, name: Name) -> bool;

    /// The device of a CPU runtime.
    fn open_cpu(&self, runtime: CpuRuntime) -> Result<Device>;

    /// An API's adapters, best first, or why there are none. It loads that API's drivers.
    fn adapters(&self, api: Api) -> Result<Vec<Adapter>>;

    /// The device of one of [`Machine::adapters`].
    fn open_adapter(&self, api: Api, index: usize) -> Result<Device>;

    /// Whether CUDA is tried without being named.
    fn is_cuda_automatic(&self) -> bool {
        CUDA_IS_AUTOMATIC
    }

    /// This process's place among those that share the machine's GPUs.
    fn turn(&self) -> usize {
        0
    }
}

/// What is known of an adapter before it is opened.
#[derive(Clone, Debug)]
pub struct Adapter {
    /// The hardware's name.
    pub name: String,
    /// What runs its kernels.
    pub kind: DeviceKind,
}

pub(super) struct ThisMachine;

type Opened = OnceLock<Result<Device>>;

impl Machine for ThisMachine {
    fn is_compiled_in(&self, name: Name) -> bool {
        match name {
            Name::Runtime(CpuRuntime::Mlir) => cfg!(feature = "mlir"),
            Name::Api(api) | Name::Adapter(api, _) => lister(api).is_some(),
            Name::Auto | Name::Gpu | Name::Cpu | Name::Runtime(_) => true,
        }
    }

    fn open_cpu(&self, runtime: CpuRuntime) -> Result<Device> {
        static DEVICES: [Opened; CpuRuntime::ALL.len()] = [const { OnceLock::new() }; _];
        let open = || CpuOptions::new().start(runtime);
        DEVICES[runtime as usize].get_or_init(open).clone()
    }

    fn adapters(&self, api: Api) -> Result<Vec<Adapter>> {
        Ok(Vec::from_iter(
            slots(api)?.iter().map(|slot| slot.adapter.clone()),
        ))
    }

    fn open_adapter(&self, api: Api, index: usize) -> Result<Device> {
        let slot = &slots(api)?[index];
        slot.device.get_or_init(&slot.open).clone()
    }
}

struct Slot {
    adapter: Adapter,
    open: Box<dyn Fn() -> Result<Device> + Send + Sync>,
    device: Opened,
}

fn slots(api: Api) -> Result<&'static [Slot]> {
    static SLOTS: [OnceLock<Result<Vec<Slot>>>; Api::ALL.len()] = [const { OnceLock::new() }; _];
    let list = || match lister(api) {
        Some(list) => list(),
        None => Err(Error::unavailable(
            api.name(),
            format!("this program was built without {}", api.name()),
            format!("build with Lanework's feature `{}`", api.name()),
        )),
    };
    let slots = SLOTS[api as usize].get_or_init(list);
    slots.as_deref().map_err(Clone::clone)
}

/// What lists an API's adapters, if the build has its runtime.
fn lister(api: Api) -> Option<fn() -> Result<Vec<Slot>>> {
    // The runtimes' crates have the same functions, but share no trait.
    macro_rules! lister {
        ($feature:literal, $runtime:ident) => {
            cfg_select! {
                feature = $feature => Some(|| {
                    let slot = |adapter: $runtime::Adapter| Slot {
                        adapter: Adapter { name: adapter.name().into(), kind: adapter.kind() },
                        open: Box::new(move || adapter.open().map(Device::new)),
                        device: Opened::new(),
                    };
                    Ok($runtime::adapters()?.into_iter().map(slot).collect())
                }),
                _ => None,
            }
        };
    }
    match api {
        Api::Cuda => lister!("cuda", lanework_cuda),
        Api::Wgpu => lister!("wgpu", lanework_wgpu),
        Api::OpenCl => lister!("opencl", lanework_opencl),
    }
}
