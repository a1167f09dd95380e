//! The maths library: the transcendental functions, written in IR.
//!
//! No function reads a table or converts a float to an integer, and each branches only around what few arguments
//! need. So widening makes each operation one vector instruction, and every CPU runtime gets the same bits.
//!
//! One text serves `f32` and `f64`, and CPUs and GPUs: [`Format`] holds what differs between the types, and [`num`]
//! what differs between the devices. `docs/numbers.md` gives the errors.

mod arcs;
mod bits;
mod coefficients;
mod exponential;
mod format;
mod logarithm;
mod native;
mod num;
mod pair;
mod power;
mod special;
mod trigonometry;

use lanework_ir::{BinaryOp, Builder, Op, Scalar, UnaryOp, Value};

pub(crate) use bits::FloatBits;
use format::Format;
use num::{Maths, Num};

/// What a device's floats can be trusted with.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Floats {
    /// Each operation is done as it is written, and there are subnormals.
    Strict,
    /// The driver may reassociate, unfuse, flush subnormals and assume that there is no NaN.
    Relaxed,
}

/// Builds an operation, or gives `None` if it is no [maths function](Op::is_maths).
pub(crate) fn expand(b: &mut Builder, op: Op, args: &[Value], floats: Floats) -> Option<Value> {
    if !op.is_maths() {
        return None;
    }
    let scalar = b.ty(args[0]).scalar();
    let Some(format) = Format::of(scalar) else {
        let singles: Vec<Value> = args.iter().map(|&x| b.cast(x, Scalar::F32)).collect();
        let single = expand(b, op, &singles, floats)?;
        return Some(b.cast(single, scalar));
    };
    let maths = Maths::new(b, format, floats, args[0]);
    let x = maths.num(args[0]);
    let result = match op {
        Op::Unary(op) => unary(op, x)?.or_nan_of(x),
        Op::Binary(op) => binary(op, x, maths.num(args[1]))?,
        _ => return None,
    };
    Some(result.value)
}

fn unary(op: UnaryOp, x: Num<'_>) -> Option<Num<'_>> {
    let has_native = x.is_relaxed() && x.format().float == Scalar::F32;
    Some(match op {
        UnaryOp::Exp if has_native => native::exp(x),
        UnaryOp::Ln if has_native => native::ln(x),
        UnaryOp::Exp => exponential::exp(x),
        UnaryOp::Exp2 => exponential::exp2(x),
        UnaryOp::ExpM1 => exponential::exp_m1(x),
        UnaryOp::Sinh => exponential::sinh(x),
        UnaryOp::Cosh => exponential::cosh(x),
        UnaryOp::Tanh => exponential::tanh(x),
        UnaryOp::Ln => logarithm::ln(x),
        UnaryOp::Log2 => logarithm::log2(x),
        UnaryOp::Log10 => logarithm::log10(x),
        UnaryOp::Ln1p => logarithm::ln_1p(x),
        UnaryOp::Asinh => logarithm::asinh(x),
        UnaryOp::Acosh => logarithm::acosh(x),
        UnaryOp::Atanh => logarithm::atanh(x),
        UnaryOp::Cbrt => power::cbrt(x),
        UnaryOp::Sin => trigonometry::sin(x),
        UnaryOp::Cos => trigonometry::cos(x),
        UnaryOp::Tan => trigonometry::tan(x),
        UnaryOp::Asin => arcs::asin(x),
        UnaryOp::Acos => arcs::acos(x),
        UnaryOp::Atan => arcs::atan(x),
        UnaryOp::Erf => special::erf(x),
        UnaryOp::Erfc => special::erfc(x),
        UnaryOp::Gamma => special::gamma(x),
        _ => return None,
    })
}

fn binary<'m>(op: BinaryOp, x: Num<'m>, y: Num<'m>) -> Option<Num<'m>> {
    Some(match op {
        BinaryOp::Pow => power::pow(x, y),
        BinaryOp::Hypot => power::hypot(x, y),
        BinaryOp::Atan2 => arcs::atan2(x, y).or_nan_of(x).or_nan_of(y),
        _ => return None,
    })
}
