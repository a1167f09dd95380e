//! Large code is lowered, and code past a limit is refused.

use lanework_lang::Launch;
use lanework_lang::prelude::*;

use crate::device;

#[track_caller]
fn assert_refused(launch: Launch, message: &str) {
    let text = launch.launch(1).unwrap_err().to_string();
    assert!(
        text.contains(message) && text.contains("limits.rs:"),
        "{text}"
    );
}

/// Calls `$then!` with its tokens doubled once for each `*`.
macro_rules! doubled {
    ($then:ident [$($token:tt)*]) => { $then!($($token)*); };
    ($then:ident [$($token:tt)*] * $($more:tt)*) => { doubled!($then [$($token)* $($token)*] $($more)*); };
}

#[test]
fn a_match_of_two_thousand_arms() {
    macro_rules! subject {
        ($($number:literal)*) => {
            #[kernel]
            #[allow(unreachable_patterns, reason = "only the number of arms matters")]
            fn subject(at: Item, x: &mut [u32]) {
                match x[at] {
                    $($number => {})*
                    other => x[at] = other + 1,
                }
            }
        };
    }
    doubled!(subject [1 2] * * * * * * * * * *);

    let mut x = device().upload(&[0, 1, 2, 3]).unwrap();
    subject(&mut x).launch(4).unwrap();
    assert_eq!(x.to_vec().unwrap(), [1, 1, 2, 4]);
}

#[test]
fn a_chain_of_too_many_branches() {
    macro_rules! subject {
        ($($number:literal)*) => {
            #[kernel]
            fn subject(_: Item, x: &mut [bool], stop: bool) {
                $(if stop { x[0] = $number; } else)* {}
            }
        };
    }
    doubled!(subject [true false] * * * * * * *);

    assert_refused(
        subject(&mut device().filled(1, true).unwrap(), true),
        "nested more than 200 deep",
    );
}

#[device]
fn four_times(act: impl Fn()) -> impl Fn() {
    move || {
        act();
        act();
        act();
        act();
    }
}

#[device]
fn often(act: impl Fn()) -> impl Fn() {
    four_times(four_times(four_times(four_times(act))))
}

#[test]
fn inlining_that_grows_exponentially() {
    #[kernel]
    fn subject(_: Item, _x: &mut [u32]) {
        often(often(often(often(|| {}))))();
    }

    assert_refused(
        subject(&mut device().filled(1, 0).unwrap()),
        "more than 1048576 expressions",
    );
}

#[test]
fn a_guard_with_too_many_alternatives() {
    #[kernel]
    fn subject(_: Item, x: &mut [u32]) {
        match [x[0]; 5] {
            [
                0 | 1 | 2 | 4..,
                0 | 1 | 2 | 4..,
                0 | 1 | 2 | 4..,
                0 | 1 | 2 | 4..,
                0 | 2..,
            ] if x[1] > 0 => {}
            _ => x[0] = 1,
        }
    }

    assert_refused(
        subject(&mut device().filled(2, 0).unwrap()),
        "more than 256 ways",
    );
}
