//! What the runtime does beyond running kernels: batches, pools, failures of the device, profiles and dumps.
//!
//! Each test opens a device of its own. Without an adapter the tests are ignored.

mod failures;
mod memory;
mod observing;
mod queue;

use std::process::ExitCode;

use lanework_client::{Device, Error, Result};
use lanework_lang::{Item, kernel};
use lanework_wgpu::{Inspector, Restrictions};
use libtest_mimic::{Arguments, Trial};

type Test = (&'static str, fn() -> Result<()>);

/// Lists a module's tests by their names.
macro_rules! tests {
    ($($name:ident),* $(,)?) => {
        pub const TESTS: &[crate::Test] = &[$((concat!(module_path!(), "::", stringify!($name)), $name)),*];
    };
}
use tests;

fn main() -> ExitCode {
    if std::env::var_os(observing::CHILD).is_some() {
        observing::child().expect("the child's launch works");
        return ExitCode::SUCCESS;
    }
    let is_absent = match lanework_wgpu::runtime() {
        Err(Error::Unavailable { reason, remedy, .. }) => {
            eprintln!("wgpu: not run: {reason}: {remedy}");
            true
        }
        _ => false,
    };
    let modules = [
        failures::TESTS,
        memory::TESTS,
        observing::TESTS,
        queue::TESTS,
    ];
    let trials = modules.concat().into_iter().map(|(name, test)| {
        let name = name.trim_start_matches("wgpu_runtime::");
        Trial::test(name, move || Ok(test()?)).with_ignored_flag(is_absent)
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}

fn open() -> Result<(Device, Inspector)> {
    open_with(Restrictions::default())
}

fn open_with(restrictions: Restrictions) -> Result<(Device, Inspector)> {
    let runtime = lanework_wgpu::adapters()?[0].open_with(restrictions)?;
    let inspector = runtime.inspector();
    Ok((Device::new(runtime), inspector))
}

#[kernel]
fn add(at: Item, x: &mut [u32], amount: u32) {
    x[at] += amount;
}
