//! ResNet-18, with the names that timm and torchvision give its weights.

use burn_core::module::{Param, RunningState};
use burn_core::tensor::Tensor;
use burn_core::tensor::activation::relu;
use burn_core::tensor::backend::Backend;
use burn_core::tensor::module::{adaptive_avg_pool2d, max_pool2d};
use burn_nn::conv::{Conv2d, Conv2dConfig};
use burn_nn::{BatchNorm, BatchNormConfig, Linear, PaddingConfig2d};

use crate::{Result, Weights};

/// The model that is used unless another is named.
pub const RESNET: &str = "timm/resnet18.a1_in1k";

/// It takes `[images, 3, height, width]` to the logits of each image. The weights decide the numbers of channels and of classes.
pub struct ResNet<B: Backend> {
    stem: Layer<B>,
    blocks: Vec<Block<B>>,
    classifier: Linear<B>,
}

/// Two layers, whose input is added to their result.
struct Block<B: Backend> {
    first: Layer<B>,
    second: Layer<B>,
    /// It brings the input to the result's shape, where that is another.
    shortcut: Option<Layer<B>>,
}

struct Layer<B: Backend> {
    conv: Conv2d<B>,
    norm: BatchNorm<B>,
}

impl<B: Backend> ResNet<B> {
    /// Copies the weights to a device.
    pub fn new(weights: &Weights, device: &B::Device) -> Result<Self> {
        let stem = Layer::new(weights, ["conv1", "bn1"], [Some(3), None], [7, 2], device)?;
        let (mut blocks, mut channels) = (Vec::new(), stem.outputs());
        for (stage, number) in (1..=4).flat_map(|stage| [(stage, 0), (stage, 1)]) {
            let layer = |names: [&str; 2], channels, window| {
                let [conv, norm] = names.map(|name| format!("layer{stage}.{number}.{name}"));
                Layer::new(weights, [&conv, &norm], channels, window, device)
            };
            let (inputs, shrinks) = (Some(channels), stage > 1 && number == 0);
            let first = match shrinks {
                true => layer(["conv1", "bn1"], [inputs, None], [3, 2])?,
                false => layer(["conv1", "bn1"], [inputs, inputs], [3, 1])?,
            };
            channels = first.outputs();
            let shortcut = || {
                layer(
                    ["downsample.0", "downsample.1"],
                    [inputs, Some(channels)],
                    [1, 2],
                )
            };
            blocks.push(Block {
                first,
                second: layer(["conv2", "bn2"], [Some(channels); 2], [3, 1])?,
                shortcut: shrinks.then(shortcut).transpose()?,
            });
        }
        let weight: Tensor<B, 2> = weights.get("fc.weight", [None, Some(channels)], device)?;
        let bias = weights.get("fc.bias", [Some(weight.dims()[0])], device)?;
        let classifier = Linear {
            weight: Param::from_tensor(weight.transpose()),
            bias: Some(Param::from_tensor(bias)),
        };
        Ok(Self {
            stem,
            blocks,
            classifier,
        })
    }

    /// The logits.
    pub fn forward(&self, images: Tensor<B, 4>) -> Tensor<B, 2> {
        let mut x = max_pool2d(
            relu(self.stem.forward(images)),
            [3; 2],
            [2; 2],
            [1; 2],
            [1; 2],
            false,
        );
        for block in &self.blocks {
            let change = block.second.forward(relu(block.first.forward(x.clone())));
            x = relu(match &block.shortcut {
                Some(shortcut) => change + shortcut.forward(x),
                None => change + x,
            });
        }
        self.classifier
            .forward(adaptive_avg_pool2d(x, [1, 1]).flatten(1, 3))
    }
}

impl<B: Backend> Layer<B> {
    fn new(
        weights: &Weights,
        [conv, norm]: [&str; 2],
        [inputs, outputs]: [Option<usize>; 2],
        [size, stride]: [usize; 2],
        device: &B::Device,
    ) -> Result<Self> {
        let lengths = [outputs, inputs, Some(size), Some(size)];
        let weight: Tensor<B, 4> = weights.get(&format!("{conv}.weight"), lengths, device)?;
        let ([outputs, inputs, ..], pad) = (weight.dims(), size / 2);
        let options = Conv2dConfig::new([inputs, outputs], [size; 2])
            .with_stride([stride; 2])
            .with_padding(PaddingConfig2d::Explicit(pad, pad, pad, pad))
            .with_bias(false);
        let get = |name| weights.get(&format!("{norm}.{name}"), [Some(outputs)], device);
        Ok(Self {
            conv: Conv2d {
                weight: Param::from_tensor(weight),
                ..options.init(device)
            },
            norm: BatchNorm {
                gamma: Param::from_tensor(get("weight")?),
                beta: Param::from_tensor(get("bias")?),
                running_mean: RunningState::new(get("running_mean")?),
                running_var: RunningState::new(get("running_var")?),
                ..BatchNormConfig::new(outputs).init(device)
            },
        })
    }

    fn outputs(&self) -> usize {
        self.conv.weight.dims()[0]
    }

    fn forward(&self, x: Tensor<B, 4>) -> Tensor<B, 4> {
        self.norm.forward(self.conv.forward(x))
    }
}
