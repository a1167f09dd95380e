//! Puts devices through the long runs of the conformance crate, and fails on a wrong answer or on memory that grows.

mod memory;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::time::{Duration, Instant};
use std::{env, thread};

use lanework::{Device, Result};
use lanework_conformance::Stress;

use crate::memory::Trend;

const USAGE: &str = "\
Usage: stress [DEVICE]...

Runs many threads, launches and faults on these devices, or on all that work.
The exit status is 1 if an answer is wrong or memory grows.";

fn main() -> ExitCode {
    let names: Vec<String> = (env::args_os().skip(1))
        .map(|name| name.to_string_lossy().into())
        .collect();
    if names.iter().any(|name| name == "--help" || name == "-h") {
        println!("{USAGE}");
        return ExitCode::SUCCESS;
    }
    let devices = match devices(names) {
        Ok(devices) => devices,
        Err(error) => {
            eprintln!("error: {error}\n\n{USAGE}");
            return ExitCode::from(2);
        }
    };
    let mut all_pass = true;
    for (name, device) in devices {
        println!("{name}: {}", device.info().description);
        if device.info().runtime == "cpu" {
            warm_up(&device);
        }
        for stress in Stress::ALL {
            all_pass &= passes(&device, &stress);
        }
    }
    ExitCode::from(u8::from(!all_pass))
}

fn devices(names: Vec<String>) -> Result<Vec<(String, Device)>> {
    if names.is_empty() {
        let own = |(name, device): (&str, &Device)| (name.into(), device.clone());
        return Ok(lanework::devices().working().map(own).collect());
    }
    let open = |name: String| lanework::device_named(&name).map(|device| (name, device));
    names.into_iter().map(open).collect()
}

/// Lets a device with tiers compile its best code, which takes memory once and would look like growth.
fn warm_up(device: &Device) {
    for stress in Stress::ALL {
        // The run that is measured reports what goes wrong.
        let run = || stress.run(device, stress.rounds, || {});
        let _ = catch_unwind(AssertUnwindSafe(run));
    }
    thread::sleep(Duration::from_secs(1));
}

fn passes(device: &Device, stress: &Stress) -> bool {
    let (mut heap, mut resident) = (Trend::new(64 << 10), Trend::new(8 << 20));
    let measure = || {
        heap.note(Some(memory::heap()));
        resident.note(memory::resident());
    };
    let start = Instant::now();
    let run = || stress.run(device, stress.rounds, measure);
    let problem = match catch_unwind(AssertUnwindSafe(run)) {
        Ok(Ok(())) => (heap.grows() || resident.grows()).then(|| "memory grows".into()),
        Ok(Err(error)) => Some(error.to_string()),
        Err(_) => Some("a wrong answer".into()),
    };
    println!(
        "  {:>6} {:<40} {:>5.1} s   heap {heap}   resident {resident}   {}",
        stress.rounds,
        stress.name,
        start.elapsed().as_secs_f64(),
        problem
            .as_ref()
            .map_or("ok".into(), |problem| format!("FAILED: {problem}")),
    );
    problem.is_none()
}
