//! The shrunk cases of the bugs that fuzzing has found.

use super::Case;
use crate::Test;

/// The test of a file in `cases`.
macro_rules! saved {
    ($name:literal) => {
        Test::new(module_path!(), $name, |device| {
            let case: Case = include_str!(concat!("cases/", $name, ".case"))
                .parse()
                .expect("the file is a case");
            case.test(device)
        })
    };
}

pub(crate) const TESTS: &[Test] = &[
    saved!("ballot_in_a_loop_with_a_barrier"),
    saved!("group_scan_in_a_loop"),
    saved!("loop_gives_its_flag"),
    saved!("one_lane_stores_a_narrowed_value"),
    saved!("shared_out_loop_computes_its_step"),
];
