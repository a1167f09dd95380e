//! Continues a text with GPT-2.

use std::io::{Write, stdout};
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use lanework::array::Random;
use lanework::prelude::*;
use lanework_gpt2::{DEFAULT_MODEL, Model, Result, folder_of};
use tokenizers::Tokenizer;

/// Continues a text with GPT-2, on the device that LANEWORK_DEVICE names.
#[derive(Parser)]
#[command(bin_name = "cargo xtask gpt2")]
struct Options {
    /// The start of the text
    #[arg(default_value = "Scientists at the university have found that")]
    prompt: String,

    /// A model of the Hugging Face hub, or a folder with config.json, tokenizer.json and model.safetensors
    #[arg(long, default_value = DEFAULT_MODEL)]
    model: String,

    /// Add at most so many tokens
    #[arg(long, value_name = "COUNT", default_value_t = 32)]
    tokens: usize,

    /// Draw each token at this temperature, such as 0.8; at 0 the likeliest is taken
    #[arg(long, default_value_t = 0.0)]
    temperature: f32,
}

fn main() -> ExitCode {
    match generate(&Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn generate(options: &Options) -> Result<()> {
    if !(0.0..f32::INFINITY).contains(&options.temperature) {
        return Err("the temperature must be a finite number, and not negative".into());
    }
    let (device, folder) = (lanework::device()?, folder_of(&options.model)?);
    eprintln!("device: {device}");
    let path = folder.join("tokenizer.json");
    let tokenizer =
        Tokenizer::from_file(&path).map_err(|error| format!("{}: {error}", path.display()))?;
    let model = Model::load(&folder, &device)?;
    let mut tokens = tokenizer
        .encode(&*options.prompt, false)?
        .get_ids()
        .to_vec();
    if tokens.is_empty() {
        tokens.extend(model.end_of_text());
    }

    let (mut conversation, start) = (model.converse()?, Instant::now());
    let (given, mut fed, mut shown) = (tokens.len(), 0, 0);
    while tokens.len() - given < options.tokens && fed < model.context() {
        let next = choose(
            &conversation.next_logits(&tokens[fed..])?,
            options.temperature,
        )?;
        fed = tokens.len();
        if Some(next) == model.end_of_text() {
            break;
        }
        tokens.push(next);
        // A token may end within a character.
        let text = tokenizer.decode(&tokens, true)?;
        let whole = text.trim_end_matches(char::REPLACEMENT_CHARACTER);
        write!(stdout(), "{}", whole.get(shown..).unwrap_or_default())?;
        stdout().flush()?;
        shown = shown.max(whole.len());
    }
    writeln!(stdout())?;
    eprintln!(
        "{} tokens in {:.2?}, compiling included",
        tokens.len() - given,
        start.elapsed()
    );
    Ok(())
}

/// The likeliest token, after noise that makes this a draw from the softmax.
fn choose(logits: &Array, temperature: f32) -> lanework::Result<u32> {
    if temperature == 0.0 {
        return logits.argmax(0)?.item();
    }
    let uniform =
        Random::new(logits.device()?, fastrand::u64(..)).uniform::<f32>(logits.shape()?)?;
    (logits - (-uniform.ln()).ln() * temperature)
        .argmax(0)?
        .item()
}
