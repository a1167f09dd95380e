//! Runs a photograph through the pipeline, and reports the device and each kernel's time.

use std::error::Error;
use std::io::{self, Write};
use std::iter::zip;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use image::RgbImage;
use lanework_demo::{Destination, Photo, Pipeline, Timing, oracle};

const DEFAULT_OUTPUT: &str = "demo.png";

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Blurs a photograph, finds its edges and equalises them, all in Lanework kernels.
///
/// It runs on a GPU if there is one, and else on the CPU, unless LANEWORK_DEVICE or a lanework.toml names a device.
#[derive(Parser)]
#[command(name = "demo")]
struct Options {
    /// A PNG or JPEG file [default: a fractal, drawn by a kernel]
    image: Option<PathBuf>,

    /// Where to write the resulting PNG [default: demo.png]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,

    /// Check the result against the same pipeline in plain Rust
    #[arg(long)]
    verify: bool,
}

fn main() -> ExitCode {
    match demo(&Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn demo(options: &Options) -> Result<()> {
    let photo = options.image.as_deref().map(read).transpose()?;
    let path = output_path(options)?;
    let cannot_write = |error| format!("cannot write {}: {error}", path.display());
    let destination = Destination::new(path).map_err(cannot_write)?;

    let out = &mut io::stdout();
    let device = lanework::device()?;
    writeln!(out, "device: {device}")?;
    let mut pipeline = Pipeline::new(&device);
    let photo = match photo {
        Some(photo) => photo,
        None => pipeline.fractal(1280, 800)?,
    };
    let source = options.image.as_deref().unwrap_or(Path::new("a fractal"));
    writeln!(
        out,
        "image:  {}, {}×{}",
        source.display(),
        photo.width(),
        photo.height()
    )?;

    let picture = pipeline.process(&photo)?;
    report(pipeline.timings(), out)?;
    if options.verify {
        verify(&photo, &picture)?;
        writeln!(
            out,
            "verified: every pixel agrees with the plain-Rust pipeline"
        )?;
    }
    destination.write(&picture).map_err(cannot_write)?;
    writeln!(out, "wrote {}", path.display())?;
    Ok(())
}

fn read(path: &Path) -> Result<Photo> {
    Ok(lanework_demo::read(path)
        .map_err(|error| format!("cannot read {}: {error}", path.display()))?)
}

fn output_path(options: &Options) -> Result<&Path> {
    let default = Path::new(DEFAULT_OUTPUT);
    match (&options.out, &options.image) {
        (Some(out), _) => Ok(out),
        (None, Some(image)) if same_file(image, default) => Err(format!(
            "the output, {DEFAULT_OUTPUT}, would replace the input; name one with --out"
        )
        .into()),
        (None, _) => Ok(default),
    }
}

fn same_file(a: &Path, b: &Path) -> bool {
    matches!((a.canonicalize(), b.canonicalize()), (Ok(a), Ok(b)) if a == b)
}

fn report(timings: &[Timing], out: &mut impl Write) -> io::Result<()> {
    let total = Timing {
        kernel: "total",
        compile: timings.iter().map(|timing| timing.compile).sum(),
        run: timings.iter().map(|timing| timing.run).sum(),
    };
    let ms = |time: Duration| time.as_secs_f64() * 1e3;
    writeln!(out, "\n{:10}{:>13}{:>13}", "kernel", "compile", "run")?;
    for Timing {
        kernel,
        compile,
        run,
    } in timings.iter().chain([&total])
    {
        writeln!(
            out,
            "{kernel:10}{:>10.1} ms{:>10.2} ms",
            ms(*compile),
            ms(*run)
        )?;
    }
    writeln!(out)
}

fn verify(photo: &Photo, picture: &RgbImage) -> Result<()> {
    let expected = oracle::process(photo);
    match zip(picture.pixels(), expected.pixels())
        .filter(|(got, expected)| got != expected)
        .count()
    {
        0 => Ok(()),
        wrong => Err(format!("{wrong} pixels differ from those of the plain-Rust pipeline").into()),
    }
}
