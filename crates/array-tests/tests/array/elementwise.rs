//! Operators, functions, comparisons and casts.

use fastrand::Rng;
use lanework::array::Dynamic;
use lanework::ir::Scalar;
use lanework::prelude::*;
use lanework::{Error, Result};
use ndarray::{ArrayD, Zip, arr1};

use crate::support::*;

tests!(
    arithmetic_in_any_layout,
    broadcasting,
    integer_operators,
    integer_powers,
    bits_as_another_type,
    float_functions,
    nans_in_tests_and_extremes,
    comparisons_and_select,
    casts,
    halves_and_doubles,
    new_arrays,
    dynamic_arrays,
    mistakes_are_errors,
);

fn arithmetic_in_any_layout(device: &Device) -> Result<()> {
    let rng = &mut Rng::with_seed(1);
    for shape in SHAPES {
        let (a, b) = (with_nans(rng, shape), floats(rng, shape));
        let want = Zip::from(&a)
            .and(&b)
            .map_collect(|&a, &b| f64::from(1.0 - (a * 2.0 + b) / (-b * b - 1.0)));
        let y = upload(device, &b)?;
        for x in layouts(device, &a)? {
            assert_close(&(1.0 - (&x * 2.0 + &y) / (-&y * &y - 1.0)), &want, 1e-6)?;
        }
    }
    Ok(())
}

fn broadcasting(device: &Device) -> Result<()> {
    let rng = &mut Rng::with_seed(2);
    for _ in 0..12 {
        let full =
            Vec::from_iter((0..rng.usize(1..=6)).map(|_| [0, 1, 2, 2, 3, 3, 5, 7][rng.usize(..8)]));
        let [a, b] = [(); 2].map(|()| {
            let shape = full[rng.usize(..full.len()) / 2..].iter();
            let shape =
                Vec::from_iter(shape.map(|&length| if rng.u8(..3) == 0 { 1 } else { length }));
            random(&shape, || rng.i32(-99..99))
        });
        assert_same(&(upload(device, &a)? - strided(device, &b)?), &(&a - &b))?;
    }
    Ok(())
}

fn integer_operators(device: &Device) -> Result<()> {
    let rng = &mut Rng::with_seed(3);
    let (a, b) = (
        random(&[5, 19], || rng.i8(-127..)),
        random(&[5, 19], || rng.i8(1..)),
    );
    let (x, y) = (upload(device, &a)?, upload(device, &b)?);
    let got = (((&x / &y) ^ (&x % &y)) | (!&x & (&y << 2))) + (x.abs() >> 1) * x.minimum(&y)
        - x.clamp(-5, 9);
    let want = Zip::from(&a).and(&b).map_collect(|&a, &b| {
        let bits = ((a / b) ^ (a % b)) | (!a & (b << 2));
        (bits.wrapping_add((a.abs() >> 1).wrapping_mul(a.min(b)))).wrapping_sub(a.clamp(-5, 9))
    });
    assert_same(&got, &want)?;
    assert!(matches!((&x / 0).to_vec(), Err(Error::Fault(_))));
    Ok(())
}

fn integer_powers(device: &Device) -> Result<()> {
    let x = Array::upload(device, 6, &[0_i8, -2, 3, -1, -1, 2])?;
    let exponents = Array::upload(device, 6, &[0, 7, 5, -3, -128, -1])?;
    assert_eq!(x.pow(exponents).to_vec()?, [1, -128, -13, -1, 1, 0]);
    assert_error(x.pow(-1).to_vec(), &["zero"]);
    assert_error(x.cast::<f32>().pow(2.0).eval(), &["`pow`", "`f32`"]);
    Ok(())
}

fn bits_as_another_type(device: &Device) -> Result<()> {
    let x = Array::upload(device, 2, &[1.5_f32, -2.0])?;
    let bits = x.cast_bits(Scalar::U32).typed::<u32>()?;
    assert_eq!(bits.to_vec()?, [1.5, -2.0].map(f32::to_bits));
    assert_error(x.cast_bits(Scalar::U8).eval(), &["`f32`", "`u8`"]);
    assert_error(x.is_nan().cast_bits(Scalar::U8).eval(), &["`bool`"]);
    Ok(())
}

fn float_functions(device: &Device) -> Result<()> {
    type Pair = (fn(&Array) -> Array, fn(f64) -> f64);
    macro_rules! same {
        ($($name:ident)*) => { [$((Array::$name as fn(&Array) -> Array, f64::$name as fn(f64) -> f64)),*] };
    }
    let own = same!(abs sqrt cbrt exp exp2 exp_m1 ln ln_1p log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh
        floor ceil trunc round round_ties_even);
    let others: [Pair; 7] = [
        (Array::erf, libm::erf),
        (Array::sigmoid, |x| 1.0 / (1.0 + (-x).exp())),
        (Array::relu, |x| if x < 0.0 { 0.0 } else { x }),
        (Array::gelu, |x| 0.5 * x * libm::erfc(-x / 2_f64.sqrt())),
        (|x| x.powf(1.5), |x| x.powf(1.5)),
        (|x| x.atan2(-0.5), |x| x.atan2(-0.5)),
        (|x| x.hypot(3.0), |x| x.hypot(3.0)),
    ];
    let mut a = with_nans(&mut Rng::with_seed(4), &[67]);
    (a[0], a[1]) = (0.5, -1.5);
    let x = upload(device, &a)?;
    for (ours, theirs) in own.into_iter().chain(others) {
        assert_close(&ours(&x), &a.mapv(|x| theirs(x.into())), 2e-6)?;
    }
    Ok(())
}

fn nans_in_tests_and_extremes(device: &Device) -> Result<()> {
    let x = Array::upload(device, 4, &[f32::NAN, 1.0, f32::INFINITY, 0.0])?;
    let y = x.reverse(0)?;
    assert_eq!(x.is_nan().to_vec()?, [true, false, false, false]);
    assert_eq!(x.is_finite().to_vec()?, [false, true, false, true]);
    assert_eq!(x.cast::<bool>().to_vec()?, [true, true, true, false]);
    for (extreme, middle) in [(x.minimum(&y), 1.0), (x.maximum(&y), f32::INFINITY)] {
        let got = extreme.to_vec()?;
        assert!(
            got[0].is_nan() && got[3].is_nan() && got[1..3] == [middle; 2],
            "{got:?}"
        );
    }
    Ok(())
}

fn comparisons_and_select(device: &Device) -> Result<()> {
    let x = Array::upload(device, 3, &[1, 2, 3])?;
    let all = [x.eq(2), x.ne(2), x.lt(2), x.le(2), x.gt(2), x.ge(2)];
    for (got, want) in all.iter().zip([
        [0, 1, 0],
        [1, 0, 1],
        [1, 0, 0],
        [1, 1, 0],
        [0, 0, 1],
        [0, 1, 1],
    ]) {
        assert_eq!(got.cast::<u8>().to_vec()?, want);
    }
    let rows = Array::upload(device, [2, 1], &[true, false])?;
    assert_eq!(
        x.select(&(!x.eq(2) & rows), -&x).to_vec()?,
        [1, -2, 3, -1, -2, -3]
    );
    Ok(())
}

fn casts(device: &Device) -> Result<()> {
    let values = [-300.7_f32, -1.5, 0.0, 0.9, 200.0, 1e10];
    let x = Array::upload(device, 6, &values)?;
    assert_eq!(x.cast::<u8>().to_vec()?, values.map(|x| x as u8));
    assert_eq!(
        x.cast::<i32>().cast::<i16>().to_vec()?,
        values.map(|x| x as i32 as i16)
    );
    assert_eq!(x.cast::<bf16>().to_vec()?, values.map(bf16::from_f32));
    assert_eq!(
        x.gt(0.0).cast::<f16>().cast::<f32>().to_vec()?,
        [0.0, 0.0, 0.0, 1.0, 1.0, 1.0]
    );
    Ok(())
}

fn halves_and_doubles(device: &Device) -> Result<()> {
    let a = floats(&mut Rng::with_seed(5), &[3, 37]).mapv(f16::from_f32);
    let want = a.mapv(|x| 1.0 / (1.0 + (-2.0 * x.to_f64()).exp()));
    let x = strided(device, &a)?;
    assert_close(&(&x * f16::from_f32(2.0)).sigmoid(), &want, 1e-3)?;
    let doubles = (x.cast::<f64>() * 2.0).sigmoid();
    match device.info().supports(Scalar::F64) {
        true => assert_close(&doubles, &want, 1e-14)?,
        false => assert!(matches!(doubles.to_vec(), Err(Error::Unsupported { .. }))),
    }
    Ok(())
}

fn new_arrays(device: &Device) -> Result<()> {
    assert_eq!(Array::<u8>::zeros(device, [2, 2])?.to_vec()?, [0; 4]);
    assert_same(
        &Array::filled(device, [], 2.5_f32)?,
        &ArrayD::from_elem(vec![], 2.5),
    )?;
    let table = Array::<i32>::arange(device, [2, 1])? * 10 + Array::arange(device, 3)?;
    assert_eq!(table.to_vec()?, [0, 1, 2, 10, 11, 12]);
    let elsewhere =
        Array::<i32>::arange(&lanework::device_named("interpreter")?, [3, 2])?.transpose()?;
    assert_eq!(
        (elsewhere.to(device)? + table).to_vec()?,
        [0, 3, 6, 11, 14, 17]
    );
    assert_same(
        &Array::from(device.upload(&[4, 5])?),
        &arr1(&[4, 5]).into_dyn(),
    )
}

fn dynamic_arrays(device: &Device) -> Result<()> {
    let x: Array<Dynamic> = Array::upload(device, 2, &[1_u8, 2])?.into_dynamic();
    assert_eq!((x.element()?, x.rank()?), (Scalar::U8, 1));
    assert_eq!((2 * &x + 1.0).typed::<u8>()?.to_vec()?, [3, 5]);
    assert_eq!(
        (x.cast_to(Scalar::F32) / 4).typed::<f32>()?.to_vec()?,
        [0.25, 0.5]
    );
    assert_error((&x * 0.5).eval(), &["0.5 is no `u8`"]);
    assert_error((&x + 256).eval(), &["256 is no `u8`"]);
    assert_error(x.exp().eval(), &["`exp`", "`u8`"]);
    assert_error((&x + x.cast_to(Scalar::I8)).eval(), &["`u8`", "`i8`"]);
    assert_error(x.typed::<f32>(), &["`f32`", "`u8`"]);
    Ok(())
}

fn mistakes_are_errors(device: &Device) -> Result<()> {
    let (a, b) = (
        Array::<f32>::zeros(device, [2, 3])?,
        Array::<f32>::zeros(device, 4)?,
    );
    let bad = (&a + &b).exp() * 2.0;
    assert!(matches!(bad.shape(), Err(Error::Shapes { .. })));
    assert_error(bad.sum(..), &["`+`", "[2, 3]", "[4]"]);
    assert_error(a.item(), &["[2, 3]"]);
    assert_error((&a << &a).eval(), &["`<<`", "`f32`"]);
    assert_error(Array::upload(device, [2, 2], &[1, 2, 3]), &["4", "3"]);
    assert_error(Array::<f32>::zeros(device, [1; 9]), &["more than 8 axes"]);
    assert_error(
        Array::<f32>::zeros(device, [usize::MAX, 2, 0]),
        &["spans more than"],
    );
    let elsewhere = Array::zeros(&lanework::device_named("interpreter")?, 3)?;
    assert!(matches!(
        (&a + elsewhere).eval(),
        Err(Error::WrongDevice { .. })
    ));
    Ok(())
}
