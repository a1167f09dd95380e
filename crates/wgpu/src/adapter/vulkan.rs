//! What Vulkan tells and wgpu does not pass on.

use wgpu::hal::{self, Instance as _};

/// `VK_MEMORY_HEAP_DEVICE_LOCAL_BIT`
const DEVICE_LOCAL: u32 = 1;

/// The bytes of the largest heap on the device, if the adapter is Vulkan's.
pub(super) fn memory(adapter: &wgpu::Adapter) -> Option<u64> {
    // SAFETY: nothing is destroyed through the handle.
    let adapter = unsafe { adapter.as_hal::<hal::api::Vulkan>() }?;
    let instance = adapter.shared_instance().raw_instance();
    // SAFETY: the physical device is this instance's, and the call only answers a question.
    let memory =
        unsafe { instance.get_physical_device_memory_properties(adapter.raw_physical_device()) };
    let heaps = memory.memory_heaps_as_slice().iter();
    heaps
        .filter(|heap| heap.flags.as_raw() & DEVICE_LOCAL != 0)
        .map(|heap| heap.size)
        .max()
}

/// Why there is no adapter, and the remedy.
pub(super) fn what_is_missing() -> (&'static str, &'static str) {
    if cfg!(windows) {
        return (
            "no Vulkan or DirectX 12 driver has a device",
            "install the driver of your GPU",
        );
    }
    let descriptor = hal::InstanceDescriptor {
        name: "lanework",
        flags: wgpu::InstanceFlags::empty(),
        memory_budget_thresholds: wgpu::MemoryBudgetThresholds::default(),
        backend_options: wgpu::BackendOptions::default(),
        telemetry: None,
        display: None,
    };
    // SAFETY: this loads the system's Vulkan loader, as wgpu has just tried to, and the instance is not used.
    match unsafe { hal::vulkan::Instance::init(&descriptor) } {
        // wgpu tells its failures apart only by their words.
        Err(error) if error.to_string().contains("entry points") => (
            "the Vulkan loader (libvulkan.so.1) is missing",
            "install it (`libvulkan1` or `vulkan-loader`), and the Vulkan driver of your GPU",
        ),
        Err(_) => (
            "the Vulkan loader finds no Vulkan driver",
            "install the Vulkan driver of your GPU (`mesa-vulkan-drivers`, or NVIDIA's); if VK_ICD_FILENAMES or VK_DRIVER_FILES is set, it must name one",
        ),
        Ok(_) => (
            "no installed Vulkan driver finds a device that it can use",
            "install the Vulkan driver of your GPU, and check that this user or container may open the GPU",
        ),
    }
}
