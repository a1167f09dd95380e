//! The kernel that each device is tried with: a scalar, a loop, shared memory and barriers, on types that all have.

use std::error::Error;

use lanework::prelude::*;

const GROUP: usize = 64;
const FACTOR: u32 = 0x9e37_79b9;

#[kernel(group = 64)]
fn scaled_sums(at: Item, x: &[u32], sums: &mut [u32], factor: u32) {
    let part = shared!([u32; 64]);
    let (i, me) = (at.index(), at.local());
    part[me] = if i < x.len() { x[i] * factor } else { 0 };
    at.barrier();
    let mut step = 32u32;
    while step > 0 {
        if me < step as usize {
            part[me] += part[me + step as usize];
        }
        at.barrier();
        step /= 2;
    }
    if me == 0 {
        sums[at.group()] = part[0];
    }
}

/// Runs the kernel, and compares its result with plain Rust's.
pub fn run(device: &Device) -> Result<(), Box<dyn Error>> {
    let terms: Vec<u32> = (0..1000).map(|n| n * n + 1).collect();
    let expected: Vec<u32> = terms
        .chunks(GROUP)
        .map(|run| run.iter().sum::<u32>().wrapping_mul(FACTOR))
        .collect();

    let x = device.upload(&terms)?;
    let mut sums = device.zeros(expected.len())?;
    scaled_sums(&x, &mut sums, FACTOR).launch_groups(expected.len())?;

    for (group, (found, expected)) in sums.to_vec()?.into_iter().zip(expected).enumerate() {
        if found != expected {
            return Err(format!("group {group} gave {found}, not {expected}").into());
        }
    }
    Ok(())
}
