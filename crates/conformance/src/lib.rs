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

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::sync::Arc;

    use lanework_client::runtime::{Dispatch, Runtime, Status, Storage};

    use super::*;

    #[test]
    fn names_are_unique() {
        let names: HashSet<String> = tests().iter().map(Test::name).collect();
        assert_eq!(names.len(), tests().len());
    }

    /// An interpreter that does one operation in place of another.
    fn confused(right: &'static str, wrong: &'static str) -> impl Runtime {
        lanework_check::runtime_with(move |kernel, _| {
            let text = kernel
                .to_string()
                .replace(&format!("= {right} "), &format!("= {wrong} "));
            Ok(lanework_ir::parse(&text).expect("the two take the same operands"))
        })
    }

    #[test]
    fn a_wrong_runtime_fails() {
        let confusing = |right, wrong| Device::new(confused(right, wrong));
        let failures = |prefix: &str, device: &Device| {
            let chosen = tests()
                .into_iter()
                .filter(|test| test.name().starts_with(prefix));
            chosen.filter(|test| test.run(device).is_err()).count()
        };
        for prefix in ["opcodes::i8_", "generated::"] {
            assert_eq!(failures(prefix, &confusing("xor", "xor")), 0);
            for (right, wrong) in [("xor", "or"), ("le", "lt"), ("max", "min")] {
                assert_ne!(
                    failures(prefix, &confusing(right, wrong)),
                    0,
                    "{prefix} with `{wrong}` for `{right}`"
                );
            }
        }
    }

    /// An interpreter that says other things about itself.
    struct Posing<R>(R, fn(&mut DeviceInfo));

    // SAFETY: the interpreter does all the work.
    unsafe impl<R: Runtime> Runtime for Posing<R> {
        fn info(&self) -> DeviceInfo {
            let mut info = self.0.info();
            self.1(&mut info);
            info
        }

        fn allocate(&self, bytes: usize) -> lanework_client::Result<Arc<dyn Storage>> {
            self.0.allocate(bytes)
        }

        fn launch(&self, dispatch: &Dispatch<'_>) -> lanework_client::Result<Status> {
            self.0.launch(dispatch)
        }
    }

    fn named(name: &str) -> Test {
        let found = tests().into_iter().find(|test| test.name() == name);
        found.expect("the suite has it")
    }

    #[test]
    fn loose_floats_excuse_no_wrong_operation() {
        let loose = |right, wrong| {
            Device::new(Posing(confused(right, wrong), |info| {
                info.strict_floats = false
            }))
        };
        let test = named("opcodes::f32_from_buffers");
        assert!(matches!(
            test.run(&loose("add", "add")),
            Ok(Outcome::Passed)
        ));
        for (right, wrong) in [
            ("add", "sub"),
            ("div", "mul"),
            ("le", "lt"),
            ("max", "min"),
            ("floor", "trunc"),
        ] {
            assert!(
                test.run(&loose(right, wrong)).is_err(),
                "`{wrong}` for `{right}`"
            );
        }
        let outcome = named("maths::no_contraction").run(&loose("add", "add"));
        assert!(matches!(outcome, Ok(Outcome::NotPromised)));
    }

    #[test]
    fn only_a_due_refusal_counts_as_one() {
        let narrow = Device::new(Posing(confused("add", "add"), |info| {
            info.types.retain(|scalar| scalar.bits() < 64)
        }));
        let test = named("limits::f64_only_inside_a_kernel");
        assert!(matches!(test.run(&narrow), Ok(Outcome::Refused(_))));
        assert!(matches!(
            test.needs(&[]).run(&narrow),
            Err(Failure::Error(_))
        ));
        // The interpreter runs this, although it claims not to have the type.
        let outcome = named("limits::i64_only_inside_a_kernel").run(&narrow);
        assert!(matches!(outcome, Err(Failure::NotRefused(_))));
    }

    #[test]
    fn a_failed_assertion_is_a_failure() -> lanework_client::Result<()> {
        let test = Test::new("a::b", "c", |device| {
            panic!("wrong on {}", device.info().runtime)
        });
        let failure = test.run(&Device::new(lanework_check::runtime()?));
        assert_eq!(
            failure.map_err(|failure| failure.to_string()),
            Err("wrong on check".into())
        );
        Ok(())
    }
}
