//! The kernel language means what Rust means.

use super::oracle::per_value;
use crate::allowances::allows_formula;
use crate::harness::*;

pub(super) const TESTS: &[Test] = &[
    per_value!(operators),
    per_value!(compound_assignment),
    per_value!(integer_methods).may_need(&[Need::I64]),
    per_value!(float_methods).strict(),
    per_value!(float_methods_that_never_round),
    per_value!(casts).needs(&[Need::F64]).may_need(&[Need::I64]),
    per_value!(constants),
    per_value!(tuples),
    per_value!(shadowing),
    per_value!(arguments_are_copies),
    per_value!(variable_with_a_constant_start),
    per_value!(operands_are_evaluated_in_order),
    per_value!(ranges),
    per_value!(ranges_at_the_ends_of_a_type),
    per_value!(range_bounds_are_read_once),
    per_value!(arrays_are_values),
    per_value!(array_indexed_by_data),
    per_value!(array_sorted_in_place),
    per_value!(array_in_a_loop_starts_afresh),
    per_value!(nested_arrays).needs(&[Need::F64]),
    per_value!(references),
    per_value!(patterns),
    case!(overflow_wraps),
    case!(generic_kernel),
    case!(generic_kernel_at_two_types).needs(&[Need::F64]),
    case!(each_const_argument_gets_its_own_code),
    case!(scalar_arguments_of_each_type).needs(&[Need::F64, Need::I64]),
];

#[device]
fn mix(hash: u32, word: u32) -> u32 {
    hash.rotate_left(5).wrapping_mul(0x0100_0193) ^ word
}

#[device]
fn operators(x: u32, k: u32) -> u32 {
    let (a, b) = ((x % 2001) as i32 - 1000, k as i32 - 4);
    let sums = a + b * 3 - a / b + a % b - (-a);
    let bits = (!a & 0xff0) | ((a ^ b) << 2) | (a >> k);
    let order = (a < b) as u32 + 2 * (a >= -990) as u32 + 4 * ((a != b) ^ (k <= 3)) as u32;
    mix(mix(mix(sums as u32, bits as u32), order), x >> 5)
}

#[device]
fn compound_assignment(x: u32, k: u32) -> u32 {
    let mut y = x % 1000;
    y += k;
    y *= 9;
    y -= k;
    y <<= 3u8;
    y ^= 0x155;
    y /= k + 1;
    y |= 2;
    y >>= 1i64;
    y %= 777;
    y &= !8;
    y
}

#[device]
fn integer_methods(x: u32, k: u32) -> u32 {
    let signed = (x as i32) >> 1;
    let mut hash = mix(x.min(k), x.max(k));
    hash = mix(hash, signed.clamp(-7, 12) as u32);
    hash = mix(hash, (signed.abs() - 9) as u32);
    hash = mix(
        hash,
        x.wrapping_add(u32::MAX - k).wrapping_sub(17).wrapping_neg(),
    );
    hash = mix(hash, x.div_ceil(k + 1));
    hash = mix(
        hash,
        x.count_ones() + 64 * x.leading_zeros() + 4096 * x.trailing_zeros(),
    );
    hash = mix(
        hash,
        (x as u8).leading_zeros() + 64 * (x as u64).trailing_zeros(),
    );
    hash = mix(hash, x.rotate_right(k) ^ x.rotate_left(x));
    mix(hash, (x as i8).rotate_left(k) as u32)
}

#[device]
fn float_methods(x: u32, k: u32) -> u32 {
    let y = (x % 64) as f32 * 0.25 - k as f32 - 0.5;
    let mut hash = mix(y.floor().to_bits(), y.ceil().to_bits());
    hash = mix(mix(hash, y.trunc().to_bits()), y.round().to_bits());
    hash = mix(hash, (y.clamp(-1.0, 1.0) * 0.499_999_97).round().to_bits());
    hash = mix(hash, y.abs().sqrt().to_bits());
    hash = mix(hash, y.sqrt().is_nan() as u32);
    hash = mix(hash, y.sqrt().max(1.5).min(k as f32).to_bits());
    hash = mix(hash, y.clamp(-1.25, 3.0).to_bits());
    hash = mix(hash, y.mul_add(0.1, -0.1 * y).to_bits());
    hash = mix(hash, (y % 3.0).to_bits());
    mix(hash, (f32::from_bits(x & 0x3fff_ffff) * 0.5).to_bits())
}

#[device]
fn float_methods_that_never_round(x: u32, k: u32) -> u32 {
    let y = (x % 64) as f32 * 0.25 - k as f32 - 0.125;
    let mut hash = mix(y.floor().to_bits(), y.ceil().to_bits());
    hash = mix(mix(hash, y.trunc().to_bits()), y.round().to_bits());
    hash = mix(hash, y.clamp(-1.25, 3.0).abs().to_bits());
    hash = mix(hash, y.mul_add(y, -0.25).to_bits());
    hash = mix(hash, (y % 3.0).to_bits());
    let odd = f32::from_bits(0x7f7f_fff8 + x % 16);
    hash = mix(
        hash,
        odd.is_nan() as u32 + 2 * (odd > y) as u32 + 4 * (odd != y) as u32,
    );
    mix(hash, odd as u32 ^ -odd as i32 as u32)
}

#[device]
fn casts(x: u32, k: u32) -> u32 {
    let big = x as i32 as f64 * (k as f64 - 2.5);
    let mut hash = mix(x as i8 as u32, x as u16 as i16 as i64 as u32);
    hash = mix(mix(hash, big as i32 as u32), big as u32);
    hash = mix(mix(hash, big as u8 as u32), (big as f32).to_bits());
    hash = mix(hash, ((x as i32 as usize) >> 20) as u32);
    mix(
        hash,
        1e20f32 as i32 as u32 ^ -1.5f32 as u32 ^ 300.0f64 as u8 as u32,
    )
}

const SCALE: u32 = 3 * 7;

#[device]
fn times<const N: u32>(x: u32) -> u32 {
    x.wrapping_mul(N)
}

#[device]
fn constants(x: u32, _k: u32) -> u32 {
    let low = (x as f32).min(f32::INFINITY) * std::f32::consts::PI;
    mix(
        times::<SCALE>(x) ^ times::<5>(i32::MIN as u32 + 1),
        low.to_bits(),
    )
}

#[device]
fn ordered(a: u32, b: u32) -> (u32, u32) {
    if a < b { (a, b) } else { (b, a) }
}

#[device]
fn tuples(x: u32, k: u32) -> u32 {
    let mut pair = (ordered(x % 10, k), x & 1 == 0);
    let copy = pair;
    if pair.1 {
        pair.0.1 += 50;
    }
    let ((low, high), _) = pair;
    low + high * 100 + copy.0.1 * 100_000
}

#[device]
fn shadowing(x: u32, k: u32) -> u32 {
    let mut sum = 0;
    for i in 0..2 {
        sum += i;
    }
    let mut i = 0;
    while i < 3 {
        let sum = 1000 + i;
        i += sum / 1000;
    }
    let x = x % 7 + i;
    let k = {
        let x = x * k;
        x + 1
    };
    sum + 10 * x + 1000 * k
}

#[device]
fn incremented(mut x: u32) -> u32 {
    x += 1;
    x
}

#[device]
fn arguments_are_copies(x: u32, k: u32) -> u32 {
    let mut y = x % 100;
    let before = y;
    y += k;
    let after = incremented(y);
    before + 1000 * y + 1_000_000 * after
}

#[device]
fn variable_with_a_constant_start(x: u32, _k: u32) -> u32 {
    let (mut step, mut rounds) = (256 / 2, x % 2);
    while step > 0 {
        step /= 2;
        rounds += 1;
    }
    rounds
}

#[device]
fn operands_are_evaluated_in_order(x: u32, k: u32) -> u32 {
    let mut y = x % 50;
    let sum = y + {
        y += k;
        y * 100
    };
    sum + y * 10_000
}

#[device]
fn ranges(x: u32, k: u32) -> u32 {
    let (from, to) = ((x % 7) as i32 - 3, k as i32 - 2);
    let mut hash = 1;
    for i in from..to {
        hash = mix(hash, i as u32);
    }
    for i in (from..=to).rev() {
        hash = mix(hash, i as u32);
    }
    for i in (from..to).step_by(3) {
        hash = mix(hash, i as u32);
    }
    for i in (from..to).rev().step_by((x % 3 + 1) as usize) {
        hash = mix(hash, i as u32);
    }
    hash
}

#[device]
fn ranges_at_the_ends_of_a_type(x: u32, k: u32) -> u32 {
    let near = (x % 4) as u8;
    let mut hash = k;
    for i in 255 - near..=255 {
        hash = mix(hash, i as u32);
    }
    for i in (0..=near).rev() {
        hash = mix(hash, i as u32);
    }
    for i in (near..255).step_by(100) {
        hash = mix(hash, i as u32);
    }
    for i in (-128..127 - near as i8).step_by(126) {
        hash = mix(hash, i as u32);
    }
    hash
}

#[device]
#[allow(clippy::mut_range_bound, reason = "that is what is tested")]
fn range_bounds_are_read_once(x: u32, k: u32) -> u32 {
    let mut end = x % 5;
    for mut i in 0..end {
        i += k;
        end += i;
    }
    end
}

#[device]
fn arrays_are_values(x: u32, k: u32) -> u32 {
    let mut a = [x % 10, k, 3];
    let b = a;
    a[(x % 3) as usize] = 7;
    let [p, q, r] = if x & 4 == 0 { a } else { b };
    p + 10 * q + 100 * r + 1000 * b[(k % 3) as usize]
}

#[device]
fn array_indexed_by_data(x: u32, k: u32) -> u32 {
    let mut counts = [0u8; 4];
    for n in 0..k {
        counts[((x >> (2 * n)) & 3) as usize] += 1;
    }
    let mut packed = 0;
    for n in 0..counts.len() {
        packed = packed * 16 + counts[3 - n] as u32;
    }
    packed
}

#[device]
fn array_sorted_in_place(x: u32, k: u32) -> u32 {
    let mut digits = [0u32; 5];
    for n in 0..5 {
        let digit = (x >> (4 * n)) & 15;
        let mut place = n;
        while place > 0 && digits[place - 1] > digit {
            digits[place] = digits[place - 1];
            place -= 1;
        }
        digits[place] = digit;
    }
    digits[0] + 16 * digits[2] + 256 * digits[(k % 5) as usize]
}

#[device]
fn array_in_a_loop_starts_afresh(x: u32, k: u32) -> u32 {
    let mut sum = 0;
    for round in 0..x % 4 {
        let mut marks = [0u32; 3];
        marks[((round + k) % 3) as usize] += round + 1;
        sum = sum * 100 + marks[0] + 2 * marks[1] + 3 * marks[2];
    }
    sum
}

#[device]
fn nested_arrays(x: u32, k: u32) -> u32 {
    let mut cells = [[1.5f64; 3]; 2];
    cells[(x & 1) as usize][(x % 3) as usize] = k as f64;
    let row = cells[(k & 1) as usize];
    (row[0] * 2.0 + row[1] * 20.0 + row[2] * 200.0) as u32
}

#[device]
fn exchange(a: &mut u32, b: &mut u32) {
    (*a, *b) = (*b, *a);
}

#[device]
fn references(x: u32, k: u32) -> u32 {
    let (mut cells, mut spare) = ([1, 2, 3, k], x % 10);
    let mut which = (x % 4) as usize;
    let cell = &mut cells[which];
    which = 3 - which;
    if x & 4 == 0 {
        exchange(cell, &mut spare);
    }
    *cell += 10;
    cells[which] + 100 * cells[3 - which] + 10_000 * spare
}

#[device]
fn patterns(x: u32, k: u32) -> u32 {
    let (1..=3, low) = (x % 5, x & 7) else {
        return 77;
    };
    match (low, k > 2) {
        (0 | 1, true) => 1,
        (n @ 2..=4, _) if n != k => 10 * n,
        (_, false) => 200 + ([low, 1] < [5, k]) as u32,
        _ => 300,
    }
}

fn overflow_wraps(device: &Device) -> Result<()> {
    #[kernel]
    fn overflow(at: Item, out: &mut View<i32, 2>, x: &[i32], count: u32) {
        let (i, x) = (at.index(), x[at]);
        out[[i, 0]] = x + 1;
        out[[i, 1]] = x * 2;
        out[[i, 2]] = -x;
        out[[i, 3]] = x << count;
        out[[i, 4]] = (x + 1 > x) as i32;
        out[[i, 5]] = (x as u8 + 1) as i32;
    }
    let (min, max) = (i32::MIN, i32::MAX);
    let mut out = device.zeros::<i32>([2, 6])?;
    overflow(&mut out, &device.upload(&[max, min])?, 33).launch(2)?;
    let want = [[min, -2, -max, -2, 0, 0], [min + 1, 0, min, 0, 1, 1]];
    same("results", &out.to_vec()?, want.concat());
    Ok(())
}

#[device]
fn cubic<F: Float>(x: F) -> F {
    (x * x - 0.1 as F).abs().sqrt() * x + 2.0 as F
}

fn cubics<F: Float + Element + From<f32>>(device: &Device, scale: F) -> Result<()> {
    #[kernel]
    fn apply<F: Float>(at: Item, x: &mut [F], scale: F) {
        x[at] = cubic(x[at] * scale);
    }
    let inputs: Vec<F> = (0..37).map(|i| (i as f32 / 7.0 - 2.0).into()).collect();
    let mut x = device.upload(&inputs)?;
    apply(&mut x, scale).launch(37)?;
    for (got, x) in x.to_vec()?.into_iter().zip(inputs) {
        let [got, want, x] = [got, cubic(x * scale), x].map(F::to_const);
        // Five operations and a square root, in a result below 3.
        let is_right = allows_formula(device.info(), got, want, 10, 3.0);
        assert!(is_right, "{x} gave {got}, not {want}");
    }
    Ok(())
}

fn generic_kernel(device: &Device) -> Result<()> {
    cubics(device, 0.3f32)
}

fn generic_kernel_at_two_types(device: &Device) -> Result<()> {
    cubics(device, 0.3f32)?;
    cubics(device, 0.3f64)
}

fn each_const_argument_gets_its_own_code(device: &Device) -> Result<()> {
    #[kernel]
    fn add<const N: u32>(at: Item, x: &mut [u32]) {
        x[at] += N;
    }
    let mut x = device.zeros::<u32>(5)?;
    add::<100>(&mut x).launch(5)?;
    add::<3000>(&mut x).launch(5)?;
    add::<100>(&mut x).launch(5)?;
    same("sums", &x.to_vec()?, [3200; 5]);
    Ok(())
}

fn scalar_arguments_of_each_type(device: &Device) -> Result<()> {
    #[kernel]
    fn narrow(_at: Item, out: &mut [f64], a: i8, b: f32, c: bool, d: u16, e: isize) {
        out[0] = a as f64;
        out[1] = b as f64;
        out[2] = if c { 1.0 } else { 2.0 };
        out[3] = d as f64;
        out[4] = e as f64;
    }
    let mut out = device.zeros::<f64>(5)?;
    narrow(&mut out, -3, 0.25, true, 65_535, -1 << 40).launch(1)?;
    same(
        "arguments",
        &out.to_vec()?,
        [-3.0, 0.25, 1.0, 65_535.0, -(2f64.powi(40))],
    );
    Ok(())
}
