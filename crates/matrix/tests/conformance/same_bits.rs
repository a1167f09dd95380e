//! Float kernels over enough items to reach every thread, which give the interpreter's very bits.

use lanework_client::{Buffer, Device, Element, Result, Zeros};
use lanework_lang::prelude::*;
use libtest_mimic::Failed;

/// Runs a kernel, and gives its results. Every `f32` is an `f64` too.
pub type Job = fn(&Device) -> Result<Vec<f64>>;

pub const JOBS: &[(&str, Job)] = &[
    ("doubled_matrix", doubled_matrix),
    ("sums_of_groups", sums_of_groups),
    ("maths_in_f32", |device| {
        maths(
            device,
            &samples(|bits| f32::from_bits((bits >> 32) as u32), |x| x as f32),
        )
    }),
    ("maths_in_f64", |device| {
        maths(device, &samples(f64::from_bits, |x| x))
    }),
    ("chaotic_orbits", chaotic_orbits),
];

pub fn compare(device: &Device, job: Job) -> Result<(), Failed> {
    let (got, want) = (job(device)?, job(&Device::new(lanework_check::runtime()?))?);
    assert_eq!(got.len(), want.len());
    let differs = |&at: &usize| {
        got[at].to_bits() != want[at].to_bits() && !(got[at].is_nan() && want[at].is_nan())
    };
    match (0..got.len()).find(differs) {
        Some(at) => Err(format!(
            "element {at} is {:e}, but {:e} on the interpreter",
            got[at], want[at]
        )
        .into()),
        None => Ok(()),
    }
}

#[kernel]
fn mul2(at: Item<2>, a: &mut View<f32, 2>) {
    a[at] *= 2.0;
}

#[kernel(group = 256)]
fn group_sums(at: Item, x: &[f32], sums: &mut [f32]) {
    let part = shared!([f32; 256]);
    let (i, me) = (at.index(), at.local());
    part[me] = if i < x.len() { x[i] } else { 0.0 };
    at.barrier();
    let mut step = 128;
    while step > 0 {
        if me < step {
            part[me] += part[me + step];
        }
        at.barrier();
        step /= 2;
    }
    if me == 0 {
        sums[at.group()] = part[0];
    }
}

const ROWS: usize = 28;

#[kernel]
#[rustfmt::skip]
fn functions<F: Float>(at: Item, out: &mut View<F, 2>, x: &[F]) {
    let (i, x) = (at.index(), x[at]);
    let y = x * x * 0.1 as F - x % 0.7 as F;
    let all = [
        y, x.abs().sqrt() / x.mul_add(x, 0.3 as F), x.exp(), x.exp2(), x.exp_m1(), x.ln(), x.log2(), x.log10(),
        x.ln_1p(), x.cbrt(), x.sin(), x.cos(), x.tan(), x.asin(), x.acos(), x.atan(), x.sinh(), x.cosh(), x.tanh(),
        x.asinh(), x.acosh(), x.atanh(), x.erf(), x.erfc(), x.gamma(), x.powf(y), x.atan2(y), x.hypot(y),
    ];
    for row in 0..ROWS {
        out[[row, i]] = all[row];
    }
}

#[kernel]
fn orbit(at: Item, x: &mut [f32]) {
    let (mut y, mut steps) = (x[at], 0);
    while steps < 40 && y < 0.97 {
        y = 3.99 * y - 3.99 * y * y;
        steps += 1;
    }
    x[at] = y;
}

fn doubled_matrix(device: &Device) -> Result<Vec<f64>> {
    let numbers: Vec<f32> = words(1 << 20)
        .map(|bits| f32::from_bits((bits >> 32) as u32))
        .collect();
    let mut a = device.upload_shaped([1024, 1024], &numbers)?;
    mul2(&mut a).launch([1024, 1024])?;
    read(&a)
}

fn sums_of_groups(device: &Device) -> Result<Vec<f64>> {
    let x = device.upload(&fractions(100_003))?;
    let mut sums = device.zeros::<f32>(x.len().div_ceil(256))?;
    group_sums(&x, &mut sums).launch_groups(x.len().div_ceil(256))?;
    read(&sums)
}

fn maths<F: Float + Element + Into<f64>>(device: &Device, x: &[F]) -> Result<Vec<f64>> {
    let mut out = device.zeros::<F>([ROWS, x.len()])?;
    functions(&mut out, &device.upload(x)?).launch(x.len())?;
    read(&out)
}

fn chaotic_orbits(device: &Device) -> Result<Vec<f64>> {
    let mut x = device.upload(&fractions(50_001))?;
    orbit(&mut x).launch_over_output()?;
    read(&x)
}

fn read<T: Element + Into<f64>, const D: usize>(buffer: &Buffer<T, D>) -> Result<Vec<f64>> {
    Ok(buffer.to_vec()?.into_iter().map(Into::into).collect())
}

/// Words whose high bits are spread evenly.
fn words(count: u64) -> impl Iterator<Item = u64> {
    (0..count).map(|n| n.wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

fn fractions(count: u64) -> Vec<f32> {
    words(count)
        .map(|bits| bits as f32 / u64::MAX as f32)
        .collect()
}

/// Floats of any bits, and as many again that lie between −8 and 8.
fn samples<F>(from_bits: fn(u64) -> F, round: fn(f64) -> F) -> Vec<F> {
    let moderate = words(15_000).map(|bits| round(bits as i64 as f64 / 2f64.powi(60)));
    words(15_001).map(from_bits).chain(moderate).collect()
}
