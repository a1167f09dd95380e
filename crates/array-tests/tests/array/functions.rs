//! `map` and `zip`, held to the same functions on the host.

use fastrand::Rng;
use lanework::prelude::*;
use lanework::{Error, Function, Result, capture_output};
use ndarray::Zip;

use crate::support::*;

tests![
    a_function_maps_any_layout,
    closures_infer_their_types,
    captured_variables_are_arguments,
    zips_broadcast_and_mix_types,
    loops_and_returns_run_under_a_reduction,
    private_arrays_and_tables_run_under_a_reduction,
    a_fault_names_the_users_line,
    a_function_prints,
];

#[device]
fn square<F: Float>(x: F) -> F {
    x * x
}

fn a_function_maps_any_layout(device: &Device) -> Result<()> {
    let mut rng = Rng::with_seed(1);
    for shape in &SHAPES[..6] {
        let x = with_nans(&mut rng, shape);
        for a in layouts(device, &x)? {
            assert_close(
                &a.map(function!(square)),
                &x.mapv(|x| square(x).into()),
                1e-6,
            )?;
        }
    }
    Ok(())
}

fn closures_infer_their_types(device: &Device) -> Result<()> {
    fn shifted<F: Float>(a: &Array<F>, by: F) -> Array<F> {
        a.map(function!(|x| square(x).sqrt() + by))
    }

    fn is_odd() -> Function<(u32,), bool> {
        function!(|n| n % 2 == 1)
    }

    let a = Array::upload(device, 3, &[-1.0_f32, 4.0, -16.0])?;
    let kept = function!(|x: f32| -> u32 { x.abs() as u32 });
    let by_name = function!(square);
    let got = shifted(&a, 1.0).map(by_name).map(kept);
    assert_eq!(got.to_vec()?, [4, 25, 289]);
    let odd = a.map(function!(f32::abs)).map(kept).map(is_odd());
    assert_eq!(odd.to_vec()?, [true, false, false]);
    Ok(())
}

#[derive(Clone, Copy, Data)]
struct Line {
    slope: i32,
    start: i32,
}

fn captured_variables_are_arguments(device: &Device) -> Result<()> {
    let a = Array::<i32>::arange(device, 3)?;
    let mut kernels = Vec::new();
    for (slope, most) in [(2, 100), (30, 50)] {
        let line = Line { slope, start: 1 };
        let f = function!(|x: i32| {
            let most = most - 1;
            (line.start + line.slope * x).min(most)
        });
        let want = [0, 1, 2].map(|x| (1 + slope * x).min(most - 1));
        assert_eq!(a.map(f).to_vec()?, want);
        kernels.push(f.__launch().kernel()?.id());
    }
    assert_eq!(kernels[0], kernels[1]);
    Ok(())
}

#[device]
fn weighted(x: f32, count: u8, is_kept: bool) -> f32 {
    if is_kept { x * f32::from(count) } else { -1.0 }
}

fn zips_broadcast_and_mix_types(device: &Device) -> Result<()> {
    let mut rng = Rng::with_seed(2);
    let x = floats(&mut rng, &[7, 67]);
    let (counts, kept) = (random(&[67], || rng.u8(..)), random(&[7, 1], || rng.bool()));
    let (a, b, c) = (
        strided(device, &x)?,
        upload(device, &counts)?,
        upload(device, &kept)?,
    );
    let pairs = || Zip::from(&x).and_broadcast(&counts);
    let want = pairs().map_collect(|&x, &count| x < count as f32 / 128.0);
    assert_same(
        &a.zip(&b, function!(|x, count| x < count as f32 / 128.0)),
        &want,
    )?;
    let want = (pairs().and_broadcast(&kept)).map_collect(|&x, &y, &z| weighted(x, y, z).into());
    assert_close(&a.zip3(&b, &c, function!(weighted)), &want, 1e-6)?;
    let unfit = a.zip(&a.transpose()?, function!(f32::max));
    assert_error(unfit.to_vec(), &["`zip`", "[7, 67]", "[67, 7]"]);
    Ok(())
}

#[device]
fn collatz(mut n: u32) -> u32 {
    for steps in 0..1000 {
        if n == 1 {
            return steps;
        }
        n = if n & 1 == 0 { n / 2 } else { 3 * n + 1 };
    }
    0
}

fn loops_and_returns_run_under_a_reduction(device: &Device) -> Result<()> {
    let mut rng = Rng::with_seed(3);
    let x = random(&[3, 1031], || rng.u32(..200));
    let steps = (upload(device, &x)? + 1).map(function!(collatz)) * 2;
    let want = x.mapv(|x| collatz(x + 1) * 2);
    for axis in 0..2 {
        assert_same(&steps.sum(axis)?, &want.sum_axis(ndarray::Axis(axis)))?;
    }
    assert_same(&steps, &want)
}

const PRIMES: [u32; 97] = {
    let (mut primes, mut count, mut n) = ([0; 97], 0, 2);
    while count < primes.len() {
        let mut divisor = 2;
        while n % divisor != 0 {
            divisor += 1;
        }
        if divisor == n {
            (primes[count], count) = (n, count + 1);
        }
        n += 1;
    }
    primes
};

#[device]
fn commonest_digit_count(mut n: u32) -> u32 {
    let (mut counts, mut most) = ([0_u32; 10], 0);
    while n > 0 {
        counts[n as usize % 10] += 1;
        most = counts[n as usize % 10].max(most);
        n /= 10;
    }
    most
}

fn private_arrays_and_tables_run_under_a_reduction(device: &Device) -> Result<()> {
    let mut rng = Rng::with_seed(4);
    let x = random(&[1031], || rng.u32(..));
    let a = upload(device, &x)?;
    let counts = (&a / 3).map(function!(commonest_digit_count));
    assert_eq!(
        counts.sum(..)?.item()?,
        x.mapv(|x| commonest_digit_count(x / 3)).sum()
    );
    let primes = (&a % 97).map(function!(|index| PRIMES[index as usize]));
    assert_eq!(
        primes.sum(..)?.item()?,
        x.mapv(|x| PRIMES[x as usize % 97]).sum()
    );
    Ok(())
}

fn a_fault_names_the_users_line(device: &Device) -> Result<()> {
    let (a, limit) = (Array::<i32>::arange(device, 131)?, 130);
    let line = line!() + 2;
    let checked = a.map(function!(|x| {
        assert!(x < limit, "{x} is too large");
        x
    }));
    let place = format!("functions.rs:{line}:");
    for result in [checked.sum(..)?.to_vec(), checked.to_vec()] {
        assert!(matches!(result, Err(Error::Fault(_))), "{result:?}");
        assert_error(result, &[&place, "130 is too large"]);
    }
    let (line, crossed) = (line!(), a.zip3(&a, &-&a, function!(i32::clamp)));
    assert_error(crossed.to_vec(), &[&format!("functions.rs:{line}:")]);
    Ok(())
}

fn a_function_prints(device: &Device) -> Result<()> {
    let (a, wanted) = (Array::<u32>::arange(device, 131)?, 77);
    let noisy = a.map(function!(|x| {
        if x == wanted {
            println!("found {wanted}");
        }
        x
    }));
    let (sum, output) = capture_output(|| noisy.sum(..)?.item());
    assert_eq!((sum?, &output.stdout[..]), (130 * 131 / 2, "found 77\n"));
    Ok(())
}
