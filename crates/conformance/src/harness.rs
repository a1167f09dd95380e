//! What the modules of the suite have in common.

use std::fmt::Display;

pub(crate) use lanework_client::{Buffer, Device, Element, Error, Result, Zeros};
pub(crate) use lanework_lang::{Atomic, Float, Item, View, device, kernel, shared};

pub(crate) use crate::Test;
pub(crate) use crate::ballast::ballast;
pub(crate) use crate::needs::Need;
pub(crate) use crate::random::{Random, words};
use crate::raw::agree;

/// What an output holds where a kernel should not write.
pub(crate) const UNTOUCHED: u32 = 0xdead_beef;

/// The test that a `fn(&Device) -> Result<()>` is.
macro_rules! case {
    ($function:ident) => {
        $crate::Test::new(module_path!(), stringify!($function), $function)
    };
}

pub(crate) use case;

/// Asserts that two lists have the same bits, with any NaN for a NaN.
#[track_caller]
pub(crate) fn same<T: Element>(what: impl Display, got: &[T], want: impl IntoIterator<Item = T>) {
    let want: Vec<_> = want.into_iter().map(T::to_const).collect();
    assert_eq!(got.len(), want.len(), "{what}: the number of elements");
    let mut wrong = (0..got.len()).filter(|&at| !agree(got[at].to_const(), want[at]));
    if let Some(at) = wrong.next() {
        let (more, length) = (wrong.count(), got.len());
        let (got, want) = (got[at].to_const(), want[at]);
        panic!("{what}: element {at} of {length} is {got}, not {want}, and {more} more are wrong");
    }
}

/// Every index of a shape, in row-major order.
pub(crate) fn grid<const D: usize>(shape: [usize; D]) -> impl Iterator<Item = [usize; D]> {
    (0..shape.iter().product()).map(move |mut rest: usize| {
        let mut index = [0; D];
        for axis in (0..D).rev() {
            (rest, index[axis]) = (rest / shape[axis], rest % shape[axis]);
        }
        index
    })
}

/// Does some work on each of several threads, which it is told the number of.
pub(crate) fn on_threads(count: u32, work: impl Fn(u32) -> Result<()> + Sync) -> Result<()> {
    std::thread::scope(|scope| {
        let work = &work;
        let threads: Vec<_> = (0..count).map(|n| scope.spawn(move || work(n))).collect();
        threads.into_iter().try_for_each(|thread| {
            thread
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    })
}

/// Asserts that the text of a file at a place that an error names holds a snippet.
#[track_caller]
pub(crate) fn points_at(source: &str, line: u32, snippet: &str) {
    let found = source.lines().nth((line as usize).wrapping_sub(1));
    assert!(
        found.is_some_and(|text| text.contains(snippet)),
        "line {line} is {found:?}, without `{snippet}`"
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[should_panic(expected = "element 1 of 2")]
    fn the_two_zeros_differ() {
        same("zeros", &[f32::NAN, 0.0], [-f32::NAN, -0.0]);
    }

    #[test]
    fn grids_are_row_major() {
        assert_eq!(
            grid([2, 2]).collect::<Vec<_>>(),
            [[0, 0], [0, 1], [1, 0], [1, 1]]
        );
    }
}
