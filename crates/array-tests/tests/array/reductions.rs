//! Reductions along any axes.

use fastrand::Rng;
use lanework::array::{Keep, Monoid};
use lanework::ir::Scalar;
use lanework::prelude::*;
use lanework::{Error, Result};
use ndarray::ArrayD;

use crate::guises::in_each_guise;
use crate::support::*;

tests!(
    sums_along_any_axes,
    statistics,
    extremes_and_their_places,
    votes_and_small_types,
    a_monoid_keeps_its_order,
    long_sums_are_accurate_and_repeat,
    a_variance_needs_no_wider_types,
    mistakes_are_errors,
);

/// Shapes and axes that reach both kernels, in one pass and in two.
const CASES: [(&[usize], &[usize]); 10] = [
    (&[], &[]),
    (&[1], &[0]),
    (&[131], &[0]),
    (&[0, 3], &[1]),
    (&[37, 5], &[1]),
    (&[3, 67, 2], &[1]),
    (&[5, 7, 19], &[1]),
    (&[11, 3, 13], &[0, 2]),
    (&[601, 17], &[0]),
    (&[33_013], &[0]),
];

/// A function of each line along some axes.
fn along<T: Copy, U>(x: &ArrayD<T>, axes: &[usize], f: impl Fn(&[T]) -> U) -> ArrayD<U> {
    let kept = Vec::from_iter((0..x.ndim()).filter(|axis| !axes.contains(axis)));
    let all = Vec::from_iter(
        x.view()
            .permuted_axes([&kept, axes].concat())
            .iter()
            .copied(),
    );
    let length: usize = axes.iter().map(|&axis| x.shape()[axis]).product();
    let mut lines = (0..).map(|line| f(&all[line * length..][..length]));
    random(
        &Vec::from_iter(kept.iter().map(|&axis| x.shape()[axis])),
        || lines.next().unwrap(),
    )
}

fn sum(line: &[f32]) -> f64 {
    line.iter().copied().map(f64::from).sum()
}

fn sums_along_any_axes(device: &Device) -> Result<()> {
    let rng = &mut Rng::with_seed(1);
    for shape in [&[3, 0, 2][..], &[2, 3, 5, 17]] {
        let a = random(shape, || rng.i32(..) | 1);
        for choice in 0..1 << shape.len() {
            let axes = Vec::from_iter((0..shape.len()).filter(|axis| choice >> axis & 1 == 1));
            let want = along(&a, &axes, |line| {
                line.iter().copied().fold(0, i32::wrapping_add)
            });
            for x in layouts(device, &a)? {
                assert_same(&x.sum(&axes[..])?, &want)?;
            }
        }
        let want = along(&a, &[1], |line| {
            line.iter().copied().fold(1, i32::wrapping_mul)
        });
        let got = upload(device, &a)?.product(Keep(1))?;
        assert_same(&got, &want.insert_axis(ndarray::Axis(1)))?;
    }
    Ok(())
}

fn statistics(device: &Device) -> Result<()> {
    let rng = &mut Rng::with_seed(2);
    let mean = |line: &[f32]| sum(line) / line.len() as f64;
    let squares = |line: &[f32]| {
        let mean = mean(line);
        line.iter()
            .map(|&x| (f64::from(x) - mean).powi(2))
            .sum::<f64>()
    };
    for (shape, axes) in CASES.into_iter().chain([(&[3, 0][..], &[1][..])]) {
        let mut a = floats(rng, shape) + 100.0;
        a.iter_mut()
            .take(usize::from(shape.len() > 1))
            .for_each(|x| *x = f32::NAN);
        let x = strided(device, &a)?;
        assert_close(&x.sum(axes)?, &along(&a, axes, sum), 1e-6)?;
        assert_close(&x.mean(axes)?, &along(&a, axes, mean), 1e-6)?;
        let sample = |line: &[f32]| squares(line) / line.len().saturating_sub(1) as f64;
        assert_close(&x.variance(axes, 1)?, &along(&a, axes, sample), 2e-5)?;
    }
    Ok(())
}

fn extremes_and_their_places(device: &Device) -> Result<()> {
    let rng = &mut Rng::with_seed(3);
    let place = |line: &[f32], sign: f32| {
        let best = line
            .iter()
            .map(|x| sign * x)
            .fold(f32::NEG_INFINITY, f32::max);
        let nan = line.iter().position(|x| x.is_nan());
        nan.or_else(|| line.iter().position(|x| sign * x == best))
            .unwrap()
    };
    for (shape, axes) in CASES {
        // Rounding makes ties.
        for a in [floats(rng, shape), with_nans(rng, shape)].map(|a| a.mapv(|x| (x * 8.0).round()))
        {
            let x = upload(device, &a)?;
            for (sign, index, value) in [
                (1.0, x.argmax(axes)?, x.max(axes)?),
                (-1.0, x.argmin(axes)?, x.min(axes)?),
            ] {
                assert_same(&index, &along(&a, axes, |line| place(line, sign) as u32))?;
                let want = along(&a, axes, |line| line[place(line, sign)]);
                assert_close(&value, &want.mapv(f64::from), 0.0)?;
                assert_same(&value.is_nan(), &want.mapv(f32::is_nan))?;
            }
        }
    }
    assert_eq!(Array::filled(device, 99, i32::MIN)?.argmax(..)?.item()?, 0);
    Ok(())
}

fn votes_and_small_types(device: &Device) -> Result<()> {
    let rng = &mut Rng::with_seed(4);
    for (shape, axes) in CASES {
        let a = random(shape, || rng.u8(..));
        let x = upload(device, &a)?;
        assert_same(&x.all(axes)?, &along(&a, axes, |line| !line.contains(&0)))?;
        assert_same(
            &x.eq(7).any(axes)?,
            &along(&a, axes, |line| line.contains(&7)),
        )?;
        assert_same(
            &x.sum(axes)?,
            &along(&a, axes, |line| {
                line.iter().copied().fold(0, u8::wrapping_add)
            }),
        )?;
    }
    let none = Array::<bool>::zeros(device, 0)?;
    assert!(none.all(..)?.item()? && !none.any(..)?.item()?);
    assert_eq!(
        Array::filled(device, 4100, f16::ONE)?
            .sum(..)?
            .item()?
            .to_f32(),
        4100.0
    );
    let doubles = Array::filled(device, 100, 1.0 + 1e-12)?.sum(..);
    match device.info().supports(Scalar::F64) {
        true => assert!((doubles?.item()? - 100.0 - 1e-10_f64).abs() < 1e-12),
        false => assert!(matches!(doubles, Err(Error::Unsupported { .. }))),
    }
    Ok(())
}

/// Composes maps `x ↦ a·x + b` of 16-bit integers, each in the halves of a word.
#[derive(Clone, Copy, Data)]
pub struct Compose;

#[device]
impl Monoid for Compose {
    type Value = u32;

    fn identity(&self) -> u32 {
        1 << 16
    }

    fn combine(&self, f: u32, g: u32) -> u32 {
        (((f >> 16) * (g >> 16)) << 16) | (((f & 0xffff) * (g >> 16) + (g & 0xffff)) & 0xffff)
    }
}

fn a_monoid_keeps_its_order(device: &Device) -> Result<()> {
    let rng = &mut Rng::with_seed(5);
    for (shape, axes) in CASES {
        let a = random(shape, || rng.u32(..) | 1 << 16);
        let want = along(&a, axes, |line| {
            line.iter().fold(1 << 16, |f, &g| Compose.combine(f, g))
        });
        assert_same(&strided(device, &a)?.reduce(axes, Compose)?, &want)?;
    }
    Ok(())
}

fn long_sums_are_accurate_and_repeat(device: &Device) -> Result<()> {
    // The checker is an interpreter. One running `f32` sum would be off by 1% at the smaller size already.
    let length = if device.info().runtime == "check" {
        1 << 20
    } else {
        1 << 26
    };
    let x = Array::filled(device, length, 0.1_f32)?;
    let (total, want) = (x.sum(..)?.item()?, f64::from(0.1_f32) * length as f64);
    assert!(
        (f64::from(total) / want - 1.0).abs() < 2e-6,
        "{total} is not {want}"
    );
    let x = upload(device, &floats(&mut Rng::with_seed(6), &[100_003]))?;
    assert_eq!(x.sum(..)?.item()?.to_bits(), x.sum(..)?.item()?.to_bits());
    Ok(())
}

fn a_variance_needs_no_wider_types(device: &Device) -> Result<()> {
    let a = floats(&mut Rng::with_seed(7), &[33_013]);
    let want = ndarray::arr0(a.mapv(f64::from).var(0.0)).into_dyn();
    for device in &in_each_guise(device)? {
        assert_close(&upload(device, &a)?.variance(0, 0)?, &want, 2e-5)?;
    }
    Ok(())
}

fn mistakes_are_errors(device: &Device) -> Result<()> {
    let x = Array::<f32>::zeros(device, [2, 0])?;
    assert_error(x.max(1), &["`max`", "[2, 0]"]);
    assert_error(x.argmin(..), &["`argmin`", "no elements"]);
    assert_error(x.sum(2), &["no axis 2"]);
    assert_error(x.sum([1, -1]), &["twice"]);
    assert_error(x.is_nan().sum(0), &["`bool`"]);
    assert_error(Array::<u8>::zeros(device, 1 << 32)?.argmax(0), &["`u32`"]);
    Ok(())
}
