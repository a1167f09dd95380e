//! Burn's element types and numbers as Lanework's.

use burn_backend::{BoolStore, DType, bf16, f16};
use lanework::Element;
use lanework::ir::{Const, Scalar};

/// `Flex32` is an `f32`, and each way to store a `bool` is a `bool`.
const TYPES: [(DType, Scalar); 16] = [
    (DType::F32, Scalar::F32),
    (DType::I32, Scalar::I32),
    (DType::Bool(BoolStore::Native), Scalar::Bool),
    (DType::F64, Scalar::F64),
    (DType::F16, Scalar::F16),
    (DType::BF16, Scalar::BF16),
    (DType::I64, Scalar::I64),
    (DType::I16, Scalar::I16),
    (DType::I8, Scalar::I8),
    (DType::U64, Scalar::U64),
    (DType::U32, Scalar::U32),
    (DType::U16, Scalar::U16),
    (DType::U8, Scalar::U8),
    (DType::Flex32, Scalar::F32),
    (DType::Bool(BoolStore::U8), Scalar::Bool),
    (DType::Bool(BoolStore::U32), Scalar::Bool),
];

/// `for_element!(scalar, T => work::<T>())`
macro_rules! for_element {
    ($scalar:expr, $T:ident => $work:expr) => {
        $crate::dtype::for_element!(
            $scalar, $T => $work;
            Bool bool, I8 i8, U8 u8, I16 i16, U16 u16, I32 i32, U32 u32, I64 i64, U64 u64,
            F16 f16, BF16 bf16, F32 f32, F64 f64
        )
    };
    ($scalar:expr, $T:ident => $work:expr; $($variant:ident $rust:ty),*) => {
        match $scalar {
            $(lanework::ir::Scalar::$variant => {
                type $T = $rust;
                $work
            })*
            other => unreachable!("no operation of Burn's gives `{other}` here"),
        }
    };
}

pub(crate) use for_element;

/// The type that holds a `DType`, a `FloatDType`, an `IntDType` or a `BoolDType`.
pub(crate) fn scalar_of(dtype: impl Into<DType>) -> Scalar {
    let dtype = dtype.into();
    match TYPES.iter().find(|pair| pair.0 == dtype) {
        Some(pair) => pair.1,
        None => panic!("only a quantised tensor holds {dtype:?}"),
    }
}

/// Burn's name for a type.
pub(crate) fn dtype_of(scalar: Scalar) -> DType {
    let pair = TYPES.iter().find(|pair| pair.1 == scalar);
    pair.expect("Burn has each of Lanework's types").0
}

/// A number as a type, by Burn's rules: it panics if it is outside the range of an integer type.
pub(crate) fn constant(number: burn_backend::Scalar, scalar: Scalar) -> Const {
    for_element!(scalar, T => number.elem::<T>().to_const())
}
