//! What the tests of operations along an axis share.

use std::sync::{Arc, OnceLock};

use lanework::{Device, Result};
use lanework_client::runtime::{Dispatch, Status, Storage};
use lanework_client::{DeviceInfo, DeviceKind, Runtime};
use lanework_wgpu::Restrictions;
use ndarray::{ArrayD, Axis};

/// Each line along an axis, replaced by one of `length` elements.
pub fn map_lines<T: Copy, U: Copy + Default>(
    x: &ArrayD<T>,
    axis: usize,
    length: usize,
    f: impl Fn(Vec<T>) -> Vec<U>,
) -> ArrayD<U> {
    let mut shape = x.shape().to_vec();
    shape[axis] = length;
    let mut result = ArrayD::default(shape);
    for (mut to, from) in std::iter::zip(result.lanes_mut(Axis(axis)), x.lanes(Axis(axis))) {
        to.assign(&ndarray::aview1(&f(from.to_vec())[..length]));
    }
    result
}

/// The device, and another like it. The checker gets the kernels of a GPU, so it comes once more as a CPU. A GPU comes once more
/// without subgroups and 64-bit types.
pub fn in_each_guise(device: &Device) -> Result<Vec<Device>> {
    let mut devices = vec![device.clone()];
    match &*device.info().runtime {
        "check" => devices.push(Device::new(AsCpu(lanework_check::runtime()?))),
        "wgpu" => devices.push(modest(&device.info().name)?),
        _ => {}
    }
    Ok(devices)
}

fn modest(name: &str) -> Result<Device> {
    static MODEST: OnceLock<Result<Device>> = OnceLock::new();
    let restrictions = Restrictions {
        no_f64: true,
        no_i64: true,
        no_subgroups: true,
        ..Restrictions::default()
    };
    let open = || {
        let adapters = lanework_wgpu::adapters()?;
        let adapter = adapters.iter().find(|adapter| adapter.name() == name);
        adapter
            .expect("it was opened before")
            .open_with(restrictions)
            .map(Device::new)
    };
    MODEST.get_or_init(open).clone()
}

struct AsCpu<R>(R);

// SAFETY: the runtime inside does all the work, and finishes each launch within its call.
unsafe impl<R: Runtime> Runtime for AsCpu<R> {
    fn info(&self) -> DeviceInfo {
        let mut info = self.0.info();
        info.kind = DeviceKind::Cpu;
        info
    }

    fn allocate(&self, bytes: usize) -> Result<Arc<dyn Storage>> {
        self.0.allocate(bytes)
    }

    fn allocate_unwritten(&self, bytes: usize) -> Result<Arc<dyn Storage>> {
        self.0.allocate_unwritten(bytes)
    }

    fn launch(&self, dispatch: &Dispatch<'_>) -> Result<Status> {
        self.0.launch(dispatch)
    }
}
