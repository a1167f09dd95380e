//! A runner in a process of its own, with its own libraries, threads and empty caches.
//!
//! The child is this same program. It answers each line of JSON with one, and only once its threads are idle.
//! It makes a task's inputs from the same seed as any other runner, and verifies the result itself.

use std::env;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use lanework::Device;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::turn::{settle, timed, turn};
use super::{PEERS, Stream, field, peer};
use crate::opencl::OpenCl;
use crate::{Case, Job, JobResult as Result, Size, Workload, workload};

/// With a runner's name, the arguments of a child.
pub(super) const FLAG: &str = "--worker";

/// A child process that runs tasks on one runner. It ends when this is dropped.
pub struct Worker {
    child: Child,
    answers: BufReader<ChildStdout>,
    _caches: TempDir,
}

/// What a worker can time.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Task {
    /// The workload with this name.
    Workload(String, Size),
    /// `saxpy` on one group of 256 items.
    Tiny,
    /// A stream of so many pieces, which only Lanework's devices run.
    Stream(Stream, usize),
}

/// The first milliseconds of a process.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct FirstResult {
    /// Loading the runtime and opening its device.
    pub opening: f64,
    /// Then uploading a small input of `softmax`, compiling and running it, and reading the result.
    pub result: f64,
}

#[derive(Serialize, Deserialize)]
enum Request {
    Describe,
    Load(Task),
    Turn(usize),
    FirstResult,
    PeakMemory,
}

impl Worker {
    /// Starts one for a peer, or for a device of Lanework's with its default or the given number of threads.
    pub fn start(runner: &str, threads: Option<usize>) -> Result<Self> {
        let caches = tempfile::tempdir()?;
        let mut command = Command::new(env::current_exe()?);
        command.args([FLAG, runner]);
        if PEERS.contains(&runner) {
            let found = peer::environment(runner);
            command.envs(found.map_err(|error| format!("{runner}: not run: {error}"))?);
        }
        for variable in ["LANEWORK_CACHE", "POCL_CACHE_DIR", "XDG_CACHE_HOME"] {
            command.env(variable, caches.path());
        }
        command.envs(threads.map(|threads| ("LANEWORK_THREADS", threads.to_string())));
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        Ok(Self {
            answers: BufReader::new(child.stdout.take().expect("it is piped")),
            child,
            _caches: caches,
        })
    }

    /// Opens the device, and gives its name, version and threads.
    pub fn describe(&mut self) -> Result<String> {
        self.ask(&Request::Describe)
    }

    /// Replaces the worker's job, and verifies the first launch of the new one.
    pub fn load(&mut self, task: Task) -> Result<()> {
        self.ask(&Request::Load(task))
    }

    /// Gives the job a [`turn`].
    pub fn turn(&mut self, launches: usize) -> Result<Vec<f64>> {
        self.ask(&Request::Turn(launches))
    }

    /// Times and verifies the first thing that a worker does.
    pub fn first_result(mut self) -> Result<FirstResult> {
        self.ask(&Request::FirstResult)
    }

    /// The most bytes that have been resident, where Linux tells.
    pub fn peak_memory(&mut self) -> Result<Option<usize>> {
        self.ask(&Request::PeakMemory)
    }

    fn ask<T: DeserializeOwned>(&mut self, request: &Request) -> Result<T> {
        let requests = self.child.stdin.as_mut().expect("it is piped");
        let sent = requests.write_all(format!("{}\n", json!(request)).as_bytes());
        let mut line = String::new();
        if sent.is_err() || self.answers.read_line(&mut line)? == 0 {
            return Err(format!("its process ended with {}", self.child.wait()?).into());
        }
        let answer: std::result::Result<T, String> =
            serde_json::from_str(&line).map_err(|_| format!("its process printed {line:?}"))?;
        Ok(answer?)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // It is idle and holds nothing of worth. These fail only if it has ended already.
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

/// The child's side.
pub(super) fn serve(runner: &str) -> Result<()> {
    let mut server = Server {
        runner,
        job: None,
        engine: None,
    };
    for line in io::stdin().lines() {
        let answer = server.answer(serde_json::from_str(&line?)?);
        let answer = answer.and_then(|answer| settle().map(|()| answer));
        let answer = answer.map_err(|error| error.to_string());
        writeln!(io::stdout(), "{}", json!(answer))?;
    }
    Ok(())
}

struct Server<'a> {
    runner: &'a str,
    job: Option<Box<dyn Job>>,
    engine: Option<Engine>,
}

enum Engine {
    Lanework(Device),
    OpenCl(OpenCl),
}

impl Server<'_> {
    fn answer(&mut self, request: Request) -> Result<Value> {
        Ok(match request {
            Request::Describe => json!(match self.engine()? {
                Engine::Lanework(device) => device.info().description.clone(),
                Engine::OpenCl(opencl) => opencl.description()?,
            }),
            Request::Load(task) => {
                self.job = None;
                self.job = Some(self.engine()?.verified(task)?);
                Value::Null
            }
            Request::Turn(launches) => {
                let job = self.job.as_deref_mut().ok_or("no task is loaded")?;
                json!(turn(&mut || job.run(), launches)?)
            }
            Request::FirstResult => {
                let case = named("softmax")?.case(Size::Small);
                let (engine, opening) = timed(|| self.engine())?;
                let ((_, output), result) = timed(|| engine.run_once("softmax", &case))?;
                case.verify(&output)?;
                json!(FirstResult { opening, result })
            }
            Request::PeakMemory => {
                let bytes =
                    |kib: String| Some(kib.strip_suffix(" kB")?.parse::<usize>().ok()? << 10);
                json!(field("/proc/self/status", "VmHWM").and_then(bytes))
            }
        })
    }

    fn engine(&mut self) -> Result<&Engine> {
        let engine = match self.engine.take() {
            Some(engine) => engine,
            None if PEERS.contains(&self.runner) => Engine::OpenCl(OpenCl::open()?),
            None => Engine::Lanework(lanework::device_named(self.runner)?),
        };
        Ok(self.engine.insert(engine))
    }
}

impl Engine {
    fn verified(&self, task: Task) -> Result<Box<dyn Job>> {
        let (name, case) = match (&task, self) {
            (Task::Workload(name, size), _) => (name.as_str(), named(name)?.case(*size)),
            (Task::Tiny, _) => ("saxpy", workload::tiny()),
            (&Task::Stream(stream, pieces), Self::Lanework(device)) => {
                return stream.verified(device, pieces);
            }
            (Task::Stream(..), Self::OpenCl(_)) => return Err("a peer runs no streams".into()),
        };
        let (job, output) = self.run_once(name, &case)?;
        case.verify(&output)?;
        Ok(job)
    }

    fn run_once(&self, name: &str, case: &Case) -> Result<(Box<dyn Job>, Vec<f64>)> {
        let mut job = match self {
            Self::Lanework(device) => case.load(device)?,
            Self::OpenCl(opencl) => opencl.load(name, case)?,
        };
        job.run()?;
        let output = job.output()?;
        Ok((job, output))
    }
}

fn named(name: &str) -> Result<Workload> {
    Ok(Workload::named(name).ok_or_else(|| format!("there is no workload `{name}`"))?)
}
