//! What the trials found.

use std::fmt;
use std::time::Duration;

use lanework_client::Error;

use super::Problem;

/// The part of the default's time that another candidate must beat, so that noise does not choose.
const MARGIN: f64 = 0.97;

/// How one problem was tuned. `Display` prints a line for each candidate.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// What was tuned.
    pub problem: Problem,
    /// The name of the candidate that was chosen.
    pub chosen: String,
    /// Each candidate, in order.
    pub trials: Vec<Trial>,
}

/// How a candidate did.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Trial {
    /// Its name.
    pub candidate: String,
    /// What came of it.
    pub outcome: Outcome,
}

/// What came of a candidate.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Outcome {
    /// Its results are the default's, and this was its least time.
    Timed(Duration),
    /// Its results are not the default's. The text says where.
    Disagreed(String),
    /// It faulted, or failed in another way.
    Failed(Error),
    /// The device cannot run it.
    Refused(Error),
    /// The time ran out before its turn.
    Untried,
}

impl Outcome {
    pub(super) fn time(&self) -> Option<Duration> {
        match self {
            Self::Timed(time) => Some(*time),
            _ => None,
        }
    }
}

impl Report {
    /// The index of the choice, and the report. At least one candidate was timed.
    pub(super) fn new(
        problem: Problem,
        names: Vec<String>,
        outcomes: Vec<Outcome>,
    ) -> (usize, Self) {
        let times = outcomes.iter().map(Outcome::time).enumerate();
        let mut times = times.filter_map(|(index, time)| Some((time?, index)));
        let (time, default) = times.next().expect("a candidate was timed");
        let faster = times
            .min()
            .filter(|&(other, _)| other < time.mul_f64(MARGIN));
        let index = faster.map_or(default, |(_, index)| index);
        let chosen = names[index].clone();
        let trials = names.into_iter().zip(outcomes);
        let trials = trials.map(|(candidate, outcome)| Trial { candidate, outcome });
        let report = Self {
            problem,
            chosen,
            trials: trials.collect(),
        };
        (index, report)
    }

    /// Whether no candidate disagreed or failed. If one did, it or the default has a bug.
    pub fn is_clean(&self) -> bool {
        !(self.outcomes())
            .any(|outcome| matches!(outcome, Outcome::Disagreed(_) | Outcome::Failed(_)))
    }

    /// Whether the choice is worth keeping for other processes: a second candidate gave the same results, or no other can run.
    pub(super) fn is_settled(&self) -> bool {
        let is_open = |outcome| matches!(outcome, &Outcome::Disagreed(_) | &Outcome::Untried);
        self.outcomes().filter_map(Outcome::time).count() > 1 || !self.outcomes().any(is_open)
    }

    fn outcomes(&self) -> impl Iterator<Item = &Outcome> {
        self.trials.iter().map(|trial| &trial.outcome)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (
            Problem {
                device,
                task,
                class,
            },
            chosen,
        ) = (&self.problem, &self.chosen);
        write!(f, "`{task}` for {class} on {device}: chose {chosen}")?;
        let widths = self
            .trials
            .iter()
            .map(|trial| trial.candidate.chars().count());
        let width = widths.max().unwrap_or(0).min(80);
        for Trial { candidate, outcome } in &self.trials {
            let outcome = outcome.to_string().replace('\n', "\n  ");
            write!(f, "\n  {candidate:width$}  {outcome}")?;
        }
        Ok(())
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Timed(time) => write!(f, "{time:.1?}"),
            Self::Disagreed(difference) => write!(f, "disagrees with the default: {difference}"),
            Self::Failed(error) => write!(f, "failed: {error}"),
            Self::Refused(error) => write!(f, "skipped: {error}"),
            Self::Untried => write!(f, "not tried in the time"),
        }
    }
}
