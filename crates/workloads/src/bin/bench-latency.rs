//! Times a tiny launch, and a process's first result, on the device `cpu` and on its peers.

use std::iter::{once, zip};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, value_parser};
use lanework_workloads::JobResult as Result;
use lanework_workloads::harness::{self, Json, PEERS, Task, Worker, median, progress};

/// The tiny launches that are timed in each round.
const LAUNCHES: usize = 1000;

const SPANS: &str = "\
launch:       saxpy on one group of 256 items, and the wait for it.
first_result: in a new process with empty caches and an open device, uploading 7 rows of 203 floats,
              compiling softmax, running it and reading the result.
opening:      loading the runtime and opening the device, just before that.";

/// Times a tiny launch and the wait for it, and compiling and running a kernel with cold caches.
#[derive(Parser)]
#[command(bin_name = "cargo xtask bench latency", after_help = SPANS)]
struct Options {
    /// Also time Intel's OpenCL runtime and PoCL, which `--install` installs first
    #[arg(long)]
    peers: bool,

    /// Write each verified result to FILE, as a line of JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,

    /// Give each runner so many turns
    #[arg(long, value_name = "COUNT", default_value_t = 11, value_parser = value_parser!(u16).range(1..))]
    rounds: u16,
}

fn main() -> ExitCode {
    harness::main(|| bench(&Options::parse()))
}

fn bench(options: &Options) -> Result<()> {
    let peers = PEERS.into_iter().filter(|_| options.peers);
    let runners: Vec<_> = once("cpu").chain(peers).collect();
    let mut workers = Vec::new();
    println!("{}", harness::cpu());
    for runner in &runners {
        let mut worker = Worker::start(runner, None)?;
        println!("{runner}: {}", on(runner, worker.describe())?);
        on(runner, worker.load(Task::Tiny))?;
        workers.push(worker);
    }
    let mut json = Json::create(options.json.as_deref())?;

    let [mut launch, mut first, mut opening] = [(); 3].map(|()| vec![Vec::new(); runners.len()]);
    for round in 1..=options.rounds {
        progress(&format!("round {round} of {}", options.rounds));
        for (i, runner) in runners.iter().enumerate() {
            launch[i].extend(on(runner, workers[i].turn(LAUNCHES))?);
            let times = on(runner, Worker::start(runner, None)?.first_result())?;
            first[i].push(times.result);
            opening[i].push(times.opening);
        }
    }
    progress("");

    print!("\n{:14}", "Medians, in ms");
    runners.iter().for_each(|runner| print!("{runner:>13}"));
    println!("{}", if options.peers { "   peer/cpu" } else { "" });
    for (case, times) in [("launch", launch), ("first_result", first)] {
        for (runner, ms) in zip(&runners, print_row(case, times)) {
            json.record(case, runner, ms)?;
        }
    }
    print_row("opening", opening);
    println!("\n{SPANS}");
    Ok(())
}

/// Prints and gives each runner's median. The ratio is of the quicker peer to the first runner.
fn print_row(case: &str, times: Vec<Vec<f64>>) -> Vec<f64> {
    let medians: Vec<_> = times.into_iter().map(median).collect();
    print!("{case:14}");
    medians.iter().for_each(|ms| print!("{ms:>13.6}"));
    match medians[1..].iter().copied().reduce(f64::min) {
        Some(peer) => println!("{:>11.1}", peer / medians[0]),
        None => println!(),
    }
    medians
}

fn on<T>(runner: &str, result: Result<T>) -> Result<T> {
    result.map_err(|error| format!("{runner}: {error}").into())
}
