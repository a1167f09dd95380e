//! The layers of neural networks that are no matrix products.

mod attention;
mod normalise;
mod pool;

pub use self::attention::Attention;
pub use self::pool::Window;
