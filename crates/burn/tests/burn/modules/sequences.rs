//! CTC loss, and Fourier transforms.

use std::f64::consts::TAU;

use super::{at, cases, tabulated, zeros};
use crate::support::*;

tests!(ctc_loss, fourier_transforms, empty_batches, mistakes_panic);

/// The scores, the labels, and the numbers of steps and of labels.
fn transcripts(steps: usize, longest: usize, index: DType) -> [Input; 4] {
    let numbers = |numbers: [usize; 4]| input(&[4], &numbers.map(|n| n as f64)).of(index);
    [
        tabulated([steps, 4, 5], |[t, n, c]| {
            ((t * t + 7 * n + 3 * c * (t + 1)) as f64).sin() - 1.5
        }),
        // The second starts with a repeated label.
        tabulated([4, longest], |[n, k]| {
            [0, 1, 3, 4][(n + k.max(n % 2)) % 4].into()
        })
        .of(index),
        numbers([steps, steps - 2, 4, 1]),
        numbers([longest, 3, 0, 1]),
    ]
}

fn ctc_loss(on: &Target) {
    assert!(<Lanework>::has_ctc_loss_backward());
    // `Autodiff` finds `burn-ndarray`'s gradient from the steps of its loss. That is wrong where two chances are equal, as they
    // may be with 16 bits.
    for (steps, longest, index) in cases(on, 1, [(9, 3, DType::I32), (45, 34, DType::I16)]) {
        let both =
            gradients!(|x; labels, steps, lengths| B::ctc_loss(x, labels, steps, lengths, 2));
        let inputs = transcripts(steps, longest, index);
        on.sweep(
            &both.rounding(steps as u32 / 9),
            &[DType::F32, DType::F64],
            &inputs,
        );
    }
    for mut inputs in cases(on, 0, [transcripts(9, 3, DType::I32)]) {
        // Too few for the second's labels.
        inputs[2].values[1] = 3.0;
        on.sweep(
            &op!(|x, labels, steps, lengths| B::ctc_loss(x, labels, steps, lengths, 2)),
            FLOATS,
            &inputs,
        );

        // With one step and one label there is one walk.
        let one = input(&[1], &[1.0]).of(DType::I32);
        let gradient = op!(|x, label, one, g| B::ctc_loss_backward(x, label, one.clone(), one, g, 1),
            plain: |_| vec![input(&[2, 1, 2], &[-0.75, 0.0, 0.0, 0.0])]);
        on.sweep(
            &gradient,
            FLOATS,
            &[
                floats(&[2, 1, 2]),
                indices(&[1, 1], 1),
                one,
                input(&[1], &[0.75]),
            ],
        );
    }
}

/// `burn-ndarray` has none, so the reference is the sums that define them.
fn fourier_transforms(on: &Target) {
    let all = [
        ([2, 32, 3], 1, None),
        ([3, 2, 11], 2, Some(16)),
        ([9, 2, 3], 0, Some(4)),
        ([2, 3, 5], 2, Some(1)),
        ([2, 2, 6], 2, None),
    ];
    for (shape, axis, n) in cases(on, 1, all) {
        let length = n.unwrap_or(shape[axis]);
        let with = |mut index: [usize; 3], number| {
            index[axis] = number;
            index
        };
        let angle = |j: usize, k: usize| TAU * (j * k % length) as f64 / length as f64;
        let spectrum = |inputs: &[Input]| {
            let part = |part: fn(f64) -> f64| {
                tabulated(with(shape, length / 2 + 1), |index| {
                    let term = |j| at(&inputs[0], with(index, j)) * part(-angle(j, index[axis]));
                    (0..length.min(shape[axis])).map(term).sum()
                })
            };
            vec![part(f64::cos), part(f64::sin)]
        };
        on.sweep(
            &op!(|x| B::rfft(x, axis, n), plain: spectrum),
            FLOATS,
            &[floats(&shape)],
        );

        // With a length there are too few frequencies, or too many.
        let given = with(shape, shape[axis] / 2 + 1);
        let signal = |inputs: &[Input]| {
            vec![tabulated(with(shape, length), |index| {
                let term = |k: usize| {
                    let (stored, sign) = if 2 * k > length {
                        (length - k, -1.0)
                    } else {
                        (k, 1.0)
                    };
                    let part = |part: usize| {
                        (stored < given[axis]).then(|| at(&inputs[part], with(index, stored)))
                    };
                    let (sin, cos) = angle(index[axis], k).sin_cos();
                    part(0)
                        .zip(part(1))
                        .map_or(0.0, |(re, im)| re * cos - sign * im * sin)
                };
                (0..length).map(term).sum::<f64>() / length as f64
            })]
        };
        on.sweep(
            &op!(|re, im| B::irfft(re, im, axis, n), plain: signal),
            FLOATS,
            &[floats(&given), floats(&given)],
        );
    }
}

fn empty_batches(on: &Target) {
    let shapes: [&[usize]; 4] = [&[4, 0, 3], &[0], &[4, 0, 3], &[3, 0, 3]];
    let all = op!(|x, labels, lengths| {
        let loss = B::ctc_loss(x.clone(), labels.clone(), lengths.clone(), lengths.clone(), 0);
        let (re, im) = B::rfft(x.clone(), 0, None);
        [B::ctc_loss_backward(x, labels, lengths.clone(), lengths, loss.clone(), 0), loss, B::irfft(re, im.clone(), 0, None), im]
    }, plain: |_| shapes.map(zeros).into());
    on.sweep(
        &all,
        F32,
        &[floats(&[4, 0, 3]), indices(&[0, 2], 3), indices(&[0], 2)],
    );
}

fn mistakes_panic(on: &Target) {
    type B = Lanework;
    let of = |shape: &[usize]| on.tensor(&floats(shape), DType::F32);
    assert_panics(|| B::rfft(of(&[4]), 1, None), &["no axis 1"]);
    assert_panics(|| B::irfft(of(&[1]), of(&[1]), 0, None), &["length 0"]);
    assert_panics(|| B::irfft(of(&[3]), of(&[5]), 0, None), &["[3]", "[5]"]);
}
