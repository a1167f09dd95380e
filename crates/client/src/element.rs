//! The Rust types of elements and shapes.

use std::borrow::Cow;

use bytemuck::Pod;
use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};
use lanework_ir::{Const, Scalar};

use crate::{Data, ToDevice};

/// The [`Data`] that is one scalar: `bool`, the integers to 64 bits, `usize`, `isize`, `f16`, `bf16`, `f32` and `f64`.
pub trait Element: Copy + Data + Encoding + ToDevice {
    /// Its type on the device.
    const SCALAR: Scalar;

    /// The value as the IR has it.
    fn to_const(self) -> Const;
}

/// The length of each of `D` axes: `[usize; D]`, or a plain `usize` for one axis.
pub trait Shape<const D: usize> {
    /// The lengths.
    fn dims(self) -> [usize; D];
}

impl Shape<1> for usize {
    fn dims(self) -> [usize; 1] {
        [self]
    }
}

impl<const D: usize> Shape<D> for [usize; D] {
    fn dims(self) -> [usize; D] {
        self
    }
}

/// How elements lie in a device's memory. Other crates cannot name it, which seals [`Element`].
pub trait Encoding: Sized {
    #[doc(hidden)]
    fn encode_slice(values: &[Self]) -> Cow<'_, [u8]>;

    #[doc(hidden)]
    fn decode_into(bytes: &[u8], values: &mut Vec<Self>);
}

macro_rules! elements {
    ($($rust:ty => $scalar:ident $(as $stored:ty)?,)*) => {$(
        impl Element for $rust {
            const SCALAR: Scalar = Scalar::$scalar;

            fn to_const(self) -> Const {
                self.into()
            }
        }

        $(impl Encoding for $rust {
            fn encode_slice(values: &[Self]) -> Cow<'_, [u8]> {
                if size_of::<Self>() == size_of::<$stored>() {
                    return Cow::Borrowed(bytemuck::cast_slice(values));
                }
                values.iter().flat_map(|&value| (value as $stored).to_ne_bytes()).collect()
            }

            fn decode_into(bytes: &[u8], values: &mut Vec<Self>) {
                match bytemuck::try_cast_slice(bytes) {
                    Ok(same) if size_of::<Self>() == size_of::<$stored>() => values.extend_from_slice(same),
                    _ => values.extend(unaligned::<$stored>(bytes).map(|value| value as Self)),
                }
            }
        })?
    )*};
}

elements! {
    bool => Bool,
    i8 => I8 as i8,
    i16 => I16 as i16,
    i32 => I32 as i32,
    i64 => I64 as i64,
    isize => I64 as i64,
    u8 => U8 as u8,
    u16 => U16 as u16,
    u32 => U32 as u32,
    u64 => U64 as u64,
    usize => U64 as u64,
    f16 => F16,
    bf16 => BF16,
    f32 => F32 as f32,
    f64 => F64 as f64,
}

impl Encoding for bool {
    fn encode_slice(values: &[Self]) -> Cow<'_, [u8]> {
        Cow::Borrowed(bytemuck::cast_slice(values))
    }

    // An untyped write can leave any byte here, so bytes are compared and never reinterpreted.
    fn decode_into(bytes: &[u8], values: &mut Vec<Self>) {
        values.extend(bytes.iter().map(|&byte| byte != 0));
    }
}

macro_rules! halves {
    ($($half:ty),*) => {$(
        impl Encoding for $half {
            fn encode_slice(values: &[Self]) -> Cow<'_, [u8]> {
                u16::encode_slice(values.reinterpret_cast())
            }

            fn decode_into(bytes: &[u8], values: &mut Vec<Self>) {
                values.extend(unaligned(bytes).map(Self::from_bits));
            }
        }
    )*};
}

halves!(f16, bf16);

fn unaligned<T: Pod>(bytes: &[u8]) -> impl Iterator<Item = T> {
    bytes
        .chunks_exact(size_of::<T>())
        .map(bytemuck::pod_read_unaligned)
}
