//! The sizes at which drivers and other compilers have failed: nothing, and just past each common limit.

use crate::harness::*;

pub(super) const TESTS: &[Test] = &[
    case!(nothing_along_any_axis),
    case!(mostly_idle_groups_run_after_run),
    case!(items_of_65537_groups).large(),
    case!(groups_81920_deep).large(),
    case!(item_for_each_element_above_128_mebibytes)
        .large()
        .needs(&[Need::BufferBytes((1 << 27) + 4)]),
    case!(bytes_above_two_gibibytes)
        .large()
        .needs(&[Need::BufferBytes((1 << 31) + 1)]),
    case!(bytes_above_four_gibibytes)
        .large()
        .needs(&[Need::BufferBytes((1 << 32) + 1)]),
    case!(sixteen_million_additions_to_one_float).large(),
];

#[kernel]
fn count(at: Item<3>, counts: &mut View<u32, 3>) {
    counts[at] += 1;
}

fn nothing_along_any_axis(device: &Device) -> Result<()> {
    let mut sentinel = device.filled([2, 3, 4], UNTOUCHED)?;
    for axis in 0..3 {
        let mut shape = [2, 3, 4];
        shape[axis] = 0;
        count(&mut sentinel).launch(shape)?;
        count(&mut sentinel).launch_groups(shape)?;
        let at_the_end = sentinel.slice(axis, sentinel.shape()[axis]..)?;
        for mut empty in [device.zeros(shape)?, device.unwritten(shape)?, at_the_end] {
            empty.fill(3)?;
            empty.write(&[])?;
            empty.copy_from(&device.zeros(shape)?)?;
            count(&mut empty.reverse(axis)?).launch_over_output()?;
            same(format_args!("{shape:?}"), &empty.to_vec()?, []);
        }
    }
    same("the sentinel", &sentinel.to_vec()?, [UNTOUCHED; 24]);
    device.sync()
}

/// Where this has gone wrong, it did so only in some runs.
fn mostly_idle_groups_run_after_run(device: &Device) -> Result<()> {
    #[kernel(group = 256)]
    fn contains_seven(at: Item, out: &mut [u32], x: &[u32]) {
        let found = shared!(u32);
        let is_active = at.index() < x.len();
        if at.local() == 0 {
            *found = 0;
        }
        at.barrier();
        if is_active && x[at] % 256 == 7 {
            *found = 1;
        }
        at.barrier();
        if is_active {
            out[at] = *found;
        }
    }
    for (items, runs) in [(16, 100), (8, 1), (255, 1), (256 + 16, 5)] {
        let x = device.upload(&(0..items as u32).collect::<Vec<_>>())?;
        for _ in 0..runs {
            let mut out = device.unwritten(items)?;
            contains_seven(&mut out, &x).launch_groups(items.div_ceil(256))?;
            same(
                format_args!("{items} items"),
                &out.to_vec()?,
                vec![1; items],
            );
        }
    }
    Ok(())
}

/// Asserts that each item of a range runs once. It is quick in a debug build too.
fn each_runs_once(device: &Device, range: [usize; 3], group: [usize; 3]) -> Result<()> {
    let mut counts = device.zeros::<u32>(range)?;
    count(&mut counts).group(group).launch(range)?;
    let counts = counts.to_vec()?;
    assert!(
        counts == vec![1; counts.len()],
        "some items did not run once"
    );
    Ok(())
}

fn items_of_65537_groups(device: &Device) -> Result<()> {
    each_runs_once(device, [1, 1, 4_194_305], [1, 1, 64])
}

fn groups_81920_deep(device: &Device) -> Result<()> {
    for range in [
        [1, 1, 81_920],
        [1, 81_920, 1],
        [81_920, 1, 1],
        [1, 1, 204_800],
    ] {
        each_runs_once(device, range, [1, 1, 1])?;
    }
    Ok(())
}

fn item_for_each_element_above_128_mebibytes(device: &Device) -> Result<()> {
    #[kernel]
    fn number(at: Item, out: &mut [u32]) {
        out[at] = at.index() as u32;
    }
    let mut out = device.zeros::<u32>(33_554_433)?;
    number(&mut out).launch_over_output()?;
    let some = out.reverse(0)?.step_by(0, 99_991)?.to_vec()?;
    same(
        "some elements",
        &some,
        (0..=33_554_432).rev().step_by(99_991),
    );
    Ok(())
}

/// Marks the first byte, the middle one and the last, through a view whose stride spans half of the buffer.
fn bytes_far_apart(device: &Device, length: usize) -> Result<()> {
    #[kernel]
    fn mark(at: Item, x: &mut View<u8, 1>) {
        x[at] += 7 + at.index() as u8;
    }
    #[kernel]
    fn mark_before(at: Item, x: &mut [u8]) {
        x[x.len() - 2 - at.index()] = x[x.len() - 1] + 10;
    }
    let (mut x, half) = (device.zeros::<u8>(length)?, length / 2);
    mark(&mut x.step_by(0, half)?).launch(3)?;
    mark_before(&mut x).launch(1)?;
    same("the start", &x.read(..3)?, [7, 0, 0]);
    same("the middle", &x.read(half - 1..half + 2)?, [0, 8, 0]);
    same("the end", &x.read(length - 3..)?, [0, 19, 9]);
    Ok(())
}

fn bytes_above_two_gibibytes(device: &Device) -> Result<()> {
    bytes_far_apart(device, (1 << 31) + 1)
}

fn bytes_above_four_gibibytes(device: &Device) -> Result<()> {
    bytes_far_apart(device, (1 << 32) + 1)
}

/// Every partial sum is exact, so the order does not count.
fn sixteen_million_additions_to_one_float(device: &Device) -> Result<()> {
    #[kernel]
    fn add_one(_at: Item, sum: &mut [Atomic<f32>]) {
        sum[0].fetch_add(1.0);
    }
    let mut sum = device.zeros::<f32>(1)?;
    add_one(&mut sum).launch(16_000_000)?;
    same("the sum", &sum.to_vec()?, [16_000_000.0]);
    Ok(())
}
