//! An image pipeline made of Lanework kernels. It draws a photograph's edges in the photograph's colours.
//!
//! | Step | What it does |
//! |---|---|
//! | grey | Lays the photograph over mid-grey, where it is transparent, and takes its Rec. 601 luma |
//! | blur | A 7×7 binomial filter, rounded once. Pixels beyond the border repeat the nearest one |
//! | edges | The Sobel gradient `g`, as the level `sqrt(|g| / 2)` from 0 to 255 |
//! | equalise | Spreads the levels evenly over 0 to 255, by their cumulative histogram. The lowest level, and all up to an eighth of the highest, are noise and become 0 |
//! | paint | Gives each pixel its own hue, a little paler, at a brightness that is the square of its level |
//!
//! [`Pipeline`] does this on a device and [`oracle`] does it in plain Rust. They agree in every byte.

mod input;
mod kernels;
pub mod oracle;
mod output;
mod pipeline;

pub use input::{ReadError, read};
pub use output::{Destination, WriteError};
pub use pipeline::{Pipeline, Timing};

/// An upright picture with 16 bits each of red, green, blue and alpha.
pub type Photo = image::ImageBuffer<image::Rgba<u16>, Vec<u16>>;
