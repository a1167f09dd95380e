//! Choosing the fastest of several ways to do one thing, by trying them.
//!
//! A [`Tunable`] runs the candidate that is remembered for the device and the shape, or else its first. It tries them all only
//! within [`Tuner::tune`], or with `LANEWORK_TUNE=on`.
//!
//! ```
//! # mod lanework { pub use {lanework_array as array, lanework_lang::*}; }
//! use lanework::array::tune::{Tunable, Tuner};
//! use lanework::prelude::*;
//!
//! #[kernel]
//! fn double(at: Item, x: &mut [f32]) {
//!     x[at] *= 2.0;
//! }
//!
//! const GROUPS: Tunable<usize> = Tunable::new("double", &[256, 64, 1024]);
//!
//! # let device = lanework_client::Device::new(lanework_check::runtime()?);
//! let mut x = device.filled(1000, 1.0)?;
//! let (result, reports) = Tuner::in_memory()
//!     .tune(|| GROUPS.run(x.len(), &mut x, |&group, x| double(x).group(group).launch_over_output()));
//! result?;
//! assert_eq!((x.read(..1)?, reports[0].trials.len()), (vec![2.0], 3));
//! # Ok::<(), lanework_client::Error>(())
//! ```

mod compare;
mod file;
mod outputs;
mod problem;
mod report;
mod trials;
mod tuner;

use std::fmt::{self, Debug, Write};

use lanework_client::{Error, Result};

pub use self::outputs::Outputs;
use self::outputs::Summary;
pub use self::problem::Problem;
pub use self::report::{Outcome, Report, Trial};
use self::trials::{Rules, is_refusal};
use self::tuner::Active;
pub use self::tuner::Tuner;
use crate::Dims;

/// A task, and the candidates that can do it. The first is the default.
///
/// A candidate is any value that says how to do the task, such as a group shape or a tile size. Its `Debug` text is its name.
#[derive(Clone, Copy, Debug)]
pub struct Tunable<'a, C> {
    task: &'a str,
    candidates: &'a [C],
    rules: Rules,
}

impl<'a, C: Debug> Tunable<'a, C> {
    /// Choices are remembered under the task's name, so no other task may have it. Those that start with `lanework` are taken.
    pub const fn new(task: &'a str, candidates: &'a [C]) -> Self {
        let rules = Rules {
            tolerance: None,
            overwrites: false,
        };
        Self {
            task,
            candidates,
            rules,
        }
    }

    /// Sets how far a float may be from the default's, as a part of its size plus that of a typical element. Without this it is the
    /// square root of the type's epsilon. Other types must be equal.
    pub const fn tolerance(mut self, tolerance: f64) -> Self {
        self.rules.tolerance = Some(tolerance);
        self
    }

    /// Says that no candidate reads what the outputs held. Trials then start from a pattern and not from a copy, which shows an
    /// element that is left out.
    pub const fn overwrites(mut self) -> Self {
        self.rules.overwrites = true;
        self
    }

    /// Does the task once, on the outputs. `launch` runs a candidate on the outputs that it is given, and must change nothing else.
    ///
    /// `shape` holds the lengths that decide which candidate is fastest. Each is rounded up to a power of two, so 0 and 1 can be flags.
    ///
    /// If the device refuses a candidate before anything is written, the next takes its place.
    pub fn run<O: Outputs>(
        &self,
        shape: impl Dims,
        outputs: &mut O,
        mut launch: impl FnMut(&C, &mut O) -> Result<()>,
    ) -> Result<()> {
        if self.candidates.is_empty() {
            return Err(self.mistake("it has no candidates".into(), "give it at least one"));
        }
        let mut launch = |index: usize, outputs: &mut O| launch(&self.candidates[index], outputs);
        let before = Summary::of(outputs)?;
        let chosen = self.choose(shape.dims(), &before, outputs, &mut launch)?;
        let mut result = launch(chosen, outputs);
        for other in (0..self.candidates.len()).filter(|&other| other != chosen) {
            let is_whole =
                |outputs| Summary::of(outputs).is_ok_and(|now| now.stamp == before.stamp);
            if !(result.as_ref().is_err_and(is_refusal)
                && (self.rules.overwrites || is_whole(outputs)))
            {
                break;
            }
            result = launch(other, outputs);
        }
        result
    }

    fn choose<O: Outputs>(
        &self,
        shape: &[usize],
        summary: &Summary,
        outputs: &mut O,
        launch: &mut dyn FnMut(usize, &mut O) -> Result<()>,
    ) -> Result<usize> {
        let active = Active::now()?;
        let key = problem::Key {
            device: summary.device.info(),
            task: self.task,
            elements: summary.elements(),
            shape,
        };
        let place = |name: &str| (self.candidates.iter()).position(|each| is_named(each, name));
        match active.tuner.recall(&key).and_then(|name| place(&name)) {
            Some(index) => return Ok(index),
            None if !active.tunes || summary.bytes == 0 || self.candidates.len() == 1 => {
                return Ok(0);
            }
            None => {}
        }
        let names = Vec::from_iter(self.candidates.iter().map(|each| format!("{each:?}")));
        if let Some(twice) = (1..names.len()).find(|&index| names[..index].contains(&names[index]))
        {
            let reason = format!("two candidates are named `{}`", names[twice]);
            return Err(self.mistake(reason, "make their `Debug` texts differ"));
        }
        let Some(outcomes) = trials::run(names.len(), self.rules, &active, outputs, launch)? else {
            return Ok(0);
        };
        let (chosen, report) = Report::new(key.problem(), names, outcomes);
        active.conclude(report)?;
        Ok(chosen)
    }

    fn mistake(&self, reason: String, remedy: &str) -> Error {
        Error::operation(format!("the task `{}`", self.task), reason, remedy)
    }
}

/// Whether this is a value's `Debug` text. It allocates nothing.
fn is_named(value: &dyn Debug, name: &str) -> bool {
    struct Rest<'a>(&'a str);

    impl Write for Rest<'_> {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0 = self.0.strip_prefix(text).ok_or(fmt::Error)?;
            Ok(())
        }
    }

    let mut rest = Rest(name);
    write!(rest, "{value:?}").is_ok() && rest.0.is_empty()
}
