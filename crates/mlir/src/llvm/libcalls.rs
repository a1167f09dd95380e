//! The functions that generated code calls for what the CPU lacks.
//!
//! They are handed to the linker by address, since a process need not export them.

use std::ffi::{CStr, c_int, c_void};

unsafe extern "C" {
    fn memcpy(to: *mut c_void, from: *const c_void, bytes: usize) -> *mut c_void;
    fn memmove(to: *mut c_void, from: *const c_void, bytes: usize) -> *mut c_void;
    fn memset(to: *mut c_void, byte: c_int, bytes: usize) -> *mut c_void;
}

/// Lists C's `double` and `float` function of each name, written in Rust.
macro_rules! float_functions {
    ($($double:literal, $float:literal: |$($arg:ident),*| $body:expr;)*) => {
        [$(
            ($double, {
                extern "C" fn call($($arg: f64),*) -> f64 { $body }
                call as *const ()
            }),
            ($float, {
                extern "C" fn call($($arg: f32),*) -> f32 { $body }
                call as *const ()
            }),
        )*]
    };
}

/// Each function's C name and address.
pub(super) fn all() -> impl Iterator<Item = (&'static CStr, *const ())> {
    let memory = [
        (c"memcpy", memcpy as *const ()),
        (c"memmove", memmove as *const ()),
        (c"memset", memset as *const ()),
    ];
    memory.into_iter().chain(float_functions! {
        c"fmod", c"fmodf": |x, y| x % y;
        c"fma", c"fmaf": |x, y, z| x.mul_add(y, z);
        c"floor", c"floorf": |x| x.floor();
        c"ceil", c"ceilf": |x| x.ceil();
        c"trunc", c"truncf": |x| x.trunc();
        c"roundeven", c"roundevenf": |x| x.round_ties_even();
    })
}
