//! Checking and timing candidates on scratch outputs.

use std::time::{Duration, Instant};

use lanework_client::runtime::compile::with_best_code;
use lanework_client::{Error, Feature, Result, UnwrittenRead, capture_output};

use super::compare::{Contents, difference};
use super::outputs::{Summary, scratch};
use super::tuner::Active;
use super::{Outcome, Outputs};

/// The most times that a candidate is timed, and the times after which one that takes twice the best is dropped.
const ROUNDS: usize = 12;
const FIRST_ROUNDS: usize = 2;

/// A short candidate is timed over several runs, which together take about this long.
const BATCH: Duration = Duration::from_millis(2);
const MOST_RUNS: usize = 32;

/// The most that the copies of the outputs for a batch may take.
const BATCH_BYTES: usize = 64 << 20;

/// How candidates are held to each other.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rules {
    pub(super) tolerance: Option<f64>,
    pub(super) overwrites: bool,
}

/// Whether an error says that this device, or this size, is beyond a candidate.
pub(super) fn is_refusal(error: &Error) -> bool {
    matches!(
        error,
        Error::Unsupported { .. }
            | Error::GroupTooLarge { .. }
            | Error::PartialGroup { .. }
            | Error::RangeTooLarge { .. }
            | Error::SharedTooLarge { .. }
            | Error::PrivateTooLarge { .. }
            | Error::TooManyBuffers { .. }
            | Error::AllocationTooLarge { .. }
            | Error::OutOfMemory { .. }
    )
}

/// The outcome of each candidate, of which one at least was timed. There is none if the results cannot be compared.
pub(super) fn run<O: Outputs>(
    count: usize,
    rules: Rules,
    active: &Active,
    outputs: &mut O,
    launch: &mut dyn FnMut(usize, &mut O) -> Result<()>,
) -> Result<Option<Vec<Outcome>>> {
    let mut trials = Trials {
        rules,
        most_runs: match rules.overwrites {
            true => MOST_RUNS,
            false => (BATCH_BYTES / Summary::of(outputs)?.bytes).clamp(1, MOST_RUNS),
        },
        started: Instant::now(),
        budget: active.tuner.budget,
        outputs,
        launch,
    };
    // What a kernel prints is seen once, from the real run.
    let (outcomes, _) = capture_output(|| {
        let mut outcomes = trials.check_all(count)?;
        trials.time_all(&mut outcomes);
        Ok(outcomes)
    });
    match outcomes {
        // The checker lets nobody read an output that the default leaves partly unwritten.
        Err(Error::Unwritten(read)) if matches!(*read, UnwrittenRead::OnHost { .. }) => Ok(None),
        outcomes => outcomes.map(Some),
    }
}

struct Trials<'a, O> {
    rules: Rules,
    most_runs: usize,
    started: Instant,
    budget: Duration,
    outputs: &'a mut O,
    launch: &'a mut dyn FnMut(usize, &mut O) -> Result<()>,
}

impl<O: Outputs> Trials<'_, O> {
    /// Holds each candidate to the first that the device takes, and times it once. A failure of that first one is the task's.
    fn check_all(&mut self, count: usize) -> Result<Vec<Outcome>> {
        let (mut outcomes, mut expected) = (vec![Outcome::Untried; count], None::<Vec<_>>);
        for (index, outcome) in outcomes.iter_mut().enumerate() {
            if expected.is_some() && self.is_late() {
                break;
            }
            let tried = self.results(index).and_then(|found| {
                let tolerance = self.rules.tolerance;
                let differs = |expected: &Vec<_>| difference(&found, expected, tolerance);
                if let Some(difference) = expected.as_ref().and_then(differs) {
                    return Ok(Outcome::Disagreed(difference));
                }
                let time = self.time(index, 1)?;
                expected.get_or_insert(found);
                Ok(Outcome::Timed(time))
            });
            *outcome = match tried {
                Ok(outcome) => outcome,
                Err(error) if is_refusal(&error) => Outcome::Refused(error),
                Err(error) if expected.is_none() => return Err(error),
                Err(error) => Outcome::Failed(error),
            };
        }
        match (expected, &outcomes[0]) {
            (None, Outcome::Refused(error)) => Err(error.clone()),
            _ => Ok(outcomes),
        }
    }

    /// Times the candidates in turns, so that a slow spell of the machine hits them alike.
    fn time_all(&mut self, outcomes: &mut [Outcome]) {
        for round in 0..ROUNDS {
            let best = outcomes.iter().filter_map(Outcome::time).min();
            let is_in = |time: &Duration| round < FIRST_ROUNDS || Some(*time / 2) <= best;
            let times = outcomes.iter().map(|outcome| outcome.time().filter(is_in));
            let rivals = Vec::from_iter((0..).zip(times).filter_map(|(i, time)| Some((i, time?))));
            for &(index, least) in &rivals {
                if self.is_late()
                    || outcomes.iter().filter_map(Outcome::time).count() < 2
                    || rivals.len() < 2
                {
                    return;
                }
                let runs = (BATCH.as_nanos() / least.as_nanos().max(1)) as usize;
                match self.time(index, runs.clamp(1, self.most_runs)) {
                    Ok(time) => outcomes[index] = Outcome::Timed(time.min(least)),
                    // There is no room for a batch.
                    Err(error) if is_refusal(&error) => {}
                    Err(error) => outcomes[index] = Outcome::Failed(error),
                }
            }
        }
    }

    fn is_late(&self) -> bool {
        self.started.elapsed() >= self.budget
    }

    fn scratch(&mut self) -> Result<O> {
        let is_copy = !self.rules.overwrites;
        self.outputs.with_buffers(&|like| scratch(like, is_copy))
    }

    /// Runs a candidate for the first time, which prepares each of its launches.
    fn results(&mut self, index: usize) -> Result<Vec<Contents>> {
        let mut scratch = [self.scratch()?];
        let launched = with_best_code(|| (self.launch)(index, &mut scratch[0]));
        launched.and(wait(&mut scratch))?;
        Contents::of(&mut scratch[0])
    }

    /// The mean time of some runs. One that reads its outputs gets a fresh copy each time.
    fn time(&mut self, index: usize, runs: usize) -> Result<Duration> {
        let count = if self.rules.overwrites { 1 } else { runs };
        let scratches: Result<Vec<O>> = (0..count).map(|_| self.scratch()).collect();
        let mut scratches = scratches?;
        wait(&mut scratches)?;
        let start = Instant::now();
        let launched =
            (0..runs).try_for_each(|run| (self.launch)(index, &mut scratches[run % count]));
        launched.and(wait(&mut scratches))?;
        Ok(start.elapsed() / runs as u32)
    }
}

/// Waits for the work on some outputs, and takes its failures. A `sync` would take those of other work too.
fn wait(scratches: &mut [impl Outputs]) -> Result<()> {
    let (mut result, count) = (Ok(()), scratches.len());
    for (number, scratch) in (1..).zip(scratches) {
        scratch.each_buffer(&mut |buffer| {
            // A read of nothing waits for launches. One of an element also waits for a queue's copies.
            let may_read = !buffer.device().info().has(Feature::FindsUnwrittenReads);
            let read = buffer.read_bytes(..buffer.len().min((may_read && number == count).into()));
            if result.is_ok() {
                result = read.map(drop);
            }
            Ok(())
        })?;
    }
    result
}
