//! Devices that pose as others, so that one machine runs the kernels of each kind.

use std::sync::{Arc, OnceLock};

use lanework::runtime::{Dispatch, Status, Storage};
use lanework::{Device, DeviceInfo, DeviceKind, Result, Runtime};
use lanework_wgpu::Restrictions;

/// The device, and another like it. The checker gets the kernels of a GPU, so it comes once more as a CPU. A GPU comes once more
/// without subgroups and 64-bit types.
pub fn in_each_guise(device: &Device) -> Result<Vec<Device>> {
    let mut devices = vec![device.clone()];
    match &*device.info().runtime {
        "check" => devices.push(as_cpu([256, 16])?),
        "wgpu" => devices.push(modest(&device.info().name)?),
        _ => {}
    }
    Ok(devices)
}

/// Runs a test on a device. The checker has a GPU's kernels, so there it runs with those of AVX2 and of AVX-512 too.
pub fn with_all_kernels(device: &Device, test: impl Fn(&Device) -> Result<()>) -> Result<()> {
    if device.info().runtime == "check" {
        test(&as_cpu([256, 16])?)?;
        test(&as_cpu([512, 32])?)?;
    }
    test(device)
}

/// The checker, which claims the bits and the number of a CPU's vector registers.
fn as_cpu(vectors: [u32; 2]) -> Result<Device> {
    Ok(Device::new(AsCpu(lanework_check::runtime()?, vectors)))
}

/// The adapter with this name, without subgroups and 64-bit types.
pub fn modest(name: &str) -> Result<Device> {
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

struct AsCpu<R>(R, [u32; 2]);

// SAFETY: the runtime inside does all the work, and finishes each launch within its call.
unsafe impl<R: Runtime> Runtime for AsCpu<R> {
    fn info(&self) -> DeviceInfo {
        let mut info = self.0.info();
        info.kind = DeviceKind::Cpu;
        ([info.vector_bits, info.vector_registers], info.threads) = (self.1, 3);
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
