//! The suite on the interpreter, with its kernels as the optimizer's passes leave them.
//!
//! This tells a wrong pass from a wrong code generator, and covers vector widths that this CPU lacks.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use lanework_client::Device;
use lanework_conformance::{Failure, Outcome, Test};
use lanework_ir::{Builder, Kernel, Verified, verify};
use lanework_opt::{Refusal, Specialisation, Target, lower_observed};
use libtest_mimic::{Failed, Trial};

pub fn trials(suite: &[Test]) -> Vec<Trial> {
    let mut trials = Vec::new();
    for &test in suite.iter().filter(|test| !test.is_large()) {
        let name = test.name();
        trials.push(Trial::test(format!("passes::each::{name}"), move || {
            Pipeline::new(128, Native::Nothing).after_each_pass(test)
        }));
        trials.push(Trial::test(format!("passes::lowered::{name}"), move || {
            for bits in [128, 256, 512] {
                Pipeline::new(bits, Native::Everything).lowered(test)?;
                Pipeline::new(bits, Native::Nothing).lowered(test)?;
            }
            Ok(())
        }));
    }
    trials
}

/// Which operations on vectors a target has, of those that it may lack.
#[derive(Clone, Copy, Debug)]
enum Native {
    Everything,
    Nothing,
}

/// The name of each pass, and what it made of a kernel.
type Stages = Vec<(&'static str, Kernel)>;

/// A kernel's text, since a test that builds IR makes a new kernel each time it runs.
type Key = (String, Specialisation);

struct Pipeline {
    target: Target,
    native: Native,
    lowered: Mutex<HashMap<Key, Arc<Stages>>>,
}

impl Pipeline {
    fn new(bits: u32, native: Native) -> Arc<Self> {
        let registers = if bits == 512 { 32 } else { 16 };
        let target = match native {
            Native::Everything => Target::new(bits, registers, |_| true),
            // Here no estimate of costs keeps a kernel from the widener.
            Native::Nothing => Target::new(bits, registers, |_| false).always_widen(),
        };
        Arc::new(Self {
            target,
            native,
            lowered: Mutex::default(),
        })
    }

    fn after_each_pass(self: &Arc<Self>, test: Test) -> Result<(), Failed> {
        for (stage, pass) in self.passes()?.into_iter().enumerate() {
            self.run(test, stage).map_err(|failure| {
                let (bits, native) = (self.target.vector_bits, self.native);
                format!("after `{pass}`, for {bits} bits with {native:?} native: {failure}")
            })?;
        }
        Ok(())
    }

    /// Runs the last stage. If that fails, the message names the first pass that does.
    fn lowered(self: &Arc<Self>, test: Test) -> Result<(), Failed> {
        let last = self.passes()?.len() - 1;
        self.run(test, last)
            .or_else(|failure| self.after_each_pass(test).and(Err(failure.into())))
    }

    fn run(self: &Arc<Self>, test: Test, stage: usize) -> Result<(), Failure> {
        let pipeline = self.clone();
        let outcome = test.run(&Device::new(lanework_check::runtime_with(
            move |kernel, spec| Ok(pipeline.stages(kernel, spec)?[stage].1.clone()),
        )))?;
        assert_eq!(outcome, Outcome::Passed, "the interpreter lacks nothing");
        Ok(())
    }

    fn passes(&self) -> Result<Vec<&'static str>, Failed> {
        let empty = verify(Builder::new("empty", 1).finish())?;
        let stages = self.stages(&empty, &Specialisation::new(vec![1], Vec::new()))?;
        Ok(stages.iter().map(|&(pass, _)| pass).collect())
    }

    fn stages(&self, kernel: &Verified, spec: &Specialisation) -> Result<Arc<Stages>, Refusal> {
        let key = (kernel.to_string(), spec.clone());
        let mut lowered = self.lowered.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(stages) = lowered.get(&key) {
            return Ok(stages.clone());
        }
        let mut stages = Vec::new();
        lower_observed(kernel, spec, &self.target, &mut |pass, kernel| {
            stages.push((pass, kernel.clone()))
        })?;
        Ok(lowered.entry(key).or_insert(Arc::new(stages)).clone())
    }
}
