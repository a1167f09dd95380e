//! Copies between views with a kernel, where a call of the runtime for each run of elements would cost more.

use std::cmp::Reverse;
use std::sync::{Arc, OnceLock};

use lanework_ir::{Access, Builder, Layout, MAX_RANK, Query, Scalar, Verified, verify};

use crate::allocation::{Allocation, History};
use crate::geometry::{Axes, Geometry};
use crate::runtime::HostMemory;
use crate::{Arg, RawBuffer, RawLaunch, Result};

/// The most runs that get a call each.
const FEW_RUNS: usize = 32;

/// One axis of a copy, with the target's stride and the source's.
#[derive(Clone, Copy)]
struct Axis {
    length: usize,
    strides: [isize; 2],
}

impl RawBuffer {
    /// Whether the host addresses the memory, so that a call for a run is only a `memcpy`.
    pub(crate) fn is_in_host_memory(&self) -> bool {
        HostMemory::of(&**self.storage()).is_some()
    }

    /// Whether its runs over the last `dense_axes` axes are too many for a call each.
    pub(crate) fn wants_kernel(&self, dense_axes: usize) -> bool {
        let outer = &self.shape()[..self.shape().len() - dense_axes];
        !self.is_empty() && outer.iter().product::<usize>() > FEW_RUNS && !self.is_in_host_memory()
    }

    /// The same view of the same memory, with a lock and a history of its own. Whoever holds this buffer's lock can do
    /// any work on the twin, and then takes over its history.
    pub(crate) fn twin(&self) -> Self {
        Self {
            allocation: self.twin_allocation(1),
            element: self.element,
            geometry: self.geometry.clone(),
        }
    }

    fn twin_allocation(&self, parts: usize) -> Arc<Allocation> {
        let (device, storage) = (self.device().clone(), self.storage().clone());
        let capacity = self.allocation.capacity * parts;
        Arc::new(Allocation::new(device, storage, capacity))
    }

    /// Copies a view of the same shape and type, and gives the launches. The caller holds both locks. After an error the
    /// copy must be made in another way: a runtime need not run every kernel.
    pub(crate) fn copy_by_kernel(&self, source: &Self) -> Result<History> {
        // Unsigned words keep every bit of a float or a `bool`, and no device lacks those of up to 32 bits.
        let word = match self.element.bytes() {
            1 => Scalar::U8,
            2 => Scalar::U16,
            _ => Scalar::U32,
        };
        let parts = self.element.bytes() / word.bytes();
        let words = |buffer: &Self| -> Result<Self> {
            Ok(Self {
                allocation: buffer.twin_allocation(parts),
                element: word,
                geometry: Geometry::row_major(&[buffer.allocation.capacity * parts], 0)?,
            })
        };
        let sides = [words(self)?, words(source)?];
        let (outer, inner) = split(axes(self, source, parts));
        let range = inner.map(|axis| axis.length);
        for number in 0..outer.iter().map(|axis| axis.length).product() {
            let view = |side: usize, buffer: &Self| {
                let (mut offset, mut rest) = (buffer.offset() * parts, number);
                for axis in &outer {
                    let index = (rest % axis.length) as isize;
                    offset = offset.wrapping_add_signed(index * axis.strides[side]);
                    rest /= axis.length;
                }
                sides[side].view(&range, &inner.map(|axis| axis.strides[side]), offset)
            };
            let (mut to, from) = (view(0, self)?, view(1, source)?);
            RawLaunch::new(kernel(word), [Arg::Write(&mut to), Arg::Read(&from)]).launch(&range)?;
        }
        Ok(sides[0].allocation.lock_read().clone())
    }
}

/// The fewest axes that describe a copy of elements of `parts` words each, in the order of the target's memory.
fn axes(target: &RawBuffer, source: &RawBuffer, parts: usize) -> Axes<Axis> {
    let mut all: Axes<_> = (0..target.shape().len())
        .filter(|&axis| target.shape()[axis] > 1)
        .map(|axis| Axis {
            length: target.shape()[axis],
            strides: [target, source].map(|side| side.strides()[axis] * parts as isize),
        })
        .collect();
    all.sort_by_key(|axis| Reverse(axis.strides[0].unsigned_abs()));
    if parts > 1 {
        all.push(Axis {
            length: parts,
            strides: [1, 1],
        });
    }
    let mut merged = Axes::<Axis>::new();
    for mut axis in all {
        let whole = axis.strides.map(|stride| stride * axis.length as isize);
        if let Some(&coarser) = merged.last().filter(|last| last.strides == whole) {
            axis.length *= coarser.length;
            merged.pop();
        }
        merged.push(axis);
    }
    merged
}

/// The shortest axes, which the host walks, and those of a launch.
fn split(mut axes: Axes<Axis>) -> (Axes<Axis>, [Axis; MAX_RANK]) {
    let mut outer = Axes::new();
    while axes.len() > MAX_RANK {
        let shortest = (0..axes.len()).min_by_key(|&axis| axes[axis].length);
        outer.extend(shortest.map(|axis| axes.remove(axis)));
    }
    let mut inner = [Axis {
        length: 1,
        strides: [0, 0],
    }; MAX_RANK];
    inner[MAX_RANK - axes.len()..].copy_from_slice(&axes);
    (outer, inner)
}

/// `to[at] = from[at]`, built once so that runtimes find their code for it again.
fn kernel(word: Scalar) -> &'static Verified {
    static KERNELS: [OnceLock<Verified>; 3] = [const { OnceLock::new() }; 3];
    KERNELS[word.bytes().ilog2() as usize].get_or_init(|| {
        let mut b = Builder::new("lanework_copy", MAX_RANK);
        let to = b.buffer("to", word, MAX_RANK, Layout::Strided, Access::Write);
        let from = b.buffer("from", word, MAX_RANK, Layout::Strided, Access::Read);
        let at: [_; MAX_RANK] = std::array::from_fn(|axis| b.query(Query::Global, axis as u8));
        let value = b.load(from, &at);
        b.store(to, &at, value);
        verify(b.finish()).expect("the copy kernel is valid")
    })
}
