//! The least and greatest value that an integer or a `bool` can have.

use lanework_ir::{BinaryOp, CompareOp, Const, Kernel, MAX_EXTENT, Op, Query, Scalar, UnaryOp};

/// The numbers from `low` to `high`, both included. A `bool` counts as 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Range {
    pub(crate) low: i128,
    pub(crate) high: i128,
}

impl Range {
    pub(crate) fn new(low: i128, high: i128) -> Self {
        Self { low, high }
    }

    /// Every value of a type.
    pub(crate) fn of(scalar: Scalar) -> Self {
        let (low, high) = scalar.range();
        Self { low, high }
    }

    pub(crate) fn exactly(constant: Const) -> Self {
        Self::new(constant.to_int(), constant.to_int())
    }

    pub(crate) fn single(self) -> Option<i128> {
        (self.low == self.high).then_some(self.low)
    }

    pub(crate) fn is_within(self, other: Self) -> bool {
        other.low <= self.low && self.high <= other.high
    }

    pub(crate) fn union(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    pub(crate) fn intersection(self, other: Self) -> Option<Self> {
        let both = Self::new(self.low.max(other.low), self.high.min(other.high));
        (both.low <= both.high).then_some(both)
    }
}

/// The range of a scalar operation's result, from those of its integer or `bool` arguments.
pub(crate) fn range_of(kernel: &Kernel, op: Op, args: &[Range], scalar: Scalar) -> Range {
    let whole = Range::of(scalar);
    unwrapped(kernel, op, args, scalar)
        .filter(|range| range.is_within(whole))
        .unwrap_or(whole)
}

/// The range of a result if nothing wraps.
fn unwrapped(kernel: &Kernel, op: Op, args: &[Range], scalar: Scalar) -> Option<Range> {
    let most = i128::from(MAX_EXTENT);
    let truth = |surely: bool, possibly: bool| Range::new(surely.into(), possibly.into());
    Some(match (op, args) {
        (Op::Const(constant), _) => Range::exactly(constant),
        (Op::Query(Query::Local, axis), _) => {
            Range::new(0, i128::from(kernel.group()?[usize::from(axis)]) - 1)
        }
        (Op::Query(..) | Op::Dim(..) | Op::RunStart | Op::RunLength, _) => Range::new(0, most),
        (Op::Cast | Op::Splat, &[x]) => x,
        (Op::Select, &[_, x, y]) => x.union(y),
        (Op::Compare(CompareOp::Lt), &[x, y]) => truth(x.high < y.low, x.low < y.high),
        (Op::Compare(CompareOp::Eq), &[x, y]) => {
            truth(x.union(y).single().is_some(), x.intersection(y).is_some())
        }
        (Op::Unary(UnaryOp::Not), &[x]) if scalar == Scalar::Bool => {
            Range::new(1 - x.high, 1 - x.low)
        }
        (Op::Unary(UnaryOp::Not), &[x]) => Range::new(!x.high, !x.low),
        (Op::Unary(UnaryOp::Neg), &[x]) if scalar.is_int() => Range::new(-x.high, -x.low),
        (Op::Unary(UnaryOp::Abs), &[x]) if scalar.is_int() => Range::new(0, x.high.max(-x.low)),
        (Op::Unary(UnaryOp::CountOnes | UnaryOp::LeadingZeros | UnaryOp::TrailingZeros), _) => {
            Range::new(0, scalar.bits().into())
        }
        (Op::Binary(op), &[x, y]) => binary_range(op, x, y, scalar.bits())?,
        _ => return None,
    })
}

/// The range of a result if nothing wraps.
pub(crate) fn binary_range(op: BinaryOp, x: Range, y: Range, bits: u32) -> Option<Range> {
    let natural = x.low >= 0 && y.low >= 0;
    let count = y.single().map(|count| count.rem_euclid(bits.into()));
    Some(match op {
        BinaryOp::Add => Range::new(x.low + y.low, x.high + y.high),
        BinaryOp::Sub => Range::new(x.low - y.high, x.high - y.low),
        BinaryOp::Mul => {
            let times = |factor: i128| {
                let (low, high) = (x.low.checked_mul(factor)?, x.high.checked_mul(factor)?);
                Some(Range::new(low.min(high), low.max(high)))
            };
            times(y.low)?.union(times(y.high)?)
        }
        BinaryOp::DivUnchecked if natural => {
            Range::new(x.low / y.high.max(1), x.high / y.low.max(1))
        }
        BinaryOp::RemUnchecked if natural => Range::new(0, x.high.min(y.high.max(1) - 1)),
        // The bound of a remainder ignores the divisor, so that a range that fits a type excludes its `MIN % -1`.
        BinaryOp::DivUnchecked | BinaryOp::RemUnchecked => {
            let most = x.high.max(-x.low);
            Range::new(-most, most)
        }
        BinaryOp::And if natural => Range::new(0, x.high.min(y.high)),
        BinaryOp::And if y.low >= 0 => Range::new(0, y.high),
        BinaryOp::And if x.low >= 0 => Range::new(0, x.high),
        BinaryOp::Or | BinaryOp::Xor if natural => {
            Range::new(0, (1 << (128 - x.high.max(y.high).leading_zeros())) - 1)
        }
        BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => {
            let both = x.union(y);
            let power = 1 << (128 - both.high.max(!both.low).leading_zeros());
            Range::new(-power, power - 1)
        }
        BinaryOp::Shl => Range::new(
            x.low.checked_mul(1 << count?)?,
            x.high.checked_mul(1 << count?)?,
        ),
        BinaryOp::Shr if count.is_some() => Range::new(x.low >> count?, x.high >> count?),
        BinaryOp::Shr => x.union(Range::new(0, 0)),
        BinaryOp::Min => Range::new(x.low.min(y.low), x.high.min(y.high)),
        BinaryOp::Max => Range::new(x.low.max(y.low), x.high.max(y.high)),
        _ => return None,
    })
}
