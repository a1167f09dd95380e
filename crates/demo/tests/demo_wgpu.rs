//! The pipeline and the program on the `wgpu` runtime. Without an adapter the tests are ignored.

#[expect(dead_code, reason = "the other test target reads every kind of file")]
#[path = "demo/images.rs"]
mod images;

use std::fs;
use std::process::{Command, ExitCode};

use image::Rgba;
use lanework::Error;
use lanework_demo::{Photo, Pipeline, oracle};
use libtest_mimic::{Arguments, Failed, Trial};

use crate::images::{png, scene};

fn main() -> ExitCode {
    let arguments = Arguments::from_args();
    let mut trials = vec![
        Trial::test("wgpu::fractal", fractal),
        Trial::test("wgpu::program", program),
        Trial::test("wgpu::flat", || {
            agrees(&Photo::from_pixel(20, 20, Rgba([u16::MAX; 4])))
        }),
    ];
    // Neighbouring items share the words of a buffer of bytes, and odd widths start rows inside them.
    for (width, height) in [
        (1, 1),
        (1, 9),
        (9, 1),
        (15, 17),
        (70, 45),
        (300, 2),
        (3, 70),
    ] {
        let test = move || agrees(&scene(width, height).to_rgba16());
        trials.push(Trial::test(
            format!("wgpu::scene_{width}_by_{height}"),
            test,
        ));
    }
    // Any other error is left for the tests to fail with.
    if let Err(Error::Unavailable { reason, remedy, .. }) = lanework::device_named("wgpu") {
        eprintln!("wgpu: not run: {reason}: {remedy}");
        trials = trials
            .into_iter()
            .map(|trial| trial.with_ignored_flag(true))
            .collect();
    }
    libtest_mimic::run(&arguments, trials).exit_code()
}

/// Its orbits are chaotic, so floats that are not strict may draw it otherwise than the interpreter does.
fn fractal() -> Result<(), Failed> {
    let fractal = Pipeline::new(&lanework::device_named("wgpu")?).fractal(45, 27)?;
    assert!(fractal.pixels().all(|pixel| pixel[3] == u16::MAX));
    assert!(oracle::process(&fractal).contains(&255));
    agrees(&fractal)
}

fn program() -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("in.png"), png(scene(41, 30)))?;
    let output = Command::new(env!("CARGO_BIN_EXE_demo"))
        .args(["in.png", "--verify"])
        .current_dir(&folder)
        .env("LANEWORK_DEVICE", "wgpu")
        .output()?;
    assert!(output.status.success(), "{output:?}");
    let report = String::from_utf8(output.stdout)?;
    assert!(
        report.contains("device: wgpu") && report.contains("verified"),
        "{report}"
    );
    Ok(())
}

fn agrees(photo: &Photo) -> Result<(), Failed> {
    let picture = Pipeline::new(&lanework::device_named("wgpu")?).process(photo)?;
    let expected = oracle::process(photo);
    assert_eq!(picture.dimensions(), expected.dimensions());
    for (x, y, pixel) in picture.enumerate_pixels() {
        assert_eq!(*pixel, expected[(x, y)], "at ({x}, {y})");
    }
    Ok(())
}
