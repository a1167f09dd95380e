//! Says what a photograph shows, with ResNet-18.

use std::fs;
use std::io::{Write, stdout};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use burn_core::tensor::activation::softmax;
use burn_core::tensor::{Tensor, TensorData};
use clap::Parser;
use image::imageops::FilterType;
use image::{DynamicImage, ImageDecoder, ImageReader};
use lanework_burn::{Lanework, LaneworkDevice};
use lanework_burn_models::{RESNET, ResNet, Result, Weights, exit};
use serde_json::Value;

/// How the model's pictures were prepared: the middle of the shorter side, scaled, with each colour standardised.
const CROP: f64 = 0.95;
const SIDE: usize = 224;
const MEAN: [f32; 3] = [0.485, 0.456, 0.406];
const DEVIATION: [f32; 3] = [0.229, 0.224, 0.225];

/// timm's models come without the names of ImageNet's classes, and this one's `config.json` has them.
const NAMED: &str = "microsoft/resnet-50";

const GUESSES: usize = 5;

/// Says what a photograph shows, on the device that LANEWORK_DEVICE names.
#[derive(Parser)]
#[command(bin_name = "cargo xtask resnet")]
struct Options {
    /// A PNG or JPEG
    photograph: PathBuf,

    /// A ResNet-18 of the Hugging Face hub, or a folder with model.safetensors
    #[arg(long, default_value = RESNET)]
    model: String,

    /// A model or a folder whose config.json names the classes, in `id2label`
    #[arg(long, value_name = "MODEL", default_value = NAMED)]
    labels: String,
}

fn main() -> ExitCode {
    exit(classify(&Options::parse()))
}

fn classify(options: &Options) -> Result<()> {
    let path = &options.photograph;
    let pixels = prepared(path).map_err(|error| format!("{}: {error}", path.display()))?;
    let device = lanework::device()?;
    eprintln!("device: {device}");
    let device = LaneworkDevice::from(device);
    let model = ResNet::<Lanework>::new(&Weights::of(&options.model)?, &device)?;
    let names = names(&options.labels).unwrap_or_else(|error| {
        eprintln!("The classes are shown by number: {error}");
        Value::Null
    });

    let start = Instant::now();
    let chances = softmax(model.forward(Tensor::from_data(pixels, &device)), 1);
    let guesses = GUESSES.min(chances.dims()[1]);
    let (chances, classes) = chances.topk_with_indices(guesses, 1);
    let (chances, classes) = (chances.try_into_data()?, classes.try_into_data()?);
    for (chance, class) in chances.iter::<f32>().zip(classes.iter::<i64>()) {
        let number = format!("class {class}");
        let name = names[class.to_string()].as_str().unwrap_or(&number);
        writeln!(stdout(), "{:5.1}%  {name}", 100.0 * chance)?;
    }
    eprintln!("{:.2?}, compiling included", start.elapsed());
    Ok(())
}

/// The model's input.
fn prepared(path: &Path) -> Result<TensorData> {
    let mut decoder = ImageReader::open(path)?
        .with_guessed_format()?
        .into_decoder()?;
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder)?;
    image.apply_orientation(orientation);
    let (width, height) = (image.width(), image.height());
    let side = (f64::from(width.min(height)) * CROP).ceil() as u32;
    let middle = image.crop_imm((width - side) / 2, (height - side) / 2, side, side);
    let scaled = middle
        .resize_exact(SIDE as u32, SIDE as u32, FilterType::CatmullRom)
        .into_rgb32f();
    let plane = |colour: usize| {
        (scaled.pixels()).map(move |pixel| (pixel[colour] - MEAN[colour]) / DEVIATION[colour])
    };
    Ok(TensorData::new(
        (0..3).flat_map(plane).collect(),
        [1, 3, SIDE, SIDE],
    ))
}

fn names(model: &str) -> Result<Value> {
    const FILE: &str = "config.json";
    let config = fs::read(lanework_hub::folder_of(model, &[FILE])?.join(FILE))?;
    let names = serde_json::from_slice::<Value>(&config)?
        .get("id2label")
        .cloned();
    names.ok_or_else(|| format!("`{model}` has no `id2label`").into())
}
