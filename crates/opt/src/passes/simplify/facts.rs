//! What is known about the values of the new kernel, at the place that is being built.

use lanework_ir::{BinaryOp, CompareOp, Kernel, Op, Scalar, Type, UnaryOp, Value};

use crate::analysis::ranges::{Range, range_of};
use crate::emit::Inspect;
use crate::scoped::Scoped;

/// The range of each integer and `bool`. That of a vector holds for all its lanes, active or not.
#[derive(Default)]
pub(super) struct Facts {
    ranges: Scoped<Value, Range>,
}

/// How a loop changes a value that it carries.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Trend {
    /// It moves towards zero, as the step of a tree reduction does.
    Shrinks,
    Unknown,
}

pub(super) fn trend(kernel: &Kernel, carried: Value, next: Value) -> Trend {
    match kernel.made_by(next) {
        Some((Op::Binary(BinaryOp::Shr), &[x, _])) if x == carried => Trend::Shrinks,
        Some((Op::Binary(BinaryOp::DivUnchecked), &[x, y]))
            if x == carried && kernel.constant(y).is_some_and(|y| y.to_int() > 0) =>
        {
            Trend::Shrinks
        }
        _ => Trend::Unknown,
    }
}

fn has_range(ty: Type) -> bool {
    !ty.scalar().is_float()
}

impl Facts {
    pub(super) fn enter(&mut self) {
        self.ranges.enter();
    }

    pub(super) fn leave(&mut self) {
        self.ranges.leave();
    }

    /// The range of an integer or a `bool`, in each lane.
    pub(super) fn range(&self, kernel: &Kernel, value: Value) -> Range {
        self.ranges
            .get(&value)
            .unwrap_or_else(|| Range::of(kernel.ty(value).scalar()))
    }

    pub(super) fn set(&mut self, value: Value, range: Range) {
        self.ranges.insert(value, range);
    }

    /// The range of an operation's result here, if its type has one. `known` is the result, if it was made before.
    pub(super) fn derive(
        &self,
        kernel: &Kernel,
        op: Op,
        args: &[Value],
        ty: Type,
        known: Option<Value>,
    ) -> Option<Range> {
        if !has_range(ty) {
            return None;
        }
        let derived = if op == Op::Iota {
            let lanes = Range::new(0, i128::from(ty.lanes()) - 1);
            Some(lanes).filter(|lanes| lanes.is_within(Range::of(ty.scalar())))?
        } else if args.iter().all(|&arg| has_range(kernel.ty(arg))) {
            let ranges: Vec<Range> = args.iter().map(|&arg| self.range(kernel, arg)).collect();
            range_of(kernel, op, &ranges, ty.scalar())
        } else {
            Range::of(ty.scalar())
        };
        Some(
            known
                .and_then(|value| self.range(kernel, value).intersection(derived))
                .unwrap_or(derived),
        )
    }

    /// Learns the range of a value that a loop carries.
    pub(super) fn carry(&mut self, kernel: &Kernel, carried: Value, first: Value, trend: Trend) {
        if trend == Trend::Shrinks && has_range(kernel.ty(carried)) {
            self.set(carried, self.range(kernel, first).union(Range::new(0, 0)));
        }
    }

    /// Learns the range of a loop's counter, given its first value, step and end, and tells whether it cannot wrap.
    pub(super) fn count(
        &mut self,
        kernel: &Kernel,
        carried: Value,
        [first, step, end]: [Range; 3],
    ) -> bool {
        let range = Range::new(first.low, first.high.max(end.high + step.high));
        let is_safe = step.low >= 0 && range.is_within(Range::of(kernel.ty(carried).scalar()));
        if is_safe {
            self.set(carried, range);
        }
        is_safe
    }

    /// Learns, until the scope ends, what follows from a scalar condition being true or false.
    pub(super) fn assume(&mut self, kernel: &Kernel, condition: Value, holds: bool) {
        let mut pending = vec![(condition, holds)];
        while let Some((condition, holds)) = pending.pop() {
            if self.range(kernel, condition).single().is_some() {
                continue;
            }
            self.set(condition, Range::new(holds.into(), holds.into()));
            match (kernel.made_by(condition), holds) {
                (Some((Op::Unary(UnaryOp::Not), &[x])), _) => pending.push((x, !holds)),
                (Some((Op::Binary(BinaryOp::And), &[x, y])), true)
                | (Some((Op::Binary(BinaryOp::Or), &[x, y])), false) => {
                    pending.extend([(x, holds), (y, holds)]);
                }
                (Some((Op::Compare(CompareOp::Lt), &[x, y])), true) => self.order(kernel, x, y, 1),
                (Some((Op::Compare(CompareOp::Lt), &[x, y])), false) => self.order(kernel, y, x, 0),
                (Some((Op::Compare(CompareOp::Eq), &[x, y])), false) => self.differ(kernel, x, y),
                _ => {}
            }
        }
    }

    /// Learns that `x != y`, which orders them if one is known not to be above the other.
    fn differ(&mut self, kernel: &Kernel, x: Value, y: Value) {
        if !kernel.ty(x).scalar().is_int() {
            return;
        }
        for (x, y) in [(x, y), (y, x)] {
            if self.range(kernel, x).high <= self.range(kernel, y).low {
                self.order(kernel, x, y, 1);
            }
        }
    }

    /// Learns that `x + gap <= y`.
    fn order(&mut self, kernel: &Kernel, x: Value, y: Value, gap: i128) {
        let scalar: Scalar = kernel.ty(x).scalar();
        if !scalar.is_int() {
            return;
        }
        let (lesser, greater) = (self.range(kernel, x), self.range(kernel, y));
        // Where the ranges rule the condition out, the code is never reached and there is nothing to learn.
        if lesser.low + gap <= greater.high {
            self.set(
                x,
                Range::new(lesser.low, lesser.high.min(greater.high - gap)),
            );
            self.set(
                y,
                Range::new(greater.low.max(lesser.low + gap), greater.high),
            );
        }
    }
}
