//! What the workloads run on, and how they are timed.

use std::io::Write;

use lanework::{Device, DeviceKind};
use lanework_workloads::harness::{PEERS, Task, Worker, median, progress, timed, turn};
use lanework_workloads::{Case, Job, OpenCl, Size, Wgsl, WgslError};

use crate::Result;

/// Lanework's runtimes, and the hand-written WGSL and OpenCL C.
pub const NAMES: [&str; 7] = ["mlir", "cranelift", "cuda", "wgpu", "wgsl", "opencl", "cl"];

/// A runtime, and the hand-written kernels that run on the same device and driver.
pub const RIVALS: [[&str; 2]; 2] = [["wgpu", "wgsl"], ["opencl", "cl"]];

/// Those that are used unless others are asked for.
pub const ON_THE_CPU: [&str; 2] = ["mlir", "cranelift"];

/// A column of the table.
pub struct Runner {
    pub name: &'static str,
    pub description: String,
    engine: Engine,
}

enum Engine {
    Lanework(Device),
    Wgsl(Box<Wgsl>),
    Cl(OpenCl),
    Peer(Worker),
}

/// What came of a workload on a runner.
pub enum Outcome {
    /// The result was right, and this is the median time of a launch in milliseconds.
    Timed(f64),
    /// The device lacks something that the kernel needs.
    Refused(String),
    Failed(String),
}

/// Opens the runners that are asked for, or the CPU's that are present if none is, and describes each.
pub fn open(asked: &[String], out: &mut impl Write) -> Result<Vec<Runner>> {
    let is_wanted = |name: &&str| match asked {
        [] => ON_THE_CPU.contains(name),
        _ => asked.iter().any(|asked| asked == name),
    };
    let (mut runners, mut software) = (Vec::new(), false);
    for name in NAMES.into_iter().filter(is_wanted) {
        let not_run = |error: &dyn std::error::Error| format!("{name}: not run: {error}");
        let pair = RIVALS.iter().find(|pair| pair.contains(&name));
        let device = match lanework::device_named(pair.map_or(name, |pair| pair[0])) {
            Ok(device) => device,
            Err(error) if asked.is_empty() => {
                writeln!(out, "{}", not_run(&error))?;
                continue;
            }
            Err(error) => return Err(not_run(&error).into()),
        };
        software |= device.info().kind == DeviceKind::Software;
        let (description, engine) = if name == "wgsl" {
            let wgsl = Wgsl::beside(device.info()).map_err(|error| not_run(&error))?;
            let adapter = wgsl.adapter();
            let description = format!("hand-written WGSL through plain wgpu, on {adapter}");
            (description, Engine::Wgsl(Box::new(wgsl)))
        } else if name == "cl" {
            let cl = OpenCl::beside(device.info()).map_err(|error| not_run(&*error))?;
            let description = format!("hand-written OpenCL C, on {}", cl.description()?);
            (description, Engine::Cl(cl))
        } else {
            (device.info().description.clone(), Engine::Lanework(device))
        };
        writeln!(out, "{name}: {description}")?;
        runners.push(Runner {
            name,
            description,
            engine,
        });
    }
    if software {
        writeln!(
            out,
            "This adapter is software that runs on the CPU: these are not GPU figures."
        )?;
    }
    if runners.is_empty() {
        return Err("no runner is present".into());
    }
    Ok(runners)
}

/// Starts and describes the peers.
pub fn open_peers(out: &mut impl Write) -> Result<Vec<Runner>> {
    let open = |name| {
        let mut worker = Worker::start(name, None)?;
        let description = worker.describe();
        let description = description.map_err(|error| format!("{name}: not run: {error}"))?;
        writeln!(out, "{name}: {description}")?;
        Ok(Runner {
            name,
            description,
            engine: Engine::Peer(worker),
        })
    };
    PEERS.into_iter().map(open).collect()
}

/// Verifies and times a workload on each runner. Those that are compared take turns, launch by launch, so that a
/// change in the clock or the load falls on all. `also` has a turn too.
pub fn measure(
    name: &str,
    case: &Case,
    runners: &mut [Runner],
    launches: usize,
    also: &mut dyn FnMut(),
) -> Vec<Outcome> {
    let with_peers = runners.iter().any(|runner| PEERS.contains(&runner.name));
    let turns = runners.chunk_by_mut(|a, b| with_peers || (a.on_adapter() && b.on_adapter()));
    turns
        .flat_map(|runners| in_turn(name, case, runners, launches, also))
        .collect()
}

fn in_turn(
    name: &str,
    case: &Case,
    runners: &mut [Runner],
    launches: usize,
    also: &mut dyn FnMut(),
) -> Vec<Outcome> {
    let (rounds, each) = match runners {
        [_] => (1, launches),
        _ => (launches, 1),
    };
    let mut trials: Vec<Result<_>> = Vec::new();
    for runner in runners {
        progress(&format!("{name}: verifying on {}", runner.name));
        trials.push(runner.verified(name, case).map(|ready| (ready, Vec::new())));
    }
    for round in 1..=rounds {
        progress(&format!("{name}: round {round} of {rounds}"));
        also();
        for trial in &mut trials {
            let Ok((ready, times)) = trial else { continue };
            match ready.time(each) {
                Ok(more) => times.extend(more),
                Err(error) => *trial = Err(error),
            }
        }
    }
    progress("");
    let outcome = |trial: Result<(_, Vec<f64>)>| match trial {
        Ok((_, times)) => Outcome::Timed(median(times)),
        Err(error) if is_refusal(&*error) => Outcome::Refused(error.to_string()),
        Err(error) => Outcome::Failed(error.to_string()),
    };
    trials.into_iter().map(outcome).collect()
}

/// A job whose first launch has given the right result.
enum Ready<'a> {
    Cpu(Box<dyn Job>),
    Adapter(Box<dyn Job>),
    Peer(&'a mut Worker),
}

impl Ready<'_> {
    fn time(&mut self, launches: usize) -> Result<Vec<f64>> {
        match self {
            Self::Cpu(job) => turn(&mut || job.run(), launches),
            Self::Adapter(job) => (0..launches).map(|_| Ok(timed(|| job.run())?.1)).collect(),
            Self::Peer(worker) => worker.turn(launches),
        }
    }
}

impl Runner {
    fn on_adapter(&self) -> bool {
        !ON_THE_CPU.contains(&self.name) && !PEERS.contains(&self.name)
    }

    fn verified(&mut self, name: &str, case: &Case) -> Result<Ready<'_>> {
        let on_adapter = self.on_adapter();
        let mut job = match &mut self.engine {
            Engine::Lanework(device) => case.load(device)?,
            Engine::Wgsl(wgsl) => case.load_wgsl(wgsl)?,
            Engine::Cl(cl) => cl.load(name, case)?,
            Engine::Peer(worker) => {
                worker.load(Task::Workload(name.into(), Size::Full))?;
                return Ok(Ready::Peer(worker));
            }
        };
        job.run()?;
        case.verify(&job.output()?)?;
        Ok(if on_adapter {
            Ready::Adapter(job)
        } else {
            Ready::Cpu(job)
        })
    }
}

fn is_refusal(error: &(dyn std::error::Error + 'static)) -> bool {
    matches!(
        error.downcast_ref(),
        Some(lanework::Error::Unsupported { .. })
    ) || matches!(
        error.downcast_ref(),
        Some(WgslError::Lacks(_) | WgslError::NotWritten)
    )
}
