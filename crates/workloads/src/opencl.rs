//! Runs the kernels of `peers/*.cl` on an OpenCL runtime, with its default settings.

use std::iter::zip;
use std::ptr;
use std::rc::Rc;

use lanework::DeviceInfo;
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, Device, get_all_devices};
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MEM_COPY_HOST_PTR, CL_MEM_READ_WRITE, ClMem};
use opencl3::platform::Platform;
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;

use crate::{Case, Job, JobResult};

/// A blank line ends each kernel and helper, and none has one inside.
const SOURCES: [&str; 2] = [
    include_str!("../peers/kernels.cl"),
    include_str!("../peers/extra.cl"),
];

/// A device that runs the hand-written OpenCL C. The loader is opened at run time.
pub struct OpenCl {
    queue: Rc<CommandQueue>,
    context: Context,
    device: Device,
}

impl OpenCl {
    /// Opens the first CPU that the loader finds.
    pub(crate) fn open() -> JobResult<Self> {
        let devices = get_all_devices(CL_DEVICE_TYPE_CPU)?;
        Self::on(Device::new(
            *devices.first().ok_or("OpenCL finds no CPU device")?,
        ))
    }

    /// Opens the device and the driver of one of Lanework's.
    pub fn beside(ours: &DeviceInfo) -> JobResult<Self> {
        for device in get_all_devices(CL_DEVICE_TYPE_ALL)?
            .into_iter()
            .map(Device::new)
        {
            if device.name()?.trim() == ours.name
                && ours.description.ends_with(device.driver_version()?.trim())
            {
                return Self::on(device);
            }
        }
        Err(format!("OpenCL does not find {}", ours.description).into())
    }

    fn on(device: Device) -> JobResult<Self> {
        let context = Context::from_device(&device)?;
        Ok(Self {
            queue: Rc::new(CommandQueue::create_default(&context, 0)?),
            context,
            device,
        })
    }

    /// The driver, and its threads.
    pub fn description(&self) -> JobResult<String> {
        Ok(format!(
            "{} {}, {} threads",
            Platform::new(self.device.platform()?).name()?,
            self.device.driver_version()?,
            self.device.max_compute_units()?
        ))
    }

    /// Compiles the kernel with this name, and copies its arguments, which are set once.
    pub fn load(&self, name: &str, case: &Case) -> JobResult<Box<dyn Job>> {
        let twin = case.twin();
        let program = Program::create_and_build_from_source(&self.context, &source_of(name), "")?;
        let kernel = Kernel::create(&program, name)?;
        let mut buffers = Vec::new();
        for bytes in &twin.buffers {
            let flags = CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR;
            let start = bytes.as_ptr().cast_mut().cast();
            // SAFETY: with these flags the runtime only reads the bytes, and only during the call.
            buffers.push(unsafe { Buffer::create(&self.context, flags, bytes.len(), start) }?);
        }
        for (index, buffer) in zip(0.., &buffers) {
            // SAFETY: a twin's first parameters are its buffers, which live as long as the kernel.
            unsafe { kernel.set_arg(index, &buffer.get()) }?;
        }
        for (index, scalar) in zip(buffers.len() as u32.., &twin.scalars) {
            // SAFETY: the others are scalars of four bytes, which the runtime copies.
            unsafe { kernel.set_arg(index, scalar) }?;
        }
        Ok(Box::new(Loaded {
            queue: self.queue.clone(),
            kernel,
            buffers,
            range: zip(&twin.groups, &twin.group).map(|(n, g)| n * g).collect(),
            group: twin.group.clone(),
            output_bytes: twin.buffers[0].len(),
            widen: twin.widen,
        }))
    }
}

/// One kernel and the helpers of its file, so that a peer compiles no more than Lanework does.
fn source_of(name: &str) -> String {
    let head = format!("kernel void {name}(");
    let file = SOURCES.into_iter().find(|file| file.contains(&head));
    let parts = file.expect("every workload has a twin").split("\n\n");
    Vec::from_iter(parts.filter(|part| part.contains(&head) || !part.contains("kernel void ")))
        .join("\n\n")
}

struct Loaded {
    queue: Rc<CommandQueue>,
    kernel: Kernel,
    buffers: Vec<Buffer<u8>>,
    range: Vec<usize>,
    group: Vec<usize>,
    output_bytes: usize,
    widen: fn(&[u8]) -> Vec<f64>,
}

impl Job for Loaded {
    fn run(&mut self) -> JobResult<()> {
        let (kernel, axes) = (self.kernel.get(), self.range.len() as u32);
        let (range, group) = (self.range.as_ptr(), self.group.as_ptr());
        // SAFETY: both shapes have `axes` lengths. The twin indexes as its Lanework kernel does, which
        // runs on the same arguments with bounds checks.
        let launch = unsafe {
            self.queue
                .enqueue_nd_range_kernel(kernel, axes, ptr::null(), range, group, &[])
        }?;
        Ok(launch.wait()?)
    }

    fn output(&self) -> JobResult<Vec<f64>> {
        let mut bytes = vec![0; self.output_bytes];
        // SAFETY: the buffer has as many bytes, and the read blocks until they are copied.
        unsafe {
            self.queue
                .enqueue_read_buffer(&self.buffers[0], CL_BLOCKING, 0, &mut bytes, &[])
        }?;
        Ok((self.widen)(&bytes))
    }
}

#[cfg(test)]
mod tests {
    use crate::Workload;

    #[test]
    fn each_twin_is_cut_out_whole_and_alone() {
        for workload in Workload::both_sets() {
            let source = super::source_of(workload.name());
            let count = |text| source.matches(text).count();
            assert_eq!(count("kernel void "), 1, "{source}");
            assert_eq!(count("{"), count("}"), "{source}");
        }
    }
}
