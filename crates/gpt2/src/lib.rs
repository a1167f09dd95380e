//! GPT-2 on Lanework's arrays: the model, and where its files come from.

mod files;
mod model;
mod weights;

pub use self::files::{DEFAULT_MODEL, folder_of};
pub use self::model::{Conversation, Model};

/// The errors are Lanework's, or say what is wrong with a file or a download.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;
