//! What the workloads run on, and how they are timed.

use std::io::Write;
use std::time::Instant;

use lanework::{Device, DeviceKind};
use lanework_workloads::{Case, Job, Wgsl, WgslError};

use crate::Result;

/// Lanework's runtimes, and then the hand-written WGSL.
pub const NAMES: [&str; 4] = ["mlir", "cranelift", "wgpu", "wgsl"];

/// Those that are used unless others are asked for.
const ON_THE_CPU: [&str; 2] = ["mlir", "cranelift"];

/// A column of the table.
pub struct Runner {
    pub name: &'static str,
    engine: Engine,
}

enum Engine {
    Lanework(Device),
    Wgsl(Box<Wgsl>),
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
        let device = match lanework::device_named(if name == "wgsl" { "wgpu" } else { name }) {
            Ok(device) => device,
            Err(error) if asked.is_empty() => {
                writeln!(out, "{}", not_run(&error))?;
                continue;
            }
            Err(error) => return Err(not_run(&error).into()),
        };
        software |= device.info().kind == DeviceKind::Software;
        let engine = if name == "wgsl" {
            let wgsl = Wgsl::beside(device.info()).map_err(|error| not_run(&error))?;
            writeln!(
                out,
                "wgsl: hand-written WGSL through plain wgpu, on {}",
                wgsl.adapter()
            )?;
            Engine::Wgsl(Box::new(wgsl))
        } else {
            writeln!(out, "{device}")?;
            Engine::Lanework(device)
        };
        runners.push(Runner { name, engine });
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

/// Verifies and times a case on each runner. Those that share the adapter take turns, launch by launch, so
/// that a change in its clock or its load falls on both.
pub fn measure(case: &Case, runners: &[Runner], launches: usize) -> Vec<Outcome> {
    let on_adapter = |runner: &Runner| !ON_THE_CPU.contains(&runner.name);
    let turns = runners.chunk_by(|a, b| on_adapter(a) && on_adapter(b));
    turns
        .flat_map(|runners| in_turn(case, runners, launches))
        .collect()
}

fn in_turn(case: &Case, runners: &[Runner], launches: usize) -> Vec<Outcome> {
    let start = |runner: &Runner| Ok((runner.verified(case)?, Vec::new()));
    let mut trials: Vec<Result<_>> = runners.iter().map(start).collect();
    for _ in 0..launches {
        for trial in &mut trials {
            let Ok((job, times)) = trial else { continue };
            let start = Instant::now();
            match job.run() {
                Ok(()) => times.push(start.elapsed().as_secs_f64() * 1e3),
                Err(error) => *trial = Err(error),
            }
        }
    }
    let outcome = |trial: Result<(_, Vec<f64>)>| match trial {
        Ok((_, mut times)) => {
            times.sort_by(f64::total_cmp);
            Outcome::Timed(times[launches / 2])
        }
        Err(error) if is_refusal(&*error) => Outcome::Refused(error.to_string()),
        Err(error) => Outcome::Failed(error.to_string()),
    };
    trials.into_iter().map(outcome).collect()
}

impl Runner {
    /// A job whose first launch has given the right result.
    fn verified(&self, case: &Case) -> Result<Box<dyn Job>> {
        let mut job = match &self.engine {
            Engine::Lanework(device) => case.load(device)?,
            Engine::Wgsl(wgsl) => case.load_wgsl(wgsl)?,
        };
        job.run()?;
        case.verify(&job.output()?)?;
        Ok(job)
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
