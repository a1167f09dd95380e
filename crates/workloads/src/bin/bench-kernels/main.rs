//! Verifies and times the workloads on Lanework's runtimes, on its peers, and as hand-written WGSL and OpenCL C.

mod chart;
mod machine;
mod report;
mod runner;

use std::fs;
use std::io::{self, Write};
use std::iter::zip;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::builder::PossibleValuesParser;
use clap::{Parser, value_parser};
use lanework_workloads::harness::{self, Json, geometric_mean, progress};
use lanework_workloads::{JobResult as Result, Size, Workload};

use self::machine::{Machine, Mover};
use self::report::{Report, Row};
use self::runner::Outcome;

/// Verifies each benchmark kernel on each runner, then times a launch and the wait for it.
#[derive(Parser)]
#[command(name = "bench-kernels")]
struct Options {
    /// Take turns with Intel's OpenCL runtime and PoCL, which `cargo xtask bench kernels --install` installs
    #[arg(long)]
    peers: bool,

    /// Where `--peers` writes its table and chart
    #[arg(
        long,
        value_name = "FOLDER",
        default_value = "target/bench",
        requires = "peers"
    )]
    out: PathBuf,

    /// Write each verified result to FILE, as a line of JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,

    /// Use this runner, and fail if it is absent; may be repeated [default: the CPU's that are present]
    #[arg(long = "runner", value_name = "NAME", value_parser = runner::NAMES)]
    runners: Vec<String>,

    /// Take the median of so many launches
    #[arg(long, value_name = "COUNT", default_value_t = 11, value_parser = value_parser!(u16).range(1..))]
    launches: u16,

    /// Time the second set of kernels instead of the first
    #[arg(long, conflicts_with = "cases")]
    extra: bool,

    /// Time only these kernels, of either set
    #[arg(value_name = "CASE", value_parser = PossibleValuesParser::new(Workload::both_sets().map(Workload::name)))]
    cases: Vec<String>,
}

impl Options {
    /// The workloads, and the name of their table and chart.
    fn workloads(&self) -> (Vec<Workload>, &'static str) {
        let is_named = |workload: &Workload| self.cases.iter().any(|case| case == workload.name());
        match (self.cases.is_empty(), self.extra) {
            (true, false) => (Workload::ALL.to_vec(), "kernels"),
            (true, true) => (Workload::EXTRA.to_vec(), "extra"),
            (false, _) => (Workload::both_sets().filter(is_named).collect(), "chosen"),
        }
    }
}

fn main() -> ExitCode {
    harness::main(|| bench(&Options::parse()))
}

fn bench(options: &Options) -> Result<()> {
    let out = &mut io::stdout();
    let is_on_the_cpu = |name: &String| runner::ON_THE_CPU.contains(&name.as_str());
    if options.peers && !options.runners.iter().all(is_on_the_cpu) {
        return Err("`--peers` goes only with the runners mlir and cranelift".into());
    }
    let mut runners = runner::open(&options.runners, out)?;
    if options.peers {
        runners.extend(runner::open_peers(out)?);
        fs::create_dir_all(&options.out).map_err(|error| cannot_write(&options.out, &error))?;
    }
    let mut json = Json::create(options.json.as_deref())?;
    let (workloads, stem) = options.workloads();
    let mut report = Report {
        cpu: harness::cpu(),
        runners: Vec::from_iter(runners.iter().map(|r| (r.name, r.description.clone()))),
        launches: options.launches.into(),
        rows: Vec::new(),
    };
    let names = Vec::from_iter(runners.iter().map(|runner| runner.name));
    let compared = Vec::from_iter(report.ours().into_iter().filter(|_| options.peers));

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
    for name in &names {
        write!(out, "{name:>12}")?;
    }
    for name in &compared {
        write!(out, "{:>16}", format!("peer/{name}"))?;
    }
    let are_both_here = |pair: &[&str; 2]| pair.iter().all(|name| names.contains(name));
    let rivals = Vec::from_iter(runner::RIVALS.into_iter().filter(are_both_here));
    for pair in &rivals {
        write!(out, "{:>12}", pair.join("/"))?;
    }
    writeln!(out)?;

    let (mut refusals, mut failures) = (Vec::new(), Vec::new());
    for (number, workload) in (1..).zip(&workloads) {
        let (name, case) = (workload.name(), workload.case(Size::Full));
        let work = case.work();
        let mut mover = options.peers.then(|| Mover::new(work)).transpose()?;
        let also = &mut || mover.iter_mut().for_each(Mover::turn);
        let outcomes = runner::measure(name, &case, &mut runners, report.launches, also);
        let mut row = Row {
            name,
            work,
            times: Vec::new(),
            moving_ms: mover.map(|mover| harness::median(mover.times)),
        };
        write!(out, "{number:>2}/{:<2} {name:14}", workloads.len())?;
        for (&runner, outcome) in zip(&names, outcomes) {
            match outcome {
                Outcome::Timed(ms) => {
                    write!(out, "{ms:>12.3}")?;
                    json.record(name, runner, ms)?;
                    row.times.push((runner, ms));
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
        for runner in &compared {
            match row.speed_up(runner) {
                Some(ratio) => write!(out, "{ratio:>16.2}")?,
                None => write!(out, "{:16}", "")?,
            }
        }
        for &pair in &rivals {
            match against_rival(&row, pair) {
                Some(ratio) => write!(out, "{ratio:>12.2}")?,
                None => write!(out, "{:12}", "")?,
            }
        }
        writeln!(out)?;
        report.rows.push(row);
    }

    for pair in rivals {
        let ratios = Vec::from_iter(
            report
                .rows
                .iter()
                .filter_map(|row| against_rival(row, pair)),
        );
        let (names, count, all) = (pair.join("/"), ratios.len(), workloads.len());
        if let Some(mean) = geometric_mean(ratios) {
            writeln!(
                out,
                "\nGeometric mean of {names}: {mean:.2}, over {count} of {all} kernels"
            )?;
        }
    }
    if options.peers {
        publish(&report, &options.out.join(stem), out)?;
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

fn against_rival(row: &Row, [ours, theirs]: [&str; 2]) -> Option<f64> {
    Some(row.ms(ours)? / row.ms(theirs)?)
}

/// Measures the machine, and writes the table and the chart.
fn publish(report: &Report, stem: &Path, out: &mut impl Write) -> Result<()> {
    progress("measuring the machine");
    let table = report.markdown(&Machine::measure()?);
    progress("");
    writeln!(out, "\n{table}")?;
    for (extension, text) in [("md", table), ("svg", chart::svg(report))] {
        let path = stem.with_extension(extension);
        fs::write(&path, text).map_err(|error| cannot_write(&path, &error))?;
        writeln!(out, "Wrote {}.", path.display())?;
    }
    Ok(())
}

fn cannot_write(path: &Path, error: &io::Error) -> String {
    format!("cannot write {}: {error}", path.display())
}
