//! The language, from the macros to the interpreter.

#![forbid(unsafe_code)]

mod library;
mod limits;
mod meaning;
mod ranges;
mod refusals;
mod shapes;

use lanework_client::Device;

fn device() -> Device {
    Device::new(lanework_check::runtime().unwrap())
}
