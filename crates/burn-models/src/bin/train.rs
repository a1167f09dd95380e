//! Trains a small convolutional network on pictures that it generates.

use std::io::{Write, stdout};
use std::process::ExitCode;
use std::time::Instant;

use clap::{Parser, value_parser};
use lanework_burn::{Lanework, LaneworkDevice};
use lanework_burn_models::{Batch, Result, SHAPES, Trainer, exit};

/// The steps between two reports.
const REPORT: u64 = 25;

/// Teaches a network to tell five shapes apart, on the device that LANEWORK_DEVICE names.
#[derive(Parser)]
#[command(bin_name = "cargo xtask train")]
struct Options {
    /// Learn from so many batches
    #[arg(long, value_name = "COUNT", default_value_t = 300)]
    steps: u64,

    /// The pictures in each
    #[arg(long, value_name = "COUNT", default_value_t = 64, value_parser = value_parser!(u16).range(1..=4096))]
    batch: u16,
}

fn main() -> ExitCode {
    exit(train(&Options::parse()))
}

fn train(options: &Options) -> Result<()> {
    let device = lanework::device()?;
    eprintln!("device: {device}\nshapes: {}", SHAPES.join(", "));
    let mut trainer = Trainer::<Lanework>::new(&LaneworkDevice::from(device));
    let (unseen, start) = (Batch::generate(500, 0), Instant::now());
    for step in 1..=options.steps {
        let loss = trainer.step(&Batch::generate(options.batch.into(), step))?;
        if step == 1 || step % REPORT == 0 || step == options.steps {
            let right = 100.0 * trainer.accuracy(&unseen)?;
            writeln!(
                stdout(),
                "step {step:4}: loss {loss:.4}, {right:5.1}% of unseen pictures right"
            )?;
        }
    }
    eprintln!(
        "{} steps in {:.2?}, compiling included",
        options.steps,
        start.elapsed()
    );
    Ok(())
}
