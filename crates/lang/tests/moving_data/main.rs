//! Moving data to and from a device whose memory the host cannot address.

mod derive;
mod floats;
mod prefetch;
mod remote;
mod views;

use lanework_client::{Buffer, Device, Error};
use lanework_lang::prelude::*;

fn host() -> Device {
    Device::new(lanework_check::runtime().unwrap())
}

/// Spoils a buffer, and gives the error that it then reads as.
fn spoil(buffer: &mut Buffer<f32>) -> Error {
    #[kernel]
    fn past_the_end(_at: Item, x: &mut [f32]) {
        x[x.len()] = 1.0;
    }
    past_the_end(buffer).launch(1).unwrap();
    buffer.to_vec().unwrap_err()
}
