//! Every way in which a device without strict floats may depart from Rust.
//!
//! | Allowance | Where | Why |
//! |---|---|---|
//! | A subnormal operand or result counts as a zero of either sign | All but [`Precision::Exact`] | Drivers flush them |
//! | Any result, if an operand or the true result is NaN or infinite | [`Precision::Arithmetic`] | Drivers assume that there are none, and fold `x * 0` and `x - x` |
//! | A zero result has either sign | [`Precision::Arithmetic`] | The same folds, and `x + 0` |
//! | `mul_add` rounds its product | [`allows_operation`] | Vulkan lets `Fma` be unfused |
//! | Division is 2.5 ULP off, and anything for a divisor above half the greatest power of two | [`allows_operation`] | Vulkan's stated precision |
//! | A square root is 4.5 ULP off | [`allows_operation`] | Vulkan derives it from a division and an inverse root of 2 ULP |
//! | Maths functions have the wider bounds of `docs/numbers.md` | [`function_bound`] | Two may be the hardware's, and see the three rows above |
//! | A cast to `f32` and on to `f64` may skip the first rounding | No test relies on it | Drivers merge conversions |
//! | Sums and products are reassociated or fused | [`terms`], [`allows_formula`] | Nothing in a shader forbids it |
//!
//! Nothing else may differ: not comparisons with NaN, `min`, `max`, `%`, nor casts between floats and integers. A
//! device with strict floats has no allowance at all.

use half::{bf16, f16};
use lanework_client::DeviceInfo;
use lanework_ir::{BinaryOp, Const, Op, Scalar, UnaryOp};

use crate::random::words;
use crate::raw::agree;

/// How closely a device without strict floats must follow an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Precision {
    /// To the bit.
    Exact,
    /// To the bit, but for subnormals.
    Flushing,
    /// Within so many floats of the correctly rounded result.
    Arithmetic(u64),
}

/// Whether `got` will do for an operation of source IR. `rust` gives the true result of any operation.
pub(crate) fn allows_operation(
    device: &DeviceInfo,
    op: Op,
    args: [Const; 3],
    got: Const,
    rust: &dyn Fn(Op, [Const; 3]) -> Const,
) -> bool {
    use BinaryOp::{Add, Div, Max, Min, Mul, Rem, Sub};
    let [x, y, z] = args;
    if device.strict_floats || !x.scalar().is_float() {
        return agree(got, rust(op, args));
    }
    let unary = |precision| allows(device, precision, [x], got, &|[x]| rust(op, [x; 3]));
    let binary = |precision| {
        allows(device, precision, [x, y], got, &|[x, y]| {
            rust(op, [x, y, y])
        })
    };
    match op {
        Op::Binary(Add | Sub | Mul) => binary(Precision::Arithmetic(0)),
        Op::Binary(Div) => {
            number(y).abs() > least_normal(y.scalar()).recip() || binary(Precision::Arithmetic(3))
        }
        Op::Unary(UnaryOp::Sqrt) => unary(Precision::Arithmetic(5)),
        Op::MulAdd => {
            let product = |x, y| rust(Op::Binary(Mul), [x, y, y]);
            let sum = |product, z| rust(Op::Binary(Add), [product, z, z]);
            let rounded = Precision::Arithmetic(0);
            allows(device, rounded, args, got, &|args| rust(op, args))
                || allows(device, rounded, args, got, &|[x, y, z]| {
                    sum(product(x, y), z)
                })
                || allows(device, rounded, [product(x, y), z], got, &|[p, z]| {
                    sum(p, z)
                })
        }
        Op::Binary(Min | Max | Rem) => binary(Precision::Exact),
        Op::Compare(_) => binary(Precision::Flushing),
        Op::Unary(_) => unary(Precision::Flushing),
        Op::Cast if got.scalar().is_float() => unary(Precision::Flushing),
        // The tests select by comparing the last two.
        Op::Select => {
            agree(got, rust(op, args))
                || (is_subnormal(y) || is_subnormal(z)) && (agree(got, x) || agree(got, y))
        }
        _ => agree(got, rust(op, args)),
    }
}

/// Whether `got` will do for a function of floats, of which `rust` gives the true result.
pub(crate) fn allows<const N: usize>(
    device: &DeviceInfo,
    precision: Precision,
    args: [Const; N],
    got: Const,
    rust: &dyn Fn([Const; N]) -> Const,
) -> bool {
    if agree(got, rust(args)) {
        return true;
    }
    if device.strict_floats || precision == Precision::Exact {
        return false;
    }
    (0..1 << N).any(|chosen: usize| {
        let seen = std::array::from_fn(|n| match chosen >> n & 1 {
            1 => flushed(args[n]),
            _ => args[n],
        });
        let want = rust(seen);
        if !want.scalar().is_float() {
            return got == want;
        }
        let both_vanish = number(flushed(got)) == 0.0 && number(flushed(want)) == 0.0;
        match precision {
            Precision::Arithmetic(steps) => {
                let is_special = |&x: &Const| !number(x).is_finite();
                seen.iter().chain([&want]).any(is_special)
                    || both_vanish
                    || got.bits().abs_diff(want.bits()) <= steps
            }
            _ => agree(got, want) || both_vanish && (seen != args || is_subnormal(want)),
        }
    })
}

/// The bound that `docs/numbers.md` gives for a maths function whose first argument is `x`, in ULP.
pub(crate) fn function_bound(device: &DeviceInfo, function: Op, x: Const) -> f64 {
    use BinaryOp::{Atan2, Hypot, Pow};
    use UnaryOp::{Acos, Asin, Atan, Erfc, Exp, Gamma, Ln, Tanh};
    let (is_single, x) = (x.scalar() == Scalar::F32, number(x));
    match function {
        Op::Unary(Erfc | Gamma) | Op::Binary(Pow) => 4.0,
        _ if device.strict_floats => 2.0,
        Op::Unary(Exp) if is_single => 3.0 + 2.0 * x.abs().min(105.0),
        // An absolute error of 2⁻²¹.
        Op::Unary(Ln) if is_single && (0.5..=2.0).contains(&x) => {
            libm::scalbn(1.0, 3 - libm::frexp(x.ln()).1)
        }
        Op::Unary(Ln) if is_single => 3.0,
        Op::Unary(Asin | Acos | Atan | Tanh) | Op::Binary(Atan2 | Hypot) => 8.0,
        _ => 4.0,
    }
}

/// Whether `got` will do for a formula with so many roundings, each of which moves its result by an ULP of
/// `magnitude` at most.
pub(crate) fn allows_formula(
    device: &DeviceInfo,
    got: Const,
    want: Const,
    roundings: u32,
    magnitude: f64,
) -> bool {
    let epsilon = match want.scalar() {
        Scalar::F32 => f32::EPSILON.into(),
        _ => f64::EPSILON,
    };
    let bound = f64::from(roundings) * epsilon * magnitude;
    agree(got, want) || !device.strict_floats && (number(got) - number(want)).abs() <= bound
}

/// Numbers for sums of a few hundred, or of a few dozen products, that the device must get right to the bit. With
/// strict floats they round at each step, so that the order shows. Without, nothing rounds in any order.
pub(crate) fn terms(device: &DeviceInfo, seed: u64, count: usize) -> Vec<f32> {
    let term = |word: u32| match device.strict_floats {
        true => word as f32 / 1e9,
        false => (word >> 24) as f32 / 64.0,
    };
    words(seed, count).into_iter().map(term).collect()
}

pub(crate) fn is_subnormal(x: Const) -> bool {
    x.scalar().is_float() && number(x) != 0.0 && number(x).abs() < least_normal(x.scalar())
}

pub(crate) fn flushed(x: Const) -> Const {
    let sign = x.bits() & 1 << (x.scalar().bits() - 1);
    if is_subnormal(x) {
        Const::from_bits(x.scalar(), sign)
    } else {
        x
    }
}

fn least_normal(scalar: Scalar) -> f64 {
    match scalar {
        // An `f16` is never subnormal in `f32`, where it is computed.
        Scalar::F16 | Scalar::BF16 | Scalar::F32 => f32::MIN_POSITIVE.into(),
        _ => f64::MIN_POSITIVE,
    }
}

/// The value of a float.
pub(crate) fn number(x: Const) -> f64 {
    match x.scalar() {
        Scalar::F16 => f16::from_bits(x.bits() as u16).into(),
        Scalar::BF16 => bf16::from_bits(x.bits() as u16).into(),
        Scalar::F32 => f32::from_bits(x.bits() as u32).into(),
        _ => f64::from_bits(x.bits()),
    }
}
