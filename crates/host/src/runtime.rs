//! The runtime around a code generator.

use std::fmt;
use std::sync::Arc;

use lanework_client::runtime::compile::{Cache, Key, on_large_stack};
use lanework_client::runtime::{Dispatch, HostMemory, Status, Storage};
use lanework_client::{DeviceInfo, Error, Result, Runtime};
use lanework_ir::Verified;
use lanework_opt::Specialisation;

use crate::pool::Pool;
use crate::program::Program;
use crate::{Backend, threads};

/// The most compiled kernels that a runtime keeps.
const MAX_PROGRAMS: usize = 1024;

/// A [`Runtime`] on this CPU. It lowers each kernel, has a [`Backend`] compile it, and runs it on the worker pool and
/// on the caller's thread before the launch returns.
pub struct Host<B: Backend> {
    backend: B,
    pool: &'static Pool,
    programs: Cache<Key, Result<Program>>,
}

impl<B: Backend> Host<B> {
    /// A runtime for a backend. It fails if `LANEWORK_THREADS` is not a thread count.
    pub fn new(backend: B) -> Result<Self> {
        Ok(Self {
            backend,
            pool: threads::pool()?,
            programs: Cache::new(MAX_PROGRAMS),
        })
    }

    fn with_program<T>(
        &self,
        dispatch: &Dispatch<'_>,
        user: impl FnOnce(&Program) -> T,
    ) -> Result<T> {
        let key = Key::of(dispatch);
        let cell = self.programs.cell(&key);
        let program = cell
            .get_or_init(|| on_large_stack(&|| compile(&self.backend, dispatch.kernel(), &key)));
        program.as_ref().map(user).map_err(Error::clone)
    }
}

// SAFETY: `Lowered` and `Backend` vouch for the machine code, and a launch is over when its call returns.
unsafe impl<B: Backend> Runtime for Host<B> {
    fn info(&self) -> DeviceInfo {
        let threads = self.pool.threads();
        let plural = if threads == 1 { "" } else { "s" };
        DeviceInfo::new(
            self.backend.name(),
            format!("{}, {threads} thread{plural}", self.backend.description()),
        )
    }

    fn allocate(&self, bytes: usize) -> Result<Arc<dyn Storage>> {
        Ok(Arc::new(HostMemory::zeroed(bytes)?))
    }

    fn launch(&self, dispatch: &Dispatch<'_>) -> Result<Status> {
        // SAFETY: the program is that of the dispatch's key, and the buffers may be used during this call.
        self.with_program(dispatch, |program| unsafe {
            program.run(dispatch, self.pool)
        })
    }

    fn prepare(&self, dispatch: &Dispatch<'_>) -> Result<()> {
        self.with_program(dispatch, |_| ())
    }
}

impl<B: Backend> fmt::Debug for Host<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Host").field(&self.backend.name()).finish()
    }
}

fn compile(backend: &dyn Backend, kernel: &Verified, key: &Key) -> Result<Program> {
    let specialisation = Specialisation::new(key.group.to_vec(), key.unit_strides.to_vec());
    let mut target = backend.target();
    target.has_fma &= has_fma();
    let lowered = lanework_opt::lower(kernel, &specialisation, &target)
        .map_err(|refusal| Error::refused(kernel.name(), refusal))?;
    Program::compile(backend, kernel, lowered)
}

/// Whether this CPU fuses a product and a sum. One that does not would call a function for it.
fn has_fma() -> bool {
    #[cfg(target_arch = "x86_64")]
    return std::arch::is_x86_feature_detected!("fma");
    #[cfg(not(target_arch = "x86_64"))]
    true
}
