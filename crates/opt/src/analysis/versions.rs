//! Finds the two versions that [`version`](crate::passes::version) has made of a kernel.

use lanework_ir::{Inst, Kernel, Op, Region, Value};

use crate::emit::Inspect;

/// A body that is one `if`, on a test that is the same for a whole run.
#[derive(Clone, Copy)]
pub(crate) struct Versions<'k> {
    /// The instructions before the `if`.
    pub(crate) prelude: &'k [Inst],
    pub(crate) test: Value,
    /// What nearly every run takes. Here the offset of each element of each buffer fits an `i32`.
    pub(crate) fast: Region,
    /// The rest, on which no pass spends more code than it must.
    pub(crate) general: Region,
}

pub(crate) fn versions(kernel: &Kernel) -> Option<Versions<'_>> {
    let (&last, prelude) = kernel[kernel.body()].insts.split_last()?;
    // No source has this operation, and the test always asks it.
    let is_test = prelude.iter().any(|&inst| kernel[inst].op == Op::RunLength);
    (is_test && kernel[last].op == Op::If).then(|| {
        let [fast, general] = kernel.arms(last);
        Versions {
            prelude,
            test: kernel[last].args[0],
            fast,
            general,
        }
    })
}

/// The region that is worth optimising.
pub(crate) fn hot_region(kernel: &Kernel) -> Region {
    versions(kernel).map_or(kernel.body(), |versions| versions.fast)
}
