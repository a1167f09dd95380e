//! What compiles, and is refused at the first launch.

use lanework_client::Error;
use lanework_lang::Launch;
use lanework_lang::prelude::*;

use crate::device;

/// Asserts that a launch is refused with a message, at the line of this file that ends in `// here: {tag}`.
#[track_caller]
fn assert_refused(launch: Launch, message: &str, tag: &str) {
    let error = launch.launch(1).unwrap_err();
    let mark = format!("// here: {tag}");
    let line = 1 + include_str!("refusals.rs")
        .lines()
        .position(|line| line.ends_with(&mark))
        .unwrap();
    let text = error.to_string();
    assert!(matches!(error, Error::Refused { .. }), "{text}");
    assert!(
        text.contains(message) && text.contains(&format!("refusals.rs:{line}:")),
        "{text}"
    );
}

#[test]
fn recursion() {
    #[device]
    fn is_even(n: u32) -> bool {
        n == 0 || is_odd(n - 1)
    }

    #[device]
    fn is_odd(n: u32) -> bool {
        n != 0 && is_even(n - 1) // here: recursion
    }

    #[device]
    fn factorial(n: u32) -> u32 {
        if n == 0 { 1 } else { n * factorial(n - 1) } // here: factorial
    }

    #[kernel]
    fn parity(at: Item, x: &mut [u32]) {
        x[at] = is_even(x[at]) as u32;
    }

    #[kernel]
    fn product(at: Item, x: &mut [u32]) {
        x[at] = factorial(x[at]);
    }

    let mut x = device().filled(1, 3).unwrap();
    assert_refused(parity(&mut x), "is_even` calls itself", "recursion");
    assert_refused(product(&mut x), "factorial` calls itself", "factorial");
}

mod helpers {
    #[lanework_lang::device]
    pub fn twice(x: u32) -> u32 {
        2 * x
    }
}

mod user {
    use lanework_lang::prelude::*;

    pub use super::helpers::*;

    fn twice(x: u32) -> u32 {
        3 * x
    }

    #[kernel]
    pub fn double(at: Item, x: &mut [u32]) {
        x[at] = twice(x[at]); // here: shadow
    }
}

#[test]
fn a_plain_function_that_shadows_a_helper() {
    assert_eq!(helpers::twice(1), 2);
    let mut x = device().filled(1, 3).unwrap();
    assert_refused(
        user::double(&mut x),
        "user::twice` is not a `#[device]` function",
        "shadow",
    );
}

#[test]
fn a_trait_method_with_a_built_in_name() {
    trait Magnitude {
        fn abs(self) -> Self;
    }

    impl Magnitude for u32 {
        fn abs(self) -> Self {
            7
        }
    }

    #[kernel]
    fn magnitude(at: Item, x: &mut [u32]) {
        x[at] = x[at].abs(); // here: method
    }

    assert_refused(
        magnitude(&mut device().filled(1, 3).unwrap()),
        "not built in",
        "method",
    );
}

#[test]
fn an_array_too_long_for_an_item() {
    #[kernel]
    fn huge(at: Item, x: &mut [u32]) {
        let table = [x[at]; 100_000]; // here: huge
        x[at] = table[at];
    }

    assert_refused(
        huge(&mut device().filled(1, 3).unwrap()),
        "too long",
        "huge",
    );
}
