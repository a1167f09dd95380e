//! Scans along any axis.

use fastrand::Rng;
use lanework::Result;
use lanework::array::{Exclusive, Monoid};
use lanework::prelude::*;
use ndarray::ArrayD;

use crate::guises::in_each_guise;
use crate::lines::*;
use crate::reductions::Compose;
use crate::support::*;

tests!(
    a_monoid_keeps_its_order,
    float_sums,
    extremes_and_products,
    long_sums_are_accurate_and_repeat,
    mistakes_are_errors,
);

/// Shapes and axes that reach both kernels, with one chunk and with several.
const CASES: [(&[usize], usize); 8] = [
    (&[1], 0),
    (&[3, 0], 1),
    (&[0, 3], 1),
    (&[131], 0),
    (&[37, 5], 1),
    (&[2, 67, 3], 1),
    (&[2, 263, 17], 1),
    (&[2, 4099], 1),
];

/// The inclusive scan and the exclusive one.
fn reference<T: Copy + Default>(
    x: &ArrayD<T>,
    axis: usize,
    identity: T,
    combine: impl Fn(T, T) -> T,
) -> [ArrayD<T>; 2] {
    [1, 0].map(|skipped| {
        map_lines(x, axis, x.shape()[axis], |line| {
            let mut totals = vec![identity];
            for x in line {
                totals.push(combine(totals[totals.len() - 1], x));
            }
            totals.split_off(skipped)
        })
    })
}

fn a_monoid_keeps_its_order(device: &Device) -> Result<()> {
    let rng = &mut Rng::with_seed(1);
    for device in &in_each_guise(device)? {
        for (shape, axis) in CASES {
            let a = random(shape, || rng.u32(..) | 1 << 16);
            let [through, before] = reference(&a, axis, 1 << 16, |f, g| Compose.combine(f, g));
            let x = upload(device, &a)?;
            assert_same(&x.scan(axis, Compose)?, &through)?;
            assert_same(&x.scan(Exclusive(axis), Compose)?, &before)?;
        }
    }
    Ok(())
}

fn float_sums(device: &Device) -> Result<()> {
    let rng = &mut Rng::with_seed(2);
    for (shape, axis) in [CASES[0], CASES[4], CASES[7]] {
        let mut a = floats(rng, shape) + 2.0;
        a.iter_mut().skip(3).take(1).for_each(|x| *x = f32::NAN);
        let [through, before] = reference(&a.mapv(f64::from), axis, 0.0, |a, b| a + b);
        let x = strided(device, &a)?;
        assert_close(&x.cumsum(axis)?, &through, 1e-6)?;
        assert_close(&x.cumsum(Exclusive(axis))?, &before, 1e-6)?;
    }
    Ok(())
}

fn extremes_and_products(device: &Device) -> Result<()> {
    let rng = &mut Rng::with_seed(3);
    let a = random(&[3, 37], || rng.i8(..) | 1);
    let x = upload(device, &a)?;
    let [products, _] = reference(&a, 1, 1, i8::wrapping_mul);
    assert_same(&x.cumprod(-1)?, &products)?;
    let [_, least] = reference(&a, 1, i8::MAX, i8::min);
    assert_same(&x.cummin(Exclusive(1))?, &least)?;

    let a = with_nans(rng, &[5, 37]);
    let greater = |a: f64, b: f64| if a.is_nan() || a > b { a } else { b };
    let [greatest, _] = reference(&a.mapv(f64::from), 1, f64::NEG_INFINITY, greater);
    let got = upload(device, &a)?.cummax(1)?;
    assert_close(&got, &greatest, 0.0)?;
    assert!((got.to_vec()?.iter().map(|x| x.is_nan())).eq(greatest.mapv(f64::is_nan)));
    Ok(())
}

fn long_sums_are_accurate_and_repeat(device: &Device) -> Result<()> {
    // One running `f32` sum would be off by 1e-4 at the smaller size already.
    let length = if device.info().runtime == "check" {
        1 << 16
    } else {
        1 << 23
    };
    let x = Array::upload(device, length, &vec![0.1_f32; length])?;
    let sums = x.cumsum(0)?.to_vec()?;
    for (count, &sum) in (1..).zip(&sums) {
        let want = f64::from(0.1_f32) * f64::from(count);
        assert!(
            (f64::from(sum) / want - 1.0).abs() < 5e-6,
            "{sum} is not {want}"
        );
    }
    assert!(x.cumsum(0)?.to_vec()? == sums);
    Ok(())
}

fn mistakes_are_errors(device: &Device) -> Result<()> {
    let x = Array::<bool>::zeros(device, 3)?;
    assert_error(x.cumsum(0), &["`cumsum`", "`bool`"]);
    assert_error(x.cummax(Exclusive(1)), &["`cummax`", "no axis 1"]);
    Ok(())
}
