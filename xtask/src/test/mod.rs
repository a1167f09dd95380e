//! Runs the workspace's tests, and sums them up.

mod matrix;
mod needs;
mod tally;

use std::fs;
use std::io::{BufRead, BufReader, Write, stdout};
use std::process::{Command, ExitCode, Stdio};

use xshell::Shell;

use self::matrix::Matrix;
use self::needs::Needs;
use self::tally::Tally;
use crate::cargo::cargo;
use crate::{Result, mpi, nvrtc, opencl, vulkan};

/// The columns of the conformance suite.
pub const RUNTIMES: [&str; 6] = ["check", "cranelift", "mlir", "wgpu", "opencl", "cuda"];

/// What to run.
pub struct Options<'a> {
    /// Whether to install what is missing.
    pub install: bool,
    /// The one column to run, instead of everything.
    pub backend: Option<&'a str>,
    /// Whether a runtime or a test that does not run is a failure.
    pub require_all: bool,
}

/// Does only what `--install` does before the tests.
pub fn install() -> Result<ExitCode> {
    Needs::of(&Shell::new()?, &RUNTIMES, true).map(|_| ExitCode::SUCCESS)
}

pub fn run(options: &Options<'_>) -> Result<ExitCode> {
    let shell = Shell::new()?;
    let runtimes = options.backend.map_or(RUNTIMES.to_vec(), |name| vec![name]);
    let Needs {
        found,
        mpi,
        device,
        driver,
    } = Needs::of(&shell, &runtimes, options.install)?;
    let llvm = found.as_ref().and_then(|found| found.as_ref().ok());

    let folder = shell.create_temp_dir()?;
    let report = folder.path().join("matrix.jsonl");
    let mut command = cargo("test", llvm);
    command.args(mpi.iter().flatten().flat_map(mpi::Mpi::arguments));
    command.args(["--workspace", "--no-fail-fast"]);
    command.envs(device.iter().flat_map(vulkan::TestDevice::environment));
    command.envs(driver.iter().flat_map(opencl::TestDriver::environment));
    command.envs(nvrtc::environment());
    // Tests choose their own devices.
    command
        .env("LANEWORK_MATRIX_REPORT", &report)
        .env_remove("LANEWORK_DEVICE");
    if let Some(name) = options.backend {
        command.args((name == "cuda").then_some("--test=cuda"));
        command.args(["--test", "conformance", "--", &format!("{name}::")]);
    }
    let (mut tally, succeeded) = count(&mut command)?;

    let mut matrix = Matrix::new(&runtimes, &fs::read_to_string(report).unwrap_or_default());
    if let Some(Err(missing)) = &found {
        matrix.explain("mlir", &format!("{}: {}", missing.reason, missing.remedy));
    }
    if let Some(nvrtc) = tally.nvrtc.take() {
        // Few machines have a GPU, so it is enough that the kernels compile. The tests of that count if they are ignored.
        matrix.stand_in("cuda", &nvrtc);
        tally.ignored.retain(|name| !name.starts_with("cuda::"));
    }
    let failures = tally.failures(succeeded && matrix.is_complete());
    let not_run = matrix.not_run();
    let is_required = options.require_all || options.backend.is_some();
    println!("\n{matrix}");
    if let Some(first) = tally.ignored.first() {
        let count = tally.ignored.len();
        println!("{count} tests were not run, such as {first}. Their output above says why.");
    }
    if device.is_none() && runtimes.contains(&"wgpu") && !tally.ignored.is_empty() {
        println!("The test device is not installed: {}.", vulkan::REMEDY);
    }
    let unmet = is_required && !(not_run.is_empty() && tally.ignored.is_empty());
    if unmet {
        let what = match not_run.is_empty() {
            true => format!("{} tests", tally.ignored.len()),
            false => not_run.join(", "),
        };
        println!("Required, but not run: {what}.");
    }
    // The test harness knows neither refusals nor the bugs of drivers, and counts them as passed.
    let passed = tally.passed.saturating_sub(matrix.expected());
    println!("{passed} passed, {failures} failed");
    Ok(ExitCode::from(u8::from(failures > 0 || unmet)))
}

/// Runs `cargo test`, passing its output on. Gives the totals, and whether Cargo succeeded.
fn count(command: &mut Command) -> Result<(Tally, bool)> {
    let mut child = command.stdout(Stdio::piped()).spawn()?;
    let output = child.stdout.take().expect("the output is piped");
    let mut tally = Tally::default();
    for line in BufReader::new(output).split(b'\n') {
        let line = line?;
        let line = String::from_utf8_lossy(&line);
        writeln!(stdout(), "{line}")?;
        tally.read(&line);
    }
    Ok((tally, child.wait()?.success()))
}
