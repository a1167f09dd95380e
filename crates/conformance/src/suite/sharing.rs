//! Shared memory.

use crate::allowances::terms;
use crate::harness::*;

pub(super) const TESTS: &[Test] = &[
    case!(shared_memory_starts_at_zero_in_each_group),
    case!(shared_memory_stays_in_its_group).needs(&[Need::I64]),
    case!(shared_arrays_do_not_overlap).needs(&[Need::F64]),
    case!(flag_reaches_a_group_that_is_mostly_idle),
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
    let x = terms(device.info(), 10, 96);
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
