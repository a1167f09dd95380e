//! The arguments of a launch, and its cutting into dispatches.

use lanework_client::Arg;
use lanework_client::runtime::{Dispatch, Storage};
use lanework_ir::MAX_RANK;
use smallvec::SmallVec;

/// The most groups in a dispatch. Drivers count them in 32 bits, and a shorter dispatch is less likely to be taken
/// for a hang.
const MAX_GROUPS: u64 = 1 << 24;

/// A launch of the user's, or of one of the runtime's own kernels.
pub struct Call<'a, B> {
    /// One for each parameter.
    pub args: SmallVec<[Argument<'a, B>; 8]>,
    /// The number of items along each axis.
    pub extent: &'a [u64],
}

/// An argument, where a `B` is one of the runtime's buffers.
pub enum Argument<'a, B> {
    /// Its bits.
    Scalar(u64),
    /// Its elements.
    Buffer(View<'a, B>),
}

/// Some elements of a buffer.
pub struct View<'a, B> {
    /// What holds them.
    pub buffer: &'a B,
    pub(crate) shape: &'a [usize],
    pub(crate) strides: &'a [isize],
    pub(crate) offset: usize,
}

/// The groups of one dispatch, along each axis of the kernel.
#[derive(Clone, Copy)]
pub struct Part {
    /// The index of the first.
    pub first: [u64; MAX_RANK],
    /// As drivers take them: the kernel's last axis first.
    pub counts: [u32; 3],
    /// Whether it ends its launch.
    pub is_last: bool,
}

impl<'a, B> Call<'a, B> {
    /// The user's launch.
    pub fn of(dispatch: &Dispatch<'a>, buffer_of: fn(&dyn Storage) -> &B) -> Self {
        let argument = |arg: &'a Arg<'a>| match (arg, arg.buffer()) {
            (_, Some(buffer)) => Argument::Buffer(View {
                buffer: buffer_of(&**buffer.storage()),
                shape: buffer.shape(),
                strides: buffer.strides(),
                offset: if buffer.is_empty() {
                    0
                } else {
                    buffer.offset()
                },
            }),
            (Arg::Scalar(value), None) => Argument::Scalar(value.bits()),
            _ => unreachable!("an argument is a scalar or a buffer"),
        };
        Self {
            args: dispatch.args().iter().map(argument).collect(),
            extent: dispatch.extent(),
        }
    }

    /// The dispatches that cover the range, in order, with at most so many groups along x, y and z.
    pub fn parts(&self, group: &[u32], most: [u32; 3]) -> impl Iterator<Item = Part> + use<B> {
        let rank = self.extent.len();
        let (mut groups, mut steps, mut room) = ([1; MAX_RANK], [1; MAX_RANK], MAX_GROUPS);
        for axis in (0..rank).rev() {
            groups[axis] = self.extent[axis].div_ceil(group[axis].into());
            steps[axis] = groups[axis].min(most[rank - 1 - axis].into()).min(room);
            room /= steps[axis];
        }
        let count: u64 = (0..rank)
            .map(|axis| groups[axis].div_ceil(steps[axis]))
            .product();
        (0..count).map(move |number| {
            let mut part = Part {
                first: [0; MAX_RANK],
                counts: [1; 3],
                is_last: number + 1 == count,
            };
            let mut rest = number;
            for axis in (0..rank).rev() {
                let pieces = groups[axis].div_ceil(steps[axis]);
                part.first[axis] = rest % pieces * steps[axis];
                part.counts[rank - 1 - axis] =
                    steps[axis].min(groups[axis] - part.first[axis]) as u32;
                rest /= pieces;
            }
            part
        })
    }

    /// Whether an element may lie 2³¹ or more from the first of its buffer.
    pub(crate) fn reaches_far(&self) -> bool {
        self.args.iter().any(|argument| {
            let Argument::Buffer(view) = argument else {
                return false;
            };
            let span = |(&length, stride): (&usize, &isize)| {
                length
                    .saturating_sub(1)
                    .saturating_mul(stride.unsigned_abs())
            };
            let spans = view.shape.iter().zip(view.strides).map(span);
            spans.fold(0, usize::saturating_add) > i32::MAX as usize
        })
    }
}

impl<'a, B> Argument<'a, B> {
    /// `length[0]` elements in a row.
    pub fn slice(buffer: &'a B, offset: usize, length: &'a [usize; 1]) -> Self {
        Self::Buffer(View {
            buffer,
            shape: length,
            strides: &[1],
            offset,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_view_reaches_as_far_as_its_axes_together() {
        let reaches_far = |shape: &[usize], strides: &[isize]| {
            let (buffer, offset) = (&(), 1 << 40);
            let view = View {
                buffer,
                shape,
                strides,
                offset,
            };
            let args = SmallVec::from_iter([Argument::Scalar(0), Argument::Buffer(view)]);
            Call { args, extent: &[1] }.reaches_far()
        };
        assert!(!reaches_far(&[1 << 31], &[1]));
        assert!(reaches_far(&[(1 << 31) + 1], &[1]));
        assert!(reaches_far(&[2, 2], &[-(1 << 30), 1 << 30]));
        assert!(!reaches_far(&[1, 1 << 40], &[1 << 40, 0]));
    }
}
