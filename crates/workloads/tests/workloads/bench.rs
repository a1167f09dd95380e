//! The `bench-kernels` program, as a user with no Vulkan driver runs it.

use std::fs;
use std::process::{Command, Output};

#[test]
fn writes_a_line_of_json_for_each_result() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("times.json");
    let output = bench(&["mul2", "--json", path.to_str().unwrap()]);
    assert!(output.status.success(), "{output:?}");

    let json = fs::read_to_string(path).unwrap();
    let runners = if cfg!(feature = "mlir") {
        &["mlir", "cranelift"][..]
    } else {
        &["cranelift"]
    };
    assert_eq!(json.lines().count(), runners.len(), "{json}");
    for (line, runner) in json.lines().zip(runners) {
        let start = format!(r#"{{"case": "mul2", "runner": "{runner}", "ms": "#);
        let ms = line
            .strip_prefix(&start)
            .and_then(|rest| rest.strip_suffix('}'));
        assert!(ms.is_some_and(|ms| ms.parse::<f64>().is_ok()), "{line}");
    }
    let table = String::from_utf8(output.stdout).unwrap();
    assert_eq!(
        table.contains("mlir: not run"),
        !cfg!(feature = "mlir"),
        "{table}"
    );
}

#[test]
fn unknown_names_list_the_valid_ones() {
    assert!(failure(&["matmul"]).contains("mul2, saxpy, gelu"));
    assert!(failure(&["--runner", "gpu"]).contains("mlir, cranelift"));
}

#[test]
fn an_unwritable_report_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("missing/times.json");
    assert!(failure(&["--json", path.to_str().unwrap()]).contains("cannot write"));
}

#[cfg(target_os = "linux")]
#[test]
fn without_a_driver_nothing_is_timed_on_wgpu() {
    for runner in ["wgpu", "wgsl"] {
        let complaint = failure(&["--runner", runner]);
        assert!(
            complaint.contains(&format!("{runner}: not run")),
            "{complaint}"
        );
    }
}

#[cfg(not(feature = "mlir"))]
#[test]
fn asking_for_an_absent_runner_is_an_error() {
    assert!(failure(&["--runner", "mlir"]).contains("mlir: not run"));
}

fn bench(args: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_bench-kernels"))
        .args(args)
        .env("VK_DRIVER_FILES", "/nonexistent")
        .env("VK_ICD_FILENAMES", "/nonexistent")
        .output()
        .unwrap()
}

fn failure(args: &[&str]) -> String {
    let output = bench(args);
    assert!(!output.status.success(), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}
