//! One GPU and one stream, as the shared runtime needs them.

use std::ffi::{c_uint, c_void};
use std::ops::Range;
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::time::Duration;

use cudarc::driver::sys::{CUdeviceptr, CUevent, CUevent_flags, CUstream, CUstream_flags};
use lanework_client::{DeviceInfo, Error, Result};
use lanework_vendor::c::{Source, Target};
use lanework_vendor::{Argument, Driver};
use smallvec::SmallVec;

use crate::Adapter;
use crate::api::{Api, Code, Failure};
use crate::context::{Context, Owned};
use crate::functions::output;
use crate::nvrtc::{Architecture, Nvrtc, OPTIONS};
use crate::program::Program;

pub(crate) struct Gpu {
    pub(crate) adapter: Adapter,
    pub(crate) context: Arc<Context>,
    pub(crate) stream: Owned<CUstream>,
    info: DeviceInfo,
    target: Target,
    nvrtc: Nvrtc,
    architecture: Architecture,
    identity: String,
}

type Memory = Owned<CUdeviceptr>;
type Event = Owned<CUevent>;

impl Gpu {
    pub(crate) fn open(adapter: &Adapter) -> Result<Self> {
        let (nvrtc, architecture) = Nvrtc::find_for(adapter.driver, adapter.capability)?;
        let context = Context::retain(Api::get()?, adapter.device).map_err(Failure::unavailable)?;
        // Such a stream does not wait for other libraries' work on the default one.
        let flags = CUstream_flags::CU_STREAM_NON_BLOCKING as c_uint;
        // SAFETY: the two functions make and destroy a stream.
        let stream = unsafe {
            let create = |api: &Api, stream| api.cuStreamCreate(stream, flags);
            context.own(ptr::null_mut(), create, Api::cuStreamDestroy_v2)
        };
        let mut info = adapter.info();
        info.description = format!("{adapter}, {nvrtc}");
        Ok(Self {
            adapter: adapter.clone(),
            stream: stream.map_err(Failure::unavailable)?,
            context,
            info,
            target: Target::cuda(),
            identity: format!("{nvrtc} {architecture} {}", OPTIONS.join(" ")),
            nvrtc,
            architecture,
        })
    }

    /// Gives commands to the stream.
    fn queue(&self, give: impl FnOnce(&Api, CUstream) -> Result<(), Failure>) -> Result<()> {
        Ok(self.context.enter(|api| give(api, self.stream.raw()))?)
    }

    fn event(&self, flags: c_uint) -> Result<Event, Failure> {
        // SAFETY: the two functions make and destroy an event.
        unsafe {
            let create = |api: &Api, event| api.cuEventCreate(event, flags);
            (self.context).own(ptr::null_mut(), create, Api::cuEventDestroy_v2)
        }
    }

    /// Records an event, if there is one, and has the GPU start on all that is queued.
    fn submit(&self, event: Option<&Event>) -> Result<(), Failure> {
        // Windows holds commands back until the stream is asked about.
        let is_held_back = cfg!(windows);
        if event.is_none() && !is_held_back {
            return Ok(());
        }
        self.context.enter(|api| {
            if let Some(event) = event {
                // SAFETY: both belong to the context.
                unsafe { api.cuEventRecord(event.raw(), self.stream.raw()) }?;
            }
            // SAFETY: the stream belongs to the context.
            match is_held_back.then(|| unsafe { api.cuStreamQuery(self.stream.raw()) }) {
                Some(Err(failure)) if !failure.is(Code::CUDA_ERROR_NOT_READY) => Err(failure),
                _ => Ok(()),
            }
        })
    }
}

// SAFETY: each method makes the calls that it is named for, on the one stream.
unsafe impl Driver for Gpu {
    type Memory = Memory;
    type Staging = Owned<*mut c_void>;
    type Program = Program;
    type Mark = Event;
    type Timer = [Event; 2];

    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn target(&self) -> &Target {
        &self.target
    }

    fn allocate(&self, bytes: usize) -> Result<Memory> {
        // SAFETY: the two functions allocate and free.
        let memory = unsafe {
            let allocate = |api: &Api, address| api.cuMemAlloc_v2(address, bytes);
            self.context.own(0, allocate, Api::cuMemFree_v2)
        };
        memory.map_err(|failure| failure.needing(bytes))
    }

    fn stage(&self, bytes: usize) -> Result<(Self::Staging, NonNull<u8>)> {
        // SAFETY: the two functions allocate and free pinned memory.
        let staging = unsafe {
            let allocate = |api: &Api, address| api.cuMemHostAlloc(address, bytes, 0);
            (self.context).own(ptr::null_mut(), allocate, Api::cuMemFreeHost)
        };
        let staging = staging.map_err(|failure| failure.needing(bytes))?;
        let address = NonNull::new(staging.raw().cast::<u8>());
        let address = address.ok_or_else(|| Error::out_of_memory(bytes as u64))?;
        // SAFETY: these are the bytes that were just allocated.
        unsafe { address.write_bytes(0, bytes) };
        Ok((staging, address))
    }

    fn compile(&self, source: &Source) -> Result<Program> {
        let image = (self.nvrtc).compile(&source.name, &source.text, self.architecture, &[])?;
        Program::load(&self.context, &self.info.limits, source, image)
    }

    fn compiler_identity(&self) -> Option<&str> {
        Some(&self.identity)
    }

    fn binary(&self, program: &Program) -> Option<Vec<u8>> {
        Some(program.image.clone())
    }

    fn load(&self, source: &Source, binary: &[u8]) -> Result<Program> {
        Program::load(&self.context, &self.info.limits, source, binary.into())
    }

    unsafe fn write(&self, to: &Memory, range: Range<usize>, from: NonNull<u8>) -> Result<()> {
        let (to, from) = (at(to, range.start), from.as_ptr().cast());
        // SAFETY: the caller vouches for both ends.
        self.queue(|api, stream| unsafe { api.cuMemcpyHtoDAsync_v2(to, from, range.len(), stream) })
    }

    unsafe fn read(&self, from: &Memory, range: Range<usize>, to: NonNull<u8>) -> Result<()> {
        let (to, from) = (to.as_ptr().cast(), at(from, range.start));
        // SAFETY: the caller vouches for both ends.
        self.queue(|api, stream| unsafe { api.cuMemcpyDtoHAsync_v2(to, from, range.len(), stream) })
    }

    unsafe fn copy(
        &self,
        to: &Memory,
        offset: usize,
        from: &Memory,
        range: Range<usize>,
    ) -> Result<()> {
        let (to, from) = (at(to, offset), at(from, range.start));
        // SAFETY: the caller vouches for both ends.
        self.queue(|api, stream| unsafe { api.cuMemcpyDtoDAsync_v2(to, from, range.len(), stream) })
    }

    unsafe fn fill(&self, to: &Memory, range: Range<usize>, pattern: &[u8]) -> Result<()> {
        // SAFETY: the caller vouches for the range, and an allocation is aligned for any element.
        self.queue(|api, stream| unsafe {
            fill(api, stream, at(to, range.start), range.len(), pattern)
        })
    }

    unsafe fn launch(
        &self,
        program: &Program,
        arguments: &[Argument<'_, Memory>],
        groups: [u32; 3],
        is_timed: bool,
    ) -> Result<Option<[Event; 2]>> {
        // Every host of CUDA's is little-endian, so a word lies at the start of its value.
        let value = |argument: &Argument<'_, Memory>| match *argument {
            Argument::Memory(memory) => memory.raw(),
            Argument::Word(word) => word.into(),
            Argument::Long(long) => long,
        };
        let mut values: SmallVec<[u64; 32]> = arguments.iter().map(value).collect();
        let pointers = values.iter_mut().map(|value| ptr::from_mut(value).cast());
        let mut pointers: SmallVec<[*mut c_void; 32]> = pointers.collect();

        let timing = CUevent_flags::CU_EVENT_BLOCKING_SYNC as c_uint;
        let timer = match is_timed {
            true => Some([self.event(timing)?, self.event(timing)?]),
            false => None,
        };
        let stream = self.stream.raw();
        // SAFETY: the caller vouches for the arguments, and the event belongs to the context.
        let launched = self.context.enter(|api| unsafe {
            if let Some([start, _]) = &timer {
                api.cuEventRecord(start.raw(), stream)?;
            }
            program.launch(api, stream, groups, &mut pointers)
        });
        launched.map_err(|failure| program.error(failure, self.adapter.resident_items))?;
        // Any other error would say that the kernel does not run.
        (self.submit(timer.as_ref().map(|[_, end]| end))).map_err(Failure::lost)?;
        Ok(timer)
    }

    fn mark(&self) -> Result<Event> {
        let sleeping = CUevent_flags::CU_EVENT_BLOCKING_SYNC as c_uint;
        let event = self.event(sleeping | CUevent_flags::CU_EVENT_DISABLE_TIMING as c_uint)?;
        self.submit(Some(&event))?;
        Ok(event)
    }

    fn wait(&self, mark: &Event) -> Result<()> {
        // SAFETY: the event belongs to the context.
        let wait = |api: &Api| unsafe { api.cuEventSynchronize(mark.raw()) };
        self.context.enter(wait).map_err(Failure::lost)
    }

    fn time(&self, [start, end]: &[Event; 2]) -> Result<Duration> {
        // SAFETY: the events belong to the context.
        let milliseconds = self.context.enter(|api| unsafe {
            output(0.0, |to| api.cuEventElapsedTime(to, start.raw(), end.raw()))
        })?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }
}

/// The address of a byte.
pub(crate) fn at(memory: &Memory, offset: usize) -> CUdeviceptr {
    memory.raw() + offset as CUdeviceptr
}

/// Queues the repeating of 1, 2, 4 or 8 bytes.
///
/// # Safety
///
/// The bytes lie within an allocation of the current context, are aligned to the pattern, and hold it at least once.
unsafe fn fill(
    api: &Api,
    stream: CUstream,
    to: CUdeviceptr,
    bytes: usize,
    pattern: &[u8],
) -> Result<(), Failure> {
    let (first, second) = pattern.split_at(pattern.len() / 2);
    // SAFETY: every call stays within the bytes, and no copy overlaps its source.
    unsafe {
        match *pattern {
            [a] => api.cuMemsetD8Async(to, a, bytes, stream),
            [a, b] => api.cuMemsetD16Async(to, u16::from_le_bytes([a, b]), bytes / 2, stream),
            [a, b, c, d] => {
                api.cuMemsetD32Async(to, u32::from_le_bytes([a, b, c, d]), bytes / 4, stream)
            }
            _ if first == second => fill(api, stream, to, bytes, first),
            // CUDA sets no wider elements, so the first is written in halves, and what is done is doubled.
            _ => {
                fill(api, stream, to, 4, first)?;
                fill(api, stream, to + 4, 4, second)?;
                let mut done = 8;
                while done < bytes {
                    let more = done.min(bytes - done);
                    api.cuMemcpyDtoDAsync_v2(to + done as CUdeviceptr, to, more, stream)?;
                    done += more;
                }
                Ok(())
            }
        }
    }
}
