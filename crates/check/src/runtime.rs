//! The interpreter as a [`Runtime`].

use std::collections::HashMap;
use std::slice;
use std::sync::{Arc, Mutex, PoisonError};

use lanework_client::runtime::{Dispatch, HostMemory, Status, Storage};
use lanework_client::{DeviceInfo, DeviceKind, Error, RawBuffer, Result, Runtime};
use lanework_ir::{Kernel, Layout, Memory, ParamData, Space, Verified, verify_any};
use lanework_opt::{Refusal, Specialisation};

use crate::failure::NAME;
use crate::flatten::flatten;
use crate::launch::Launch;
use crate::memory::{Bytes, Memories};
use crate::program::Program;

/// The interpreter, which can run on any host.
pub fn runtime() -> Result<impl Runtime> {
    Ok(Interpreter {
        transform: None,
        cache: Mutex::default(),
    })
}

/// An interpreter of what `transform` makes of each kernel, which may be at any level and hold any operation. It is
/// for finding the optimizer's bugs, so what would be undefined in machine code is an [`Error::Compile`].
#[doc(hidden)]
pub fn runtime_with(
    transform: impl Fn(&Verified, &Specialisation) -> Result<Kernel, Refusal> + Send + Sync + 'static,
) -> impl Runtime {
    Interpreter {
        transform: Some(Box::new(transform)),
        cache: Mutex::default(),
    }
}

type Transform = dyn Fn(&Verified, &Specialisation) -> Result<Kernel, Refusal> + Send + Sync;

/// A kernel's id, and what it is transformed for if it is.
type Key = (u64, Option<Specialisation>);

/// The most kernels that are kept. Preparing one again is cheap, so a full cache is simply emptied.
const CACHED: usize = 256;

struct Interpreter {
    transform: Option<Box<Transform>>,
    cache: Mutex<HashMap<Key, Arc<Prepared>>>,
}

struct Prepared {
    kernel: Kernel,
    program: Program,
}

// SAFETY: the interpreter is safe code, and reaches buffers only through the slices that `launch` lends it for the
// call. Those of read-only parameters are shared ones.
unsafe impl Runtime for Interpreter {
    fn info(&self) -> DeviceInfo {
        let mut info = DeviceInfo::new(NAME, "the interpreter, on one thread");
        info.kind = DeviceKind::Interpreter;
        info
    }

    fn allocate(&self, bytes: usize) -> Result<Arc<dyn Storage>> {
        Ok(Arc::new(HostMemory::zeroed(bytes)?))
    }

    fn launch(&self, dispatch: &Dispatch<'_>) -> Result<Status> {
        let Prepared { kernel, program } = &*self.prepared(dispatch)?;
        let mut memories = Memories::new(kernel);
        for (memory, buffer) in buffers(dispatch) {
            let host = HostMemory::of(&**buffer.storage()).expect("the buffer is of this runtime");
            let bytes = if dispatch.kernel()[memory].is_writable() {
                // SAFETY: the bytes are initialised. A writable buffer shares its allocation with no other
                // argument, and the device keeps all else away from it during the call.
                Bytes::Write(unsafe { slice::from_raw_parts_mut(host.as_ptr(), host.bytes()) })
            } else {
                // SAFETY: the bytes are initialised, and the device keeps writers away during the call.
                Bytes::Read(unsafe { slice::from_raw_parts(host.as_ptr(), host.bytes()) })
            };
            memories.bind(memory, buffer, bytes);
        }
        Ok(
            match Launch::new(kernel, program, memories, dispatch).run() {
                Ok(()) => Status::done(),
                Err(error) => Status::failed(error),
            },
        )
    }

    fn prepare(&self, dispatch: &Dispatch<'_>) -> Result<()> {
        self.prepared(dispatch).map(drop)
    }
}

impl Interpreter {
    fn prepared(&self, dispatch: &Dispatch<'_>) -> Result<Arc<Prepared>> {
        let cache = || self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (
            dispatch.kernel().id(),
            self.transform.is_some().then(|| specialisation(dispatch)),
        );
        if let Some(prepared) = cache().get(&key) {
            return Ok(prepared.clone());
        }
        let prepared = Arc::new(self.make(dispatch.kernel(), key.1.as_ref())?);
        let mut cache = cache();
        if cache.len() == CACHED {
            cache.clear();
        }
        cache.insert(key, prepared.clone());
        Ok(prepared)
    }

    fn make(&self, source: &Verified, spec: Option<&Specialisation>) -> Result<Prepared> {
        let refused = |refusal| Error::refused(source.name(), refusal);
        let bug = |reason: String| Error::compile(NAME, source.name(), reason);
        lanework_opt::validate(source).map_err(refused)?;
        let kernel = match self.transform.as_ref().zip(spec) {
            Some((transform, spec)) => {
                let kernel = transform(source, spec).map_err(refused)?;
                verify_any(&kernel).map_err(|error| bug(error.to_string()))?;
                if kernel.rank() != source.rank() || !kernel.params().eq(source.params()) {
                    return Err(bug("a pass changed its rank or its parameters".into()));
                }
                lanework_opt::expand_maths(&kernel)
            }
            None => lanework_opt::expand_maths(source),
        };
        let program = flatten(&kernel).map_err(|inst| {
            let (name, at) = (kernel[inst].op.name(), &kernel[kernel[inst].span]);
            bug(format!(
                "the `{name}` at {at} needs an item, but is outside `items`"
            ))
        })?;
        Ok(Prepared { kernel, program })
    }
}

fn buffers<'a>(dispatch: &Dispatch<'a>) -> impl Iterator<Item = (Memory, &'a RawBuffer)> {
    dispatch
        .kernel()
        .params()
        .zip(dispatch.args())
        .filter_map(|((_, param), arg)| match param {
            ParamData::Buffer(memory) => Some((*memory, arg.buffer()?)),
            _ => None,
        })
}

fn specialisation(dispatch: &Dispatch<'_>) -> Specialisation {
    let unit_strides = buffers(dispatch).filter_map(|(memory, buffer)| {
        let is_strided = matches!(
            dispatch.kernel()[memory].space,
            Space::Buffer(Layout::Strided, _)
        );
        (is_strided && buffer.strides().last() == Some(&1)).then_some(memory)
    });
    Specialisation::new(dispatch.group().to_vec(), unit_strides.collect())
}
