//! Why a kernel may fault.

use crate::{Access, Format, MemoryData, Scalar};

/// A reason for a fault.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CauseData {
    /// An index was not less than the length.
    OutOfBounds {
        /// What was indexed.
        name: String,
        /// The axis, if it has several.
        axis: Option<u8>,
        /// What the item was about to do.
        access: Access,
    },
    /// An integer was divided by zero, for its quotient or its remainder.
    DivisionByZero,
    /// The least signed integer was divided by −1, for its quotient or its remainder.
    DivisionOverflow,
    /// An assertion failed, with this message.
    Assertion(String),
    /// An assertion failed, whose message has values in it. A fault tells of it as a [`CauseData::Assertion`].
    Formatted(Format),
}

impl CauseData {
    /// The type of each value that goes into its message.
    pub fn holes(&self) -> impl Iterator<Item = Scalar> + '_ {
        let format = match self {
            Self::Formatted(format) => Some(format),
            _ => None,
        };
        format.into_iter().flat_map(Format::holes)
    }

    /// The cause as a fault tells of it, given the bits of the value in each hole.
    pub fn with_values(&self, values: &[u64]) -> Self {
        match self {
            Self::Formatted(format) => Self::Assertion(format.render(values)),
            _ => self.clone(),
        }
    }

    /// The cause when an index along `axis` of `memory` is out of bounds.
    pub fn out_of_bounds(memory: &MemoryData, axis: usize, access: Access) -> Self {
        let axis = (memory.rank > 1).then_some(axis as u8);
        Self::OutOfBounds {
            name: memory.name.clone(),
            axis,
            access,
        }
    }
}
