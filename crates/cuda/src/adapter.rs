//! Finding the machine's GPUs.

use std::ffi::c_int;
use std::fmt;
use std::sync::OnceLock;

use cudarc::driver::sys::{CUcomputemode, CUdevice, CUdevice_attribute as Attribute};
use lanework_client::{DeviceInfo, DeviceKind, Error, Feature, Limits, Result, Runtime};
use lanework_vendor::Vendor;
use lanework_vendor::c::Target;

use crate::NAME;
use crate::api::{Api, Failure, UPDATE};
use crate::driver::Gpu;
use crate::functions::{output, text};
use crate::version::Version;

/// The oldest driver, which takes the code of every NVRTC 11.
const OLDEST_DRIVER: Version = Version(11, 0);

/// The least compute capability, which brought the atomic addition of `f64`.
const OLDEST_GPU: Version = Version(6, 0);

/// The GPUs that CUDA shows, in its order, except that discrete ones come first and those that cannot be opened last.
/// The list is never empty: the error says why there is none, and what to do.
///
/// The driver is loaded and asked once in a process. No device is opened.
pub fn adapters() -> Result<Vec<Adapter>> {
    static ADAPTERS: OnceLock<Result<Vec<Adapter>>> = OnceLock::new();
    ADAPTERS.get_or_init(find).clone()
}

/// A GPU, which has not been opened.
#[derive(Clone)]
pub struct Adapter {
    pub(crate) device: CUdevice,
    pub(crate) ordinal: usize,
    pub(crate) driver: Version,
    pub(crate) capability: Version,
    /// The most items that it runs at once.
    pub(crate) resident_items: usize,
    name: String,
    is_integrated: bool,
    is_prohibited: bool,
    memory: u64,
    group_items: u32,
    shared_bytes: u64,
}

impl Adapter {
    /// What the driver calls it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What kind of device it is.
    pub fn kind(&self) -> DeviceKind {
        match self.is_integrated {
            true => DeviceKind::IntegratedGpu,
            false => DeviceKind::DiscreteGpu,
        }
    }

    /// A new runtime on it, with a stream of its own in the GPU's primary context. It fails without an NVRTC that suits
    /// both the GPU and its driver.
    pub fn open(&self) -> Result<impl Runtime + use<>> {
        self.check()?;
        Vendor::new(Gpu::open(self)?)
    }

    pub(crate) fn info(&self) -> DeviceInfo {
        let target = Target::cuda();
        let mut info = DeviceInfo::new(NAME, self.to_string());
        info.name.clone_from(&self.name);
        info.kind = self.kind();
        let memory = match self.is_integrated {
            // This is the host's memory, and a process that takes too much of that is killed, not refused.
            true => self.memory.min(Limits::cpu().buffer_bytes),
            false => self.memory,
        };
        info.memory = Some(memory);
        info.features = vec![Feature::Atomics64, Feature::F32Atomics, Feature::Timestamps];
        info.subgroup_sizes = 1..=target.subgroup_size().unwrap_or(1);
        info.strict_floats = target.strict_floats;
        info.limits.buffer_bytes = memory / 8 * 8;
        info.limits.buffer_arguments = target.buffer_arguments();
        info.limits.group_items = self.group_items;
        info.limits.shared_bytes = self.shared_bytes;
        info
    }

    fn new(api: &Api, driver: Version, ordinal: c_int) -> Result<Self, Failure> {
        // SAFETY: the driver checks the ordinal.
        let device = output(0, |device| unsafe { api.cuDeviceGet(device, ordinal) })?;
        let get = |what| {
            // SAFETY: the driver checks the attribute.
            output(0, |to| unsafe {
                api.cuDeviceGetAttribute(to, what, device)
            })
        };
        let mut name = [0u8; 256];
        // SAFETY: the length is the buffer's.
        unsafe { api.cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as c_int, device) }?;
        // SAFETY: the device is the driver's.
        let memory = output(0, |bytes| unsafe { api.cuDeviceTotalMem_v2(bytes, device) })?;
        let shared = get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?;
        let on_request = get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
        let processors = get(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
        let items = get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?;
        Ok(Self {
            device,
            ordinal: ordinal as usize,
            driver,
            capability: Version(
                get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
                get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
            ),
            resident_items: processors as usize * items as usize,
            name: text(&name),
            is_integrated: get(Attribute::CU_DEVICE_ATTRIBUTE_INTEGRATED)? != 0,
            is_prohibited: get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_MODE)?
                == CUcomputemode::CU_COMPUTEMODE_PROHIBITED as c_int,
            memory: memory as u64,
            group_items: get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)? as u32,
            shared_bytes: shared.max(on_request) as u64,
        })
    }

    /// Refuses a GPU that no NVRTC would help.
    fn check(&self) -> Result<()> {
        let (name, capability) = (&self.name, self.capability);
        if capability < OLDEST_GPU {
            return Err(Error::unavailable(
                NAME,
                format!("{name} has compute capability {capability}, and {OLDEST_GPU} is needed"),
                "run on it through Vulkan, with LANEWORK_DEVICE=wgpu",
            ));
        }
        if self.is_prohibited {
            return Err(Error::unavailable(
                NAME,
                format!("the compute mode of {name} allows no process to use it"),
                "change that with `nvidia-smi --compute-mode`",
            ));
        }
        Ok(())
    }
}

impl fmt::Display for Adapter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Version(major, minor) = self.capability;
        let (name, driver) = (&self.name, self.driver);
        write!(f, "{name} (sm_{major}{minor}) on CUDA {driver}")
    }
}

impl fmt::Debug for Adapter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Adapter").field(&self.to_string()).finish()
    }
}

fn find() -> Result<Vec<Adapter>> {
    let api = Api::get()?;
    // SAFETY: 0 is the only flag.
    unsafe { api.cuInit(0) }.map_err(Failure::unavailable)?;
    // SAFETY: it only writes its result.
    let number = output(0, |number| unsafe { api.cuDriverGetVersion(number) });
    let number = number.map_err(Failure::unavailable)?;
    let driver = Version(number / 1000, number % 1000 / 10);
    if driver < OLDEST_DRIVER {
        let reason = format!("NVIDIA's driver is for CUDA {driver}, and {OLDEST_DRIVER} is needed");
        return Err(Error::unavailable(NAME, reason, UPDATE));
    }
    // SAFETY: it only writes its result.
    let count = output(0, |count| unsafe { api.cuDeviceGetCount(count) });
    let (mut all, mut failure) = (Vec::new(), None);
    for ordinal in 0..count.map_err(Failure::unavailable)? {
        // One broken GPU does not hide the others.
        match Adapter::new(api, driver, ordinal) {
            Ok(adapter) => all.push(adapter),
            Err(broken) => failure = Some(broken),
        }
    }
    if all.is_empty() {
        let remedy = "see that CUDA_VISIBLE_DEVICES hides none";
        let none = || Error::unavailable(NAME, "NVIDIA's driver shows no GPU", remedy);
        return Err(failure.map_or_else(none, Failure::unavailable));
    }
    all.sort_by_key(|gpu| {
        (
            gpu.capability < OLDEST_GPU,
            gpu.is_prohibited,
            gpu.is_integrated,
        )
    });
    Ok(all)
}
