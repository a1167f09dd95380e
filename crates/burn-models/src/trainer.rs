//! A small convolutional network, and its training with Adam.

use burn_autodiff::Autodiff;
use burn_core as burn;
use burn_core::module::{AutodiffModule, Module, Param};
use burn_core::tensor::activation::relu;
use burn_core::tensor::backend::Backend;
use burn_core::tensor::module::max_pool2d;
use burn_core::tensor::{ElementConversion, Int, Tensor, TensorData};
use burn_nn::conv::{Conv2d, Conv2dConfig};
use burn_nn::loss::CrossEntropyLossConfig;
use burn_nn::{BatchNorm, BatchNormConfig, Linear, PaddingConfig2d};
use burn_optim::adaptor::OptimizerAdaptor;
use burn_optim::{Adam, AdamConfig, GradientsParams, Optimizer};
use fastrand::Rng;

use crate::shapes::SIDE;
use crate::{Batch, Result, SHAPES};

/// Those of a picture, and then of each convolution's result.
const CHANNELS: [usize; 3] = [1, 16, 32];
const HIDDEN: usize = 64;
const LEARNING_RATE: f64 = 1e-3;

/// A network that tells the [`SHAPES`] apart, with the state of its optimiser.
pub struct Trainer<B: Backend> {
    network: Network<Autodiff<B>>,
    optimiser: OptimizerAdaptor<Adam, Network<Autodiff<B>>, Autodiff<B>>,
    device: B::Device,
}

#[derive(Module, Debug)]
struct Network<B: Backend> {
    convs: Vec<Conv2d<B>>,
    norms: Vec<BatchNorm<B>>,
    hidden: Linear<B>,
    classifier: Linear<B>,
}

impl<B: Backend> Trainer<B> {
    /// The first weights are drawn on the host, so they are the same on every backend.
    pub fn new(device: &B::Device) -> Self {
        Self {
            network: Network::new(device),
            optimiser: AdamConfig::new().init(),
            device: device.clone(),
        }
    }

    /// Learns from a batch, and gives the loss that it had before.
    pub fn step(&mut self, batch: &Batch) -> Result<f32> {
        let (images, labels) = self.upload(batch);
        let criterion = CrossEntropyLossConfig::new().init(&self.device);
        let loss = criterion.forward(self.network.forward(images), labels);
        let gradients = GradientsParams::from_grads(loss.backward(), &self.network);
        self.network = (self.optimiser).step(LEARNING_RATE, self.network.clone(), gradients);
        Ok(loss.try_into_scalar()?.elem())
    }

    /// The part of a batch whose shapes it names rightly.
    pub fn accuracy(&self, batch: &Batch) -> Result<f32> {
        let (images, labels) = self.upload::<B>(batch);
        let guesses = self.network.valid().forward(images).argmax(1);
        let hits = guesses.squeeze_dim(1).equal(labels).float().mean();
        Ok(hits.try_into_scalar()?.elem())
    }

    fn upload<A: Backend<Device = B::Device>>(
        &self,
        batch: &Batch,
    ) -> (Tensor<A, 4>, Tensor<A, 1, Int>) {
        (
            Tensor::from_data(batch.images.clone(), &self.device),
            Tensor::from_data(batch.labels.clone(), &self.device),
        )
    }
}

impl<B: Backend> Network<B> {
    fn new(device: &B::Device) -> Self {
        let rng = &mut Rng::with_seed(1);
        let convs = CHANNELS.array_windows().map(|&[inputs, outputs]| {
            let options = Conv2dConfig::new([inputs, outputs], [3, 3]).with_bias(false);
            Conv2d {
                weight: drawn([outputs, inputs, 3, 3], 9 * inputs, rng, device),
                ..options.with_padding(PaddingConfig2d::Same).init(device)
            }
        });
        let convs = convs.collect();
        let norms = CHANNELS[1..]
            .iter()
            .map(|&channels| BatchNormConfig::new(channels).init(device));
        let mut linear = |inputs, outputs| Linear {
            weight: drawn([inputs, outputs], inputs, rng, device),
            bias: Some(drawn([outputs], inputs, rng, device)),
        };
        Self {
            convs,
            norms: norms.collect(),
            hidden: linear(CHANNELS[2] * (SIDE / 4).pow(2), HIDDEN),
            classifier: linear(HIDDEN, SHAPES.len()),
        }
    }

    fn forward(&self, mut x: Tensor<B, 4>) -> Tensor<B, 2> {
        for (conv, norm) in self.convs.iter().zip(&self.norms) {
            x = max_pool2d(
                relu(norm.forward(conv.forward(x))),
                [2; 2],
                [2; 2],
                [0; 2],
                [1; 2],
                false,
            );
        }
        self.classifier
            .forward(relu(self.hidden.forward(x.flatten(1, 3))))
    }
}

/// Uniform numbers that suit a sum of so many terms.
fn drawn<B: Backend, const D: usize>(
    shape: [usize; D],
    terms: usize,
    rng: &mut Rng,
    device: &B::Device,
) -> Param<Tensor<B, D>> {
    let draw = |_| (2.0 * rng.f32() - 1.0) / (terms as f32).sqrt();
    let numbers = Vec::from_iter((0..shape.iter().product()).map(draw));
    Param::from_data(TensorData::new(numbers, shape), device)
}
