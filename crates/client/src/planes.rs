//! How a buffer holds structs, enums, tuples and arrays: as a *plane* for each scalar of the type.
//!
//! A plane has that scalar of every element, so neighbouring items read a field as one vector. Planes of one
//! [`word`] share an allocation, whose first axis counts them. So a buffer is a few arguments of a launch, however
//! many fields there are.

use std::ops::Range;
use std::sync::Arc;

use lanework_ir::{Const, Op, Scalar, eval};

use crate::data::Fetch;
use crate::geometry::Axes;
use crate::runtime::block_on;
use crate::{Data, Device, Kind, RawBuffer, Result};

/// The types that planes have, in the order of a buffer's allocations.
const WORDS: [Scalar; 5] = [
    Scalar::U32,
    Scalar::U8,
    Scalar::U16,
    Scalar::U64,
    Scalar::F64,
];

/// The type of the plane that holds a scalar's bits. A device can have `f64` and no `u64`.
pub fn word(scalar: Scalar) -> Scalar {
    match scalar.bytes() {
        1 => Scalar::U8,
        2 => Scalar::U16,
        4 => Scalar::U32,
        _ if scalar.is_float() => Scalar::F64,
        _ => Scalar::U64,
    }
}

/// The word of each allocation, for a type with these scalars. A type without any has one all the same, for its shape.
pub fn words(scalars: &[Scalar]) -> impl Iterator<Item = Scalar> {
    WORDS.into_iter().filter(move |&candidate| {
        scalars.iter().any(|&scalar| word(scalar) == candidate)
            || scalars.is_empty() && candidate == WORDS[0]
    })
}

/// Where each scalar of a type is.
#[derive(Debug)]
pub(crate) struct Planes {
    /// The type, or the one that it was converted from. It names the scalars.
    kind: fn() -> Kind,
    scalars: Vec<Scalar>,
    /// The allocation and the plane of each scalar.
    places: Vec<(usize, usize)>,
    /// The word and the number of planes of each allocation.
    allocations: Vec<(Scalar, usize)>,
}

/// The bytes of some elements, for each allocation.
type Bytes = Vec<Vec<u8>>;

impl Planes {
    pub(crate) fn of<T: Data>() -> Self {
        let mut scalars = Vec::new();
        T::put_zeros(&mut |zero| scalars.push(zero.scalar()));
        Self::new(T::kind, scalars)
    }

    fn new(kind: fn() -> Kind, scalars: Vec<Scalar>) -> Self {
        let mut allocations: Vec<_> = words(&scalars).map(|word| (word, 0)).collect();
        let place = |&scalar: &Scalar| {
            let at = (allocations.iter().position(|&(own, _)| own == word(scalar)))
                .expect("each scalar's word has an allocation");
            allocations[at].1 += 1;
            (at, allocations[at].1 - 1)
        };
        let places = scalars.iter().map(place).collect();
        allocations[0].1 = allocations[0].1.max(1);
        Self {
            kind,
            scalars,
            places,
            allocations,
        }
    }

    /// Makes the allocations for elements in a shape.
    pub(crate) fn allocate(
        self: &Arc<Self>,
        device: &Device,
        shape: &[usize],
        make: fn(&Device, Scalar, &[usize]) -> Result<RawBuffer>,
    ) -> Result<Vec<RawBuffer>> {
        (self.scalars.iter()).try_for_each(|&scalar| device.info().check_element(scalar))?;
        (self.allocations.iter())
            .map(|&(word, planes)| make(device, word, &[&[planes], shape].concat()))
            .map(|part| part.map(|part| self.adopt(part)))
            .collect()
    }

    /// Lets a new allocation know what its planes are.
    fn adopt(self: &Arc<Self>, part: RawBuffer) -> RawBuffer {
        part.allocation.planes.get_or_init(|| self.clone());
        part
    }

    pub(crate) fn fill<T: Data>(&self, parts: &mut [RawBuffer], value: &T) -> Result<()> {
        let mut bits = vec![Vec::new(); parts.len()];
        let mut places = self.places.iter();
        T::put(value, &mut |scalar| {
            if let Some(&(part, _)) = places.next() {
                bits[part].push(scalar.bits());
            }
        });
        for (part, bits) in parts.iter_mut().zip(bits) {
            // A fill of all the planes at once ends the error of a spoiled allocation.
            let (word, first) = (part.element(), bits.first().copied().unwrap_or(0));
            part.fill(Const::from_bits(word, first))?;
            for (plane, &bits) in bits.iter().enumerate().filter(|&(_, &bits)| bits != first) {
                (part.slice(0, plane..=plane)?).fill(Const::from_bits(word, bits))?;
            }
        }
        Ok(())
    }

    /// Replaces the elements from `start` on.
    pub(crate) fn write<T: Data>(
        &self,
        parts: &[RawBuffer],
        start: usize,
        data: &[T],
    ) -> Result<()> {
        let mut rest = data;
        for mut block in blocks(parts, start..start.saturating_add(data.len()))? {
            let values;
            (values, rest) = rest.split_at(elements(&block));
            let mut bytes = self.blank(values.len());
            for (index, value) in values.iter().enumerate() {
                let mut scalar = 0;
                T::put(value, &mut |value| {
                    self.set(&mut bytes, scalar, index, values.len(), value.bits());
                    scalar += 1;
                });
            }
            write_all(&mut block, &bytes)?;
        }
        Ok(())
    }

    /// Starts to read a range of the elements.
    pub(crate) fn fetch<T: Data>(
        self: Arc<Self>,
        parts: &[RawBuffer],
        range: Range<usize>,
    ) -> Fetch<T> {
        let start = |block: &Vec<RawBuffer>| {
            let reads: Vec<_> = block.iter().map(RawBuffer::fetch::<u8>).collect();
            (elements(block), reads)
        };
        let started = blocks(parts, range).map(|all| all.iter().map(start).collect::<Vec<_>>());
        Box::pin(async move {
            let mut values = Vec::new();
            for (count, reads) in started? {
                let mut bytes = Bytes::new();
                for read in reads {
                    bytes.push(read.await?);
                }
                values.extend((0..count).map(|index| {
                    let mut scalars = 0..;
                    T::take(&mut || {
                        (scalars.next()).map_or(0, |at| self.get(&bytes, at, index, count))
                    })
                }));
            }
            Ok(values)
        })
    }

    /// A row-major copy on a device, whose floats have these types in order.
    pub(crate) fn copy_to(
        self: &Arc<Self>,
        parts: &[RawBuffer],
        device: &Device,
        floats: Vec<Scalar>,
    ) -> Result<(Arc<Self>, Vec<RawBuffer>)> {
        let mut floats = floats.into_iter();
        let scalars = self.scalars.iter().map(|&old| match old.is_float() {
            true => floats.next().unwrap_or(old),
            false => old,
        });
        let new = Arc::new(Self::new(self.kind, scalars.collect()));
        if new.scalars == self.scalars {
            (self.scalars.iter()).try_for_each(|&scalar| device.info().check_element(scalar))?;
            let copies = parts
                .iter()
                .map(|part| Ok(self.adopt(part.copy_to(device, None)?)));
            return Ok((self.clone(), copies.collect::<Result<_>>()?));
        }
        let mut copies = new.allocate(device, &parts[0].shape()[1..], Device::zeros_raw)?;
        let old = parts.iter().map(|part| block_on(part.fetch()));
        let (old, count) = (old.collect::<Result<Bytes>>()?, elements(parts));
        let mut bytes = new.blank(count);
        for (at, (&from, &to)) in self.scalars.iter().zip(&new.scalars).enumerate() {
            for index in 0..count {
                let mut value = Const::from_bits(from, self.get(&old, at, index, count));
                if from != to {
                    value = eval(Op::Cast, &[value], to).expect("any float casts to any other");
                }
                new.set(&mut bytes, at, index, count, value.bits());
            }
        }
        write_all(&mut copies, &bytes)?;
        Ok((new, copies))
    }

    fn blank(&self, count: usize) -> Bytes {
        let allocations = self.allocations.iter();
        (allocations.map(|&(word, planes)| vec![0; planes * count * word.bytes()])).collect()
    }

    /// Where a scalar of the element at `index` is, among `count`.
    #[inline]
    fn locate(&self, scalar: usize, index: usize, count: usize) -> (usize, Range<usize>) {
        let ((part, plane), size) = (self.places[scalar], self.scalars[scalar].bytes());
        let start = (plane * count + index) * size;
        (part, start..start + size)
    }

    #[inline]
    fn set(&self, bytes: &mut Bytes, scalar: usize, index: usize, count: usize, bits: u64) {
        let (part, range) = self.locate(scalar, index, count);
        store_bits(&mut bytes[part][range], bits);
    }

    #[inline]
    fn get(&self, bytes: &Bytes, scalar: usize, index: usize, count: usize) -> u64 {
        let (part, range) = self.locate(scalar, index, count);
        let from = &bytes[part][range];
        match from.len() {
            1 => from[0].into(),
            2 => bytemuck::pod_read_unaligned::<u16>(from).into(),
            4 => bytemuck::pod_read_unaligned::<u32>(from).into(),
            _ => bytemuck::pod_read_unaligned(from),
        }
    }
}

impl RawBuffer {
    /// If the first axis counts planes, the path from an element to the scalar of each, such as `.position[2]`.
    #[doc(hidden)]
    pub fn fields(&self) -> Option<Vec<String>> {
        let (planes, mut all) = (self.allocation.planes.get()?, Vec::new());
        add_paths(&(planes.kind)(), "", &mut all);
        let own =
            (planes.scalars.iter().zip(all)).filter(|&(&scalar, _)| word(scalar) == self.element);
        Some(own.map(|(_, path)| path).collect())
    }
}

/// Adds the path to each scalar of a type, in order. An enum's own path stands for its variant's index.
fn add_paths(kind: &Kind, path: &str, all: &mut Vec<String>) {
    let mut part = |kind: &Kind, step: String| add_paths(kind, &format!("{path}{step}"), all);
    match kind {
        Kind::Scalar(_) => all.push(path.into()),
        Kind::Tuple(parts) => {
            (parts.iter().zip(0..)).for_each(|(kind, at)| part(kind, format!(".{at}")))
        }
        Kind::Array(element, length) => {
            (0..*length).for_each(|at| part(element, format!("[{at}]")))
        }
        Kind::Struct(record) => {
            (record.fields.iter()).for_each(|(name, kind)| part(kind, format!(".{name}")))
        }
        Kind::Enum(variants) => {
            part(&Kind::Scalar(Scalar::U32), String::new());
            for (_, variant) in variants {
                for (name, kind) in &variant.fields {
                    part(kind, format!(".{}.{name}", variant.name));
                }
            }
        }
    }
}

/// Stores as many of the low bits as fit, in the host's byte order.
#[inline]
pub(crate) fn store_bits(to: &mut [u8], bits: u64) {
    match to.len() {
        1 => to[0] = bits as u8,
        2 => to.copy_from_slice(&(bits as u16).to_ne_bytes()),
        4 => to.copy_from_slice(&(bits as u32).to_ne_bytes()),
        _ => to.copy_from_slice(&bits.to_ne_bytes()),
    }
}

fn elements(parts: &[RawBuffer]) -> usize {
    parts[0].shape()[1..].iter().product()
}

fn write_all(parts: &mut [RawBuffer], bytes: &Bytes) -> Result<()> {
    (parts.iter_mut().zip(bytes)).try_for_each(|(part, bytes)| part.write_bytes(bytes))
}

/// Views of every plane that together show a range of the elements, in order.
fn blocks(parts: &[RawBuffer], range: Range<usize>) -> Result<Vec<Vec<RawBuffer>>> {
    // All the allocations are viewed alike, so the first plane tells the geometry of each.
    let first = parts[0].slice(0, ..1)?;
    first.check_range(&range)?;
    let blocks = match range.len() {
        0 => vec![first.slice(0, ..0)?],
        all if all == first.len() => vec![first],
        _ => first.blocks(range)?,
    };
    let with_planes = |block: &RawBuffer, part: &RawBuffer| {
        let shape: Axes<_> = [&part.shape()[..1], block.shape()].concat().into();
        let strides: Axes<_> = [&part.strides()[..1], block.strides()].concat().into();
        part.view(&shape, &strides, block.offset())
    };
    (blocks.iter())
        .map(|block| parts.iter().map(|part| with_planes(block, part)).collect())
        .collect()
}
