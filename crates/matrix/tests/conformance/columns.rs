//! The tests of each runtime, and their counts.

use std::cell::RefCell;
use std::env;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use lanework_client::{Device, Error, Result};
use lanework_conformance::{Outcome, Test};
use libtest_mimic::{Arguments, Failed, Trial};
use serde_json::{Value, json};

use crate::ahead::Ahead;
use crate::{gpu, huge, known, opencl, same_bits};

type Open = fn() -> Result<Device>;

/// A runtime.
pub struct Column {
    name: &'static str,
    kind: Kind,
    open: Open,
    /// The description of its device, or why it cannot run here.
    device: Result<String, String>,
    strict_floats: bool,
    selected: usize,
    counts: Arc<Counts>,
    ahead: RefCell<Ahead>,
}

/// A device with something taken away, and the tests that run on it.
pub struct Variant {
    pub name: &'static str,
    pub open: Open,
    pub runs: fn(&Test) -> bool,
}

/// Whether a test's name starts with one of some prefixes.
pub fn is_among(test: &Test, prefixes: &[&str]) -> bool {
    let name = test.name();
    prefixes.iter().any(|prefix| name.starts_with(prefix))
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Interpreter,
    Jit,
    Gpu,
    /// A runtime on a vendor's driver, which compiles C.
    Vendor,
}

#[derive(Default)]
struct Counts {
    started: AtomicUsize,
    passed: AtomicUsize,
    refused: AtomicUsize,
    /// The driver's own bugs, which showed as expected.
    known: AtomicUsize,
}

pub fn all() -> Vec<Column> {
    vec![
        Column::new("check", Kind::Interpreter, || {
            lanework_check::runtime().map(Device::new)
        }),
        Column::new("cranelift", Kind::Jit, || {
            lanework_cranelift::runtime().map(Device::new)
        }),
        Column::new("mlir", Kind::Jit, || {
            lanework_mlir::runtime().map(Device::new)
        }),
        Column::new("wgpu", Kind::Gpu, gpu::open),
        Column::new("opencl", Kind::Vendor, opencl::open),
        Column::new("cuda", Kind::Vendor, || {
            lanework_cuda::runtime().map(Device::new)
        }),
    ]
}

impl Column {
    fn new(name: &'static str, kind: Kind, open: Open) -> Self {
        let device = open();
        let strict_floats = device
            .as_ref()
            .map_or(kind != Kind::Gpu, |device| device.info().strict_floats);
        let device = match device {
            Ok(device) => Ok(device.info().description.clone()),
            Err(Error::Unavailable { reason, remedy, .. }) => Err(format!("{reason}: {remedy}")),
            // Any other error is left for the tests to fail with.
            Err(_) => Ok(String::new()),
        };
        Self {
            name,
            kind,
            open,
            device,
            strict_floats,
            selected: 0,
            counts: Arc::default(),
            ahead: RefCell::default(),
        }
    }

    /// Its tests, each of which gets a device of its own. They are ignored if the runtime is absent.
    pub fn trials(&mut self, suite: &[Test], arguments: &Arguments) -> Vec<Trial> {
        let (runtime, mut trials) = (self.name, Vec::new());
        let suite = suite.iter().filter(|test| match self.kind {
            // To compare the interpreter with itself would show nothing.
            Kind::Interpreter => !test.is_generated(),
            _ => self.strict_floats || !test.needs_strict_floats(),
        });
        let run = |test: Test| move |device: &Device| Ok(test.run(device)?);
        let compare =
            |job| move |device: &Device| same_bits::compare(device, job).map(|()| Outcome::Passed);
        for &test in suite.clone() {
            trials.push(self.trial(&test.name(), self.open, run(test)));
        }
        if self.kind == Kind::Interpreter {
            // The checker stops at a race, so those tests also run without it.
            let open = || Ok(Device::new(lanework_check::interpreter()));
            for &test in suite
                .clone()
                .filter(|test| test.name().starts_with("races::"))
            {
                trials.push(self.trial(&format!("plain::{}", test.name()), open, run(test)));
            }
        } else {
            let name = "huge::fault_in_an_item_past_two_to_the_32";
            trials.push(self.trial(name, self.open, huge::fault_in_an_item_past_two_to_the_32));
        }
        if self.kind != Kind::Interpreter && self.strict_floats {
            for &(name, job) in same_bits::JOBS {
                trials.push(self.trial(&format!("same_bits::{name}"), self.open, compare(job)));
            }
        }
        if self.kind == Kind::Jit {
            for count in [1, 3, 8] {
                let again =
                    move |_: &Device| with_threads(runtime, count).map(|()| Outcome::Passed);
                trials.push(self.trial(&format!("threads::{count}"), self.open, again));
            }
        }
        if runtime == "cranelift" {
            let open = || lanework_cranelift::stopgaps().map(Device::new);
            for &test in suite.clone() {
                trials.push(self.trial(&format!("stopgap::{}", test.name()), open, run(test)));
            }
            for &(name, job) in same_bits::JOBS {
                let name = format!("stopgap::same_bits::{name}");
                trials.push(self.trial(&name, open, compare(job)));
            }
        }
        let variants = match runtime {
            "wgpu" => gpu::VARIANTS,
            "opencl" => opencl::VARIANTS,
            _ => &[],
        };
        for variant in variants {
            for &test in suite.clone().filter(|test| (variant.runs)(test)) {
                let name = format!("{}::{}", variant.name, test.name());
                trials.push(self.trial(&name, variant.open, run(test)));
            }
        }
        if runtime == "opencl" {
            for bug in known::BUGS {
                let counts = self.counts.clone();
                let show = move |device: &Device| {
                    counts.known.fetch_add(bug.shows(device)?.into(), Relaxed);
                    Ok(Outcome::Passed)
                };
                trials.push(self.trial(&format!("known::{}", bug.name), known::open, show));
            }
        }
        self.selected = trials
            .iter()
            .filter(|trial| !arguments.is_filtered_out(trial))
            .count();
        self.ahead.take().start(arguments);
        trials
    }

    pub fn is_selected(&self) -> bool {
        self.selected > 0
    }

    /// Says why tests did not run, and how many of those that succeeded were refusals.
    pub fn explain(&self) {
        match (&self.device, self.counts.refused.load(Relaxed)) {
            (Err(reason), _) => println!("{}: not run: {reason}", self.name),
            (Ok(_), 0) => {}
            (Ok(_), count) => println!(
                "{}: {count} of these tests need what the device lacks, and were refused",
                self.name
            ),
        }
    }

    /// The counts, once the tests have run.
    pub fn report(&self) -> Value {
        let Counts {
            started,
            passed,
            refused,
            known,
        } = &*self.counts;
        let [started, passed, refused, known] =
            [started, passed, refused, known].map(|count| count.load(Relaxed));
        json!({
            "runtime": self.name,
            "device": self.device.as_deref().unwrap_or_default(),
            "passed": passed - known,
            "known": known,
            "refused": refused,
            "failed": started - passed - refused,
            "not_run": self.selected - started,
            "reason": self.device.as_ref().err().map_or("", String::as_str),
        })
    }

    fn trial(
        &self,
        name: &str,
        open: Open,
        body: impl FnOnce(&Device) -> Result<Outcome, Failed> + Send + 'static,
    ) -> Trial {
        let counts = self.counts.clone();
        let run = move || {
            counts.started.fetch_add(1, Relaxed);
            match body(&open()?)? {
                Outcome::Passed => counts.passed.fetch_add(1, Relaxed),
                Outcome::Refused(_) => counts.refused.fetch_add(1, Relaxed),
                other => return Err(format!("the test did not run: {other:?}").into()),
            };
            Ok(())
        };
        let name = format!("{}::{name}", self.name);
        if self.name == "opencl" && self.device.is_ok() {
            let run = self.ahead.borrow_mut().add(&name, run);
            return Trial::test(name, run);
        }
        Trial::test(name, run).with_ignored_flag(self.device.is_err())
    }
}

/// Runs a runtime's `same_bits` tests in a new process, since each has one pool of threads.
fn with_threads(runtime: &str, count: usize) -> Result<(), Failed> {
    let output = Command::new(env::current_exe()?)
        .args([&format!("{runtime}::same_bits::"), "--color", "never"])
        .env("LANEWORK_THREADS", count.to_string())
        .env_remove("LANEWORK_MATRIX_REPORT")
        .output()?;
    let printed = String::from_utf8_lossy(&output.stdout);
    if output.status.success() && printed.contains(&format!(" {} passed;", same_bits::JOBS.len())) {
        return Ok(());
    }
    // Indented, so that its totals are not read as this run's.
    Err(format!("{}{}", output.status, printed.replace('\n', "\n    ")).into())
}
