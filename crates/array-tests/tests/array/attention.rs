//! Fused attention.

use fastrand::Rng;
use lanework::Result;
use lanework::array::Attention;
use lanework::prelude::*;
use ndarray::{ArrayD, s};

use crate::support::*;

tests!(
    plain_and_causal,
    masks_biases_and_broadcasts,
    soft_cap,
    halves,
    mistakes_are_errors
);

/// Of arrays with three axes. `addend` takes a batch, a query and a key.
fn reference(
    arrays: &[ArrayD<f32>; 3],
    scale: f64,
    addend: impl Fn(usize, usize, usize) -> f64,
) -> ArrayD<f64> {
    let [q, k, v] = arrays.each_ref().map(|array| array.mapv(f64::from));
    ArrayD::from_shape_fn(vec![q.shape()[0], q.shape()[1], v.shape()[2]], |at| {
        let (batch, query) = (at[0], at[1]);
        let (mut total, mut sum) = (0.0, 0.0);
        for key in (0..k.shape()[1]).filter(|&key| addend(batch, query, key) > f64::NEG_INFINITY) {
            let product = (&q.slice(s![batch, query, ..]) * &k.slice(s![batch, key, ..])).sum();
            let weight = (product * scale + addend(batch, query, key)).exp();
            (total, sum) = (total + weight * v[[batch, key, at[2]]], sum + weight);
        }
        if sum == 0.0 { 0.0 } else { total / sum }
    })
}

fn inputs(rng: &mut Rng, [batch, queries, keys, width, outputs]: [usize; 5]) -> [ArrayD<f32>; 3] {
    [[queries, width], [keys, width], [keys, outputs]]
        .map(|[rows, columns]| floats(rng, &[batch, rows, columns]))
}

fn hidden(is_hidden: bool) -> f64 {
    if is_hidden { f64::NEG_INFINITY } else { 0.0 }
}

fn plain_and_causal(device: &Device) -> Result<()> {
    let rng = &mut Rng::with_seed(1);
    let sizes = [
        [1; 5],
        [0, 3, 3, 3, 3],
        [2, 3, 0, 3, 3],
        [2, 9, 0, 3, 3],
        [2, 3, 131, 7, 67],
        [3, 37, 43, 5, 3],
        [2, 41, 11, 16, 8],
    ];
    for size @ [_, queries, keys, width, _] in sizes {
        let mut arrays = inputs(rng, size);
        arrays[0]
            .iter_mut()
            .take(usize::from(keys > 1))
            .for_each(|x| *x = f32::NAN);
        let [q, k, v] = &arrays;
        let want = reference(&arrays, 1.0 / (width as f64).sqrt(), |_, _, _| 0.0);
        assert_close(
            &upload(device, q)?.attention(
                &upload(device, k)?,
                &upload(device, v)?,
                &Attention::new(),
            )?,
            &want,
            1e-5,
        )?;
        let want = reference(&arrays, 0.7, |_, query, key| {
            hidden(key + queries > query + keys)
        });
        let options = Attention::new().causal().scale(0.7);
        assert_close(
            &strided(device, q)?.attention(&strided(device, k)?, &strided(device, v)?, &options)?,
            &want,
            1e-5,
        )?;
    }
    Ok(())
}

fn masks_biases_and_broadcasts(device: &Device) -> Result<()> {
    let rng = &mut Rng::with_seed(2);
    for queries in [2, 19] {
        let [q, k, v] = inputs(rng, [3, queries, 13, 4, 5]);
        let (mut mask, bias) = (
            random(&[queries, 13], || rng.bool()),
            floats(rng, &[3, 1, 13]),
        );
        mask.slice_mut(s![0, ..]).fill(false);
        let first = |x: &ArrayD<f32>| x.slice(s![0, .., ..]).to_owned().into_dyn();
        let repeated = |x: &ArrayD<f32>| first(x).broadcast(x.shape()).unwrap().to_owned();
        let addend =
            |batch, query, key| hidden(!mask[[query, key]]) + f64::from(bias[[batch, 0, key]]);
        let want = reference(&[q.clone(), repeated(&k), repeated(&v)], 0.5, addend);
        let options = Attention::new()
            .mask(&upload(device, &mask)?)
            .bias(&upload(device, &bias)?);
        let got = upload(device, &q)?.attention(
            &upload(device, &first(&k))?,
            &upload(device, &first(&v))?,
            &options,
        )?;
        assert_close(&got, &want, 1e-5)?;
    }
    Ok(())
}

fn soft_cap(device: &Device) -> Result<()> {
    for queries in [2, 19] {
        let arrays = inputs(&mut Rng::with_seed(4), [1, queries, 23, 4, 3]);
        let [q, k, v] = &arrays;
        let want = reference(&arrays, 0.0, |_, query, key| {
            let product = (&q.slice(s![0, query, ..]) * &k.slice(s![0, key, ..])).sum();
            1.5 * (f64::from(product) / 3.0).tanh() + hidden(key + queries > query + 23)
        });
        let options = Attention::new().soft_cap(1.5).causal();
        let got =
            upload(device, q)?.attention(&upload(device, k)?, &upload(device, v)?, &options)?;
        assert_close(&got, &want, 1e-5)?;
    }
    Ok(())
}

fn halves(device: &Device) -> Result<()> {
    let arrays = inputs(&mut Rng::with_seed(3), [2, 3, 70, 4, 4])
        .map(|x| x.mapv(|x| f16::from_f32(x).to_f32()));
    let [q, k, v] = arrays
        .each_ref()
        .map(|x| upload(device, &x.mapv(f16::from_f32)));
    assert_close(
        &q?.attention(&k?, &v?, &Attention::new())?,
        &reference(&arrays, 0.5, |_, _, _| 0.0),
        1e-3,
    )
}

fn mistakes_are_errors(device: &Device) -> Result<()> {
    let attend = |shapes: [&[usize]; 3], options: &Attention| {
        let [q, k, v] = shapes.map(|shape| Array::<f32>::zeros(device, shape));
        q?.attention(&k?, &v?, options)
    };
    let plain = &Attention::new();
    assert_error(
        attend([&[2, 3], &[4, 5], &[4, 1]], plain),
        &["[2, 3]", "[4, 5]"],
    );
    assert_error(
        attend([&[2, 3], &[4, 3], &[5, 1]], plain),
        &["[4, 3]", "[5, 1]"],
    );
    assert_error(attend([&[3], &[3], &[3]], plain), &["two axes"]);
    assert_error(
        attend([&[6, 2, 3], &[4, 3], &[7, 4, 1]], plain),
        &["[6, 2, 3]", "[7, 4, 1]"],
    );
    let capped = Attention::new().soft_cap(0.0);
    assert_error(attend([&[2, 2]; 3], &capped), &["must be positive"]);
    let masked = Attention::new().mask(&Array::zeros(device, [3, 4])?);
    assert_error(
        attend([&[2, 3], &[4, 3], &[4, 1]], &masked),
        &["[3, 4]", "[2, 4]"],
    );
    Ok(())
}
