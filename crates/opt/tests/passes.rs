//! Pins what the passes make of small kernels.
//!
//! `passes/PASS-CASE.ir` is lowered for 128-bit vectors, and the IR after `PASS` is compared with
//! `passes/PASS-CASE.out`. Run with `UPDATE_EXPECT=1` to refresh those. Whether the IR *means* the right
//! thing is the conformance suite's business.

use std::path::Path;

use lanework_ir::{Kernel, parse, verify};
use lanework_opt::{Specialisation, Target, lower_observed};

fn after_pass(source: &str, pass: &str) -> Kernel {
    let kernel = verify(parse(source).unwrap()).unwrap();
    let spec = Specialisation::new(kernel.group().unwrap().to_vec(), Vec::new());
    let mut found = None;
    let mut keep = |name, kernel: &Kernel| {
        if name == pass {
            found = Some(kernel.clone());
        }
    };
    lower_observed(&kernel, &spec, &Target::new(128, 16, |_| true), &mut keep).unwrap();
    found.unwrap_or_else(|| panic!("there is no pass `{pass}`"))
}

#[test]
fn passes_give_the_expected_ir() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/passes");
    let files = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let cases: Vec<_> = files
        .filter(|path| path.extension().unwrap() == "ir")
        .collect();
    assert!(!cases.is_empty());
    for case in cases {
        let (pass, _) = case
            .file_stem()
            .unwrap()
            .to_str()
            .unwrap()
            .split_once('-')
            .unwrap();
        let kernel = after_pass(&std::fs::read_to_string(&case).unwrap(), pass);
        expect_test::expect_file![case.with_extension("out")].assert_eq(&format!("{kernel:#}"));
    }
}
