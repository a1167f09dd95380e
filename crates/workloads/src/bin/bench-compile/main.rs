//! Times how long kernels of two sizes take to compile, and verifies each against the interpreter.

mod shapes;

use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::{Parser, ValueEnum};
use lanework::ir::Verified;
use lanework::prelude::*;
use lanework::{Arg, CpuOptions, Device, Error, RawLaunch};

use crate::shapes::{ITEMS, Shape};

/// Times compiling kernels of 1,000 and 10,000 operations.
#[derive(Parser)]
#[command(bin_name = "cargo xtask bench compile")]
struct Options {
    /// The kinds of kernel [default: all]
    shapes: Vec<Shape>,
    /// A device to compile for
    #[arg(long = "runner", value_name = "NAME", default_values = ["cranelift", "mlir"])]
    runners: Vec<String>,
    /// The operations in the small kernel; the large one has ten times as many
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = clap::value_parser!(u16).range(1..))]
    operations: u16,
}

fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: &Options) -> Result<(), Box<dyn std::error::Error>> {
    let shapes = if options.shapes.is_empty() {
        Shape::value_variants()
    } else {
        &options.shapes
    };
    let sizes = [1, 10].map(|times| times * usize::from(options.operations));
    let interpreter = lanework::device_named("check")?;
    for runner in &options.runners {
        let device = match open(runner) {
            Err(error @ Error::Unavailable { .. }) => {
                println!("{runner}: not run: {error}");
                continue;
            }
            device => device?,
        };
        // The first kernel also sets the compiler up.
        time(&device, &Shape::Arithmetic.kernel(10))?;
        println!("{runner:<12}{:>9} ops{:>9} ops   ratio", sizes[0], sizes[1]);
        for &shape in shapes {
            let mut times = [Duration::MAX; 2];
            for (size, rounds) in [(0, 3), (1, 1)] {
                for _ in 0..rounds {
                    let kernel = shape.kernel(sizes[size]);
                    let (time, results) = time(&device, &kernel)?;
                    if results != self::time(&interpreter, &kernel)?.1 {
                        return Err(format!("{runner} gives wrong results for {shape:?}").into());
                    }
                    times[size] = time.min(times[size]);
                }
            }
            let [small, large] = times.map(|time| time.as_secs_f64() * 1e3);
            let name = format!("{shape:?}").to_lowercase();
            println!(
                "  {name:<10}{small:>10.1} ms{large:>10.1} ms{:>8.1}",
                large / small
            );
        }
    }
    Ok(())
}

/// The disk cache would spare the compiler its work.
fn open(runner: &str) -> lanework::Result<Device> {
    match runner {
        "cpu" | "mlir" | "cranelift" => CpuOptions::new().no_cache().open_named(runner),
        _ => lanework::device_named(runner),
    }
}

/// The time to a kernel's first result, which is nearly all compiling, and that result.
fn time(device: &Device, kernel: &Verified) -> lanework::Result<(Duration, Vec<u32>)> {
    let words: Vec<_> = (0..2 * ITEMS as u32)
        .map(|i| i.wrapping_mul(0x9e37_79b9))
        .collect();
    let (input, mut output) = (device.upload(&words)?, device.zeros::<u32>(ITEMS)?);
    let start = Instant::now();
    RawLaunch::new(
        kernel,
        [Arg::Write(output.raw_mut()), Arg::Read(input.raw())],
    )
    .launch(&[ITEMS])?;
    let results = output.to_vec()?;
    Ok((start.elapsed(), results))
}
