//! Index patterns, each of which tempts a compiler to a cheaper access or to drop a check.

use super::oracle::per_index;
use crate::harness::*;

pub(super) const TESTS: &[Test] = &[
    per_index!(backwards),
    per_index!(small_strides),
    per_index!(negative_stride),
    per_index!(stride_from_an_argument),
    per_index!(neighbours_guarded_at_both_ends),
    per_index!(neighbours_clamped),
    per_index!(neighbours_in_a_ring),
    per_index!(signed_window),
    per_index!(guard_by_unsigned_wrap),
    per_index!(u32_index_wraps),
    per_index!(i32_index_wraps),
    per_index!(narrow_index_wraps),
    per_index!(usize_index_wraps).may_need(&[Need::I64]),
    per_index!(comparison_across_a_wrap),
    per_index!(quotient_and_remainder),
    per_index!(quotient_and_remainder_by_constants),
    per_index!(bits_of_the_index),
    per_index!(gather),
    per_index!(idle_items_point_anywhere).may_need(&[Need::I64]),
    per_index!(guarded_division),
    per_index!(loop_strides_over_the_buffer),
    per_index!(loop_that_never_runs_does_not_read),
    per_index!(binary_search).may_need(&[Need::I64]),
    per_index!(optional_indices_in_a_loop),
    case!(scatter),
    case!(strided_stores_leave_gaps),
    case!(guarded_stores_at_both_ends),
    case!(guarded_neighbours_in_a_view),
    case!(loads_see_earlier_stores),
    case!(ragged_rows),
];

#[device]
fn backwards(i: usize, x: &[u32], _k: usize) -> u32 {
    x[x.len() - 1 - i]
}

#[device]
fn small_strides(i: usize, x: &[u32], _k: usize) -> u32 {
    let mut sum = 0;
    if 2 * i + 1 < x.len() {
        sum = x[2 * i] ^ (x[2 * i + 1] >> 1);
    }
    if 3 * i < x.len() {
        sum ^= x[3 * i] >> 2;
    }
    if i < x.len() / 4 {
        sum ^= x[(i << 2) + 3] >> 3;
    }
    sum
}

#[device]
fn negative_stride(i: usize, x: &[u32], _k: usize) -> u32 {
    let j = x.len() as isize - 1 - 2 * i as isize;
    if j >= 0 { x[j as usize] } else { 0 }
}

#[device]
fn stride_from_an_argument(i: usize, x: &[u32], k: usize) -> u32 {
    if i * k < x.len() { x[i * k] } else { x[k - 1] }
}

#[device]
fn neighbours_guarded_at_both_ends(i: usize, x: &[u32], k: usize) -> u32 {
    let before = if i >= k { x[i - k] } else { 1 };
    let after = if i + k < x.len() { x[i + k] } else { 2 };
    before ^ (after >> 1)
}

#[device]
fn neighbours_clamped(i: usize, x: &[u32], k: usize) -> u32 {
    let last = x.len() - 1;
    let signed = (i as i32 - k as i32).clamp(0, last as i32);
    x[signed as usize] ^ (x[(i + k).min(last)] >> 1) ^ (x[i.max(1) - 1] >> 2)
}

#[device]
fn neighbours_in_a_ring(i: usize, x: &[u32], k: usize) -> u32 {
    let next = if i + 1 == x.len() { 0 } else { i + 1 };
    x[(i + k) % x.len()] ^ (x[next] >> 1)
}

#[device]
fn signed_window(i: usize, x: &[u32], _k: usize) -> u32 {
    let mut sum = 0;
    for step in -2..=2 {
        let j = i as i32 + step;
        if j < 0 || j >= x.len() as i32 {
            continue;
        }
        sum = sum * 3 + (x[j as usize] >> 12);
    }
    sum
}

#[device]
fn guard_by_unsigned_wrap(i: usize, x: &[u32], k: usize) -> u32 {
    let (wide, narrow) = (i.wrapping_sub(k), (i as u32).wrapping_sub(3));
    let a = if wide < x.len() { x[wide] } else { 5 };
    let b = if narrow < x.len() as u32 {
        x[narrow as usize]
    } else {
        6
    };
    a ^ (b >> 1)
}

#[device]
fn u32_index_wraps(i: usize, x: &[u32], k: usize) -> u32 {
    let j = (i as u32).wrapping_add(u32::MAX - k as u32) as usize;
    let doubled = (i as u32).wrapping_mul(0x8000_0001) as usize;
    let a = if j < x.len() { x[j] } else { (j >> 8) as u32 };
    if doubled < x.len() {
        a ^ (x[doubled] >> 1)
    } else {
        a
    }
}

#[device]
fn i32_index_wraps(i: usize, x: &[u32], k: usize) -> u32 {
    let wrapped = (i as i32).wrapping_add(i32::MAX - k as i32) as i64;
    let j = (wrapped - i32::MIN as i64) as usize;
    if j < x.len() {
        x[j]
    } else {
        (wrapped >> 16) as u32
    }
}

#[device]
fn narrow_index_wraps(i: usize, x: &[u32], k: usize) -> u32 {
    let unsigned = (i as u8).wrapping_add(250) as usize;
    let signed = (i + k + 100) as i8 as usize;
    let a = if unsigned < x.len() { x[unsigned] } else { 1 };
    let b = if signed < x.len() { x[signed] } else { 2 };
    a ^ (b >> 1) ^ (x[i as u8 as usize] >> 2)
}

#[device]
fn usize_index_wraps(i: usize, x: &[u32], k: usize) -> u32 {
    let halves = i.wrapping_mul((1 << 63) + 1);
    let far = i + (k << 32) * (i & 1);
    let a = if halves < x.len() { x[halves] } else { 1 };
    let b = if far < x.len() { x[far] } else { 2 };
    a ^ (b >> 1)
}

#[device]
fn comparison_across_a_wrap(i: usize, _x: &[u32], k: usize) -> u32 {
    let unsigned = i.wrapping_sub(k + 2) < 5;
    let signed = (i as i32).wrapping_add(i32::MAX - 5) > k as i32;
    let ends_agree = (i as u8).wrapping_mul(37) < 128;
    let single = i != k + 3;
    unsigned as u32 + 2 * signed as u32 + 4 * ends_agree as u32 + 8 * single as u32
}

#[device]
fn quotient_and_remainder(i: usize, x: &[u32], k: usize) -> u32 {
    let (row, column) = (i / k, i % k);
    x[row] ^ (x[column] >> 1) ^ (x[row * k + column] >> 2)
}

#[device]
fn quotient_and_remainder_by_constants(i: usize, x: &[u32], k: usize) -> u32 {
    let signed = i as i32 - 21;
    let small = (signed / 4 + signed % 8 * 256) as u32;
    let shifted = ((i + k) / 16 + (i + k) % 16 * 64) as u32;
    x[i / 3] ^ (x[i % 16] >> 1) ^ (x[i / 64] >> 2) ^ small ^ (shifted << 16)
}

#[device]
fn bits_of_the_index(i: usize, x: &[u32], k: usize) -> u32 {
    let last = x.len() - 1;
    x[(i ^ k).min(last)] ^ (x[i & !3] >> 1) ^ (x[(i | 1).min(last)] >> 2) ^ (x[i >> 1] >> 3)
}

#[device]
fn gather(i: usize, x: &[u32], _k: usize) -> u32 {
    x[x[x[i] as usize % x.len()] as usize % x.len()]
}

#[device]
fn idle_items_point_anywhere(i: usize, x: &[u32], k: usize) -> u32 {
    let wild = if x[i] & 1 == 0 {
        i
    } else {
        (x[i] as usize) << 28
    };
    let a = if wild < x.len() { x[wild] } else { 1 };
    let b = if i > x.len() {
        x[k << 40] ^ x[i + (k << 44)]
    } else {
        2
    };
    a ^ b
}

#[device]
fn guarded_division(i: usize, x: &[u32], k: usize) -> u32 {
    let divisor = (x[i] % 4) as i32 - 1;
    let dividend = if i & 1 == 0 {
        i32::MIN
    } else {
        x[i] as i32 | 1
    };
    let safe = divisor > 0 || (divisor < 0 && dividend != i32::MIN);
    let varying = if safe { dividend / divisor } else { 0 };
    let uniform = if i + 1 < k { 1000 / (k - 1) } else { 0 };
    varying as u32 ^ uniform as u32
}

#[device]
fn loop_strides_over_the_buffer(i: usize, x: &[u32], k: usize) -> u32 {
    let (mut j, mut sum) = (i, 0u32);
    while j < x.len() {
        sum = sum.wrapping_mul(3).wrapping_add(x[j]);
        j += k + 30;
    }
    sum ^ j as u32
}

#[device]
fn loop_that_never_runs_does_not_read(i: usize, x: &[u32], k: usize) -> u32 {
    let mut sum = 0;
    for _ in 0..(k - 1).min(2) {
        sum += x[1] / 4 + (i / (k - 1)) as u32;
    }
    sum
}

#[device]
fn before(i: usize, distance: usize) -> Option<usize> {
    if distance > i {
        return None;
    }
    Some(i - distance)
}

/// A payload that only some rounds set must not cross to the next, or it needs 64 bits.
#[device]
fn optional_indices_in_a_loop(i: usize, x: &[u32], k: usize) -> u32 {
    let mut sum = 0_u32;
    for distance in 0..k {
        let mut after = None;
        if i + distance < x.len() {
            after = Some(i + distance);
        }
        if let Some(j) = after {
            sum = sum.wrapping_add(x[j]);
        }
        sum ^= match before(i, distance) {
            Some(j) => x[j],
            None => 1,
        };
    }
    sum
}

#[device]
fn binary_search(i: usize, x: &[u32], _k: usize) -> u32 {
    let (mut low, mut high) = (0, x.len());
    while low < high {
        let middle = low + (high - low) / 2;
        if x[middle] < x[i] {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    low as u32
}

fn scatter(device: &Device) -> Result<()> {
    #[kernel]
    fn send(at: Item, out: &mut [u16], to: &[i32]) {
        ballast(at.index(), at.extent());
        if to[at] >= 0 {
            out[to[at] as usize] = at.index() as u16;
        }
    }
    let to: Vec<i32> = (0..131)
        .map(|i| if i % 7 == 3 { -i } else { i * 29 % 131 })
        .collect();
    let mut want = [999u16; 131];
    for (i, &to) in to.iter().enumerate().filter(|(_, to)| **to >= 0) {
        want[to as usize] = i as u16;
    }
    let mut out = device.filled(131, 999u16)?;
    send(&mut out, &device.upload(&to)?).launch(131)?;
    same("destinations", &out.to_vec()?, want);
    Ok(())
}

fn strided_stores_leave_gaps(device: &Device) -> Result<()> {
    #[kernel]
    fn spread(at: Item, forwards: &mut [u32], backwards: &mut [u32]) {
        let i = at.index();
        forwards[3 * i] = i as u32;
        forwards[3 * i + 2] += 1;
        backwards[2 * (at.extent() - 1 - i)] = i as u32;
    }
    let (mut forwards, mut backwards) = (device.filled(225, 500u32)?, device.filled(149, 500u32)?);
    spread(&mut forwards, &mut backwards).launch(75)?;
    same(
        "forwards",
        &forwards.to_vec()?,
        (0..75).flat_map(|i| [i, 500, 501]),
    );
    let want = (0..75).rev().flat_map(|i| [i, 500]).take(149);
    same("backwards", &backwards.to_vec()?, want);
    Ok(())
}

fn guarded_stores_at_both_ends(device: &Device) -> Result<()> {
    #[kernel]
    fn shifted(at: Item, out: &mut [u8], by: usize) {
        let i = at.index();
        if i >= by && i - by < out.len() {
            out[i - by] = i as u8;
        }
    }
    for (length, by) in [(1, 5), (15, 1), (64, 3), (70, 67)] {
        let mut out = device.zeros::<u8>(length)?;
        shifted(&mut out, by).launch(200)?;
        same(
            format_args!("by {by}"),
            &out.to_vec()?,
            (0..length).map(|i| (i + by) as u8),
        );
    }
    Ok(())
}

fn guarded_neighbours_in_a_view(device: &Device) -> Result<()> {
    #[kernel(group = [2, 16])]
    fn rotate(at: Item<2>, out: &mut View<u32, 2>, x: &View<u32, 2>, #[comptime] run: usize) {
        let [row, i] = at.index();
        if i % 5 != row {
            let mut values = [0; 3];
            #[unroll]
            for k in 0..run {
                values[k] = x[[row, run * i + k]];
            }
            #[unroll]
            for k in 0..run {
                out[[row, run * i + k]] = values[(k + 1) % run];
            }
        }
    }
    for (run, items) in [(2, 7), (2, 37), (3, 21)] {
        let (width, data) = (run * items, words(5, 3 * run * items));
        let mut out = device.filled([3, width], 9)?;
        rotate(&mut out, &device.upload_shaped([3, width], &data)?, run).launch([3, items])?;
        let want = |place: usize| match place % width / run % 5 == place / width {
            true => 9,
            false => data[place / run * run + (place + 1) % run],
        };
        let what = format_args!("{items} runs of {run}");
        same(what, &out.to_vec()?, (0..data.len()).map(want));
    }
    Ok(())
}

fn loads_see_earlier_stores(device: &Device) -> Result<()> {
    #[device]
    fn update(x: &mut [u32], i: usize, rounds: usize) {
        let (own, either) = (2 * i, 2 * i + (x[2 * i] & 1) as usize);
        let before = x[own];
        x[either] = 5;
        x[own + 1] ^= x[own] ^ (before >> 1);
        for _ in 0..rounds {
            x[either] = x[own] / 2 + 9;
        }
    }
    #[kernel]
    fn update_all(at: Item, x: &mut [u32], rounds: usize) {
        ballast(at.index(), at.extent());
        update(x, at.index(), rounds);
    }
    let mut want = words(4, 150);
    let mut x = device.upload(&want)?;
    update_all(&mut x, 3).launch(75)?;
    (0..75).for_each(|i| update(&mut want, i, 3));
    same("pairs", &x.to_vec()?, want);
    Ok(())
}

fn ragged_rows(device: &Device) -> Result<()> {
    #[kernel]
    fn row_sums(at: Item, sums: &mut [u32], starts: &[u32], x: &[u32]) {
        ballast(at.index(), at.extent());
        let (row, mut sum) = (at.index(), 0);
        for j in starts[row]..starts[row + 1] {
            sum += x[j as usize];
        }
        sums[row] = sum;
    }
    let mut starts = vec![0];
    for (row, word) in words(5, 45).into_iter().enumerate() {
        starts.push(starts[row] + if row == 20 { 40 } else { word % 4 });
    }
    let x: Vec<u32> = (0..starts[45]).collect();
    let mut sums = device.zeros::<u32>(45)?;
    row_sums(&mut sums, &device.upload(&starts)?, &device.upload(&x)?).launch(45)?;
    same(
        "sums",
        &sums.to_vec()?,
        starts.windows(2).map(|row| (row[0]..row[1]).sum()),
    );
    Ok(())
}
