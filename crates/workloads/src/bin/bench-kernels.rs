//! Verifies and times the workloads on the CPU runtimes.

use std::error::Error;
use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use clap::builder::PossibleValuesParser;
use lanework::Device;
use lanework_workloads::{Case, Size, Workload};

const RUNNERS: [&str; 2] = ["mlir", "cranelift"];

/// As many as `peers.py` times.
const LAUNCHES: usize = 11;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Verifies each benchmark kernel on each runner, then times a launch and the wait for it.
#[derive(Parser)]
#[command(name = "bench-kernels")]
struct Options {
    /// Write each verified result to FILE, as a line of JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,

    /// Use this runner, and fail if it is absent; may be repeated [default: all that are present]
    #[arg(long = "runner", value_name = "NAME", value_parser = RUNNERS)]
    runners: Vec<String>,

    /// Time only these kernels
    #[arg(value_name = "CASE", value_parser = PossibleValuesParser::new(Workload::ALL.iter().map(|w| w.name())))]
    cases: Vec<String>,
}

fn main() -> ExitCode {
    match bench(&Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn bench(options: &Options) -> Result<()> {
    let out = &mut io::stdout();
    let runners = open_runners(&options.runners, out)?;
    let mut json = match &options.json {
        Some(path) => Some(
            File::create(path)
                .map_err(|error| format!("cannot write {}: {error}", path.display()))?,
        ),
        None => None,
    };
    let workloads: Vec<_> = Workload::ALL
        .iter()
        .filter(|workload| {
            options.cases.is_empty() || options.cases.iter().any(|case| case == workload.name())
        })
        .collect();

    if cfg!(debug_assertions) {
        writeln!(
            out,
            "This is a debug build: launches cost more than with --release."
        )?;
    }
    write!(out, "\nMedian of {LAUNCHES} launches, in ms\n{:20}", "")?;
    for (runner, _) in &runners {
        write!(out, "{runner:>12}")?;
    }
    writeln!(out)?;

    let mut failures = Vec::new();
    for (number, workload) in (1..).zip(&workloads) {
        let name = workload.name();
        write!(out, "{number:>2}/{:<2} {name:14}", workloads.len())?;
        out.flush()?;
        let case = workload.case(Size::Full);
        for (runner, device) in &runners {
            match measure(&case, device) {
                Ok(ms) => {
                    write!(out, "{ms:>12.3}")?;
                    if let Some(json) = &mut json {
                        writeln!(
                            json,
                            r#"{{"case": "{name}", "runner": "{runner}", "ms": {ms:.4}}}"#
                        )?;
                    }
                }
                Err(error) => {
                    write!(out, "{:>12}", "FAILED")?;
                    failures.push(format!("{name} on {runner}: {error}"));
                }
            }
            out.flush()?;
        }
        writeln!(out)?;
    }
    if failures.is_empty() {
        Ok(())
    } else {
        Err(failures.join("\nerror: ").into())
    }
}

/// Opens the runners that are asked for, or all that are present if none is, and describes each.
fn open_runners(asked: &[String], out: &mut impl Write) -> Result<Vec<(&'static str, Device)>> {
    let mut runners = Vec::new();
    for name in RUNNERS {
        if !asked.is_empty() && !asked.iter().any(|asked| asked == name) {
            continue;
        }
        match lanework::device_named(name) {
            Ok(device) => {
                writeln!(out, "{device}")?;
                runners.push((name, device));
            }
            Err(error) if asked.is_empty() => writeln!(out, "{name}: not run: {error}")?,
            Err(error) => return Err(format!("{name}: not run: {error}").into()),
        }
    }
    if runners.is_empty() {
        return Err("no runner is present".into());
    }
    Ok(runners)
}

/// The median time of a launch in milliseconds, if the first one gives the right result.
fn measure(case: &Case, device: &Device) -> Result<f64> {
    let mut job = case.load(device)?;
    job.run()?;
    case.verify(&job.output()?)?;
    let mut times = [0.0; LAUNCHES];
    for time in &mut times {
        let start = Instant::now();
        job.run()?;
        *time = start.elapsed().as_secs_f64() * 1e3;
    }
    times.sort_by(f64::total_cmp);
    Ok(times[LAUNCHES / 2])
}
