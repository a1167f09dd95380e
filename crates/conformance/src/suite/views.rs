//! Views with any strides, and slices that start within an allocation.

use crate::harness::*;

pub(super) const TESTS: &[Test] = &[
    case!(reading_through_each_kind_of_view),
    case!(writing_touches_only_the_view),
    case!(permuted_in_three_dimensions),
    case!(repeated_elements),
    case!(slices_at_odd_offsets).needs(&[Need::F64]),
    case!(walking_down_columns),
    case!(stencil_with_clamped_edges),
];

const SHAPE: [usize; 2] = [6, 38];

/// How to make a view of a buffer of `SHAPE`, and the element of the buffer at each of its indices.
type Kind = (
    &'static str,
    fn(&Buffer<u32, 2>) -> Result<Buffer<u32, 2>>,
    fn([usize; 2]) -> [usize; 2],
);

const KINDS: [Kind; 6] = [
    ("whole", |all| all.slice(0, ..), |at| at),
    ("transposed", |all| all.permute([1, 0]), |[y, x]| [x, y]),
    (
        "window",
        |all| all.slice(0, 1..5)?.slice(1, 3..36),
        |[y, x]| [y + 1, x + 3],
    ),
    (
        "every other column",
        |all| all.step_by(1, 2),
        |[y, x]| [y, 2 * x],
    ),
    ("mirrored", |all| all.reverse(1), |[y, x]| [y, 37 - x]),
    (
        "upside down",
        |all| all.reverse(0)?.step_by(0, 2),
        |[y, x]| [5 - 2 * y, x],
    ),
];

#[kernel]
fn add(at: Item<2>, to: &mut View<u32, 2>, from: &View<u32, 2>) {
    to[at] += from[at];
}

fn numbered<const D: usize>(device: &Device, shape: [usize; D]) -> Result<Buffer<u32, D>> {
    let numbers: Vec<u32> = (0..shape.iter().product::<usize>() as u32).collect();
    device.upload_shaped(shape, &numbers)
}

fn reading_through_each_kind_of_view(device: &Device) -> Result<()> {
    let all = numbered(device, SHAPE)?;
    for (name, view, source) in KINDS {
        let view = view(&all)?;
        let mut out = device.zeros::<u32>(view.shape())?;
        add(&mut out, &view).group([2, 16]).launch_over_output()?;
        let want = || {
            grid(view.shape())
                .map(source)
                .map(|[y, x]| (y * SHAPE[1] + x) as u32)
        };
        same(format_args!("{name}, in a kernel"), &out.to_vec()?, want());
        same(format_args!("{name}, on the host"), &view.to_vec()?, want());
    }
    Ok(())
}

fn writing_touches_only_the_view(device: &Device) -> Result<()> {
    for (name, view, source) in KINDS {
        let all = device.filled(SHAPE, 1000u32)?;
        let mut view = view(&all)?;
        let numbers = numbered(device, view.shape())?;
        add(&mut view, &numbers)
            .group([2, 16])
            .launch_over_output()?;
        let mut want = vec![1000; all.len()];
        for ([y, x], number) in grid(view.shape()).map(source).zip(0..) {
            want[y * SHAPE[1] + x] += number;
        }
        same(name, &all.to_vec()?, want);
    }
    Ok(())
}

fn permuted_in_three_dimensions(device: &Device) -> Result<()> {
    #[kernel]
    fn copy(at: Item<3>, to: &mut View<u32, 3>, from: &View<u32, 3>) {
        let [planes, rows, columns] = from.shape();
        to[at] = from[at] + (planes * 100 + rows * 10 + columns) as u32 * 1000;
    }
    let (all, strides) = (numbered(device, [3, 4, 9])?, [36, 9, 1]);
    for axes in [[0, 2, 1], [1, 0, 2], [2, 0, 1]] {
        let view = all.permute(axes)?;
        let shape @ [planes, rows, columns] = view.shape();
        let mut out = device.zeros::<u32>(shape)?;
        copy(&mut out, &view).group([2, 2, 8]).launch(shape)?;
        let want = grid(shape).map(|at| {
            let number: usize = (0..3).map(|n| at[n] * strides[axes[n]]).sum();
            (number + (planes * 100 + rows * 10 + columns) * 1000) as u32
        });
        same(format_args!("axes {axes:?}"), &out.to_vec()?, want);
    }
    Ok(())
}

fn repeated_elements(device: &Device) -> Result<()> {
    let line = numbered(device, [40])?;
    for strides in [[0, 1], [1, 0], [0, 0], [1, 1]] {
        let view: Buffer<u32, 2> = line.raw().view(&[5, 33], &strides, 2)?.try_into()?;
        let mut out = device.zeros::<u32>([5, 33])?;
        add(&mut out, &view).launch([5, 33])?;
        let want = grid([5, 33])
            .map(|[y, x]| (2 + y as isize * strides[0] + x as isize * strides[1]) as u32);
        same(format_args!("strides {strides:?}"), &out.to_vec()?, want);
    }
    Ok(())
}

fn slices_at_odd_offsets(device: &Device) -> Result<()> {
    #[kernel]
    fn widen(at: Item, to: &mut [f64], from: &[u8]) {
        to[at] = (from[at] as usize + from.len()) as f64;
    }
    let bytes = device.upload(&(0..100).collect::<Vec<u8>>())?;
    for start in [1, 3, 30] {
        let all = device.filled(100, -1.0)?;
        let within = start..start + 67;
        widen(
            &mut all.slice(0, within.clone())?,
            &bytes.slice(0, within.clone())?,
        )
        .launch(67)?;
        let want = (0..100).map(|i| {
            if within.contains(&i) {
                (i + 67) as f64
            } else {
                -1.0
            }
        });
        same(format_args!("from {start}"), &all.to_vec()?, want);
    }
    Ok(())
}

fn walking_down_columns(device: &Device) -> Result<()> {
    #[kernel]
    fn sums(at: Item, out: &mut View<u32, 1>, x: &View<u32, 2>) {
        for row in 0..x.shape()[0] {
            out[at] += x[[row, at.index()]];
        }
    }
    let all = numbered(device, SHAPE)?;
    let mut columns = device.zeros::<u32>(38)?;
    sums(&mut columns, &all).launch(38)?;
    same(
        "columns",
        &columns.to_vec()?,
        (0..38).map(|x| 15 * 38 + 6 * x),
    );
    let rows = device.zeros::<u32>(6)?;
    sums(&mut rows.reverse(0)?, &all.permute([1, 0])?).launch(6)?;
    same(
        "rows",
        &rows.to_vec()?,
        (0..6).rev().map(|y| y * 38 * 38 + 37 * 19),
    );
    Ok(())
}

fn stencil_with_clamped_edges(device: &Device) -> Result<()> {
    #[kernel]
    fn blur(at: Item<2>, out: &mut View<u32, 2>, image: &View<u32, 2>) {
        let ([row, column], [rows, columns]) = (at.index(), image.shape());
        let mut sum = 0;
        for dy in -1..=1 {
            for dx in -1..=1 {
                let y = (row as i32 + dy).clamp(0, rows as i32 - 1);
                let x = (column as i32 + dx).clamp(0, columns as i32 - 1);
                sum = sum * 2 + image[[y as usize, x as usize]];
            }
        }
        out[at] = sum;
    }
    for shape @ [rows, columns] in [[1, 1], [4, 70]] {
        let mut out = device.zeros::<u32>(shape)?;
        blur(&mut out, &numbered(device, shape)?)
            .group([2, 32])
            .launch(shape)?;
        let want = grid(shape).map(|[row, column]| {
            grid([3, 3]).fold(0, |sum, [dy, dx]| {
                let y = (row + dy).clamp(1, rows) - 1;
                sum * 2 + (y * columns + (column + dx).clamp(1, columns) - 1) as u32
            })
        });
        same(format_args!("{shape:?}"), &out.to_vec()?, want);
    }
    Ok(())
}
