//! Shows how time and memory grow with threads and with data.

use std::iter::zip;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::PossibleValuesParser;
use clap::{Parser, value_parser};
use lanework_workloads::harness::{self, Json, Stream, Task, Worker, median, progress};
use lanework_workloads::{JobResult as Result, Size};

const COMPUTE_BOUND: [&str; 5] = [
    "black_scholes",
    "mandelbrot",
    "nbody",
    "matmul_tiled",
    "craps",
];

const MIB: f64 = (1 << 20) as f64;

/// Times compute-bound kernels on one thread and on two, and streaming kernels on ten times the data.
#[derive(Parser)]
#[command(bin_name = "cargo xtask bench scaling")]
struct Options {
    /// Write each verified time to FILE, as a line of JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,

    /// The device
    #[arg(long, value_name = "NAME", value_parser = ["mlir", "cranelift"])]
    #[arg(default_value = if cfg!(feature = "mlir") { "mlir" } else { "cranelift" })]
    runner: String,

    /// Take the median of so many launches
    #[arg(long, value_name = "COUNT", default_value_t = 11, value_parser = value_parser!(u16).range(1..))]
    launches: u16,

    /// The smaller size of a streaming kernel's buffers; make it several times the last cache
    #[arg(long, value_name = "MIB", default_value_t = 200, value_parser = value_parser!(u16).range(1..))]
    mib: u16,

    /// Time only these kernels
    #[arg(value_name = "CASE")]
    #[arg(value_parser = PossibleValuesParser::new(COMPUTE_BOUND.into_iter().chain(Stream::ALL.map(|s| s.1))))]
    cases: Vec<String>,
}

fn main() -> ExitCode {
    harness::main(|| bench(&Options::parse()))
}

fn bench(options: &Options) -> Result<()> {
    let runner = &options.runner;
    println!("{}", harness::cpu());
    println!("{runner}: {}", Worker::start(runner, None)?.describe()?);
    let mut json = Json::create(options.json.as_deref())?;
    let is_wanted =
        |name: &str| options.cases.is_empty() || options.cases.iter().any(|c| c == name);

    println!("\nMedians, in ms    1 thread   2 threads   ratio");
    for name in COMPUTE_BOUND.into_iter().filter(|name| is_wanted(name)) {
        let task = Task::Workload(name.into(), Size::Full);
        let pair = [1, 2].map(|threads| (task.clone(), Some(threads)));
        let [(one, _), (two, _)] = in_turn(name, pair, options)?;
        println!("{name:14}{one:>12.3}{two:>12.3}{:>8.2}", one / two);
        json.record(&format!("{name}/1 thread"), runner, one)?;
        json.record(&format!("{name}/2 threads"), runner, two)?;
    }

    println!("\n                 Buffers, MiB      Medians, in ms           Peak resident, MiB");
    println!(
        "                    1x     10x        1x       10x  ratio      1x     10x  slope constant"
    );
    for (stream, name) in Stream::ALL.into_iter().filter(|s| is_wanted(s.1)) {
        let pieces = (usize::from(options.mib) << 20) / stream.piece_bytes();
        let pieces = [pieces, 10 * pieces];
        let pair = pieces.map(|pieces| (Task::Stream(stream, pieces), None));
        let [(small, low), (large, high)] = in_turn(name, pair, options)?;
        let [few, many] = pieces.map(|pieces| (pieces * stream.piece_bytes()) as f64 / MIB);
        print!("{name:14}{few:>8.0}{many:>8.0}{small:>10.2}{large:>10.2}");
        print!("{:>7.2}", large / small);
        if let Some((low, high)) = low.zip(high) {
            let slope = (high - low) / (many - few);
            print!(
                "{low:>8.0}{high:>8.0}{slope:>7.3}{:>9.0}",
                low - slope * few
            );
        }
        println!();
        json.record(&format!("{name}/1x"), runner, small)?;
        json.record(&format!("{name}/10x"), runner, large)?;
    }
    Ok(())
}

/// The median time and the peak MiB of two tasks, each with its number of threads, that take turns.
fn in_turn(
    name: &str,
    pair: [(Task, Option<usize>); 2],
    options: &Options,
) -> Result<[(f64, Option<f64>); 2]> {
    let failed = |error| format!("{name} on {}: {error}", options.runner);
    let mut workers = Vec::new();
    progress(&format!("{name}: verifying"));
    for (task, threads) in pair {
        let mut worker = Worker::start(&options.runner, threads)?;
        worker.load(task).map_err(failed)?;
        workers.push(worker);
    }
    let mut times = [Vec::new(), Vec::new()];
    for round in 1..=options.launches {
        progress(&format!("{name}: round {round} of {}", options.launches));
        for (worker, times) in zip(&mut workers, &mut times) {
            times.extend(worker.turn(1).map_err(failed)?);
        }
    }
    progress("");
    let mut peak = |i: usize| Result::Ok(workers[i].peak_memory()?.map(|b| b as f64 / MIB));
    let [first, second] = times.map(median);
    Ok([(first, peak(0)?), (second, peak(1)?)])
}
