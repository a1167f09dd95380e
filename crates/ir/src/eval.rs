//! The meaning of arithmetic.

use std::cmp::Ordering;

use crate::{BinaryOp, CompareOp, Const, Op, Scalar, UnaryOp, halves};

/// Works out one lane of [`Op::Unary`], [`Op::Binary`], [`Op::MulAdd`], [`Op::Compare`], [`Op::Select`],
/// [`Op::Cast`] or [`Op::Bitcast`], as Rust does in release mode. `to` is the type of the result.
///
/// It gives `None` for a division that faults or is undefined, for a [maths function](Op::is_maths), for
/// any other operation, and for arguments that the operation does not take.
///
/// ```
/// # mod lanework { pub use lanework_ir as ir; }
/// use lanework::ir::{BinaryOp, Const, Op, Scalar, eval};
///
/// let args = [Const::from(200_u8), Const::from(100_u8)];
/// assert_eq!(eval(Op::Binary(BinaryOp::Add), &args, Scalar::U8), Some(44_u8.into()));
/// ```
// The interpreter knows the kind of operation at each call, so most of this folds away.
#[inline(always)]
pub fn eval(op: Op, args: &[Const], to: Scalar) -> Option<Const> {
    let bits = match (op, args) {
        (Op::Unary(op), &[x]) if x.scalar() == to && op.takes(to) => match to {
            Scalar::F32 => single::unary(op, x.bits())?,
            Scalar::F64 => double::unary(op, x.bits())?,
            Scalar::F16 | Scalar::BF16 => halves::compute(Op::Unary(op), &[x], to)?,
            _ => int_unary(op, x)?,
        },
        (Op::Binary(op), &[x, y]) if x.scalar() == to && y.scalar() == to && op.takes(to) => {
            match to {
                Scalar::F32 => single::binary(op, x.bits(), y.bits())?,
                Scalar::F64 => double::binary(op, x.bits(), y.bits())?,
                Scalar::F16 | Scalar::BF16 => halves::compute(Op::Binary(op), &[x, y], to)?,
                _ => int_binary(op, x, y)?,
            }
        }
        (Op::MulAdd, &[x, y, z]) if [x.scalar(), y.scalar(), z.scalar()] == [to; 3] => match to {
            Scalar::F32 => single::mul_add(x.bits(), y.bits(), z.bits()),
            Scalar::F64 => double::mul_add(x.bits(), y.bits(), z.bits()),
            Scalar::F16 | Scalar::BF16 => halves::compute(op, &[x, y, z], to)?,
            _ => return None,
        },
        (Op::Compare(op), &[x, y]) if x.scalar() == y.scalar() && to == Scalar::Bool => {
            compare(op, x, y).into()
        }
        (Op::Select, &[condition, x, y])
            if condition.scalar() == Scalar::Bool && x.scalar() == to && y.scalar() == to =>
        {
            if condition.bits() != 0 { x } else { y }.bits()
        }
        (Op::Cast, &[x]) if x.scalar().casts_to(to) => {
            if x.scalar().is_half() || to.is_half() {
                halves::compute(op, &[x], to)?
            } else {
                cast(x, to)
            }
        }
        (Op::Bitcast, &[x]) if x.scalar().bitcasts_to(to) => x.bits(),
        _ => return None,
    };
    Some(Const::from_bits(to, bits))
}

impl UnaryOp {
    /// Whether the operation is defined on a type.
    #[inline(always)]
    pub const fn takes(self, scalar: Scalar) -> bool {
        match self {
            Self::Neg => scalar.is_int() || scalar.is_float(),
            Self::Not => !scalar.is_float(),
            Self::Abs => scalar.is_signed() || scalar.is_float(),
            Self::CountOnes | Self::LeadingZeros | Self::TrailingZeros => scalar.is_int(),
            _ => scalar.is_float(),
        }
    }

    /// Whether it is a [maths function](Op::is_maths).
    #[inline(always)]
    pub const fn is_maths(self) -> bool {
        use UnaryOp::*;
        match self {
            Neg | Not | Abs | CountOnes | LeadingZeros | TrailingZeros => false,
            Sqrt | Floor | Ceil | Trunc | RoundTiesEven => false,
            Exp | Exp2 | ExpM1 | Ln | Log2 | Log10 | Ln1p | Cbrt => true,
            Sin | Cos | Tan | Asin | Acos | Atan => true,
            Sinh | Cosh | Tanh | Asinh | Acosh | Atanh => true,
            Erf | Erfc | Gamma => true,
        }
    }
}

impl BinaryOp {
    /// Whether the operation is defined on a type.
    #[inline(always)]
    pub const fn takes(self, scalar: Scalar) -> bool {
        match self {
            Self::Add | Self::Sub | Self::Mul | Self::Div | Self::Rem | Self::Min | Self::Max => {
                scalar.is_int() || scalar.is_float()
            }
            Self::DivUnchecked | Self::RemUnchecked | Self::Shl | Self::Shr => scalar.is_int(),
            Self::And | Self::Or | Self::Xor => !scalar.is_float(),
            Self::Pow | Self::Atan2 | Self::Hypot => scalar.is_float(),
        }
    }

    /// Whether it is a [maths function](Op::is_maths).
    #[inline(always)]
    pub const fn is_maths(self) -> bool {
        matches!(self, Self::Pow | Self::Atan2 | Self::Hypot)
    }
}

impl Op {
    /// Whether it is a function of floats that need not be rounded correctly. The optimizer's maths library defines
    /// its bits and replaces it by plain arithmetic, so neither [`eval`] nor a CPU's code generator knows it.
    #[inline(always)]
    pub const fn is_maths(self) -> bool {
        match self {
            Self::Unary(op) => op.is_maths(),
            Self::Binary(op) => op.is_maths(),
            _ => false,
        }
    }
}

impl Scalar {
    /// Whether [`Op::Cast`] goes from this type to another.
    #[inline(always)]
    pub const fn casts_to(self, to: Scalar) -> bool {
        to.is_int() || (to.is_float() && !matches!(self, Scalar::Bool))
    }

    /// Whether [`Op::Bitcast`] goes from this type to another.
    #[inline(always)]
    pub const fn bitcasts_to(self, to: Scalar) -> bool {
        self.bits() == to.bits()
    }
}

#[inline(always)]
fn int_unary(op: UnaryOp, x: Const) -> Option<u64> {
    let (bits, width) = (x.bits(), x.scalar().bits());
    Some(match op {
        UnaryOp::Neg => bits.wrapping_neg(),
        UnaryOp::Not => !bits,
        UnaryOp::Abs => x.to_int().unsigned_abs() as u64,
        UnaryOp::CountOnes => bits.count_ones().into(),
        UnaryOp::LeadingZeros => (bits.leading_zeros() - (64 - width)).into(),
        UnaryOp::TrailingZeros => bits.trailing_zeros().min(width).into(),
        _ => return None,
    })
}

#[inline(always)]
fn int_binary(op: BinaryOp, x: Const, y: Const) -> Option<u64> {
    use BinaryOp::*;
    let (scalar, a, b) = (x.scalar(), x.bits(), y.bits());
    let count = b as u32 & (scalar.bits() - 1);
    Some(match op {
        Add => a.wrapping_add(b),
        Sub => a.wrapping_sub(b),
        Mul => a.wrapping_mul(b),
        Div | DivUnchecked if scalar.is_unsigned() => a.checked_div(b)?,
        Rem | RemUnchecked if scalar.is_unsigned() => a.checked_rem(b)?,
        Div | DivUnchecked | Rem | RemUnchecked
            if y.to_int() == -1 && x.to_int() == scalar.range().0 =>
        {
            return None;
        }
        Div | DivUnchecked => (x.to_int() as i64).checked_div(y.to_int() as i64)? as u64,
        Rem | RemUnchecked => (x.to_int() as i64).checked_rem(y.to_int() as i64)? as u64,
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Shl => a << count,
        Shr => (x.to_int() >> count) as u64,
        Min => x.to_int().min(y.to_int()) as u64,
        Max => x.to_int().max(y.to_int()) as u64,
        Pow | Atan2 | Hypot => return None,
    })
}

#[inline(always)]
fn compare(op: CompareOp, x: Const, y: Const) -> bool {
    let order = match x.scalar() {
        Scalar::F32 => single::float(x.bits()).partial_cmp(&single::float(y.bits())),
        Scalar::F64 => double::float(x.bits()).partial_cmp(&double::float(y.bits())),
        Scalar::F16 | Scalar::BF16 => halves::single(x).partial_cmp(&halves::single(y)),
        _ => Some(x.to_int().cmp(&y.to_int())),
    };
    match op {
        CompareOp::Eq => order.is_some_and(Ordering::is_eq),
        CompareOp::Ne => order.is_none_or(Ordering::is_ne),
        CompareOp::Lt => order.is_some_and(Ordering::is_lt),
        CompareOp::Le => order.is_some_and(Ordering::is_le),
        CompareOp::Gt => order.is_some_and(Ordering::is_gt),
        CompareOp::Ge => order.is_some_and(Ordering::is_ge),
    }
}

#[inline(always)]
fn cast(x: Const, to: Scalar) -> u64 {
    macro_rules! convert {
        ($value:expr) => {
            match to {
                Scalar::I8 => $value as i8 as u64,
                Scalar::I16 => $value as i16 as u64,
                Scalar::I32 => $value as i32 as u64,
                Scalar::I64 => $value as i64 as u64,
                Scalar::U8 => $value as u8 as u64,
                Scalar::U16 => $value as u16 as u64,
                Scalar::U32 => $value as u32 as u64,
                Scalar::U64 | Scalar::Bool => $value as u64,
                Scalar::F16 | Scalar::BF16 => unreachable!("`halves` has these casts"),
                Scalar::F32 => ($value as f32).to_bits().into(),
                Scalar::F64 => ($value as f64).to_bits(),
            }
        };
    }
    match x.scalar() {
        Scalar::F32 => convert!(single::float(x.bits())),
        Scalar::F64 => convert!(double::float(x.bits())),
        from if from.is_signed() => convert!(x.to_int() as i64),
        _ => convert!(x.bits()),
    }
}

/// Declares the arithmetic of one floating-point type, on its bits.
macro_rules! floats {
    ($module:ident, $float:ident) => {
        mod $module {
            use crate::{BinaryOp, UnaryOp};

            #[inline(always)]
            pub(super) fn float(bits: u64) -> $float {
                $float::from_bits(bits as _)
            }

            #[inline(always)]
            pub(super) fn unary(op: UnaryOp, x: u64) -> Option<u64> {
                let x = float(x);
                let result = match op {
                    UnaryOp::Neg => -x,
                    UnaryOp::Abs => x.abs(),
                    UnaryOp::Sqrt => x.sqrt(),
                    UnaryOp::Floor => x.floor(),
                    UnaryOp::Ceil => x.ceil(),
                    UnaryOp::Trunc => x.trunc(),
                    UnaryOp::RoundTiesEven => x.round_ties_even(),
                    _ => return None,
                };
                Some(result.to_bits().into())
            }

            #[inline(always)]
            pub(super) fn binary(op: BinaryOp, x: u64, y: u64) -> Option<u64> {
                let (x, y) = (float(x), float(y));
                let result = match op {
                    BinaryOp::Add => x + y,
                    BinaryOp::Sub => x - y,
                    BinaryOp::Mul => x * y,
                    BinaryOp::Div => x / y,
                    BinaryOp::Rem => x % y,
                    // Rust's own `min` and `max` leave the order of zeros open.
                    BinaryOp::Min | BinaryOp::Max if x.is_nan() => y,
                    BinaryOp::Min | BinaryOp::Max if y.is_nan() => x,
                    BinaryOp::Min => std::cmp::min_by(x, y, $float::total_cmp),
                    BinaryOp::Max => std::cmp::max_by(x, y, $float::total_cmp),
                    _ => return None,
                };
                Some(result.to_bits().into())
            }

            #[inline(always)]
            pub(super) fn mul_add(x: u64, y: u64, z: u64) -> u64 {
                float(x).mul_add(float(y), float(z)).to_bits().into()
            }
        }
    };
}

floats!(single, f32);
floats!(double, f64);
