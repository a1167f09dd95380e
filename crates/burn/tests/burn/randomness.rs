//! Random tensors, whose numbers differ from those of `burn-ndarray` while their distributions agree.

use burn_backend::Distribution;

use crate::support::*;

tests!(
    a_seed_repeats_them,
    distributions_agree,
    the_upper_end_is_left_out,
    bad_distributions_panic
);

type B = Lanework;

const COUNT: usize = 1 << 14;

fn draw<B: Backend>(
    device: &B::Device,
    distribution: Distribution,
    dtype: DType,
    count: usize,
) -> TensorData {
    let shape = Shape::new([count]);
    let data = match dtype.is_float() {
        true => burn_backend::read_sync(B::float_into_data(B::float_random(
            shape,
            distribution,
            device,
            dtype.into(),
        ))),
        false => burn_backend::read_sync(B::int_into_data(B::int_random(
            shape,
            distribution,
            device,
            dtype.into(),
        ))),
    };
    data.unwrap()
}

fn mean_and_deviation(data: &TensorData) -> (f64, f64) {
    let mean = |power| numbers(data).iter().map(|x| x.powi(power)).sum::<f64>() / COUNT as f64;
    (mean(1), (mean(2) - mean(1).powi(2)).sqrt())
}

fn a_seed_repeats_them(on: &Target) {
    let next = || draw::<B>(&on.device, Distribution::Default, DType::F32, 99);
    let after = |seed| {
        B::seed(&on.device, seed);
        [next(), next()]
    };
    let first = after(7);
    assert_ne!(first[0], first[1]);
    assert_ne!(first[0], after(8)[0]);
    assert_eq!(first, after(7));
    assert_eq!(
        draw::<B>(&on.device, Distribution::Default, DType::I32, 0).shape,
        [0].into()
    );
}

fn distributions_agree(on: &Target) {
    B::seed(&on.device, 1);
    NdArray::seed(&Default::default(), 1);
    let distributions = [
        Distribution::Default,
        Distribution::Uniform(3.0, 11.0),
        Distribution::Bernoulli(0.3),
        Distribution::Normal(50.0, 8.0),
    ];
    let types = match on.is_quick() || on.is_thorough {
        true => [FLOATS, INTS].concat(),
        false => [F32, I32].concat(),
    };
    for dtype in types.into_iter().filter(|&dtype| on.has(dtype)) {
        for distribution in distributions {
            // The default of `burn-ndarray` does not fit an `i8`.
            let (like, wide) = match (distribution, dtype) {
                (Distribution::Default, DType::I8) => {
                    (Distribution::Uniform(0.0, 128.0), DType::I32)
                }
                _ if dtype.is_float() => (distribution, DType::F32),
                _ => (distribution, DType::I32),
            };
            let got = draw::<B>(&on.device, distribution, dtype, COUNT);
            assert_eq!(got.dtype, dtype);
            let want = mean_and_deviation(&draw::<NdArray>(&Default::default(), like, wide, COUNT));
            let got = mean_and_deviation(&got);
            // Five standard errors of the difference of two means.
            let bound = 5.0 * want.1 * (2.0 / COUNT as f64).sqrt();
            let agree = (got.0 - want.0).abs() < bound && (got.1 - want.1).abs() < bound;
            assert!(
                agree,
                "{distribution:?} of {dtype:?} has {got:?}, not {want:?}"
            );
        }
    }
}

fn the_upper_end_is_left_out(on: &Target) {
    for dtype in [DType::BF16, DType::U8] {
        let x = numbers(&draw::<B>(
            &on.device,
            Distribution::Uniform(248.0, 256.0),
            dtype,
            COUNT,
        ));
        assert!(x.iter().all(|x| (248.0..256.0).contains(x)));
        assert!(x.contains(&248.0) && x.contains(&255.0));
    }
    for chance in [0.0, 1.0] {
        let x = draw::<B>(
            &on.device,
            Distribution::Bernoulli(chance),
            DType::F32,
            COUNT,
        );
        assert_eq!(numbers(&x), vec![chance; COUNT]);
    }
}

fn bad_distributions_panic(on: &Target) {
    for (distribution, dtype, part) in [
        (
            Distribution::Uniform(2.0, 1.0),
            DType::F32,
            "Uniform(2.0, 1.0)",
        ),
        (Distribution::Bernoulli(1.5), DType::F32, "Bernoulli(1.5)"),
        (Distribution::Normal(0.0, f64::NAN), DType::F32, "NaN"),
        (Distribution::Uniform(0.0, 300.0), DType::U8, "0..=299"),
    ] {
        assert_panics(
            || draw::<B>(&on.device, distribution, dtype, 1),
            &["`random`", part],
        );
    }
}
