//! GPT-2 on Lanework's arrays: the model, and where its files come from.

mod model;
mod weights;

use std::path::PathBuf;

pub use lanework_hub::Result;

pub use self::model::{Conversation, Model};

/// The model that is used unless another is named.
pub const DEFAULT_MODEL: &str = "distilbert/distilgpt2";

/// A folder that exists, or else the one to which the model `OWNER/NAME` has been downloaded.
pub fn folder_of(model: &str) -> Result<PathBuf> {
    lanework_hub::folder_of(
        model,
        &["config.json", "tokenizer.json", "model.safetensors"],
    )
}
