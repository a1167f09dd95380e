//! The layers of neural networks that are no matrix products.

mod attention;
mod ctc;
mod deform;
mod filter;
mod normalise;
mod pool;
mod resize;
mod sample;
mod unfold;
mod window;

use lanework_client::Result;

pub use self::attention::Attention;
pub use self::ctc::Transcripts;
pub use self::deform::DeformGradients;
pub use self::filter::{Filter, Interpolation};
pub use self::sample::Outside;
pub use self::window::Window;
use crate::{Array, Dynamic};

/// Numbers that are worked out from lengths, on the device and in the type of an array of `f32` or `f64`.
fn table(
    like: &Array<Dynamic>,
    shape: &[usize],
    numbers: impl Iterator<Item = f64>,
) -> Result<Array<Dynamic>> {
    for_wide_float!(like.element()?, F => {
        let numbers = Vec::from_iter(numbers.map(crate::kind::float::<F>));
        Array::upload(like.device()?, shape, &numbers).map(Array::into_dynamic)
    })
}
