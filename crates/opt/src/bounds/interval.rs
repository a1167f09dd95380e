//! Intervals whose ends are computed at run time.

use lanework_ir::{BinaryOp, Builder, CompareOp, MAX_EXTENT, Op, Scalar, Value};

use crate::analysis::ranges::Range;
use crate::emit::{Emit, Inspect};

/// The magnitude of a scalar argument that counts as small. Sums of a few such fit an `i32`.
const SMALL: i128 = 1 << 29;

/// The magnitude of what can be added without overflow.
const ADDABLE: i128 = 1 << 61;

/// The magnitude of what can be multiplied without overflow.
const FACTOR: i128 = (1 << 31) - 1;

/// The numbers from one `i64` to another, both included. It is empty only for code that does not run.
#[derive(Clone, Copy)]
pub(crate) struct Interval {
    pub(crate) low: Value,
    pub(crate) high: Value,
    /// A `bool`, without which the ends mean nothing.
    pub(crate) valid: Value,
    /// What valid ends are within, unless the interval is empty.
    range: Range,
    /// Whether the low and the high end say more than the type does. An open high end of a `u64` is `i64::MAX`.
    closed: [bool; 2],
}

impl Interval {
    pub(super) fn constant(b: &mut Builder, low: i64, high: i64) -> Self {
        let ends = [low, high].map(|end| b.constant(end));
        Self::new(b, ends, Range::new(low.into(), high.into()))
    }

    /// One integer, where a `u64` counts as the `i64` with its bits.
    pub(super) fn point(b: &mut Builder, value: Value) -> Self {
        let scalar = b.ty(value).scalar();
        let range = match b.kernel().made_by(value) {
            Some((Op::Dim(..) | Op::Query(..), _)) => Range::new(0, MAX_EXTENT.into()),
            _ if scalar.bits() == 64 => Range::of(Scalar::I64),
            _ => Range::of(scalar),
        };
        let number = b.cast(value, Scalar::I64);
        Self::new(b, [number; 2], range)
    }

    /// One integer, valid if it is small. The test is on the value itself, from which later passes learn its range.
    pub(super) fn small(b: &mut Builder, value: Value) -> Self {
        let (mut point, scalar) = (Self::point(b, value), b.ty(value).scalar());
        if scalar.bits() >= 32 {
            point.range = Range::new(if scalar.is_signed() { -SMALL } else { 0 }, SMALL);
            let under = b.versus(CompareOp::Le, value, point.range.high as u64);
            let over = b.versus(CompareOp::Ge, value, point.range.low as u64);
            point.valid = b.and(under, over);
        }
        point
    }

    /// From one index of an item or a group to another.
    pub(super) fn of_indices(b: &mut Builder, low: Value, high: Value) -> Self {
        let ends = [low, high].map(|end| b.cast(end, Scalar::I64));
        Self::new(b, ends, Range::new(0, MAX_EXTENT.into()))
    }

    fn new(b: &mut Builder, [low, high]: [Value; 2], range: Range) -> Self {
        Self {
            low,
            high,
            valid: b.constant(true),
            range,
            closed: [true; 2],
        }
    }

    /// An interval made from two others.
    fn joint(self, b: &mut Builder, other: Self, [low, high]: [Value; 2], range: Range) -> Self {
        Self {
            low,
            high,
            valid: b.and(self.valid, other.valid),
            range,
            closed: [true; 2],
        }
    }

    pub(super) fn is_closed(&self) -> bool {
        self.closed == [true; 2]
    }

    /// The same, but valid only within a range; `None` if it never is.
    pub(crate) fn within(mut self, b: &mut Builder, range: Range) -> Option<Self> {
        let narrowed = self.range.intersection(range)?;
        if self.range.low < range.low {
            let over = b.versus(CompareOp::Ge, self.low, range.low as u64);
            self.valid = b.and(self.valid, over);
        }
        if self.range.high > range.high {
            let under = b.versus(CompareOp::Le, self.high, range.high as u64);
            self.valid = b.and(self.valid, under);
        }
        self.range = narrowed;
        Some(self)
    }

    /// The same, but valid only without negative numbers.
    pub(crate) fn natural(self, b: &mut Builder) -> Option<Self> {
        self.within(b, Range::new(0, ADDABLE))
    }

    /// The same, but valid only if both ends are real numbers, and not those that stand for an open end.
    pub(super) fn finite(self, b: &mut Builder) -> Option<Self> {
        self.at_most(b, ADDABLE)
    }

    fn at_most(self, b: &mut Builder, magnitude: i128) -> Option<Self> {
        self.is_closed().then_some(())?;
        self.within(b, Range::new(-magnitude, magnitude))
    }

    fn magnitude(&self) -> i128 {
        self.range.high.max(-self.range.low).max(1)
    }

    /// What is always valid for a value of a type: an interval's ends where it is exact, and else the type's.
    pub(super) fn settle(b: &mut Builder, interval: Option<Self>, scalar: Scalar) -> Self {
        let whole = Range::of(scalar);
        let mut widest =
            Self::constant(b, whole.low as i64, whole.high.min(i64::MAX.into()) as i64);
        widest.closed = [scalar.is_unsigned(), false];
        let Some(exact) = interval.and_then(|interval| interval.within(b, whole)) else {
            return widest;
        };
        Self {
            low: b.select(exact.valid, exact.low, widest.low),
            high: b.select(exact.valid, exact.high, widest.high),
            closed: exact.closed,
            ..widest
        }
    }

    pub(crate) fn plus(self, b: &mut Builder, other: Self) -> Option<Self> {
        let (x, y) = (self.at_most(b, ADDABLE)?, other.at_most(b, ADDABLE)?);
        let ends = [b.add(x.low, y.low), b.add(x.high, y.high)];
        let range = Range::new(x.range.low + y.range.low, x.range.high + y.range.high);
        Some(x.joint(b, y, ends, range))
    }

    pub(super) fn shifted(self, b: &mut Builder, by: i64) -> Option<Self> {
        let by = Self::constant(b, by, by);
        self.plus(b, by)
    }

    pub(super) fn negated(self, b: &mut Builder) -> Option<Self> {
        let (x, zero) = (self.at_most(b, ADDABLE)?, b.constant(0i64));
        Some(Self {
            low: b.binary(BinaryOp::Sub, zero, x.high),
            high: b.binary(BinaryOp::Sub, zero, x.low),
            range: Range::new(-x.range.high, -x.range.low),
            ..x
        })
    }

    pub(super) fn times(self, b: &mut Builder, other: Self) -> Option<Self> {
        let (small, large) = match self.magnitude() <= other.magnitude() {
            true => (self, other),
            false => (other, self),
        };
        let x = small.at_most(b, FACTOR)?;
        let y = large.at_most(b, 2 * ADDABLE / x.magnitude())?;
        let pairs = [
            (x.low, y.low),
            (x.low, y.high),
            (x.high, y.low),
            (x.high, y.high),
        ];
        let products = pairs.map(|(x, y)| b.binary(BinaryOp::Mul, x, y));
        let most = x.magnitude() * y.magnitude();
        if x.range.low >= 0 && y.range.low >= 0 {
            return Some(x.joint(b, y, [products[0], products[3]], Range::new(0, most)));
        }
        let ends = [BinaryOp::Min, BinaryOp::Max].map(|op| {
            (products[1..].iter()).fold(products[0], |so_far, &next| b.binary(op, so_far, next))
        });
        Some(x.joint(b, y, ends, Range::new(-most, most)))
    }

    /// The result of an operation on natural numbers that shrinks the first more the greater the second is.
    pub(super) fn lessened(self, b: &mut Builder, op: BinaryOp, by: Self) -> Self {
        let ends = [(self.low, by.high), (self.high, by.low)].map(|(x, mut y)| {
            // The ends are computed even where they are not valid.
            if op == BinaryOp::DivUnchecked {
                y = b.by(BinaryOp::Max, y, 1);
            }
            b.binary(op, x, y)
        });
        self.joint(b, by, ends, Range::new(0, self.range.high))
    }

    /// The powers of two, for exponents up to 30.
    pub(super) fn power_of_two(self, b: &mut Builder) -> Option<Self> {
        let (x, one) = (self.within(b, Range::new(0, 30))?, b.constant(1i64));
        Some(Self {
            low: b.binary(BinaryOp::Shl, one, x.low),
            high: b.binary(BinaryOp::Shl, one, x.high),
            range: Range::new(1, 1 << x.range.high),
            ..x
        })
    }

    /// From zero to the high end.
    pub(super) fn down_to_zero(self, b: &mut Builder) -> Self {
        Self {
            low: b.constant(0i64),
            range: Range::new(0, self.range.high.max(0)),
            ..self
        }
    }

    /// From zero to the most that the bits of two natural numbers make together.
    pub(super) fn merged_bits(self, b: &mut Builder, other: Self) -> Self {
        let [lesser, greater] =
            [BinaryOp::Min, BinaryOp::Max].map(|op| b.binary(op, self.high, other.high));
        let lesser = b.by(BinaryOp::Or, lesser, 1);
        let zeros = b.unary(lanework_ir::UnaryOp::LeadingZeros, lesser);
        let (ones, count) = (b.constant(i64::MAX), b.by(BinaryOp::Sub, zeros, 1));
        let below = b.binary(BinaryOp::Shr, ones, count);
        let ends = [b.constant(0i64), b.binary(BinaryOp::Or, greater, below)];
        let most = 2 * self.range.high.max(other.range.high) + 1;
        self.joint(b, other, ends, Range::new(0, most))
    }

    /// From this low end to another's high end.
    pub(super) fn up_to(self, b: &mut Builder, other: Self) -> Self {
        self.joint(
            b,
            other,
            [self.low, other.high],
            self.range.union(other.range),
        )
    }

    /// What covers both. One may be empty, and its ends then anything, so they are brought back into the range.
    pub(super) fn union(self, b: &mut Builder, other: Self) -> Option<Self> {
        let (x, y) = (self.finite(b)?, other.finite(b)?);
        let both = x.combined(b, y, [BinaryOp::Min, BinaryOp::Max]);
        Some(Self {
            low: b.by(BinaryOp::Max, both.low, both.range.low as u64),
            high: b.by(BinaryOp::Min, both.high, both.range.high as u64),
            ..both
        })
    }

    /// Takes the lesser or the greater of the two low ends, and of the two high ends.
    pub(super) fn combined(self, b: &mut Builder, other: Self, ops: [BinaryOp; 2]) -> Self {
        let ends = [
            b.binary(ops[0], self.low, other.low),
            b.binary(ops[1], self.high, other.high),
        ];
        let pick = |op, x: i128, y: i128| {
            if op == BinaryOp::Min {
                x.min(y)
            } else {
                x.max(y)
            }
        };
        let range = Range::new(
            pick(ops[0], self.range.low, other.range.low),
            pick(ops[1], self.range.high, other.range.high),
        );
        let closed = [(0, BinaryOp::Max), (1, BinaryOp::Min)].map(|(end, tighter)| {
            match ops[end] == tighter {
                true => self.closed[end] || other.closed[end],
                false => self.closed[end] && other.closed[end],
            }
        });
        Self {
            closed,
            ..self.joint(b, other, ends, range)
        }
    }

    /// The part that is no greater than another's high end.
    pub(super) fn capped(self, b: &mut Builder, other: Self) -> Self {
        let ends = [self.low, b.binary(BinaryOp::Min, self.high, other.high)];
        let high = self.range.high.min(other.range.high).max(self.range.low);
        Self {
            closed: [self.closed[0], true],
            ..self.joint(b, other, ends, Range::new(self.range.low, high))
        }
    }

    /// The part that is no less than another's low end.
    pub(super) fn floored(self, b: &mut Builder, other: Self) -> Self {
        let ends = [b.binary(BinaryOp::Max, self.low, other.low), self.high];
        let low = self.range.low.max(other.range.low).min(self.range.high);
        Self {
            closed: [true, self.closed[1]],
            ..self.joint(b, other, ends, Range::new(low, self.range.high))
        }
    }

    /// The same without an end that is the one number of another.
    pub(super) fn without(self, b: &mut Builder, other: Self) -> Self {
        let is_one = b.equal(other.low, other.high);
        let is_one = b.and(is_one, other.valid);
        let [low, high] =
            [(self.low, BinaryOp::Add), (self.high, BinaryOp::Sub)].map(|(end, op)| {
                let hit = b.equal(end, other.low);
                let hit = b.and(hit, is_one);
                let inwards = b.cast(hit, Scalar::I64);
                b.binary(op, end, inwards)
            });
        Self { low, high, ..self }
    }
}
