//! One test suite for every Lanework runtime, a third party's too.
//!
//! Each [`Test`] is written once, as a function of a [`Device`]. It checks the device against plain Rust
//! or against values worked out by hand. The exceptions are the [generated](Test::generated) tests, which
//! check it against the interpreter.
//!
//! ```
//! use lanework_client::Device;
//!
//! for test in lanework_conformance::tests() {
//!     if test.name().starts_with("views::") {
//!         test.run(&Device::new(lanework_check::runtime()?))?;
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The suite holds a device to what its [`DeviceInfo`] says. A test of a type, a feature or a size that the device
//! lacks expects the typed error, and ends as [`Outcome::Refused`]. Without strict floats, results may differ as far
//! as Vulkan allows, and no further. Every device must take groups of 256 items and five buffers in a launch.

mod allowances;
mod ballast;
mod edges;
#[doc(hidden)]
pub mod fuzzing;
mod generator;
mod harness;
mod needs;
mod random;
mod raw;
mod suite;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use lanework_client::{Device, DeviceInfo, Error};

use crate::fuzzing::Case;
use crate::needs::Need;
#[doc(hidden)]
pub use crate::suite::maths::Accuracy;
#[doc(hidden)]
pub use crate::suite::stress::Stress;

/// The seeds of the generated tests that [`tests`] holds.
const SEEDS: Range<u64> = 0..40;

/// The whole suite, in a fixed order.
pub fn tests() -> Vec<Test> {
    let written = suite::MODULES.iter().copied().flatten().copied();
    let saved = fuzzing::regressions::TESTS.iter().copied();
    written
        .chain(saved)
        .chain(SEEDS.map(Test::generated))
        .collect()
}

/// One test.
#[derive(Clone, Copy, Debug)]
pub struct Test {
    body: Body,
    is_large: bool,
    needs_strict_floats: bool,
    /// A device that lacks one of these must refuse the test.
    needs: &'static [Need],
    /// A device that lacks one of these may refuse the test, or find a way to pass it.
    may_need: &'static [Need],
}

#[derive(Clone, Copy, Debug)]
enum Body {
    Written {
        module: &'static str,
        name: &'static str,
        function: fn(&Device) -> lanework_client::Result<()>,
    },
    Generated {
        seed: u64,
    },
}

impl Test {
    /// The test of the random kernel that a seed gives. When it fails, it prints the kernel's IR.
    pub const fn generated(seed: u64) -> Self {
        Self::of(Body::Generated { seed }).may_need(&[Need::I64, Need::Buffers(20)])
    }

    /// Its name, as `module::test`.
    pub fn name(&self) -> String {
        match self.body {
            Body::Written { module, name, .. } => {
                format!("{}::{name}", module.rsplit("::").next().unwrap_or(module))
            }
            Body::Generated { seed } => format!("generated::seed_{seed}"),
        }
    }

    /// Whether it is about size, and so runs a simple kernel over very many items.
    pub fn is_large(&self) -> bool {
        self.is_large
    }

    /// Whether it compares the device with the interpreter.
    pub fn is_generated(&self) -> bool {
        matches!(self.body, Body::Generated { .. })
    }

    /// Whether it tests what only a device with strict floats promises.
    pub fn needs_strict_floats(&self) -> bool {
        self.needs_strict_floats
    }

    /// Runs it. Nothing else may use the device meanwhile, since [`Device::sync`] reports the faults of
    /// all threads.
    pub fn run(&self, device: &Device) -> Result<Outcome, Failure> {
        if self.needs_strict_floats && !device.info().strict_floats {
            return Ok(Outcome::NotPromised);
        }
        let run = || match self.body {
            Body::Written { function, .. } => function(device),
            Body::Generated { seed } => Case::generate(seed, device.info()).test(device),
        };
        match catch_unwind(AssertUnwindSafe(run)) {
            Ok(result) => self.judge(result, device.info()),
            Err(panic) => {
                let literal = panic.downcast_ref::<&str>().copied();
                let message = literal.or(panic.downcast_ref::<String>().map(String::as_str));
                Err(Failure::Panic(
                    message.unwrap_or("the test panicked").into(),
                ))
            }
        }
    }

    fn judge(&self, result: Result<(), Error>, device: &DeviceInfo) -> Result<Outcome, Failure> {
        let Err(error) = result else {
            return match self.needs.iter().find(|need| need.is_lacking(device)) {
                Some(need) => Err(Failure::NotRefused(format!("{need:?}"))),
                None => Ok(Outcome::Passed),
            };
        };
        let mut needs = self.needs.iter().chain(self.may_need);
        if needs.any(|need| need.explains(&error, device)) {
            Ok(Outcome::Refused(error))
        } else {
            Err(Failure::Error(error))
        }
    }

    const fn new(
        module: &'static str,
        name: &'static str,
        function: fn(&Device) -> lanework_client::Result<()>,
    ) -> Self {
        Self::of(Body::Written {
            module,
            name,
            function,
        })
    }

    const fn of(body: Body) -> Self {
        Self {
            body,
            is_large: false,
            needs_strict_floats: false,
            needs: &[],
            may_need: &[],
        }
    }

    const fn large(self) -> Self {
        Self {
            is_large: true,
            ..self
        }
    }

    const fn strict(self) -> Self {
        Self {
            needs_strict_floats: true,
            ..self
        }
    }

    const fn needs(self, needs: &'static [Need]) -> Self {
        Self { needs, ..self }
    }

    const fn may_need(self, may_need: &'static [Need]) -> Self {
        Self { may_need, ..self }
    }
}

/// How a test ended that did not fail.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// It ran, and every result was right.
    Passed,
    /// It needs what the device lacks, and the device said so with this error.
    Refused(Error),
    /// It did not run, as it [needs strict floats](Test::needs_strict_floats) and the device promises none.
    NotPromised,
}

/// Why a test failed.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Failure {
    /// The device gave an error where none was due.
    #[error(transparent)]
    Error(Error),
    /// A result was wrong, or the runtime panicked, with this message.
    #[error("{0}")]
    Panic(String),
    /// The device ran a test that needs this, which it says it lacks.
    #[error("the device lacks {0}, but did not refuse the test")]
    NotRefused(String),
}
