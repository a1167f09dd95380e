//! Choosing a device, by name and by the environment.

use std::env;
use std::process::Command;

use lanework::prelude::*;
use lanework::{Error, device_named};

#[kernel]
fn squares(at: Item, out: &mut [usize]) {
    out[at] = at.index() * at.index();
}

/// The tests below run this one again, in a process of its own, and read what it prints.
#[test]
fn the_process_has_one_device() {
    let chosen = lanework::device();
    assert_eq!(
        chosen,
        device_named(&env::var("LANEWORK_DEVICE").unwrap_or_default())
    );
    match chosen {
        Ok(device) => {
            let mut out = device.zeros::<usize>(50_000).unwrap();
            squares(&mut out).launch_over_output().unwrap();
            assert!(
                out.to_vec()
                    .unwrap()
                    .into_iter()
                    .eq((0..50_000).map(|n| n * n))
            );
            println!("chose {device}");
        }
        Err(error) => println!("failed: {error}"),
    }
}

fn assert_prints(settings: &[(&str, &str)], expected: &str) {
    let output = Command::new(env::current_exe().unwrap())
        .args(["--exact", "the_process_has_one_device", "--nocapture"])
        .env_remove("LANEWORK_DEVICE")
        .env_remove("LANEWORK_THREADS")
        .envs(settings.iter().copied())
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(printed.contains(expected), "{settings:?} gave {printed}");
}

#[test]
fn the_environment_names_the_device() {
    let best = if cfg!(feature = "mlir") {
        "chose mlir"
    } else {
        "chose cranelift"
    };
    assert_prints(&[], best);
    for (name, expected) in [
        (" ", best),
        ("CPU", best),
        (" Cranelift\n", "chose cranelift"),
        ("check", "chose check"),
        (
            "gpu",
            "failed: there is no device named \"gpu\"\n  use one of: cpu, mlir, cranelift, check",
        ),
    ] {
        assert_prints(&[("LANEWORK_DEVICE", name)], expected);
    }
}

#[test]
fn the_environment_sets_the_threads() {
    assert_prints(&[("LANEWORK_THREADS", "1")], ", 1 thread\n");
    assert_prints(&[("LANEWORK_THREADS", "7")], ", 7 threads\n");
    assert_prints(
        &[("LANEWORK_THREADS", "many")],
        "failed: LANEWORK_THREADS cannot be \"many\"",
    );
}

#[test]
fn mlir_is_there_only_with_its_feature() {
    match device_named("mlir") {
        Ok(device) => assert_eq!(
            (&*device.info().runtime, cfg!(feature = "mlir")),
            ("mlir", true)
        ),
        Err(Error::Unavailable { remedy, .. }) if !cfg!(feature = "mlir") => {
            assert!(remedy.contains("mlir"), "{remedy}")
        }
        Err(other) => panic!("{other}"),
    }
}
