//! The tests of each runtime, and their counts.

use std::env;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use lanework_client::{Device, Error, Result};
use lanework_conformance::Test;
use libtest_mimic::{Arguments, Failed, Trial};
use serde_json::{Value, json};

use crate::same_bits;

const INTERPRETER: &str = "check";

/// A runtime.
pub struct Column {
    name: &'static str,
    open: fn() -> Result<Device>,
    /// Why it cannot run here.
    absence: Option<String>,
    selected: usize,
    started: Arc<AtomicUsize>,
    passed: Arc<AtomicUsize>,
}

pub fn all() -> Vec<Column> {
    vec![
        Column::new(INTERPRETER, || lanework_check::runtime().map(Device::new)),
        Column::new("cranelift", || {
            lanework_cranelift::runtime().map(Device::new)
        }),
        Column::new("mlir", || lanework_mlir::runtime().map(Device::new)),
    ]
}

impl Column {
    fn new(name: &'static str, open: fn() -> Result<Device>) -> Self {
        // Any other error is left for the tests to fail with.
        let absence = match open() {
            Err(Error::Unavailable { reason, remedy, .. }) => Some(format!("{reason}: {remedy}")),
            _ => None,
        };
        let (started, passed) = Default::default();
        Self {
            name,
            open,
            absence,
            selected: 0,
            started,
            passed,
        }
    }

    /// Its tests, each of which gets a device of its own. They are ignored if the runtime is absent.
    pub fn trials(&mut self, suite: &[Test], arguments: &Arguments) -> Vec<Trial> {
        let (runtime, mut trials) = (self.name, Vec::new());
        // To compare the interpreter with itself would show nothing.
        let is_compiled = runtime != INTERPRETER;
        for &test in suite
            .iter()
            .filter(|test| is_compiled || !test.is_generated())
        {
            trials.push(self.trial(&test.name(), move |device| Ok(test.run(device)?)));
        }
        if is_compiled {
            for &(name, job) in same_bits::JOBS {
                let compare = move |device: &Device| same_bits::compare(device, job);
                trials.push(self.trial(&format!("same_bits::{name}"), compare));
            }
            for count in [1, 3, 8] {
                trials.push(self.trial(&format!("threads::{count}"), move |_| {
                    with_threads(runtime, count)
                }));
            }
        }
        self.selected = trials
            .iter()
            .filter(|trial| !arguments.is_filtered_out(trial))
            .count();
        trials
    }

    pub fn is_selected(&self) -> bool {
        self.selected > 0
    }

    pub fn explain_absence(&self) {
        if let Some(reason) = &self.absence {
            println!("{}: not run: {reason}", self.name);
        }
    }

    /// The counts, once the tests have run.
    pub fn report(&self) -> Value {
        let (started, passed) = (self.started.load(Relaxed), self.passed.load(Relaxed));
        json!({
            "runtime": self.name,
            "passed": passed,
            "failed": started - passed,
            "not_run": self.selected - started,
            "reason": self.absence.as_deref().unwrap_or_default(),
        })
    }

    fn trial(
        &self,
        name: &str,
        body: impl FnOnce(&Device) -> Result<(), Failed> + Send + 'static,
    ) -> Trial {
        let (open, started, passed) = (self.open, self.started.clone(), self.passed.clone());
        let run = move || {
            started.fetch_add(1, Relaxed);
            body(&open()?)?;
            passed.fetch_add(1, Relaxed);
            Ok(())
        };
        Trial::test(format!("{}::{name}", self.name), run).with_ignored_flag(self.absence.is_some())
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
