//! The methods of floats.

use lanework_ir::{BinaryOp, Scalar, UnaryOp};

use super::{Answer, Term, order};

pub(super) fn method(name: &str, operands: &[Term<'_>]) -> Option<Answer> {
    if let Some(answer) = on_bits(name, operands) {
        return Some(answer);
    }
    let scalar = operands.first()?.scalar();
    // A 16-bit float is computed in `f32`, and rounded once.
    let widened = operands.iter().map(|&x| {
        if x.scalar().is_half() {
            x.cast(Scalar::F32)
        } else {
            x
        }
    });
    Some(match (name, &widened.collect::<Vec<_>>()[..]) {
        ("sin_cos", &[x]) => {
            let [sin, cos] = [UnaryOp::Sin, UnaryOp::Cos].map(|op| x.unary(op).cast(scalar).value);
            Answer::Pair(sin, cos)
        }
        (_, operands) => arithmetic(name, operands)?.cast(scalar).into(),
    })
}

/// The methods that round nothing.
fn on_bits(name: &str, operands: &[Term<'_>]) -> Option<Answer> {
    let x = *operands.first()?;
    let sign_bit = 1_i128 << (x.width() - 1);
    let magnitude = || x.unsigned() & (sign_bit - 1);
    let infinity = || x.like(f64::INFINITY).unsigned();
    let least_normal = || infinity() & -infinity();
    let is_subnormal = || (magnitude() - 1).below(least_normal() - 1);
    let is_normal = || (magnitude() - least_normal()).below(infinity() - least_normal());
    let term = match (name, operands) {
        ("abs", [_]) => x.abs(),
        ("to_bits", [_]) => x.unsigned(),
        ("copysign", &[x, sign]) => copysign(x, sign),
        ("signum", [_]) => x.differs(x).choose(x, copysign(x.like(1.0), x)),
        ("is_nan", [_]) => x.differs(x),
        ("is_finite", [_]) => x.abs().below(f64::INFINITY),
        ("is_infinite", [_]) => x.abs().equals(f64::INFINITY),
        ("is_normal", [_]) => is_normal(),
        ("is_subnormal", [_]) => is_subnormal(),
        ("is_sign_negative", [_]) => x.signed().below(0),
        ("is_sign_positive", [_]) => !x.signed().below(0),
        ("next_up" | "next_down", [_]) => {
            let flip = if name == "next_up" { 0 } else { sign_bit };
            let bits = x.unsigned() ^ flip;
            let next = magnitude()
                .equals(0)
                .choose(1, bits.below(sign_bit).choose(bits + 1, bits - 1));
            let stays = magnitude().above(infinity()) | bits.equals(infinity());
            (stays.choose(bits, next) ^ flip).reinterpret(x.scalar())
        }
        ("classify", [_]) => {
            let tests = [
                magnitude().equals(infinity()),
                magnitude().equals(0),
                is_subnormal(),
                is_normal(),
            ];
            let variants = tests.into_iter().zip(1_i128..);
            let index = variants.fold(x.constant(0_u32), |other, (holds, index)| {
                holds.choose(index, other)
            });
            return Some(Answer::Category(index.value));
        }
        ("total_cmp", &[x, y]) => {
            let [x, y] = [x, y]
                .map(Term::signed)
                .map(|bits| bits ^ ((bits >> (x.width() - 1)) & (sign_bit - 1)));
            return Some(Answer::Order(order(x, y)));
        }
        _ => return None,
    };
    Some(term.into())
}

/// The methods of `f32` and `f64` that give one number.
fn arithmetic<'b>(name: &str, operands: &[Term<'b>]) -> Option<Term<'b>> {
    let is_single = operands.first()?.scalar() == Scalar::F32;
    let by_type = |single: f32, double: f64| if is_single { single.into() } else { double };
    Some(match (name, operands) {
        ("mul_add", &[x, factor, addend]) => x.mul_add(factor, addend),
        ("recip", &[x]) => x.like(1.0) / x,
        ("fract", &[x]) => x - x.unary(UnaryOp::Trunc),
        ("round", &[x]) => {
            // With a whole half, the sum would round up from just below a tie.
            let almost_half = by_type(0.5_f32.next_down(), 0.5_f64.next_down());
            (x + copysign(x.like(almost_half), x)).unary(UnaryOp::Trunc)
        }
        ("to_degrees", &[x]) => x * by_type(1_f32.to_degrees(), 1_f64.to_degrees()),
        ("to_radians", &[x]) => x * by_type(1_f32.to_radians(), 1_f64.to_radians()),
        ("rem_euclid", &[x, y]) => {
            let rest = x % y;
            rest.below(0.0).choose(rest + y.abs(), rest)
        }
        ("div_euclid", &[x, y]) => {
            let whole = (x / y).unary(UnaryOp::Trunc);
            (x % y)
                .below(0.0)
                .choose(whole - copysign(x.like(1.0), y), whole)
        }
        ("midpoint", &[x, y]) => {
            let most = by_type(f32::MAX, f64::MAX) / 2.0;
            let is_modest = x.abs().at_most(most) & y.abs().at_most(most);
            let sum = is_modest.choose(x, x * 0.5) + is_modest.choose(y, y * 0.5);
            is_modest.choose(sum * 0.5, sum)
        }
        ("powi", &[x, exponent]) => powi(x, exponent),
        ("powf", &[x, y]) => x.binary(BinaryOp::Pow, y),
        ("atan2", &[y, x]) => y.binary(BinaryOp::Atan2, x),
        ("hypot", &[x, y]) => x.binary(BinaryOp::Hypot, y),
        ("log", &[x, base]) => x.unary(UnaryOp::Ln) / base.unary(UnaryOp::Ln),
        // The IR has the others under their own names.
        (_, &[x]) => x.unary(
            *UnaryOp::ALL
                .iter()
                .find(|op| op.name() == name && op.takes(x.scalar()))?,
        ),
        _ => return None,
    })
}

fn copysign<'b>(x: Term<'b>, sign: Term<'b>) -> Term<'b> {
    let sign_bit = 1_i128 << (x.width() - 1);
    ((x.unsigned() & (sign_bit - 1)) | (sign.unsigned() & sign_bit)).reinterpret(x.scalar())
}

/// By squaring, from the exponent's lowest bit on.
fn powi<'b>(x: Term<'b>, exponent: Term<'b>) -> Term<'b> {
    let (one, count) = (x.like(1.0), exponent.abs().unsigned());
    let first = [(count & 1).equals(0).choose(one, x), x, count >> 1];
    let [power, ..] = Term::repeat(
        first,
        |[_, _, rest]| rest.differs(0),
        |[power, base, rest]| {
            let base = base * base;
            let product = if power.known() == one.known() {
                base
            } else {
                power * base
            };
            [(rest & 1).equals(0).choose(power, product), base, rest >> 1]
        },
    );
    exponent.below(0).choose(one / power, power)
}
