//! What the benchmark programs share: how a job is timed, child processes, and the output.

mod peer;
mod stream;
mod turn;
mod worker;

use std::fs::{self, File};
use std::io::{IsTerminal, Write, stderr};
use std::path::Path;
use std::process::ExitCode;
use std::{env, thread};

pub use self::peer::{PEERS, installation};
pub use self::stream::Stream;
pub use self::turn::{timed, turn};
pub use self::worker::{FirstResult, Task, Worker};
use crate::JobResult as Result;

/// Runs a benchmark program, unless this process was started as one of its [`Worker`]s.
pub fn main(bench: impl FnOnce() -> Result<()>) -> ExitCode {
    let args: Vec<_> = env::args_os().skip(1).collect();
    let result = match &args[..] {
        [flag, runner] if flag == worker::FLAG => worker::serve(&runner.to_string_lossy()),
        _ => bench(),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            progress("");
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

/// The file of `--json`, if there is one: a line for each verified result.
pub struct Json(Option<File>);

impl Json {
    /// Makes the file empty.
    pub fn create(path: Option<&Path>) -> Result<Self> {
        let create = |path: &Path| {
            File::create(path).map_err(|error| format!("cannot write {}: {error}", path.display()))
        };
        Ok(Self(path.map(create).transpose()?))
    }

    /// Adds a line, with the time to the nanosecond.
    pub fn record(&mut self, case: &str, runner: &str, ms: f64) -> Result<()> {
        if let Some(file) = &mut self.0 {
            writeln!(
                file,
                r#"{{"case": "{case}", "runner": "{runner}", "ms": {ms:.6}}}"#
            )?;
        }
        Ok(())
    }
}

/// On a terminal, replaces the line that says what is going on. An empty text removes it.
pub fn progress(text: &str) {
    if stderr().is_terminal() {
        eprint!("\r\x1b[K{text}");
    }
}

/// The middle one of some times, or the greater of the two in the middle.
pub fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// The geometric mean, unless there are no ratios.
pub fn geometric_mean(ratios: impl IntoIterator<Item = f64>) -> Option<f64> {
    let logarithms = Vec::from_iter(ratios.into_iter().map(f64::ln));
    let count = logarithms.len();
    (count > 0).then(|| (logarithms.iter().sum::<f64>() / count as f64).exp())
}

/// The number of cores that this process may use.
pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// The CPU's name, where Linux gives it, and its cores.
pub fn cpu() -> String {
    let name = field("/proc/cpuinfo", "model name").unwrap_or_else(|| env::consts::ARCH.into());
    format!("{name}, {} cores", cores())
}

/// The value on the first line of a file that reads `name: value`.
fn field(path: &str, name: &str) -> Option<String> {
    let text = fs::read_to_string(path).ok()?;
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    let (_, value) = fields.find(|(key, _)| key.trim() == name)?;
    Some(value.trim().into())
}
