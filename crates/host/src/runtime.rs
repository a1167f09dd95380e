//! The runtime around one or two code generators.

use std::fmt;
use std::sync::Arc;

use lanework_client::runtime::compile::{Cache, Key};
use lanework_client::runtime::{Dispatch, HostMemory, Recorder, Status, Storage};
use lanework_client::{DeviceInfo, Explanation, Feature, Profile, Result, Runtime};
use lanework_opt::Specialisation;

use crate::compiler::{Compiler, Source, Tier};
use crate::launch::Launch;
use crate::routine::Routine;
use crate::threads::Threads;
use crate::upgrades::Upgrades;
use crate::{Backend, Dump, Options};

/// The most compiled kernels that a runtime keeps.
const MAX_ROUTINES: usize = 1024;

/// A [`Runtime`] on this CPU. It lowers each kernel, has a [`Backend`] compile it, and runs it on the worker pool and
/// on the caller's thread before the launch returns.
pub struct Host {
    name: &'static str,
    compiler: Arc<Compiler>,
    upgrades: Arc<Upgrades>,
    threads: Threads,
    routines: Cache<Key, Arc<Routine>>,
}

impl Host {
    /// A runtime whose launches wait for a backend's best code. It fails if a setting means nothing.
    pub fn new(backend: Arc<dyn Backend>, options: &Options) -> Result<Self> {
        Self::with(backend.name(), None, Tier::full(backend), options)
    }

    /// The runtime `cpu`, whose launches start on a stopgap from `quick` while `best` compiles in the background. The two
    /// may be the same.
    pub fn tiered(
        quick: Arc<dyn Backend>,
        best: Arc<dyn Backend>,
        options: &Options,
    ) -> Result<Self> {
        Self::with("cpu", Some(Tier::stopgap(quick)), Tier::full(best), options)
    }

    /// A runtime that never leaves a backend's stopgaps, for testing them.
    pub fn stopgaps(backend: Arc<dyn Backend>) -> Result<Self> {
        let options = Options::without_cache();
        Self::with(backend.name(), None, Tier::stopgap(backend), &options)
    }

    fn with(
        name: &'static str,
        stopgap: Option<Tier>,
        best: Tier,
        options: &Options,
    ) -> Result<Self> {
        let compiler = Arc::new(Compiler {
            stopgap,
            best,
            disk: options.disk()?,
            dump: Dump::folder(),
            recorder: Recorder::default(),
        });
        Ok(Self {
            name,
            upgrades: Upgrades::new(compiler.clone()),
            compiler,
            threads: Threads::new(options.threads)?,
            routines: Cache::new(MAX_ROUTINES),
        })
    }

    fn with_routine<T>(&self, dispatch: &Dispatch<'_>, user: impl FnOnce(&Arc<Routine>) -> T) -> T {
        let key = Key::of(dispatch);
        user(self.routines.cell(&key).get_or_init(|| {
            let spec = Specialisation::new(key.group.to_vec(), key.unit_strides.to_vec());
            let source = Source::new(dispatch.kernel(), spec);
            Arc::new(Routine::new(source, &key.group))
        }))
    }
}

// SAFETY: `Lowered` and `Backend` vouch for the machine code, and a launch is over when its call returns.
unsafe impl Runtime for Host {
    fn info(&self) -> DeviceInfo {
        let Compiler { stopgap, best, .. } = &*self.compiler;
        let mut description = best.backend.description();
        if stopgap.is_some() {
            description += ", tiered";
        }
        let threads = self.threads.pool().threads();
        let plural = if threads == 1 { "" } else { "s" };
        let mut info = DeviceInfo::new(
            self.name,
            format!("{description}, {threads} thread{plural}"),
        );
        info.features.push(Feature::Timestamps);
        info.threads = threads;
        let target = best.backend.target();
        (info.vector_bits, info.vector_registers) = (target.vector_bits, target.registers);
        info
    }

    fn allocate(&self, bytes: usize) -> Result<Arc<dyn Storage>> {
        Ok(Arc::new(HostMemory::zeroed(bytes)?))
    }

    fn allocate_unwritten(&self, bytes: usize) -> Result<Arc<dyn Storage>> {
        Ok(Arc::new(HostMemory::unwritten(bytes)?))
    }

    fn launch(&self, dispatch: &Dispatch<'_>) -> Result<Status> {
        self.with_routine(dispatch, |routine| {
            let program = routine.soonest(&self.compiler)?;
            let (kernel, range) = (dispatch.kernel().name(), dispatch.extent());
            let _span =
                tracing::trace_span!("launch", kernel, ?range, tier = program.tier).entered();
            // SAFETY: the routine is that of the dispatch's key, and the buffers may be used during this call.
            let mut launch = unsafe { Launch::new(dispatch, routine, program, &self.upgrades) };
            Ok(launch.run(self.threads.pool(), &self.compiler.recorder))
        })
    }

    fn prepare(&self, dispatch: &Dispatch<'_>) -> Result<()> {
        self.with_routine(dispatch, |routine| routine.finest(&self.compiler).map(drop))
    }

    fn explain(&self, dispatch: &Dispatch<'_>) -> Result<Explanation> {
        let key = Key::of(dispatch);
        let spec = Specialisation::new(key.group.to_vec(), key.unit_strides.to_vec());
        self.compiler.best.explain(dispatch.kernel(), &spec)
    }

    fn start_profile(&self) -> bool {
        self.compiler.recorder.start();
        true
    }

    fn finish_profile(&self) -> Profile {
        self.compiler.recorder.finish()
    }
}

impl fmt::Debug for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Host").field(&self.name).finish()
    }
}
