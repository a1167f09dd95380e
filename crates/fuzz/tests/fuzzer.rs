//! The fuzzer as a program. Its quick run covers every runtime that is present.

use std::fs;
use std::process::Command;

/// The exit code, and all that was printed.
fn fuzz(args: &[&str]) -> (i32, String) {
    fuzz_with(args, None)
}

fn fuzz_with(args: &[&str], setting: Option<(&str, &str)>) -> (i32, String) {
    let folder = tempfile::tempdir().unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_fuzz"))
        .args(args)
        .envs(setting)
        .current_dir(&folder)
        .output()
        .unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), text)
}

fn replay(case: &str) -> (i32, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, case).unwrap();
    fuzz(&["--on", "passes", "--replay", file.path().to_str().unwrap()])
}

const CASE: &str = r#"// Each item numbers its element.
lanework-case 1
range 20
group 8
write u64 [20] step 1 = 0
lanework-ir 1
kernel "number" rank 1 level item
buffer m0 "out" u64 rank 1 contiguous write
body {
  i: u64 = global 0
  first: u64 = const 0
  store m0, i, i
}
"#;

#[test]
fn quick_run_agrees_and_tells_what_it_reached() {
    // OpenCL's compilers are slow, so they get only a few cases.
    let (code, text) = fuzz(&["--cases", "4", "--seed", "2000", "--jobs", "1"]);
    assert_eq!(code, 0, "{text}");
    let without_opencl = Some(("OPENCL_DYLIB_PATH", "/nonexistent"));
    let (code, text) = fuzz_with(&["--cases", "60", "--seed", "1000"], without_opencl);
    assert_eq!(code, 0, "{text}");
    for expected in [
        "ir        60 agree",
        "passes    60 agree",
        " barrier ",
        " gather ",
        " run_start ",
        " unzip ",
    ] {
        assert!(text.contains(expected), "no `{expected}` in {text}");
    }
}

#[test]
fn saved_case_runs_however_its_lines_end() {
    for case in [
        CASE.into(),
        format!("\u{feff}{}", CASE.replace('\n', "\r\n")),
    ] {
        let (code, text) = replay(&case);
        assert!(code == 0 && text.contains("1 agree"), "{text}");
    }
}

#[test]
fn case_with_a_race_has_no_right_result() {
    let (code, text) = replay(&CASE.replace("m0, i, i", "m0, first, i"));
    assert!(code == 2 && text.contains("no right result"), "{text}");
}

#[test]
fn bad_case_is_refused_at_its_line() {
    let (code, text) = replay(&CASE.replace("global 0", "globe 0"));
    assert!(code == 2 && text.contains("line 10: "), "{text}");
}
