//! Buffers and arrays, as a kernel declares them.

use crate::Scalar;

/// A buffer parameter, a shared array or a private array.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryData {
    /// Its name in the source.
    pub name: String,
    /// The type of its elements. A `bool` is a byte: any but zero reads as `true`, which is written as 1.
    pub element: Scalar,
    /// Whose it is.
    pub space: Space,
    /// The number of axes.
    pub rank: usize,
    /// The length of each axis of an array, which is row-major. Empty for a buffer, whose launch tells.
    pub shape: Vec<u64>,
    /// For a shared array that is sized at launch, the name of a length that the launch gives. The first axis is that
    /// many times as long as `shape` says.
    pub length: Option<String>,
}

impl MemoryData {
    /// Whether a kernel may write to it.
    pub fn is_writable(&self) -> bool {
        !matches!(self.space, Space::Buffer(_, Access::Read))
    }

    /// The number of elements of an array, or `u64::MAX` if that is too few.
    pub fn elements(&self) -> u64 {
        self.shape
            .iter()
            .fold(1, |count, &length| count.saturating_mul(length))
    }

    /// The size of an array, or `u64::MAX` if that is too little.
    pub fn bytes(&self) -> u64 {
        self.elements().saturating_mul(self.element.bytes() as u64)
    }
}

/// Whose a memory is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Space {
    /// The launch's: an argument.
    Buffer(Layout, Access),
    /// A group's. It starts at zero.
    Shared,
    /// An item's. It starts at zero.
    Private,
}

/// Which buffers a parameter takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Layout {
    /// Those that are row-major with no gaps, as a slice is.
    Contiguous,
    /// Those with any strides.
    Strided,
}

/// What is done to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// It is only read.
    Read,
    /// It is written, and perhaps read.
    Write,
}
