//! Reads of elements that were never written.

use std::fmt::Debug;

use lanework::prelude::*;
use lanework::{Error, Result, UnwrittenRead};

use crate::{assert_at, checker};

#[track_caller]
fn assert_read(result: Result<impl Debug>, element: &str, item: &[u64], snippet: &str) {
    let Err(Error::Unwritten(read)) = result else {
        panic!("no unwritten read, but {result:?}")
    };
    let UnwrittenRead::InKernel {
        memory,
        index,
        touch,
        ..
    } = &*read
    else {
        panic!("{read}")
    };
    let found = format!("{memory}{index:?}");
    assert_eq!((&*found, &touch.item[..]), (element, item), "{read}");
    assert_at(&touch.location, snippet);
}

/// The element of its allocation at which the host's read has failed.
#[track_caller]
fn host_read(result: Result<impl Debug>) -> usize {
    match result {
        Err(Error::Unwritten(read)) if let UnwrittenRead::OnHost { offset, .. } = *read => offset,
        other => panic!("no unwritten read by the host, but {other:?}"),
    }
}

#[kernel]
fn number(at: Item, out: &mut View<u16, 1>) {
    out[at] = at.index() as u16;
}

#[kernel]
fn add(at: Item, out: &mut [u16], x: &View<u16, 1>, y: &View<u16, 1>) {
    let left = x[at];
    out[at] = left + y[at];
}

fn sum(x: &Buffer<u16>, y: &Buffer<u16>) -> Result<Vec<u16>> {
    let mut out = x.device().unwritten(x.len())?;
    add(&mut out, x, y).launch_over_output()?;
    out.to_vec()
}

#[test]
fn adding_to_an_output_that_was_not_cleared() -> Result<()> {
    #[kernel]
    fn planted(at: Item, out: &mut [f32]) {
        for k in 1..4 {
            out[at] += k as f32;
        }
    }
    #[kernel]
    fn mended(at: Item, out: &mut [f32]) {
        out[at] = 0.0;
        for k in 1..4 {
            out[at] += k as f32;
        }
    }
    let mut out = checker().unwritten::<f32>(2)?;
    planted(&mut out).launch(2)?;
    assert_read(out.to_vec(), "out[0]", &[0], "+= k");
    let mut out = checker().unwritten::<f32>(2)?;
    mended(&mut out).launch(2)?;
    assert_eq!(out.to_vec()?, [6.0; 2]);
    Ok(())
}

#[test]
fn a_launch_that_leaves_out_the_tail() -> Result<()> {
    let mut x = checker().unwritten::<u16>(10)?;
    number(&mut x).group(4).launch_groups(10 / 4)?;
    assert_read(sum(&x, &x), "x[8]", &[8], "let left");
    assert_eq!(host_read(x.to_vec()), 8);
    assert_eq!(x.read(6..8)?, [6, 7]);
    number(&mut x).group(4).launch(10)?;
    assert_eq!(sum(&x, &x)?[9], 18);
    Ok(())
}

#[test]
fn a_border_that_a_stencil_skips() -> Result<()> {
    #[kernel]
    fn inside(at: Item<2>, out: &mut View<u8, 2>) {
        if at.index()[1] < 2 {
            out[at] = 1;
        }
    }
    #[kernel]
    fn double(at: Item<2>, out: &mut View<u8, 2>, x: &View<u8, 2>) {
        out[at] = 2 * x[at];
    }
    let doubled = |mut x: Buffer<u8, 2>| {
        let mut out = x.device().unwritten([3, 2])?;
        inside(&mut x).launch([2, 3])?;
        double(&mut out, &x.permute([1, 0])?).launch([3, 2])?;
        out.to_vec()
    };
    let planted = doubled(checker().unwritten([2, 3])?);
    assert_read(planted, "x[2, 0]", &[2, 0], "2 * x[at]");
    assert_eq!(doubled(checker().zeros([2, 3])?)?, [2, 2, 2, 2, 0, 0]);
    Ok(())
}

#[test]
fn bins_that_were_not_cleared() -> Result<()> {
    #[kernel]
    fn count(at: Item, bins: &mut [Atomic<u32>]) {
        bins[1 - at.index() % 2].fetch_add(1);
    }
    #[kernel]
    fn clear(at: Item, bins: &mut [Atomic<u32>]) {
        bins[at].store(0);
    }
    let mut bins = checker().unwritten::<u32>(2)?;
    count(&mut bins).launch(5)?;
    assert_read(bins.to_vec(), "bins[1]", &[0], "fetch_add");
    let mut bins = checker().unwritten::<u32>(2)?;
    clear(&mut bins).launch(2)?;
    count(&mut bins).launch(5)?;
    assert_eq!(bins.to_vec()?, [2, 3]);
    Ok(())
}

#[test]
fn a_swap_reads_what_a_store_does_not() -> Result<()> {
    #[kernel]
    fn take(at: Item, out: &mut [u32], slots: &mut [Atomic<u32>]) {
        out[at] = slots[at].swap(0);
    }
    let device = checker();
    let (mut out, mut slots) = (device.unwritten(2)?, device.unwritten(2)?);
    slots.write(&[5, 6])?;
    take(&mut out, &mut slots).launch(2)?;
    assert_eq!(out.to_vec()?, [5, 6]);
    take(&mut out, &mut device.unwritten(2)?).launch(2)?;
    assert_read(out.to_vec(), "slots[0]", &[0], ".swap(0)");
    Ok(())
}

#[test]
fn an_upload_that_is_one_short() -> Result<()> {
    let mut x = checker().unwritten::<u16>(70)?;
    x.write_at(0, &[1; 33])?;
    x.write_at(34, &[2; 36])?;
    assert_read(sum(&x, &x), "x[33]", &[33], "let left");
    x.write_at(33, &[3])?;
    assert_eq!(sum(&x, &x)?[32..35], [2, 6, 4]);
    Ok(())
}

#[test]
fn a_fill_of_every_other_element_read_through_two_views() -> Result<()> {
    let all = checker().unwritten::<u16>(6)?;
    let (mut even, mut odd) = (all.step_by(0, 2)?, all.reverse(0)?.step_by(0, 2)?);
    even.fill(5)?;
    number(&mut odd).launch(2)?;
    assert_eq!(sum(&even, &even)?, [10; 3]);
    assert_read(sum(&even, &odd), "y[2]", &[2], "+ y[at]");
    assert_eq!(host_read(odd.to_vec()), 1);
    number(&mut odd).launch(3)?;
    assert_eq!(sum(&even, &odd)?, [5, 6, 7]);
    Ok(())
}

#[test]
fn a_copy_carries_a_gap_into_a_buffer_of_zeros() -> Result<()> {
    let device = checker();
    let (mut source, target) = (device.unwritten::<u16>(100)?, device.zeros(150)?);
    number(&mut source).launch(99)?;
    target.slice(0, 7..107)?.copy_from(&source)?;
    assert_read(sum(&target, &target), "x[106]", &[106], "let left");
    assert_eq!(target.read(107..)?, [0; 43]);
    target
        .slice(0, 106..107)?
        .copy_from(&source.slice(0, 4..5)?)?;
    assert_eq!(sum(&target, &target)?[105..108], [196, 8, 0]);
    Ok(())
}
