//! Fourier transforms, and the loss of connectionist temporal classification.

use std::f64::consts::TAU;

use fastrand::Rng;
use lanework::Result;
use lanework::array::Transcripts;
use lanework::prelude::*;
use ndarray::{ArrayD, Axis, arr1};

use crate::support::*;

tests!(fourier_transforms, ctc_sums_all_walks, mistakes_are_errors);

fn fourier_transforms(device: &Device) -> Result<()> {
    let rng = &mut Rng::with_seed(1);
    let cases: [(&[usize], usize, usize); 8] = [
        (&[1], 0, 1),
        (&[0, 4], 1, 4),
        (&[2, 0], 1, 2),
        (&[512], 0, 512),
        (&[2, 19, 9], 1, 16),
        (&[3, 5], 1, 8),
        (&[3, 37], 1, 37),
        (&[6, 2], 0, 6),
    ];
    for (shape, axis, length) in cases {
        let a = floats(rng, shape);
        let with = |length| [&shape[..axis], &[length], &shape[axis + 1..]].concat();
        let [real, imaginary] = [f64::cos, f64::sin].map(|part| {
            let mut want = ArrayD::zeros(with(length / 2 + 1));
            for (mut sums, line) in want
                .lanes_mut(Axis(axis))
                .into_iter()
                .zip(a.lanes(Axis(axis)))
            {
                for (k, sum) in sums.iter_mut().enumerate() {
                    let term = |(j, &x): (usize, &f32)| {
                        f64::from(x) * part(-TAU * (j * k) as f64 / length as f64)
                    };
                    *sum = line.iter().take(length).enumerate().map(term).sum();
                }
            }
            want
        });
        let (re, im) = upload(device, &a)?.rfft(axis, length)?;
        let tolerance = 1e-6 * (length as f64).sqrt();
        assert_close(&re, &real, tolerance)?;
        assert_close(&im, &imaginary, tolerance)?;
        let fitted = ArrayD::from_shape_fn(with(length), |at| a.get(at).map_or(0.0, |&x| x.into()));
        assert_close(&re.irfft(&im, axis, length)?, &fitted, 2e-6)?;
    }
    Ok(())
}

fn ctc_sums_all_walks(device: &Device) -> Result<()> {
    const BLANK: usize = 1;
    let mut scores = floats(&mut Rng::with_seed(2), &[5, 5, 3]) - 2.0;
    scores[[2, 0, 0]] = f32::NEG_INFINITY;
    let labels = [[0, 2, 0], [2, 2, -1], [9, 9, 9], [0, 0, 0], [0, 0, 0]];
    let (steps, lengths, factors) = ([5, 4, 3, 4, 0], [3, 2, 0, 3, 0], [1.0, -2.0, 0.5, 1.0, 1.0]);
    let (mut losses, mut gradient) = (Vec::new(), scores.mapv(|_| 0.0));
    for (n, (steps, length)) in steps.into_iter().zip(lengths).enumerate() {
        let walk =
            |code: usize| Vec::from_iter((0..steps as u32).map(|t| code / 3_usize.pow(t) % 3));
        let is_right = |walk: &Vec<usize>| {
            let said = walk
                .chunk_by(|a, b| a == b)
                .map(|run| run[0])
                .filter(|&class| class != BLANK);
            said.eq(labels[n][..length as usize]
                .iter()
                .map(|&label| label as usize))
        };
        let chance = |walk: &Vec<usize>| {
            (walk
                .iter()
                .enumerate()
                .map(|(t, &c)| f64::from(scores[[t, n, c]])))
            .sum::<f64>()
            .exp()
        };
        let walks = Vec::from_iter((0..3_usize.pow(steps as u32)).map(walk).filter(is_right));
        let whole: f64 = walks.iter().map(chance).sum();
        losses.push(-whole.ln());
        for walk in &walks {
            for (t, &class) in walk.iter().enumerate() {
                gradient[[t, n, class]] -= f64::from(factors[n]) * chance(walk) / whole;
            }
        }
    }
    let labels = Array::upload(device, [5, 3], labels.as_flattened())?;
    let (steps, lengths) = (
        Array::upload(device, 5, &steps)?,
        Array::upload(device, 5, &lengths)?,
    );
    let (x, transcripts) = (
        strided(device, &scores)?,
        Transcripts::new::<i32>(&labels, &steps, &lengths, BLANK),
    );
    assert_close(&x.ctc_loss(&transcripts)?, &arr1(&losses).into_dyn(), 1e-6)?;
    assert_close(
        &x.ctc_loss_gradient(&Array::upload(device, 5, &factors)?, &transcripts)?,
        &gradient,
        1e-5,
    )
}

fn mistakes_are_errors(device: &Device) -> Result<()> {
    let x = Array::<f32>::zeros(device, [2, 1, 3])?;
    assert_error(x.rfft(0, 0), &["length 0"]);
    assert_error(x.rfft(3, 2), &["no axis 3"]);
    assert_error(x.irfft(&x.transpose()?, 0, 2), &["[2, 1, 3]", "[2, 3, 1]"]);
    let loss = |label, steps, blank| {
        let [label, steps, one] =
            [label, steps, 1].map(|number: i32| Array::upload(device, 1, &[number]));
        x.ctc_loss(&Transcripts::new(
            &label?.unsqueeze(0)?,
            &steps?,
            &one?,
            blank,
        ))?
        .to_vec()
    };
    assert_error(loss(1, 2, 3), &["the blank is 3"]);
    assert_error(loss(-1, 2, 0), &["-1 is out of range"]);
    assert_error(loss(1, 3, 0), &["3 is out of range"]);
    Ok(())
}
