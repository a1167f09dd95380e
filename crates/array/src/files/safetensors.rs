//! `.safetensors` files.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::ops::Range;
use std::path::Path;

use lanework_client::{Device, Error, Result};
use lanework_ir::Scalar;
use safetensors::tensor::{Dtype, Metadata, TensorInfo};

use super::{Source, Stored};
use crate::{Array, Dynamic, Kind};

/// The bytes that give the header's length, and the longest header that the format allows.
const PREFIX: u64 = 8;
const MOST_HEADER: u64 = 100_000_000;

/// The name in the header that is no tensor's.
const METADATA: &str = "__metadata__";

const TYPES: [(Dtype, Scalar); 13] = [
    (Dtype::BOOL, Scalar::Bool),
    (Dtype::I8, Scalar::I8),
    (Dtype::I16, Scalar::I16),
    (Dtype::I32, Scalar::I32),
    (Dtype::I64, Scalar::I64),
    (Dtype::U8, Scalar::U8),
    (Dtype::U16, Scalar::U16),
    (Dtype::U32, Scalar::U32),
    (Dtype::U64, Scalar::U64),
    (Dtype::F16, Scalar::F16),
    (Dtype::BF16, Scalar::BF16),
    (Dtype::F32, Scalar::F32),
    (Dtype::F64, Scalar::F64),
];

/// An open `.safetensors` file, whose header has been checked against its length. A tensor is read when it is asked for.
///
/// ```
/// # mod lanework { pub use lanework_array as array; }
/// use lanework::array::{Array, Safetensors};
///
/// # let device = lanework_client::Device::new(lanework_check::runtime()?);
/// let bias = Array::upload(&device, 2, &[0.5_f32, 1.5])?;
/// let bytes = Safetensors::to_bytes([("bias", &bias)], &[])?;
/// let file = Safetensors::from_bytes(&bytes)?;
/// assert_eq!(file.read::<f32>(&device, "bias")?.to_vec()?, [0.5, 1.5]);
/// # Ok::<(), lanework_client::Error>(())
/// ```
pub struct Safetensors<'a> {
    source: Source<'a>,
    /// Where the tensors' offsets count from.
    start: u64,
    tensors: BTreeMap<String, TensorInfo>,
    metadata: BTreeMap<String, String>,
}

impl<'a> Safetensors<'a> {
    /// Opens a file, and reads its header.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::new(Source::open(path.as_ref())?)
    }

    /// [`Safetensors::open`], for a file's bytes.
    pub fn from_bytes(bytes: &'a [u8]) -> Result<Self> {
        Self::new(Source::of(bytes))
    }

    /// The names of the tensors, sorted.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.tensors.keys().map(String::as_str)
    }

    /// The shape of a tensor, if the file has it.
    pub fn shape(&self, name: &str) -> Option<&[usize]> {
        Some(&self.tensors.get(name)?.shape)
    }

    /// The free text in the header.
    pub fn metadata(&self) -> &BTreeMap<String, String> {
        &self.metadata
    }

    /// Copies a tensor to a device. Its elements must be `T`s, unless that is [`Dynamic`].
    pub fn read<T: Kind>(&self, device: &Device, name: &str) -> Result<Array<T>> {
        let stored = self.find(name, T::FIXED)?;
        self.source.upload(device, &stored).map(Array::of)
    }

    /// [`Safetensors::read`], for a range along the first axis. A tensor may be larger than any buffer of a GPU.
    pub fn read_rows<T: Kind>(
        &self,
        device: &Device,
        name: &str,
        rows: Range<usize>,
    ) -> Result<Array<T>> {
        let whole = self.find(name, T::FIXED)?;
        let row = match whole.shape {
            [len, row @ ..] if rows.start <= rows.end && rows.end <= *len => row,
            shape => {
                let reason = format!("the tensor `{name}` of shape {shape:?} has no rows {rows:?}");
                return Err(self.source.error(reason, "keep within its first axis"));
            }
        };
        let skipped = rows.start * row.iter().product::<usize>() * whole.element.bytes();
        let part = Stored {
            start: whole.start + skipped as u64,
            shape: &[&[rows.len()], row].concat(),
            ..whole
        };
        self.source.upload(device, &part).map(Array::of)
    }

    /// Copies every tensor to a device. One whose type or shape no array on it can have becomes an array that holds the error.
    pub fn read_all(&self, device: &Device) -> Result<BTreeMap<String, Array<Dynamic>>> {
        let read = |name| {
            let stored = match self.find(name, None) {
                Ok(stored) => stored,
                Err(error) => return Ok(Array::new(Err(error))),
            };
            match self.source.upload(device, &stored) {
                Err(error @ (Error::Unsupported { .. } | Error::AllocationTooLarge { .. })) => {
                    Ok(Array::new(Err(error)))
                }
                buffer => buffer.map(Array::of),
            }
        };
        (self.names().map(|name| Ok((name.into(), read(name)?)))).collect()
    }

    /// Writes named arrays, and pairs of free text, to a file. If that fails, any file at the path stays as it was.
    pub fn write<'t, T: Kind>(
        path: impl AsRef<Path>,
        tensors: impl IntoIterator<Item = (impl AsRef<str>, &'t Array<T>)>,
        metadata: &[(&str, &str)],
    ) -> Result<()> {
        let (header, arrays) = lay_out(named(tensors), metadata)?;
        super::to_file(path.as_ref(), &header, &arrays)
    }

    /// The bytes that [`Safetensors::write`] would write.
    pub fn to_bytes<'t, T: Kind>(
        tensors: impl IntoIterator<Item = (impl AsRef<str>, &'t Array<T>)>,
        metadata: &[(&str, &str)],
    ) -> Result<Vec<u8>> {
        let (header, arrays) = lay_out(named(tensors), metadata)?;
        super::to_bytes(&header, &arrays)
    }

    fn new(source: Source<'a>) -> Result<Self> {
        let prefix = source.header(0, PREFIX, PREFIX)?;
        let len = u64::from_le_bytes(std::array::from_fn(|index| prefix[index]));
        let start = len.saturating_add(PREFIX);
        if len > 0 && source.header(PREFIX, 1, 1)? != b"{" {
            return Err(source.damaged("it is no safetensors file"));
        }
        let header = source.header(PREFIX, len, MOST_HEADER)?;
        let header: Metadata = serde_json::from_slice(&header)
            .map_err(|error| source.damaged(format!("its header is not valid: {error}")))?;
        source.check_holds("its tensors", start, header.data_len() as u128)?;
        let extra = source.len - start - header.data_len() as u64;
        if extra > 0 {
            return Err(source.damaged(format!("it has {extra} bytes after its last tensor")));
        }
        let tensors = header.tensors().into_iter();
        Ok(Self {
            source,
            start,
            tensors: tensors.map(|(name, info)| (name, info.clone())).collect(),
            metadata: header.metadata().clone().into_iter().flatten().collect(),
        })
    }

    fn find(&self, name: &str, expected: Option<Scalar>) -> Result<Stored<'_>> {
        let (source, what) = (&self.source, format!("the tensor `{name}`"));
        let Some(info) = self.tensors.get(name) else {
            let reason = format!("it has no tensor `{name}`");
            return Err(source.error(reason, "`names` lists those that it has"));
        };
        let Some(&(_, element)) = TYPES.iter().find(|(dtype, _)| *dtype == info.dtype) else {
            let reason = format!("{what} holds {}, which no array can", info.dtype);
            return Err(source.error(reason, "save it with another type"));
        };
        source.check_element(&what, expected, element)?;
        source.check_shape(&what, &info.shape)?;
        Ok(Stored {
            start: self.start + info.data_offsets.0 as u64,
            element,
            shape: &info.shape,
            is_big_endian: false,
        })
    }
}

impl fmt::Debug for Safetensors<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let describe = |info: &TensorInfo| format!("{} {:?}", info.dtype, info.shape);
        let tensors = (self.tensors.iter()).map(|(name, info)| (name, describe(info)));
        f.debug_map().entries(tensors).finish()
    }
}

fn named<'t, T: Kind>(
    tensors: impl IntoIterator<Item = (impl AsRef<str>, &'t Array<T>)>,
) -> Vec<(String, &'t Array<Dynamic>)> {
    (tensors.into_iter())
        .map(|(name, array)| (name.as_ref().into(), array.dynamic()))
        .collect()
}

/// The header, and the arrays in the order in which they follow it: the widest elements first, so that all are aligned.
fn lay_out<'t>(
    mut tensors: Vec<(String, &'t Array<Dynamic>)>,
    metadata: &[(&str, &str)],
) -> Result<(Vec<u8>, Vec<&'t Array<Dynamic>>)> {
    let refused = |reason, remedy| Error::operation("a safetensors file", reason, remedy);
    let width = |array: &Array<Dynamic>| array.element().map_or(0, Scalar::bytes);
    tensors.sort_by(|a, b| width(b.1).cmp(&width(a.1)).then(a.0.cmp(&b.0)));
    let (mut names, mut infos, mut end) = (BTreeSet::from([METADATA]), Vec::new(), 0);
    for (name, array) in &tensors {
        if !names.insert(name) {
            let reason = format!("the name `{name}` is taken");
            return Err(refused(reason, "give each tensor a name of its own"));
        }
        let (element, start) = (array.element()?, end);
        let known = TYPES.iter().find(|(_, scalar)| *scalar == element);
        end += array.len()? * element.bytes();
        let info = TensorInfo {
            dtype: known.expect("the format has every scalar type").0,
            shape: array.shape()?.into(),
            data_offsets: (start, end),
        };
        infos.push((name.clone(), info));
    }
    let text = (metadata.iter()).map(|&(key, value)| (key.into(), value.into()));
    let text = Some(HashMap::from_iter(text)).filter(|text| !text.is_empty());
    let too_large = |reason| refused(reason, "write several files");
    let header = Metadata::new(text, infos).map_err(|error| too_large(error.to_string()))?;
    let mut header = serde_json::to_vec(&header).map_err(|error| too_large(error.to_string()))?;
    header.resize(header.len().next_multiple_of(PREFIX as usize), b' ');
    let len = header.len() as u64;
    if len > MOST_HEADER {
        return Err(too_large(format!("its header would have {len} bytes")));
    }
    let arrays = tensors.iter().map(|&(_, array)| array).collect();
    Ok(([&len.to_le_bytes()[..], &header].concat(), arrays))
}
