//! Barriers, and the values and control flow that cross them.

use crate::harness::*;

pub(super) const TESTS: &[Test] = &[
    case!(only_the_items_below_an_end_act),
    case!(values_of_each_kind_cross_barriers).needs(&[Need::F64]),
    case!(load_before_a_barrier_is_not_repeated_after_it),
    case!(load_into_an_array_is_not_repeated_after_a_barrier),
    case!(load_before_a_loop_is_not_repeated_in_it),
    case!(items_part_ways_after_a_barrier_under_a_condition),
    case!(items_part_ways_around_a_loop_of_barriers).may_need(&[Need::I64]),
    case!(private_array_crosses_barriers),
    case!(barrier_orders_writes_to_a_buffer),
    case!(scan_with_barriers_in_a_loop),
    case!(barriers_under_uniform_conditions_in_nested_loops),
    case!(groups_leave_a_loop_at_different_times).needs(&[Need::I64]),
    case!(loop_ends_on_a_shared_flag),
    case!(condition_is_read_once_for_the_group),
    case!(divergent_work_between_barriers).may_need(&[Need::I64]),
    case!(bands_of_items).may_need(&[Need::I64]),
];

fn values_of_each_kind_cross_barriers(device: &Device) -> Result<()> {
    #[kernel]
    fn carry(at: Item, out: &mut [f64], x: &[u32]) {
        let word = x[at];
        let (flag, byte, float) = (word & 1 == 1, word as i8, (word >> 8) as f32);
        let (uniform, linear) = (x[at.group()] >> 20, at.local() * 3);
        let mut chosen = 4;
        if word & 2 == 0 {
            chosen = uniform;
        }
        at.barrier();
        at.barrier();
        let sum = byte as f64 + float as f64 + (uniform + chosen) as f64 + linear as f64;
        at.barrier();
        out[at] = if flag { sum } else { -sum };
    }
    let x = words(6, 210);
    for size in [1, 7, 70] {
        let mut out = device.zeros::<f64>(210)?;
        carry(&mut out, &device.upload(&x)?)
            .group(size)
            .launch(210)?;
        let want = x.iter().enumerate().map(|(i, &word)| {
            let uniform = x[i / size] >> 20;
            let chosen = if word & 2 == 0 { uniform } else { 4 };
            let sum = f64::from(word as i8) + f64::from(word >> 8) + f64::from(uniform + chosen);
            (sum + (i % size * 3) as f64) * if word & 1 == 1 { 1.0 } else { -1.0 }
        });
        same(format_args!("groups of {size}"), &out.to_vec()?, want);
    }
    Ok(())
}

fn load_before_a_barrier_is_not_repeated_after_it(device: &Device) -> Result<()> {
    #[kernel(group = 40)]
    fn rotate(at: Item, x: &mut [u32]) {
        let slots = shared!([u32; 40]);
        let (me, own) = (at.local(), x[at]);
        slots[me] = own;
        at.barrier();
        let (next, first) = (slots[(me + 1) % 40], slots[0]);
        at.barrier();
        slots[me] = 9;
        x[at] = 0;
        at.barrier();
        x[at] = own + 100 * next + 10_000 * first + 1_000_000 * slots[0];
    }
    let mut x = device.upload(&(1..=80).collect::<Vec<u32>>())?;
    rotate(&mut x).launch(80)?;
    let want = grid([2, 40]).map(|[group, me]| {
        let first = group * 40 + 1;
        (first + me + 100 * (first + (me + 1) % 40) + 10_000 * first + 9_000_000) as u32
    });
    same("results", &x.to_vec()?, want);
    Ok(())
}

fn load_into_an_array_is_not_repeated_after_a_barrier(device: &Device) -> Result<()> {
    #[kernel(group = 8)]
    fn keep(at: Item, x: &mut [f32]) {
        let mut kept = [0.0; 3];
        for n in 0..2 {
            kept[n] = x[at.index() ^ (n + 1)];
        }
        if x[at] > 3.0 {
            kept[2] = 100.0;
        }
        at.barrier();
        x[at] = -1.0;
        at.barrier();
        x[at] = kept[0] + kept[1] + kept[2];
    }
    let mut x = device.upload(&[0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0])?;
    keep(&mut x).launch(8)?;
    let want = [3.0, 3.0, 3.0, 3.0, 111.0, 111.0, 111.0, 111.0];
    same("sums", &x.to_vec()?, want);
    Ok(())
}

/// A driver may put barriers of its own into the loops of a kernel that has one.
fn load_before_a_loop_is_not_repeated_in_it(device: &Device) -> Result<()> {
    #[kernel(group = 4)]
    fn accumulate(at: Item, x: &mut [u32], sums: &mut [u32], rounds: u32) {
        let old = x[at];
        for round in 0..rounds {
            x[at] = round;
            sums[at] += old;
        }
        at.barrier();
        sums[at] += 1;
    }
    let (mut x, mut sums) = (device.upload(&[10, 11, 12, 13])?, device.zeros(4)?);
    accumulate(&mut x, &mut sums, 5).launch(4)?;
    same("sums", &sums.to_vec()?, [51, 56, 61, 66]);
    Ok(())
}

fn items_part_ways_after_a_barrier_under_a_condition(device: &Device) -> Result<()> {
    #[kernel(group = 4)]
    fn part(at: Item, x: &mut [u32], y: &mut [u32], n: usize) {
        if n > 4 {
            at.barrier();
            if at.local() % 3 == 1 {
                y[at] = 5;
            }
        }
        if at.local() == 1 {
            x[at] += y[at];
        }
        y[at] += 1;
    }
    let (mut x, mut y) = (device.filled(4, 10)?, device.filled(4, 100)?);
    part(&mut x, &mut y, 5).launch(4)?;
    same("x", &x.to_vec()?, [10, 15, 10, 10]);
    same("y", &y.to_vec()?, [101, 6, 101, 101]);
    Ok(())
}

fn items_part_ways_around_a_loop_of_barriers(device: &Device) -> Result<()> {
    #[kernel(group = 16)]
    fn mix(at: Item, x: &mut [u32], y: &mut [u32], n: usize) {
        let (me, zeros, mut kept) = (at.local(), shared!([u32; 16]), [0u32; 2]);
        if at.group() > 0 {
            if n > 0 {
                y[at] = y[at] * 3 + 7;
                for _ in 0..n {
                    y[at] = y[at] * 5 + x[at] + kept[0];
                }
                kept[0] = x[at] * 3 + 3;
                for k in 0..me % 4 {
                    x[at] = y[at] * 3 + 7 + k as u32;
                }
            }
            for _ in 0..at.group() {
                at.barrier();
            }
            if me < 5 {
                kept[0] = x[at] * 3 + y[at];
                y[at] = y[at] * 5 + zeros[me] + kept[0];
            }
        }
        y[at] = y[at] * 5 + zeros[me] + 2 * kept[0] + kept[1];
    }
    let (mut x, mut y) = (device.filled(48, 2)?, device.filled(48, 3)?);
    mix(&mut x, &mut y, 5).launch(48)?;
    let want = (0..48).map(|i| {
        let (me, y) = (i % 16, (0..5).fold(16, |y, _| y * 5 + 2));
        let x = if me % 4 == 0 { 2 } else { y * 3 + 6 + me % 4 };
        match (i < 16, me < 5) {
            (true, _) => 15,
            (_, true) => (y * 5 + x * 3 + y) * 5 + 2 * (x * 3 + y),
            _ => y * 5 + 18,
        }
    });
    same("mixed", &y.to_vec()?, want);
    Ok(())
}

fn private_array_crosses_barriers(device: &Device) -> Result<()> {
    #[kernel(group = 36)]
    fn collect(at: Item, out: &mut [u32]) {
        let slots = shared!([u32; 36]);
        let me = at.local();
        let mut seen = [0u32; 3];
        for round in 0..4 {
            slots[me] = (at.index() * (round + 1)) as u32;
            at.barrier();
            seen[(me + round) % 3] += slots[35 - me];
            at.barrier();
        }
        out[at] = seen[me % 3] + 1000 * seen[(me + 2) % 3];
    }
    let mut out = device.zeros::<u32>(108)?;
    collect(&mut out).launch(108)?;
    let want = grid([3, 36]).map(|[group, me]| (group * 36 + 35 - me) as u32 * 3005);
    same("sums", &out.to_vec()?, want);
    Ok(())
}

fn barrier_orders_writes_to_a_buffer(device: &Device) -> Result<()> {
    #[kernel(group = 48)]
    fn reverse(at: Item, x: &mut [u32]) {
        x[at] = at.index() as u32;
        at.barrier();
        let other = x[at.group() * 48 + 47 - at.local()];
        at.barrier();
        x[at] = other;
    }
    let mut x = device.zeros::<u32>(144)?;
    reverse(&mut x).launch(144)?;
    same(
        "reversed",
        &x.to_vec()?,
        grid([3, 48]).map(|[group, me]| (group * 48 + 47 - me) as u32),
    );
    Ok(())
}

fn scan_with_barriers_in_a_loop(device: &Device) -> Result<()> {
    #[kernel]
    fn scan(at: Item, x: &mut [u32]) {
        let sums = shared!([u32; 100]);
        let me = at.local();
        sums[me] = x[at];
        let mut step = 1;
        while step < at.group_size() {
            at.barrier();
            let before = if me >= step { sums[me - step] } else { 0 };
            at.barrier();
            sums[me] += before;
            step *= 2;
        }
        x[at] = sums[me];
    }
    for size in [1, 13, 64, 100] {
        let input: Vec<u32> = words(7, 2 * size).iter().map(|word| word >> 8).collect();
        let mut x = device.upload(&input)?;
        scan(&mut x).group(size).launch_groups(2)?;
        let want = (0..2 * size).map(|i| input[i - i % size..=i].iter().sum());
        same(format_args!("groups of {size}"), &x.to_vec()?, want);
    }
    Ok(())
}

fn barriers_under_uniform_conditions_in_nested_loops(device: &Device) -> Result<()> {
    #[kernel(group = 20)]
    fn count(at: Item, out: &mut [u32], rounds: u32, first: bool, second: bool) {
        for _ in 0..rounds {
            for _ in 0..rounds {
                if first {
                    at.barrier();
                }
                if second {
                    out[at] += 100;
                    at.barrier();
                } else {
                    out[at] += 10;
                }
                out[at] += 1;
            }
        }
    }
    for [first, second] in grid([2, 2]) {
        let mut out = device.zeros::<u32>(40)?;
        count(&mut out, 2, first == 1, second == 1).launch(40)?;
        same(
            format_args!("{first}, {second}"),
            &out.to_vec()?,
            [[44, 404][second]; 40],
        );
    }
    Ok(())
}

fn groups_leave_a_loop_at_different_times(device: &Device) -> Result<()> {
    #[kernel(group = 24)]
    fn pass_on(at: Item, out: &mut [usize], rounds: &[usize]) {
        let slots = shared!([usize; 24]);
        let mut held = at.local();
        if at.group() == 1 {
            return;
        }
        for round in 0..10 {
            if round == 1 {
                continue;
            }
            slots[at.local()] = held;
            at.barrier();
            held = slots[(at.local() + 1) % 24];
            if round >= rounds[at.group()] {
                break;
            }
            at.barrier();
        }
        out[at] = held;
    }
    let mut out = device.filled(120, 99usize)?;
    pass_on(&mut out, &device.upload(&[0usize, 4, 1, 50, 3])?).launch(120)?;
    let moves = [1, 0, 2, 9, 3];
    let want = grid([5, 24]).map(|[group, me]| {
        if group == 1 {
            99
        } else {
            (me + moves[group]) % 24
        }
    });
    same("values", &out.to_vec()?, want);
    Ok(())
}

fn loop_ends_on_a_shared_flag(device: &Device) -> Result<()> {
    #[kernel(group = 20)]
    fn rounds_until_zero(at: Item, x: &mut [u32]) {
        let busy = shared!([Atomic<u32>; 1]);
        let last = shared!([u32; 1]);
        let (mut left, mut rounds) = (x[at], 0);
        loop {
            if left > 0 {
                left /= 2;
                busy[0].fetch_add(1);
            }
            at.barrier();
            if at.local() == 0 {
                last[0] = busy[0].swap(0);
            }
            at.barrier();
            if last[0] == 0 {
                break;
            }
            rounds += 1;
        }
        x[at] = rounds;
    }
    let mut input = [0u32; 60];
    (input[19], input[45], input[46]) = (5, 1, 200);
    let mut x = device.upload(&input)?;
    rounds_until_zero(&mut x).launch(60)?;
    same("rounds", &x.to_vec()?, [[3; 20], [0; 20], [8; 20]].concat());
    Ok(())
}

fn condition_is_read_once_for_the_group(device: &Device) -> Result<()> {
    #[kernel(group = 40)]
    fn countdown(at: Item, out: &mut [u32], left: &mut [u32]) {
        while left[at.group()] > 0 {
            at.barrier();
            if at.local() == 0 {
                left[at.group()] -= 1;
            }
            out[at] += 1;
            at.barrier();
        }
    }
    let (mut out, mut left) = (device.zeros::<u32>(120)?, device.upload(&[2u32, 0, 5])?);
    countdown(&mut out, &mut left).launch(120)?;
    same(
        "rounds",
        &out.to_vec()?,
        [[2; 40], [0; 40], [5; 40]].concat(),
    );
    same("what is left", &left.to_vec()?, [0; 3]);
    Ok(())
}

fn divergent_work_between_barriers(device: &Device) -> Result<()> {
    #[kernel(group = 28)]
    fn ranks(at: Item, out: &mut [u32], x: &[u32]) {
        let keys = shared!([u32; 28]);
        let me = at.local();
        keys[me] = x[at];
        at.barrier();
        let mut run = 0;
        while me + run < 28 && keys[me + run] >= keys[me] {
            run += 1;
        }
        at.barrier();
        if me % 3 == 0 {
            return;
        }
        out[at] = run as u32;
    }
    let x = words(8, 56);
    let mut out = device.filled(56, UNTOUCHED)?;
    ranks(&mut out, &device.upload(&x)?).launch(56)?;
    let want = grid([2, 28]).map(|[group, me]| {
        let rest = &x[group * 28..][me..28];
        let run = rest.iter().take_while(|&&key| key >= rest[0]).count();
        if me % 3 == 0 { UNTOUCHED } else { run as u32 }
    });
    same("runs", &out.to_vec()?, want);
    Ok(())
}

/// Conditions on the local index, under which a compiler may visit only some of the items.
fn bands_of_items(device: &Device) -> Result<()> {
    #[kernel(group = 44)]
    fn bands(at: Item, out: &mut [u32], edge: usize, signed: i32) {
        let me = at.local();
        let mut kept = 0;
        if me < edge {
            out[at] += 1;
        }
        at.barrier();
        if me <= edge {
            kept = 2;
        }
        at.barrier();
        if me == edge {
            out[at] += 4;
        }
        at.barrier();
        if (me as i32) < signed {
            out[at] += 8;
        }
        at.barrier();
        if me < edge {
            out[at] += 16;
        } else {
            out[at] += 32;
        }
        at.barrier();
        out[at] += kept;
    }
    for (edge, signed) in [
        (0, -1),
        (1, 0),
        (17, 16),
        (43, 44),
        (45, i32::MIN),
        (usize::MAX, 99),
    ] {
        let mut out = device.zeros::<u32>(88)?;
        bands(&mut out, edge, signed).launch(88)?;
        let want = grid([2, 44]).map(|[_, me]| {
            let holds = [
                me < edge,
                me <= edge,
                me == edge,
                (me as i32) < signed,
                me < edge,
                me >= edge,
            ];
            (0..6).map(|bit| u32::from(holds[bit]) << bit).sum()
        });
        same(
            format_args!("edges {edge} and {signed}"),
            &out.to_vec()?,
            want,
        );
    }
    Ok(())
}

/// A CPU runs only those items, so the end must be kept within the group.
fn only_the_items_below_an_end_act(device: &Device) -> Result<()> {
    #[kernel(group = 40)]
    fn few(at: Item, out: &mut [u32], end: i32) {
        at.barrier();
        if (at.local() as i32) < end {
            out[at] += 1;
        }
    }
    for end in [i32::MIN, -3, 0, 1, 17, 39, 40, 41, i32::MAX] {
        let mut out = device.zeros::<u32>(120)?;
        few(&mut out, end).launch(80)?;
        let want = (0..120).map(|i| u32::from(i < 80 && i % 40 < end));
        same("the items that acted", &out.to_vec()?, want);
    }
    Ok(())
}
