//! The meaning of `f16` and `bf16`, which are computed in `f32` and rounded once.

use half::{bf16, f16};

use crate::{Const, Op, Scalar, UnaryOp, eval};

/// [`eval`] of arithmetic or a cast that takes or gives a 16-bit float, once its types are checked.
#[inline(never)]
pub(crate) fn compute(op: Op, args: &[Const], to: Scalar) -> Option<u64> {
    const SIGN: u64 = 0x8000;
    match (op, args) {
        // These keep even the bits of a NaN.
        (Op::Cast, [x]) if x.scalar() == to => return Some(x.bits()),
        (Op::Unary(UnaryOp::Neg), [x]) => return Some(x.bits() ^ SIGN),
        (Op::Unary(UnaryOp::Abs), [x]) => return Some(x.bits() & !SIGN),
        (Op::Cast, &[x]) if to.is_half() => return Some(rounded(odd_single(widened(x)), to)),
        _ => {}
    }
    let mut singles = [Const::zero(Scalar::F32); 3];
    for (single, &arg) in singles.iter_mut().zip(args) {
        *single = widened(arg);
    }
    let singles = &singles[..args.len()];
    if !to.is_half() {
        return eval(op, singles, to).map(Const::bits);
    }
    let single = eval(op, singles, Scalar::F32)?;
    Some(rounded(f32::from_bits(single.bits() as u32), to))
}

/// A 16-bit float as an `f32`, and any other value as it is.
fn widened(x: Const) -> Const {
    if x.scalar().is_half() {
        single(x).into()
    } else {
        x
    }
}

/// The value of a 16-bit float.
#[inline(never)]
pub(crate) fn single(x: Const) -> f32 {
    match x.scalar() {
        Scalar::F16 => f16::from_bits(x.bits() as u16).to_f32(),
        _ => bf16::from_bits(x.bits() as u16).to_f32(),
    }
}

/// The bits of the nearest 16-bit float.
pub(crate) fn rounded(x: f32, to: Scalar) -> u64 {
    match to {
        Scalar::F16 => f16::from_f32(x).to_bits().into(),
        _ => bf16::from_f32(x).to_bits().into(),
    }
}

/// A number as an `f32`, and the odd one of its two neighbours if it is none. That is never a tie of a narrower
/// float, so rounding it is as good as rounding the number. `half`'s own `from_f64` rounds twice.
fn odd_single(x: Const) -> f32 {
    let (near, order) = match x.scalar() {
        Scalar::F32 => return f32::from_bits(x.bits() as u32),
        Scalar::F64 => {
            let exact = f64::from_bits(x.bits());
            let near = exact as f32;
            (near, f64::from(near).abs().partial_cmp(&exact.abs()))
        }
        _ => {
            let exact = x.to_int();
            let near = exact as f32;
            (near, (near as i128).abs().partial_cmp(&exact.abs()))
        }
    };
    match order {
        Some(order) if order.is_ne() => {
            f32::from_bits((near.to_bits() - u32::from(order.is_gt())) | 1)
        }
        _ => near,
    }
}
