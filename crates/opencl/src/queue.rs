//! An open device, with a queue of its own.

use std::ffi::c_void;
use std::ops::Range;
use std::ptr::{NonNull, null, null_mut};
use std::time::Duration;

use lanework_client::runtime::HostMemory;
use lanework_client::{DeviceInfo, Error, Result};
use lanework_vendor::c::{Source, Target};
use lanework_vendor::{Argument, Driver};
use opencl_sys::{self as cl, CL_NON_BLOCKING, cl_int};

use crate::Adapter;
use crate::codes::checked;
use crate::describe::Description;
use crate::object::{Object, Raw};
use crate::program::Program;

pub(crate) struct Queue {
    queue: Object,
    pub(crate) device: Adapter,
    pub(crate) description: Description,
    identity: Option<String>,
}

impl Queue {
    pub(crate) fn open(device: &Adapter, description: Description) -> Result<Self> {
        let (cl, failed) = (device.cl, |code| {
            device.unusable(format!("cannot be opened: {code}"))
        });
        let context = device.context().map_err(failed)?;
        // SAFETY: the device is the context's.
        let queue = unsafe {
            Object::made(cl.release_queue, |code| {
                (cl.create_queue)(context.raw, device.id, cl::CL_QUEUE_PROFILING_ENABLE, code)
            })
        };
        let identity = format!(
            "{device} {} {}",
            device.text(cl::CL_DEVICE_VERSION),
            description.options
        );
        Ok(Self {
            queue: queue.map_err(failed)?,
            device: device.clone(),
            description,
            // PoCL keeps its own programs on disk, and compiles each a second time to give its binary.
            identity: (!device.is_pocl()).then_some(identity),
        })
    }

    pub(crate) fn context(&self) -> Raw {
        self.device.context().expect("it was opened").raw
    }

    /// Has the device start on what is queued. That cannot be taken back, so a failure loses the device.
    fn flush(&self) -> Result<()> {
        // SAFETY: it takes only the queue.
        let code = unsafe { (self.device.cl.flush)(self.queue.raw) };
        checked(code)
            .map_err(|code| Error::device_lost(format!("starting the queue failed with {code}")))
    }
}

fn transferred(code: cl_int, what: &str, range: &Range<usize>) -> Result<()> {
    checked(code).map_err(|code| code.of_call(what, range.len()))
}

// SAFETY: the queue is in order, and each method is the OpenCL function that does what it must.
unsafe impl Driver for Queue {
    type Memory = Object;
    type Staging = HostMemory;
    type Program = Program;
    type Mark = Object;
    type Timer = Object;

    fn info(&self) -> &DeviceInfo {
        &self.description.info
    }

    fn target(&self) -> &Target {
        &self.description.target
    }

    fn allocate(&self, bytes: usize) -> Result<Object> {
        let cl = self.device.cl;
        // SAFETY: no memory of the host's is given.
        let buffer = unsafe {
            Object::made(cl.release_buffer, |code| {
                (cl.create_buffer)(
                    self.context(),
                    cl::CL_MEM_READ_WRITE,
                    bytes,
                    null_mut(),
                    code,
                )
            })
        };
        buffer.map_err(|code| code.of_call("making a buffer", bytes))
    }

    fn stage(&self, bytes: usize) -> Result<(HostMemory, NonNull<u8>)> {
        let memory = HostMemory::zeroed(bytes)?;
        let start = NonNull::new(memory.as_ptr()).ok_or(Error::out_of_memory(bytes as u64))?;
        Ok((memory, start))
    }

    fn compile(&self, source: &Source) -> Result<Program> {
        self.program_of_source(source)
    }

    fn compiler_identity(&self) -> Option<&str> {
        self.identity.as_deref()
    }

    fn binary(&self, program: &Program) -> Option<Vec<u8>> {
        self.binary_of(program)
    }

    fn load(&self, source: &Source, binary: &[u8]) -> Result<Program> {
        self.program_of_binary(source, binary)
    }

    unsafe fn write(&self, to: &Object, range: Range<usize>, from: NonNull<u8>) -> Result<()> {
        let (queue, from) = (self.queue.raw, from.as_ptr().cast());
        // SAFETY: the caller vouches for both places.
        let code = unsafe {
            (self.device.cl.write)(
                queue,
                to.raw,
                CL_NON_BLOCKING,
                range.start,
                range.len(),
                from,
                0,
                null(),
                null_mut(),
            )
        };
        transferred(code, "a write", &range)
    }

    unsafe fn read(&self, from: &Object, range: Range<usize>, to: NonNull<u8>) -> Result<()> {
        let (queue, to) = (self.queue.raw, to.as_ptr().cast());
        // SAFETY: the caller vouches for both places.
        let code = unsafe {
            (self.device.cl.read)(
                queue,
                from.raw,
                CL_NON_BLOCKING,
                range.start,
                range.len(),
                to,
                0,
                null(),
                null_mut(),
            )
        };
        transferred(code, "a read", &range)
    }

    unsafe fn copy(
        &self,
        to: &Object,
        offset: usize,
        from: &Object,
        range: Range<usize>,
    ) -> Result<()> {
        // SAFETY: the caller vouches for both places.
        let code = unsafe {
            (self.device.cl.copy)(
                self.queue.raw,
                from.raw,
                to.raw,
                range.start,
                offset,
                range.len(),
                0,
                null(),
                null_mut(),
            )
        };
        transferred(code, "a copy", &range)
    }

    unsafe fn fill(&self, to: &Object, range: Range<usize>, pattern: &[u8]) -> Result<()> {
        let (queue, bytes) = (self.queue.raw, pattern.as_ptr().cast());
        // SAFETY: the caller vouches for the range, and the driver copies the pattern.
        let code = unsafe {
            (self.device.cl.fill)(
                queue,
                to.raw,
                bytes,
                pattern.len(),
                range.start,
                range.len(),
                0,
                null(),
                null_mut(),
            )
        };
        transferred(code, "a fill", &range)
    }

    unsafe fn launch(
        &self,
        program: &Program,
        arguments: &[Argument<'_, Object>],
        groups: [u32; 3],
        is_timed: bool,
    ) -> Result<Option<Object>> {
        fn bytes_of<T>(value: &T) -> (usize, *const c_void) {
            (size_of::<T>(), (&raw const *value).cast())
        }
        let (cl, kernel) = (self.device.cl, program.kernel.raw);
        for (argument, index) in arguments.iter().zip(0..) {
            let (size, start) = match argument {
                Argument::Memory(memory) => bytes_of(&memory.raw),
                Argument::Word(bits) => bytes_of(bits),
                Argument::Long(bits) => bytes_of(bits),
            };
            // SAFETY: the driver copies the value, and commands are given one at a time.
            checked(unsafe { (cl.set_argument)(kernel, index, size, start) })
                .map_err(|code| code.of_launch(&program.name))?;
        }
        let group = program.group.map(|size| size as usize);
        let items = [0, 1, 2].map(|axis| groups[axis] as usize * group[axis]);
        // SAFETY: both shapes have three axes, and the caller vouches for the arguments.
        let launch = |event| unsafe {
            (cl.launch)(
                self.queue.raw,
                kernel,
                3,
                null(),
                items.as_ptr(),
                group.as_ptr(),
                0,
                null(),
                event,
            )
        };
        let timer = match is_timed {
            // SAFETY: it is an event.
            true => unsafe { Object::event(cl.release_event, |event| launch(event)) }.map(Some),
            false => checked(launch(null_mut())).map(|()| None),
        };
        let timer = timer.map_err(|code| code.of_launch(&program.name))?;
        self.flush().map(|()| timer)
    }

    fn mark(&self) -> Result<Object> {
        let cl = self.device.cl;
        // SAFETY: it is an event, which without a list waits for all that is queued.
        let mark = unsafe {
            Object::event(cl.release_event, |event| {
                (cl.mark)(self.queue.raw, 0, null(), event)
            })
        };
        let mark = mark.map_err(|code| code.of_call("marking the queue", 0))?;
        self.flush().map(|()| mark)
    }

    fn wait(&self, mark: &Object) -> Result<()> {
        // SAFETY: the list has one event.
        let code = unsafe { (self.device.cl.wait)(1, &mark.raw) };
        checked(code).map_err(|code| Error::device_lost(format!("queued work failed with {code}")))
    }

    fn time(&self, timer: &Object) -> Result<Duration> {
        let nanoseconds = |when| {
            let mut time = 0u64;
            // SAFETY: the answer has 8 bytes.
            let code = unsafe {
                (self.device.cl.event_time)(timer.raw, when, 8, (&raw mut time).cast(), null_mut())
            };
            checked(code)
                .map(|()| time)
                .map_err(|code| code.of_call("reading the clock", 0))
        };
        // A driver may finish the marker before it has noted the end of the launch.
        self.wait(timer)?;
        let (start, end) = (
            nanoseconds(cl::CL_PROFILING_COMMAND_START)?,
            nanoseconds(cl::CL_PROFILING_COMMAND_END)?,
        );
        Ok(Duration::from_nanos(end.saturating_sub(start)))
    }
}
