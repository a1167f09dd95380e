//! One program under each setting, in a process of its own.

use std::env;
use std::process::Command;

use lanework::Result;
use lanework::prelude::*;

#[kernel]
fn roots(at: Item, out: &mut [f32], step: usize) {
    out[at.index() / step] = (0.5 - at.index() as f32).sqrt();
}

/// The test below runs this one again, and reads what it prints.
#[test]
fn a_program_with_three_mistakes() {
    let program = |range: usize, step: usize| -> Result<Vec<f32>> {
        let mut out = lanework::device()?.unwritten::<f32>(2)?;
        roots(&mut out, step).launch(range)?;
        out.to_vec()
    };
    for (range, step) in [(1, 1), (2, 2), (2, 1)] {
        match program(range, step) {
            Ok(out) => assert_eq!(out.len(), 2),
            Err(error) => println!("found: {error}"),
        }
    }
}

#[test]
fn the_environment_chooses_the_checks() {
    let messages = ["never written", "has a race", "made a NaN", "cannot be"];
    for (device, checks, expected) in [
        ("check", "", [true, true, false, false]),
        ("check", "nans", [true, false, true, false]),
        ("check", "no-unwritten", [false, true, false, false]),
        ("check", "no-races", [true, false, false, false]),
        ("check", "everything", [false, false, false, true]),
        ("interpreter", "nans", [false; 4]),
    ] {
        let output = Command::new(env::current_exe().unwrap())
            .args(["a_program_with_three_mistakes", "--nocapture"])
            .envs([("LANEWORK_DEVICE", device), ("LANEWORK_CHECK", checks)])
            .output()
            .unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(printed.contains(" 1 passed"), "{printed}");
        let found = messages.map(|message| printed.contains(message));
        assert_eq!(found, expected, "{device} with {checks:?}: {printed}");
    }
}
