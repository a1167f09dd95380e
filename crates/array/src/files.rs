//! Elements on their way between a file and a device, a part at a time.

#[cfg(feature = "npy")]
mod npy;
#[cfg(feature = "safetensors")]
mod safetensors;

use std::io::{Cursor, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use lanework_client::{Device, Error, RawBuffer, Result};
use lanework_ir::Scalar;

#[cfg(feature = "safetensors")]
pub use self::safetensors::Safetensors;
use crate::disk::{self, unreadable, unwritable};
use crate::{Array, Dynamic};

/// The most bytes of elements that the host holds at once.
const PART: usize = 1 << 22;

trait Bytes: Read + Seek + Send {}

impl<B: Read + Seek + Send> Bytes for B {}

/// A file, or bytes in its place.
struct Source<'a> {
    path: Option<PathBuf>,
    len: u64,
    bytes: Mutex<Box<dyn Bytes + 'a>>,
}

/// Elements in row-major order, somewhere in a [`Source`].
struct Stored<'a> {
    start: u64,
    element: Scalar,
    shape: &'a [usize],
    is_big_endian: bool,
}

impl<'a> Source<'a> {
    fn open(path: &Path) -> Result<Self> {
        let failed = |error| unreadable(Some(path), &error);
        let file = disk::open(path).map_err(failed)?;
        Ok(Self {
            path: Some(path.into()),
            len: file.metadata().map_err(failed)?.len(),
            bytes: Mutex::new(Box::new(file)),
        })
    }

    fn of(bytes: &'a [u8]) -> Self {
        Self {
            path: None,
            len: bytes.len() as u64,
            bytes: Mutex::new(Box::new(Cursor::new(bytes))),
        }
    }

    fn error(&self, reason: impl Into<String>, remedy: &str) -> Error {
        Error::file(self.path.as_deref(), None, reason, remedy)
    }

    fn damaged(&self, reason: impl Into<String>) -> Error {
        self.error(reason, "check its format, or get a whole copy of it")
    }

    /// Checks that `what`, which is `len` bytes from `start` on, ends within the source.
    fn check_holds(&self, what: &str, start: u64, len: u128) -> Result<()> {
        match u128::from(start) + len {
            end if end <= self.len.into() => Ok(()),
            end => Err(self.damaged(format!(
                "it is cut short: {what} would end at byte {end}, but it has only {} bytes",
                self.len
            ))),
        }
    }

    fn fill(&self, start: u64, part: &mut [u8]) -> Result<()> {
        let mut bytes = self.bytes.lock().unwrap_or_else(PoisonError::into_inner);
        let read = (bytes.seek(SeekFrom::Start(start))).and_then(|_| bytes.read_exact(part));
        read.map_err(|error| unreadable(self.path.as_deref(), &error))
    }

    /// The header's bytes from `start` on. They are allocated only if the source has them, and there are at most `most`.
    fn header(&self, start: u64, len: u64, most: u64) -> Result<Vec<u8>> {
        self.check_holds("its header", start, len.into())?;
        if len > most {
            let reason = format!("its header has {len} bytes, but may have only {most}");
            return Err(self.damaged(reason));
        }
        let mut header = vec![0; len as usize];
        self.fill(start, &mut header)?;
        Ok(header)
    }

    fn check_element(&self, what: &str, expected: Option<Scalar>, found: Scalar) -> Result<()> {
        let Some(expected) = expected.filter(|&expected| expected != found) else {
            return Ok(());
        };
        let what = match &self.path {
            Some(path) => format!("{what} in {}", path.display()),
            None => what.into(),
        };
        Err(Error::wrong_element(what, expected, found))
    }

    /// Checks that an array can have the shape of `what`.
    fn check_shape(&self, what: &str, shape: &[usize]) -> Result<()> {
        crate::axes::count(shape).map(drop).map_err(|_| {
            let reason = format!("{what} has the shape {shape:?}, which no array can have");
            self.error(reason, "save it with fewer or shorter axes")
        })
    }

    fn upload(&self, device: &Device, stored: &Stored<'_>) -> Result<RawBuffer> {
        let mut buffer = device.unwritten_raw(stored.element, stored.shape)?;
        let size = stored.element.bytes();
        let len = buffer.len() * size;
        let mut part = vec![0; len.min(PART)];
        for done in (0..len).step_by(PART) {
            let part = &mut part[..PART.min(len - done)];
            self.fill(stored.start + done as u64, part)?;
            convert(part, stored.element, stored.is_big_endian);
            buffer.write_bytes_at(done / size, part)?;
        }
        Ok(buffer)
    }
}

/// Writes a header, and then each array's elements in row-major order, little-endian.
fn write(
    to: &mut dyn Write,
    path: Option<&Path>,
    header: &[u8],
    arrays: &[&Array<Dynamic>],
) -> Result<()> {
    let failed = |error| unwritable(path, &error);
    to.write_all(header).map_err(failed)?;
    for array in arrays {
        let flat = array.node()?.flattened()?;
        let step = PART / flat.element().bytes();
        for start in (0..flat.len()).step_by(step) {
            let mut part = flat.read_bytes(start..flat.len().min(start + step))?;
            convert(&mut part, flat.element(), false);
            to.write_all(&part).map_err(failed)?;
        }
    }
    Ok(())
}

fn to_file(path: &Path, header: &[u8], arrays: &[&Array<Dynamic>]) -> Result<()> {
    disk::replace(path, &|file| write(file, Some(path), header, arrays))
}

fn to_bytes(header: &[u8], arrays: &[&Array<Dynamic>]) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    write(&mut bytes, None, header, arrays)?;
    Ok(bytes)
}

/// Between a file's byte order and the host's, either way. Any `bool` but 0 becomes 1.
fn convert(bytes: &mut [u8], element: Scalar, is_big_endian: bool) {
    if element == Scalar::Bool {
        (bytes.iter_mut()).for_each(|byte| *byte = (*byte != 0).into());
    } else if is_big_endian != cfg!(target_endian = "big") {
        (bytes.chunks_exact_mut(element.bytes())).for_each(<[u8]>::reverse);
    }
}
