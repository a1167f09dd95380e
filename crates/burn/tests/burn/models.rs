//! Whole models. The benchmark compares the real ResNet-18, whose weights it downloads.

use std::collections::HashMap;
use std::sync::LazyLock;

use burn_backend::Backend;
use burn_ndarray::NdArray;
use burn_tensor::Tensor;
use lanework_burn_models::{Batch, ResNet, Trainer, Weights};

use crate::support::*;

tests!(
    a_narrow_resnet_gives_the_same_logits,
    weights_that_do_not_fit_are_errors,
    training_follows_the_reference,
);

/// Those of a ResNet-18 with an eighth of the channels, and ten classes.
fn narrow_weights() -> Weights {
    let mut all = HashMap::new();
    let mut add = |name: String, input: Input| _ = all.insert(name, input.data(DType::F32));
    let mut layer = |prefix: &str, [conv, norm]: [&str; 2], [inputs, outputs, size]: [usize; 3]| {
        let scale = ((inputs * size * size) as f64).sqrt();
        let weights = floats(&[outputs, inputs, size, size]).map(|x| x / scale);
        add(format!("{prefix}{conv}.weight"), weights);
        for (name, mean) in [
            ("weight", 1.0),
            ("bias", 0.0),
            ("running_mean", 0.0),
            ("running_var", 1.0),
        ] {
            add(
                format!("{prefix}{norm}.{name}"),
                floats(&[outputs]).map(|x| mean + x / 8.0),
            );
        }
    };
    layer("", ["conv1", "bn1"], [3, 8, 7]);
    for (stage, [inputs, outputs]) in (1..).zip([[8, 8], [8, 16], [16, 32], [32, 64]]) {
        for (block, inputs) in [(0, inputs), (1, outputs)] {
            let prefix = &format!("layer{stage}.{block}.");
            layer(prefix, ["conv1", "bn1"], [inputs, outputs, 3]);
            layer(prefix, ["conv2", "bn2"], [outputs, outputs, 3]);
            layer(
                prefix,
                ["downsample.0", "downsample.1"],
                [inputs, outputs, 1],
            );
        }
    }
    add("fc.weight".into(), floats(&[10, 64]).map(|x| x / 8.0));
    add("fc.bias".into(), floats(&[10]));
    Weights(all)
}

fn logits<B: Backend>(weights: &Weights, images: &TensorData, device: &B::Device) -> TensorData {
    let model = ResNet::<B>::new(weights, device).unwrap();
    model
        .forward(Tensor::from_data(images.clone(), device))
        .into_data()
}

fn a_narrow_resnet_gives_the_same_logits(on: &Target) {
    static CASE: LazyLock<(Weights, TensorData, TensorData)> = LazyLock::new(|| {
        let (weights, images) = (narrow_weights(), floats(&[2, 3, 40, 36]).data(DType::F32));
        let want = logits::<NdArray>(&weights, &images, &Default::default());
        (weights, images, want)
    });
    let (weights, images, want) = &*CASE;
    on.assert_close(
        &logits::<Lanework>(weights, images, &on.device),
        want,
        10.0,
        "the logits",
    );
}

fn weights_that_do_not_fit_are_errors(on: &Target) {
    let error = |weights: &Weights| {
        ResNet::<Lanework>::new(weights, &on.device)
            .err()
            .unwrap()
            .to_string()
    };
    let mut weights = narrow_weights();
    weights
        .0
        .insert("layer2.0.bn1.bias".into(), floats(&[3]).data(DType::F32));
    assert!(error(&weights).contains("`layer2.0.bn1.bias` has the shape [3]"));
    weights.0.remove("conv1.weight");
    assert!(error(&weights).contains("no `f32` tensor `conv1.weight`"));
}

fn losses<B: Backend>(device: &B::Device) -> TensorData {
    let (mut trainer, batch) = (Trainer::<B>::new(device), Batch::generate(2, 1));
    [(); 3].map(|()| trainer.step(&batch).unwrap()).into()
}

fn training_follows_the_reference(on: &Target) {
    static WANT: LazyLock<TensorData> = LazyLock::new(|| losses::<NdArray>(&Default::default()));
    let got = losses::<Lanework>(&on.device);
    on.assert_close(&got, &WANT, 10.0, "the losses");
    assert!(numbers(&got)[2] < numbers(&got)[0] / 2.0, "{got}");
}
