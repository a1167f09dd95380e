//! Writes a PNG file, whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use image::codecs::png::PngEncoder;
use image::{ImageError, ImageFormat, RgbImage};
use tempfile::NamedTempFile;

/// A place where a PNG can be written.
#[derive(Debug)]
pub struct Destination(Place);

#[derive(Debug)]
enum Place {
    /// A regular file, which is replaced in one step.
    File(PathBuf),
    /// A pipe or a device, which must stay what it is.
    Stream(File),
}

impl Destination {
    /// Checks that `path` can be written, and leaves it as it is.
    pub fn new(path: &Path) -> Result<Self, WriteError> {
        if ImageFormat::from_path(path).is_ok_and(|format| format != ImageFormat::Png) {
            return Err(WriteError::OtherFormat);
        }
        let path = match File::options().write(true).open(path) {
            Ok(file) if !file.metadata()?.is_file() => return Ok(Self(Place::Stream(file))),
            // A link keeps pointing at the file.
            Ok(_) => path.canonicalize()?,
            Err(error) if error.kind() == io::ErrorKind::NotFound => std::path::absolute(path)?,
            Err(error) => return Err(error.into()),
        };
        draft_beside(&path)?;
        Ok(Self(Place::File(path)))
    }

    /// Writes the picture. After an error, a file holds what it held before.
    pub fn write(self, picture: &RgbImage) -> Result<(), WriteError> {
        let mut png = Vec::new();
        picture.write_with_encoder(PngEncoder::new(&mut png))?;
        match self.0 {
            Place::Stream(mut stream) => stream.write_all(&png)?,
            Place::File(path) => {
                let mut draft = draft_beside(&path)?;
                draft.as_file_mut().write_all(&png)?;
                if let Ok(old) = fs::metadata(&path) {
                    draft.as_file().set_permissions(old.permissions())?;
                }
                draft.persist(path).map_err(io::Error::from)?;
            }
        }
        Ok(())
    }
}

/// Why a picture is not written.
#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    /// The file cannot be made or filled.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The file's extension is that of another image format.
    #[error("the output is a PNG, so give it a name that ends in .png")]
    OtherFormat,
    /// The encoder refuses the picture.
    #[error(transparent)]
    Encoding(#[from] ImageError),
}

/// A new file in the folder of `path`, with the usual permissions, that is removed unless it is kept.
fn draft_beside(path: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().make_in(path.parent().unwrap_or(path), |draft| {
        File::create_new(draft)
    })
}
