//! The interpreter as a [`Runtime`].

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;
use std::{slice, thread};

use lanework_client::runtime::{Deed, Dispatch, Recorder, Status, Storage};
use lanework_client::{
    DeviceInfo, DeviceKind, Error, Feature, Profile, RawBuffer, Result, Runtime,
};
use lanework_ir::{Kernel, Layout, Memory, ParamData, Space, Verified, verify_any};
use lanework_opt::{Refusal, Specialisation};

use crate::Checks;
use crate::failure::NAME;
use crate::flatten::flatten;
use crate::launch::Launch;
use crate::memory::{Bytes, Memories};
use crate::nans::{self, Watches};
use crate::program::Program;
use crate::races::Clock;
use crate::storage::Tracked;

/// The checker, with the checks that [`Checks::from_env`] gives.
pub fn runtime() -> Result<impl Runtime> {
    Checks::from_env().map(Checks::runtime)
}

/// The interpreter with no checks, which can run on any host. Under a data race it gives some values, as other
/// runtimes do.
pub fn interpreter() -> impl Runtime {
    Checks::NONE.runtime()
}

/// An interpreter of what `transform` makes of each kernel, which may be at any level and hold any operation. It is
/// for finding the optimizer's bugs, so what would be undefined in machine code is an [`Error::Compile`].
#[doc(hidden)]
pub fn runtime_with(
    transform: impl Fn(&Verified, &Specialisation) -> Result<Kernel, Refusal> + Send + Sync + 'static,
) -> impl Runtime {
    Interpreter::new(Checks::NONE, Some(Box::new(transform)))
}

type Transform = dyn Fn(&Verified, &Specialisation) -> Result<Kernel, Refusal> + Send + Sync;

/// A kernel's id, and what it is transformed for if it is.
type Key = (u64, Option<Specialisation>);

/// The most kernels that are kept. Preparing one again is cheap, so a full cache is simply emptied.
const CACHED: usize = 256;

pub(crate) struct Interpreter {
    recorder: Recorder,
    checks: Checks,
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
        let checks = self.checks;
        let name = match checks {
            Checks::NONE => "interpreter",
            _ => "checker",
        };
        let mut info = DeviceInfo::new(NAME, format!("the {name}, on one thread"));
        info.name = name.into();
        info.kind = DeviceKind::Interpreter;
        info.features.extend(
            [
                Some(Feature::Timestamps),
                checks.races.then_some(Feature::FindsRaces),
                checks.unwritten.then_some(Feature::FindsUnwrittenReads),
                checks.nans.then_some(Feature::FindsNans),
            ]
            .into_iter()
            .flatten(),
        );
        info
    }

    fn allocate(&self, bytes: usize) -> Result<Arc<dyn Storage>> {
        Ok(Arc::new(Tracked::zeroed(bytes)?))
    }

    fn allocate_unwritten(&self, bytes: usize) -> Result<Arc<dyn Storage>> {
        if !self.checks.unwritten {
            return self.allocate(bytes);
        }
        Ok(Arc::new(Tracked::unwritten(bytes)?))
    }

    fn launch(&self, dispatch: &Dispatch<'_>) -> Result<Status> {
        let Prepared { kernel, program } = &*self.prepared(dispatch)?;
        let items = dispatch.group().iter().map(|&items| u64::from(items));
        let mut memories = Memories::new(kernel, Clock::new(program.steps.len(), items.product()));
        if self.checks.races {
            memories.find_races(&program.deeds);
        }
        for (memory, buffer) in buffers(dispatch) {
            let tracked = Tracked::of(&**buffer.storage());
            let host = &tracked.memory;
            let bytes = if dispatch.kernel()[memory].is_writable() {
                // SAFETY: the bytes are initialised. A writable buffer shares its allocation with no other
                // argument, and the device keeps all else away from it during the call.
                Bytes::Write(unsafe { slice::from_raw_parts_mut(host.as_ptr(), host.bytes()) })
            } else {
                // SAFETY: the bytes are initialised, and the device keeps writers away during the call.
                Bytes::Read(unsafe { slice::from_raw_parts(host.as_ptr(), host.bytes()) })
            };
            memories.bind(memory, buffer, bytes, tracked.written());
        }
        let start = Instant::now();
        let ending = Launch::new(kernel, program, memories, dispatch).run();
        let (me, when) = (thread::current(), start..Instant::now());
        (self.recorder).note(Deed::Launch, kernel.name(), "interpreter", &me, when);
        Ok(ending.map_or_else(Status::failed, |()| Status::done()))
    }

    fn prepare(&self, dispatch: &Dispatch<'_>) -> Result<()> {
        self.prepared(dispatch).map(drop)
    }

    fn start_profile(&self) -> bool {
        self.recorder.start();
        true
    }

    fn finish_profile(&self) -> Profile {
        self.recorder.finish()
    }
}

impl Interpreter {
    pub(crate) fn new(checks: Checks, transform: Option<Box<Transform>>) -> Self {
        Self {
            recorder: Recorder::default(),
            checks,
            transform,
            cache: Mutex::default(),
        }
    }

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
        let mut watches = Watches::new();
        let kernel = match self.transform.as_ref().zip(spec) {
            Some((transform, spec)) => {
                let kernel = transform(source, spec).map_err(refused)?;
                verify_any(&kernel).map_err(|error| bug(error.to_string()))?;
                if kernel.rank() != source.rank() || !kernel.params().eq(source.params()) {
                    return Err(bug("a pass changed its rank or its parameters".into()));
                }
                lanework_opt::expand_maths(&kernel)
            }
            None if self.checks.nans => {
                let (kernel, successor) = lanework_opt::expand_maths_traced(source);
                watches = nans::watches(source, successor);
                kernel
            }
            None => lanework_opt::expand_maths(source),
        };
        let mut program = flatten(&kernel, &watches).map_err(|inst| {
            let (name, at) = (kernel[inst].op.name(), &kernel[kernel[inst].span]);
            bug(format!(
                "the `{name}` at {at} needs an item, but is outside `items`"
            ))
        })?;
        program.finds_nans = self.checks.nans;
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
