//! What candidates write to, and the scratch that stands in for it.

use std::sync::Arc;

use lanework_client::{Buffer, Device, Element, RawBuffer, Result};
use lanework_ir::{Const, Layout, Scalar};

use crate::{Array, Kind};

/// What the candidates of a [`Tunable`](super::Tunable) write to: a `Buffer` of numbers or `bool`s, a `RawBuffer`, an [`Array`], or
/// a tuple of up to four of these.
pub trait Outputs: sealed::Outputs {}

impl<O: sealed::Outputs> Outputs for O {}

type Visit<'a> = dyn FnMut(&RawBuffer) -> Result<()> + 'a;
type Make<'a> = dyn Fn(&RawBuffer) -> Result<RawBuffer> + 'a;

mod sealed {
    use super::{Make, Result, Visit};

    pub trait Outputs: Sized {
        /// Visits each buffer, as a kernel would get it to write. There is at least one.
        fn each_buffer(&mut self, visit: &mut Visit<'_>) -> Result<()>;

        /// The same kind of outputs, with another buffer for each.
        fn with_buffers(&mut self, make: &Make<'_>) -> Result<Self>;
    }
}

impl sealed::Outputs for RawBuffer {
    fn each_buffer(&mut self, visit: &mut Visit<'_>) -> Result<()> {
        visit(self)
    }

    fn with_buffers(&mut self, make: &Make<'_>) -> Result<Self> {
        make(self)
    }
}

impl<T: Element, const D: usize> sealed::Outputs for Buffer<T, D> {
    fn each_buffer(&mut self, visit: &mut Visit<'_>) -> Result<()> {
        visit(self.raw())
    }

    fn with_buffers(&mut self, make: &Make<'_>) -> Result<Self> {
        make(self.raw())?.try_into()
    }
}

impl<T: Kind> sealed::Outputs for Array<T> {
    fn each_buffer(&mut self, visit: &mut Visit<'_>) -> Result<()> {
        visit(self.raw_mut(Layout::Strided)?)
    }

    fn with_buffers(&mut self, make: &Make<'_>) -> Result<Self> {
        make(self.raw_mut(Layout::Strided)?).map(Self::of)
    }
}

macro_rules! tuples {
    ($(($($index:tt $O:ident),*))*) => {$(
        impl<$($O: Outputs),*> sealed::Outputs for ($($O,)*) {
            fn each_buffer(&mut self, visit: &mut Visit<'_>) -> Result<()> {
                $(self.$index.each_buffer(visit)?;)*
                Ok(())
            }

            fn with_buffers(&mut self, make: &Make<'_>) -> Result<Self> {
                Ok(($(self.$index.with_buffers(make)?,)*))
            }
        }
    )*};
}

tuples!((0 A, 1 B) (0 A, 1 B, 2 C) (0 A, 1 B, 2 C, 3 D));

/// What is asked of the outputs at each run.
pub(super) struct Summary {
    pub(super) device: Device,
    pub(super) bytes: usize,
    /// It changes when any of them is written or replaced.
    pub(super) stamp: u64,
    /// The types of the first few, and how many those are.
    elements: ([Scalar; 4], usize),
}

impl Summary {
    pub(super) fn of(outputs: &mut impl Outputs) -> Result<Self> {
        let (mut device, mut bytes, mut stamp) = (None, 0_usize, 0_u64);
        let (mut elements, mut count) = ([Scalar::Bool; 4], 0);
        outputs.each_buffer(&mut |buffer| {
            device.get_or_insert_with(|| buffer.device().clone());
            bytes = bytes.saturating_add(buffer.len() * buffer.element().bytes());
            let address = Arc::as_ptr(buffer.storage()).addr() as u64;
            stamp = (stamp ^ address)
                .wrapping_mul(0x9e37_79b9_7f4a_7c15)
                .wrapping_add(buffer.__writes());
            if let Some(element) = elements.get_mut(count) {
                (*element, count) = (buffer.element(), count + 1);
            }
            Ok(())
        })?;
        Ok(Self {
            device: device.expect("there is at least one output"),
            bytes,
            stamp,
            elements: (elements, count),
        })
    }

    pub(super) fn elements(&self) -> &[Scalar] {
        &self.elements.0[..self.elements.1]
    }
}

/// A new buffer with the shape and strides of another. It holds a copy, or else a pattern that is an unlikely result.
pub(super) fn scratch(like: &RawBuffer, is_copy: bool) -> Result<RawBuffer> {
    let (element, device) = (like.element(), like.device());
    if like.is_empty() {
        return device.zeros_raw(element, like.shape());
    }
    let axes = like.shape().iter().zip(like.strides());
    let reaches = axes.map(|(&length, &stride)| (length - 1) as isize * stride);
    let before = reaches.clone().map(|reach| reach.min(0)).sum::<isize>();
    let len = reaches.map(isize::unsigned_abs).sum::<usize>() + 1;
    let mut whole = device.unwritten_raw(element, &[len])?;
    let mut scratch = whole.view(like.shape(), like.strides(), before.unsigned_abs())?;
    let pattern = match element {
        Scalar::Bool => 1,
        _ if element.is_float() => u64::MAX >> (64 - element.bits()),
        _ => 0xa5a5_a5a5_a5a5_a5a5 >> (64 - element.bits()),
    };
    match is_copy {
        true => scratch.copy_from(like)?,
        false => whole.fill(Const::from_bits(element, pattern))?,
    }
    Ok(scratch)
}
