//! Each test holds the backend to `burn-ndarray` on every runtime, as `RUNTIME::MODULE::TEST`.
//!
//! Compiling kernels is what takes the time, so types and layouts take turns: see [`support::Target::sweep`].
//! `LANEWORK_BURN_THOROUGH=1` runs every pair of them.

#[macro_use]
mod support;

mod activations;
mod backend;
mod bools;
mod compiling;
mod floats;
mod fusion;
mod gradients;
mod indexing;
mod integers;
mod mistakes;
mod models;
mod modules;
mod moving;
mod quantised;
mod randomness;
mod reductions;
mod schemes;
mod sorting;
mod unpacking;

use std::process::ExitCode;
use std::sync::{PoisonError, RwLock};

use lanework::Error;
use lanework_burn::LaneworkDevice;
use libtest_mimic::{Arguments, Trial};

use self::support::{Target, Test};

/// `LANEWORK_BURN_DEVICE` names one device to take their place.
const RUNTIMES: [&str; 3] = ["cranelift", "mlir", "wgpu"];

const MODULES: &[&[Test]] = &[
    activations::TESTS,
    backend::TESTS,
    bools::TESTS,
    floats::TESTS,
    fusion::TESTS,
    gradients::TESTS,
    indexing::TESTS,
    integers::TESTS,
    mistakes::TESTS,
    models::TESTS,
    modules::convolutions::TESTS,
    modules::layers::TESTS,
    modules::pooling::TESTS,
    modules::resampling::TESTS,
    modules::sequences::TESTS,
    moving::TESTS,
    quantised::TESTS,
    randomness::TESTS,
    reductions::TESTS,
    schemes::TESTS,
    sorting::TESTS,
    unpacking::TESTS,
];

/// The modules whose tests see all the work on a device: they take a profile, call `sync` or set a seed.
const ALONE: &[&str] = &[
    "::backend::",
    "::compiling::",
    "::fusion::",
    "::randomness::",
    "::unpacking::",
];
static TURNS: RwLock<()> = RwLock::new(());

fn main() -> ExitCode {
    let named = std::env::var("LANEWORK_BURN_DEVICE").ok();
    let runtimes = named
        .as_deref()
        .map_or(RUNTIMES.to_vec(), |name| vec![name]);
    let trials = runtimes.into_iter().flat_map(trials).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn trials(runtime: &str) -> Vec<Trial> {
    let device = LaneworkDevice::named(runtime);
    let is_absent = matches!(device, Err(Error::Unavailable { .. }));
    if let (true, Err(error)) = (is_absent, &device) {
        eprintln!("{runtime}: not run: {error}");
    }
    let trial = |&(path, test): &Test| {
        let device = device.clone();
        let run = move || {
            let target = Target::new(device?);
            if ALONE.iter().any(|module| path.contains(module)) {
                let _turn = TURNS.write().unwrap_or_else(PoisonError::into_inner);
                test(&target);
            } else {
                let _turn = TURNS.read().unwrap_or_else(PoisonError::into_inner);
                test(&target);
            }
            Ok(())
        };
        Trial::test(path.replacen("burn", runtime, 1), run).with_ignored_flag(is_absent)
    };
    // A GPU's profile does not tell what was compiled, and the CPU's compilers are given the same kernels.
    let once = (runtime == "cranelift").then_some(compiling::TESTS);
    let modules = MODULES.iter().copied().chain(once);
    modules.flatten().map(trial).collect()
}
