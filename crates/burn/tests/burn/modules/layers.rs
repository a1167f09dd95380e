//! Embeddings, linear layers, layer norm and attention.

use burn_backend::ops::AttentionModuleOptions;

use super::{cases, tabulated, zeros};
use crate::support::*;

tests!(
    embeddings,
    linear_layers,
    layer_norm,
    attention,
    empty_batches,
    mistakes_panic
);

fn embeddings(on: &Target) {
    for index in cases(on, 1, [DType::I32, DType::I64, DType::U8]).filter(|&index| on.has(index)) {
        let inputs = [
            floats(&[5, 7]),
            indices(&[2, 6], 5).of(index),
            floats(&[2, 6, 7]),
        ];
        let both = op!(|w, i, g| (
            B::embedding(w.clone(), i.clone()),
            B::embedding_backward(w, g, i)
        ));
        on.sweep(&both, FLOATS, &inputs);
    }
    on.sweep(
        &gradients!(|w; i| B::embedding(w, i)),
        F32,
        &[floats(&[5, 7]), indices(&[2, 6], 5)],
    );
}

fn linear_layers(on: &Target) {
    for batch in cases(on, 1, [&[2, 3, 4][..], &[19]]) {
        let with = |last| floats(&[batch, &[last]].concat());
        let inputs = [with(5), floats(&[5, 7]), floats(&[7]), with(7)];
        let all = op!(|x, w, b, g| [
            B::linear(x.clone(), w.clone(), (batch.len() > 1).then_some(b)),
            B::linear_x_backward(w, g.clone()),
            B::linear_weight_backward(x, g.clone()),
            B::linear_bias_backward(g),
        ]);
        on.sweep(&all, FLOATS, &inputs);
        if batch.len() == 1 {
            on.sweep(
                &gradients!(|x, w, b| B::linear(x, w, Some(b))),
                F32,
                &inputs[..3],
            );
        }
    }
    let one_bias = [floats(&[2, 5]), floats(&[5, 7]), floats(&[1])];
    on.sweep(&op!(|x, w, b| B::linear(x, w, Some(b))), F32, &one_bias);
}

fn layer_norm(on: &Target) {
    for length in cases(on, 1, [70, 5]) {
        let inputs = [
            floats(&[2, 3, length]),
            floats(&[length]),
            floats(&[length]),
        ];
        on.sweep(
            &op!(|x, w, b| B::layer_norm(x, w, (length > 5).then_some(b), 1e-5)),
            FLOATS,
            &inputs,
        );
        if length == 5 {
            on.sweep(
                &gradients!(|x, w, b| B::layer_norm(x, w, Some(b), 1e-5)),
                F32,
                &inputs,
            );
        }
    }
}

fn attention(on: &Target) {
    let options = |scale, softcap, is_causal| AttentionModuleOptions {
        scale,
        softcap,
        is_causal,
    };
    let all = [
        (19, 11, options(Some(0.75), Some(1.5), true)),
        (3, 70, options(None, None, true)),
        (9, 9, options(None, None, false)),
    ];
    for (queries, keys, options) in cases(on, 1, all) {
        let [q, k, v] =
            [[queries, 4], [keys, 4], [keys, 5]].map(|[n, width]| floats(&[2, 3, n, width]));
        // The second query sees nothing.
        let is_hidden = |[n, _, query, key]: [usize; 4]| query == 1 || (n + query + key) % 3 == 0;
        let mask = tabulated([2, 3, queries, keys], |index| is_hidden(index).into()).of(NATIVE);
        let inputs = [q, k, v, floats(&[1, 3, queries, keys]), mask];
        on.sweep(
            &op!(|q, k, v, bias, mask| B::attention(q, k, v, Some(mask), Some(bias), options)),
            FLOATS,
            &inputs,
        );
        if !options.is_causal {
            on.sweep(
                &op!(|q, k, v| B::attention(q, k, v, None, None, options)),
                F32,
                &inputs[..3],
            );
            let masked = gradients!(|q, k, v, bias; mask| B::attention(q, k, v, Some(mask), Some(bias), options));
            on.sweep(&masked, F32, &inputs);
        }
    }
}

/// `burn-ndarray` cannot multiply an empty batch.
fn empty_batches(on: &Target) {
    let shapes: [&[usize]; 6] = [
        &[0, 2, 3, 5],
        &[4, 5],
        &[5],
        &[0, 2, 3, 4],
        &[0, 2, 3, 4],
        &[0, 3, 5],
    ];
    let all = op!(|x, w, scale, i| {
        let y = B::linear(x.clone(), w.clone(), None);
        [
            y.clone(),
            B::linear_weight_backward(x.clone(), y.clone()),
            B::linear_bias_backward(y),
            B::layer_norm(x.clone(), scale, None, 1e-5),
            B::attention(x.clone(), x.clone(), x, None, None, AttentionModuleOptions::default()),
            B::embedding(w, i),
        ]
    }, plain: |_| shapes.map(zeros).into());
    on.sweep(
        &all,
        F32,
        &[
            floats(&[0, 2, 3, 4]),
            floats(&[4, 5]),
            floats(&[4]),
            indices(&[0, 3], 4),
        ],
    );
}

fn mistakes_panic(on: &Target) {
    type B = Lanework;
    let of = |shape: &[usize]| on.tensor(&floats(shape), DType::F32);
    assert_panics(
        || B::linear(of(&[2, 3]), of(&[4, 5]), None),
        &["[2, 3]", "[4, 5]"],
    );
    assert_panics(
        || B::layer_norm(of(&[2, 3]), of(&[2]), None, 0.0),
        &["[2, 3]", "[2]"],
    );
    let (x, softcap) = (|| of(&[1, 1, 2, 2]), Some(-1.0));
    let options = AttentionModuleOptions {
        softcap,
        ..Default::default()
    };
    assert_panics(
        || B::attention(x(), x(), x(), None, None, options),
        &["must be positive"],
    );
}
