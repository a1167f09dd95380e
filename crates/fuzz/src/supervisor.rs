//! Runs cases in a worker process, and starts another when that one crashes or hangs.

use std::env;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use crate::worker::{AGREES, FAULTS, NEW_LINE, SUCCEEDS};
use crate::{Result, Subject};

/// How a case went on a subject.
pub enum Verdict {
    /// The results were right, and the subject saw these operations.
    Agrees { faults: bool, operations: String },
    /// They were not. A crash, a panic and a hang are kinds of this.
    Differs { kind: String, details: String },
    /// The interpreter found no right results, for this reason.
    Unfair(String),
}

/// How long the interpreter and then the subject may take, or took.
#[derive(Clone, Copy, Default)]
pub struct Times {
    pub interpreter: Duration,
    pub subject: Duration,
}

/// Owns a worker, once there is need of one.
#[derive(Default)]
pub struct Supervisor {
    worker: Option<Worker>,
    /// The longest that the two halves of a trial have taken.
    pub slowest: Times,
}

struct Worker {
    process: Child,
    lines: Receiver<String>,
}

impl Supervisor {
    /// Runs the text of a case on a subject.
    pub fn trial(
        &mut self,
        subject: Subject,
        seed: u64,
        case: &str,
        patience: Times,
    ) -> Result<Verdict> {
        let mut worker = self.worker.take().map_or_else(Worker::start, Ok)?;
        let input = worker.process.stdin.as_mut().expect("it is piped");
        // A worker that has died shows when it does not answer.
        let _ = input.write_all(format!("{subject} {seed} {}\n{case}", case.len()).as_bytes());
        let expected = match worker.line(patience.interpreter, &mut self.slowest.interpreter) {
            Ok(line) => line,
            Err((_, why)) => return Ok(Verdict::Unfair(format!("the interpreter {why}"))),
        };
        let verdict = if [SUCCEEDS, FAULTS].contains(&expected.as_str()) {
            let line = match worker.line(patience.subject, &mut self.slowest.subject) {
                Ok(line) => line,
                Err((kind, why)) => {
                    return Ok(Verdict::Differs {
                        kind: kind.into(),
                        details: format!("it {why}"),
                    });
                }
            };
            match line.split_once(' ').unwrap_or((&line, "")) {
                (AGREES, operations) => Verdict::Agrees {
                    faults: expected == FAULTS,
                    operations: operations.into(),
                },
                (kind, details) => Verdict::Differs {
                    kind: kind.into(),
                    details: details.into(),
                },
            }
        } else {
            Verdict::Unfair(expected)
        };
        self.worker = Some(worker);
        Ok(verdict)
    }
}

impl Worker {
    fn start() -> Result<Self> {
        let mut process = Command::new(env::current_exe()?)
            .arg("--worker")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .map_err(|error| format!("cannot start a worker: {error}"))?;
        let output = BufReader::new(process.stdout.take().expect("it is piped"));
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            output
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(line))
        });
        Ok(Self { process, lines })
    }

    /// The next line, or the kind of failure and what the worker did instead.
    fn line(
        &mut self,
        patience: Duration,
        slowest: &mut Duration,
    ) -> Result<String, (&'static str, String)> {
        let start = Instant::now();
        match self.lines.recv_timeout(patience) {
            Ok(line) => {
                *slowest = start.elapsed().max(*slowest);
                Ok(line.replace(NEW_LINE, "\n"))
            }
            Err(RecvTimeoutError::Timeout) => {
                Err(("hang", format!("gave no answer in {patience:.0?}")))
            }
            Err(RecvTimeoutError::Disconnected) => {
                let status = self.process.wait();
                let status =
                    status.map_or_else(|error| error.to_string(), |status| status.to_string());
                Err(("crash", format!("ended with {status}")))
            }
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
