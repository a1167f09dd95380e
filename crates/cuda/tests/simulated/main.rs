//! The runtime on a simulated driver and NVRTC, which stand in `library`. No GPU takes part.
//!
//! Each test has a process of its own, which loads them in place of NVIDIA's. They need Linux and a C++ compiler, and
//! without those the tests are ignored.
//!
//! `cargo test -p lanework-cuda --test simulated -- --ignored` runs the whole conformance suite so, as
//! `suite::MODULE::TEST`. The host's compiler then builds each kernel's CUDA, with checks for undefined behaviour.

mod failures;
mod finding;
mod pointers;
mod simulation;
mod working;

use std::env;
use std::process::ExitCode;
use std::sync::Arc;

use lanework_client::{Device, Result};
use lanework_conformance::Outcome;
use lanework_lang::{Item, kernel};
use libtest_mimic::{Arguments, Trial};

use crate::simulation::{CHILD, Simulation};

type Test = (&'static str, fn() -> Result<()>);

/// Lists a module's tests by their names.
macro_rules! tests {
    ($($name:ident),* $(,)?) => {
        pub const TESTS: &[crate::Test] = &[$((concat!(module_path!(), "::", stringify!($name)), $name)),*];
    };
}
use tests;

fn main() -> ExitCode {
    let modules = [
        failures::TESTS,
        finding::TESTS,
        pointers::TESTS,
        working::TESTS,
    ];
    let own = modules.concat().into_iter();
    let mut own = own.map(|(name, test)| (name.trim_start_matches("simulated::"), test));
    let suite = lanework_conformance::tests().into_iter();
    let mut suite = suite.map(|test| (format!("suite::{}", test.name()), test));

    if let Ok(wanted) = env::var(CHILD) {
        if let Some((_, test)) = own.find(|(name, _)| *name == wanted) {
            test().expect("the test gets no error");
        } else {
            let (_, test) = suite.find(|(name, _)| *name == wanted).expect("a test");
            passes(&test);
        }
        return ExitCode::SUCCESS;
    }

    let arguments = Arguments::from_args();
    let simulation = Simulation::new().map(Arc::new);
    if simulation.is_none() {
        eprintln!("simulated: not run: the simulated driver needs Linux and the program `c++`");
    }
    let trial = |name: String, is_ignored: bool| {
        let simulation = simulation.clone();
        let is_ignored = is_ignored || simulation.is_none();
        let run = |name: String| move || simulation.ok_or("it cannot be built")?.run(&name);
        Trial::test(name.clone(), run(name)).with_ignored_flag(is_ignored)
    };
    let mut trials: Vec<_> = own.map(|(name, _)| trial(name.into(), false)).collect();
    if arguments.ignored || arguments.include_ignored {
        trials.extend(suite.map(|(name, _)| trial(name, true)));
    }
    libtest_mimic::run(&arguments, trials).exit_code()
}

fn open() -> Result<Device> {
    lanework_cuda::runtime().map(Device::new)
}

/// The simulated GPU lacks nothing, so a refusal is a failure.
fn passes(test: &lanework_conformance::Test) {
    let outcome = test.run(&open().expect("the simulated GPU opens"));
    let passed = matches!(outcome, Ok(Outcome::Passed));
    assert!(passed, "{}: {outcome:?}", test.name());
}

/// Asserts that something failed with a message that holds some words.
#[track_caller]
fn fails<T>(result: Result<T>, words: &str) -> lanework_client::Error {
    let error = result.err().expect("it fails");
    assert!(error.to_string().contains(words), "{error}");
    error
}

#[kernel]
fn add(at: Item, x: &mut [u32], amount: u32) {
    x[at] += amount;
}
