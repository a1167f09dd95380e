//! The built-in methods of integers and floats, and of the `Ordering` that they compare to.
//!
//! Each is a formula in [`Term`]s, without branches unless it repeats a step as often as an argument says.

mod floats;
mod integers;
mod ordering;
mod overflow;
mod term;

use std::cell::RefCell;
use std::num::FpCategory;

use lanework_client::Outlined;
use lanework_ir::{Scalar, Value};

use self::term::Term;
use super::builtin::{Call, Class, Family};
use super::nominal::ORDERING;
use super::value::Val;
use super::{Flow, Lowering};

#[rustfmt::skip]
pub(super) const FAMILY: Family = Family {
    names: &[
        "abs", "min", "max", "clamp", "cmp::min", "cmp::max", "cmp", "partial_cmp", "signum", "midpoint", "div_euclid",
        "rem_euclid", "to_le_bytes", "to_be_bytes", "to_ne_bytes", "from_le_bytes", "from_be_bytes", "from_ne_bytes",
        "is_eq", "is_ne", "is_lt", "is_le", "is_gt", "is_ge", "reverse", "then", "then_with",

        "floor", "ceil", "trunc", "round", "round_ties_even", "fract", "copysign", "mul_add", "recip", "sqrt", "cbrt",
        "hypot", "powi", "powf", "exp", "exp2", "exp_m1", "ln", "log", "log2", "log10", "ln_1p", "sin", "cos", "tan",
        "sin_cos", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "erf", "erfc",
        "gamma", "to_degrees", "to_radians", "is_nan", "is_finite", "is_infinite", "is_normal", "is_subnormal",
        "is_sign_positive", "is_sign_negative", "classify", "next_up", "next_down", "total_cmp", "to_bits", "from_bits",
        "to_f32", "to_f64", "from_f32", "from_f64",

        "count_ones", "count_zeros", "leading_zeros", "leading_ones", "trailing_zeros", "trailing_ones", "rotate_left",
        "rotate_right", "swap_bytes", "reverse_bits", "to_le", "to_be", "from_le", "from_be", "cast_signed",
        "cast_unsigned", "unsigned_abs", "abs_diff", "is_positive", "is_negative", "pow", "isqrt", "ilog", "ilog2",
        "ilog10", "div_ceil", "is_multiple_of", "next_multiple_of", "is_power_of_two", "next_power_of_two",
        "carrying_add", "borrowing_sub", "carrying_mul", "carrying_mul_add", "unbounded_shl", "unbounded_shr",

        "wrapping_add", "wrapping_sub", "wrapping_mul", "wrapping_div", "wrapping_rem", "wrapping_div_euclid",
        "wrapping_rem_euclid", "wrapping_neg", "wrapping_abs", "wrapping_pow", "wrapping_shl", "wrapping_shr",
        "wrapping_add_signed", "wrapping_sub_signed", "wrapping_add_unsigned", "wrapping_sub_unsigned",

        "overflowing_add", "overflowing_sub", "overflowing_mul", "overflowing_div", "overflowing_rem",
        "overflowing_div_euclid", "overflowing_rem_euclid", "overflowing_neg", "overflowing_abs", "overflowing_pow",
        "overflowing_shl", "overflowing_shr", "overflowing_add_signed", "overflowing_sub_signed",
        "overflowing_add_unsigned", "overflowing_sub_unsigned",

        "checked_add", "checked_sub", "checked_mul", "checked_div", "checked_rem", "checked_div_euclid",
        "checked_rem_euclid", "checked_neg", "checked_abs", "checked_pow", "checked_shl", "checked_shr",
        "checked_add_signed", "checked_sub_signed", "checked_add_unsigned", "checked_sub_unsigned", "checked_isqrt",
        "checked_ilog", "checked_ilog2", "checked_ilog10", "checked_next_multiple_of", "checked_next_power_of_two",
        "checked_signed_diff",

        "strict_add", "strict_sub", "strict_mul", "strict_div", "strict_rem", "strict_div_euclid", "strict_rem_euclid",
        "strict_neg", "strict_abs", "strict_pow", "strict_shl", "strict_shr", "strict_add_signed", "strict_sub_signed",
        "strict_add_unsigned", "strict_sub_unsigned",

        "saturating_add", "saturating_sub", "saturating_mul", "saturating_div", "saturating_neg", "saturating_abs",
        "saturating_pow", "saturating_add_signed", "saturating_sub_signed", "saturating_add_unsigned",
        "saturating_sub_unsigned",
    ],
    changing: &[],
    lower: |this, call| match this.peek(&call.receiver) {
        Class::Enum(outline) if outline == ORDERING => this.ordering_call(call),
        _ => this.number_call(call),
    },
};

/// What a method gives.
enum Answer {
    Number(Value),
    /// A number, or a fault with the message unless the condition holds.
    Requiring(Value, &'static str, Value),
    /// `Some` of a number if the condition holds, else `None`.
    If(Value, Value),
    Pair(Value, Value),
    Array(Vec<Value>),
    /// The variant of `Ordering` with this index.
    Order(Value),
    /// `Some` of an [`Answer::Order`] if the condition holds, else `None`.
    OrderIf(Value, Value),
    /// The variant of `FpCategory` with this index.
    Category(Value),
}

impl From<Term<'_>> for Answer {
    fn from(number: Term<'_>) -> Self {
        Self::Number(number.value)
    }
}

impl Lowering<'_> {
    fn number_call(&mut self, call: &Call) -> Flow<Option<Val>> {
        // A `bool` has `then` too, whose argument is no number.
        if call.name == "then" {
            return Ok(None);
        }
        let result = call.result_scalar();
        let operands = if call.name.starts_with("from_") && call.name.ends_with("_bytes") {
            self.bytes_of(call)?
        } else {
            self.number_operands(call)?
        };
        let Some(operands) = operands else {
            return Ok(None);
        };
        let b = RefCell::new(&mut self.b);
        let terms: Vec<_> = operands.iter().map(|&value| Term::new(&b, value)).collect();
        let name = call.name.trim_start_matches("cmp::");
        let answer = common(name, &terms, result).or_else(|| match terms[0].scalar() {
            Scalar::Bool => None,
            scalar if scalar.is_float() => floats::method(name, &terms),
            _ => integers::method(name, &terms),
        });
        Ok(answer.map(|answer| self.answer(answer)))
    }

    /// The elements of the array that a function takes.
    fn bytes_of(&mut self, call: &Call) -> Flow<Option<Vec<Value>>> {
        let Val::Array(bytes) = self.load(&call.receiver)? else {
            return Ok(None);
        };
        let bytes = bytes.into_iter().map(|byte| self.scalar(byte));
        bytes.collect::<Flow<_>>().map(Some)
    }

    fn answer(&mut self, answer: Answer) -> Val {
        match answer {
            Answer::Number(number) => Val::Scalar(number),
            Answer::Requiring(holds, message, number) => {
                self.assert(holds, message);
                Val::Scalar(number)
            }
            Answer::If(holds, number) => self.option(holds, Val::Scalar(number)),
            Answer::Pair(first, second) => Val::Record([first, second].map(Val::Scalar).into()),
            Answer::Array(numbers) => Val::Array(numbers.into_iter().map(Val::Scalar).collect()),
            Answer::Order(index) => self.enum_value(ORDERING, index),
            Answer::OrderIf(holds, index) => {
                let order = self.enum_value(ORDERING, index);
                self.option(holds, order)
            }
            Answer::Category(index) => self.enum_value(FpCategory::OUTLINE, index),
        }
    }
}

/// The methods that compare, and those that convert to the type `result`.
fn common(name: &str, operands: &[Term<'_>], result: Option<Scalar>) -> Option<Answer> {
    let scalar = operands.first()?.scalar();
    let is_flag = scalar == Scalar::Bool;
    let is_big_endian =
        name.contains("_be_") || name.contains("_ne_") && cfg!(target_endian = "big");
    let shift = |byte: usize, count: usize| {
        8 * if is_big_endian {
            count - 1 - byte
        } else {
            byte
        } as i128
    };
    Some(match (name, operands) {
        ("min", &[x, y]) => if is_flag { x & y } else { x.min(y) }.into(),
        ("max", &[x, y]) => if is_flag { x | y } else { x.max(y) }.into(),
        ("clamp", &[x, min, max]) => {
            let clamped = if scalar.is_int() {
                x.max(min).min(max)
            } else {
                // A NaN stays, and so does the sign of a zero.
                let raised = x.below(min).choose(min, x);
                raised.above(max).choose(max, raised)
            };
            Answer::Requiring(min.at_most(max).value, "min <= max", clamped.value)
        }
        ("cmp", &[x, y]) if !scalar.is_float() => Answer::Order(order(x, y)),
        ("partial_cmp", &[x, y]) => Answer::OrderIf((x.equals(x) & y.equals(y)).value, order(x, y)),
        ("to_f32" | "to_f64", &[x]) if scalar.is_half() => {
            x.cast(result.filter(|to| to.is_float())?).into()
        }
        ("from_f32" | "from_f64", &[x]) => x.cast(result.filter(|to| to.is_half())?).into(),
        ("from_bits", &[x]) => x.reinterpret(result.filter(|to| to.is_float())?).into(),
        ("to_le_bytes" | "to_be_bytes" | "to_ne_bytes", &[x]) if !is_flag => {
            let byte = |at| {
                (x.unsigned() >> shift(at, scalar.bytes()))
                    .cast(Scalar::U8)
                    .value
            };
            Answer::Array((0..scalar.bytes()).map(byte).collect())
        }
        ("from_le_bytes" | "from_be_bytes" | "from_ne_bytes", bytes) => {
            let (to, places) = (result?, bytes.iter().enumerate());
            let moved =
                places.map(|(at, byte)| byte.cast(term::unsigned(to)) << shift(at, bytes.len()));
            moved.reduce(|low, high| low | high)?.reinterpret(to).into()
        }
        _ => return None,
    })
}

/// The index of the variant of `Ordering` that tells how two values compare.
fn order<'b>(x: Term<'b>, y: Term<'b>) -> Value {
    let [reaches, passes] = [y.at_most(x), y.below(x)].map(|holds| holds.cast(Scalar::U32));
    (reaches + passes).value
}
