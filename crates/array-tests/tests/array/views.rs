//! Views, `assign` and printing.

use fastrand::Rng;
use lanework::Result;
use lanework::prelude::*;
use ndarray::{Axis, Order, Slice, s};

use crate::support::*;

tests!(
    random_views,
    assigning,
    steps_and_windows,
    mistakes_are_errors,
    printing
);

fn random_views(device: &Device) -> Result<()> {
    let rng = &mut Rng::with_seed(1);
    for _ in 0..25 {
        let mut want = random(&[4, 6, 5], || rng.u16(..));
        let mut got = upload(device, &want)?;
        for _ in 0..4 {
            let axis = rng.usize(..want.ndim());
            let length = want.shape()[axis];
            let cut = |slice| want.slice_axis(Axis(axis), slice).to_owned();
            (got, want) = match rng.u8(..6) {
                0 => (
                    got.slice(axis, length / 3..)?,
                    cut(Slice::from(length / 3..)),
                ),
                1 => (got.step_by(axis, 2)?, cut(Slice::new(0, None, 2))),
                2 => (got.reverse(axis)?, cut(Slice::new(0, None, -1))),
                3 => {
                    want.swap_axes(axis, 0);
                    (got.swap_axes(axis, 0)?, want)
                }
                4 => (got.unsqueeze(axis)?, want.insert_axis(Axis(axis))),
                _ => {
                    let rows = (1..=4).rfind(|rows| want.len() % rows == 0).unwrap();
                    let shape = vec![rows, want.len() / rows];
                    (
                        got.reshape(&shape)?,
                        want.to_shape((shape, Order::RowMajor)).unwrap().to_owned(),
                    )
                }
            };
        }
        assert_same(&got, &want)?;
        assert_same(
            &got.at(-1, 0)?.contiguous()?,
            &want.index_axis(Axis(want.ndim() - 1), 0).to_owned(),
        )?;
    }
    Ok(())
}

fn assigning(device: &Device) -> Result<()> {
    let rng = &mut Rng::with_seed(2);
    let (before, row) = (
        random(&[3, 5, 7], || rng.u8(..)),
        random(&[7], || rng.u8(..)),
    );
    for mut x in layouts(device, &before)? {
        let (old, mut want) = (x.clone(), before.clone());
        x.assign(&[1..3, 2..4], upload(device, &row)?)?;
        want.slice_mut(s![1..3, 2..4, ..]).assign(&row);
        x.assign(&[0..1, 0..5, 6..7], 9)?;
        want.slice_mut(s![0, .., 6]).fill(9);
        x.assign(&[1..3, 0..5], x.slice(0, ..2)?)?;
        let shifted = want.slice(s![..2, .., ..]).to_owned();
        want.slice_mut(s![1.., .., ..]).assign(&shifted);
        x.assign(&[2..2, 0..1], 0)?;
        assert_same(&x, &want)?;
        assert_same(&old, &before)?;
    }
    Ok(())
}

fn steps_and_windows(device: &Device) -> Result<()> {
    let mut x = Array::<i32>::arange(device, [2, 5])?;
    x.assign_stepped(&[1..2, 0..5], &[1, 2], -1)?;
    assert_eq!(x.to_vec()?, [0, 1, 2, 3, 4, -1, 6, -1, 8, -1]);
    let windows = x.windows(1, 2, 3)?;
    assert_eq!(windows.shape()?, [2, 2, 2]);
    assert_eq!(windows.to_vec()?, [0, 1, 3, 4, -1, 6, 8, -1]);
    assert_eq!(x.windows(0, 3, 1)?.shape()?, [0, 5, 3]);
    assert_error(x.windows(0, 1, 0), &["step"]);
    assert_error(x.assign_stepped(&[], &[0], 1), &["step"]);
    Ok(())
}

fn mistakes_are_errors(device: &Device) -> Result<()> {
    let mut x = Array::<i32>::arange(device, [2, 3])?;
    assert_error(x.reshape([4, 2]), &["[2, 3]", "[4, 2]"]);
    assert_error(x.broadcast([3]), &["[2, 3]", "[3]"]);
    assert_error(x.slice(2, ..), &["no axis 2"]);
    assert_error(x.slice(-1, 1..5), &["1..5"]);
    assert_error(x.at(0, usize::MAX), &["0..2"]);
    assert_error(x.permute([0, -2]), &["twice"]);
    assert_error(x.permute([0]), &["each of its 2 axes"]);
    assert_error(x.squeeze(0), &["length 1"]);
    assert_error(x.assign(&[0..1, 0..2], x.clone()), &["[2, 3]", "[1, 2]"]);
    assert_eq!(x.to_vec()?, [0, 1, 2, 3, 4, 5]);
    Ok(())
}

fn printing(device: &Device) -> Result<()> {
    let x = Array::<f32>::arange(device, [2, 3])? * 2.5;
    assert_eq!(x.to_string(), "[[ 0.0,  2.5,  5.0],\n [ 7.5, 10.0, 12.5]]");
    assert_eq!(format!("{:.2}", x.max(..)?), "12.50");
    assert_eq!(
        x.gt(5.0).reshape([2, 1, 3])?.to_string(),
        "[[[false, false, false]],\n\n [[ true,  true,  true]]]"
    );
    assert_eq!(Array::<u8>::zeros(device, [2, 0])?.to_string(), "[]");
    let long = Array::<i32>::arange(device, 1000)?;
    let name = &device.info().runtime;
    assert_eq!(
        format!("{long:?}"),
        format!("[  0,   1,   2, ..., 997, 998, 999], [1000] of i32 on {name}")
    );
    assert!(format!("{long:#}").contains(", 500, "));
    assert!(
        Array::<u16>::arange(device, [7; 5])?
            .to_string()
            .ends_with("..., 16804, 16805, 16806]]]]]")
    );
    assert!(
        (&long + long.slice(0, ..2)?)
            .to_string()
            .starts_with("error: `+` cannot take")
    );
    Ok(())
}
