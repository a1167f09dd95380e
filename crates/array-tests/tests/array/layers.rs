//! Softmax, layer norm and pooling.

use fastrand::Rng;
use lanework::Result;
use lanework::array::Window;
use lanework::prelude::*;
use ndarray::{ArrayD, Axis, s};

use crate::support::*;

tests!(softmax, layer_norm, pooling, mistakes_are_errors);

const ROWS: [&[usize]; 6] = [&[1], &[0, 70], &[3, 0], &[5, 7], &[3, 37], &[2, 3, 131]];

/// Floats, of which the first is a NaN if there are several rows.
fn rows(rng: &mut Rng, shape: &[usize]) -> ArrayD<f32> {
    let mut a = floats(rng, shape);
    a.iter_mut()
        .take(usize::from(shape.len() > 1))
        .for_each(|x| *x = f32::NAN);
    a
}

fn softmax(device: &Device) -> Result<()> {
    let rng = &mut Rng::with_seed(1);
    for shape in ROWS {
        let a = rows(rng, shape) * 4.0 + 200.0;
        for axis in [0, shape.len() - 1] {
            let mut want = a.mapv(|x| f64::from(x).exp());
            for mut line in want.lanes_mut(Axis(axis)) {
                line /= line.sum();
            }
            for x in layouts(device, &a)? {
                assert_close(&x.softmax(axis)?, &want, 1e-6)?;
            }
            assert_close(
                &upload(device, &a)?.log_softmax(axis)?,
                &want.mapv(f64::ln),
                2e-6,
            )?;
        }
    }
    let halves = Array::filled(device, 64, f16::ONE)?.softmax(-1)?;
    assert_eq!(halves.to_vec()?, [f16::from_f32(1.0 / 64.0); 64]);
    Ok(())
}

fn layer_norm(device: &Device) -> Result<()> {
    let rng = &mut Rng::with_seed(2);
    for shape in ROWS {
        let (a, last) = (rows(rng, shape) + 30.0, shape.len() - 1);
        let [weight, bias] = [(); 2].map(|()| floats(rng, &shape[last..]));
        let mut plain = a.mapv(f64::from);
        for mut line in plain
            .lanes_mut(Axis(last))
            .into_iter()
            .filter(|line| !line.is_empty())
        {
            line -= line.sum() / line.len() as f64;
            line /= (line.dot(&line) / line.len() as f64 + 1e-5).sqrt();
        }
        let want = &plain * &weight.mapv(f64::from) + &bias.mapv(f64::from);
        let (weight, bias) = (strided(device, &weight)?, upload(device, &bias)?);
        assert_close(
            &strided(device, &a)?.layer_norm(Some(&weight), Some(&bias), 1e-5)?,
            &want,
            3e-5,
        )?;
        assert_close(
            &upload(device, &a)?.layer_norm(None, None, 1e-5)?,
            &plain,
            3e-5,
        )?;
    }
    Ok(())
}

fn pooling(device: &Device) -> Result<()> {
    let rng = &mut Rng::with_seed(3);
    let cases = [
        ([1, 1, 1], [1, 1], [1, 1], [0, 0]),
        ([0, 4, 4], [2, 2], [2, 2], [0, 0]),
        ([2, 7, 37], [2, 2], [2, 2], [0, 0]),
        ([3, 11, 67], [3, 5], [2, 1], [1, 2]),
    ];
    for (shape, size, stride, padding) in cases {
        let (a, window) = (
            with_nans(rng, &shape),
            Window::new(size).stride(stride).padding(padding),
        );
        let counts = [0, 1].map(|i| (shape[i + 1] + 2 * padding[i] - size[i]) / stride[i] + 1);
        let each = |f: &dyn Fn(Vec<f64>) -> f64| {
            ArrayD::from_shape_fn(vec![shape[0], counts[0], counts[1]], |at| {
                let [rows, columns] = [0, 1].map(|i| {
                    let start = at[i + 1] * stride[i];
                    start.saturating_sub(padding[i])
                        ..(start + size[i] - padding[i]).min(shape[i + 1])
                });
                f(a.slice(s![at[0], rows, columns])
                    .iter()
                    .map(|&x| x.into())
                    .collect())
            })
        };
        let greatest = each(&|part| {
            part.into_iter()
                .reduce(|a, b| if a.is_nan() || a > b { a } else { b })
                .unwrap()
        });
        let mean = each(&|part| part.iter().sum::<f64>() / (size[0] * size[1]) as f64);
        for x in layouts(device, &a)? {
            assert_close(&x.max_pool2d(window)?, &greatest, 0.0)?;
            assert_close(&x.mean_pool2d(window)?, &mean, 1e-6)?;
        }
    }
    let bytes = Array::<i8>::arange(device, [2, 4])? - 9;
    assert_eq!(bytes.max_pool2d(Window::new([2, 2]))?.to_vec()?, [-4, -2]);
    Ok(())
}

fn mistakes_are_errors(device: &Device) -> Result<()> {
    let x = Array::<f32>::zeros(device, [2, 3])?;
    assert_error(x.softmax(2), &["no axis 2"]);
    assert_error(
        x.layer_norm(Some(&x), None, 0.0),
        &["`layer_norm`", "[2, 3]"],
    );
    assert_error(x.sum(..)?.layer_norm(None, None, 0.0), &["no axis -1"]);
    assert_error(x.max_pool2d(Window::new([3, 1])), &["[2, 3]", "[3, 1]"]);
    assert_error(
        x.at(0, 0)?.max_pool2d(Window::new([1, 1])),
        &["[3]", "[1, 1]"],
    );
    assert_error(
        x.mean_pool2d(Window::new([2, 2]).stride([0, 1])),
        &["stride"],
    );
    assert_error(
        x.mean_pool2d(Window::new([2, 2]).padding([2, 0])),
        &["half"],
    );
    assert_error(x.cast::<u8>().into_dynamic().softmax(0), &["`u8`"]);
    Ok(())
}
