//! Each helper gives on a device what it gives as plain Rust, and faults where that panics.

use lanework_client::Error;
use lanework_lang::prelude::*;

use crate::device;

const EDGES: [i64; 14] = [
    0,
    1,
    2,
    3,
    5,
    17,
    127,
    128,
    250,
    255,
    -1,
    -7,
    i64::MAX,
    i64::MIN,
];

/// Makes a test of each function of two integers, which tries every pair of [`EDGES`].
macro_rules! same_as_rust {
    ($(fn $name:ident($a:pat, $b:pat) $body:block)*) => {$(
        #[test]
        fn $name() {
            #[device]
            fn subject($a: i64, $b: i64) -> i64 $body

            #[kernel]
            fn run(_: Item, out: &mut [i64], operands: (i64, i64)) {
                out[0] = subject(operands.0, operands.1);
            }

            let device = device();
            for (a, b) in EDGES.into_iter().flat_map(|a| EDGES.map(|b| (a, b))) {
                let mut out = device.filled(1, 0).unwrap();
                run(&mut out, (a, b)).launch(1).unwrap();
                match (std::panic::catch_unwind(|| subject(a, b)), out.to_vec()) {
                    (Ok(wanted), Ok(found)) => assert_eq!(found, [wanted], "for {a} and {b}"),
                    (Err(_), Err(Error::Fault(_))) => {}
                    (wanted, found) => panic!("for {a} and {b}, Rust gives {wanted:?} and the device {found:?}"),
                }
            }
        }
    )*};
}

#[device]
fn mix(hash: &mut i64, value: i64) {
    *hash = hash.wrapping_mul(31).wrapping_add(value).wrapping_add(1);
}

#[device]
fn bump(count: &mut usize) -> usize {
    *count += 1;
    *count
}

#[device]
fn sum<const N: usize, F: Float>(values: [F; N]) -> F {
    let mut total = 0 as F;
    for value in values {
        total += value;
    }
    total
}

#[device]
fn add_in_generic_order<F: Float>(values: &mut [F], count: &mut usize) {
    values[bump(count)] += bump(count) as F;
}

#[device]
fn first_negative(values: &[i64]) -> (bool, usize) {
    for i in 0..values.len() {
        if values[i] < 0 {
            return (true, i);
        }
    }
    (false, 0)
}

#[device]
fn larger<'a>(values: &'a mut [i64; 2], _: &i64) -> &'a mut i64 {
    if values[0] > values[1] {
        &mut values[at_run_time(0)]
    } else {
        &mut values[at_run_time(1)]
    }
}

#[device]
fn at_run_time(mut index: usize) -> usize {
    index *= 1;
    index
}

const LIMIT: i64 = 17;

same_as_rust! {
    fn ranges_reach_the_ends_of_their_type(a, b) {
        let mut hash = 0;
        for i in a as u8..=b as u8 { mix(&mut hash, i as i64); }
        for i in (a as i8..b as i8).rev() { mix(&mut hash, i as i64); }
        for i in (a as i8..=b as i8).rev() { mix(&mut hash, i as i64); }
        for i in (a as u8..b as u8).step_by(100) { mix(&mut hash, i as i64); }
        for i in (a as i8..=b as i8).step_by(300) { mix(&mut hash, i as i64); }
        hash
    }

    fn steps_known_only_at_run_time(a, b) {
        let (mut hash, step) = (0, b as usize);
        for i in (a as i8..=i8::MAX).step_by(step) { mix(&mut hash, i as i64); }
        for i in (a as i8..100).step_by(step).rev() { mix(&mut hash, i as i64); }
        for i in (3..a as u8).rev().step_by(step) { mix(&mut hash, i as i64); }
        for i in (3..a as u8).rev().step_by(step).rev() { mix(&mut hash, i as i64); }
        hash
    }

    fn jumps_carry_values(a, b) {
        let mut n = 0;
        let found = 'outer: loop {
            n += 1;
            for k in 0..5 {
                if k == b && n < 30 { continue 'outer; }
                if n + k == a { break 'outer (n, k); }
                if n > 20 { return -n; }
            }
            if n == 9 { break (0, 0); }
        };
        'block: {
            if found.1 > 2 { break 'block found.0; }
            found.0 * 100
        }
    }

    fn patterns(a, b) {
        let [first, .., last] = [a, 0, 0, b];
        let (0..=127, 1 | 2 | -7) = (first, last) else {
            return match (a, b as f32) {
                (LIMIT, _) => 1,
                (n @ ..0, 1.0) => n,
                (_, -7.0..=0.5) if a > 3 => 3,
                (i64::MAX, _) => 4,
                (n, _) => n ^ 5,
            };
        };
        if let [2, x] = &[last, first] && *x > 2 { *x } else { 9 }
    }

    fn evaluation_order(a, b) {
        let (mut count, mut whole, mut real) = (0, [a as i8 as i64; 8], [b as f32; 8]);
        whole[bump(&mut count)] += bump(&mut count) as i64;
        whole[bump(&mut count)] = bump(&mut count) as i64;
        add_in_generic_order(&mut real, &mut count);
        let skipped = (a > 2 && bump(&mut count) > 0) || bump(&mut count) > 7;
        let mut hash = count as i64 + skipped as i64;
        for i in 0..8 {
            mix(&mut hash, whole[i] ^ real[i] as i64);
        }
        hash
    }

    fn a_borrow_checks_its_index(a, b) {
        let mut values = [[1; 3]; 4];
        let _ = values[a as usize];
        let _unused = &mut values[0][b as usize];
        0
    }

    fn references(a, b) {
        let mut pair = [a, b];
        *larger(&mut pair, &a) ^= 1;
        let [x, y] = &mut pair;
        (*x, *y) = (*y, *x);
        for value in &mut pair { *value >>= 1u8; }
        let late;
        if let (true, i) = first_negative(&pair) { late = pair[i]; } else { late = pair[0] / pair[1]; }
        late ^ (pair < [b, a]) as i64
    }

    fn integer_methods(a, b) {
        let (x, y, u, v, mut hash) = (a as i8, b as i8, a as u8, b as u8, 0);
        for value in [x.saturating_add(y), x.saturating_sub(y), x.rotate_left(b as u32), x.wrapping_abs(), x.min(y)] {
            mix(&mut hash, value as i64);
        }
        for value in [u.saturating_add(v), u.saturating_sub(v), x.abs_diff(y), u.rotate_right(b as u32), u.wrapping_shl(b as u32)] {
            mix(&mut hash, i64::from(value));
        }
        mix(&mut hash, (x.leading_zeros() + 9 * a.count_zeros()) as i64 + u.is_multiple_of(v) as i64);
        hash ^ a.wrapping_div(b | 1) ^ a.wrapping_rem(b | 1) ^ (a as u64).div_ceil(b as u64 | 2) as i64
    }

    fn float_methods(a, b) {
        let (x, y, mut hash) = (a as f32 / 2.0, b as f32 / 4.0, 0);
        for value in [x.round(), y.round(), x.copysign(y), f32::mul_add(x, y, 0.1), sum([x, y, 1.5]), x.clamp(-1.0, y)] {
            mix(&mut hash, value.to_bits() as i64);
        }
        hash ^ (x / y).is_finite() as i64 ^ f64::from_bits(a as u64).is_nan() as i64
    }

    fn assertions(a, b) {
        assert!(a != 5, "five");
        assert_ne!(a, b);
        if b == 3 { panic!("three") } else if b == 2 { unreachable!() } else { 0 }
    }

    fn literals_take_the_types_that_rust_gives_them(a, b) {
        let (shifted, mut count) = ((1 << (b & 31)) as u64, !0);
        count >>= a as u8 & 7;
        let narrow: u8 = count;
        let chosen = (if a > 3 { 16_777_217.0 } else { 0.1 }) as f32;
        let matched = (match b { 0 => !0 >> 1, _ => !0 }) as u64;
        (shifted ^ matched) as i64 ^ narrow as i64 ^ chosen.to_bits() as i64 ^ 0.1 as i64
    }
}

#[test]
fn names_from_a_macro_stay_apart() {
    macro_rules! subject {
        ($variable:ident, $label:lifetime) => {
            #[kernel]
            fn run(_: Item, out: &mut [u32]) {
                let $variable = 1;
                let x = 2;
                (out[0], out[1]) = ($variable, x);
                $label: for _ in 0..3 {
                    'a: for i in 0..3 {
                        out[2] += 1;
                        if i == 0 { continue 'a; }
                        break $label;
                    }
                }
            }
        };
    }
    subject!(x, 'a);

    let mut out = device().filled(3, 0).unwrap();
    run(&mut out).launch(1).unwrap();
    assert_eq!(out.to_vec().unwrap(), [1, 2, 2]);
}

#[test]
fn a_helper_of_a_group_runs_as_plain_rust() {
    #[device]
    fn count_in_group(at: Item<2>, totals: &View<Atomic<u32>, 2>) {
        let seen = shared!(Atomic<u32>);
        seen.fetch_add(1);
        at.barrier();
        totals[at.group()].fetch_max(seen.load());
    }

    #[kernel]
    fn run(at: Item<2>, totals: &View<Atomic<u32>, 2>) {
        count_in_group(at, totals);
    }

    let totals = View::from_fn([1, 2], |_| Atomic::new(0));
    count_in_group(Item::alone([0, 1], [1, 2]), &totals);
    assert_eq!([totals[[0, 0]].load(), totals[[0, 1]].load()], [0, 1]);

    let mut totals = device().filled([1, 2], 0).unwrap();
    run(&mut totals)
        .group([2, 3])
        .launch_groups([1, 2])
        .unwrap();
    assert_eq!(totals.to_vec().unwrap(), [6, 6]);
}

#[test]
fn an_expression_from_a_macro_stays_whole() {
    macro_rules! subject {
        ($sum:expr) => {
            #[device]
            fn lengths() -> [usize; 3] {
                let whole = $sum;
                assert!($sum * 2 == 2 * whole);
                [
                    $sum * 2,
                    [0_u8; $sum * 2].len(),
                    shared!([u8; $sum * 2]).len(),
                ]
            }
        };
    }
    subject!(1 + 2);

    #[kernel]
    fn run(at: Item, out: &mut [usize]) {
        out[at] = lengths()[at];
    }

    let mut out = device().filled(3, 0).unwrap();
    run(&mut out).launch(3).unwrap();
    assert_eq!((lengths(), out.to_vec().unwrap()), ([6; 3], vec![6; 3]));
}
