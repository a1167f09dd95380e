//! Makes image files.

use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::{DynamicImage, ImageEncoder, ImageFormat, Rgba};
use lanework_demo::Photo;

/// A disc, stripes, ramps and noise, which fades out to the right. It has no symmetry, and edges of many
/// strengths.
pub fn scene(width: u32, height: u32) -> DynamicImage {
    let photo = Photo::from_fn(width, height, |x, y| {
        let noise = (x * 7919 + y * 104_729).wrapping_mul(0x9e37_79b9) >> 19;
        let in_disc = x.abs_diff(width / 3).pow(2) + y.abs_diff(height / 2).pow(2) < 60;
        let red = if in_disc {
            65535
        } else {
            40_000 * x / width + noise
        };
        let green = if in_disc {
            65535
        } else {
            (x + 2 * y) / 9 % 2 * 900 * (y % 64)
        };
        let blue = 50_000 * y / height + noise;
        let alpha = (130_000 - 130_000 * x / width).min(65535);
        Rgba([red, green, blue, alpha].map(|channel| channel as u16))
    });
    photo.into()
}

pub fn png(image: impl Into<DynamicImage>) -> Vec<u8> {
    encode(&image.into(), ImageFormat::Png)
}

pub fn jpeg(image: impl Into<DynamicImage>) -> Vec<u8> {
    encode(&image.into(), ImageFormat::Jpeg)
}

fn encode(image: &DynamicImage, format: ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    image.write_to(&mut file, format).unwrap();
    file.into_inner()
}

/// The colours of [`palette_png`].
pub const PALETTE: [[u8; 4]; 4] = [
    [200, 30, 30, 255],
    [0, 90, 255, 255],
    [250, 250, 0, 128],
    [9, 9, 9, 0],
];

/// A PNG of two bits a pixel, in which pixel `(x, y)` has colour `(x / 4 + y / 5) % 4` of [`PALETTE`].
pub fn palette_png(width: u32, height: u32) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, height);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_depth(png::BitDepth::Two);
    encoder.set_palette(
        PALETTE
            .map(|[red, green, blue, _]| [red, green, blue])
            .concat(),
    );
    encoder.set_trns(PALETTE.map(|[.., alpha]| alpha).to_vec());
    let rows = (0..height)
        .flat_map(|y| (0..width.div_ceil(4)).map(move |x| ((x + y / 5) % 4) as u8 * 0x55));
    let mut writer = encoder.write_header().unwrap();
    writer.write_image_data(&rows.collect::<Vec<_>>()).unwrap();
    writer.finish().unwrap();
    file
}

/// A file whose EXIF data holds an orientation, from 1 to 8, and then `more`.
pub fn with_exif(
    image: &DynamicImage,
    format: ImageFormat,
    orientation: u8,
    more: &[u8],
) -> Vec<u8> {
    fn write(image: &DynamicImage, mut encoder: impl ImageEncoder, exif: Vec<u8>) {
        encoder.set_exif_metadata(exif).unwrap();
        image.to_rgb8().write_with_encoder(encoder).unwrap();
    }
    let header = b"II*\0\x08\0\0\0\x01\0";
    let entry = [0x12, 0x01, 3, 0, 1, 0, 0, 0, orientation, 0, 0, 0];
    let exif = [header, &entry[..], &[0; 4], more].concat();
    let mut file = Vec::new();
    match format {
        ImageFormat::Png => write(image, PngEncoder::new(&mut file), exif),
        _ => write(image, JpegEncoder::new(&mut file), exif),
    }
    file
}
