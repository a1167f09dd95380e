//! The methods of integers, but for the families that say what overflow does.

use lanework_ir::{Scalar, UnaryOp};

use super::overflow::{self, high_product};
use super::{Answer, Term};

pub(super) fn method(name: &str, operands: &[Term<'_>]) -> Option<Answer> {
    let by_sign = if operands.first()?.scalar().is_signed() {
        of_signed
    } else {
        of_unsigned
    };
    (of_any(name, operands).map(Answer::from))
        .or_else(|| by_sign(name, operands))
        .or_else(|| partial(name, operands))
        .or_else(|| overflow::method(name, operands))
}

fn of_any<'b>(name: &str, operands: &[Term<'b>]) -> Option<Term<'b>> {
    let (scalar, is_big_endian) = (operands.first()?.scalar(), cfg!(target_endian = "big"));
    let count = |op, x: Term<'b>| x.unary(op).cast(Scalar::U32);
    Some(match (name, operands) {
        ("count_ones", &[x]) => count(UnaryOp::CountOnes, x),
        ("count_zeros", &[x]) => count(UnaryOp::CountOnes, !x),
        ("leading_zeros", &[x]) => count(UnaryOp::LeadingZeros, x),
        ("leading_ones", &[x]) => count(UnaryOp::LeadingZeros, !x),
        ("trailing_zeros", &[x]) => count(UnaryOp::TrailingZeros, x),
        ("trailing_ones", &[x]) => count(UnaryOp::TrailingZeros, !x),
        ("rotate_left", &[x, n]) => ((x.unsigned() << n) | (x.unsigned() >> -n)).cast(scalar),
        ("rotate_right", &[x, n]) => ((x.unsigned() >> n) | (x.unsigned() << -n)).cast(scalar),
        ("unbounded_shl", &[x, n]) => n.below(x.width()).choose(x << n, x.like(0)),
        ("unbounded_shr", &[x, n]) if scalar.is_signed() => x >> n.min(x.width() - 1),
        ("unbounded_shr", &[x, n]) => n.below(x.width()).choose(x >> n, x.like(0)),
        ("to_le" | "from_le", &[x]) if !is_big_endian => x,
        ("to_be" | "from_be", &[x]) if is_big_endian => x,
        ("swap_bytes" | "to_le" | "from_le" | "to_be" | "from_be", &[x]) => reversed(x, 8),
        ("reverse_bits", &[x]) => reversed(x, 1),
        ("abs_diff", &[x, y]) => (x.max(y) - x.min(y)).unsigned(),
        ("midpoint", &[x, y]) => {
            let floor = (x & y) + ((x ^ y) >> 1);
            floor.below(0).choose(floor + ((x ^ y) & 1), floor)
        }
        ("pow", &[x, exponent]) => overflow::pow(x, exponent).0,
        ("div_euclid" | "rem_euclid", &[x, y]) => overflow::divide(name, x, y)?,
        _ => return None,
    })
}

fn of_signed(name: &str, operands: &[Term<'_>]) -> Option<Answer> {
    let term = match (name, operands) {
        ("abs", &[x]) => x.abs(),
        ("unsigned_abs", &[x]) => x.abs().unsigned(),
        ("cast_unsigned", &[x]) => x.unsigned(),
        ("signum", &[x]) => x.max(-1).min(1),
        ("is_positive", &[x]) => x.above(0),
        ("is_negative", &[x]) => x.below(0),
        _ => return None,
    };
    Some(term.into())
}

fn of_unsigned(name: &str, operands: &[Term<'_>]) -> Option<Answer> {
    Some(match (name, operands) {
        ("cast_signed", &[x]) => x.signed().into(),
        ("div_ceil", &[x, y]) => (x / y + (x % y).min(1)).into(),
        ("is_multiple_of", &[x, y]) => y.equals(0).choose(x, x % y.max(1)).equals(0).into(),
        ("next_multiple_of", &[x, y]) => next_multiple(x, y).into(),
        ("checked_next_multiple_of", &[x, y]) => {
            let next = next_multiple(x, y.max(1));
            Answer::If((y.differs(0) & x.at_most(next)).value, next.value)
        }
        ("is_power_of_two", &[x]) => (x ^ (x - 1)).above(x - 1).into(),
        ("next_power_of_two", &[x]) => next_power_of_two(x).into(),
        ("checked_next_power_of_two", &[x]) => {
            let next = next_power_of_two(x);
            Answer::If(next.differs(0).value, next.value)
        }
        ("checked_signed_diff", &[x, y]) => {
            let difference = (x - y).signed();
            Answer::If(
                x.below(y).equals(difference.below(0)).value,
                difference.value,
            )
        }
        ("carrying_add", &[x, y, carry]) => {
            let (sum, all) = (x + y, x + y + carry);
            Answer::Pair(all.value, (sum.below(x) | all.below(sum)).value)
        }
        ("borrowing_sub", &[x, y, borrow]) => {
            let (difference, all) = (x - y, x - y - borrow);
            Answer::Pair(all.value, (x.below(y) | all.above(difference)).value)
        }
        ("carrying_mul" | "carrying_mul_add", &[x, y, ref addends @ ..]) => {
            let (mut low, mut high) = (x * y, high_product(x, y));
            for &addend in addends {
                low = low + addend;
                high = high + low.below(addend);
            }
            Answer::Pair(low.value, high.value)
        }
        _ => return None,
    })
}

/// Roots and logarithms, which fault outside their domain unless they are `checked_`.
fn partial(name: &str, operands: &[Term<'_>]) -> Option<Answer> {
    const POSITIVE: &str = "the argument of a logarithm is positive";
    let (function, x) = (name.trim_start_matches("checked_"), *operands.first()?);
    let (holds, message, result) = match (function, operands) {
        ("isqrt", [_]) if function == name || x.scalar().is_signed() => (
            !x.below(0),
            "the argument of `isqrt` is not negative",
            isqrt(x),
        ),
        ("ilog2", [_]) => {
            let zeros = x.unary(UnaryOp::LeadingZeros).cast(Scalar::U32);
            (x.above(0), POSITIVE, zeros ^ (x.width() - 1))
        }
        ("ilog10", [_]) => {
            let powers = (1..=x.scalar().range().1.ilog10()).map(|digits| 10_i128.pow(digits));
            (
                x.above(0),
                POSITIVE,
                powers.fold(x.constant(0_u32), |count, power| count + !x.below(power)),
            )
        }
        ("ilog", &[x, base]) => {
            let divisor = base.max(2);
            let [_, count] = Term::repeat(
                [x, x.constant(0_u32)],
                |[rest, _]| divisor.at_most(rest),
                |[rest, count]| [rest / divisor, count + 1],
            );
            let message = "the argument of a logarithm is positive, and its base at least 2";
            (x.above(0) & base.above(1), message, count)
        }
        _ => return None,
    };
    Some(match function == name {
        true => Answer::Requiring(holds.value, message, result.value),
        false => Answer::If(holds.value, result.value),
    })
}

/// Corrects the root in `f32`, which every device has.
fn isqrt(x: Term<'_>) -> Term<'_> {
    let is_long = x.width() == 64;
    let size = x.cast(if is_long { Scalar::U64 } else { Scalar::U32 });
    let guess = size.cast(Scalar::F32).unary(UnaryOp::Sqrt);
    let near = if is_long {
        // One step of Newton's method makes up for the digits that an `f32` lacks.
        let guess = guess.cast(Scalar::U64).max(1);
        (guess + size / guess) >> 1
    } else {
        guess.cast(Scalar::I32).unsigned()
    };
    let near = near.min((1_i128 << (size.width() / 2)) - 1);
    let low = near - (near * near).above(size);
    (low + (size - low * low).above(low + low)).cast(x.scalar())
}

/// Reverses the order of the pieces of `unit` bits, by swapping ever larger neighbours.
fn reversed(x: Term<'_>, unit: u32) -> Term<'_> {
    let steps = (unit.ilog2()..x.scalar().bits().ilog2()).map(|power| 1_i128 << power);
    let swapped = steps.fold(x.unsigned(), |bits, step| {
        let mask = i128::from(u64::MAX) / ((1 << step) + 1);
        ((bits & mask) << step) | ((bits >> step) & mask)
    });
    swapped.cast(x.scalar())
}

fn next_multiple<'b>(x: Term<'b>, y: Term<'b>) -> Term<'b> {
    let rest = x % y;
    rest.equals(0).choose(x, x + (y - rest))
}

/// It is zero where it overflows.
fn next_power_of_two(x: Term<'_>) -> Term<'_> {
    let below = x.like(-1) >> (x - 1).unary(UnaryOp::LeadingZeros);
    x.at_most(1).choose(1, below + 1)
}
