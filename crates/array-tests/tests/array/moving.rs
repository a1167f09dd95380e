//! Taking, gathering, scattering, joining and filtering.

use fastrand::Rng;
use lanework::Result;
use lanework::array::Update;
use lanework::prelude::*;
use ndarray::{ArrayD, Axis, Dimension};

use crate::guises::in_each_guise;
use crate::support::*;

tests!(
    taking,
    gathering,
    scattering,
    other_updates,
    scattering_in_place,
    indices_along_each_axis,
    joining,
    filtering,
    mistakes_are_errors
);

/// Shapes and an axis of each.
const CASES: [(&[usize], usize); 6] = [
    (&[1], 0),
    (&[131], 0),
    (&[0, 3], 1),
    (&[7, 67], 0),
    (&[7, 67], 1),
    (&[2, 5, 3], 1),
];

/// Indices into an axis, of which half count from its end.
fn indices(rng: &mut Rng, shape: &[usize], length: usize) -> ArrayD<i32> {
    random(shape, || rng.i32(-(length as i32)..length as i32))
}

fn place(index: i32, length: usize) -> usize {
    index.rem_euclid(length as i32) as usize
}

fn taking(device: &Device) -> Result<()> {
    let rng = &mut Rng::with_seed(1);
    for (shape, axis) in CASES {
        let a = with_nans(rng, shape);
        for picks in [&[][..], &[0], &[3, 19]] {
            let picked = indices(rng, picks, shape[axis]);
            let places = Vec::from_iter(picked.iter().map(|&index| place(index, shape[axis])));
            let want = a.select(Axis(axis), &places);
            let mut want = want.iter().map(|x| x.to_bits());
            let want = random(
                &[&shape[..axis], picks, &shape[axis + 1..]].concat(),
                || want.next().unwrap(),
            );
            let got = upload(device, &a)?.take(axis, &upload(device, &picked)?)?;
            assert_eq!(got.shape()?, want.shape());
            assert!(got.to_vec()?.into_iter().map(f32::to_bits).eq(want));
        }
    }
    let table = Array::upload(device, 3, &[true, false, false])?;
    let picks = Array::upload(device, 3, &[-3_i8, 2, 0])?;
    assert_eq!(table.take(0, &picks)?.to_vec()?, [true, false, true]);
    if device.info().supports(lanework::ir::Scalar::I64) {
        let got = table.take(0, &picks.cast::<i64>().eval()?)?;
        assert_eq!(got.to_vec()?, [true, false, true]);
        let beyond = Array::upload(device, 1, &[1_u64 << 32])?;
        assert_error(table.take(0, &beyond)?.to_vec(), &["4294967296"]);
    }
    Ok(())
}

fn gathering(device: &Device) -> Result<()> {
    let rng = &mut Rng::with_seed(2);
    for (shape, axis) in CASES {
        let a = random(shape, || rng.u16(..));
        let mut picks = shape.to_vec();
        picks[axis] = 5;
        let picked = indices(rng, &picks, shape[axis]);
        let want = ArrayD::from_shape_fn(picks, |mut at| {
            at[axis] = place(picked[&at], shape[axis]);
            a[at.slice()]
        });
        let got = strided(device, &a)?.gather(axis, &strided(device, &picked)?)?;
        assert_same(&got, &want)?;
    }
    let row = Array::upload(device, [1, 3], &[10_u16, 20, 30])?;
    let column = Array::upload(device, [2, 1], &[2, 0])?;
    assert_eq!(row.gather(1, &column)?.to_vec()?, [30, 10]);
    Ok(())
}

fn scattering(device: &Device) -> Result<()> {
    let rng = &mut Rng::with_seed(4);
    for device in &in_each_guise(device)? {
        // A GPU sorts the longest lines of indices.
        for ((shape, axis), count) in CASES.into_iter().zip([3, 521, 2, 5, 0, 263]) {
            let mut picks = shape.to_vec();
            picks[axis] = count;
            let (a, values) = (floats(rng, shape), floats(rng, &picks));
            let picked = indices(rng, &picks, shape[axis]);
            let (mut last, mut sums) = (a.clone(), a.clone());
            for (mut at, &value) in values.indexed_iter() {
                at[axis] = place(picked[&at], shape[axis]);
                last[&at] = value;
                sums[&at] += value;
            }
            let (x, picked) = (strided(device, &a)?, upload(device, &picked)?);
            let values = upload(device, &values)?;
            assert_same(&x.scatter(axis, &picked, &values)?, &last)?;
            assert_same(&x.scatter_add(axis, &picked, &values)?, &sums)?;
            assert_same(&x, &a)?;
        }
    }
    let rows = Array::upload(device, [3, 1], &[1, 1, 0])?;
    let got = Array::filled(device, [2, 2], 250_u8)?.scatter_add(0, &rows, 4)?;
    assert_eq!(got.to_vec()?, [254, 254, 2, 2]);
    Ok(())
}

fn other_updates(device: &Device) -> Result<()> {
    let rng = &mut Rng::with_seed(6);
    for device in &in_each_guise(device)? {
        // One line of indices serves all lines of elements.
        for (update, count, inner) in [
            (Update::Multiply, 7, 19),
            (Update::Minimum, 263, 2),
            (Update::Maximum, 7, 2),
        ] {
            let mut draw = |shape: &[usize]| random(shape, || rng.i32(..) | 1);
            let (a, values) = (draw(&[2, 5, inner]), draw(&[2, count, inner]));
            let (picked, mut want) = (indices(rng, &[1, count, 1], 5), a.clone());
            for (mut at, &value) in values.indexed_iter() {
                at[1] = place(picked[[0, at[1], 0]], 5);
                want[&at] = match update {
                    Update::Multiply => want[&at].wrapping_mul(value),
                    Update::Minimum => want[&at].min(value),
                    _ => want[&at].max(value),
                };
            }
            let (picked, values) = (upload(device, &picked)?, upload(device, &values)?);
            let got = upload(device, &a)?.scatter_with(1, &picked, values, update)?;
            assert_same(&got, &want)?;
        }
    }
    Ok(())
}

fn scattering_in_place(device: &Device) -> Result<()> {
    let address = |x: &Array<i32>| {
        x.raw()
            .map(|raw| std::sync::Arc::as_ptr(raw.storage()).addr())
    };
    let x = Array::upload(device, 3, &[1, 2, 3])?;
    let (before, picks) = (address(&x)?, Array::upload(device, 2, &[2, 2])?);
    let x = x.scatter_with(0, &picks, 10, Update::Add)?;
    assert_eq!((address(&x)?, x.to_vec()?), (before, vec![1, 2, 23]));
    Ok(())
}

fn indices_along_each_axis(device: &Device) -> Result<()> {
    let mask = Array::upload(device, [2, 3], &[false, true, false, true, false, true])?;
    let found = mask.argwhere()?;
    assert_eq!(found.to_vec()?, [0, 1, 1, 0, 1, 2]);
    assert_eq!(found.ravel([2, 3])?.to_vec()?, [1, 3, 5]);
    assert_eq!(mask.slice(1, ..0)?.argwhere()?.shape()?, [0, 2]);
    assert_error(found.ravel([3, 2])?.to_vec(), &["index 2 ", "length 2"]);
    assert_error(found.ravel(6), &["`ravel`", "[3, 2]", "[6]"]);
    Ok(())
}

fn filtering(device: &Device) -> Result<()> {
    let rng = &mut Rng::with_seed(5);
    for shape in SHAPES.into_iter().chain([&[4099][..]]) {
        let a = with_nans(rng, shape);
        let x = upload(device, &a)?;
        let want = Vec::from_iter(a.iter().copied().filter(|&x| x > 0.5));
        assert_eq!(x.filter(&(x.gt(0.5) & !x.is_nan()))?.to_vec()?, want);
    }
    let a = floats(rng, &[3, 5]);
    for (mask, rows) in [([true, false, true], &[0, 2][..]), ([false; 3], &[])] {
        let got = strided(device, &a)?.filter(&Array::upload(device, 3, &mask)?)?;
        assert_same(&got, &a.select(Axis(0), rows))?;
    }
    Ok(())
}

fn joining(device: &Device) -> Result<()> {
    let rng = &mut Rng::with_seed(3);
    for (shape, axis) in CASES {
        let parts = [shape[axis], 0, 2].map(|length| {
            let mut shape = shape.to_vec();
            shape[axis] = length;
            random(&shape, || rng.u8(..))
        });
        let [a, b, c] = parts.each_ref().map(|part| part.view());
        let (x, y) = (upload(device, &parts[0])?, upload(device, &parts[1])?);
        let z = strided(device, &parts[2])?;
        let want = ndarray::concatenate(Axis(axis), &[a.clone(), b, c]).unwrap();
        assert_same(&Array::concatenate(&[&x, &y, &z], axis)?, &want)?;
        let halves = a.mapv(|x| x / 2);
        let want = ndarray::stack(Axis(axis + 1), &[a.view(), halves.view()]).unwrap();
        assert_same(&Array::stack(&[x.clone(), &x / 2], axis + 1)?, &want)?;
    }
    Ok(())
}

fn mistakes_are_errors(device: &Device) -> Result<()> {
    let x = Array::<f32>::arange(device, [2, 3])?;
    let other = Array::<f32>::zeros(device, [3, 2])?;
    for index in [3, -4, i32::MIN] {
        let indices = Array::upload(device, 2, &[0, index])?;
        let parts = [&format!("index {index} "), "length 3"];
        assert_error(x.take(1, &indices)?.sum(..)?.item(), &parts);
    }
    let zero = Array::<i32>::zeros(device, 1)?;
    assert_error(x.slice(0, ..0)?.take(0, &zero)?.to_vec(), &["length 0"]);
    for count in [1, 263] {
        let beyond = Array::filled(device, [1, count], 3)?;
        assert_error(
            x.scatter(1, &beyond, 1.0).and_then(|x| x.to_vec()),
            &["index 3 "],
        );
    }
    let first = Array::<i32>::zeros(device, [1, 1])?;
    assert_error(
        x.scatter(0, &first, &other),
        &["`scatter`", "[3, 2]", "[1, 3]"],
    );
    assert_error(x.is_nan().scatter_add(0, &first, true), &["`bool`"]);
    assert_error(x.filter(&other.is_nan()), &["[2, 3]", "[3, 2]"]);
    assert_error(x.take(0, &other), &["`take`", "`f32`"]);
    assert_error(x.take(2, &zero), &["no axis 2"]);
    assert_error(x.gather(0, &zero), &["[2, 3]", "[1]"]);
    assert_error(x.gather(0, &other.cast::<u32>()), &["[2, 3]", "[3, 2]"]);
    assert_error(Array::concatenate(&[&x, &other], 0), &["[2, 3]", "[3, 2]"]);
    assert_error(Array::stack(&[&x, &other], 0), &["[2, 3]", "[3, 2]"]);
    assert_error(Array::<f32>::stack(&[&x; 0], 0), &["no arrays"]);
    let mixed = [x.clone().into_dynamic(), x.cast::<u8>().into_dynamic()];
    assert_error(Array::concatenate(&mixed, 0), &["u8"]);
    Ok(())
}
