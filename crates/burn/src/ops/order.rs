//! Elements in Burn's order, where a NaN is greater than any number.

use lanework::array::{Keep, Order};
use lanework::ir::Scalar as Type;
use lanework::{Error, Result};

use super::arrange::length;
use super::{Array, done, element};
use crate::LaneworkTensor;
use crate::tensor::or_panic;

/// Which elements of each line are wanted. Of equal ones the first comes first.
#[derive(Clone, Copy)]
pub(super) enum Ranking {
    /// A NaN goes before it.
    Least,
    Greatest,
    Top(usize),
    All {
        descending: bool,
    },
}

impl Ranking {
    pub(super) fn elements(self, tensor: LaneworkTensor, axis: usize) -> LaneworkTensor {
        self.both(tensor, axis, Type::U32).0
    }

    pub(super) fn indices(
        self,
        tensor: LaneworkTensor,
        axis: usize,
        index: Type,
    ) -> LaneworkTensor {
        done(self.find(&tensor.into_array(), axis, index))
    }

    /// The elements and their indices.
    pub(super) fn both(
        self,
        tensor: LaneworkTensor,
        axis: usize,
        index: Type,
    ) -> (LaneworkTensor, LaneworkTensor) {
        let x = or_panic(tensor.into_array().eval());
        let indices = or_panic(self.find(&x, axis, index));
        (done(x.gather(axis, &indices)), LaneworkTensor::new(indices))
    }

    fn find(self, x: &Array, axis: usize, index: Type) -> Result<Array> {
        let places = match self {
            Self::Least => x.argmin(Keep(axis))?,
            Self::Greatest => x.argmax(Keep(axis))?,
            Self::Top(k) => keys(x).top_k(axis, k, Order::Descending)?.1,
            Self::All { descending: true } => keys(x).argsort(axis, Order::Descending)?,
            Self::All { descending: false } => x.argsort(axis, Order::Ascending)?,
        };
        as_indices(&places, length("argsort", x, axis)?, index)
    }
}

pub(super) fn sort(x: &Array, axis: usize, descending: bool) -> Result<Array> {
    let sorted = x.sort(axis, Order::Ascending)?;
    if descending {
        sorted.reverse(axis)
    } else {
        Ok(sorted)
    }
}

/// Whether a type holds each index of an axis.
pub(super) fn can_index(index: Type, length: usize) -> bool {
    length as i128 - 1 <= index.range().1
}

/// Places along an axis of some length, as a type that must hold them all.
pub(super) fn as_indices(places: &Array<u32>, length: usize, index: Type) -> Result<Array> {
    if can_index(index, length) {
        return Ok(places.cast_to(index));
    }
    Err(Error::operation(
        format!("an axis of length {length}"),
        format!("its indices do not fit `{index}`"),
        "ask for a wider type",
    ))
}

/// Integers that have the order of the elements. Among floats, Lanework would put the NaNs last in a descending order too.
fn keys(x: &Array) -> Array {
    let signed = match element(x) {
        Type::F16 | Type::BF16 => Type::I16,
        Type::F32 => Type::I32,
        Type::F64 => Type::I64,
        _ => return x.clone(),
    };
    let (bits, greatest) = (x.cast_bits(signed), signed.range().1 as i64);
    let keys = (-(&bits & greatest)).select(&bits.lt(0), &bits);
    keys.select(&!x.is_nan(), greatest)
}
