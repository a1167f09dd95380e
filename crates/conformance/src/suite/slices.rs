//! Parts of slices, of arrays and of views.

use lanework_ir::Access;
use lanework_lang::{ViewMut, ViewRef};

use super::faults::{fault_of, out_of_bounds};
use super::oracle::{per_index, per_value};
use crate::harness::*;

pub(super) const TESTS: &[Test] = &[
    per_index!(every_kind_of_range),
    per_index!(shrinking_in_a_loop),
    per_index!(binary_search_by_halves),
    per_index!(optional_elements),
    per_index!(compared_and_matched),
    per_value!(parts_of_an_array),
    per_value!(constant_parts_of_an_array),
    case!(each_item_changes_its_own_part),
    case!(parts_of_shared_memory),
    case!(bad_ranges_fault).may_need(&[Need::I64]),
    case!(indices_are_checked_against_the_part),
    case!(views_cut_and_rearranged).may_need(&[Need::I64]),
    case!(view_of_five_axes),
];

#[device]
fn digest(x: &[u32]) -> u32 {
    let mut sum = x.len() as u32;
    for i in 0..x.len() {
        sum = sum.wrapping_mul(31) ^ x[i];
    }
    sum
}

#[device]
fn every_kind_of_range(i: usize, x: &[u32], k: usize) -> u32 {
    let end = (i + k).min(x.len());
    let (near, range) = (&x[i.saturating_sub(3)..end], i..end);
    let (left, right) = near.split_at(near.len() / 2);
    let ends = digest(&near[..1]) ^ digest(&near[1..]) ^ digest(&near[..=0]).rotate_left(1);
    ends ^ digest(&x[range][..]) ^ digest(&x[i..=i]) ^ digest(left).wrapping_sub(digest(right))
}

#[device]
fn shrinking_in_a_loop(i: usize, mut x: &[u32], k: usize) -> u32 {
    x = &x[i..];
    let mut sum = 0_u32;
    while !x.is_empty() && !x[0].is_multiple_of(4) {
        sum = sum.wrapping_add(x[x.len() - 1] ^ x[0]);
        x = if x.len() > k { &x[k..] } else { &x[1..] };
    }
    while let Some((first, rest)) = x.split_first()
        && first % 3 != 0
    {
        (sum, x) = (sum ^ first, rest);
    }
    sum ^ x.len() as u32
}

#[device]
fn binary_search_by_halves(i: usize, x: &[u32], _: usize) -> u32 {
    let mut part = x;
    while part.len() > 1 {
        let (low, high) = part.split_at(part.len() / 2);
        part = if high[0] < x[i] { high } else { low };
    }
    part[0]
}

#[device]
fn optional_elements(i: usize, x: &[u32], k: usize) -> u32 {
    let or = |found: Option<&u32>, otherwise: u32| match found {
        Some(&value) => value,
        None => otherwise,
    };
    let rest = &x[i + 1..];
    let part = match x.get(i..i + k) {
        Some(part) => digest(part),
        None => 4,
    };
    let backwards = match x.get(k..i) {
        Some(part) => part.len() as u32,
        None => 5,
    };
    let last = match rest.split_last() {
        Some((last, others)) => last ^ others.len() as u32,
        None => 6,
    };
    or(x.get(i + k), 1) ^ or(rest.first(), 2) ^ or(rest.last(), 3) >> 1 ^ part ^ backwards ^ last
}

#[device]
fn compared_and_matched(i: usize, x: &[u32], k: usize) -> u32 {
    let (a, b) = (&x[i..], &x[k - 1..]);
    let matched = match a {
        [] => 0,
        [only] => *only,
        [first, second] => first ^ second,
        [first, .., last] => first.wrapping_sub(*last),
    };
    let flags = [
        a == b,
        a < b,
        a[..1] >= a[..],
        a.contains(&x[k - 1]),
        a[..1] == [x[0]],
    ];
    flags
        .iter()
        .fold(matched, |bits, &flag| bits << 1 | flag as u32)
}

#[device]
fn rearrange(part: &mut [u32], k: usize) {
    let (left, right) = part.split_at_mut(part.len() / 2);
    let count = left.len();
    right[..count].swap(0, k % count);
    left[1..].copy_from_slice(&right[1..count]);
    right[count / 2..].fill(k as u32);
    part[1..].reverse();
    if let Some(last) = part.last_mut() {
        *last ^= 0xff;
    }
    if let Some(one) = part.get_mut(k) {
        *one /= 2;
    }
}

#[device]
fn parts_of_an_array(x: u32, k: u32) -> u32 {
    let fixed = [x, 1, k, 3, x / 2];
    let mut all = [1, x, 3, 4, k, 6, x / 3, 8, 9];
    rearrange(&mut all[x as usize % 3..], k as usize);
    digest(&all) ^ digest(&fixed[x as usize % 5..])
}

#[device]
fn constant_parts_of_an_array(x: u32, k: u32) -> u32 {
    let mut all = [x, k, 3, x / 7, 5, 6];
    let (low, high) = all.split_at_mut(2);
    high[..2].copy_from_slice(low);
    high.swap(1, 3);
    let mut rest = &all[1..];
    while rest.len() > 1 && rest[0] % 2 == 1 {
        rest = &rest[1..];
    }
    digest(&all[1..4]) ^ digest(rest)
}

fn each_item_changes_its_own_part(device: &Device) -> Result<()> {
    #[kernel]
    fn parts(at: Item, x: &mut [u32], size: usize) {
        rearrange(&mut x[at.index() * size..][..size], at.index());
    }
    for size in [2, 9] {
        let mut want = words(4, 37 * size);
        let mut x = device.upload(&want)?;
        parts(&mut x, size).launch(37)?;
        (want.chunks_mut(size).enumerate()).for_each(|(k, part)| rearrange(part, k));
        same(size, &x.to_vec()?, want);
    }
    Ok(())
}

fn parts_of_shared_memory(device: &Device) -> Result<()> {
    #[kernel(group = 8)]
    fn rows(at: Item, out: &mut [u32], x: &[u32]) {
        let tile = shared!([[u32; 4]; 8]);
        tile[at.local()].copy_from_slice(&x[4 * at.index()..][..4]);
        at.barrier();
        let later = &tile[at.local()..];
        out[at] = digest(&later[later.len() / 2][1..]);
    }
    let (x, mut out) = (words(5, 64), device.zeros(16)?);
    rows(&mut out, &device.upload(&x)?).launch(16)?;
    let want = (0..16).map(|i| digest(&x[4 * (i + (8 - i % 8) / 2)..][1..4]));
    same("rows", &out.to_vec()?, want);
    Ok(())
}

fn bad_ranges_fault(device: &Device) -> Result<()> {
    #[kernel]
    fn cut(at: Item, out: &mut [u32], how: u32, a: usize, b: usize) {
        let mut own = [0; 4];
        match how {
            0 => _ = &out[a..b],
            1 => _ = &out[a..=b],
            2 => _ = &out[2..][a..],
            3 => _ = out.split_at(a),
            4 => _ = &own[..b],
            5 => own.copy_from_slice(&out[a..b]),
            6 => out[..a].swap(0, b),
            _ => _ = out.chunks(a),
        }
        out[at] = own[0] + 1;
    }
    let good = [
        (0, 8, 8),
        (1, 8, 7),
        (2, 6, 0),
        (3, 8, 0),
        (4, 0, 4),
        (5, 4, 8),
        (6, 3, 2),
        (7, 1, 0),
    ];
    let bad = [
        (0, 3, 2),
        (0, 0, 9),
        (0, 9, 9),
        (1, 0, 8),
        (1, 0, usize::MAX),
        (2, 7, 0),
        (3, 9, 0),
        (4, 0, 5),
        (5, 4, 7),
        (6, 3, 3),
        (7, 0, 0),
    ];
    for case @ (how, a, b) in good.into_iter().chain(bad) {
        let mut out = device.zeros(8)?;
        cut(&mut out, how, a, b).launch(1)?;
        match good.contains(&case) {
            true => assert_eq!(out.read(..1)?, [1], "{case:?}"),
            false => points_at(
                include_str!("slices.rs"),
                fault_of(&out).location().line,
                " => ",
            ),
        }
    }
    Ok(())
}

fn indices_are_checked_against_the_part(device: &Device) -> Result<()> {
    #[kernel]
    fn of_slice(at: Item, out: &mut [u32], x: &[u32]) {
        out[at] = x[2..7][at.index()];
    }
    #[kernel]
    fn of_view(at: Item, out: &mut [u32], x: &View<u32, 2>) {
        out[at] = x.view().slice(1, 1..3).transpose()[[at.index(), 0]];
    }
    let (x, mut out) = (device.zeros(20)?, device.zeros(6)?);
    of_slice(&mut out, &x).launch(6)?;
    out_of_bounds(&fault_of(&out), "x[..]", Access::Read, 5, 5);
    out.fill(0)?;
    of_view(&mut out, &x.reshape([4, 5])?).launch(3)?;
    out_of_bounds(&fault_of(&out), "x[..]", Access::Read, 2, 2);
    Ok(())
}

fn views_cut_and_rearranged(device: &Device) -> Result<()> {
    #[device]
    fn fold(line: ViewRef<u32, 1>) -> u32 {
        line.iter()
            .rev()
            .fold(line[0], |sum, &x| sum.wrapping_mul(3) ^ x)
    }
    #[device]
    fn work(i: usize, mut out: ViewMut<u32, 1>, x: &View<u32, 3>) {
        let turned = x
            .view()
            .permute([2, 0, 1])
            .reverse(1)
            .slice(2, i % 3..)
            .step_by(0, 2);
        let [layers, rows, cols] = turned.shape();
        out[0] = (100 * layers + 10 * rows + cols) as u32;
        out[1] = turned[[i % layers, i % rows, i % cols]];
        out[2] = fold(turned.row(i % layers).column(i % cols));
        out.view_mut().reverse(0)[0] = fold(x.row(i % 3).transpose().row(i % 7).slice(0, 1..=3));
        out[3] ^= out.view()[1];
    }
    #[kernel]
    fn each(at: Item, out: &mut View<u32, 2>, x: &View<u32, 3>) {
        work(at.index(), out.row_mut(at.index()), x);
    }
    let numbers = words(6, 105);
    let x = View::from_fn([3, 5, 7], |[z, y, x]| numbers[21 * y + 7 * z + x]);
    let mut want = View::from_fn([23, 4], |_| 0);
    (0..23).for_each(|i| work(i, want.row_mut(i), &x));
    let mut out = device.zeros([23, 4])?;
    each(
        &mut out,
        &device
            .upload_shaped([5, 3, 7], &numbers)?
            .permute([1, 0, 2])?,
    )
    .launch(23)?;
    same("views", &out.to_vec()?, grid([23, 4]).map(|at| want[at]));
    Ok(())
}

fn view_of_five_axes(device: &Device) -> Result<()> {
    #[kernel]
    fn gather(at: Item<3>, out: &mut View<u32, 3>, x: &View<(u32, u8), 5>) {
        let [a, b, c] = at.index();
        out[at] = x[[a, 1, b, 0, c]].0 + x.row(a).row(0)[[b, 2, c]].1 as u32;
    }
    let shape = [2, 2, 3, 3, 17];
    let value = |at: [usize; 5]| {
        (
            at.iter().fold(0, |sum, &i| 20 * sum + i as u32),
            (at[3] * at[4]) as u8,
        )
    };
    let x = device.upload_shaped(shape, &grid(shape).map(value).collect::<Vec<_>>())?;
    let mut out = device.zeros([2, 3, 17])?;
    gather(&mut out, &x.reverse(2)?).launch_over_output()?;
    let want = grid([2, 3, 17]).map(|[a, b, c]| value([a, 1, 2 - b, 0, c]).0 + 2 * c as u32);
    same("five axes", &out.to_vec()?, want);
    Ok(())
}
