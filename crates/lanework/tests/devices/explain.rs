//! What `explain` says of each line.

use lanework::ir::RemarkKind::{self, Check, CheckHoisted, Gather, Masked, Vectorised};
use lanework::prelude::*;
use lanework::{Error, Explanation, Result};

use crate::assert_has;
use crate::child::COMPILING;

const START: u32 = line!();
#[kernel(group = 64)]
fn look_up(at: Item, y: &mut [f32], keys: &[u32], table: &[f32]) {
    let key = keys[at];
    let mut x = table[key as usize];
    while x > 1.0 {
        x = (x * 0.5).sqrt();
    }
    y[at] = x.exp();
}

/// The kinds of the remarks on a line of `look_up`, whose first statement is line 1.
fn kinds(explanation: &Explanation, line: u32) -> Vec<RemarkKind> {
    let remarks = explanation.remarks().iter();
    let remarks =
        remarks.filter(|r| r.location.line == START + 2 + line && &*r.location.file == file!());
    let mut kinds: Vec<_> = remarks.map(|remark| remark.kind).collect();
    kinds.dedup();
    kinds
}

#[test]
fn each_line_has_its_vectors_gathers_masks_and_checks() -> Result<()> {
    for name in COMPILING {
        let device = lanework::device_named(name)?;
        let (keys, table) = (device.zeros(640)?, device.zeros(1)?);
        let mut y = device.filled(640, 7.0)?;
        let explanation = look_up(&mut y, &keys, &table).explain()?;
        let kinds = |line| kinds(&explanation, line);
        assert_eq!(kinds(1), [Vectorised, CheckHoisted], "{explanation}");
        assert_eq!(kinds(2), [Vectorised, Gather, Check], "{explanation}");
        assert_eq!(kinds(3), [Vectorised, Masked], "{explanation}");
        assert_eq!(kinds(4), [Vectorised], "{explanation}");
        assert_eq!(kinds(6), [Vectorised, CheckHoisted], "{explanation}");

        let text = explanation.to_string();
        assert_has(&text, "`look_up` in groups of [64], on ");
        assert_has(
            &text,
            &format!("\n{}\n{:>6}  vectorised", file!(), START + 3),
        );
        assert_has(&text, "gather         `table`: the index depends on memory");
        assert_eq!(y.to_vec()?, [7.0; 640], "nothing runs");
    }
    Ok(())
}

#[test]
fn a_device_that_does_not_compile_for_the_cpu_says_so() -> Result<()> {
    let device = lanework::device_named("check")?;
    let (mut y, keys, table) = (device.zeros(64)?, device.zeros(64)?, device.zeros(1)?);
    let error = look_up(&mut y, &keys, &table).explain().unwrap_err();
    assert!(matches!(error, Error::Unsupported { .. }), "{error}");
    assert_has(&error.to_string(), "LANEWORK_DEVICE=cpu");
    Ok(())
}
