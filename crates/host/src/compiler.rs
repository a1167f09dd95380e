//! From a source kernel to a program of one tier, by way of the disk cache.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Instant;

use lanework_client::runtime::compile::on_large_stack;
use lanework_client::runtime::compile::{Digest, Disk};
use lanework_client::runtime::{Deed, Recorder};
use lanework_client::{Error, Explanation, Result};
use lanework_ir::Verified;
use lanework_opt::{Lowered, Specialisation, Target};

use crate::faults::Faults;
use crate::image::{Image, Program};
use crate::{Abi, Backend, Dump, Effort, scratch};

/// The hashes of the sources that all code generators rest on. Each adds its own to its fingerprint.
const SOURCES: [&str; 3] = [
    lanework_ir::SOURCES,
    lanework_opt::SOURCES,
    env!("LANEWORK_SOURCES"),
];

/// The name of the tier that runs until a better one is ready.
pub(crate) const STOPGAP: &str = "stopgap";

/// A kernel and what it is specialised on.
pub(crate) struct Source {
    pub(crate) kernel: Verified,
    spec: Specialisation,
    /// The arguments' places, which are the same in every tier.
    pub(crate) abi: Abi,
    digest: OnceLock<Digest>,
}

impl Source {
    pub(crate) fn new(kernel: &Verified, spec: Specialisation) -> Self {
        Self {
            kernel: kernel.clone(),
            spec,
            abi: Abi::of(kernel),
            digest: OnceLock::new(),
        }
    }

    /// The text form has all of a kernel: its helpers and compile-time values, and the places and messages of its faults.
    fn digest(&self) -> Digest {
        let digest = || Digest::of((self.kernel.to_string(), &self.spec));
        *self.digest.get_or_init(digest)
    }
}

/// A code generator, and what it is asked for.
pub(crate) struct Tier {
    pub(crate) name: &'static str,
    pub(crate) backend: Arc<dyn Backend>,
    target: Target,
    digest: OnceLock<Digest>,
}

impl Tier {
    /// The best code that a backend makes.
    pub(crate) fn full(backend: Arc<dyn Backend>) -> Self {
        let mut target = backend.target();
        target.has_fma &= has_fma();
        Self {
            name: backend.name(),
            backend,
            target,
            digest: OnceLock::new(),
        }
    }

    /// The code that it makes soonest.
    pub(crate) fn stopgap(backend: Arc<dyn Backend>) -> Self {
        let mut tier = Self::full(backend);
        tier.name = STOPGAP;
        tier.target.stopgap = true;
        tier
    }

    pub(crate) fn explain(&self, kernel: &Verified, spec: &Specialisation) -> Result<Explanation> {
        let remarks = on_large_stack(&|| lanework_opt::explain(kernel, spec, &self.target));
        let (name, group, code) = (kernel.name(), &spec.group, self.backend.description());
        Ok(Explanation::new(
            format!("`{name}` in groups of {group:?}, on {code}"),
            remarks.map_err(|refusal| Error::refused(name, refusal))?,
        ))
    }

    fn key(&self, source: &Source) -> Digest {
        let own = self.digest.get_or_init(|| {
            let Target {
                vector_bits,
                registers,
                has_fma,
                has_prefetch,
                stopgap,
                ..
            } = self.target;
            let backend = (self.backend.name(), self.backend.fingerprint());
            let flags = [has_fma, has_prefetch, stopgap];
            Digest::of((SOURCES, backend, vector_bits, registers, flags))
        });
        Digest::of((own, source.digest()))
    }
}

/// A runtime's tiers, and what they share.
pub(crate) struct Compiler {
    pub(crate) stopgap: Option<Tier>,
    pub(crate) best: Tier,
    pub(crate) disk: Option<Disk>,
    pub(crate) dump: Option<PathBuf>,
    pub(crate) recorder: Recorder,
}

impl Compiler {
    pub(crate) fn load_or_compile(&self, tier: &Tier, source: &Source) -> Result<Program> {
        self.load(tier, source)
            .map_or_else(|| self.compile(tier, source), Ok)
    }

    /// The program from the disk cache. A dump needs the compiler to run, so then there is none.
    pub(crate) fn load(&self, tier: &Tier, source: &Source) -> Option<Program> {
        let disk = self.disk.as_ref().filter(|_| self.dump.is_none())?;
        let (kernel, start) = (source.kernel.name(), Instant::now());
        let hit = tracing::field::Empty;
        let span = tracing::debug_span!("cache_load", kernel, tier = tier.name, hit).entered();
        let program = disk.get(tier.key(source)).and_then(|bytes| {
            on_large_stack(&|| {
                // SAFETY: this user wrote the file, and its key says that a backend with this fingerprint made the code.
                unsafe { Image::from_bytes(&bytes)?.link(&*tier.backend, tier.name) }.ok()
            })
        });
        span.record("hit", program.is_some());
        program.inspect(|_| self.note(Deed::Load, tier, source, start))
    }

    fn compile(&self, tier: &Tier, source: &Source) -> Result<Program> {
        let (kernel, start) = (source.kernel.name(), Instant::now());
        let _span = tracing::debug_span!("compile", kernel, tier = tier.name).entered();
        let program = on_large_stack(&|| self.make(tier, source));
        self.note(Deed::Compile, tier, source, start);
        program
    }

    fn make(&self, tier: &Tier, source: &Source) -> Result<Program> {
        let (name, backend) = (source.kernel.name(), &*tier.backend);
        let failed = |reason: String| Error::compile(backend.name(), name, reason);
        let dump = self.dump.as_ref().map(|folder| Dump::new(folder, name));
        let dump = dump.transpose().map_err(failed)?;
        let lowered = lower(tier, source, dump.as_ref())?;
        let abi = Abi::of(lowered.kernel());
        assert!(
            abi.has_arguments_of(&source.abi),
            "lowering leaves the parameters as they are"
        );
        let (scratch_bytes, limit) = (abi.scratch_bytes(), scratch::MAX_BYTES);
        if scratch_bytes > limit {
            let (bytes, limit) = (scratch_bytes as u64, limit as u64);
            return Err(Error::private_too_large(name, bytes, limit));
        }
        let effort = match tier.target.stopgap {
            true => Effort::Linear,
            false => Effort::for_lowered(lowered.kernel()),
        };
        // Otherwise a program that always ends a little too soon would never get its best code.
        let _hold = self.disk.as_ref().map(|_| backend.hold_exit());
        let generate = || backend.compile(&lowered, &abi, effort, dump.as_ref());
        let object = tracing::debug_span!("generate", backend = backend.name()).in_scope(generate);
        let image = Image {
            object: object.map_err(failed)?,
            scratch_bytes,
            faults: Faults::of(lowered.kernel()),
        };
        if let Some(disk) = &self.disk {
            let _span = tracing::debug_span!("cache_store").entered();
            disk.put(tier.key(source), &image.to_bytes());
        }
        let _span = tracing::debug_span!("link").entered();
        // SAFETY: the backend has just made the code.
        unsafe { image.link(backend, tier.name) }.map_err(failed)
    }

    fn note(&self, deed: Deed, tier: &Tier, source: &Source, start: Instant) {
        let (kernel, when) = (source.kernel.name(), start..Instant::now());
        (self.recorder).note(deed, kernel, tier.name, &thread::current(), when);
    }
}

fn lower(tier: &Tier, source: &Source, dump: Option<&Dump>) -> Result<Lowered> {
    let _span = tracing::debug_span!("optimise").entered();
    let Source { kernel, spec, .. } = source;
    let (mut passes, mut written) = (0, Ok(()));
    let mut observe = |pass: &'static str, kernel: &lanework_ir::Kernel| {
        if let (Some(dump), Ok(())) = (dump, &written) {
            written = dump.write_pass(passes, pass, &kernel.to_string());
            passes += 1;
        }
    };
    observe("source", kernel);
    let lowered = lanework_opt::lower_observed(kernel, spec, &tier.target, &mut observe)
        .map_err(|refusal| Error::refused(kernel.name(), refusal))?;
    if let Some(dump) = dump {
        written = written.and_then(|()| dump.write("ir", lowered.kernel().to_string()));
    }
    written.map_err(|reason| Error::compile(tier.backend.name(), kernel.name(), reason))?;
    Ok(lowered)
}

/// Whether this CPU fuses a product and a sum. One that does not would call a function for it.
fn has_fma() -> bool {
    #[cfg(target_arch = "x86_64")]
    return std::arch::is_x86_feature_detected!("fma");
    #[cfg(not(target_arch = "x86_64"))]
    true
}
