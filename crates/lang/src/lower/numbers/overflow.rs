//! The `wrapping_`, `overflowing_`, `checked_`, `strict_` and `saturating_` methods of integers.
//!
//! Each operation is worked out once, as an [`Outcome`]. What a family does not use of that is dead code.

use lanework_ir::Scalar;

use super::{Answer, Term};

/// What an operation comes to.
struct Outcome<'b> {
    wrapped: Term<'b>,
    overflows: Term<'b>,
    /// Whether the true result is below the type's range, if it is outside.
    is_low: Term<'b>,
}

pub(super) fn method(name: &str, operands: &[Term<'_>]) -> Option<Answer> {
    let ((family, operation), x) = (name.split_once('_')?, *operands.first()?);
    let (least, most) = x.scalar().range();
    let is_division = operation.starts_with("div") || operation.starts_with("rem");
    Some(match (family, operation, operands) {
        ("saturating", "add" | "sub", &[x, y]) => {
            // Limiting `x` to where the result fits keeps the form of a clamped index.
            let (gain, loss) = (y.max(0), y.min(0));
            match operation {
                "add" => x.min(x.like(most) - gain).max(x.like(least) - loss) + y,
                _ => x.min(x.like(most) + loss).max(x.like(least) + gain) - y,
            }
            .into()
        }
        ("saturating", "neg", _) if least == 0 => return None,
        ("saturating", ..) => {
            let outcome = outcome(operation, operands)?;
            let end = outcome.is_low.choose(least, x.like(most));
            outcome.overflows.choose(end, outcome.wrapped).into()
        }
        ("checked", _, &[x, y]) if is_division => {
            let outcome = outcome(operation, &[x, y.equals(0).choose(1, y)])?;
            Answer::If(
                (y.differs(0) & !outcome.overflows).value,
                outcome.wrapped.value,
            )
        }
        ("wrapping" | "overflowing" | "checked" | "strict", ..) => {
            let Outcome {
                wrapped, overflows, ..
            } = outcome(operation, operands)?;
            match family {
                "wrapping" => wrapped.into(),
                "overflowing" => Answer::Pair(wrapped.value, overflows.value),
                "checked" => Answer::If((!overflows).value, wrapped.value),
                _ => Answer::Requiring(
                    (!overflows).value,
                    "a strict operation does not overflow",
                    wrapped.value,
                ),
            }
        }
        _ => return None,
    })
}

fn outcome<'b>(operation: &str, operands: &[Term<'b>]) -> Option<Outcome<'b>> {
    let scalar = operands.first()?.scalar();
    let (least, never) = (scalar.range().0, operands[0].constant(false));
    let other_sign = if scalar.is_signed() {
        "_unsigned"
    } else {
        "_signed"
    };
    let ((wrapped, overflows), is_low) = match (operation.trim_end_matches(other_sign), operands) {
        // A result that moves against the sign of `y` has wrapped.
        ("add", &[x, y]) => ((x + y, (x + y).below(x) ^ y.below(0)), y.below(0)),
        ("sub", &[x, y]) => ((x - y, (x - y).above(x) ^ y.below(0)), !y.below(0)),
        ("mul", &[x, y]) => (mul(x, y), (x ^ y).below(0)),
        ("pow", &[x, exponent]) => (pow(x, exponent), x.below(0) & (exponent & 1).equals(1)),
        ("neg", &[x]) if scalar.is_signed() => ((-x, x.equals(least)), never),
        ("neg", &[x]) => ((-x, x.differs(0)), never),
        ("abs", &[x]) if scalar.is_signed() => ((x.abs(), x.equals(least)), never),
        ("shl", &[x, n]) => ((x << n, !n.below(x.width())), never),
        ("shr", &[x, n]) => ((x >> n, !n.below(x.width())), never),
        (_, &[x, y]) if scalar.is_signed() => {
            // `MIN / -1` wraps to what `MIN / 1` is.
            let overflows = x.equals(least) & y.equals(-1);
            (
                (divide(operation, x, overflows.choose(1, y))?, overflows),
                never,
            )
        }
        (_, &[x, y]) => ((divide(operation, x, y)?, never), never),
        _ => return None,
    };
    Some(Outcome {
        wrapped,
        overflows,
        is_low,
    })
}

/// A quotient or a remainder, which faults as the operators do.
pub(super) fn divide<'b>(operation: &str, x: Term<'b>, y: Term<'b>) -> Option<Term<'b>> {
    let is_signed = x.scalar().is_signed();
    Some(match operation {
        "div_euclid" if is_signed => {
            let quotient = x / y;
            (x - quotient * y)
                .below(0)
                .choose(quotient - y.max(-1).min(1), quotient)
        }
        "rem_euclid" if is_signed => {
            let rest = x % y;
            rest.below(0).choose(rest + y.abs(), rest)
        }
        "div" | "div_euclid" => x / y,
        "rem" | "rem_euclid" => x % y,
        _ => return None,
    })
}

/// The wrapped power, and whether it overflows.
pub(super) fn pow<'b>(x: Term<'b>, exponent: Term<'b>) -> (Term<'b>, Term<'b>) {
    let first = [
        (exponent & 1).equals(1).choose(x, x.like(1)),
        x.constant(false),
        x,
        exponent >> 1,
    ];
    let [power, overflows, ..] = Term::repeat(
        first,
        |[.., rest]| rest.differs(0),
        |[power, overflows, base, rest]| {
            let (base, in_base) = mul(base, base);
            let ((product, in_product), is_odd) = (mul(power, base), (rest & 1).equals(1));
            [
                is_odd.choose(product, power),
                overflows | in_base | is_odd & in_product,
                base,
                rest >> 1,
            ]
        },
    );
    (power, overflows)
}

/// The wrapped product, and whether it overflows.
fn mul<'b>(x: Term<'b>, y: Term<'b>) -> (Term<'b>, Term<'b>) {
    let (low, high) = (
        x * y,
        high_product(x.unsigned(), y.unsigned()).cast(x.scalar()),
    );
    if x.scalar().is_unsigned() {
        return (low, high.differs(0));
    }
    let sign = |number: Term<'b>| number >> (x.width() - 1);
    (
        low,
        (high - (sign(x) & y) - (sign(y) & x)).differs(sign(low)),
    )
}

/// The high half of the product of unsigned integers. It brings no 64-bit type into a kernel, as a GPU may lack one.
pub(super) fn high_product<'b>(x: Term<'b>, y: Term<'b>) -> Term<'b> {
    if x.width() < 32 {
        return ((x.cast(Scalar::U32) * y) >> x.width()).cast(x.scalar());
    }
    let half = x.width() / 2;
    let mask = (1_i128 << half) - 1;
    let [(x_high, x_low), (y_high, y_low)] = [x, y].map(|word| (word >> half, word & mask));
    let first = x_high * y_low + ((x_low * y_low) >> half);
    let second = x_low * y_high + (first & mask);
    x_high * y_high + (first >> half) + (second >> half)
}
