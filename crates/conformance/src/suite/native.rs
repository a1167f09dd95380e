//! What each operation gives according to Rust's own operators. It owes nothing to `lanework_ir::eval`.

use std::cmp::Ordering;

use half::{bf16, f16};
use lanework_ir::{BinaryOp, CompareOp, Const, Op, Scalar, UnaryOp};

use crate::allowances::number;

/// The result of an operation, or `None` if it faults or does not take these types.
pub(super) fn result(op: Op, [x, y, z]: [Const; 3], to: Scalar) -> Option<Const> {
    let function: fn(Op, [u64; 3], Scalar) -> Option<Const> = match x.scalar() {
        Scalar::Bool => boolean,
        Scalar::I8 => i8,
        Scalar::I16 => i16,
        Scalar::I32 => i32,
        Scalar::I64 => i64,
        Scalar::U8 => u8,
        Scalar::U16 => u16,
        Scalar::U32 => u32,
        Scalar::U64 => u64,
        Scalar::F16 => {
            |op, args, to| in_singles(op, args.map(|x| Const::from_bits(Scalar::F16, x)), to)
        }
        Scalar::BF16 => {
            |op, args, to| in_singles(op, args.map(|x| Const::from_bits(Scalar::BF16, x)), to)
        }
        Scalar::F32 => f32,
        Scalar::F64 => f64,
        _ => return None,
    };
    match op {
        Op::Bitcast => Some(Const::from_bits(to, x.bits())),
        // The test's condition is the comparison of the last two.
        Op::Select => {
            let less = function(Op::Compare(CompareOp::Lt), [y, z, z].map(Const::bits), to)?;
            Some(if less == true.into() { x } else { y })
        }
        Op::Cast if to.is_half() => Some(nearest_half(x, to)),
        _ => function(op, [x, y, z].map(Const::bits), to),
    }
}

/// An operation on 16-bit floats, as `half` does it.
fn in_singles(op: Op, args: [Const; 3], to: Scalar) -> Option<Const> {
    let singles = args.map(|x| (number(x) as f32).to_bits().into());
    let result = f32(op, singles, to)?;
    Some(match to {
        _ if result.scalar() == Scalar::Bool => result,
        Scalar::F16 => f16::from_f32(number(result) as f32).into(),
        Scalar::BF16 => bf16::from_f32(number(result) as f32).into(),
        _ => result,
    })
}

/// Rounds a number to a 16-bit float, by searching for the first whose upper tie it does not pass.
fn nearest_half(x: Const, to: Scalar) -> Const {
    let (infinity, beyond) = match to {
        Scalar::F16 => (f16::INFINITY.to_bits(), 2f64.powi(16)),
        _ => (bf16::INFINITY.to_bits(), 2f64.powi(128)),
    };
    let is_float = x.scalar().is_float();
    let near = if is_float {
        number(x)
    } else {
        x.to_int() as f64
    };
    if near.is_nan() {
        return Const::from_bits(to, u64::MAX);
    }
    let value = |bits: u16| number(Const::from_bits(to, bits.into())).min(beyond);
    let (mut low, mut high) = (0, infinity);
    while low < high {
        let bits = low.midpoint(high);
        let tie = value(bits).midpoint(value(bits + 1));
        let order = match near.abs().total_cmp(&tie) {
            Ordering::Equal if !is_float => x.to_int().abs().cmp(&(tie as i128)),
            order => order,
        };
        if order.then((bits % 2).cmp(&0)).is_gt() {
            low = bits + 1;
        } else {
            high = bits;
        }
    }
    Const::from_bits(
        to,
        u64::from(low) | u64::from(near.is_sign_negative()) << 15,
    )
}

fn compare<T: PartialOrd>(op: CompareOp, x: T, y: T) -> Option<Const> {
    let holds = match op {
        CompareOp::Eq => x == y,
        CompareOp::Ne => x != y,
        CompareOp::Lt => x < y,
        CompareOp::Le => x <= y,
        CompareOp::Gt => x > y,
        CompareOp::Ge => x >= y,
        _ => return None,
    };
    Some(holds.into())
}

macro_rules! cast {
    ($x:expr, $to:expr) => {
        Some(match $to {
            Scalar::I8 => ($x as i8).into(),
            Scalar::I16 => ($x as i16).into(),
            Scalar::I32 => ($x as i32).into(),
            Scalar::I64 => ($x as i64).into(),
            Scalar::U8 => ($x as u8).into(),
            Scalar::U16 => ($x as u16).into(),
            Scalar::U32 => ($x as u32).into(),
            Scalar::U64 => ($x as u64).into(),
            Scalar::F32 => ($x as f32).into(),
            Scalar::F64 => ($x as f64).into(),
            _ => return None,
        })
    };
}

fn boolean(op: Op, args: [u64; 3], to: Scalar) -> Option<Const> {
    let [x, y, _] = args.map(|bits| bits != 0);
    let result = match op {
        Op::Unary(UnaryOp::Not) => !x,
        Op::Binary(BinaryOp::And) => x & y,
        Op::Binary(BinaryOp::Or) => x | y,
        Op::Binary(BinaryOp::Xor) => x ^ y,
        Op::Compare(op) => return compare(op, x, y),
        Op::Cast => return cast!(u8::from(x), to),
        _ => return None,
    };
    Some(result.into())
}

macro_rules! integers {
    ($($int:ident)*) => {$(
        fn $int(op: Op, args: [u64; 3], to: Scalar) -> Option<Const> {
            let [x, y, _] = args.map(|bits| bits as $int);
            let result = match op {
                Op::Unary(UnaryOp::Neg) => x.wrapping_neg(),
                Op::Unary(UnaryOp::Not) => !x,
                Op::Unary(UnaryOp::Abs) => i128::from(x).unsigned_abs() as $int,
                Op::Unary(UnaryOp::CountOnes) => x.count_ones() as $int,
                Op::Unary(UnaryOp::LeadingZeros) => x.leading_zeros() as $int,
                Op::Unary(UnaryOp::TrailingZeros) => x.trailing_zeros() as $int,
                Op::Binary(BinaryOp::Add) => x.wrapping_add(y),
                Op::Binary(BinaryOp::Sub) => x.wrapping_sub(y),
                Op::Binary(BinaryOp::Mul) => x.wrapping_mul(y),
                Op::Binary(BinaryOp::Div) => x.checked_div(y)?,
                Op::Binary(BinaryOp::Rem) => x.checked_rem(y)?,
                Op::Binary(BinaryOp::And) => x & y,
                Op::Binary(BinaryOp::Or) => x | y,
                Op::Binary(BinaryOp::Xor) => x ^ y,
                Op::Binary(BinaryOp::Shl) => x.wrapping_shl(y as u32),
                Op::Binary(BinaryOp::Shr) => x.wrapping_shr(y as u32),
                Op::Binary(BinaryOp::Min) => x.min(y),
                Op::Binary(BinaryOp::Max) => x.max(y),
                Op::Compare(op) => return compare(op, x, y),
                Op::Cast => return cast!(x, to),
                _ => return None,
            };
            Some(result.into())
        }
    )*};
}

integers!(i8 i16 i32 i64 u8 u16 u32 u64);

macro_rules! floats {
    ($($float:ident)*) => {$(
        fn $float(op: Op, args: [u64; 3], to: Scalar) -> Option<Const> {
            let [x, y, z] = args.map(|bits| $float::from_bits(bits as _));
            // Rust's own `min` and `max` leave the order of the two zeros open.
            let prefer = |order| match (x.is_nan(), y.is_nan()) {
                (false, false) if x.total_cmp(&y) == order => x,
                (_, false) => y,
                (_, true) => x,
            };
            let result = match op {
                Op::Unary(UnaryOp::Neg) => -x,
                Op::Unary(UnaryOp::Abs) => x.abs(),
                Op::Unary(UnaryOp::Sqrt) => x.sqrt(),
                Op::Unary(UnaryOp::Floor) => x.floor(),
                Op::Unary(UnaryOp::Ceil) => x.ceil(),
                Op::Unary(UnaryOp::Trunc) => x.trunc(),
                Op::Unary(UnaryOp::RoundTiesEven) => x.round_ties_even(),
                Op::Binary(BinaryOp::Add) => x + y,
                Op::Binary(BinaryOp::Sub) => x - y,
                Op::Binary(BinaryOp::Mul) => x * y,
                Op::Binary(BinaryOp::Div) => x / y,
                Op::Binary(BinaryOp::Rem) => x % y,
                Op::Binary(BinaryOp::Min) => prefer(Ordering::Less),
                Op::Binary(BinaryOp::Max) => prefer(Ordering::Greater),
                Op::MulAdd => x.mul_add(y, z),
                Op::Compare(op) => return compare(op, x, y),
                Op::Cast => return cast!(x, to),
                _ => return None,
            };
            Some(result.into())
        }
    )*};
}

floats!(f32 f64);
