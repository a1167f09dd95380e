//! Sums each run of 256 numbers, with shared memory and barriers.
//!
//! The digest covers every bit of the result. It is the same whichever CPU runtime `LANEWORK_DEVICE` names.

use lanework::prelude::*;

#[kernel(group = 256)]
fn group_sums(at: Item, x: &[f32], sums: &mut [f32]) {
    let part = shared!([f32; 256]);
    let (i, me) = (at.index(), at.local());
    part[me] = if i < x.len() { x[i] } else { 0.0 };
    at.barrier();
    let mut step = 128;
    while step > 0 {
        if me < step {
            part[me] += part[me + step];
        }
        at.barrier();
        step /= 2;
    }
    if me == 0 {
        sums[at.group()] = part[0];
    }
}

fn main() -> lanework::Result<()> {
    let device = lanework::device()?;
    println!("device: {device}");

    let terms: Vec<f32> = (1..=100_000).map(|n| 1.0 / n as f32).collect();
    let groups = terms.len().div_ceil(256);
    let x = device.upload(&terms)?;
    let mut sums = device.zeros(groups)?;
    group_sums(&x, &mut sums).launch_groups(groups)?;
    let sums = sums.to_vec()?;

    for (&sum, run) in sums.iter().zip(terms.chunks(256)) {
        assert!((f64::from(sum) / total(run) - 1.0).abs() < 1e-6);
    }
    println!("{groups} sums, {:.6} in all", total(&sums));
    println!("digest: {:016x}", digest(&sums));
    Ok(())
}

fn total(values: &[f32]) -> f64 {
    values.iter().copied().map(f64::from).sum()
}

/// The 64-bit FNV-1a hash of the values' bytes.
fn digest(values: &[f32]) -> u64 {
    let bytes = values.iter().flat_map(|value| value.to_le_bytes());
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}
