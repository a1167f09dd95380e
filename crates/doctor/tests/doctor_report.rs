//! What the program prints, and its exit status.

use std::process::Command;

fn doctor(args: &[&str], settings: &[(&str, &str)]) -> (Option<i32>, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_doctor"))
        .args(args)
        .envs(settings.iter().copied())
        .output()
        .unwrap();
    let printed = [output.stdout, output.stderr].concat();
    (output.status.code(), String::from_utf8(printed).unwrap())
}

#[test]
fn every_working_device_is_tried() {
    let (status, printed) = doctor(&[], &[("LANEWORK_DEVICE", "check")]);
    assert_eq!(status, Some(0), "{printed}");
    let working = printed.matches(": working (").count();
    assert!(working >= 2, "{printed}");
    assert_eq!(printed.matches(": correct\n").count(), working, "{printed}");
    let last = "A program gets check, because LANEWORK_DEVICE asks for `check`\n";
    assert!(printed.contains(last), "{printed}");
}

#[cfg(target_os = "linux")]
#[test]
fn a_missing_driver_is_reported_and_is_no_failure() {
    let settings = [
        ("LANEWORK_DEVICE", "auto"),
        ("VK_DRIVER_FILES", "/no/driver.json"),
        ("VK_ICD_FILENAMES", "/no/driver.json"),
        ("OPENCL_DYLIB_PATH", "/no/loader.so"),
        ("CUDA_VISIBLE_DEVICES", ""),
    ];
    let (status, printed) = doctor(&[], &settings);
    assert_eq!(status, Some(0), "{printed}");
    for runtime in ["cuda", "wgpu", "opencl"] {
        let heading = format!("{runtime}: not working");
        let entry = printed.lines().skip_while(|line| *line != heading);
        let labels = entry
            .skip(1)
            .take(2)
            .map(|row| row.split_whitespace().next());
        assert!(labels.eq([Some("reason"), Some("remedy")]), "{printed}");
    }
    for expected in ["Vulkan", "there is no working GPU"] {
        assert!(printed.contains(expected), "{printed}");
    }
}

#[test]
fn a_bad_setting_or_argument_is_a_failure() {
    let (status, printed) = doctor(&[], &[("LANEWORK_DEVICE", "abacus")]);
    assert_eq!(status, Some(1), "{printed}");
    assert!(printed.contains("no device named \"abacus\""), "{printed}");
    assert_eq!(doctor(&["--fix"], &[]).0, Some(2));
    assert_eq!(doctor(&["--help"], &[]).0, Some(0));
}
