//! NumPy's `.npy` files.

use std::path::Path;

use lanework_client::{Device, RawBuffer, Result};
use lanework_ir::Scalar;
use npyz::{DType, Endianness, NpyHeader, Order, WriteOptions, WriterBuilder};

use super::{Source, Stored};
use crate::disk::unwritable;
use crate::kind::unfit;
use crate::{Array, Dynamic, Kind};

const MAGIC: &[u8] = b"\x93NUMPY";

/// The longest header that is read. One for an array of numbers has about a hundred bytes.
const MOST_HEADER: u64 = u16::MAX as u64;

/// NumPy's names for types, without the byte order.
const TYPES: [(&str, Scalar); 12] = [
    ("b1", Scalar::Bool),
    ("i1", Scalar::I8),
    ("i2", Scalar::I16),
    ("i4", Scalar::I32),
    ("i8", Scalar::I64),
    ("u1", Scalar::U8),
    ("u2", Scalar::U16),
    ("u4", Scalar::U32),
    ("u8", Scalar::U64),
    ("f2", Scalar::F16),
    ("f4", Scalar::F32),
    ("f8", Scalar::F64),
];

/// NumPy's `.npy` files.
impl<T: Kind> Array<T> {
    /// Copies a file's array to a device. Its elements must be `T`s, unless that is [`Dynamic`].
    pub fn read_npy(device: &Device, path: impl AsRef<Path>) -> Result<Self> {
        read(&Source::open(path.as_ref())?, device, T::FIXED).map(Self::of)
    }

    /// [`Array::read_npy`], for a file's bytes.
    pub fn from_npy_bytes(device: &Device, bytes: &[u8]) -> Result<Self> {
        read(&Source::of(bytes), device, T::FIXED).map(Self::of)
    }

    /// Writes a file. If that fails, any file at the path stays as it was.
    pub fn write_npy(&self, path: impl AsRef<Path>) -> Result<()> {
        let array = self.dynamic();
        super::to_file(path.as_ref(), &header_of(array)?, &[array])
    }

    /// The bytes that [`Array::write_npy`] would write.
    ///
    /// ```
    /// # mod lanework { pub use lanework_array as array; }
    /// use lanework::array::Array;
    ///
    /// # let device = lanework_client::Device::new(lanework_check::runtime()?);
    /// let bytes = Array::upload(&device, [1, 2], &[1.5_f32, 2.5])?.to_npy_bytes()?;
    /// assert_eq!(Array::<f32>::from_npy_bytes(&device, &bytes)?.shape()?, [1, 2]);
    /// # Ok::<(), lanework_client::Error>(())
    /// ```
    pub fn to_npy_bytes(&self) -> Result<Vec<u8>> {
        super::to_bytes(&header_of(self.dynamic())?, &[self.dynamic()])
    }
}

fn read(source: &Source<'_>, device: &Device, expected: Option<Scalar>) -> Result<RawBuffer> {
    let (header, start) = read_header(source)?;
    let lacking = || {
        let reason = format!("it holds {}, which no array can", header.dtype().descr());
        source.error(reason, "save it with a plain type of number")
    };
    let DType::Plain(dtype) = header.dtype() else {
        return Err(lacking());
    };
    let name = format!("{}{}", dtype.type_char(), dtype.size_field());
    let &(_, element) = (TYPES.iter().find(|(known, _)| *known == name)).ok_or_else(lacking)?;
    let bytes = u128::from(header.len()) * element.bytes() as u128;
    source.check_holds("its elements", start, bytes)?;
    source.check_element("the array", expected, element)?;

    let length = |&length| usize::try_from(length).unwrap_or(usize::MAX);
    let mut shape = Vec::from_iter(header.shape().iter().map(length));
    source.check_shape("its array", &shape)?;
    let mut axes = Vec::from_iter(0..shape.len());
    if header.order() == Order::Fortran {
        shape.reverse();
        axes.reverse();
    }
    let stored = Stored {
        start,
        element,
        shape: &shape,
        is_big_endian: dtype.endianness() == Endianness::Big,
    };
    source.upload(device, &stored)?.permute(&axes)
}

/// The header, and where the elements start.
fn read_header(source: &Source<'_>) -> Result<(NpyHeader, u64)> {
    let seen = source.len.min(MAGIC.len() as u64);
    if !MAGIC.starts_with(&source.header(0, seen, seen)?) {
        return Err(source.damaged("it is no `.npy` file"));
    }
    let width = match source.header(6, 2, 2)?[..] {
        [1, 0] => 2,
        [2 | 3, 0] => 4,
        ref version => {
            let reason = format!("it has version {}.{} of the format", version[0], version[1]);
            return Err(source.error(reason, "save it with version 1, 2 or 3"));
        }
    };
    let mut bytes = source.header(0, 8 + width, 8 + width)?;
    let len = (bytes[8..].iter().rev()).fold(0, |len, &byte| len << 8 | u64::from(byte));
    let mut text = source.header(8 + width, len, MOST_HEADER)?;
    check_text(source, &mut text)?;
    bytes.extend(text);
    match NpyHeader::from_reader(&bytes[..]) {
        Ok(header) => Ok((header, bytes.len() as u64)),
        Err(error) => Err(source.damaged(format!("its header is not valid: {error}"))),
    }
}

/// Refuses what the header's parser does not: nested brackets take it exponential time, and it multiplies lengths unchecked.
fn check_text(source: &Source<'_>, text: &mut [u8]) -> Result<()> {
    if text.contains(&b'[') {
        let reason = "it holds records or times, which no array can";
        return Err(source.error(reason, "save it with a plain type of number"));
    }
    let invalid = || source.damaged("its header is not valid: it must give one shape");
    if !(text.iter().filter(|byte| b"{()}".contains(byte))).eq(b"{()}") {
        return Err(invalid());
    }
    let shape = text.split_mut(|byte| b"()".contains(byte)).nth(1);
    let shape = shape.ok_or_else(invalid)?;
    // Python 2 wrote `3L`.
    (shape.iter_mut().filter(|byte| **byte == b'L')).for_each(|byte| *byte = b' ');
    let shape = String::from_utf8_lossy(shape);
    let mut count = Some(1_u64);
    for length in shape.split(',').map(str::trim).filter(|x| !x.is_empty()) {
        if !length.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(invalid());
        }
        count = count.and_then(|count| count.checked_mul(length.parse::<u64>().ok()?.max(1)));
    }
    let overflows = || source.damaged(format!("its shape ({shape}) overflows 64 bits"));
    count.map(drop).ok_or_else(overflows)
}

fn header_of(array: &Array<Dynamic>) -> Result<Vec<u8>> {
    let element = array.element()?;
    let known = TYPES.iter().find(|(_, scalar)| *scalar == element);
    let (name, _) = known.ok_or_else(|| unfit("write_npy", element))?;
    let order = if element.bytes() == 1 { '|' } else { '<' };
    let dtype = (format!("{order}{name}").parse()).expect("the names are NumPy's");
    let shape = Vec::from_iter(array.shape()?.iter().map(|&length| length as u64));
    let options = WriteOptions::new_header_only().dtype(DType::Plain(dtype));
    let header = options.shape(&shape).writer(Vec::new()).write_header_only();
    header.map_err(|error| unwritable(None, &error))
}
