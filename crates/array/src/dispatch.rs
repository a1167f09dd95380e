//! From an element type that is known at run time to generic code.

/// `dispatch!(scalar, [F32 f32, F64 f64], T => work::<T>(), otherwise)`
macro_rules! dispatch {
    ($scalar:expr, [$($variant:ident $rust:ty),*], $T:ident => $work:expr, $otherwise:expr) => {
        match $scalar {
            $(lanework_ir::Scalar::$variant => {
                type $T = $rust;
                $work
            })*
            _ => $otherwise,
        }
    };
}

/// Dispatches on a type that [`widened`](crate::kind::widened) gives.
macro_rules! for_wide {
    ($scalar:expr, $T:ident => $work:expr) => {
        dispatch!(
            $scalar,
            [I32 i32, U32 u32, I64 i64, U64 u64, F32 f32, F64 f64],
            $T => $work,
            unreachable!("the type was widened")
        )
    };
}

/// Dispatches on a float type that [`widened`](crate::kind::widened) gives.
macro_rules! for_wide_float {
    ($scalar:expr, $T:ident => $work:expr) => {
        dispatch!($scalar, [F32 f32, F64 f64], $T => $work, unreachable!("a float was widened"))
    };
}

/// Dispatches on an integer type that [`widened`](crate::kind::widened) gives.
macro_rules! for_wide_integer {
    ($scalar:expr, $T:ident => $work:expr) => {
        dispatch!(
            $scalar,
            [I32 i32, U32 u32, I64 i64, U64 u64],
            $T => $work,
            unreachable!("an integer was widened")
        )
    };
}

/// Dispatches on any type, for code that only moves elements.
macro_rules! for_element {
    ($scalar:expr, $T:ident => $work:expr) => {
        dispatch!(
            $scalar,
            [
                Bool bool, I8 i8, U8 u8, I16 i16, U16 u16, I32 i32, U32 u32, I64 i64, U64 u64,
                F16 lanework_lang::f16, BF16 lanework_lang::bf16, F32 f32
            ],
            $T => $work,
            {
                type $T = f64;
                $work
            }
        )
    };
}
