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
//! The suite expects strict floats, every element type, and groups of up to 256 items.

mod ballast;
mod edges;
mod generator;
mod harness;
mod random;
mod raw;
mod suite;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use lanework_client::Device;

/// The seeds of the generated tests that [`tests`] holds.
const SEEDS: Range<u64> = 0..40;

/// The whole suite, in a fixed order.
pub fn tests() -> Vec<Test> {
    let written = suite::MODULES.iter().copied().flatten().copied();
    written.chain(SEEDS.map(Test::generated)).collect()
}

/// One test.
#[derive(Clone, Copy, Debug)]
pub struct Test {
    body: Body,
    is_large: bool,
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
        Self {
            body: Body::Generated { seed },
            is_large: false,
        }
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

    /// Runs it. Nothing else may use the device meanwhile, since [`Device::sync`] reports the faults of
    /// all threads.
    pub fn run(&self, device: &Device) -> Result<(), Failure> {
        let run = || match self.body {
            Body::Written { function, .. } => function(device),
            Body::Generated { seed } => generator::compare(device, seed),
        };
        match catch_unwind(AssertUnwindSafe(run)) {
            Ok(result) => result.map_err(Failure::Error),
            Err(panic) => {
                let literal = panic.downcast_ref::<&str>().copied();
                let message = literal.or(panic.downcast_ref::<String>().map(String::as_str));
                Err(Failure::Panic(
                    message.unwrap_or("the test panicked").into(),
                ))
            }
        }
    }

    const fn new(
        module: &'static str,
        name: &'static str,
        function: fn(&Device) -> lanework_client::Result<()>,
    ) -> Self {
        Self {
            body: Body::Written {
                module,
                name,
                function,
            },
            is_large: false,
        }
    }

    const fn large(self) -> Self {
        Self {
            is_large: true,
            ..self
        }
    }
}

/// Why a test failed.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Failure {
    /// The device gave an error where none was due.
    #[error(transparent)]
    Error(lanework_client::Error),
    /// A result was wrong, or the runtime panicked, with this message.
    #[error("{0}")]
    Panic(String),
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn names_are_unique() {
        let names: HashSet<String> = tests().iter().map(Test::name).collect();
        assert_eq!(names.len(), tests().len());
    }

    /// An interpreter that does one operation in place of another.
    fn confusing(right: &'static str, wrong: &'static str) -> Device {
        Device::new(lanework_check::runtime_with(move |kernel, _| {
            let text = kernel
                .to_string()
                .replace(&format!("= {right} "), &format!("= {wrong} "));
            Ok(lanework_ir::parse(&text).expect("the two take the same operands"))
        }))
    }

    #[test]
    fn a_wrong_runtime_fails() {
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
