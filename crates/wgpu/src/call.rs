//! The arguments of a launch, and its cutting into dispatches.

use lanework_client::Arg;
use lanework_client::runtime::Dispatch;
use lanework_ir::MAX_RANK;
use smallvec::SmallVec;

use crate::storage::GpuMemory;

/// The most groups in a dispatch. Drivers count them in 32 bits, and a shorter dispatch is less likely to be taken
/// for a hang.
const MAX_GROUPS: u64 = 1 << 24;

/// A launch of the user's, or of one of the runtime's own kernels.
pub(crate) struct Call<'a> {
    pub(crate) args: SmallVec<[Argument<'a>; 8]>,
    pub(crate) extent: &'a [u64],
}

pub(crate) enum Argument<'a> {
    /// Its bits.
    Scalar(u64),
    Buffer(View<'a>),
}

/// Some elements of a buffer.
pub(crate) struct View<'a> {
    pub(crate) buffer: &'a wgpu::Buffer,
    pub(crate) shape: &'a [usize],
    pub(crate) strides: &'a [isize],
    pub(crate) offset: usize,
}

/// The groups of one dispatch, along each axis of the kernel.
#[derive(Clone, Copy)]
pub(crate) struct Part {
    pub(crate) first: [u64; MAX_RANK],
    /// As wgpu takes them: the kernel's last axis first.
    pub(crate) counts: [u32; 3],
    pub(crate) is_last: bool,
}

impl<'a> Call<'a> {
    pub(crate) fn of(dispatch: &Dispatch<'a>) -> Self {
        let argument = |arg: &'a Arg<'a>| match (arg, arg.buffer()) {
            (_, Some(buffer)) => Argument::Buffer(View {
                buffer: GpuMemory::of(&**buffer.storage()).buffer(),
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

    /// The dispatches that cover the range, in order, with at most `per_axis` groups along an axis.
    pub(crate) fn parts(&self, group: &[u32], per_axis: u32) -> impl Iterator<Item = Part> + use<> {
        let rank = self.extent.len();
        let (mut groups, mut steps, mut room) = ([1; MAX_RANK], [1; MAX_RANK], MAX_GROUPS);
        for axis in (0..rank).rev() {
            groups[axis] = self.extent[axis].div_ceil(group[axis].into());
            steps[axis] = groups[axis].min(per_axis.into()).min(room);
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
}

impl<'a> Argument<'a> {
    /// `length[0]` elements in a row.
    pub(crate) fn slice(buffer: &'a wgpu::Buffer, offset: usize, length: &'a [usize; 1]) -> Self {
        Self::Buffer(View {
            buffer,
            shape: length,
            strides: &[1],
            offset,
        })
    }
}
