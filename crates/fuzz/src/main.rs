//! The fuzzer: random kernels on every pass and runtime, held to the interpreter on their source IR.
//!
//! Cases run in worker processes, so that a crash or a hang is a finding like any other, and can be shrunk.

mod campaign;
mod coverage;
mod subject;
mod supervisor;
mod worker;

use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use crate::subject::Subject;

type Result<T, E = Box<dyn std::error::Error + Send + Sync>> = std::result::Result<T, E>;

/// Compares every pass and runtime with the interpreter on random kernels, and shrinks what differs.
#[derive(Parser)]
#[command(bin_name = "cargo xtask fuzz")]
struct Options {
    /// How many kernels to generate
    #[arg(long, default_value = "1000", value_name = "N")]
    cases: NonZero<u64>,
    /// The seed of the first kernel; the next has the next
    #[arg(long, default_value_t = 0, value_name = "S")]
    seed: u64,
    /// What to test, which must then be able to run [default: all that can]
    #[arg(
        long,
        value_delimiter = ',',
        ignore_case = true,
        value_name = "SUBJECT"
    )]
    on: Vec<Subject>,
    /// Runs a saved case instead, as the case of the seed
    #[arg(long, value_name = "FILE", conflicts_with = "cases")]
    replay: Option<PathBuf>,
    /// The folder for shrunk cases
    #[arg(long, default_value = "fuzz-failures", value_name = "FOLDER")]
    out: PathBuf,
    /// Stops after so many mismatches
    #[arg(long, default_value = "1", value_name = "N")]
    failures: NonZero<usize>,
    /// After so long, a case is saved as small as it has become
    #[arg(long, default_value_t = 300, value_name = "SECONDS")]
    shrink: u64,
    /// How many cases run at once [default: one for each core]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    #[arg(long, hide = true)]
    worker: bool,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let outcome = match options.worker {
        true => worker::serve().map(|()| true),
        false => campaign::run(&options),
    };
    match outcome {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}
