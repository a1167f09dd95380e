//! How the ranks' elements are combined.
//!
//! MPI's own operations lack the 16-bit floats, and leave overflow and NaN to the implementation. These mean what they do in
//! a kernel.

use std::ffi::{c_int, c_void};

use bytemuck::Pod;
use mpi::collective::{UnsafeUserFunction, UnsafeUserOperation};
use mpi::datatype::Equivalence;
use mpi::ffi::MPI_Datatype;
use mpi::topology::SimpleCommunicator;
use mpi::traits::CommunicatorCollectives;

use super::wire::PIECE;
use super::{Error, Result};
use crate::ir::Scalar;
use crate::{bf16, f16};

/// What [`World::all_reduce`](super::World::all_reduce) makes of the ranks' elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reduction {
    /// Their sum. Integers wrap. Floats are added in an order that MPI picks, which depends on the number of ranks.
    Sum,
    /// The least. It skips NaN, and orders −0 below +0 and `false` below `true`.
    Min,
    /// The greatest, in the same order.
    Max,
}

/// A reduction of one type.
pub(super) struct Reducer {
    combine: UnsafeUserFunction,
    reduce: fn(&SimpleCommunicator, &UnsafeUserOperation, &mut [u8]),
}

impl Reduction {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Sum => "sum",
            Self::Min => "minimum",
            Self::Max => "maximum",
        }
    }

    pub(super) fn of(self, scalar: Scalar) -> Result<Reducer> {
        Ok(match scalar {
            Scalar::Bool if self != Self::Sum => self.reducer::<u8>(),
            Scalar::I8 => self.reducer::<i8>(),
            Scalar::I16 => self.reducer::<i16>(),
            Scalar::I32 => self.reducer::<i32>(),
            Scalar::I64 => self.reducer::<i64>(),
            Scalar::U8 => self.reducer::<u8>(),
            Scalar::U16 => self.reducer::<u16>(),
            Scalar::U32 => self.reducer::<u32>(),
            Scalar::U64 => self.reducer::<u64>(),
            Scalar::F16 => self.reducer::<f16>(),
            Scalar::BF16 => self.reducer::<bf16>(),
            Scalar::F32 => self.reducer::<f32>(),
            Scalar::F64 => self.reducer::<f64>(),
            _ => {
                let reason = format!("`{scalar}` has no {}", self.name());
                let remedy = "count in integers, or take the maximum to learn whether any is true";
                return Err(Error::operation("`all_reduce`", reason, remedy));
            }
        })
    }

    fn reducer<T: Number>(self) -> Reducer {
        Reducer {
            combine: match self {
                Self::Sum => combine::<T, { Self::Sum as u8 }>,
                Self::Min => combine::<T, { Self::Min as u8 }>,
                Self::Max => combine::<T, { Self::Max as u8 }>,
            },
            reduce: reduce::<T::Bits>,
        }
    }
}

impl Reducer {
    /// All ranks call it together, with as many bytes.
    pub(super) fn all_reduce(&self, communicator: &SimpleCommunicator, bytes: &mut [u8]) {
        // SAFETY: `reduce` uses it on the bits of the type that `combine` takes, which commutes and cannot panic.
        let operation = unsafe { UnsafeUserOperation::commutative(self.combine) };
        for piece in bytes.chunks_mut(PIECE) {
            (self.reduce)(communicator, &operation, piece);
        }
    }
}

fn reduce<Bits: Pod + Equivalence>(
    communicator: &SimpleCommunicator,
    operation: &UnsafeUserOperation,
    bytes: &mut [u8],
) {
    // The bytes need not be aligned.
    let own: Vec<Bits> = bytemuck::pod_collect_to_vec(bytes);
    let mut all = vec![Bits::zeroed(); own.len()];
    communicator.all_reduce_into(&own[..], &mut all[..], operation);
    bytes.copy_from_slice(bytemuck::cast_slice(&all));
}

/// # Safety
///
/// The arrays are apart, and each has `count` elements of `T::Bits`.
unsafe extern "C" fn combine<T: Number, const REDUCTION: u8>(
    from: *mut c_void,
    into: *mut c_void,
    count: *mut c_int,
    _: *mut MPI_Datatype,
) {
    let (from, into) = (from.cast::<T>(), into.cast::<T>());
    // SAFETY: the caller says so, and any bits are a `T` of the same size.
    unsafe {
        for index in 0..*count as usize {
            let (from, into) = (from.add(index), into.add(index));
            let (a, b) = (from.read_unaligned(), into.read_unaligned());
            into.write_unaligned(match REDUCTION {
                sum if sum == Reduction::Sum as u8 => a.plus(b),
                min if min == Reduction::Min as u8 => a.least(b),
                _ => a.greatest(b),
            });
        }
    }
}

trait Number: Copy {
    /// What MPI takes it for, which has the same size.
    type Bits: Pod + Equivalence;

    fn plus(self, other: Self) -> Self;
    fn least(self, other: Self) -> Self;
    fn greatest(self, other: Self) -> Self;
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl Number for $integer {
            type Bits = Self;

            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }

            fn least(self, other: Self) -> Self {
                self.min(other)
            }

            fn greatest(self, other: Self) -> Self {
                self.max(other)
            }
        }
    )*};
}

macro_rules! floats {
    ($($float:ty: $bits:ty),*) => {$(
        impl Number for $float {
            type Bits = $bits;

            fn plus(self, other: Self) -> Self {
                self + other
            }

            fn least(self, other: Self) -> Self {
                let is_less = self.total_cmp(&other).is_lt();
                if other.is_nan() || is_less && !self.is_nan() { self } else { other }
            }

            fn greatest(self, other: Self) -> Self {
                -(-self).least(-other)
            }
        }
    )*};
}

integers!(i8, i16, i32, i64, u8, u16, u32, u64);
floats!(f16: u16, bf16: u16, f32: u32, f64: u64);
