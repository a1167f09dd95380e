//! Maths functions meet their error bound, and float arithmetic is left as it is written.

mod accuracy;
mod reference;
mod wide;

use lanework_ir::{BinaryOp, Op, Scalar, UnaryOp};

pub use self::accuracy::Accuracy;
use self::accuracy::{evaluate, float};
use super::oracle::per_value;
use crate::harness::*;
use crate::raw::agree;

pub(super) const TESTS: &[Test] = &[
    case!(accuracy_in_f32),
    case!(accuracy_in_f64).needs(&[Need::F64]),
    case!(special_values_in_f32),
    case!(special_values_in_f64).needs(&[Need::F64]),
    case!(same_bits_however_the_operand_arrives).strict(),
    case!(fast_math_stays_near),
    per_value!(no_contraction).strict().needs(&[Need::F64]),
    per_value!(no_reassociation).strict(),
    per_value!(maximum_skips_nan).strict(),
    per_value!(maximum_skips_nan_from_bits),
];

fn accuracy(device: &Device, scalar: Scalar) -> Result<()> {
    let mut breaches = Vec::new();
    for op in Accuracy::functions() {
        let accuracy = Accuracy::measure(device, op, scalar, 200)?;
        breaches.extend(accuracy.breach().map(String::from));
    }
    assert!(breaches.is_empty(), "{}", breaches.join("\n"));
    Ok(())
}

fn accuracy_in_f32(device: &Device) -> Result<()> {
    accuracy(device, Scalar::F32)
}

fn accuracy_in_f64(device: &Device) -> Result<()> {
    accuracy(device, Scalar::F64)
}

/// Each function, and its results that are exact on every device. A function of one argument ignores the second.
#[rustfmt::skip]
const EXACT: &[(Op, &[[f64; 3]])] = {
    use BinaryOp::{Atan2, Hypot, Pow};
    use UnaryOp::*;
    const INF: f64 = f64::INFINITY;
    const NAN: f64 = f64::NAN;
    &[
        (Op::Unary(Exp), &[[0.0, 0.0, 1.0], [-0.0, 0.0, 1.0], [-1e30, 0.0, 0.0], [1e30, 0.0, INF]]),
        (Op::Unary(Exp2), &[[0.0, 0.0, 1.0], [10.0, 0.0, 1024.0], [-3.0, 0.0, 0.125], [-INF, 0.0, 0.0]]),
        (Op::Unary(ExpM1), &[[-INF, 0.0, -1.0], [-0.0, 0.0, -0.0]]),
        (Op::Unary(Ln), &[[1.0, 0.0, 0.0], [-0.0, 0.0, -INF], [-1e-30, 0.0, NAN]]),
        (Op::Unary(Log2), &[[1.0, 0.0, 0.0], [1024.0, 0.0, 10.0], [0.125, 0.0, -3.0]]),
        (Op::Unary(Cbrt), &[[-27.0, 0.0, -3.0], [1e6, 0.0, 100.0]]),
        (Op::Unary(Cos), &[[0.0, 0.0, 1.0], [INF, 0.0, NAN]]),
        (Op::Unary(Acos), &[[1.0, 0.0, 0.0], [1.5, 0.0, NAN]]),
        (Op::Unary(Cosh), &[[0.0, 0.0, 1.0], [-1e3, 0.0, INF]]),
        (Op::Unary(Tanh), &[[44.0, 0.0, 1.0], [45.0, 0.0, 1.0], [-100.0, 0.0, -1.0], [1e30, 0.0, 1.0], [INF, 0.0, 1.0]]),
        (Op::Unary(Erf), &[[6.0, 0.0, 1.0], [-1e30, 0.0, -1.0], [INF, 0.0, 1.0], [-0.0, 0.0, -0.0]]),
        (Op::Unary(Erfc), &[[0.0, 0.0, 1.0], [-INF, 0.0, 2.0], [INF, 0.0, 0.0]]),
        (Op::Unary(Gamma), &[[1.0, 0.0, 1.0], [2.0, 0.0, 1.0], [6.0, 0.0, 120.0], [-0.0, 0.0, -INF], [-4.0, 0.0, NAN]]),
        (Op::Binary(Pow), &[[-1.0, 2.0, 1.0], [-2.0, 3.0, -8.0], [-4.0, 0.5, NAN], [0.0, 0.0, 1.0], [10.0, 5.0, 1e5]]),
        (Op::Binary(Pow), &[[NAN, 0.0, 1.0], [1.0, NAN, 1.0], [-1.0, -INF, 1.0], [-0.0, -3.0, -INF], [9.0, 0.5, 3.0]]),
        (Op::Binary(Atan2), &[[-0.0, 0.0, -0.0], [1.0, INF, 0.0]]),
        (Op::Binary(Hypot), &[[NAN, -INF, INF], [-0.0, 0.0, 0.0]]),
    ]
};

fn exact_values(device: &Device, scalar: Scalar) -> Result<()> {
    for &(op, rows) in EXACT {
        let arguments: Vec<_> = rows
            .iter()
            .map(|&[x, y, _]| [x, y].map(|x| float(scalar, x)))
            .collect();
        for (&[x, y, want], got) in rows.iter().zip(evaluate(device, op, &arguments)?) {
            assert!(
                agree(got, float(scalar, want)),
                "{op:?} of {x}, {y} gave {got}, not {want}"
            );
        }
    }
    Ok(())
}

fn special_values_in_f32(device: &Device) -> Result<()> {
    exact_values(device, Scalar::F32)
}

fn special_values_in_f64(device: &Device) -> Result<()> {
    exact_values(device, Scalar::F64)
}

fn same_bits_however_the_operand_arrives(device: &Device) -> Result<()> {
    #[device]
    fn all<F: Float>(x: F) -> F {
        (x.exp().ln() - 0.5 as F).erf()
    }
    #[kernel]
    fn three_ways(at: Item, out: &mut View<f32, 2>, x: &[f32], uniform: f32) {
        let i = at.index();
        out[[0, i]] = all(x[i]);
        out[[1, i]] = all(uniform);
        out[[2, i]] = all(0.7f32);
    }
    let mut out = device.zeros::<f32>([3, 19])?;
    three_ways(&mut out, &device.filled(19, 0.7f32)?, 0.7).launch(19)?;
    let out = out.to_vec()?;
    assert!(
        (0.2227..0.2228).contains(&out[0]),
        "erf(0.2) gave {}",
        out[0]
    );
    same("results", &out, [out[0]; 57]);
    Ok(())
}

fn fast_math_stays_near(device: &Device) -> Result<()> {
    #[device]
    fn liberties(x: f32, scale: f32) -> f32 {
        let mut sum = 3.0 * x + 1.0;
        for n in 0..5 {
            sum += n as f32 / x;
        }
        let powers = x.powf(5.0) + x.powf(-2.0) + x.powf(0.5) + x.powf(-0.5) + x.powf(1.5);
        (9.0 - x * 0.5)
            + (x * 7.0 - 1.0)
            + sum / scale
            + powers / 3.0
            + x.max(1.0)
            + 2.0 * x.min(scale)
    }
    #[kernel(fast_math, group = 16)]
    fn fast(at: Item, x: &mut [f32], scale: f32) {
        x[at] = liberties(x[at], scale);
    }
    let x: Vec<f32> = (1..=50).map(|n| n as f32 * 0.06).collect();
    let mut out = device.upload(&x)?;
    assert!(fast(&mut out, 1.7).kernel()?.allows_fast_math());
    fast(&mut out, 1.7).launch(50)?;
    for (got, x) in out.to_vec()?.into_iter().zip(x) {
        // All terms are positive, so the relative errors of the longest chain add up at worst.
        let want = liberties(x, 1.7);
        assert!(
            (got - want).abs() <= 16.0 * f32::EPSILON * want,
            "{x} gave {got}, not {want}"
        );
    }
    Ok(())
}

#[device]
fn no_contraction(x: u32, k: u32) -> u32 {
    let (a, b) = (x as f32 * 0.1 + 0.3, k as f32 + 0.7);
    let wide = a as f64 * 0.1 - (a * 0.1) as f64;
    (a * b - a * 0.7).to_bits() ^ (wide as f32).to_bits()
}

#[device]
fn no_reassociation(x: u32, k: u32) -> u32 {
    let y = (x % 1000) as f32 * 0.37;
    let mut sum = (y + 1e7) - 1e7;
    for n in 0..k {
        sum = sum + y / 3.0 + 0.1 * n as f32;
    }
    (sum * 0.1 * 10.0).to_bits()
}

#[device]
fn maximum_skips_nan(x: u32, k: u32) -> u32 {
    let mut most = f32::NAN;
    for n in 0..k + 1 {
        most = most.max((((x >> n) & 15) as f32 - 4.5).sqrt());
    }
    most.min(100.0).to_bits()
}

/// No arithmetic makes or meets these NaNs.
#[device]
fn maximum_skips_nan_from_bits(x: u32, k: u32) -> u32 {
    let mut most = f32::NAN;
    for n in 0..k + 1 {
        let nan = if (x >> n) & 3 == 0 { 0x7fc0_0000 } else { 0 };
        most = most.max(f32::from_bits((x >> n) & 0xfc | 0x4100_0000 | nan));
    }
    most.min(100.0).to_bits()
}
