//! Images of every kind, from their files to the pipeline's result, on every CPU runtime.

use std::fs;

use image::{GrayImage, ImageFormat, Luma, Rgba};
use lanework_demo::{Photo, Pipeline, ReadError, oracle};

use crate::images::{PALETTE, jpeg, palette_png, png, scene, with_exif};

const RUNTIMES: &[&str] = &[
    "check",
    "cranelift",
    #[cfg(feature = "mlir")]
    "mlir",
];

#[test]
fn colour() {
    assert_agrees(&read(&png(scene(70, 45).to_rgb8())).unwrap());
    assert_agrees(&read(&jpeg(scene(37, 21).to_rgb8())).unwrap());
}

#[test]
fn grey() {
    assert_agrees(&read(&png(scene(32, 16).to_luma8())).unwrap());
    assert_agrees(&read(&jpeg(scene(19, 23).to_luma8())).unwrap());
}

#[test]
fn alpha() {
    assert_agrees(&read(&png(scene(33, 17).to_rgba8())).unwrap());
    assert_agrees(&read(&png(scene(17, 18).to_luma_alpha8())).unwrap());
}

#[test]
fn sixteen_bits() {
    let photo = read(&png(scene(35, 19))).unwrap();
    assert_eq!(photo, scene(35, 19).to_rgba16());
    assert_agrees(&photo);
    assert_agrees(&read(&png(scene(21, 15).to_luma16())).unwrap());
}

#[test]
fn palette() {
    let photo = read(&palette_png(27, 22)).unwrap();
    for (x, y, pixel) in photo.enumerate_pixels() {
        let colour = PALETTE[(x / 4 + y / 5) as usize % 4];
        assert_eq!(pixel.0, colour.map(|channel| u16::from(channel) * 257));
    }
    assert_agrees(&photo);
}

#[test]
fn exif_orientation() {
    for format in [ImageFormat::Jpeg, ImageFormat::Png] {
        let oriented =
            |orientation| read(&with_exif(&scene(29, 13), format, orientation, &[])).unwrap();
        let stored = image::DynamicImage::from(oriented(1));
        let upright = [
            stored.fliph(),
            stored.rotate180(),
            stored.flipv(),
            stored.rotate90().fliph(),
            stored.rotate90(),
            stored.rotate270().fliph(),
            stored.rotate270(),
        ];
        for (orientation, upright) in (2..).zip(upright) {
            assert_eq!(
                oriented(orientation),
                upright.to_rgba16(),
                "{format:?} {orientation}"
            );
        }
        assert_agrees(&oriented(6));
    }
}

#[test]
fn odd_sizes() {
    // The last two give `histogram` more columns than items, and more rows than groups.
    for (width, height) in [(1, 1), (2, 2), (1, 9), (9, 1), (15, 17), (300, 2), (3, 70)] {
        assert_agrees(&read(&png(scene(width, height))).unwrap());
    }
    assert_agrees(&read(&jpeg(scene(1, 1).to_rgb8())).unwrap());
}

#[test]
fn a_flat_image_has_no_edges() {
    let photo = Photo::from_pixel(20, 20, Rgba([u16::MAX; 4]));
    assert!(oracle::process(&photo).iter().all(|&byte| byte == 0));
    assert_agrees(&photo);
}

#[test]
fn a_dim_image_is_brought_to_full_brightness() {
    let mut dim = scene(30, 20).to_luma16();
    dim.iter_mut().for_each(|level| *level /= 256);
    let photo = read(&png(dim)).unwrap();
    assert!(oracle::process(&photo).contains(&255));
    assert_agrees(&photo);
}

#[test]
fn a_step_gives_a_worked_out_line() {
    let step = GrayImage::from_fn(16, 3, |x, _| Luma([if x < 8 { 0 } else { 255 }]));
    let photo = read(&png(step)).unwrap();
    // The gradients are as 1, 7, 21, 35, 35, 21, 7 and 1, so they equalise to 63, 127, 191 and 255.
    let line = [0, 0, 0, 0, 15, 63, 143, 255, 255, 143, 63, 15, 0, 0, 0, 0];
    for (x, _, pixel) in oracle::process(&photo).enumerate_pixels() {
        assert_eq!(pixel.0, [line[x as usize]; 3]);
    }
    assert_agrees(&photo);
}

#[test]
fn the_fractal_is_the_same_on_every_runtime() {
    let draw = |runtime| {
        Pipeline::new(&lanework::device_named(runtime).unwrap())
            .fractal(45, 27)
            .unwrap()
    };
    let fractal = draw("check");
    assert!(oracle::process(&fractal).contains(&255));
    for runtime in &RUNTIMES[1..] {
        assert!(draw(runtime) == fractal, "{runtime}");
    }
}

#[test]
fn the_checker_finds_nothing() -> lanework::Result<()> {
    let checks = lanework::Checks::default().nans(true);
    let mut pipeline = Pipeline::new(&lanework::Device::new(checks.runtime()));
    let fractal = pipeline.fractal(45, 27)?;
    assert_eq!(pipeline.process(&fractal)?.dimensions(), (45, 27));
    Ok(())
}

#[test]
fn a_file_that_is_cut_anywhere_is_refused() {
    let image = scene(17, 9).to_rgb8();
    let with_thumbnail = with_exif(
        &scene(17, 9),
        ImageFormat::Jpeg,
        1,
        &jpeg(scene(2, 2).to_rgb8()),
    );
    // A PNG's last 12 bytes are its end marker, without which every pixel is still there.
    for (file, spare) in [
        (png(image.clone()), 12),
        (jpeg(image), 0),
        (with_thumbnail, 0),
    ] {
        read(&file).unwrap();
        for length in 8..file.len() - spare {
            let result = read(&file[..length]).map(|photo| photo.dimensions());
            assert!(
                matches!(result, Err(ReadError::Truncated)),
                "{length} of {}: {result:?}",
                file.len()
            );
        }
    }
}

#[test]
fn a_jpeg_may_have_data_after_its_end() {
    let file = jpeg(scene(17, 9).to_rgb8());
    assert_eq!(
        read(&[&file[..], b"a video"].concat()).unwrap(),
        read(&file).unwrap()
    );
}

#[test]
fn a_huge_image_is_refused_before_it_is_decoded() {
    let mut file = jpeg(scene(8, 8).to_rgb8());
    let frame = file
        .windows(2)
        .position(|marker| marker == [0xff, 0xc0])
        .unwrap();
    file[frame + 5..][..4].fill(0xee);
    assert!(matches!(
        read(&file),
        Err(ReadError::TooLarge {
            width: 0xeeee,
            height: 0xeeee
        })
    ));
}

fn read(bytes: &[u8]) -> Result<Photo, ReadError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    lanework_demo::read(file.path())
}

#[track_caller]
fn assert_agrees(photo: &Photo) {
    let expected = oracle::process(photo);
    for runtime in RUNTIMES {
        let device = lanework::device_named(runtime).unwrap();
        let picture = Pipeline::new(&device).process(photo).unwrap();
        assert_eq!(picture.dimensions(), photo.dimensions());
        for (x, y, pixel) in picture.enumerate_pixels() {
            assert_eq!(
                *pixel,
                expected[(x, y)],
                "({x}, {y}) of {:?} on {runtime}",
                photo.dimensions()
            );
        }
    }
}
