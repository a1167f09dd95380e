//! Maths functions meet their error bound, and float arithmetic is left as it is written.

use lanework_ir::UnaryOp;

use super::oracle::per_value;
use crate::allowances::allows_function;
use crate::harness::*;

pub(super) const TESTS: &[Test] = &[
    case!(accuracy_in_f32),
    case!(accuracy_in_f64).needs(&[Need::F64]),
    case!(special_values_in_f32),
    case!(special_values_in_f64).needs(&[Need::F64]),
    case!(same_bits_however_the_operand_arrives).strict(),
    per_value!(no_contraction).strict().needs(&[Need::F64]),
    per_value!(no_reassociation).strict(),
    per_value!(maximum_skips_nan).strict(),
    per_value!(maximum_skips_nan_from_bits),
];

#[kernel]
fn functions<F: Float>(at: Item, out: &mut View<F, 2>, x: &[F]) {
    let (i, x) = (at.index(), x[at]);
    out[[i, 0]] = x.exp();
    out[[i, 1]] = x.ln();
    out[[i, 2]] = x.erf();
}

/// `exp`, `ln` and `erf` by another implementation.
fn reference(x: f64) -> [f64; 3] {
    [libm::exp(x), libm::log(x), libm::erf(x)]
}

/// Numbers of every size and both signs, with more of them where the functions change most.
fn samples(largest_exponent: f64, from_bits: fn(u64) -> f64) -> Vec<f64> {
    let mut random = Random::new(13);
    let sample = |n| {
        let signed = 2.0 * random.fraction() - 1.0;
        match n % 5 {
            0 => signed * largest_exponent,
            1 => signed * 6.0,
            2 => signed,
            3 => 1.0 + signed.powi(9),
            _ => from_bits(random.bits()),
        }
    };
    (0..401).map(sample).collect()
}

fn accuracy<F: Float + Element + Into<f64>>(
    device: &Device,
    x: &[f64],
    round: fn(f64) -> F,
) -> Result<()> {
    let x: Vec<F> = x.iter().map(|&x| round(x)).collect();
    let mut out = device.zeros::<F>([x.len(), 3])?;
    functions(&mut out, &device.upload(&x)?).launch(x.len())?;
    for ([i, n], got) in grid([x.len(), 3]).zip(out.to_vec()?) {
        let function = [UnaryOp::Exp, UnaryOp::Ln, UnaryOp::Erf][n];
        let [x, got, want] = [x[i], got, round(reference(x[i].into())[n])].map(F::to_const);
        assert!(
            allows_function(device.info(), function, x, got, want),
            "{function:?} of {x} gave {got}, not {want}"
        );
    }
    Ok(())
}

fn accuracy_in_f32(device: &Device) -> Result<()> {
    let x = samples(105.0, |bits| f32::from_bits(bits as u32).into());
    accuracy(device, &x, |x| x as f32)
}

fn accuracy_in_f64(device: &Device) -> Result<()> {
    accuracy(device, &samples(750.0, f64::from_bits), |x| x)
}

fn special_values<F: Float + Element + From<f32>>(device: &Device) -> Result<()> {
    let (inf, nan) = (f32::INFINITY, f32::NAN);
    let x = [0.0, -0.0, inf, -inf, nan, -1e30];
    let want = [
        [1.0, -inf, 0.0],
        [1.0, -inf, -0.0],
        [inf, inf, 1.0],
        [0.0, nan, -1.0],
        [nan, nan, nan],
        [0.0, nan, -1.0],
    ];
    let mut out = device.zeros::<F>([6, 3])?;
    functions(&mut out, &device.upload(&x.map(F::from))?).launch(6)?;
    same(
        "results",
        &out.to_vec()?,
        want.concat().into_iter().map(F::from),
    );
    Ok(())
}

fn special_values_in_f32(device: &Device) -> Result<()> {
    special_values::<f32>(device)
}

fn special_values_in_f64(device: &Device) -> Result<()> {
    special_values::<f64>(device)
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
