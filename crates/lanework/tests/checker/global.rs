//! Races in buffers.

use lanework::RaceScope::{BetweenGroups, WithinGroup};
use lanework::TouchKind::{Read, Write};
use lanework::prelude::*;
use lanework::{Launch, Result};

use crate::{assert_race, checker};

type Kernel = for<'a> fn(&'a mut Buffer<u32>, &'a Buffer<u32>) -> Launch<'a, 1>;

/// Runs two groups of four items, with the numbers 1 to 8 as the input and at first as the output.
fn run(kernel: Kernel) -> Result<Vec<u32>> {
    let (device, numbers) = (checker(), [1, 2, 3, 4, 5, 6, 7, 8]);
    let mut out = device.upload(&numbers)?;
    kernel(&mut out, &device.upload(&numbers)?).launch_groups(2)?;
    out.to_vec()
}

#[test]
fn a_stencil_in_place() {
    #[kernel(group = 4)]
    fn planted(at: Item, out: &mut [u32], x: &[u32]) {
        let next = out[(at.index() + 1) % 8];
        out[at] = x[at] + next;
    }
    #[kernel(group = 4)]
    fn mended(at: Item, out: &mut [u32], x: &[u32]) {
        let next = x[(at.index() + 1) % 8];
        out[at] = x[at] + next;
    }
    let touches = [(Read, [0], "let next"), (Write, [1], "+ next")];
    assert_race(run(planted), "out[1]", WithinGroup, touches);
    assert_eq!(run(mended), Ok(vec![3, 5, 7, 9, 11, 13, 15, 9]));
}

#[test]
fn the_local_index_in_place_of_the_global_one() {
    #[kernel(group = 4)]
    fn planted(at: Item, out: &mut [u32], x: &[u32]) {
        out[at.local()] = 2 * x[at];
    }
    #[kernel(group = 4)]
    fn mended(at: Item, out: &mut [u32], x: &[u32]) {
        out[at.index()] = 2 * x[at];
    }
    let touches = [(Write, [0], "at.local()"), (Write, [4], "at.local()")];
    assert_race(run(planted), "out[0]", BetweenGroups, touches);
    assert_eq!(run(mended), Ok(vec![2, 4, 6, 8, 10, 12, 14, 16]));
}

#[test]
fn a_barrier_that_is_meant_to_order_two_groups() {
    #[kernel(group = 4)]
    fn planted(at: Item, out: &mut [u32], x: &[u32]) {
        let other = out[at.index() ^ 4];
        at.barrier();
        out[at] = x[at] + other;
    }
    #[kernel(group = 4)]
    fn mended(at: Item, out: &mut [u32], x: &[u32]) {
        let other = out[at.index() ^ 2];
        at.barrier();
        out[at] = x[at] + other;
    }
    let touches = [(Write, [0], "+ other"), (Read, [4], "let other")];
    assert_race(run(planted), "out[0]", BetweenGroups, touches);
    assert_eq!(run(mended), Ok(vec![4, 6, 4, 6, 12, 14, 12, 14]));
}

#[test]
fn a_read_by_an_earlier_group_that_later_reads_do_not_hide() {
    #[kernel(group = 4)]
    fn planted(at: Item, out: &mut [u32], x: &[u32]) {
        let scale = out[7];
        at.barrier();
        out[at] = scale * x[at];
    }
    #[kernel(group = 4)]
    fn mended(at: Item, out: &mut [u32], x: &[u32]) {
        let scale = out[4 * at.group() + 3];
        at.barrier();
        out[at] = scale * x[at];
    }
    let touches = [(Read, [0], "let scale"), (Write, [7], "= scale *")];
    assert_race(run(planted), "out[7]", BetweenGroups, touches);
    assert_eq!(run(mended), Ok(vec![4, 8, 12, 16, 40, 48, 56, 64]));
}

#[test]
fn a_total_that_is_not_atomic() {
    #[kernel(group = 4)]
    fn planted(at: Item, total: &mut [u32], x: &[u32]) {
        if at.local() == 3 {
            total[0] += x[at];
        }
    }
    #[kernel(group = 4)]
    fn mended(at: Item, total: &mut [Atomic<u32>], x: &[u32]) {
        if at.local() == 3 {
            total[0].fetch_add(x[at]);
        }
    }
    let touches = [(Write, [3], "total[0] +="), (Read, [7], "total[0] +=")];
    assert_race(run(planted), "total[0]", BetweenGroups, touches);
    assert_eq!(run(mended), Ok(vec![13, 2, 3, 4, 5, 6, 7, 8]));
}

#[test]
fn a_flag_that_several_items_set_to_one_value() {
    #[kernel(group = 4)]
    fn planted(at: Item, found: &mut [u32], x: &[u32]) {
        if x[at] > 6 {
            found[0] = 9;
        }
    }
    #[kernel(group = 4)]
    fn mended(at: Item, found: &mut [Atomic<u32>], x: &[u32]) {
        if x[at] > 6 {
            found[0].store(9);
        }
    }
    let touches = [(Write, [6], "found[0] ="), (Write, [7], "found[0] =")];
    assert_race(run(planted), "found[0]", WithinGroup, touches);
    assert_eq!(run(mended), Ok(vec![9, 2, 3, 4, 5, 6, 7, 8]));
}

#[test]
fn a_scatter_whose_indices_collide() {
    #[kernel(group = 4)]
    fn planted(at: Item, out: &mut [u32], x: &[u32]) {
        out[(x[at] * 3 % 7) as usize] = x[at];
    }
    #[kernel(group = 4)]
    fn mended(at: Item, out: &mut [u32], x: &[u32]) {
        out[(x[at] * 3 % 8) as usize] = x[at];
    }
    let touches = [(Write, [0], "% 7"), (Write, [7], "% 7")];
    assert_race(run(planted), "out[3]", BetweenGroups, touches);
    assert_eq!(run(mended), Ok(vec![8, 3, 6, 1, 4, 7, 2, 5]));
}

#[test]
fn chunks_that_overlap_by_one_byte() -> Result<()> {
    #[kernel]
    fn planted(at: Item, out: &mut [u8]) {
        for k in 0..=3 {
            out[(3 * at.index() + k).min(5)] = k as u8;
        }
    }
    #[kernel]
    fn mended(at: Item, out: &mut [u8]) {
        for k in 0..3 {
            out[3 * at.index() + k] = k as u8;
        }
    }
    let mut out = checker().zeros::<u8>(6)?;
    mended(&mut out).launch(2)?;
    assert_eq!(out.to_vec()?, [0, 1, 2, 0, 1, 2]);
    planted(&mut out).group(2).launch(2)?;
    let touches = [(Write, [0], ".min(5)"), (Write, [1], ".min(5)")];
    assert_race(out.to_vec(), "out[3]", WithinGroup, touches);
    Ok(())
}

#[test]
fn a_mirror_in_place_on_a_reversed_and_stepped_view() -> Result<()> {
    #[kernel(group = [2, 2])]
    fn planted(at: Item<2>, a: &mut View<i16, 2>) {
        let [row, col] = at.index();
        if row + col > 2 {
            let theirs = a[[col, row]];
            a[at] = theirs;
        }
    }
    #[kernel(group = [2, 2])]
    fn mended(at: Item<2>, a: &mut View<i16, 2>) {
        let [row, col] = at.index();
        if row < col {
            (a[at], a[[col, row]]) = (a[[col, row]], a[at]);
        }
    }
    let all = checker().upload_shaped([3, 5], &(0..15).collect::<Vec<_>>())?;
    let mut a = all.reverse(0)?.step_by(1, 2)?;
    mended(&mut a).launch([3, 3])?;
    assert_eq!(a.to_vec()?, [10, 5, 0, 12, 7, 2, 14, 9, 4]);
    planted(&mut a).launch([3, 3])?;
    let touches = [(Write, [1, 2], "= theirs"), (Read, [2, 1], "let theirs")];
    assert_race(a.to_vec(), "a[1, 2]", BetweenGroups, touches);
    Ok(())
}

#[test]
fn a_forgotten_axis() -> Result<()> {
    #[kernel(group = [2, 1, 2])]
    fn planted(at: Item<3>, out: &mut [f64]) {
        let [_, y, x] = at.index();
        out[y * 3 + x] = 1.0;
    }
    #[kernel(group = [2, 1, 2])]
    fn mended(at: Item<3>, out: &mut [f64]) {
        let [z, y, x] = at.index();
        out[(z * 2 + y) * 3 + x] = 1.0;
    }
    let mut out = checker().unwritten::<f64>(18)?;
    mended(&mut out).launch([3, 2, 3])?;
    assert_eq!(out.to_vec()?, [1.0; 18]);
    planted(&mut out).launch([3, 2, 3])?;
    let touches = [(Write, [0, 0, 0], "y * 3"), (Write, [1, 0, 0], "y * 3")];
    assert_race(out.to_vec(), "out[0]", WithinGroup, touches);
    Ok(())
}

#[test]
fn one_pair_among_a_million_items() -> Result<()> {
    #[kernel(group = 256)]
    fn copy(at: Item, out: &mut [u8], to: &[u32]) {
        out[to[at] as usize] = 1;
    }
    let (device, items) = (checker(), 1_000_000);
    let mut to = device.upload(&(0..items as u32).collect::<Vec<_>>())?;
    let mut out = device.unwritten::<u8>(items)?;
    copy(&mut out, &to).launch(items)?;
    assert_eq!(out.to_vec()?, vec![1; items]);
    to.write_at(999_998, &[123_457])?;
    copy(&mut out, &to).launch(items)?;
    let touches = [(Write, [123_457], "to[at]"), (Write, [999_998], "to[at]")];
    assert_race(device.sync(), "out[123457]", BetweenGroups, touches);
    Ok(())
}

#[test]
fn a_race_is_told_in_full_and_leaves_the_device_usable() -> Result<()> {
    #[kernel(group = 2)]
    fn last(at: Item, out: &mut [u32]) {
        out[0] = at.index() as u32;
    }
    let place = format!("{}:{}:9", file!(), line!() - 2);
    let mut out = checker().zeros::<u32>(1)?;
    last(&mut out).launch(2)?;
    assert_eq!(
        out.to_vec().unwrap_err().to_string(),
        format!(
            "kernel `last` has a race on `out[0]`
  item [0] wrote it at {place}
  item [1] wrote it at {place}
  write to another buffer or element, use atomics, or put a barrier between the two"
        )
    );
    out.fill(7)?;
    last(&mut out).launch(1)?;
    assert_eq!(out.to_vec()?, [0]);
    Ok(())
}
