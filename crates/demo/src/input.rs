//! Reads a PNG or JPEG file.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader};

use crate::Photo;

/// A small file can claim any size. The pipeline takes about 30 bytes for each pixel.
const MAX_PIXELS: u64 = 200_000_000;

/// Reads a photograph, whose format is told by its content, and turns it upright as its EXIF data asks.
pub fn read(path: &Path) -> Result<Photo, ReadError> {
    let mut file = File::open(path)?;
    let mut bytes = Vec::new();
    file.by_ref().take(16).read_to_end(&mut bytes)?;
    let Ok(format @ (ImageFormat::Png | ImageFormat::Jpeg)) = image::guess_format(&bytes) else {
        return Err(ReadError::NotAnImage);
    };
    file.read_to_end(&mut bytes)?;
    if format == ImageFormat::Jpeg && !jpeg_is_whole(&bytes) {
        return Err(ReadError::Truncated);
    }

    let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder()?;
    let (width, height) = decoder.dimensions();
    if u64::from(width) * u64::from(height) > MAX_PIXELS {
        return Err(ReadError::TooLarge { width, height });
    }
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder)?;
    image.apply_orientation(orientation);
    Ok(image.into_rgba16())
}

/// Why a file gives no photograph.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// The file is missing or cannot be read.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It does not start as a PNG or a JPEG does.
    #[error("it is not a PNG or JPEG image")]
    NotAnImage,
    /// It ends before the image does.
    #[error("the image is cut short")]
    Truncated,
    /// The decoder refuses it, for this reason.
    #[error("the image cannot be decoded: {0}")]
    Undecodable(String),
    /// It has too many pixels.
    #[error("the image has {width}×{height} pixels, and the limit is {} million", MAX_PIXELS / 1_000_000)]
    TooLarge {
        /// Its width.
        width: u32,
        /// Its height.
        height: u32,
    },
}

impl From<ImageError> for ReadError {
    fn from(error: ImageError) -> Self {
        match error {
            ImageError::IoError(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                Self::Truncated
            }
            // Some of the decoders' messages hold line breaks.
            error => Self::Undecodable(
                error
                    .to_string()
                    .split_whitespace()
                    .collect::<Vec<_>>()
                    .join(" "),
            ),
        }
    }
}

/// Whether a JPEG reaches its end marker. The decoder does not tell: it makes up the pixels that are missing.
fn jpeg_is_whole(mut bytes: &[u8]) -> bool {
    loop {
        bytes = match bytes {
            [] => return false,
            [0xff, 0xd9, ..] => return true,
            // A segment is skipped by its length, since a thumbnail inside it has an end marker too.
            [0xff, 0xc0..=0xcf | 0xda..=0xfe, high, low, ..] => {
                let length = usize::from(u16::from_be_bytes([*high, *low]));
                bytes.get(2 + length..).unwrap_or_default()
            }
            [_, rest @ ..] => rest,
        };
    }
}
