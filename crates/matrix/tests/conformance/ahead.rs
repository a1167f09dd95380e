//! Runs some tests on a thread of their own, ahead of the harness.
//!
//! PoCL compiles one kernel at a time in a process, so a second core would idle through all of its tests.

use std::sync::{Arc, LazyLock};
use std::thread;

use lanework_gpu::without_panic;
use libtest_mimic::{Arguments, Failed, Trial};

type Outcome = Result<(), Failed>;
type Run = LazyLock<Outcome, Box<dyn FnOnce() -> Outcome + Send>>;

/// Tests that run once, for whoever asks first.
#[derive(Default)]
pub struct Ahead(Vec<(Trial, Arc<Run>)>);

impl Ahead {
    /// Gives the body of a trial that waits for this one.
    pub fn add<F: FnOnce() -> Outcome + Send + 'static>(
        &mut self,
        name: &str,
        body: F,
    ) -> impl FnOnce() -> Outcome + Send + use<F> {
        let caught = || without_panic(body).unwrap_or_else(|message| Err(message.into()));
        let run: Arc<Run> = Arc::new(LazyLock::new(Box::new(caught)));
        self.0.push((Trial::test(name, || Ok(())), run.clone()));
        move || Outcome::clone(&run)
    }

    /// Starts on those that the arguments select.
    pub fn start(mut self, arguments: &Arguments) {
        if !arguments.list && !arguments.bench && arguments.test_threads != Some(1) {
            self.0
                .retain(|(trial, _)| !arguments.is_filtered_out(trial));
            thread::spawn(move || self.0.iter().for_each(|(_, run)| _ = LazyLock::force(run)));
        }
    }
}
