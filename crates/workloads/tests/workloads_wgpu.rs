//! Each workload at its small size on the `wgpu` runtime, and its hand-written WGSL on the same adapter.
//!
//! An adapter's floats need not be strict, so results are held to the workloads' tolerances and not to the
//! interpreter's bits. Without an adapter the tests are ignored.

use std::fs;
use std::process::{Command, ExitCode};

use lanework::ir::Scalar;
use lanework::{Device, DeviceKind, Error};
use lanework_workloads::{Case, Job, Size, Wgsl, WgslError, Workload};
use libtest_mimic::{Arguments, Failed, Trial};

fn main() -> ExitCode {
    let arguments = Arguments::from_args();
    let mut trials = vec![Trial::test("bench::compares_with_wgsl", bench)];
    for &workload in Workload::ALL {
        let name = workload.name();
        trials.push(Trial::test(format!("wgpu::{name}"), move || ours(workload)));
        trials.push(Trial::test(format!("wgsl::{name}"), move || {
            theirs(workload)
        }));
    }
    // Any other error is left for the tests to fail with.
    if let Err(Error::Unavailable { reason, remedy, .. }) = device() {
        eprintln!("wgpu: not run: {reason}: {remedy}");
        trials = trials
            .into_iter()
            .map(|trial| trial.with_ignored_flag(true))
            .collect();
    }
    libtest_mimic::run(&arguments, trials).exit_code()
}

fn ours(workload: Workload) -> Result<(), Failed> {
    let (case, device) = (workload.case(Size::Small), device()?);
    match (case.load(&device), lacks_a_type(&device, workload)) {
        (Err(Error::Unsupported { .. }), true) => Ok(()),
        (job, _) => verify(&case, job?),
    }
}

fn theirs(workload: Workload) -> Result<(), Failed> {
    let (case, device) = (workload.case(Size::Small), device()?);
    let job = case.load_wgsl(&Wgsl::beside(device.info())?);
    match (job, lacks_a_type(&device, workload)) {
        (Err(WgslError::Lacks(_)), true) => Ok(()),
        (job, _) => verify(&case, job?),
    }
}

/// `saxpy` at full size has more groups than an axis of a dispatch holds.
fn bench() -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("times.json");
    let output = Command::new(env!("CARGO_BIN_EXE_bench-kernels"))
        .args("saxpy --runner wgpu --runner wgsl --launches 1 --json".split(' '))
        .arg(&path)
        .output()?;
    assert!(output.status.success(), "{output:?}");

    let json = fs::read_to_string(path)?;
    assert_eq!(json.lines().count(), 2, "{json}");
    for (line, runner) in json.lines().zip(["wgpu", "wgsl"]) {
        let start = format!(r#"{{"case": "saxpy", "runner": "{runner}", "ms": "#);
        assert!(line.starts_with(&start), "{line}");
    }
    let (table, device) = (String::from_utf8(output.stdout)?, device()?);
    assert!(table.contains(&device.info().description), "{table}");
    assert!(table.contains("Geometric mean of wgpu/wgsl"), "{table}");
    assert_eq!(
        table.contains("not GPU figures"),
        device.info().kind == DeviceKind::Software,
        "{table}"
    );
    Ok(())
}

fn device() -> lanework::Result<Device> {
    lanework::device_named("wgpu")
}

fn lacks_a_type(device: &Device, workload: Workload) -> bool {
    workload.name() == "mul2" && !device.info().supports(Scalar::F64)
}

fn verify(case: &Case, mut job: Box<dyn Job>) -> Result<(), Failed> {
    job.run()?;
    Ok(case.verify(&job.output()?)?)
}
