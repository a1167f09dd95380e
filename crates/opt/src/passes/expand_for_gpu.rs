//! Writes out the operations that shading languages or C lack, leave undefined or define otherwise than Rust.
//!
//! ```text
//! a = shl x, n                     a = shl x, n & 31
//! b: i32 = rem_unchecked x, y  →   b = x - (div_unchecked x, y) * y
//! c = ne f, f                      c = (bitcast f) & 0x7fffffff > 0x7f800000
//! ```
//!
//! It brings a type of 64 bits only into kernels that have one.

mod floats;

use lanework_ir::BinaryOp::{
    Add, And, DivUnchecked, Max, Min, Mul, Or, Rem, RemUnchecked, Shl, Shr, Sub,
};
use lanework_ir::CompareOp::{Eq, Ge, Gt, Le, Lt, Ne};
use lanework_ir::UnaryOp::{
    Ceil, CountOnes, Floor, LeadingZeros, RoundTiesEven, TrailingZeros, Trunc,
};
use lanework_ir::{Builder, Inst, Kernel, Op, Scalar, UnaryOp, Value};

use crate::Language;
use crate::emit::Emit;
use crate::maths::{self, FloatBits};
use crate::rewrite::{Rewriter, Rule, rewrite};

/// Needs a kernel without arithmetic on 8 or 16 bits.
pub(crate) fn expand_for_gpu(kernel: &Kernel, language: Language) -> Kernel {
    rewrite(kernel, Expand(language))
}

struct Expand(Language);

impl Rule for Expand {
    fn rewrite(r: &mut Rewriter<'_, Self>, inst: Inst) {
        let data = &r.old[inst];
        let args = r.get_all(&data.args);
        if let [result] = data.results[..]
            && let Some(value) = expand(
                &mut r.b,
                r.rule.0,
                data.op,
                &args,
                r.old.ty(result).scalar(),
            )
        {
            r.bind(result, value);
        } else {
            r.copy(inst);
        }
    }
}

/// What stands for an operation, unless it can stay.
fn expand(
    b: &mut Builder,
    language: Language,
    op: Op,
    args: &[Value],
    to: Scalar,
) -> Option<Value> {
    let from = b.ty(*args.first()?).scalar();
    Some(match (op, args) {
        (Op::Unary(op @ (CountOnes | LeadingZeros | TrailingZeros)), &[x]) => count_bits(b, op, x),
        (Op::Unary(op @ (Floor | Ceil | Trunc | RoundTiesEven)), &[x]) if !language.is_c() => {
            floats::round(b, op, x)
        }
        _ if op.is_maths() => maths::expand(b, op, args, language.floats())?,
        (Op::Binary(op @ (Shl | Shr)), &[x, count]) => {
            let count = b.by(And, count, u64::from(from.bits() - 1));
            b.binary(op, x, count)
        }
        // Some drivers give the remainder of a negative number the wrong sign.
        (Op::Binary(RemUnchecked), &[x, y]) if from.is_signed() => {
            let quotient = b.binary(DivUnchecked, x, y);
            let multiple = b.binary(Mul, quotient, y);
            b.binary(Sub, x, multiple)
        }
        (Op::Binary(Rem), &[x, y]) if from.is_float() => floats::remainder(b, x, y),
        (Op::Binary(op @ (Min | Max)), &[x, y]) if from.is_float() => floats::extreme(b, op, x, y),
        (Op::Cast, &[x]) if from.is_float() && to.is_int() => floats::saturate(b, x, to),
        // A driver that assumes there is no NaN would fold these.
        (Op::Compare(op @ (Eq | Ne | Le | Ge)), &[x, y]) if from.is_float() && x == y => {
            let is_nan = FloatBits::of(b, x).is_nan(b);
            if op == Ne { is_nan } else { b.not(is_nan) }
        }
        (Op::Compare(op @ (Lt | Le | Gt | Ge)), &[x, y]) if from == Scalar::Bool => {
            let (lesser, greater) = if matches!(op, Lt | Le) {
                (x, y)
            } else {
                (y, x)
            };
            let is_false = b.not(lesser);
            b.binary(
                if matches!(op, Lt | Gt) { And } else { Or },
                is_false,
                greater,
            )
        }
        _ => return None,
    })
}

/// A count of the bits of an integer. One of 64 bits is counted in halves.
fn count_bits(b: &mut Builder, op: UnaryOp, x: Value) -> Value {
    if b.ty(x).scalar().bits() == 32 {
        return b.unary(op, x);
    }
    let high = b.by(Shr, x, 32);
    let halves = if op == LeadingZeros {
        [high, x]
    } else {
        [x, high]
    };
    let halves = halves.map(|half| b.cast(half, Scalar::U32));
    let [first, second] = halves.map(|half| b.unary(op, half));
    let mut count = b.binary(Add, first, second);
    if op != CountOnes {
        let goes_on = b.versus(Eq, halves[0], 0);
        count = b.select(goes_on, count, first);
    }
    b.cast(count, b.ty(x).scalar())
}
