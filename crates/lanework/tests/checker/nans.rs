//! The operation that first makes a NaN.

use lanework::ir::Const;
use lanework::prelude::*;
use lanework::{Checks, Error, Launch, Result};

use crate::{assert_at, checker};

type Kernel = for<'a> fn(&'a mut Buffer<f32>) -> Launch<'a, 1>;

fn run_on(device: &Device, kernel: Kernel, data: &[f32]) -> Result<Vec<f32>> {
    let mut x = device.upload(data)?;
    kernel(&mut x).launch(data.len())?;
    x.to_vec()
}

fn run(kernel: Kernel, data: &[f32]) -> Result<Vec<f32>> {
    let device = Device::new(Checks::default().nans(true).runtime());
    run_on(&device, kernel, data)
}

#[track_caller]
fn assert_nan(result: Result<Vec<f32>>, item: u64, name: &str, of: &[f32], snippet: &str) {
    let Err(Error::Nan(nan)) = result else {
        panic!("no NaN, but {result:?}")
    };
    let operands: Vec<Const> = of.iter().map(|&x| x.into()).collect();
    assert_eq!((&nan.item[..], &*nan.operation), (&[item][..], name));
    assert_eq!(nan.operands, operands, "{nan}");
    assert_at(&nan.location, snippet);
}

#[test]
fn the_root_of_a_negative_variance() -> Result<()> {
    #[kernel]
    fn planted(at: Item, x: &mut [f32]) {
        let deviation = (x[at] - 1.0).sqrt();
        x[at] = deviation * 2.0;
    }
    #[kernel]
    fn mended(at: Item, x: &mut [f32]) {
        let deviation = (x[at] - 1.0).max(0.0).sqrt();
        x[at] = deviation * 2.0;
    }
    assert_nan(run(planted, &[5.0, 0.75]), 1, "sqrt", &[-0.25], ".sqrt()");
    assert_eq!(run(mended, &[5.0, 0.75])?, [4.0, 0.0]);
    assert!(run_on(&checker(), planted, &[0.75])?[0].is_nan());
    Ok(())
}

#[test]
fn a_nan_that_only_sways_a_comparison() {
    #[kernel]
    fn is_small(at: Item, x: &mut [f32]) {
        x[at] = if x[at].sqrt() < 1.0 { 1.0 } else { 0.0 };
    }
    assert_nan(run(is_small, &[-4.0]), 0, "sqrt", &[-4.0], ".sqrt() <");
}

#[test]
fn a_softmax_that_overflows() -> Result<()> {
    #[kernel]
    fn planted(at: Item, x: &mut [f32]) {
        let e = x[at].exp();
        x[at] = e / (e + 1.0);
    }
    #[kernel]
    fn mended(at: Item, x: &mut [f32]) {
        x[at] = 1.0 / (1.0 + (-x[at]).exp());
    }
    let (data, infinite) = ([0.0, -200.0, 200.0], [f32::INFINITY; 2]);
    assert_nan(run(planted, &data), 2, "div", &infinite, "e / (e");
    assert_eq!(run(mended, &data)?, [0.5, 0.0, 1.0]);
    Ok(())
}

#[test]
fn a_maths_function_counts_as_one_operation() -> Result<()> {
    #[kernel]
    fn entropy(at: Item, x: &mut [f32]) {
        let log = x[at].ln();
        x[at] *= log;
    }
    let [inf, minus_inf] = [f32::INFINITY, f32::NEG_INFINITY];
    assert_nan(run(entropy, &[1.0, -2.0]), 1, "ln", &[-2.0], ".ln()");
    assert_nan(run(entropy, &[0.0]), 0, "mul", &[0.0, minus_inf], "*= log");
    assert_eq!(run(entropy, &[1.0, inf])?, [0.0, inf]);
    Ok(())
}

#[test]
fn an_atomic_sum_of_opposite_infinities() {
    #[kernel]
    fn total(at: Item, x: &mut [Atomic<f32>]) {
        if at.index() > 0 {
            x[0].fetch_add(x[at].load());
        }
    }
    let both = [f32::INFINITY, f32::NEG_INFINITY];
    let found = run(total, &[1.0, both[0], both[1]]);
    assert_nan(found, 2, "atomic_add", &both, "fetch_add");
}

#[test]
fn a_nan_that_is_given_or_named_is_not_made() -> Result<()> {
    #[kernel]
    fn mark(at: Item, x: &mut [f32]) {
        x[at] = match at.index() {
            0 => x[at].exp() + 1.0,
            1 => f32::NAN,
            _ => f32::from_bits(x[at].to_bits() | 0x7fc0_0000),
        };
    }
    assert!(run(mark, &[f32::NAN, 1.0, 1.0])?.iter().all(|x| x.is_nan()));
    Ok(())
}

#[test]
fn a_sum_over_a_subgroup_or_a_group() -> Result<()> {
    #[kernel(group = 4)]
    fn of_lanes(at: Item, x: &mut [f32]) {
        x[at] = at.subgroup_inclusive_sum(x[at]);
    }
    #[kernel(group = 4)]
    fn of_items(at: Item, x: &mut [f32]) {
        x[at] = at.group_sum(x[at]);
    }
    let data = [1.0, f32::INFINITY, f32::NEG_INFINITY, 1.0];
    assert_nan(
        run(of_lanes, &data),
        2,
        "subgroup_inclusive_sum",
        &[],
        "at.subgroup_",
    );
    assert_nan(
        run(of_items, &data),
        0,
        "group_reduce_sum",
        &[],
        "at.group_sum",
    );
    assert_eq!(run(of_items, &[1.0; 4])?, [4.0; 4]);
    assert!(run(of_items, &[1.0, f32::NAN, 1.0, 1.0])?[0].is_nan());
    Ok(())
}

/// Some of these are several operations, of which none may make a NaN that the method does not give.
#[test]
fn methods_that_give_numbers_are_not_blamed() -> Result<()> {
    #[kernel]
    fn all(at: Item, x: &mut [f32]) {
        let y = x[at];
        let results = [
            y.round(),
            y.signum(),
            y.recip(),
            y.powi(-3),
            y.powi(at.index() as i32),
            y.abs().powf(y),
            y.midpoint(y),
            y.midpoint(1.0),
            y.next_up(),
            y.next_down(),
            y.clamp(-1.0, 1.0),
            y.tanh(),
            y.asinh(),
            y.hypot(y),
            y.atan2(y),
            y.erfc(),
            f16::from_f32(y).to_f32(),
        ];
        x[at] = 0.0;
        for result in results {
            x[at] += result.is_nan() as u8 as f32;
        }
    }
    let data = [0.0, -0.0, -2.5, f32::MAX, f32::INFINITY, f32::NEG_INFINITY];
    assert_eq!(run(all, &data)?, [0.0; 6]);
    Ok(())
}
