//! Types and constants.

use std::fmt;

use half::{bf16, f16};

/// The type of one lane, or of one element in memory. Rust's `usize` is [`Scalar::U64`] on every device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant is the Rust type of that name")]
pub enum Scalar {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    BF16,
    F32,
    F64,
}

impl Scalar {
    /// Every scalar type.
    pub const ALL: &[Scalar] = &[
        Self::Bool,
        Self::I8,
        Self::I16,
        Self::I32,
        Self::I64,
        Self::U8,
        Self::U16,
        Self::U32,
        Self::U64,
        Self::F16,
        Self::BF16,
        Self::F32,
        Self::F64,
    ];

    /// The name that Rust gives the type.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::I8 => "i8",
            Self::I16 => "i16",
            Self::I32 => "i32",
            Self::I64 => "i64",
            Self::U8 => "u8",
            Self::U16 => "u16",
            Self::U32 => "u32",
            Self::U64 => "u64",
            Self::F16 => "f16",
            Self::BF16 => "bf16",
            Self::F32 => "f32",
            Self::F64 => "f64",
        }
    }

    /// The bytes that an element takes in memory, which is also its alignment.
    #[inline]
    pub const fn bytes(self) -> usize {
        self.bits().div_ceil(8) as usize
    }

    /// The bits of a value: 1 for `bool`.
    #[inline]
    pub const fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::I8 | Self::U8 => 8,
            Self::I16 | Self::U16 | Self::F16 | Self::BF16 => 16,
            Self::I32 | Self::U32 | Self::F32 => 32,
            Self::I64 | Self::U64 | Self::F64 => 64,
        }
    }

    /// Whether this is a floating-point type.
    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::BF16 | Self::F32 | Self::F64)
    }

    /// Whether this is a float of 16 bits. An operation on those is done in `f32`, and its result rounded.
    #[inline]
    pub const fn is_half(self) -> bool {
        matches!(self, Self::F16 | Self::BF16)
    }

    /// Whether this is a signed integer.
    #[inline]
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// Whether this is an unsigned integer.
    #[inline]
    pub const fn is_unsigned(self) -> bool {
        matches!(self, Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    /// Whether this is an integer; `bool` is not one.
    #[inline]
    pub const fn is_int(self) -> bool {
        self.is_signed() || self.is_unsigned()
    }

    /// The least and the greatest value of an integer type or of `bool`.
    #[inline]
    pub const fn range(self) -> (i128, i128) {
        if self.is_signed() {
            (-(1 << (self.bits() - 1)), (1 << (self.bits() - 1)) - 1)
        } else {
            (0, (1 << self.bits()) - 1)
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The type of a value. In source IR it is a scalar, and the optimizer adds vectors. A vector of `bool` is a *mask*.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    scalar: Scalar,
    lanes: u16,
}

impl Type {
    /// A vector of `lanes` lanes, a power of two up to [`MAX_LANES`](crate::MAX_LANES). One lane is a scalar.
    #[doc(hidden)]
    pub const fn new(scalar: Scalar, lanes: u16) -> Self {
        Self { scalar, lanes }
    }

    /// The type of each lane.
    #[inline]
    pub const fn scalar(self) -> Scalar {
        self.scalar
    }

    /// The number of lanes: 1 for a scalar.
    #[doc(hidden)]
    pub const fn lanes(self) -> u16 {
        self.lanes
    }

    /// Whether there is more than one lane.
    #[doc(hidden)]
    pub const fn is_vector(self) -> bool {
        self.lanes > 1
    }

    /// As many lanes of another scalar type.
    #[doc(hidden)]
    pub const fn with_scalar(self, scalar: Scalar) -> Self {
        Self::new(scalar, self.lanes)
    }
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Self {
        Self::new(scalar, 1)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.lanes {
            1 => write!(f, "{}", self.scalar),
            lanes => write!(f, "{}x{lanes}", self.scalar),
        }
    }
}

/// A scalar value. Two are equal when their types and bits are, so a NaN equals itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Const {
    scalar: Scalar,
    bits: u64,
}

impl Const {
    /// The value with the low bits of `bits`.
    #[inline]
    pub const fn from_bits(scalar: Scalar, bits: u64) -> Self {
        Self {
            scalar,
            bits: bits & (u64::MAX >> (64 - scalar.bits())),
        }
    }

    /// Zero, or `false`.
    #[inline]
    pub const fn zero(scalar: Scalar) -> Self {
        Self::from_bits(scalar, 0)
    }

    /// The value's type.
    #[inline]
    pub const fn scalar(self) -> Scalar {
        self.scalar
    }

    /// The value's bits, extended with zeros.
    #[inline]
    pub const fn bits(self) -> u64 {
        self.bits
    }

    /// The number that an integer or a `bool` stands for.
    #[inline(always)]
    pub const fn to_int(self) -> i128 {
        let spare = 64 - self.scalar.bits();
        if self.scalar.is_signed() {
            (((self.bits << spare) as i64) >> spare) as i128
        } else {
            self.bits as i128
        }
    }
}

macro_rules! const_from {
    ($($rust:ty => $scalar:ident, $bits:expr;)*) => {$(
        impl From<$rust> for Const {
            fn from(value: $rust) -> Self {
                Self::from_bits(Scalar::$scalar, $bits(value) as u64)
            }
        }
    )*};
}

const_from! {
    bool => Bool, u64::from;
    i8 => I8, i64::from;
    i16 => I16, i64::from;
    i32 => I32, i64::from;
    i64 => I64, i64::from;
    isize => I64, isize::from;
    u8 => U8, u64::from;
    u16 => U16, u64::from;
    u32 => U32, u64::from;
    u64 => U64, u64::from;
    usize => U64, usize::from;
    f16 => F16, f16::to_bits;
    bf16 => BF16, bf16::to_bits;
    f32 => F32, f32::to_bits;
    f64 => F64, f64::to_bits;
}
