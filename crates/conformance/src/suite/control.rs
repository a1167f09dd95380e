//! Control flow, above all where neighbouring items go different ways.

use super::oracle::per_value;
use crate::harness::*;

pub(super) const TESTS: &[Test] = &[
    per_value!(nested_branches),
    per_value!(branches_of_literals),
    per_value!(uniform_assignment_under_a_divergent_branch),
    per_value!(matches),
    per_value!(trip_counts_differ),
    per_value!(counter_lives_after_a_divergent_exit),
    per_value!(uniform_value_leaves_a_divergent_loop),
    per_value!(carried_values_swap),
    per_value!(uniform_loop_in_a_divergent_one),
    per_value!(divergent_loop_in_a_uniform_one),
    per_value!(labelled_exits),
    per_value!(break_with_a_value),
    per_value!(return_from_nested_loops),
    per_value!(break_in_a_loop_of_constant_length),
    per_value!(exit_test_sees_the_new_value),
    per_value!(continue_inside_match),
    per_value!(condition_with_effects),
    per_value!(idle_items_do_not_loop_for_ever),
    per_value!(finished_items_do_not_divide),
    per_value!(escape_time).strict(),
    per_value!(escape_time_on_a_grid),
    case!(store_before_continue),
    case!(early_return_skips_later_stores),
    case!(finished_items_do_not_store),
    case!(one_item_stores_to_a_uniform_address),
    case!(logic_short_circuits),
];

#[device]
fn nested_branches(x: u32, k: u32) -> u32 {
    let mut y = 1;
    if x & 1 == 0 {
        if k > 2 {
            y = x / 2;
        } else if x & 2 == 0 {
            y = 7;
        }
    } else if x % 3 == 1 {
        y = if x > 11 { k } else { x + k };
    }
    y
}

#[device]
fn branches_of_literals(x: u32, k: u32) -> u32 {
    let uniform = if k > 0 { 3 } else { 8 };
    let varying = if x > 5 { 30 } else { 80 };
    uniform + varying
}

#[device]
fn uniform_assignment_under_a_divergent_branch(x: u32, k: u32) -> u32 {
    let mut rounds = k;
    if x & 4 == 0 {
        rounds = 2;
    }
    let mut sum = 0;
    for round in 0..rounds {
        sum += round + 1;
    }
    sum
}

#[device]
fn matches(x: u32, k: u32) -> u32 {
    let first = match x % 11 {
        0 => 5,
        1 | 4 => k,
        5..=7 => x / 3,
        other => other * 2,
    };
    let second = match k {
        0 => 100,
        3 => x & 0xff,
        _ => 300,
    };
    let third = match x & 8 == 0 {
        true => 1000,
        false => 2000,
    };
    first + second + third
}

#[device]
fn trip_counts_differ(x: u32, k: u32) -> u32 {
    let (mut n, mut steps) = (x % 12 + 1, k);
    while n != 1 {
        n = if n & 1 == 0 { n / 2 } else { 3 * n + 1 };
        steps += 1;
    }
    steps
}

#[device]
fn counter_lives_after_a_divergent_exit(x: u32, k: u32) -> u32 {
    let mut n = 0;
    while n < k {
        if (x >> n) & 1 == 1 {
            break;
        }
        n += 1;
    }
    n
}

#[device]
fn uniform_value_leaves_a_divergent_loop(x: u32, k: u32) -> u32 {
    let mut n = 0;
    let mut square;
    loop {
        square = n * n + k;
        if square > x % 40 {
            break;
        }
        n += 1;
    }
    square * 100 + n
}

#[device]
fn carried_values_swap(x: u32, k: u32) -> u32 {
    let (mut a, mut b, mut c) = (1, k, x % 100);
    for _ in 0..x % 5 {
        let old = a;
        a = b;
        b = c;
        c = old;
    }
    a * 10_000 + b * 100 + c
}

#[device]
fn uniform_loop_in_a_divergent_one(x: u32, k: u32) -> u32 {
    let mut sum = 0;
    for outer in 0..x % 4 {
        for inner in 0..k {
            sum += outer * 16 + inner;
        }
    }
    sum
}

#[device]
fn divergent_loop_in_a_uniform_one(x: u32, k: u32) -> u32 {
    let (mut sum, mut left) = (0, x % 16);
    for outer in 0..k {
        while left > 0 && (left + outer) % 3 != 0 {
            left -= 1;
            sum += outer + left;
        }
    }
    sum * 16 + left
}

#[device]
fn labelled_exits(x: u32, k: u32) -> u32 {
    let mut trace = 0u32;
    'outer: for a in 0..3 {
        'middle: for b in 0..3 {
            for c in 0..2 {
                let way = (x >> (a * 3 + b + c)).wrapping_add(k) % 7;
                trace = trace.wrapping_mul(31).wrapping_add(way);
                if way == 0 {
                    continue 'outer;
                } else if way == 1 {
                    break 'middle;
                } else if way == 2 {
                    continue 'middle;
                } else if way == 3 && a > 0 {
                    break 'outer;
                }
            }
            trace ^= 0x55;
        }
        trace ^= 0xa00;
    }
    trace
}

#[device]
fn break_with_a_value(x: u32, k: u32) -> u32 {
    let mut n = x % 9;
    let found = loop {
        if n % 4 == 3 {
            break n * 10;
        }
        if n > k + 4 {
            break 1;
        }
        n += 1;
    };
    let class = 'class: {
        if x & 1 == 1 {
            break 'class 1000;
        }
        if k == 3 {
            break 'class 2000;
        }
        3000
    };
    found + class
}

#[device]
fn factor_pair(n: u32, most: u32) -> (u32, u32) {
    for a in 2..most {
        for b in a..6 {
            if a * b == n {
                return (a, b);
            }
        }
    }
    (1, n)
}

#[device]
fn return_from_nested_loops(x: u32, k: u32) -> u32 {
    if x == 5 {
        return 55;
    }
    let (a, b) = factor_pair(x % 26, k);
    a * 100 + b
}

#[device]
fn break_in_a_loop_of_constant_length(x: u32, k: u32) -> u32 {
    let mut count = 0;
    for i in 0..5 {
        if i == k {
            break;
        }
        count += 1;
    }
    for i in 0..5 {
        if i == x % 8 {
            break;
        }
        count += 10;
    }
    count
}

#[device]
fn exit_test_sees_the_new_value(x: u32, _k: u32) -> u32 {
    let mut count = 0;
    loop {
        count += 1;
        if count == 5 {
            break;
        }
    }
    loop {
        count += 1;
        if count == 6 + x % 3 {
            break;
        }
    }
    count
}

#[device]
fn continue_inside_match(x: u32, k: u32) -> u32 {
    let mut sum = 0;
    for i in 0..6 {
        match (i + x % 3) % 3 {
            0 => continue,
            1 if i > k => break,
            _ => {}
        }
        sum += i;
    }
    sum
}

#[device]
fn condition_with_effects(x: u32, k: u32) -> u32 {
    let (mut tests, mut rounds) = (0, 0);
    while {
        tests += 1;
        tests < x % 6
    } {
        rounds += k;
    }
    tests * 1000 + rounds
}

#[device]
fn idle_items_do_not_loop_for_ever(x: u32, k: u32) -> u32 {
    let mut n = x % 10;
    if n & 1 == 0 {
        // An odd number would never get to zero.
        while n != 0 {
            n = n.wrapping_sub(2);
        }
    }
    if x == 12_345 {
        // No item comes here, and for an odd `k` none would leave.
        let mut m = k;
        while m != 0 {
            m = m.wrapping_sub(2);
            n ^= m;
        }
    }
    n
}

#[device]
fn finished_items_do_not_divide(x: u32, k: u32) -> u32 {
    let (mut a, mut b) = (x % 1000, k * 6 + x % 5);
    while b != 0 {
        let rest = a % b;
        a = b;
        b = rest;
    }
    a
}

#[device]
fn escape_time(x: u32, k: u32) -> u32 {
    let (re, im) = ((x % 16) as f32 / 6.0 - 2.0, k as f32 / 10.0);
    let (mut a, mut b, mut steps) = (0.0f32, 0.0f32, 0u32);
    while steps < 12 && a * a + b * b <= 4.0 {
        let next = a * a - b * b + re;
        b = 2.0 * a * b + im;
        a = next;
        steps += 1;
    }
    a.to_bits() ^ steps
}

/// Each step is cut to sixteenths, so that no operation rounds.
#[device]
fn escape_time_on_a_grid(x: u32, k: u32) -> u32 {
    let (re, im) = ((x % 16) as f32 * 0.1875 - 2.0, k as f32 * 0.125);
    let (mut a, mut b, mut steps) = (0.0f32, 0.0f32, 0u32);
    while steps < 12 && a * a + b * b <= 4.0 {
        let next = a * a - b * b + re;
        b = ((2.0 * a * b + im) * 16.0).floor() * 0.0625;
        a = (next * 16.0).floor() * 0.0625;
        steps += 1;
    }
    (a * 256.0) as i32 as u32 ^ steps
}

fn store_before_continue(device: &Device) -> Result<()> {
    #[kernel]
    fn mark(at: Item, out: &mut [u32], flags: &[u32]) {
        for n in 0..3 {
            let i = at.index() * 3 + n;
            if flags[i] == 0 {
                out[i] = 1;
                continue;
            }
            if flags[i] != 0 {
                out[i] = 2;
            }
        }
    }
    let flags: Vec<u32> = words(3, 111).iter().map(|word| word & 1).collect();
    let mut out = device.zeros::<u32>(111)?;
    mark(&mut out, &device.upload(&flags)?).launch(37)?;
    same("marks", &out.to_vec()?, flags.iter().map(|flag| flag + 1));
    Ok(())
}

fn early_return_skips_later_stores(device: &Device) -> Result<()> {
    #[kernel]
    fn stages(at: Item, out: &mut [u32]) {
        let i = at.index();
        if i >= out.len() {
            return;
        }
        out[i] = 1;
        for stage in 0..3 {
            if i % 5 == stage {
                return;
            }
            out[i] += 1;
        }
        out[i] = 9;
    }
    let mut out = device.zeros::<u32>(77)?;
    stages(&mut out).launch(200)?;
    same(
        "stages",
        &out.to_vec()?,
        (0..77).map(|i| [1, 2, 3, 9, 9][i % 5]),
    );
    Ok(())
}

fn finished_items_do_not_store(device: &Device) -> Result<()> {
    #[kernel]
    fn columns(at: Item, out: &mut View<u32, 2>) {
        let i = at.index();
        for row in 0..i % 5 {
            out[[row, i]] = row as u32;
        }
    }
    let mut out = device.filled([4, 70], UNTOUCHED)?;
    columns(&mut out).launch(70)?;
    let want = grid([4, 70]).map(|[row, i]| if row < i % 5 { row as u32 } else { UNTOUCHED });
    same("columns", &out.to_vec()?, want);
    Ok(())
}

fn one_item_stores_to_a_uniform_address(device: &Device) -> Result<()> {
    #[kernel]
    fn find(at: Item, out: &mut [u32], x: &[u32], wanted: u32) {
        if x[at] == wanted {
            out[0] = at.index() as u32;
            out[1] += 7;
        }
    }
    let x = device.upload(&(0..100).map(|i| i * 2).collect::<Vec<u32>>())?;
    for (wanted, want) in [(0, [0, 8]), (74, [37, 8]), (198, [99, 8]), (3, [1, 1])] {
        let mut out = device.filled(2, 1u32)?;
        find(&mut out, &x, wanted).launch(100)?;
        same(format_args!("looking for {wanted}"), &out.to_vec()?, want);
    }
    Ok(())
}

fn logic_short_circuits(device: &Device) -> Result<()> {
    #[kernel]
    fn starts(at: Item, out: &mut [bool], x: &[u32], counts: &mut [Atomic<u32>]) {
        let i = at.index();
        out[i] = i == 0 || (counts[0].fetch_add(1) < 1000 && x[i - 1] != x[i]);
        if i + 1 < x.len() && x[i + 1] > x[i] {
            counts[1].fetch_add(1);
        }
    }
    let x = device.upload(&(0..50).map(|i| i / 4).collect::<Vec<u32>>())?;
    let (mut out, mut counts) = (device.zeros::<bool>(50)?, device.zeros::<u32>(2)?);
    starts(&mut out, &x, &mut counts).launch(50)?;
    same(
        "starts of runs",
        &out.to_vec()?,
        (0..50).map(|i| i % 4 == 0),
    );
    same("counts", &counts.to_vec()?, [49, 12]);
    Ok(())
}
