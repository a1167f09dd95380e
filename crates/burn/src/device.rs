//! Lanework's devices, with the numbers and the random state that Burn wants of them.

use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock};

use burn_backend::{DeviceId, DeviceOps};
use lanework::array::Random;
use lanework::{Device, Error, Result};

use crate::tensor::or_panic;

/// The `type_id` of every device.
const TYPE: u16 = 0;

static KNOWN: RwLock<Vec<LaneworkDevice>> = RwLock::new(Vec::new());

/// Where tensors live: any [`lanework::Device`], which then stays open until the process ends.
///
/// The default is [`lanework::device()`], so `LANEWORK_DEVICE` chooses it. Burn's ids number the devices in the order of their
/// first use.
///
/// ```
/// use lanework_burn::LaneworkDevice;
///
/// let device = LaneworkDevice::named("cpu")?;
/// assert_eq!(device, LaneworkDevice::from(lanework::device_named("cpu")?));
/// println!("{}", device.lanework().info());
/// # Ok::<(), lanework::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct LaneworkDevice(&'static Known);

struct Known {
    index: u16,
    device: Device,
    random: Mutex<Random>,
}

impl LaneworkDevice {
    /// The device with a name, such as `cpu` or `wgpu:1`: see [`lanework::device_named`].
    pub fn named(name: &str) -> Result<Self> {
        lanework::device_named(name).map(Self::from)
    }

    /// The device as Lanework knows it.
    pub fn lanework(&self) -> &Device {
        &self.0.device
    }

    pub(crate) fn of(device: &Device) -> Self {
        let find = |known: &[Self]| known.iter().copied().find(|x| x.lanework() == device);
        if let Some(found) = find(&KNOWN.read().unwrap_or_else(PoisonError::into_inner)) {
            return found;
        }
        let mut known = KNOWN.write().unwrap_or_else(PoisonError::into_inner);
        find(&known).unwrap_or_else(|| {
            let index = u16::try_from(known.len()).expect("Burn has ids for 65,536 devices");
            let seed = RandomState::new().hash_one(index);
            let new = Self(Box::leak(Box::new(Known {
                index,
                device: device.clone(),
                random: Mutex::new(Random::new(device, seed)),
            })));
            known.push(new);
            new
        })
    }

    /// How many have an id. Before any has, the default device is there to take the first.
    pub(crate) fn count(type_id: u16) -> usize {
        let known = KNOWN.read().unwrap_or_else(PoisonError::into_inner);
        if type_id == TYPE {
            known.len().max(1)
        } else {
            0
        }
    }

    pub(crate) fn seed(&self, seed: u64) {
        *self.random() = Random::new(self.lanework(), seed);
    }

    pub(crate) fn random(&self) -> MutexGuard<'_, Random> {
        self.0.random.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Panics if the device that the user has named cannot run. `lanework::device().map(LaneworkDevice::from)` gives the error instead.
impl Default for LaneworkDevice {
    fn default() -> Self {
        or_panic(lanework::device()).into()
    }
}

impl From<Device> for LaneworkDevice {
    fn from(device: Device) -> Self {
        Self::of(&device)
    }
}

impl DeviceOps for LaneworkDevice {}

impl burn_backend::Device for LaneworkDevice {
    fn from_id(id: DeviceId) -> Self {
        let index = usize::from(id.index_id);
        if index >= Self::count(id.type_id) {
            return or_panic(Err(Error::operation(
                id.to_string(),
                "no device has this id",
                "take an id from `to_id` in the same process",
            )));
        }
        let known = KNOWN.read().unwrap_or_else(PoisonError::into_inner);
        let found = known.get(index).copied();
        drop(known);
        found.unwrap_or_default()
    }

    fn to_id(&self) -> DeviceId {
        DeviceId::new(TYPE, self.0.index)
    }
}

impl PartialEq for LaneworkDevice {
    fn eq(&self, other: &Self) -> bool {
        self.0.index == other.0.index
    }
}

impl Eq for LaneworkDevice {}

impl fmt::Debug for LaneworkDevice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let runtime = &self.lanework().info().runtime;
        f.debug_tuple("LaneworkDevice").field(runtime).finish()
    }
}
