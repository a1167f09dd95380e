//! Two models in plain Burn, which run on any of its backends: ResNet-18, and a small convolutional network that learns shapes.

mod resnet;
mod shapes;
mod trainer;
mod weights;

use std::process::ExitCode;

pub use lanework_hub::Result;

pub use self::resnet::{RESNET, ResNet};
pub use self::shapes::{Batch, SHAPES};
pub use self::trainer::Trainer;
pub use self::weights::Weights;

/// Ends a program, with the message of its error if it has one.
pub fn exit(result: Result<()>) -> ExitCode {
    result.map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
