//! Reads a model's sizes and tensors.

use std::fs;
use std::ops::Range;
use std::path::Path;

use lanework::array::{Dynamic, Safetensors};
use lanework::prelude::*;
use serde::Deserialize;

use crate::Result;

/// What `config.json` says, under its names.
#[derive(Clone, Deserialize)]
pub(crate) struct Config {
    pub n_layer: usize,
    pub n_head: usize,
    pub n_embd: usize,
    pub n_inner: Option<usize>,
    pub n_positions: usize,
    pub vocab_size: usize,
    pub layer_norm_epsilon: f64,
    pub eos_token_id: Option<u32>,
    activation_function: Option<String>,
    scale_attn_weights: Option<bool>,
    scale_attn_by_inverse_layer_idx: Option<bool>,
    tie_word_embeddings: Option<bool>,
}

impl Config {
    pub(crate) fn read(folder: &Path) -> Result<Self> {
        let path = folder.join("config.json");
        let read = || Self::checked(serde_json::from_slice(&fs::read(&path)?)?);
        Ok(read().map_err(|error| format!("{}: {error}", path.display()))?)
    }

    fn checked(self) -> Result<Self> {
        let sizes = [self.n_head, self.n_embd, self.n_positions, self.vocab_size];
        if sizes.iter().any(|size| !(1..1 << 31).contains(size))
            || !self.n_embd.is_multiple_of(self.n_head)
        {
            return Err("its sizes must be positive, and `n_embd` a multiple of `n_head`".into());
        }
        let is_plain = (self.activation_function.as_deref()).is_none_or(|name| name == "gelu_new")
            && self.scale_attn_weights != Some(false)
            && self.scale_attn_by_inverse_layer_idx != Some(true)
            && self.tie_word_embeddings != Some(false);
        match is_plain {
            true => Ok(self),
            false => Err(
                "only GPT-2's own activation, scale of attention and tied embeddings are supported"
                    .into(),
            ),
        }
    }
}

pub(crate) struct Weights {
    file: Safetensors<'static>,
    device: Device,
}

impl Weights {
    pub(crate) fn open(folder: &Path, device: &Device) -> Result<Self> {
        Ok(Self {
            file: Safetensors::open(folder.join("model.safetensors"))?,
            device: device.clone(),
        })
    }

    /// A tensor, as `f32`.
    pub(crate) fn get(&self, name: &str, shape: &[usize]) -> Result<Array> {
        self.rows(name, shape, 0..shape[0])
    }

    /// Some of its rows.
    pub(crate) fn rows(&self, name: &str, shape: &[usize], rows: Range<usize>) -> Result<Array> {
        let within = format!("transformer.{name}");
        let name = if self.file.shape(&within).is_some() {
            &within
        } else {
            name
        };
        if let Some(found) = self.file.shape(name).filter(|&found| found != shape) {
            return Err(format!(
                "`{name}` has the shape {found:?}, but config.json asks for {shape:?}"
            )
            .into());
        }
        Ok(self
            .file
            .read_rows::<Dynamic>(&self.device, name, rows)?
            .cast()
            .eval()?)
    }
}
