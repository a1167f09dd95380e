//! The transformer, with a cache of keys and values.

use std::path::Path;

use lanework::array::{Activation, Attention};
use lanework::prelude::*;

use crate::Result;
use crate::weights::{Config, Weights};

/// A model's weights on a device.
pub struct Model {
    config: Config,
    /// The tokens' vectors, in as many parts as the device's largest buffer asks for.
    vocabulary: Vec<Array>,
    positions: Array,
    blocks: Vec<Block>,
    last_norm: Affine,
}

struct Block {
    attention_norm: Affine,
    attention_in: Affine,
    attention_out: Affine,
    mlp_norm: Affine,
    mlp_in: Affine,
    mlp_out: Affine,
}

struct Affine {
    weight: Array,
    bias: Array,
}

/// The tokens that a model has seen so far, as each block's keys and values.
pub struct Conversation<'a> {
    model: &'a Model,
    /// Each is `[2, heads, positions, width]`.
    caches: Vec<Array>,
    length: usize,
}

impl Model {
    /// Reads `config.json` and `model.safetensors` from a folder.
    pub fn load(folder: &Path, device: &Device) -> Result<Self> {
        let (config, weights) = (Config::read(folder)?, Weights::open(folder, device)?);
        let width = config.n_embd;
        let affine = |name: String, shape: &[usize]| {
            Result::Ok(Affine {
                weight: weights.get(&format!("{name}.weight"), shape)?,
                bias: weights.get(&format!("{name}.bias"), &shape[shape.len() - 1..])?,
            })
        };
        let inner = config.n_inner.unwrap_or(4 * width);
        let block = |number| {
            let affine = |name, shape: &[usize]| affine(format!("h.{number}.{name}"), shape);
            Result::Ok(Block {
                attention_norm: affine("ln_1", &[width])?,
                attention_in: affine("attn.c_attn", &[width, 3 * width])?,
                attention_out: affine("attn.c_proj", &[width, width])?,
                mlp_norm: affine("ln_2", &[width])?,
                mlp_in: affine("mlp.c_fc", &[width, inner])?,
                mlp_out: affine("mlp.c_proj", &[inner, width])?,
            })
        };
        let tokens = config.vocab_size;
        let rows = (device.info().limits.buffer_bytes as usize / (width * size_of::<f32>())).max(1);
        let part = |first| {
            weights.rows(
                "wte.weight",
                &[tokens, width],
                first..tokens.min(first + rows),
            )
        };
        Ok(Self {
            vocabulary: (0..tokens).step_by(rows).map(part).collect::<Result<_>>()?,
            positions: weights.get("wpe.weight", &[config.n_positions, width])?,
            blocks: (0..config.n_layer).map(block).collect::<Result<_>>()?,
            last_norm: affine("ln_f".into(), &[width])?,
            config,
        })
    }

    /// The most tokens in a conversation.
    pub fn context(&self) -> usize {
        self.config.n_positions
    }

    /// The token that ends a text.
    pub fn end_of_text(&self) -> Option<u32> {
        self.config.eos_token_id
    }

    /// A conversation with no tokens yet.
    pub fn converse(&self) -> Result<Conversation<'_>> {
        let Config {
            n_head,
            n_embd,
            n_positions,
            ..
        } = self.config;
        let (device, shape) = (
            self.positions.device()?,
            [2, n_head, n_positions, n_embd / n_head],
        );
        // Only what has been written is ever read.
        let cache = |_| Ok(Array::from(device.unwritten::<f32>(shape)?));
        Ok(Conversation {
            model: self,
            caches: self.blocks.iter().map(cache).collect::<Result<_>>()?,
            length: 0,
        })
    }

    /// Each token's score for coming next, along the last axis, from what [`Conversation::feed`] gives.
    pub fn logits(&self, states: &Array) -> Result<Array> {
        let states = self.norm(states, &self.last_norm)?;
        let parts = self
            .vocabulary
            .iter()
            .map(|part| states.matmul(&part.transpose()?));
        Ok(Array::concatenate(
            &parts.collect::<lanework::Result<Vec<_>>>()?,
            -1,
        )?)
    }

    fn embed(&self, tokens: &[u32]) -> Result<Array> {
        if let Some(token) = tokens
            .iter()
            .find(|&&token| token as usize >= self.config.vocab_size)
        {
            return Err(format!("the model has no token {token}").into());
        }
        let ids = Array::upload(self.positions.device()?, tokens.len(), tokens)?;
        let (mut vectors, mut first) = (Array::zeros(ids.device()?, [])?, 0);
        for part in &self.vocabulary {
            let last = first + part.shape()?[0] as u32 - 1;
            let found = part.take(0, &(ids.clamp(first, last) - first))?;
            vectors = found.select(&ids.unsqueeze(1)?.ge(first), vectors);
            first = last + 1;
        }
        Ok(vectors)
    }

    fn norm(&self, x: &Array, Affine { weight, bias }: &Affine) -> lanework::Result<Array> {
        x.layer_norm(Some(weight), Some(bias), self.config.layer_norm_epsilon)
    }
}

impl Conversation<'_> {
    /// Takes more tokens, and gives the model's state at each as `[tokens, width]`.
    pub fn feed(&mut self, tokens: &[u32]) -> Result<Array> {
        let (model, count) = (self.model, tokens.len());
        let (new, heads, width) = (
            self.length..self.length + count,
            model.config.n_head,
            model.config.n_embd,
        );
        if new.end > model.context() {
            return Err(format!(
                "the model takes {} tokens, but was given {}",
                model.context(),
                new.end
            )
            .into());
        }
        let linear = |x: Array, Affine { weight, bias }: &Affine, activation| {
            x.linear(weight, Some(bias), activation)
        };
        let mut x = (model.embed(tokens)? + model.positions.slice(0, new.clone())?).eval()?;
        for (block, cache) in model.blocks.iter().zip(&mut self.caches) {
            let all = linear(
                model.norm(&x, &block.attention_norm)?,
                &block.attention_in,
                Activation::None,
            )?;
            let all = all
                .reshape([count, 3, heads, width / heads])?
                .permute([1, 2, 0, 3])?;
            cache.assign(&[0..2, 0..heads, new.clone()], all.slice(0, 1..)?)?;
            let seen = cache.slice(2, ..new.end)?;
            let mixed = all.at(0, 0)?.attention(
                &seen.at(0, 0)?,
                &seen.at(0, 1)?,
                &Attention::new().causal(),
            )?;
            let mixed = mixed.swap_axes(0, 1)?.reshape([count, width])?;
            x = (x + linear(mixed, &block.attention_out, Activation::None)?).eval()?;

            let wide = linear(
                model.norm(&x, &block.mlp_norm)?,
                &block.mlp_in,
                Activation::GeluTanh,
            )?;
            x = (x + linear(wide, &block.mlp_out, Activation::None)?).eval()?;
        }
        self.length = new.end;
        Ok(x)
    }

    /// Takes at least one more token, and gives the logits of the next.
    pub fn next_logits(&mut self, tokens: &[u32]) -> Result<Array> {
        let last = tokens
            .len()
            .checked_sub(1)
            .ok_or("there is no token to go on from")?;
        self.model.logits(&self.feed(tokens)?.at(0, last)?)
    }
}
