//! Finding the machine's devices.

use std::sync::{Arc, OnceLock};
use std::{fmt, ptr};

use lanework_client::{DeviceInfo, DeviceKind, Error, Result, Runtime};
use lanework_vendor::Vendor;
use lanework_vendor::c::Target;
use opencl_sys::{self as cl, cl_int, cl_uint};

use crate::NAME;
use crate::codes::{Code, checked};
use crate::describe::describe;
use crate::library::{Library, answer, text};
use crate::object::{Object, Raw};
use crate::queue::Queue;

/// Every device of every platform: discrete GPUs first, CPUs last, and in the same order each time. The list is never empty:
/// the error says why there is none, and what to do.
///
/// The drivers are loaded and asked once in a process. No device is opened.
pub fn adapters() -> Result<Vec<Adapter>> {
    static ADAPTERS: OnceLock<Result<Vec<Adapter>>> = OnceLock::new();
    ADAPTERS.get_or_init(find).clone()
}

/// A device that has not been opened.
#[derive(Clone)]
pub struct Adapter {
    pub(crate) cl: &'static Library,
    platform_id: Raw,
    pub(crate) id: Raw,
    name: String,
    platform: String,
    driver: String,
    /// All its runtimes share one, since a driver may load its compiler's library anew for each.
    context: Arc<OnceLock<Object>>,
}

// SAFETY: any thread may use a platform and a device, which last as long as the process.
unsafe impl Send for Adapter {}
// SAFETY: as for `Send`.
unsafe impl Sync for Adapter {}

impl Adapter {
    /// What the driver calls it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name of its platform, such as `Portable Computing Language`.
    pub fn platform(&self) -> &str {
        &self.platform
    }

    /// The driver's version.
    pub fn driver(&self) -> &str {
        &self.driver
    }

    /// What kind of device it is. One that is no GPU is [`DeviceKind::Software`].
    pub fn kind(&self) -> DeviceKind {
        if self.number(cl::CL_DEVICE_TYPE) & cl::CL_DEVICE_TYPE_GPU == 0 {
            DeviceKind::Software
        } else if self.number(cl::CL_DEVICE_HOST_UNIFIED_MEMORY) != 0 {
            DeviceKind::IntegratedGpu
        } else {
            DeviceKind::DiscreteGpu
        }
    }

    /// A new runtime on it, which queues its work and finishes it when it is dropped.
    pub fn open(&self) -> Result<impl Runtime + use<>> {
        self.open_with(|_, _| {})
    }

    /// [`Adapter::open`], as if the device were another, so that tests reach the paths of those.
    #[doc(hidden)]
    pub fn open_with(
        &self,
        change: fn(&mut Target, &mut DeviceInfo),
    ) -> Result<impl Runtime + use<>> {
        Vendor::new(Queue::open(self, describe(self, change)?)?)
    }

    /// Its context, which lasts as long as the process.
    pub(crate) fn context(&self) -> Result<&Object, Code> {
        if let Some(context) = self.context.get() {
            return Ok(context);
        }
        let (cl, properties) = (self.cl, [cl::CL_CONTEXT_PLATFORM, self.platform_id as _, 0]);
        // SAFETY: the properties end in zero, and there is one device.
        let context = unsafe {
            Object::made(cl.release_context, |code| {
                (cl.create_context)(
                    properties.as_ptr(),
                    1,
                    &self.id,
                    None,
                    ptr::null_mut(),
                    code,
                )
            })
        }?;
        Ok(self.context.get_or_init(|| context))
    }

    /// The error of a device that cannot be used.
    pub(crate) fn unusable(&self, reason: impl fmt::Display) -> Error {
        let remedy = "update its driver, or run on the CPU with LANEWORK_DEVICE=cpu";
        Error::unavailable(NAME, format!("{self} {reason}"), remedy)
    }

    pub(crate) fn is_pocl(&self) -> bool {
        self.platform == "Portable Computing Language"
    }

    pub(crate) fn text(&self, what: cl::cl_device_info) -> String {
        text(self.ask(what))
    }

    /// A number of 32 or 64 bits, or 0 if the driver does not know the question.
    pub(crate) fn number(&self, what: cl::cl_device_info) -> u64 {
        let bytes = self.ask(what).unwrap_or_default();
        let word = || bytes[..].try_into().map_or(0, u32::from_ne_bytes).into();
        bytes[..]
            .try_into()
            .map_or_else(|_| word(), u64::from_ne_bytes)
    }

    /// A list of sizes, which is empty if the driver does not know the question.
    pub(crate) fn sizes(&self, what: cl::cl_device_info) -> Vec<usize> {
        let bytes = self.ask(what).unwrap_or_default();
        bytes
            .as_chunks()
            .0
            .iter()
            .map(|&size| usize::from_ne_bytes(size))
            .collect()
    }

    fn ask(&self, what: cl::cl_device_info) -> Result<Vec<u8>, Code> {
        // SAFETY: the driver writes no more than it is told there is room for.
        answer(|size, to, needed| unsafe { (self.cl.device_info)(self.id, what, size, to, needed) })
    }

    fn new(cl: &'static Library, platform_id: Raw, id: Raw) -> Self {
        // SAFETY: as in `ask`.
        let platform = answer(|size, to, needed| unsafe {
            (cl.platform_info)(platform_id, cl::CL_PLATFORM_NAME, size, to, needed)
        });
        let mut adapter = Self {
            cl,
            platform_id,
            id,
            name: String::new(),
            platform: text(platform),
            driver: String::new(),
            context: Arc::default(),
        };
        adapter.name = adapter.text(cl::CL_DEVICE_NAME);
        adapter.driver = adapter.text(cl::CL_DRIVER_VERSION);
        adapter
    }
}

impl fmt::Display for Adapter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {} {}", self.name, self.platform, self.driver)
    }
}

impl fmt::Debug for Adapter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Adapter").field(&self.to_string()).finish()
    }
}

fn find() -> Result<Vec<Adapter>> {
    let cl = Library::get()?;
    // SAFETY: the loader writes no more than it is told there is room for.
    let platforms = listed(|room, to, count| unsafe { (cl.platform_ids)(room, to, count) });
    let mut all = Vec::new();
    for &platform in &platforms {
        // SAFETY: so does a driver.
        let devices = listed(|room, to, count| unsafe {
            (cl.device_ids)(platform, cl::CL_DEVICE_TYPE_ALL, room, to, count)
        });
        all.extend(devices.into_iter().map(|id| Adapter::new(cl, platform, id)));
    }
    // The loader lists platforms in the order of a folder. Devices of one name keep their platform's order.
    all.sort_by_cached_key(|adapter| {
        let is_later =
            [DeviceKind::DiscreteGpu, DeviceKind::IntegratedGpu].map(|kind| adapter.kind() != kind);
        (is_later, adapter.platform.clone(), adapter.name.clone())
    });
    if all.is_empty() {
        let reason = match platforms.len() {
            0 => "the OpenCL loader finds no driver",
            _ => "no OpenCL driver finds a device",
        };
        return Err(Error::unavailable(
            NAME,
            reason,
            "install the device's OpenCL driver, or PoCL for the CPU",
        ));
    }
    Ok(all)
}

/// The platforms or devices that a function lists. It fails if there are none, and a broken driver must not hide the others.
fn listed(list: impl Fn(cl_uint, *mut Raw, *mut cl_uint) -> cl_int) -> Vec<Raw> {
    let mut count = 0;
    if checked(list(0, ptr::null_mut(), &mut count)).is_err() || count == 0 {
        return Vec::new();
    }
    let mut all = vec![ptr::null_mut(); count as usize];
    let is_listed = checked(list(count, all.as_mut_ptr(), ptr::null_mut())).is_ok();
    all.retain(|id| is_listed && !id.is_null());
    all
}
