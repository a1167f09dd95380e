//! Iterators over ranges, arrays and slices, and the order in which their closures run.

use super::oracle::{per_index, per_value};
use crate::harness::*;

pub(super) const TESTS: &[Test] = &[
    per_index!(sums_and_counts),
    per_index!(searches),
    per_index!(first_and_last_of_equals),
    per_index!(cut_and_reversed).may_need(&[Need::I64]),
    per_index!(zipped_and_numbered).may_need(&[Need::I64]),
    per_index!(chunks_and_windows).may_need(&[Need::I64]),
    per_index!(jumps_out_of_a_chain),
    per_index!(an_iterator_goes_on_where_it_stopped),
    per_value!(ranges_at_the_ends_of_their_types).may_need(&[Need::I64]),
    per_value!(closures_run_in_order),
    per_value!(arrays_in_registers),
    case!(changing_elements),
    case!(empty_float_sum_is_negative_zero).strict(),
];

/// A digest that depends on the order of what goes into it.
#[device]
fn mix(sum: u32, x: u32) -> u32 {
    sum.wrapping_mul(31).wrapping_add(x) ^ 1
}

#[device]
fn or(found: Option<u32>, otherwise: u32) -> u32 {
    match found {
        Some(value) => value,
        None => otherwise,
    }
}

#[device]
fn sums_and_counts(i: usize, x: &[u32], k: usize) -> u32 {
    let part = &x[i..(i + k).min(x.len())];
    let sum: u32 = part.iter().map(|x| x >> 8).sum();
    let product = part.iter().take(4).map(|&x| x % 7 + 1).product::<u32>();
    let odd = part.iter().filter(|&&x| x % 2 == 1).count() + part.iter().skip(2).len();
    let halves = (0..k as u32).map(|n| n as f32 * 0.5).sum::<f32>();
    let thirds = part
        .iter()
        .filter_map(|x| if x % 3 == 0 { Some(x / 3) } else { None });
    sum ^ product << 20 ^ (odd as u32) << 12 ^ halves as u32 ^ thirds.fold(0, mix)
}

#[device]
fn searches(i: usize, x: &[u32], k: usize) -> u32 {
    let rest = &x[i + 1..];
    let any = rest.iter().take(k).any(|x| x % 16 == 0);
    let all = rest.iter().take(k).all(|&x| x > 1 << 28);
    let position = match rest.iter().position(|x| x % 8 == 3) {
        Some(position) => position as u32,
        None => 999,
    };
    let found = or(rest.iter().copied().find(|x| x % 5 == 0), 7);
    let run = rest
        .iter()
        .skip_while(|x| *x % 2 == 0)
        .take_while(|x| **x % 4 != 0)
        .count();
    let last = or(rest.iter().take(k).copied().last(), 3);
    found ^ last ^ position << 2 ^ (run as u32) << 14 ^ (any as u32) << 1 ^ all as u32
}

#[device]
fn first_and_last_of_equals(i: usize, x: &[u32], k: usize) -> u32 {
    let part = &x[i + 1..(i + k).min(x.len())];
    let index = |found: Option<(usize, &u32)>| match found {
        Some((index, _)) => index as u32,
        None => 99,
    };
    let least = index(part.iter().enumerate().min_by_key(|(_, x)| *x % 4));
    let greatest = index(part.iter().enumerate().max_by_key(|(_, x)| *x % 4));
    let pair = match part.iter().map(|x| (x % 3, x >> 20)).max() {
        Some((a, b)) => a + b,
        None => 1,
    };
    let reduced = or(part.iter().copied().reduce(mix), 2);
    or(part.iter().copied().min(), 5) ^ least << 8 ^ greatest << 16 ^ pair ^ reduced
}

#[device]
fn cut_and_reversed(i: usize, x: &[u32], k: usize) -> u32 {
    let a = x.iter().copied().skip(i).step_by(k).take(5).fold(0, mix);
    let b = x
        .iter()
        .copied()
        .rev()
        .skip(i)
        .step_by(3)
        .take(k)
        .rev()
        .fold(a, mix);
    let c = x
        .iter()
        .copied()
        .take(i)
        .step_by(k)
        .rev()
        .skip(1)
        .take(3)
        .fold(b, mix);
    let d = (0..i as u32).step_by(2).step_by(k).take(4).fold(c, mix);
    let e = (i as u32..).skip(k).step_by(5).take(3).fold(d, mix);
    x.iter()
        .copied()
        .filter(|x| x % 3 == 0)
        .rev()
        .skip(i % 4)
        .step_by(2)
        .take(3)
        .fold(e, mix)
}

#[device]
fn zipped_and_numbered(i: usize, x: &[u32], k: usize) -> u32 {
    let (a, b) = (&x[i..], &x[..k]);
    let mut sum = a.iter().zip(b).fold(0, |sum, (a, b)| mix(sum, a ^ b));
    for (n, (a, b)) in a.iter().zip(b.iter().rev()).enumerate().rev().take(3) {
        sum = mix(sum, (a ^ b) >> (n % 8));
    }
    for (n, a) in a.iter().filter(|a| *a % 2 == 0).enumerate().skip(1).take(3) {
        sum = mix(sum, a ^ n as u32);
    }
    for (n, b) in (10_u32..).zip(b.iter().filter(|b| *b % 3 != 0)) {
        sum = mix(sum, b ^ n);
    }
    for (n, a) in a.iter().map(|a| a / 2).enumerate().rev().take(2) {
        sum = mix(sum, a ^ n as u32);
    }
    for (n, a) in a.iter().enumerate().skip(2).step_by(k).take(2) {
        sum = mix(sum, a ^ n as u32);
    }
    sum
}

#[device]
fn chunks_and_windows(i: usize, x: &[u32], k: usize) -> u32 {
    let part = &x[i..(i + 11).min(x.len())];
    let ends = |sum, piece: &[u32]| {
        mix(
            sum,
            piece[0] ^ piece[piece.len() - 1] >> 1 ^ piece.len() as u32,
        )
    };
    let sum = part.chunks(k).fold(0, ends);
    let sum = part.chunks(4).rev().fold(sum, ends);
    let sum = part.chunks_exact(3).rev().fold(sum, ends);
    let sum = part.windows(k).fold(sum, ends);
    sum ^ part.windows(2).filter(|pair| pair[0] < pair[1]).count() as u32
}

#[device]
fn jumps_out_of_a_chain(i: usize, x: &[u32], k: usize) -> u32 {
    let mut sum = 0;
    'rows: for (row, a) in x[i..].iter().filter(|a| *a % 3 != 0).enumerate().take(k) {
        for b in x.iter().map(|b| b ^ a).take(4) {
            match b % 16 {
                0 if row > 1 => return sum,
                1 => break 'rows,
                2 | 3 => continue 'rows,
                4 | 5 => continue,
                6 => break,
                _ => sum = mix(sum, b),
            }
        }
        sum ^= row as u32;
    }
    !sum
}

#[device]
fn an_iterator_goes_on_where_it_stopped(i: usize, x: &[u32], k: usize) -> u32 {
    let mut rest = x[i..].iter().copied().take(k + 6).filter(|x| x % 5 != 0);
    let mut sum = or(rest.next(), 1) ^ rest.any(|x| x % 2 == 0) as u32;
    while let Some(x) = rest.next() {
        sum = mix(sum, x ^ or(rest.nth(1), 2));
        if x % 4 == 0 {
            break;
        }
    }
    let mut numbers = 0..k as u32;
    sum ^= or(numbers.find(|n| n % 4 == x[i] % 4), 9);
    numbers.fold(rest.fold(sum, mix), mix)
}

#[device]
fn ranges_at_the_ends_of_their_types(x: u32, k: u32) -> u32 {
    let (byte, k) = (x as u8, k as usize);
    let sum = (byte..=u8::MAX).skip(250).map(|n| n as u32).fold(0, mix);
    let sum = (0..=u8::MAX)
        .rev()
        .step_by(100 + k)
        .skip(k % 2)
        .map(|n| n as u32)
        .fold(sum, mix);
    let sum = (i8::MIN..byte as i8)
        .skip(120 + k)
        .take(3)
        .map(|n| n as u32)
        .fold(sum, mix);
    let sum = (byte..7)
        .skip(300)
        .take(300)
        .map(|n| n as u32)
        .fold(sum, mix);
    let sum = (x..=u32::MAX).rev().take(k).fold(sum, mix);
    sum ^ (0..=u8::MAX).take(250 + k).count() as u32
        ^ ((byte..200).step_by(k + 1).len() as u32) << 9
}

#[device]
fn closures_run_in_order(x: u32, k: u32) -> u32 {
    let (mut first, mut second, mut third) = (0, 0, 0);
    let sum = (0..9)
        .map(|n| {
            first = mix(first, n);
            n ^ x
        })
        .skip(k as usize)
        .filter(|n| {
            second = mix(second, *n);
            n % 3 != 0
        })
        .step_by(2)
        .take(x as usize % 4)
        .fold(0, mix);
    let mut calls = 0;
    let counted = (0..k).map(|n| {
        calls += 1;
        n + calls
    });
    counted
        .rev()
        .take_while(|n| *n != x)
        .for_each(|n| third = mix(third, n));
    let mut state = x;
    let numbers = (0..5).map(move |n| {
        state = mix(state, n);
        state
    });
    mix(
        mix(mix(mix(sum, first), second), third ^ calls),
        numbers.skip(1).fold(state, mix),
    )
}

#[device]
fn arrays_in_registers(x: u32, k: u32) -> u32 {
    let mut calls = 0;
    let mut a: [u32; 4] = core::array::from_fn(|n| {
        calls += 1;
        (x >> n) % 100 + calls
    });
    let b = a.map(|a| (a + k, a % 2 == 0));
    for (a, (b, is_even)) in a.iter_mut().zip(b).rev().skip(1) {
        if is_even {
            continue;
        }
        *a *= b;
    }
    let found = or(a.into_iter().find(|a| a % 3 == 0), 1);
    a.iter().zip(&b).map(|(a, b)| a * b.0).sum::<u32>()
        ^ found
        ^ a.windows(2).map(|w| w[0] / (w[1] + 1)).sum::<u32>()
}

fn changing_elements(device: &Device) -> Result<()> {
    #[device]
    fn change(row: &mut [u32], other: &[u32]) {
        for (x, other) in row.iter_mut().zip(other) {
            *x ^= other;
        }
        row.iter_mut().rev().step_by(2).for_each(|x| *x /= 3);
        for (n, chunk) in row.chunks_mut(4).enumerate() {
            chunk[chunk.len() - 1] = n as u32;
        }
        row.chunks_exact_mut(3).for_each(|chunk| chunk.swap(0, 2));
    }
    #[kernel]
    fn rows(at: Item, x: &mut [u32], other: &[u32]) {
        change(&mut x[10 * at.index()..][..10], other);
    }
    let (mut want, other) = (words(7, 330), words(8, 7));
    let mut x = device.upload(&want)?;
    rows(&mut x, &device.upload(&other)?).launch(33)?;
    want.chunks_mut(10).for_each(|row| change(row, &other));
    same("rows", &x.to_vec()?, want);
    Ok(())
}

fn empty_float_sum_is_negative_zero(device: &Device) -> Result<()> {
    #[kernel]
    fn totals(at: Item, out: &mut [f32], x: &[f32]) {
        out[at] = x[..at.index()].iter().sum();
    }
    let (x, mut out) = ([-0.0, 0.0, 2.5], device.zeros(4)?);
    totals(&mut out, &device.upload(&x)?).launch(4)?;
    same(
        "sums",
        &out.to_vec()?,
        (0..4).map(|n| x[..n].iter().sum::<f32>()),
    );
    Ok(())
}
