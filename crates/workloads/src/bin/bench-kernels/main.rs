//! Verifies and times the workloads on Lanework's runtimes, and as hand-written WGSL.

mod runner;

use std::error::Error;
use std::fs::File;
use std::io::{self, Write};
use std::iter::zip;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::PossibleValuesParser;
use clap::{Parser, value_parser};
use lanework_workloads::{Size, Workload};

use self::runner::Outcome;

/// As many as `peers.py` times.
const LAUNCHES: u16 = 11;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Verifies each benchmark kernel on each runner, then times a launch and the wait for it.
#[derive(Parser)]
#[command(name = "bench-kernels")]
struct Options {
    /// Write each verified result to FILE, as a line of JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,

    /// Use this runner, and fail if it is absent; may be repeated [default: the CPU's that are present]
    #[arg(long = "runner", value_name = "NAME", value_parser = runner::NAMES)]
    runners: Vec<String>,

    /// Take the median of so many launches
    #[arg(long, value_name = "COUNT", default_value_t = LAUNCHES, value_parser = value_parser!(u16).range(1..))]
    launches: u16,

    /// Time the second set of kernels instead of the first
    #[arg(long, conflicts_with = "cases")]
    extra: bool,

    /// Time only these kernels, of either set
    #[arg(value_name = "CASE", value_parser = PossibleValuesParser::new(Workload::both_sets().map(Workload::name)))]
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
    let runners = runner::open(&options.runners, out)?;
    let mut json = match &options.json {
        Some(path) => Some(
            File::create(path)
                .map_err(|error| format!("cannot write {}: {error}", path.display()))?,
        ),
        None => None,
    };
    let workloads: Vec<_> = match (&options.cases[..], options.extra) {
        ([], false) => Workload::ALL.to_vec(),
        ([], true) => Workload::EXTRA.to_vec(),
        (cases, _) => Workload::both_sets()
            .filter(|workload| cases.iter().any(|case| case == workload.name()))
            .collect(),
    };
    let column = |name| runners.iter().position(|runner| runner.name == name);
    let rivals = Option::zip(column("wgpu"), column("wgsl"));

    if cfg!(debug_assertions) {
        writeln!(
            out,
            "This is a debug build: launches cost more than with --release."
        )?;
    }
    write!(
        out,
        "\nMedian of {} launches, in ms\n{:20}",
        options.launches, ""
    )?;
    for runner in &runners {
        write!(out, "{:>12}", runner.name)?;
    }
    writeln!(out, "{}", rivals.map_or("", |_| "   wgpu/wgsl"))?;

    let (mut ratios, mut refusals, mut failures) = (Vec::new(), Vec::new(), Vec::new());
    for (number, workload) in (1..).zip(&workloads) {
        let name = workload.name();
        write!(out, "{number:>2}/{:<2} {name:14}", workloads.len())?;
        out.flush()?;
        let case = workload.case(Size::Full);
        let outcomes = runner::measure(&case, &runners, options.launches.into());
        for (runner, outcome) in zip(runners.iter().map(|runner| runner.name), &outcomes) {
            match outcome {
                Outcome::Timed(ms) => {
                    write!(out, "{ms:>12.3}")?;
                    if let Some(json) = &mut json {
                        writeln!(
                            json,
                            r#"{{"case": "{name}", "runner": "{runner}", "ms": {ms:.4}}}"#
                        )?;
                    }
                }
                Outcome::Refused(reason) => {
                    write!(out, "{:>12}", "refused")?;
                    refusals.push(format!("{name} on {runner}: not run: {reason}"));
                }
                Outcome::Failed(error) => {
                    write!(out, "{:>12}", "FAILED")?;
                    failures.push(format!("{name} on {runner}: {error}"));
                }
            }
        }
        if let Some((Outcome::Timed(ours), Outcome::Timed(theirs))) =
            rivals.map(|(ours, theirs)| (&outcomes[ours], &outcomes[theirs]))
        {
            write!(out, "{:>12.2}", ours / theirs)?;
            ratios.push(ours / theirs);
        }
        writeln!(out)?;
    }
    if !ratios.is_empty() {
        let count = ratios.len();
        let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / count as f64).exp();
        writeln!(
            out,
            "\nGeometric mean of wgpu/wgsl: {mean:.2}, over {count} of {} kernels",
            workloads.len()
        )?;
    }
    for refusal in refusals {
        writeln!(out, "{refusal}")?;
    }
    if failures.is_empty() {
        Ok(())
    } else {
        Err(failures.join("\nerror: ").into())
    }
}
