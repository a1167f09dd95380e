//! How large each integer of a kernel gets, given how large its launch's sizes and scalars are.
//!
//! A `u64` is seen as the `i64` with its bits, so that `i - 1` stays near zero.

use cranelift_entity::SecondaryMap;
use lanework_ir::{
    BinaryOp, CompareOp, Const, Inst, Kernel, Op, Query, Region, Scalar, UnaryOp, Value,
};

use super::ranges::{Range, range_of};
use crate::emit::Inspect;
use crate::scoped::Scoped;

/// The most instructions that are looked at. Each level of loops multiplies the visits.
const MAX_VISITS: usize = 1 << 18;

/// How deeply a condition is taken apart.
const MAX_DEPTH: u32 = 8;

/// How many steps of arithmetic before an index are looked at again.
const MAX_REFRESH: u32 = 5;

/// The range of each integer, where it is defined.
pub(crate) type Magnitudes = SecondaryMap<Value, Option<Range>>;

/// Which code is looked at.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reach {
    /// All, as other launches may run what this one does not.
    Everything,
    /// What the launch may run. The other values have no range.
    WhatRuns,
}

/// `given` has the range of a parameter, a dimension, a stride or a query, by its operation and type.
/// Gives up on loops that nest too deeply.
pub(crate) fn magnitudes(
    kernel: &Kernel,
    given: &dyn Fn(Op, Scalar) -> Range,
    reach: Reach,
) -> Option<Magnitudes> {
    Some(analyse(kernel, given, reach)?.defined)
}

/// Whether no item of such a launch can fail a check.
pub(crate) fn checks_pass(kernel: &Kernel, given: &dyn Fn(Op, Scalar) -> Range) -> bool {
    analyse(kernel, given, Reach::WhatRuns)
        .is_some_and(|analysis| !analysis.may_fail.values().any(|&may| may))
}

fn analyse<'a>(
    kernel: &'a Kernel,
    given: &'a dyn Fn(Op, Scalar) -> Range,
    reach: Reach,
) -> Option<Analysis<'a>> {
    let mut analysis = Analysis {
        kernel,
        given,
        reach,
        defined: Magnitudes::new(),
        may_fail: SecondaryMap::new(),
        here: Scoped::default(),
        visits: 0,
    };
    analysis.region(kernel.body())?;
    Some(analysis)
}

/// The type that a scalar is seen as.
pub(crate) fn seen_as(scalar: Scalar) -> Scalar {
    if scalar == Scalar::U64 {
        Scalar::I64
    } else {
        scalar
    }
}

struct Analysis<'a> {
    kernel: &'a Kernel,
    given: &'a dyn Fn(Op, Scalar) -> Range,
    reach: Reach,
    defined: Magnitudes,
    /// For each check. Like the ranges, it is right once the last trip around each loop has been made.
    may_fail: SecondaryMap<Inst, bool>,
    /// What the enclosing conditions add.
    here: Scoped<Value, Range>,
    visits: usize,
}

impl Analysis<'_> {
    fn whole(&self, value: Value) -> Range {
        Range::of(seen_as(self.kernel.ty(value).scalar()))
    }

    fn range(&self, value: Value) -> Range {
        self.here
            .get(&value)
            .or(self.defined[value])
            .unwrap_or_else(|| self.whole(value))
    }

    fn define(&mut self, values: &[Value], ranges: impl IntoIterator<Item = Range>) {
        for (&value, range) in values.iter().zip(ranges) {
            self.defined[value] = self.kernel.ty(value).scalar().is_int().then_some(range);
        }
    }

    fn ranges(&self, values: &[Value]) -> Vec<Range> {
        values.iter().map(|&value| self.range(value)).collect()
    }

    /// Gives the ranges of the region's yields.
    fn region(&mut self, region: Region) -> Option<Vec<Range>> {
        let kernel = self.kernel;
        self.visits += kernel[region].insts.len() + 1;
        if self.visits > MAX_VISITS {
            return None;
        }
        for &inst in &kernel[region].insts {
            let data = &kernel[inst];
            match (data.op, &data.results[..]) {
                (Op::If, results) => {
                    let (condition, [then, otherwise]) = (data.args[0], kernel.arms(inst));
                    let ranges = match self.outcome(condition) {
                        Some(holds) => {
                            self.under(condition, holds, if holds { then } else { otherwise })?
                        }
                        None => {
                            let first = self.under(condition, true, then)?;
                            unions(&first, &self.under(condition, false, otherwise)?).collect()
                        }
                    };
                    self.define(results, ranges);
                }
                (Op::Loop, _) => self.repeat(inst)?,
                (Op::CheckIndex(_), _) => {
                    self.may_fail[inst] = !self.is_within(data.args[0], data.args[1])
                }
                (Op::Assert(_), _) => {
                    self.may_fail[inst] = self.truth(data.args[0], MAX_DEPTH) != Some(true)
                }
                (op, &[result]) if kernel.ty(result).scalar().is_int() => {
                    self.defined[result] = Some(self.value(op, &data.args, result))
                }
                _ => {}
            }
        }
        Some(self.ranges(&kernel[region].yields))
    }

    fn under(&mut self, condition: Value, holds: bool, region: Region) -> Option<Vec<Range>> {
        self.here.enter();
        self.assume(condition, holds, MAX_DEPTH);
        let yields = self.region(region);
        self.here.leave();
        yields
    }

    /// Widens the carried ranges until they hold, and then tries the tighter ones that the condition allows.
    fn repeat(&mut self, inst: Inst) -> Option<()> {
        let params = &self.kernel[self.kernel.arms(inst)[0]].params;
        let first = self.ranges(&self.kernel[inst].args);
        let holds = |next: &[Range], carried: &[Range]| {
            next.iter()
                .zip(carried)
                .all(|(next, &carried)| next.is_within(carried))
        };
        let mut carried = first.clone();
        let next = loop {
            let next = self.trip(inst, &carried)?;
            if holds(&next, &carried) {
                break next;
            }
            for ((range, next), &param) in carried.iter_mut().zip(next).zip(params) {
                let whole = self.whole(param);
                if next.low < range.low {
                    range.low = if next.low >= 0 { 0 } else { whole.low };
                }
                if next.high > range.high {
                    range.high = whole.high;
                }
            }
        };
        let tighter: Vec<Range> = unions(&first, &next).collect();
        if tighter != carried && !holds(&self.trip(inst, &tighter)?, &tighter) {
            self.trip(inst, &carried)?;
        }
        Some(())
    }

    /// Goes once around a loop, and gives the ranges that it carries next.
    fn trip(&mut self, inst: Inst, carried: &[Range]) -> Option<Vec<Range>> {
        let kernel = self.kernel;
        let [head, body] = kernel.arms(inst);
        self.define(&kernel[head].params, carried.iter().copied());
        let exits = self.region(head)?;
        self.define(&kernel[inst].results, exits[1..].iter().copied());
        let condition = kernel[head].yields[0];
        match self.outcome(condition) {
            Some(false) => Some(carried.to_vec()),
            _ => self.under(condition, true, body),
        }
    }

    fn value(&self, op: Op, args: &[Value], result: Value) -> Range {
        use BinaryOp::{DivUnchecked, Max, Min, RemUnchecked, Shr};
        let (kernel, whole) = (self.kernel, self.whole(result));
        let scalar = kernel.ty(result).scalar();
        let mut ranges = self.ranges(args);
        let range = match op {
            Op::Const(constant) => {
                Range::exactly(Const::from_bits(seen_as(scalar), constant.bits()))
            }
            Op::Query(Query::Local, _) => range_of(kernel, op, &[], scalar),
            Op::Param(_) | Op::Dim(..) | Op::Stride(..) | Op::Query(..) => (self.given)(op, scalar),
            _ if args.iter().any(|&arg| kernel.ty(arg).scalar().is_float()) => whole,
            // These read a negative number as the huge one that it is.
            Op::Binary(DivUnchecked | RemUnchecked | Shr | Min | Max) if scalar == Scalar::U64 => {
                ranges
                    .iter_mut()
                    .filter(|range| range.low < 0)
                    .for_each(|range| *range = Range::of(scalar));
                range_of(kernel, op, &ranges, scalar)
            }
            _ => range_of(kernel, op, &ranges, seen_as(scalar)),
        };
        if range.is_within(whole) { range } else { whole }
    }

    fn is_within(&mut self, index: Value, length: Value) -> bool {
        self.is_less(index, length) == Some(true) || {
            // What is learnt here must not outlast this trip around a loop.
            self.here.enter();
            self.refresh(index, MAX_REFRESH);
            let is_less = self.is_less(index, length);
            self.here.leave();
            is_less == Some(true)
        }
    }

    /// Works a value out again, with what the conditions since then say of the values that it was made of.
    fn refresh(&mut self, value: Value, depth: u32) {
        let Some((op @ Op::Binary(_), args)) = self.kernel.made_by(value).filter(|_| depth > 0)
        else {
            return;
        };
        args.iter().for_each(|&arg| self.refresh(arg, depth - 1));
        let before = self.range(value);
        let now = self.value(op, args, value).intersection(before);
        if let Some(now) = now.filter(|&now| now != before) {
            self.here.insert(value, now);
        }
    }

    /// The way that a branch goes, if the other is to be left out.
    fn outcome(&self, condition: Value) -> Option<bool> {
        self.truth(condition, MAX_DEPTH)
            .filter(|_| self.reach == Reach::WhatRuns)
    }

    /// What a condition is here, if the ranges tell.
    fn truth(&self, condition: Value, depth: u32) -> Option<bool> {
        let depth = depth.checked_sub(1)?;
        match self.kernel.made_by(condition)? {
            (Op::Const(constant), _) => Some(constant.bits() != 0),
            (Op::Unary(UnaryOp::Not), &[x]) => self.truth(x, depth).map(|holds| !holds),
            (Op::Binary(op @ (BinaryOp::And | BinaryOp::Or)), &[x, y]) => {
                let (decisive, both) = (
                    op == BinaryOp::Or,
                    [x, y].map(|part| self.truth(part, depth)),
                );
                if both.contains(&Some(decisive)) {
                    Some(decisive)
                } else {
                    both[0].and(both[1])
                }
            }
            (Op::Compare(CompareOp::Lt), &[x, y]) => self.is_less(x, y),
            (Op::Compare(CompareOp::Eq), &[x, y]) if self.kernel.ty(x).scalar().is_int() => {
                let (x, y) = (self.range(x), self.range(y));
                match x.union(y).single() {
                    Some(_) => Some(true),
                    None => x.intersection(y).is_none().then_some(false),
                }
            }
            _ => None,
        }
    }

    fn is_less(&self, x: Value, y: Value) -> Option<bool> {
        let scalar = self.kernel.ty(x).scalar();
        let (x, y) = scalar.is_int().then(|| (self.range(x), self.range(y)))?;
        if scalar == Scalar::U64 && x.low.min(y.low) < 0 {
            return None;
        }
        (x.high < y.low || x.low >= y.high).then_some(x.high < y.low)
    }

    fn assume(&mut self, condition: Value, holds: bool, depth: u32) {
        let Some(depth) = depth.checked_sub(1) else {
            return;
        };
        match (self.kernel.made_by(condition), holds) {
            (Some((Op::Unary(UnaryOp::Not), &[x])), _) => self.assume(x, !holds, depth),
            (Some((Op::Binary(BinaryOp::And), &[x, y])), true)
            | (Some((Op::Binary(BinaryOp::Or), &[x, y])), false) => {
                self.assume(x, holds, depth);
                self.assume(y, holds, depth);
            }
            (Some((Op::Compare(CompareOp::Lt), &[x, y])), true) => self.order(x, y, 1),
            (Some((Op::Compare(CompareOp::Lt), &[x, y])), false) => self.order(y, x, 0),
            (Some((Op::Compare(CompareOp::Eq), &[x, y])), false) => {
                self.exclude(x, y);
                self.exclude(y, x);
            }
            _ => {}
        }
    }

    /// Learns that `x` is not `y`, which tells something if that is a number at an end of its range.
    fn exclude(&mut self, x: Value, y: Value) {
        if !self.kernel.ty(x).scalar().is_int() {
            return;
        }
        let range = self.range(x);
        if let Some(number) = self.range(y).single().filter(|_| range.low < range.high) {
            let (low, high) = (
                range.low + i128::from(range.low == number),
                range.high - i128::from(range.high == number),
            );
            self.here.insert(x, Range::new(low, high));
        }
    }

    /// Learns that `x + gap <= y`. Where the ranges rule that out the code never runs, so any range is true of it.
    fn order(&mut self, x: Value, y: Value, gap: i128) {
        let scalar = self.kernel.ty(x).scalar();
        let (mut lesser, greater) = (self.range(x), self.range(y));
        if !scalar.is_int() || (scalar == Scalar::U64 && greater.low < 0) {
            return;
        }
        if scalar == Scalar::U64 {
            lesser.low = lesser.low.max(0);
        }
        let high = lesser.high.min(greater.high - gap).max(lesser.low);
        let low = greater.low.max(lesser.low + gap).min(greater.high);
        self.here.insert(x, Range::new(lesser.low, high));
        self.here.insert(y, Range::new(low, greater.high));
    }
}

fn unions<'a>(x: &'a [Range], y: &'a [Range]) -> impl Iterator<Item = Range> + 'a {
    x.iter().zip(y).map(|(x, &y)| x.union(y))
}
