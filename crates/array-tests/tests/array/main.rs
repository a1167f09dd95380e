//! Each test of the array library runs on every runtime, as `RUNTIME::MODULE::TEST`. On `check` a race or a read of unwritten
//! memory fails it.

#[macro_use]
mod support;

mod attention;
mod convolution;
mod edges;
mod elementwise;
mod files;
mod functions;
mod fusion;
mod guises;
mod layers;
mod lines;
mod matmul;
mod moving;
mod quantised;
mod randomness;
mod reductions;
mod resampling;
mod scans;
mod sequences;
mod sorting;
mod tuning;
mod views;
mod windows;

use std::process::ExitCode;
use std::sync::{PoisonError, RwLock};

use lanework::Error;
use libtest_mimic::{Arguments, Trial};

use self::support::Test;

/// `LANEWORK_ARRAY_DEVICE` names one device to take their place.
const RUNTIMES: [&str; 5] = ["check", "cranelift", "mlir", "wgpu", "wgpu::modest"];

const MODULES: &[&[Test]] = &[
    edges::TESTS,
    elementwise::TESTS,
    fusion::TESTS,
    reductions::TESTS,
    views::TESTS,
    moving::TESTS,
    randomness::TESTS,
    scans::TESTS,
    sorting::TESTS,
    convolution::TESTS,
    matmul::TESTS,
    quantised::TESTS,
    attention::TESTS,
    layers::TESTS,
    windows::TESTS,
    resampling::TESTS,
    sequences::TESTS,
    files::TESTS,
    functions::TESTS,
    tuning::TESTS,
];

/// The modules whose tests take a profile or call `sync`, which see all the work on a device.
const ALONE: &[&str] = &["::fusion::"];
static TURNS: RwLock<()> = RwLock::new(());

/// The modules that run once more, as `wgpu::modest`, without subgroups and 64-bit types. Others do so within their tests.
const MODEST: &[&str] = &[
    "::attention::",
    "::convolution::",
    "::elementwise::",
    "::layers::",
    "::matmul::",
    "::quantised::",
    "::resampling::",
    "::sequences::",
    "::windows::",
];

fn main() -> ExitCode {
    let mut trials = Vec::new();
    let named = std::env::var("LANEWORK_ARRAY_DEVICE").ok();
    for runtime in named
        .as_deref()
        .map_or(RUNTIMES.to_vec(), |name| vec![name])
    {
        let device = match runtime {
            "wgpu::modest" => {
                lanework::device_named("wgpu").and_then(|whole| guises::modest(&whole.info().name))
            }
            _ => lanework::device_named(runtime),
        };
        // Any other error is left for the tests to fail with.
        let is_absent = matches!(device, Err(Error::Unavailable { .. }));
        if let (true, Err(error)) = (is_absent, &device) {
            eprintln!("{runtime}: not run: {error}");
        }
        for &(path, test) in MODULES.iter().copied().flatten() {
            if runtime == "wgpu::modest" && !MODEST.iter().any(|module| path.contains(module)) {
                continue;
            }
            let (name, device) = (path.replacen("array", runtime, 1), device.clone());
            let is_alone = ALONE.iter().any(|module| path.contains(module));
            let trial = Trial::test(name, move || {
                let _alone =
                    is_alone.then(|| TURNS.write().unwrap_or_else(PoisonError::into_inner));
                let _together =
                    (!is_alone).then(|| TURNS.read().unwrap_or_else(PoisonError::into_inner));
                Ok(test(&device?)?)
            });
            trials.push(trial.with_ignored_flag(is_absent));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
