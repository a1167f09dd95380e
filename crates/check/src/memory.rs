//! The memories of a launch.

use std::ops::Range;

use lanework_client::RawBuffer;
use lanework_ir::{Kernel, Memory, Scalar, Space};

use crate::failure::{Failure, Mistake};
use crate::program::Place;
use crate::races::{Clock, Deed, Shadow};
use crate::written::Written;

/// The whole allocation of a buffer.
pub(crate) enum Bytes<'a> {
    Read(&'a [u8]),
    Write(&'a mut [u8]),
}

/// Every memory of a kernel. Each access to an element goes through here.
pub(crate) struct Memories<'a> {
    all: Vec<Bound<'a>>,
    /// The shared arrays of the group at hand.
    pub(crate) shared: Vec<u8>,
    /// The private arrays of the item at hand.
    pub(crate) private: Vec<u8>,
    pub(crate) clock: Clock,
}

struct Bound<'a> {
    home: Home<'a>,
    /// The byte of its home where its first element is.
    start: usize,
    element: Scalar,
    /// The length and the stride of each axis.
    axes: Vec<(u64, i64)>,
    /// The offsets from its lowest element to its highest.
    span: Range<i64>,
    /// What has been done to its elements, if races are looked for and it might have one.
    shadow: Option<Box<Shadow>>,
    /// Which bytes of its allocation are written, if some might not be.
    written: Option<&'a Written>,
    buffer: Option<&'a RawBuffer>,
}

enum Home<'a> {
    Buffer(Bytes<'a>),
    Shared,
    Private,
}

/// An element that exists.
#[derive(Clone, Copy)]
pub(crate) struct Element {
    memory: Memory,
    offset: i64,
}

impl<'a> Memories<'a> {
    /// The arrays of a kernel. Its buffers are empty until they are bound.
    pub(crate) fn new(kernel: &Kernel, clock: Clock) -> Self {
        let (mut shared, mut private) = (0, 0);
        let all = kernel.memories().map(|(_, data)| {
            let take = |used: &mut usize| std::mem::replace(used, *used + data.bytes() as usize);
            let (home, start) = match data.space {
                Space::Shared => (Home::Shared, take(&mut shared)),
                Space::Private => (Home::Private, take(&mut private)),
                _ => (Home::Buffer(Bytes::Read(&[])), 0),
            };
            let stride = |axis: usize| data.shape[axis + 1..].iter().product::<u64>() as i64;
            let axes: Vec<_> = data
                .shape
                .iter()
                .enumerate()
                .map(|(axis, &length)| (length, stride(axis)))
                .collect();
            Bound {
                home,
                start,
                element: data.element,
                span: span(&axes),
                axes,
                shadow: None,
                written: None,
                buffer: None,
            }
        });
        Self {
            all: all.collect(),
            shared: vec![0; shared],
            private: vec![0; private],
            clock,
        }
    }

    /// Starts to look for races, given what the kernel does to each memory.
    pub(crate) fn find_races(&mut self, deeds: &[Vec<Deed>]) {
        for (bound, deeds) in self.all.iter_mut().zip(deeds) {
            bound.shadow = match bound.home {
                Home::Buffer(_) => Shadow::new(deeds, false),
                Home::Shared => Shadow::new(deeds, true),
                Home::Private => None,
            };
        }
    }

    pub(crate) fn finds_races(&self) -> bool {
        self.all.iter().any(|bound| bound.shadow.is_some())
    }

    pub(crate) fn bind(
        &mut self,
        memory: Memory,
        buffer: &'a RawBuffer,
        bytes: Bytes<'a>,
        written: Option<&'a Written>,
    ) {
        let bound = &mut self.all[memory.as_u32() as usize];
        let axes = buffer.shape().iter().zip(buffer.strides());
        bound.axes = axes
            .map(|(&length, &stride)| (length as u64, stride as i64))
            .collect();
        bound.span = span(&bound.axes);
        bound.start = buffer.offset().wrapping_mul(buffer.element().bytes());
        bound.home = Home::Buffer(bytes);
        bound.written = written;
        bound.buffer = Some(buffer);
    }

    /// The field that each index of the first axis stands for, in a buffer of structs or the like.
    pub(crate) fn fields(&self, memory: Memory) -> Option<Vec<String>> {
        self.all[memory.as_u32() as usize].buffer?.fields()
    }

    /// The length and the stride of an axis.
    pub(crate) fn axis(&self, memory: Memory, axis: u8) -> (u64, i64) {
        self.all[memory.as_u32() as usize].axes[usize::from(axis)]
    }

    pub(crate) fn element_type(&self, memory: Memory) -> Scalar {
        self.all[memory.as_u32() as usize].element
    }

    /// The element at a place, unless it is masked off.
    #[inline(always)]
    pub(crate) fn find(
        &self,
        memory: Memory,
        place: &Place,
        registers: &[u64],
    ) -> Result<Option<Element>, Failure> {
        let bound = &self.all[memory.as_u32() as usize];
        let mut offset = 0_i64;
        match *place {
            Place::Indices(ref indices) => {
                for (axis, (&index, &(length, stride))) in
                    indices.iter().zip(&bound.axes).enumerate()
                {
                    let index = registers[index as usize];
                    if index >= length {
                        return Err(Failure::OutOfBounds {
                            memory,
                            axis,
                            index,
                            length,
                        });
                    }
                    // A view with an empty axis further on may have any strides.
                    offset = offset.wrapping_add(stride.wrapping_mul(index as i64));
                }
            }
            Place::Offset { mask, .. } if registers[mask as usize] == 0 => return Ok(None),
            Place::Offset { base, lane, .. } => {
                offset = registers[base as usize].wrapping_add(registers[lane as usize]) as i64;
                if !bound.span.contains(&offset) {
                    return Err(Failure::Stray { memory, offset });
                }
            }
        }
        Ok(Some(Element { memory, offset }))
    }

    /// Checks a touch that a step is about to make, which `reads` if what the element holds matters.
    #[inline(always)]
    pub(crate) fn observe(
        &mut self,
        Element { memory, offset }: Element,
        deed: Deed,
        reads: bool,
        step: usize,
    ) -> Result<(), Failure> {
        let bound = &mut self.all[memory.as_u32() as usize];
        if let Some(shadow) = &mut bound.shadow {
            let element = (offset - bound.span.start) as usize;
            let touched = shadow.touch(element, deed, step, &self.clock);
            touched.map_err(|earlier| Failure::Touch(Mistake::Race { earlier }))?;
        }
        if let Some(written) = bound.written {
            let bytes = bound.bytes_at(offset);
            if !reads {
                written.mark(bytes);
            } else if written.first_unwritten(bytes).is_some() {
                return Err(Failure::Touch(Mistake::Unwritten));
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn read(&self, Element { memory, offset }: Element) -> u64 {
        let bound = &self.all[memory.as_u32() as usize];
        let bytes: &[u8] = match &bound.home {
            Home::Buffer(Bytes::Read(bytes)) => bytes,
            Home::Buffer(Bytes::Write(bytes)) => bytes,
            Home::Shared => &self.shared,
            Home::Private => &self.private,
        };
        match bytes[bound.bytes_at(offset)] {
            [a] if bound.element == Scalar::Bool => (a != 0).into(),
            [a] => a.into(),
            [a, b] => u16::from_ne_bytes([a, b]).into(),
            [a, b, c, d] => u32::from_ne_bytes([a, b, c, d]).into(),
            ref eight => {
                u64::from_ne_bytes(eight.try_into().expect("no element is wider than 64 bits"))
            }
        }
    }

    #[inline(always)]
    pub(crate) fn write(
        &mut self,
        Element { memory, offset }: Element,
        bits: u64,
    ) -> Result<(), Failure> {
        let bound = &mut self.all[memory.as_u32() as usize];
        let range = bound.bytes_at(offset);
        let bytes = match &mut bound.home {
            Home::Buffer(Bytes::Read(_)) => return Err(Failure::Stray { memory, offset }),
            Home::Buffer(Bytes::Write(bytes)) => &mut bytes[range],
            Home::Shared => &mut self.shared[range],
            Home::Private => &mut self.private[range],
        };
        match bytes.len() {
            1 => bytes[0] = bits as u8,
            2 => bytes.copy_from_slice(&(bits as u16).to_ne_bytes()),
            4 => bytes.copy_from_slice(&(bits as u32).to_ne_bytes()),
            _ => bytes.copy_from_slice(&bits.to_ne_bytes()),
        }
        Ok(())
    }
}

impl Bound<'_> {
    #[inline(always)]
    fn bytes_at(&self, offset: i64) -> Range<usize> {
        let size = self.element.bytes();
        let start = self
            .start
            .wrapping_add((offset as usize).wrapping_mul(size));
        start..start + size
    }
}

fn span(axes: &[(u64, i64)]) -> Range<i64> {
    if axes.is_empty() || axes.iter().any(|&(length, _)| length == 0) {
        return 0..0;
    }
    let reaches = || {
        axes.iter()
            .map(|&(length, stride)| (length as i64 - 1) * stride)
    };
    reaches().map(|reach| reach.min(0)).sum()..reaches().map(|reach| reach.max(0)).sum::<i64>() + 1
}
