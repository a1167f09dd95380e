//! Verifies and times the array library, in turn with the best that a user has otherwise.

mod case;
mod gpt2;
mod matmul;
mod openblas;
mod rayon_loops;

use std::iter::zip;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use clap::builder::PossibleValuesParser;
use lanework_workloads::JobResult as Result;
use lanework_workloads::harness::{self, Json, median, progress};

use self::case::Case;

const CASES: &[&[Case]] = &[matmul::CASES, rayon_loops::CASES, gpt2::CASES];

/// Verifies and times the array library.
#[derive(Parser)]
#[command(bin_name = "cargo xtask bench array")]
struct Options {
    /// Take turns with OpenBLAS, Rayon and PyTorch, which `--install` installs first
    #[arg(long)]
    peers: bool,

    /// Write each verified result to FILE, as a line of JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,

    /// The device
    #[arg(long, value_name = "NAME", value_parser = ["mlir", "cranelift", "wgpu"])]
    #[arg(default_value = if cfg!(feature = "mlir") { "mlir" } else { "cranelift" })]
    runner: String,

    /// Take the median of so many turns
    #[arg(long, value_name = "COUNT", default_value_t = 11, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,

    /// Time only these
    #[arg(value_name = "CASE", value_parser = PossibleValuesParser::new(cases().map(|case| case.name)))]
    cases: Vec<String>,
}

fn cases() -> impl Iterator<Item = &'static Case> {
    CASES.iter().copied().flatten()
}

fn main() -> ExitCode {
    harness::main(|| match openblas::request() {
        Some(sizes) => openblas::serve(&sizes),
        None => bench(&Options::parse()),
    })
}

fn bench(options: &Options) -> Result<()> {
    let (runner, device) = (&*options.runner, lanework::device_named(&options.runner)?);
    let mut json = Json::create(options.json.as_deref())?;
    println!(
        "{}\n{runner}: {}\n",
        harness::cpu(),
        device.info().description
    );
    let peer_columns = if options.peers {
        "        peer  peer/ours"
    } else {
        ""
    };
    println!("Medians, in ms{runner:>12}{peer_columns}");
    let is_wanted = |case: &&Case| {
        options.cases.is_empty() || options.cases.iter().any(|name| name == case.name)
    };
    let mut failures = Vec::new();
    for case in cases().filter(is_wanted) {
        let (medians, peer) = match measure(case, &device, options) {
            Ok(measured) => measured,
            Err(error) => {
                progress("");
                failures.push(format!("{}: {error}", case.name));
                continue;
            }
        };
        print!("{:14}", case.name);
        for (runner, &ms) in zip([runner, "peer"], &medians) {
            print!("{ms:>12.3}");
            json.record(case.name, runner, ms)?;
        }
        match medians[..] {
            [ours, theirs] => println!("{:>11.2}  {peer}", theirs / ours),
            _ => println!(),
        }
    }
    match failures.is_empty() {
        true => Ok(()),
        false => Err(failures.join("\nerror: ").into()),
    }
}

/// Our median and perhaps the peer's, and what that is.
fn measure(
    case: &Case,
    device: &lanework::Device,
    options: &Options,
) -> Result<(Vec<f64>, String)> {
    progress(&format!("{}: verifying", case.name));
    let (mut turns, mut description) = (vec![(case.ours)(device)?], String::new());
    if options.peers {
        let peer = (case.peer)()?;
        turns.push(peer.turn);
        description = peer.description;
    }
    let mut times = vec![Vec::new(); turns.len()];
    for round in 1..=options.rounds {
        progress(&format!(
            "{}: round {round} of {}",
            case.name, options.rounds
        ));
        for (turn, times) in zip(&mut turns, &mut times) {
            times.push(turn()?);
        }
    }
    progress("");
    Ok((times.into_iter().map(median).collect(), description))
}
