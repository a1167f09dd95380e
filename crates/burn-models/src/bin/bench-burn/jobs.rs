//! The work of each case, on any backend.

use burn_core::tensor::backend::Backend;
use burn_core::tensor::{Tensor, TensorData};
use clap::ValueEnum;
use lanework_burn_models::{Batch, RESNET, ResNet, Result, Trainer, Weights};

const SIDE: usize = 224;
const BATCH: usize = 64;

/// The steps of training whose losses are compared.
const STEPS: usize = 20;

#[derive(Clone, Copy, ValueEnum, PartialEq)]
pub enum Case {
    /// One picture of 224 by 224, from the host to its logits on the host
    #[value(name = "resnet18")]
    ResNet,
    /// The forward pass, the backward pass and Adam on 64 pictures of 28 by 28
    #[value(name = "train_step")]
    TrainStep,
}

/// Does the work once, and gives its numbers.
pub type Job = Box<dyn FnMut() -> Result<Vec<f32>>>;

impl Case {
    pub fn job<B: Backend>(self, device: B::Device) -> Result<Job> {
        match self {
            Self::ResNet => resnet::<B>(device),
            Self::TrainStep => Ok(train_step::<B>(&device)),
        }
    }

    /// The numbers that all backends must agree on, from a new job: the logits, or the first losses.
    pub fn numbers(self, job: &mut Job) -> Result<Vec<f32>> {
        let runs = if self == Self::ResNet { 1 } else { STEPS };
        Ok((0..runs)
            .map(|_| job())
            .collect::<Result<Vec<_>>>()?
            .concat())
    }
}

fn resnet<B: Backend>(device: B::Device) -> Result<Job> {
    let model = ResNet::<B>::new(&Weights::of(RESNET)?, &device)?;
    let mut rng = fastrand::Rng::with_seed(1);
    let waves = (0..3 * SIDE * SIDE).map(|i| (i as f32 * 0.057).sin() + rng.f32() - 0.5);
    let image = TensorData::new(waves.collect(), [1, 3, SIDE, SIDE]);
    B::sync(&device)?;
    Ok(Box::new(move || {
        let logits = model.forward(Tensor::from_data(image.clone(), &device));
        Ok(logits.try_into_data()?.iter().collect())
    }))
}

/// What a lazy backend puts off in one step it does in the next, so a step among others does all the work of one.
fn train_step<B: Backend>(device: &B::Device) -> Job {
    let batches = Vec::from_iter((1..=STEPS as u64).map(|seed| Batch::generate(BATCH, seed)));
    let (mut trainer, mut steps) = (Trainer::<B>::new(device), 0);
    Box::new(move || {
        steps += 1;
        Ok(vec![trainer.step(&batches[steps % STEPS])?])
    })
}
