//! Tests of one `#[device]` function each, with the same function called as plain Rust for an oracle.

use crate::harness::*;

/// The test of a `fn(x: u32, k: u32) -> u32`, where `x` differs between items and `k` does not.
macro_rules! per_value {
    ($function:ident) => {
        $crate::Test::new(module_path!(), stringify!($function), |device| {
            #[kernel]
            fn per_value(at: Item, out: &mut [u32], x: &[u32], k: u32) {
                ballast(at.index(), at.extent());
                out[at] = $function(x[at], k);
            }
            $crate::suite::oracle::values(device, $function, |out, x, k| {
                per_value(out, x, k).launch_over_output()
            })
        })
    };
}

/// The test of a `fn(i: usize, x: &[u32], k: usize) -> u32`, with an item for each element of `x`.
macro_rules! per_index {
    ($function:ident) => {
        $crate::Test::new(module_path!(), stringify!($function), |device| {
            #[kernel]
            fn per_index(at: Item, out: &mut [u32], x: &[u32], k: usize) {
                ballast(at.index(), at.extent());
                out[at] = $function(at.index(), x, k);
            }
            $crate::suite::oracle::indices(device, $function, |out, x, k| {
                per_index(out, x, k).launch_over_output()
            })
        })
    };
}

pub(super) use {per_index, per_value};

type Launcher<K> = fn(&mut Buffer<u32>, &Buffer<u32>, K) -> Result<()>;

pub(super) fn values(
    device: &Device,
    plain: fn(u32, u32) -> u32,
    run: Launcher<u32>,
) -> Result<()> {
    // Neighbours that disagree, neighbours that agree, and one that differs from all around it.
    let mut x: Vec<u32> = (0..24).chain(words(1, 40)).chain([6; 75]).collect();
    x[130] = u32::MAX;
    let input = device.upload(&x)?;
    for k in [0, 3, 9] {
        let mut out = device.filled(x.len(), UNTOUCHED)?;
        run(&mut out, &input, k)?;
        same(
            format_args!("k = {k}"),
            &out.to_vec()?,
            x.iter().map(|&x| plain(x, k)),
        );
    }
    Ok(())
}

pub(super) fn indices(
    device: &Device,
    plain: fn(usize, &[u32], usize) -> u32,
    run: Launcher<usize>,
) -> Result<()> {
    for (length, k) in [(1, 1), (7, 2), (64, 16), (67, 1), (301, 37)] {
        let x = words(2, length);
        let mut out = device.filled(length, UNTOUCHED)?;
        run(&mut out, &device.upload(&x)?, k)?;
        let want = (0..length).map(|i| plain(i, &x, k));
        same(
            format_args!("length {length}, k = {k}"),
            &out.to_vec()?,
            want,
        );
    }
    Ok(())
}
