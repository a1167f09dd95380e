//! Verifies and times Lanework's backend for Burn, in turn with Burn's own backends for the CPU.

mod jobs;

use std::iter::zip;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use burn_flex::Flex;
use burn_ndarray::NdArray;
use clap::{Parser, ValueEnum, value_parser};
use lanework_burn::{Lanework, LaneworkDevice};
use lanework_burn_models::exit;
use lanework_workloads::JobResult as Result;
use lanework_workloads::harness::{self, Json, median, progress, timed, turn};

use self::jobs::{Case, Job};

/// The most that a logit or a loss may differ from that of `burn-ndarray`.
const TOLERANCE: f32 = 1e-3;

const PEERS: [&str; 2] = ["burn-ndarray", "burn-flex"];

/// The runs that are timed in each turn.
const RUNS: usize = 3;

/// The processes that time a first result.
const COLD_STARTS: usize = 3;

/// Verifies and times Lanework's backend for Burn.
#[derive(Parser)]
#[command(bin_name = "cargo xtask bench burn")]
struct Options {
    /// Take turns with burn-ndarray and burn-flex, of which the faster is the runner `peer`
    #[arg(long)]
    peers: bool,

    /// Write each verified result to FILE, as a line of JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,

    /// The device
    #[arg(long, value_name = "NAME", value_parser = ["mlir", "cranelift", "cpu", "wgpu", "opencl", "cuda"])]
    #[arg(default_value = if cfg!(feature = "mlir") { "mlir" } else { "cranelift" })]
    runner: String,

    /// Take the median of so many turns
    #[arg(long, value_name = "COUNT", default_value_t = 11, value_parser = value_parser!(u16).range(1..))]
    rounds: u16,

    /// Only print the milliseconds of this process's first ResNet result
    #[arg(long, hide = true)]
    first_result: bool,

    /// Time only these
    #[arg(value_name = "CASE")]
    cases: Vec<Case>,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let result = match options.first_result {
        true => print_first_result(&options.runner),
        false => bench(&options),
    };
    progress("");
    exit(result.map_err(|error| error.to_string().into()))
}

fn bench(options: &Options) -> Result<()> {
    let (runner, device) = (&*options.runner, lanework::device_named(&options.runner)?);
    let mut json = Json::create(options.json.as_deref())?;
    println!(
        "{}\n{runner}: {}\n",
        harness::cpu(),
        device.info().description
    );
    print!("Medians, in ms{runner:>14}");
    if options.peers {
        PEERS
            .iter()
            .chain(&["peer/ours"])
            .for_each(|name| print!("{name:>14}"));
    }
    println!("  From burn-ndarray's numbers");
    let mut warm = None;
    let is_wanted = |case: &&Case| options.cases.is_empty() || options.cases.contains(case);
    for &case in Case::value_variants().iter().filter(is_wanted) {
        let value = case.to_possible_value().expect("no case is hidden");
        let name = value.get_name();
        let (medians, gap) = measure(case, device.clone().into(), options)
            .map_err(|error| format!("{name}: {error}"))?;
        print!("{name:14}");
        medians.iter().for_each(|ms| print!("{ms:>14.3}"));
        json.record(name, runner, medians[0])?;
        if let Some(peer) = medians[1..].iter().copied().reduce(f64::min) {
            print!("{:>14.2}", peer / medians[0]);
            json.record(name, "peer", peer)?;
        }
        println!("  {gap:.1e}");
        warm = warm.or((case == Case::ResNet).then_some(medians[0]));
    }
    if let Some(warm) = warm {
        let aim = 3.0 * warm + 1000.0;
        println!(
            "\nThe first result of ResNet-18 with cold caches (three warm ones and a second are {aim:.0} ms):"
        );
        // Programs get `cpu`, which starts on Cranelift's code while MLIR compiles.
        for runner in [runner]
            .into_iter()
            .chain((runner == "mlir").then_some("cpu"))
        {
            let times = (0..COLD_STARTS).map(|_| first_result(runner));
            let ms = median(times.collect::<Result<_>>()?);
            println!("{runner:14}{ms:>14.3}");
            json.record("first_result", runner, ms)?;
        }
    }
    Ok(())
}

/// Our median and perhaps the peers', and how far our numbers are from those of `burn-ndarray`.
fn measure(case: Case, device: LaneworkDevice, options: &Options) -> Result<(Vec<f64>, f32)> {
    progress("verifying");
    let mut jobs: Vec<Job> = vec![
        plain(case.job::<Lanework>(device))?,
        plain(case.job::<NdArray>(Default::default()))?,
    ];
    if options.peers {
        jobs.push(plain(case.job::<Flex>(Default::default()))?);
    }
    let numbers = jobs.iter_mut().map(|job| plain(case.numbers(job)));
    let numbers = numbers.collect::<Result<Vec<_>>>()?;
    let mut gaps = Vec::new();
    for (name, own) in zip(["Lanework", PEERS[0], PEERS[1]], &numbers) {
        let differences = zip(own, &numbers[1]).map(|(own, reference)| (own - reference).abs());
        let gap = differences.max_by(f32::total_cmp).unwrap_or(f32::NAN);
        if own.len() != numbers[1].len() || gap.is_nan() || gap > TOLERANCE {
            return Err(format!("{name} differs from {} by {gap}", PEERS[0]).into());
        }
        gaps.push(gap);
    }
    jobs.truncate(if options.peers { 1 + PEERS.len() } else { 1 });
    let mut times = vec![Vec::new(); jobs.len()];
    for round in 1..=options.rounds {
        progress(&format!("round {round} of {}", options.rounds));
        for (job, times) in zip(&mut jobs, &mut times) {
            times.extend(turn(&mut || plain(job()).map(drop), RUNS)?);
        }
    }
    progress("");
    Ok((times.into_iter().map(median).collect(), gaps[0]))
}

/// The milliseconds from a loaded model to its first logits, in a new process that has no disk cache.
fn first_result(runner: &str) -> Result<f64> {
    let output = Command::new(std::env::current_exe()?)
        .args(["--first-result", "--runner", runner])
        .env("LANEWORK_CACHE", "off")
        .output()?;
    match output.status.success() {
        true => Ok(str::from_utf8(&output.stdout)?.trim().parse()?),
        false => Err(String::from_utf8_lossy(&output.stderr).into()),
    }
}

fn print_first_result(runner: &str) -> Result<()> {
    let mut job = plain(Case::ResNet.job::<Lanework>(LaneworkDevice::named(runner)?))?;
    println!("{}", timed(|| plain(job()))?.1);
    Ok(())
}

/// The result with the benchmarks' type of error.
fn plain<T>(result: lanework_burn_models::Result<T>) -> Result<T> {
    result.map_err(|error| error as _)
}
