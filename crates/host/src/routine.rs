//! A specialised kernel, and the code that it has so far.

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Once, OnceLock};

use lanework_client::{Error, Result};

use crate::compiler::{Compiler, STOPGAP, Source};
use crate::image::Program;
use crate::pace::Pace;
use crate::upgrades::Heat;

/// Threads that want the same program wait for one of them to make it. No program is freed before its routine, so a
/// launch may go on in the first while the best arrives.
pub(crate) struct Routine {
    pub(crate) source: Source,
    pub(crate) pace: Pace,
    pub(crate) heat: Heat,
    /// On a runtime with tiers, what could be had soonest: the best code if it was on disk, and else the stopgap.
    first: OnceLock<Result<Program>>,
    best: OnceLock<Result<Program>>,
    warned: Once,
}

impl Routine {
    pub(crate) fn new(source: Source, group: &[u32]) -> Self {
        Self {
            pace: Pace::new(&source.kernel, group),
            source,
            heat: Heat::default(),
            first: OnceLock::new(),
            best: OnceLock::new(),
            warned: Once::new(),
        }
    }

    /// The best program that is ready, or else the one that is made soonest.
    pub(crate) fn soonest(&self, compiler: &Compiler) -> Result<&Program> {
        if let Some(Ok(best)) = self.best.get() {
            return Ok(best);
        }
        let Some(stopgap) = &compiler.stopgap else {
            return self.only_best(compiler).map_err(Error::clone);
        };
        let first = self.first.get_or_init(|| {
            let best = compiler.load(&compiler.best, &self.source);
            best.map_or_else(|| compiler.load_or_compile(stopgap, &self.source), Ok)
        });
        // What one compiler cannot do, the other may.
        (first.as_ref()).or_else(|error| self.only_best(compiler).map_err(|_| error.clone()))
    }

    /// Waits for the best program that can be made.
    pub(crate) fn finest(&self, compiler: &Compiler) -> Result<&Program> {
        if let Some(Ok(first)) = self.first.get()
            && first.tier != STOPGAP
        {
            return Ok(first);
        }
        self.only_best(compiler).or_else(|error| {
            let fallback = self.soonest(compiler)?;
            if !compiler.best.backend.has_stopped() {
                let (kernel, tier) = (self.source.kernel.name(), compiler.best.name);
                let message = "the kernel stays on slower code";
                (self.warned).call_once(|| tracing::warn!(kernel, tier, %error, "{message}"));
            }
            Ok(fallback)
        })
    }

    /// What takes over from a program that this routine gave earlier, or `None` while that is not settled.
    pub(crate) fn successor<'a>(&'a self, program: &'a Program) -> Option<&'a Program> {
        if program.tier != STOPGAP {
            return Some(program);
        }
        Some(self.best.get()?.as_ref().unwrap_or(program))
    }

    fn only_best(&self, compiler: &Compiler) -> Result<&Program, &Error> {
        let make = || compiler.load_or_compile(&compiler.best, &self.source);
        let best = self.best.get_or_init(|| {
            if compiler.stopgap.is_none() {
                return make();
            }
            // A bug in the upper tier need not stop a kernel that the lower one runs.
            panic::catch_unwind(AssertUnwindSafe(make)).unwrap_or_else(|_| {
                let (runtime, kernel) = (compiler.best.name, self.source.kernel.name());
                Err(Error::compile(runtime, kernel, "the compiler panicked"))
            })
        });
        best.as_ref()
    }
}
