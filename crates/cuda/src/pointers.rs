//! Buffers for NVIDIA's libraries.

use std::any::Any;
use std::ffi::c_void;
use std::{array, ptr};

use lanework_client::{Error, RawBuffer, Result, external};
use lanework_vendor::Memory;

use crate::driver::{Gpu, at};

/// Lends buffers to a library such as cuBLAS.
///
/// `call` gets the device's [`Queue`], and the address on the GPU of the first element of each input and each output. The
/// device's context is current meanwhile. Work that it puts on the queue's stream runs after all that Lanework has queued
/// and before all that it will, and the memory lasts until that work is done. No other work may use the addresses.
///
/// ```no_run
/// # use std::ffi::c_void;
/// # use lanework_client::Device;
/// # struct Blas;
/// # impl Blas {
/// #     fn on_stream(_: *mut c_void) -> std::io::Result<Self> { Ok(Self) }
/// #     unsafe fn saxpy(&self, _: usize, _: f32, _: *const f32, _: *mut f32) -> std::io::Result<()> { Ok(()) }
/// # }
/// let device = Device::new(lanework_cuda::runtime()?);
/// let (x, mut y) = (device.filled(1000, 1.0f32)?, device.filled(1000, 2.0f32)?);
/// lanework_cuda::with_pointers([x.raw()], [y.raw_mut()], |queue, [x], [y]| {
///     let blas = Blas::on_stream(queue.stream())?;
///     // SAFETY: both buffers hold 1,000 `f32`.
///     Ok(unsafe { blas.saxpy(1000, 3.0, x.cast(), y.cast()) }?)
/// })?;
/// assert_eq!(y.to_vec()?, [5.0; 1000]);
/// # Ok::<(), lanework_client::Error>(())
/// ```
///
/// The buffers must be contiguous and on one CUDA device, and no output may share its allocation with another of them.
/// This first waits for the launches that wrote them, and if one has failed it gives that error and does not call.
/// If `call` fails or panics, the outputs read as that error, as after a failed launch.
pub fn with_pointers<T, const I: usize, const O: usize>(
    inputs: [&RawBuffer; I],
    outputs: [&mut RawBuffer; O],
    call: impl FnOnce(
        &Queue,
        [*const c_void; I],
        [*mut c_void; O],
    ) -> Result<T, Box<dyn std::error::Error>>,
) -> Result<T> {
    const { assert!(I + O > 0, "a buffer is needed, to name the device") };
    let outputs = outputs.map(|output| &*output);
    let buffers = [&inputs[..], &outputs[..]].concat();
    let memories = buffers.iter().copied().map(memory);
    let memories = memories.collect::<Result<Vec<_>>>()?;
    let lend = |gpu: &Gpu, memories: &[&_]| {
        let address = |n: usize| {
            let first = at(
                memories[n],
                buffers[n].offset() * buffers[n].element().bytes(),
            );
            ptr::with_exposed_provenance_mut::<c_void>(first as usize)
        };
        let inputs = array::from_fn(|n| address(n).cast_const());
        let outputs = array::from_fn(|n| address(I + n));
        Ok((gpu.context).enter(|_| Ok(call(&Queue::of(gpu), inputs, outputs)))?)
    };
    external::work_on(&inputs, &outputs, || {
        Memory::enqueue(&memories, lend)?.map_err(|error| match error.downcast() {
            Ok(ours) => *ours,
            Err(theirs) => Error::operation(
                "a call of a CUDA library failed",
                theirs.to_string(),
                "its outputs read as this error until they are written whole",
            ),
        })
    })
}

/// Where a CUDA device's work goes. The handles stay the device's own, and last as long as it does.
#[derive(Debug)]
pub struct Queue {
    ordinal: usize,
    context: *mut c_void,
    stream: *mut c_void,
}

impl Queue {
    /// CUDA's number for the GPU, as `cudaSetDevice` takes it.
    pub fn ordinal(&self) -> usize {
        self.ordinal
    }

    /// The GPU's primary context, as a `CUcontext`.
    pub fn context(&self) -> *mut c_void {
        self.context
    }

    /// The device's stream, as a `CUstream` or a `cudaStream_t`. It does not wait for the default stream.
    pub fn stream(&self) -> *mut c_void {
        self.stream
    }

    fn of(gpu: &Gpu) -> Self {
        Self {
            ordinal: gpu.adapter.ordinal,
            context: gpu.context.raw().cast(),
            stream: gpu.stream.raw().cast(),
        }
    }
}

fn memory(buffer: &RawBuffer) -> Result<&Memory<Gpu>> {
    let storage: &dyn Any = &**buffer.storage();
    storage.downcast_ref().ok_or_else(|| {
        let remedy = "make the buffers on a CUDA device, as with LANEWORK_DEVICE=cuda";
        Error::unsupported(buffer.device().info(), "CUDA's pointers", remedy)
    })
}
