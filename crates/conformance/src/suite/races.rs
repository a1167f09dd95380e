//! Kernels with data races. Their values are unspecified, but they end, and stay within their arguments.
//! A checker reports the race instead.

use crate::harness::*;

pub(super) const TESTS: &[Test] = &[
    case!(group_agrees_on_a_racing_barrier_condition).needs(&[Need::Races]),
    case!(group_agrees_on_an_atomic_barrier_condition),
    case!(guard_applies_to_the_racing_index_that_is_used).needs(&[Need::Races]),
    case!(guard_applies_to_the_racing_index_of_each_row).needs(&[Need::Races]),
    case!(racing_start_keeps_a_loop_below_its_end).needs(&[Need::Races]),
    case!(racing_divisor_is_checked_as_it_is_used).needs(&[Need::Races]),
    case!(racing_index_stays_within_its_view).may_need(&[Need::Races]),
];

fn group_agrees_on_a_racing_barrier_condition(device: &Device) -> Result<()> {
    #[kernel(group = 40)]
    fn flicker(at: Item, waits: &mut [u32], flag: &mut [u32]) {
        let mut count = 0;
        for round in 0..20 {
            flag[0] = at.index() as u32 / 3 + round;
            if flag[0] & 1 == 0 {
                at.barrier();
                count += 1;
            }
        }
        let mut rounds = 0;
        while rounds < 20 && flag[0] & 3 != 0 {
            at.barrier();
            flag[0] = at.index() as u32 / 5 + rounds;
            rounds += 1;
        }
        waits[at] = 1 + count + 100 * rounds;
    }
    let mut waits = device.zeros::<u32>(640)?;
    flicker(&mut waits, &mut device.zeros::<u32>(1)?).launch(640)?;
    each_group_agrees(&waits)
}

/// This has no race, but what an item loads still depends on when it runs.
fn group_agrees_on_an_atomic_barrier_condition(device: &Device) -> Result<()> {
    #[kernel(group = 40)]
    fn flicker(at: Item, waits: &mut [u32], flag: &mut [Atomic<u32>]) {
        let mut count = 0;
        for round in 0..20 {
            flag[0].store(at.index() as u32 / 3 + round);
            let seen = flag[0].load();
            if seen % 16 == 15 {
                break;
            } else if seen & 1 == 0 {
                continue;
            }
            at.barrier();
            count += 1;
        }
        waits[at] = 1 + count;
    }
    let mut waits = device.zeros::<u32>(640)?;
    flicker(&mut waits, &mut device.zeros::<u32>(1)?).launch(640)?;
    each_group_agrees(&waits)
}

fn each_group_agrees(waits: &Buffer<u32>) -> Result<()> {
    for group in waits.to_vec()?.chunks(40) {
        same(
            "the barriers that each item passed",
            group,
            [group[0].max(1); 40],
        );
    }
    Ok(())
}

/// Launches on the middle third of a buffer, and checks the rest if it can be read.
fn within_a_view(
    device: &Device,
    launch: impl Fn(&mut Buffer<u32>, &mut Buffer<u32>) -> Result<()>,
) -> Result<()> {
    let all = device.filled(48, UNTOUCHED)?;
    launch(&mut all.slice(0, 16..32)?, &mut device.zeros::<u32>(1)?)?;
    let all = all.to_vec()?;
    same("before the view", &all[..16], [UNTOUCHED; 16]);
    same("after the view", &all[32..], [UNTOUCHED; 16]);
    Ok(())
}

/// Mostly within 16 elements, and otherwise just or far beyond them.
#[device]
fn some_index(n: u32) -> u32 {
    match n % 5 {
        0 => 16 + n % 16,
        1 => 0x3fff_fff0,
        _ => n % 16,
    }
}

fn guard_applies_to_the_racing_index_that_is_used(device: &Device) -> Result<()> {
    #[kernel(group = 32)]
    fn guarded(at: Item, out: &mut [u32], cell: &mut [u32]) {
        for round in 0..10 {
            let index = cell[0] as usize;
            if index < out.len() {
                out[index] = round;
            }
            cell[0] = some_index(at.index() as u32 + round);
        }
    }
    within_a_view(device, |out, cell| guarded(out, cell).launch_groups(30))
}

/// The rows read the same weights, so a CPU runs several of them together.
fn guard_applies_to_the_racing_index_of_each_row(device: &Device) -> Result<()> {
    #[kernel(group = [8, 16])]
    fn guarded(at: Item<2>, out: &mut [u32], cell: &mut [u32], weights: &[u32], n: usize) {
        let ([row, col], mut index, mut sum) = (at.index(), 0, 0u32);
        for k in 0..n {
            sum = sum.wrapping_mul(3).wrapping_add(weights[k * n + col]);
            sum ^= row as u32;
        }
        if col < n {
            index = cell[0] as usize;
            cell[0] = 20;
        }
        if index < out.len() {
            out[index] = sum;
        }
    }
    let weights = device.filled(256, 1u32)?;
    within_a_view(device, |out, cell| {
        guarded(out, cell, &weights, 16).launch([8, 16])
    })
}

/// The first items start late, and the last ones early. A CPU takes the rounds that all have in common together.
fn racing_start_keeps_a_loop_below_its_end(device: &Device) -> Result<()> {
    #[kernel(group = 256)]
    fn copy(at: Item, out: &mut [u32], cell: &mut [u32], x: &[u32]) {
        let mut from = at.local();
        let start = (!cell[0] & 15) as usize + (x[from] & 1) as usize;
        cell[0] = 15;
        for i in (start..out.len()).step_by(4) {
            out[i] = x[from];
            from += 256;
        }
    }
    let x = device.zeros::<u32>(2048)?;
    within_a_view(device, |out, cell| copy(out, cell, &x).launch(256))
}

/// The first item's divisor would be zero if it took what the last one read.
fn racing_divisor_is_checked_as_it_is_used(device: &Device) -> Result<()> {
    #[kernel(group = 256)]
    fn divide(at: Item, out: &mut [u32], cell: &mut [u32]) {
        let divisor = cell[0] as usize + at.local();
        cell[0] = 0;
        let quotient = 1000 / divisor;
        at.barrier();
        out[at] = quotient as u32;
    }
    let mut out = device.zeros::<u32>(256)?;
    divide(&mut out, &mut device.filled(1, 1u32)?).launch(256)?;
    match out.to_vec() {
        Ok(out) => assert_eq!(out[0], 1000),
        Err(Error::Fault(fault)) => assert!(fault.to_string().contains("zero"), "{fault}"),
        Err(error) => return Err(error),
    }
    Ok(())
}

fn racing_index_stays_within_its_view(device: &Device) -> Result<()> {
    #[kernel(group = 32)]
    fn unguarded(at: Item, out: &mut [u32], cell: &mut [u32]) {
        for round in 0..10 {
            out[cell[0] as usize] = round;
            cell[0] = some_index(at.index() as u32 + round);
        }
    }
    match within_a_view(device, |out, cell| unguarded(out, cell).launch_groups(30)) {
        Err(Error::Fault(fault)) => {
            assert_eq!(fault.length(), Some(16), "{fault}");
            assert!(fault.index() >= Some(16), "{fault}");
            Ok(())
        }
        other => other,
    }
}
