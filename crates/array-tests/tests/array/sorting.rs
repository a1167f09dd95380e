//! Sorting, searching and counting.

use std::cmp::Ordering;
use std::fmt::Debug;

use fastrand::Rng;
use lanework::array::{Kind, Order, Side};
use lanework::ir::Scalar;
use lanework::prelude::*;
use lanework::{Element, Result};
use ndarray::ArrayD;

use crate::guises::in_each_guise;
use crate::lines::*;
use crate::support::*;

tests!(
    floats_along_any_axis,
    long_lines,
    other_types,
    the_first_few,
    by_keys,
    searching,
    histograms,
    counts_of_integers,
    mistakes_are_errors,
);

const ORDERS: [Order; 2] = [Order::Ascending, Order::Descending];

fn is_nan<T: PartialOrd>(x: &T) -> bool {
    x.partial_cmp(x).is_none()
}

fn compare<T: PartialOrd>(a: &T, b: &T, order: Order) -> Ordering {
    match (a.partial_cmp(b), order) {
        (None, _) => is_nan(a).cmp(&is_nan(b)),
        (Some(ordering), Order::Ascending) => ordering,
        (Some(ordering), Order::Descending) => ordering.reverse(),
    }
}

fn stable_order<T: PartialOrd>(line: &[T], order: Order) -> Vec<u32> {
    let mut indices = Vec::from_iter(0..line.len() as u32);
    indices.sort_by(|&a, &b| compare(&line[a as usize], &line[b as usize], order));
    indices
}

/// Holds `sort` and `argsort` to the standard library's stable sort.
fn check<T>(x: &Array<T>, a: &ArrayD<T>, axis: usize, order: Order) -> Result<()>
where
    T: Element + Kind + PartialOrd + Default + Debug,
{
    let length = a.shape()[axis];
    let indices = map_lines(a, axis, length, |line| stable_order(&line, order));
    assert_same(&x.argsort(axis, order)?, &indices)?;

    let want = map_lines(a, axis, length, |mut line| {
        line.sort_by(|a, b| compare(a, b, order));
        line
    });
    let got = x.sort(axis, order)?;
    assert_eq!(got.shape()?, want.shape());
    let got = got.to_vec()?;
    assert!(
        got.iter()
            .zip(&want)
            .all(|(a, b)| compare(a, b, order).is_eq()),
        "{got:?}"
    );
    let bits = |x: &[T]| {
        let mut bits = Vec::from_iter(x.iter().map(|x| x.to_const().bits()));
        bits.sort_unstable();
        bits
    };
    assert_eq!(bits(&got), bits(&Vec::from_iter(a.iter().copied())));
    Ok(())
}

/// Floats of any bits, with ties and all that is special.
fn awkward(rng: &mut Rng, shape: &[usize]) -> ArrayD<f32> {
    let special = [
        0.0,
        1.5,
        f32::INFINITY,
        f32::NAN,
        f32::MAX,
        f32::from_bits(1),
    ];
    random(shape, || match rng.usize(..12) {
        index @ ..6 => special[index].copysign(rng.f32() - 0.5),
        _ => f32::from_bits(rng.u32(..)),
    })
}

fn floats_along_any_axis(device: &Device) -> Result<()> {
    let rng = &mut Rng::with_seed(1);
    let cases: [(&[usize], usize); 7] = [
        (&[1], 0),
        (&[3, 0], 1),
        (&[0, 3], 1),
        (&[67, 3], 1),
        (&[2, 17, 3], 1),
        (&[131], 0),
        (&[263, 2], 0),
    ];
    for (shape, axis) in cases {
        let a = awkward(rng, shape);
        for order in ORDERS {
            check(&upload(device, &a)?, &a, axis, order)?;
        }
    }
    let a = awkward(rng, &[7, 11]);
    check(&strided(device, &a)?, &a, 1, Order::Ascending)
}

fn long_lines(device: &Device) -> Result<()> {
    let rng = &mut Rng::with_seed(2);
    for device in &in_each_guise(device)? {
        let is_checker = device.info().runtime == "check";
        // Few values make long runs of ties.
        for (shape, most) in [
            ([2, 4099], u32::MAX),
            ([1, if is_checker { 521 } else { 300_007 }], 2),
        ] {
            let a = random(&shape, || rng.u32(..=most));
            check(&upload(device, &a)?, &a, 1, Order::Ascending)?;
        }
        // The checker has time for several of a CPU's chunks only with one digit.
        let a = random(&[if is_checker { 65_537 } else { 200_003 }], || rng.u8(..));
        let want = map_lines(&a, 0, a.len(), |line| stable_order(&line, Order::Ascending));
        assert_same(&upload(device, &a)?.argsort(0, Order::Ascending)?, &want)?;
    }
    Ok(())
}

fn other_types(device: &Device) -> Result<()> {
    fn with<T>(device: &Device, length: usize, element: impl FnMut() -> T) -> Result<()>
    where
        T: Element + Kind + PartialOrd + Default + Debug,
    {
        let a = random(&[length], element);
        (ORDERS.iter()).try_for_each(|&order| check(&upload(device, &a)?, &a, 0, order))
    }
    let rng = &mut Rng::with_seed(3);
    with(device, 53, || rng.bool())?;
    with(device, 263, || rng.i8(..))?;
    with(device, 53, || rng.i32(..))?;
    with(device, 263, || f16::from_bits(rng.u16(..)))?;
    with(device, 263, || {
        bf16::from_bits(rng.u16(..) | (rng.u16(..2) * 0x7f00))
    })?;
    if [Scalar::F64, Scalar::U64]
        .iter()
        .all(|&scalar| device.info().supports(scalar))
    {
        with(device, 263, || rng.i64(..))?;
        with(device, 263, || {
            f64::from_bits(rng.u64(..) | (rng.u64(..2) * (0x7fe << 52)))
        })?;
    }
    Ok(())
}

fn the_first_few(device: &Device) -> Result<()> {
    let rng = &mut Rng::with_seed(4);
    let mut nearly_empty = ArrayD::from_elem(&[2, 1009][..], f32::NAN);
    nearly_empty[[1, 1008]] = 1.0;
    let ties = with_nans(rng, &[2, 1009]).mapv(|x| (x * 8.0).round());
    for (a, ks) in [
        (ties, &[0, 1, 7, 100][..]),
        (nearly_empty, &[7]),
        (floats(rng, &[3, 7]), &[7]),
    ] {
        for (&k, order) in ks.iter().flat_map(|k| ORDERS.map(|order| (k, order))) {
            let (values, indices) = upload(device, &a)?.top_k(-1, k, order)?;
            assert_same(
                &indices,
                &map_lines(&a, 1, k, |line| stable_order(&line, order)),
            )?;
            let want = map_lines(&a, 1, k, |mut line| {
                line.sort_by(|a, b| compare(a, b, order));
                line
            });
            assert_close(&values, &want.mapv(f64::from), 0.0)?;
        }
    }
    Ok(())
}

fn by_keys(device: &Device) -> Result<()> {
    for device in &in_each_guise(device)? {
        let x = Array::<f32>::arange(device, [5, 2])?;
        let keys = Array::upload(device, [5, 1], &[2, -1, 2, 7, -1])?;
        let got = x.sort_by_key(0, &keys, Order::Descending)?;
        assert_eq!(
            got.to_vec()?,
            [6, 7, 0, 1, 4, 5, 2, 3, 8, 9].map(|x| x as f32)
        );
    }
    Ok(())
}

fn searching(device: &Device) -> Result<()> {
    let rng = &mut Rng::with_seed(5);
    let values = with_nans(rng, &[7, 19]).mapv(|x| (x * 5.0).round());
    for length in [0, 1, 2, 131] {
        let mut a = with_nans(rng, &[length]).mapv(|x| (x * 4.0).round());
        let line = a.as_slice_mut().unwrap();
        line.sort_by(|a, b| compare(a, b, Order::Ascending));
        let line = line.to_vec();
        for (side, is_before) in [
            (Side::Left, Ordering::is_lt as fn(_) -> _),
            (Side::Right, Ordering::is_le),
        ] {
            let want = values.mapv(|value| {
                line.partition_point(|x| is_before(compare(x, &value, Order::Ascending))) as u32
            });
            let got = strided(device, &a)?.search_sorted(upload(device, &values)?, side)?;
            assert_same(&got, &want)?;
        }
    }
    let small = Array::upload(device, 3, &[-5_i8, 0, 9])?;
    assert_eq!(small.search_sorted(-1, Side::Left)?.item()?, 1);
    Ok(())
}

/// NumPy's rule, with edges that are rounded as the elements' type rounds them.
fn histogram_of(x: &[f64], bins: usize, low: f64, high: f64, round: fn(f64) -> f64) -> Vec<u32> {
    let edge = |bin: usize| round(bin as f64 * ((high - low) / bins as f64) + low);
    let edges = Vec::from_iter((0..bins).map(edge));
    let mut counts = vec![0; bins];
    for &x in x.iter().filter(|&x| (edges[0]..=round(high)).contains(x)) {
        counts[edges.partition_point(|&edge| edge <= x) - 1] += 1;
    }
    counts
}

fn histograms(device: &Device) -> Result<()> {
    let rng = &mut Rng::with_seed(6);
    // Tenths lie on the edges.
    let a = with_nans(rng, &[67, 67]).mapv(|x| (x * 10.0).round() / 10.0);
    let exact = Vec::from_iter(a.iter().map(|&x| f64::from(x)));
    for (bins, low, high) in [(1, -1.0, 1.0), (26, -1.1, 1.5), (4001, -3.0, 0.7)] {
        let want = histogram_of(&exact, bins, low, high, |edge| f64::from(edge as f32));
        assert_eq!(
            upload(device, &a)?.histogram(bins, low..=high)?.to_vec()?,
            want
        );
    }
    let a = random(&[131], || rng.u32(..20).wrapping_sub(10));
    let exact = Vec::from_iter(a.iter().map(|&x| f64::from(x)));
    let top = f64::from(u32::MAX);
    for (low, high) in [
        (-3.5, 7.0),
        (0.2, 0.8),
        (-9.0, -1.0),
        (top - 6.0, top + 9.0),
        (5e9, 6e9),
    ] {
        let want = histogram_of(&exact, 7, low, high, |edge| edge);
        assert_eq!(
            upload(device, &a)?.histogram(7, low..=high)?.to_vec()?,
            want
        );
    }
    let none = Array::<f32>::zeros(device, 0)?;
    assert_eq!(none.histogram(2, 0.0..=1.0)?.to_vec()?, [0, 0]);
    Ok(())
}

fn counts_of_integers(device: &Device) -> Result<()> {
    let rng = &mut Rng::with_seed(7);
    for (size, length) in [(1, 1), (70_001, 13), (131, 3001), (131, 140_009)] {
        let a = random(&[size], || rng.i32(0..length));
        let mut want = vec![0; length as usize];
        a.iter().for_each(|&x| want[x as usize] += 1);
        assert_eq!(
            strided(device, &a)?.bincount(length as usize)?.to_vec()?,
            want
        );
    }
    for outside in [-1, 5] {
        let x = strided(device, &random(&[2], || outside))?;
        assert_error(x.bincount(5)?.to_vec(), &[&format!("index {outside} ")]);
    }
    Ok(())
}

fn mistakes_are_errors(device: &Device) -> Result<()> {
    let (x, order) = (Array::<f32>::zeros(device, [2, 3])?, Order::Ascending);
    assert_error(x.sort(2, order), &["`sort`", "no axis 2"]);
    assert_error(x.top_k(1, 4, order), &["`top_k`", "[2, 3]", "4"]);
    let few = Array::<u8>::zeros(device, [2, 2])?;
    assert_error(x.sort_by_key(1, &few, order), &["[2, 3]", "[2, 2]"]);
    assert_error(x.search_sorted(1.0, Side::Left), &["one axis", "[2, 3]"]);
    assert_error(x.bincount(3), &["`bincount`", "`f32`"]);
    for (bins, high) in [
        (0, 1.0),
        (usize::MAX, 1.0),
        (2, 0.0),
        (2, f64::NAN),
        (2, f64::INFINITY),
    ] {
        assert_error(x.histogram(bins, 0.0..=high), &["`histogram`"]);
    }
    assert_error(
        Array::<u8>::zeros(device, 1 << 32)?.argsort(0, order),
        &["`u32`"],
    );
    Ok(())
}
