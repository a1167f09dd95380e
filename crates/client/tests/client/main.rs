//! The client, on a mock runtime.

mod buffers;
mod failures;
mod mock;
mod ordering;
mod parts;
mod planes;
mod support;
mod validation;

/// Asserts that a result is an error that fits a pattern.
macro_rules! assert_err {
    ($result:expr, $pattern:pat) => {
        match $result {
            Err($pattern) => {}
            other => panic!("expected {}, got {other:?}", stringify!($pattern)),
        }
    };
}
use assert_err;
