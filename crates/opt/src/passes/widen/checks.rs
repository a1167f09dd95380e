//! Checks. A fault ends the whole run, since all that the launch writes is lost with it; so a check that
//! passes leaves the mask as it is.

use lanework_ir::{BinaryOp, Cause, MAX_EXTENT, Op, Scalar, Value, Values};

use super::Widener;
use crate::analysis::shapes::{MAX_STRIDE, Shape};
use crate::emit::{Emit, Inspect};
use crate::lanes::EmitLanes;

impl Widener<'_> {
    pub(super) fn assert(&mut self, cause: Cause, condition: Value, shown: &[Value]) {
        let zero = self.b.constant(0u64);
        let report = |r: &mut Self, lane| {
            let values: Values = shown.iter().map(|&old| r.bits_of(old, lane)).collect();
            r.fault(cause, [zero, zero], lane, &values);
        };
        let exact = |r: &mut Self| {
            let holds = r.vector(condition);
            r.fault_unless(holds, report);
        };
        match self.shape(condition) {
            Shape::Uniform => self.fault_unless(self.get(condition), report),
            Shape::Varying => exact(self),
            _ => {
                let passes = self.surely_all(condition, true);
                self.unless(passes, exact);
            }
        }
    }

    pub(super) fn check_index(&mut self, cause: Cause, index: Value, length: Value) {
        let stride = self.shape(index).stride().filter(|stride| {
            stride.unsigned_abs() <= MAX_STRIDE && self.shape(length).is_uniform()
        });
        let (first, bound) = (self.get(index), self.get(length));
        match (stride, self.shape(index)) {
            (None, _) => self.check_each_lane(cause, index, length),
            (_, Shape::Uniform) => {
                let within = self.b.less(first, bound);
                self.fault_unless(within, |r, lane| r.fault(cause, [first, bound], lane, &[]));
            }
            (Some(stride), shape) => {
                // One scalar test covers all lanes, against a limit that loops do not change.
                let last = self.last(index);
                let span = self.span(index).unsigned_abs();
                let limit = self.b.by(BinaryOp::Max, bound, span);
                let limit = self.b.by(BinaryOp::Sub, limit, span);
                let within = self.b.less(if stride < 0 { last } else { first }, limit);
                let within = self.and_regular(within, index);
                let decisive = self.rule.mask.is_none()
                    && shape == Shape::Strided(stride)
                    && self.is_real_length(length);
                self.unless(within, |r| {
                    if decisive {
                        r.fault_at_an_end(cause, first, last, bound)
                    } else {
                        r.check_each_lane(cause, index, length)
                    }
                });
            }
        }
    }

    /// Whether a length is too small for lanes to wrap around and be within it at both ends.
    fn is_real_length(&self, length: Value) -> bool {
        match self.old.made_by(length) {
            Some((Op::Const(constant), _)) => constant.bits() <= MAX_EXTENT,
            other => matches!(other, Some((Op::Dim(..), _))),
        }
    }

    fn fault_at_an_end(&mut self, cause: Cause, first: Value, last: Value, length: Value) {
        let blame_last = self.b.less(first, length);
        let (low, high) = (
            self.b.constant(0u64),
            self.b.constant(u64::from(self.rule.lanes) - 1),
        );
        let (index, lane) = (
            self.b.select(blame_last, last, first),
            self.b.select(blame_last, high, low),
        );
        self.fault(cause, [index, length], lane, &[]);
    }

    fn check_each_lane(&mut self, cause: Cause, index: Value, length: Value) {
        let (indices, lengths) = (self.vector(index), self.vector(length));
        let within = self.b.less(indices, lengths);
        self.fault_unless(within, |r, lane| {
            let [index, length] = [index, length].map(|old| r.lane_of(old, lane));
            r.fault(cause, [index, length], lane, &[]);
        });
    }

    /// A lane of an old value, chosen at run time.
    pub(super) fn lane_of(&mut self, old: Value, lane: Value) -> Value {
        if self.shape(old).is_uniform() {
            return self.get(old);
        }
        let vector = self.vector(old);
        self.rule
            .spills
            .spill(&mut self.b, 0, vector)
            .lane(&mut self.b, lane)
    }

    /// The bits of a lane of an old value, as a `u64`.
    fn bits_of(&mut self, old: Value, lane: Value) -> Value {
        let x = self.lane_of(old, lane);
        let bits = match self.b.ty(x).scalar() {
            Scalar::F32 => self.b.bitcast(x, Scalar::U32),
            Scalar::F64 => self.b.bitcast(x, Scalar::U64),
            _ => x,
        };
        self.b.cast(bits, Scalar::U64)
    }

    fn unless(&mut self, condition: Value, otherwise: impl FnOnce(&mut Self)) {
        let fails = self.b.not(condition);
        self.when(fails, otherwise);
    }

    /// Reports an active lane in which a scalar or a mask does not hold, if there is one.
    fn fault_unless(&mut self, holds: Value, report: impl FnOnce(&mut Self, Value)) {
        let fails = self.b.not(holds);
        let (some, lanes) = if self.b.ty(holds).is_vector() {
            let lanes = self.narrowed(fails);
            (self.b.any(lanes), Some(lanes))
        } else {
            (fails, self.rule.mask)
        };
        self.when(some, |r| {
            let lane = match lanes {
                Some(lanes) => r.b.first_lane(lanes),
                None => r.b.constant(0u64),
            };
            report(r, lane);
        });
    }

    fn fault(&mut self, cause: Cause, bounds: [Value; 2], lane: Value, values: &[Value]) {
        let mut args = Values::from_slice(&bounds);
        let (&last, outer) = self
            .rule
            .place
            .global
            .split_last()
            .expect("checks stand inside `items`");
        args.extend_from_slice(outer);
        args.push(self.b.add(last, lane));
        args.extend_from_slice(values);
        self.b.statement(Op::Fault(cause), &args);
    }
}
