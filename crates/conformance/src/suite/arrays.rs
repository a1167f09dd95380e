//! Large arrays, constant tables, and unrolled loops.

use lanework_ir::Access;
use lanework_lang::Data;

use super::faults::{fault_of, out_of_bounds};
use super::oracle::per_value;
use crate::harness::*;

pub(super) const TESTS: &[Test] = &[
    per_value!(large_arrays_are_values),
    per_value!(large_array_in_a_struct),
    per_value!(constant_tables),
    case!(table_larger_than_private_memory),
    case!(table_bounds_a_loop_with_a_barrier),
    per_value!(unrolled_with_jumps),
    per_value!(unrolled_chain),
    case!(unrolled_loop_with_a_barrier),
];

#[device]
fn ramp(x: u32) -> [u32; 300] {
    core::array::from_fn(|n| x ^ n as u32)
}

#[device]
fn large_arrays_are_values(x: u32, k: u32) -> u32 {
    let (i, j) = (x as usize % 300, k as usize);
    let mut a = if x.is_multiple_of(2) {
        ramp(x)
    } else {
        [k; 300]
    };
    let before = a;
    a[i] = 1;
    let mut b = a;
    b[j] ^= 2;
    if k > 3 {
        a = b.map(|n| n / 2);
    }
    a[j] ^ before[i].rotate_left(8)
        ^ b[j].rotate_left(16)
        ^ (a == before) as u32
        ^ ((b > before) as u32) << 1
}

#[derive(Clone, Copy, Data)]
struct Stack {
    items: [(u8, bool); 400],
    height: usize,
}

#[device]
fn large_array_in_a_struct(x: u32, k: u32) -> u32 {
    let mut stack = Stack {
        items: [(7, false); 400],
        height: 0,
    };
    for n in 0..k {
        stack.items[stack.height] = ((x >> n) as u8, true);
        stack.height += 1 + x as usize % 40;
    }
    let copy = stack;
    stack.items[0].0 = 0;
    let (last, is_set) = copy.items[x as usize % 40 + 1];
    copy.items[0].0 as u32 + 256 * (last as u32 + 256 * (is_set as u32 + stack.items[0].0 as u32))
}

/// `LENGTH` different numbers.
const fn table<const LENGTH: usize>() -> [u32; LENGTH] {
    let (mut table, mut i) = ([0; LENGTH], 0);
    while i < LENGTH {
        table[i] = (i as u32).wrapping_mul(2_654_435_761) >> 4;
        i += 1;
    }
    table
}

#[derive(Clone, Copy, Data)]
struct Entry {
    weights: [i8; 3],
    scale: Option<f32>,
}

const SMALL: [u32; 20] = table();
const MEDIUM: [[u32; 150]; 2] = [table(), [5; 150]];
static LARGE: [u32; 100_000] = table();
const ENTRIES: [Entry; 9] = {
    let mut entries = [Entry {
        weights: [1, -2, 3],
        scale: None,
    }; 9];
    entries[4] = Entry {
        weights: [-4, 5, -6],
        scale: Some(2.5),
    };
    entries
};

#[device]
fn constant_tables(x: u32, k: u32) -> u32 {
    let i = x as usize;
    let mut own = MEDIUM;
    own[0][i % 150] = k;
    let entry = &ENTRIES[i % 9];
    let scaled = match entry.scale {
        Some(scale) => (scale * entry.weights[i % 3] as f32) as i32,
        None => entry.weights[k as usize % 3] as i32,
    };
    let sum = SMALL[i % 20..].iter().fold(SMALL[3], |sum, n| sum ^ n);
    sum ^ MEDIUM[i % 2][i % 150] ^ own[0][k as usize] ^ MEDIUM[0][7] ^ scaled as u32
}

fn table_larger_than_private_memory(device: &Device) -> Result<()> {
    #[kernel]
    fn look_up(at: Item, out: &mut [u32], step: usize) {
        out[at] = LARGE[at.index() * step];
    }
    let mut out = device.zeros(101)?;
    look_up(&mut out, 999).launch_over_output()?;
    same("entries", &out.to_vec()?, (0..101).map(|i| LARGE[999 * i]));
    look_up(&mut out, 1000).launch_over_output()?;
    out_of_bounds(
        &fault_of(&out),
        "a constant array",
        Access::Read,
        100_000,
        100_000,
    );
    Ok(())
}

fn table_bounds_a_loop_with_a_barrier(device: &Device) -> Result<()> {
    #[kernel(group = 8)]
    fn pass_round(at: Item, out: &mut [u32]) {
        let (slots, mut mine) = (shared!([u32; 8]), at.local() as u32);
        for _ in 0..SMALL[at.group()] % 5 {
            slots[at.local()] = mine;
            at.barrier();
            mine = slots[(at.local() + 1) % 8];
            at.barrier();
        }
        out[at] = mine;
    }
    let mut out = device.zeros(48)?;
    pass_round(&mut out).launch_over_output()?;
    same(
        "rounds",
        &out.to_vec()?,
        (0..48).map(|i| (i as u32 + SMALL[i / 8] % 5) % 8),
    );
    Ok(())
}

#[device]
fn unrolled_with_jumps(x: u32, k: u32) -> u32 {
    let mut counts = [0; 5];
    #[unroll]
    'outer: for i in 0..5 {
        if i as u32 == k {
            break;
        }
        #[unroll]
        for j in (0..=i).rev() {
            match (x >> (i + j)) % 8 {
                0 => continue 'outer,
                1 if i > 2 => return counts[j] + 1000,
                2 => continue,
                _ if j == 3 => break,
                _ => counts[j] += 1 + i as u32,
            }
        }
        counts[i] += 1;
    }
    counts[0] + 20 * counts[1] + 400 * counts[2] + 8000 * (counts[3] + counts[4])
}

#[device]
fn unrolled_chain(x: u32, k: u32) -> u32 {
    let mut sum = 0_u32;
    #[unroll]
    for (n, bit) in (0..32)
        .step_by(3)
        .filter(|bit| x >> bit & 1 == 1)
        .enumerate()
        .take(k as usize)
    {
        sum += (n as u32 + 1) * bit;
    }
    #[unroll]
    for (n, entry) in SMALL.iter().enumerate().skip(17) {
        sum ^= entry >> n;
    }
    sum
}

fn unrolled_loop_with_a_barrier(device: &Device) -> Result<()> {
    #[kernel(group = 16)]
    fn total(at: Item, out: &mut [u32], x: &[u32]) {
        let part = shared!([u32; 16]);
        part[at.local()] = x[at];
        #[unroll]
        for step in [8, 4, 2, 1] {
            at.barrier();
            if at.local() < step {
                part[at.local()] ^= part[at.local() + step];
            }
        }
        if at.local() == 0 {
            out[at.group()] = part[0];
        }
    }
    let (x, mut out) = (words(9, 48), device.zeros(3)?);
    total(&mut out, &device.upload(&x)?).launch(48)?;
    let want = x
        .chunks(16)
        .map(|part| part.iter().fold(0, |all, x| all ^ x));
    same("totals", &out.to_vec()?, want);
    Ok(())
}
