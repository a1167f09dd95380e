//! Shared memory and barriers.

use crate::harness::*;

pub(super) const TESTS: &[Test] = &[
    case!(shared_memory_starts_at_zero_in_each_group),
    case!(shared_memory_stays_in_its_group),
    case!(shared_arrays_do_not_overlap),
    case!(flag_reaches_a_group_that_is_mostly_idle),
    case!(values_of_each_kind_cross_barriers),
    case!(load_before_a_barrier_is_not_repeated_after_it),
    case!(private_array_crosses_barriers),
    case!(barrier_orders_writes_to_a_buffer),
    case!(scan_with_barriers_in_a_loop),
    case!(barriers_under_uniform_conditions_in_nested_loops),
    case!(groups_leave_a_loop_at_different_times),
    case!(loop_ends_on_a_shared_flag),
    case!(condition_is_read_once_for_the_group),
    case!(divergent_work_between_barriers),
    case!(bands_of_items),
    case!(transposed_tiles),
    case!(tiled_product),
    case!(exchange_in_three_dimensions),
];

fn shared_memory_starts_at_zero_in_each_group(device: &Device) -> Result<()> {
    #[kernel(group = 12)]
    fn dirty(at: Item, out: &mut [u32]) {
        let (slots, some) = (shared!([u32; 37]), shared!([u32; 12]));
        let me = at.local();
        if (me + at.group()) % 3 == 0 {
            some[me] = 1;
        }
        let seen = slots[me] + slots[36 - me];
        at.barrier();
        out[at] = seen + some[11 - me];
        slots[me] = 50;
        slots[36 - me] = 70;
    }
    for _ in 0..2 {
        let mut out = device.filled(240, UNTOUCHED)?;
        dirty(&mut out).launch(240)?;
        let want = grid([20, 12]).map(|[group, me]| u32::from((11 - me + group) % 3 == 0));
        same("what items saw", &out.to_vec()?, want);
    }
    Ok(())
}

fn shared_memory_stays_in_its_group(device: &Device) -> Result<()> {
    #[kernel(group = 2)]
    fn partner(at: Item, out: &mut [usize]) {
        let slots = shared!([usize; 2]);
        slots[at.local()] = at.group();
        at.barrier();
        out[at] = slots[1 - at.local()];
    }
    for _ in 0..3 {
        let mut out = device.zeros::<usize>(128)?;
        partner(&mut out).launch_groups(64)?;
        same("groups", &out.to_vec()?, (0..128).map(|i| i / 2));
    }
    Ok(())
}

fn shared_arrays_do_not_overlap(device: &Device) -> Result<()> {
    #[kernel(group = 5)]
    fn mixed(at: Item, out: &mut [f64]) {
        let (bytes, wide) = (shared!([i8; 5]), shared!([f64; 5]));
        let (flags, halves) = (shared!([bool; 5]), shared!([u16; 5]));
        let me = at.local();
        halves[me] = 1000 * me as u16;
        flags[me] = me != 1;
        wide[me] = 0.5;
        bytes[me] = -(me as i8);
        at.barrier();
        let other = 4 - me;
        if flags[other] {
            out[at] = bytes[other] as f64 + wide[other] + halves[other] as f64;
        }
    }
    let mut out = device.zeros::<f64>(10)?;
    mixed(&mut out).launch(10)?;
    same(
        "sums",
        &out.to_vec()?,
        [3996.5, 2997.5, 1998.5, 0.0, 0.5].repeat(2),
    );
    Ok(())
}

fn flag_reaches_a_group_that_is_mostly_idle(device: &Device) -> Result<()> {
    #[kernel(group = 256)]
    fn contains_seven(at: Item, out: &mut [u32], x: &[u32]) {
        let found = shared!([u32; 1]);
        let i = at.index();
        if i == 0 {
            found[0] = 0;
        }
        at.barrier();
        if i < x.len() && x[i] == 7 {
            found[0] = 1;
        }
        at.barrier();
        if i < x.len() {
            out[i] = found[0];
        }
    }
    for (first, want) in [(0, 1), (8, 0), (7, 1)] {
        let x = device.upload(&(first..first + 16).collect::<Vec<u32>>())?;
        let mut out = device.filled(16, UNTOUCHED)?;
        contains_seven(&mut out, &x).launch_groups(1)?;
        same(format_args!("from {first}"), &out.to_vec()?, [want; 16]);
    }
    Ok(())
}

fn values_of_each_kind_cross_barriers(device: &Device) -> Result<()> {
    #[kernel]
    fn carry(at: Item, out: &mut [f64], x: &[u32]) {
        let word = x[at];
        let (flag, byte, float) = (word & 1 == 1, word as i8, word as f32);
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
            let sum = f64::from(word as i8) + f64::from(word as f32) + f64::from(uniform + chosen);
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

fn transposed_tiles(device: &Device) -> Result<()> {
    #[kernel(group = [16, 16])]
    fn transpose(at: Item<2>, to: &mut View<u32, 2>, from: &View<u32, 2>) {
        let tile = shared!([[u32; 17]; 16]);
        let ([row, column], [y, x]) = (at.index(), at.local());
        let [rows, columns] = from.shape();
        if row < rows && column < columns {
            tile[y][x] = from[at];
        }
        at.barrier();
        let (to_row, to_column) = (column - x + y, row - y + x);
        if to_row < columns && to_column < rows {
            to[[to_row, to_column]] = tile[x][y];
        }
    }
    let x = words(9, 19 * 21);
    let mut to = device.zeros::<u32>([21, 19])?;
    transpose(&mut to, &device.upload_shaped([19, 21], &x)?).launch_groups([2, 2])?;
    same(
        "transposed",
        &to.to_vec()?,
        grid([21, 19]).map(|[row, column]| x[column * 21 + row]),
    );
    Ok(())
}

fn tiled_product(device: &Device) -> Result<()> {
    #[kernel(group = [4, 4])]
    fn product(at: Item<2>, c: &mut View<f32, 2>, a: &View<f32, 2>, b: &View<f32, 2>) {
        let (left, right) = (shared!([[f32; 4]; 4]), shared!([[f32; 4]; 4]));
        let ([row, column], [y, x]) = (at.index(), at.local());
        let mut sum = 0.0;
        for start in (0..a.shape()[1]).step_by(4) {
            left[y][x] = a[[row, start + x]];
            right[y][x] = b[[start + y, column]];
            at.barrier();
            for k in 0..4 {
                sum += left[y][k] * right[k][x];
            }
            at.barrier();
        }
        c[at] = sum;
    }
    let x: Vec<f32> = words(10, 96)
        .iter()
        .map(|&word| word as f32 / 1e9)
        .collect();
    let (a, b) = (
        device.upload_shaped([8, 12], &x)?,
        device.upload_shaped([12, 8], &x)?,
    );
    let mut c = device.zeros::<f32>([8, 8])?;
    product(&mut c, &a, &b).launch([8, 8])?;
    let want = grid([8, 8])
        .map(|[row, column]| (0..12).map(|k| x[row * 12 + k] * x[k * 8 + column]).sum());
    same("product", &c.to_vec()?, want);
    Ok(())
}

fn exchange_in_three_dimensions(device: &Device) -> Result<()> {
    #[kernel(group = [2, 3, 5])]
    fn mirror(at: Item<3>, x: &mut View<u32, 3>) {
        let cells = shared!([[[u32; 5]; 3]; 2]);
        let [a, b, c] = at.local();
        cells[a][b][c] = x[at];
        at.barrier();
        x[at] += cells[1 - a][2 - b][4 - c] * 1000;
    }
    let mut x = device.upload_shaped([4, 3, 10], &(0..120).collect::<Vec<u32>>())?;
    mirror(&mut x).launch_over_output()?;
    let want = grid([4, 3, 10]).map(|[a, b, c]| {
        let other = (a ^ 1) * 30 + (2 - b) * 10 + c / 5 * 5 + 4 - c % 5;
        (a * 30 + b * 10 + c + other * 1000) as u32
    });
    same("mirrored", &x.to_vec()?, want);
    Ok(())
}
