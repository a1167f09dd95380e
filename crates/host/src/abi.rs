//! How the host calls a kernel's machine code.

use lanework_ir::{Kernel, MAX_ASSERTION_VALUES, MAX_RANK, Memory, Param, ParamData, Space};

/// A kernel's machine code, which runs one run of neighbouring groups along the last axis.
///
/// - `args` has [`Abi::words`] words, which nothing changes during the call.
/// - `scratch` has [`Abi::scratch_bytes`] bytes, aligned to 64, that no other thread uses.
/// - `run` has four words: the first group's index along the kernel's axes 0, 1 and 2, and at
///   [`Abi::RUN_LENGTH`] the number of groups, which is at least 1.
/// - `fault` has [`Abi::FAULT_WORDS`] words. An [`Op::Fault`](lanework_ir::Op::Fault) writes the index of its
///   instruction there, and then its arguments in order.
///
/// It returns 0 once the run is done, and 1 after a fault.
pub type Entry = unsafe extern "C" fn(
    args: *const u64,
    scratch: *mut u8,
    run: *const u64,
    fault: *mut u64,
) -> u32;

/// Where a kernel finds things: indices of words in an [`Entry`]'s `args`, and offsets in its `scratch`.
#[derive(Clone, Debug)]
pub struct Abi {
    /// The first word of each parameter.
    params: Vec<usize>,
    memories: Vec<Place>,
    words: usize,
    scratch_bytes: usize,
}

#[derive(Clone, Copy, Debug)]
enum Place {
    /// The words from `first` on are the pointer, `rank` lengths and `rank` strides.
    Buffer {
        first: usize,
        rank: usize,
    },
    Scratch {
        offset: usize,
    },
}

impl Abi {
    /// The index of the number of groups in an [`Entry`]'s `run`.
    pub const RUN_LENGTH: usize = MAX_RANK;

    /// The number of words in an [`Entry`]'s `fault`.
    pub const FAULT_WORDS: usize = 3 + MAX_RANK + MAX_ASSERTION_VALUES;

    /// The alignment of scratch, of each memory in it, and of each allocation.
    pub const ALIGN: usize = 64;

    /// The layout for a kernel.
    pub fn of(kernel: &Kernel) -> Self {
        let mut scratch_bytes = 0usize;
        let mut memories = Vec::new();
        for (_, memory) in kernel.memories() {
            memories.push(Place::Scratch {
                offset: scratch_bytes,
            });
            if !matches!(memory.space, Space::Buffer(..)) {
                // Sizes saturate, so that too much is refused rather than wrapped.
                let bytes = usize::try_from(memory.bytes())
                    .ok()
                    .and_then(|bytes| bytes.checked_next_multiple_of(Self::ALIGN));
                scratch_bytes = scratch_bytes.saturating_add(bytes.unwrap_or(usize::MAX));
            }
        }
        let mut words = MAX_RANK;
        let mut params = Vec::new();
        for (_, param) in kernel.params() {
            params.push(words);
            if let &ParamData::Buffer(memory) = param {
                let rank = kernel[memory].rank;
                memories[memory.as_u32() as usize] = Place::Buffer { first: words, rank };
                words += 2 * rank;
            }
            words += 1;
        }
        Self {
            params,
            memories,
            words,
            scratch_bytes,
        }
    }

    /// Whether `args` is laid out as another kernel's is.
    pub(crate) fn has_arguments_of(&self, other: &Self) -> bool {
        (&self.params, self.words) == (&other.params, other.words)
    }

    /// The number of words in `args`.
    pub fn words(&self) -> usize {
        self.words
    }

    /// The word that holds the number of items along an axis of the launch.
    pub fn extent(&self, axis: u8) -> usize {
        axis.into()
    }

    /// The word that holds a scalar parameter, as its [`Const::bits`](lanework_ir::Const::bits).
    pub fn param(&self, param: Param) -> usize {
        self.params[param.as_u32() as usize]
    }

    /// The word that holds the address of a buffer's first element.
    pub fn pointer(&self, buffer: Memory) -> usize {
        self.buffer(buffer).0
    }

    /// The word that holds a buffer's length along an axis.
    pub fn dim(&self, buffer: Memory, axis: u8) -> usize {
        self.buffer(buffer).0 + 1 + usize::from(axis)
    }

    /// The word that holds a buffer's stride along an axis, in elements and two's complement.
    pub fn stride(&self, buffer: Memory, axis: u8) -> usize {
        let (first, rank) = self.buffer(buffer);
        first + 1 + rank + usize::from(axis)
    }

    /// The offset in bytes of an array in `scratch`, a multiple of 64.
    pub fn scratch_offset(&self, array: Memory) -> usize {
        match self.memories[array.as_u32() as usize] {
            Place::Scratch { offset } => offset,
            Place::Buffer { .. } => panic!("only arrays live in scratch, and {array} is a buffer"),
        }
    }

    /// The size of `scratch`, or `usize::MAX` if that is too little.
    pub fn scratch_bytes(&self) -> usize {
        self.scratch_bytes
    }

    fn buffer(&self, buffer: Memory) -> (usize, usize) {
        match self.memories[buffer.as_u32() as usize] {
            Place::Buffer { first, rank } => (first, rank),
            Place::Scratch { .. } => panic!("only buffers are arguments, and {buffer} is an array"),
        }
    }
}
