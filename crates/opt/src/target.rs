//! What a kernel is compiled for.

use std::ops::RangeInclusive;

use lanework_ir::{MAX_CPU_SUBGROUP_SIZE, Memory, Op, Type, subgroup_size};

use crate::maths::Floats;

/// What a CPU code generator offers.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Target {
    /// The width of a vector register.
    pub vector_bits: u32,
    /// The number of vector registers.
    pub registers: u32,
    /// Whether the code generator takes an operation on vectors. The others are done lane by lane.
    pub native: fn(VectorOp) -> bool,
    /// Whether `MulAdd` is one instruction, so that `fast_math` gains by it. It is at first.
    pub has_fma: bool,
    /// Whether `Prefetch` does anything. It does at first.
    pub has_prefetch: bool,
    /// Whether the code is a stopgap until a better compiler has finished. It is then kept small, so that it compiles fast.
    pub stopgap: bool,
    pub(crate) always_widen: bool,
}

impl Target {
    /// A target with `registers` vector registers of `vector_bits` each.
    pub fn new(vector_bits: u32, registers: u32, native: fn(VectorOp) -> bool) -> Self {
        Self {
            vector_bits,
            registers,
            native,
            has_fma: true,
            has_prefetch: true,
            stopgap: false,
            always_widen: false,
        }
    }

    /// Widens even where that costs more than it saves, so that tests reach gathers and scatters.
    #[doc(hidden)]
    pub fn always_widen(self) -> Self {
        Self {
            always_widen: true,
            ..self
        }
    }
}

/// An operation on vectors that a [`Target`] may lack: arithmetic, a comparison, a cast, a gather, a scatter,
/// or a read or write *with a mask*. Every target has the rest, for vectors of any type and of 4 to 64
/// lanes: constants, `Select`, `Bitcast`, `Splat`, `Iota`, `Extract`, `Insert`, `Permute`, `Any`, `All`,
/// `MaskBits`, and reads and writes without a mask.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct VectorOp {
    /// The operation.
    pub op: Op,
    /// The type of the first argument, or of the value that is read or written.
    pub from: Type,
    /// The type of the result, or of the value that is read or written.
    pub to: Type,
    /// Whether the last argument is a constant, as a shift's count often is.
    pub by_constant: bool,
}

/// What a kernel is compiled for, besides its target.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Specialisation {
    /// The group shape.
    pub group: Vec<u32>,
    /// The strided buffers whose last axis has a stride of 1.
    pub unit_strides: Vec<Memory>,
    /// The sizes that a GPU's own subgroups may have, if it has any.
    pub native_subgroups: Option<RangeInclusive<u32>>,
    /// What a GPU's compiler takes.
    pub language: Language,
}

/// The language that a kernel for a GPU is translated into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    /// SPIR-V, Metal or HLSL.
    Shading,
    /// OpenCL C or CUDA C++, which have pointers and can address bytes.
    C {
        /// Whether each operation on floats is done as it is written, and there are subnormals.
        strict_floats: bool,
        /// Whether the device converts between `f16` and `f32`.
        converts_f16: bool,
        /// Whether indices of 32 bits cost less than those of 64, which they do not on a CPU.
        narrows: bool,
    },
}

impl Language {
    pub(crate) fn is_c(self) -> bool {
        self != Self::Shading
    }

    pub(crate) fn floats(self) -> Floats {
        match self {
            Self::C { strict_floats, .. } if strict_floats => Floats::Strict,
            _ => Floats::Relaxed,
        }
    }

    pub(crate) fn converts_f16(self) -> bool {
        matches!(self, Self::C { converts_f16, .. } if converts_f16)
    }

    pub(crate) fn narrows(self) -> bool {
        !matches!(self, Self::C { narrows: false, .. })
    }
}

impl Specialisation {
    /// For groups of a shape, where the listed buffers have a stride of 1 along their last axis.
    pub fn new(group: Vec<u32>, unit_strides: Vec<Memory>) -> Self {
        Self {
            group,
            unit_strides,
            native_subgroups: None,
            language: Language::Shading,
        }
    }

    /// The number of lanes in a subgroup. A GPU without its own has as many as a CPU.
    pub(crate) fn subgroup_size(&self) -> u32 {
        let native = self.native_subgroups.as_ref().map(|sizes| *sizes.start());
        subgroup_size(&self.group, native.unwrap_or(MAX_CPU_SUBGROUP_SIZE))
    }
}
