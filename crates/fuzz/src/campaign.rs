//! Deals the seeds to the workers, shrinks what fails, and reports.

use std::num::NonZero;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};
use std::{fs, thread};

use clap::ValueEnum;
use lanework_client::{DeviceInfo, Error};
use lanework_conformance::fuzzing::{Case, shrink};

use crate::coverage::Coverage;
use crate::supervisor::{Supervisor, Times, Verdict};
use crate::{Options, Result, Subject};

/// After this, a case counts as hung.
const PATIENCE: Times = Times {
    interpreter: Duration::from_secs(120),
    subject: Duration::from_secs(120),
};

/// The most lines of a mismatch's details that are shown.
const SHOWN_LINES: usize = 8;

/// Runs the campaign, and tells whether all agreed.
pub fn run(options: &Options) -> Result<bool> {
    let subjects = subjects(&options.on)?;
    let saved = options.replay.as_deref().map(read).transpose()?;
    let campaign = Campaign {
        options,
        cases: if saved.is_some() {
            1
        } else {
            options.cases.get()
        },
        saved,
        tally: Mutex::new(Tally {
            rows: subjects.iter().map(|_| Row::default()).collect(),
            ..Tally::default()
        }),
        subjects,
        next: AtomicU64::new(0),
    };
    let jobs = options
        .jobs
        .or(thread::available_parallelism().ok())
        .map_or(1, NonZero::get);
    thread::scope(|scope| {
        let threads: Vec<_> = (0..jobs).map(|_| scope.spawn(|| campaign.work())).collect();
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().map_err(|_| "the generator panicked")?)
    })?;
    Ok(campaign.report())
}

/// Those that were named, or else all that can run, each with its device.
fn subjects(named: &[Subject]) -> Result<Vec<(Subject, DeviceInfo)>> {
    let mut subjects = Vec::new();
    for &subject in Subject::value_variants() {
        if named.is_empty() || named.contains(&subject) {
            match subject.open() {
                Ok(device) => subjects.push((subject, device.info().clone())),
                Err(Error::Unavailable { reason, remedy, .. }) if named.is_empty() => {
                    println!("{subject}: not run: {reason}: {remedy}");
                }
                Err(error) => return Err(error.into()),
            }
        }
    }
    Ok(subjects)
}

fn read(path: &Path) -> Result<Case> {
    let case = || -> Result<Case> { Ok(fs::read_to_string(path)?.parse()?) };
    case().map_err(|error| format!("{}: {error}", path.display()).into())
}

struct Campaign<'a> {
    options: &'a Options,
    cases: u64,
    /// The case to run in place of generated ones.
    saved: Option<Case>,
    subjects: Vec<(Subject, DeviceInfo)>,
    next: AtomicU64,
    tally: Mutex<Tally>,
}

#[derive(Default)]
struct Tally {
    /// One for each subject.
    rows: Vec<Row>,
    coverage: Coverage,
    finished: u64,
    mismatches: usize,
}

#[derive(Default)]
struct Row {
    agreed: u64,
    faulted: u64,
    differed: u64,
    time: Duration,
}

impl Campaign<'_> {
    fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().expect("counting does not panic")
    }

    fn work(&self) -> Result<()> {
        let mut supervisor = Supervisor::default();
        loop {
            let number = self.next.fetch_add(1, Relaxed);
            if number >= self.cases || self.tally().mismatches >= self.options.failures.get() {
                return Ok(());
            }
            self.run_seed(&mut supervisor, self.options.seed.wrapping_add(number))
                .inspect_err(|_| self.next.store(self.cases, Relaxed))?;
            let mut tally = self.tally();
            tally.finished += 1;
            if tally.finished.is_multiple_of(500) {
                eprintln!("{} of {} cases", tally.finished, self.cases);
            }
        }
    }

    /// Runs a seed on each subject, up to the first that differs.
    fn run_seed(&self, supervisor: &mut Supervisor, seed: u64) -> Result<()> {
        for (row, (subject, device)) in self.subjects.iter().enumerate() {
            let start = Instant::now();
            let case = self
                .saved
                .clone()
                .unwrap_or_else(|| Case::generate(seed, device));
            let verdict = supervisor.trial(*subject, seed, &case.to_string(), PATIENCE)?;
            let mut tally = self.tally();
            tally.coverage.add_source(case.kernel());
            tally.rows[row].time += start.elapsed();
            match verdict {
                Verdict::Agrees { faults, operations } => {
                    tally.rows[row].agreed += 1;
                    tally.rows[row].faulted += u64::from(faults);
                    tally.coverage.add_lowered(&operations);
                }
                Verdict::Unfair(why) => {
                    return Err(
                        format!("the case of seed {seed} has no right result: {why}").into(),
                    );
                }
                Verdict::Differs { kind, details } => {
                    tally.rows[row].differed += 1;
                    tally.mismatches += 1;
                    let is_wanted =
                        self.saved.is_none() && tally.mismatches <= self.options.failures.get();
                    drop(tally);
                    println!(
                        "seed {seed} on {subject}: {kind}\n{}",
                        indented(&details, "  ")
                    );
                    if is_wanted {
                        self.shrink_and_save(supervisor, (*subject, seed), case, &kind, details)?;
                    }
                    break;
                }
            }
        }
        Ok(())
    }

    fn shrink_and_save(
        &self,
        supervisor: &mut Supervisor,
        (subject, seed): (Subject, u64),
        case: Case,
        kind: &str,
        mut details: String,
    ) -> Result<()> {
        // Many changes make a loop endless, so those get far less time than a case has at first.
        let patience = Times {
            interpreter: supervisor.slowest.interpreter * 3 + Duration::from_millis(200),
            subject: supervisor.slowest.subject * 3 + Duration::from_secs(2),
        };
        let start = Instant::now();
        let small = shrink(case, &mut |candidate| {
            start.elapsed().as_secs() < self.options.shrink
                && match supervisor.trial(subject, seed, &candidate.to_string(), patience) {
                    Ok(Verdict::Differs {
                        kind: found,
                        details: latest,
                    }) if found == kind => {
                        details = latest;
                        true
                    }
                    _ => false,
                }
        });
        let path = self.options.out.join(format!("{subject}-{seed}.case"));
        let text = format!("{}\n{small}", indented(&details, "// "));
        fs::create_dir_all(&self.options.out)
            .and_then(|()| fs::write(&path, &text))
            .map_err(|error| format!("cannot write {}: {error}\n{text}", path.display()))?;
        let (lines, path) = (text.lines().count(), path.display());
        println!(
            "shrunk to {lines} lines: cargo xtask fuzz --on {subject} --seed {seed} --replay {path}"
        );
        Ok(())
    }

    fn report(&self) -> bool {
        let tally = self.tally();
        print!("{}", tally.coverage);
        for ((subject, _), row) in self.subjects.iter().zip(&tally.rows) {
            let Row {
                agreed,
                faulted,
                differed,
                time,
            } = row;
            println!(
                "{subject:<9} {agreed} agree ({faulted} of them fault), {differed} differ, in {time:.0?}"
            );
        }
        tally.mismatches == 0
    }
}

fn indented(text: &str, margin: &str) -> String {
    let lines = text
        .lines()
        .take(SHOWN_LINES)
        .map(|line| format!("{margin}{line}"));
    lines.collect::<Vec<_>>().join("\n")
}
