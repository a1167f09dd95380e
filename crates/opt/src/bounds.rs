//! Builds code that bounds a value over many items and rounds of loops, so that one test can stand for all of theirs.
//!
//! ```text
//! row * n + k,  for k < n    →    from first_row * n to last_row * n + n - 1
//! ```
//!
//! The ends are `i64`s and never wrap: each operation first tests that its operands are small enough.

mod conditions;
mod interval;
mod operations;

use std::collections::HashMap;

use lanework_ir::{BinaryOp, Builder, Inst, Kernel, Op, Query, Scalar, Value};

use self::conditions::Fact;
pub(crate) use self::interval::Interval;
use crate::analysis::counters::{Counter, counter};
use crate::analysis::flow::{Sources, may_race, sources};
use crate::analysis::ranges::Range;
use crate::emit::{Emit, Inspect};

/// How deeply an expression is followed.
const MAX_DEPTH: u32 = 32;

/// The most values that are bounded for one question. Each select of a chain doubles them.
const MAX_WORK: u32 = 400;

/// The items that bounds must cover.
#[derive(Clone, Copy)]
pub(crate) enum Cover<'a> {
    /// Those of a run, before it starts.
    Run,
    /// Those of a group. The function gives what stands for the old values that are at hand and the same for all.
    Group(&'a dyn Fn(Value) -> Option<Value>),
}

/// Bounds the values of an old kernel, with code in a new one.
pub(crate) struct Bounds<'a> {
    old: &'a Kernel,
    b: &'a mut Builder,
    cover: Cover<'a>,
    /// What holds at the place that is asked about.
    facts: Vec<Fact>,
    /// The counters of the loops around that place.
    counters: Vec<Counter>,
    /// The answers under those facts. A value that is being worked out has `None`, which cuts cycles.
    known: HashMap<Value, Option<Interval>>,
    fixed: HashMap<Value, Option<Value>>,
    sources: Sources,
    depth: u32,
    /// The values that were bounded for the present question.
    work: u32,
}

impl<'a> Bounds<'a> {
    pub(crate) fn new(old: &'a Kernel, b: &'a mut Builder, cover: Cover<'a>) -> Self {
        Self {
            old,
            b,
            cover,
            facts: Vec::new(),
            counters: Vec::new(),
            known: HashMap::new(),
            fixed: HashMap::new(),
            sources: sources(old),
            depth: 0,
            work: 0,
        }
    }

    pub(crate) fn builder(&mut self) -> &mut Builder {
        self.b
    }

    /// Asks about the body of a loop.
    pub(crate) fn in_loop(&mut self, inst: Inst, ask: impl FnOnce(&mut Self)) {
        let outer = self.counters.len();
        self.counters.extend(counter(self.old, inst));
        let condition = self.old.condition(inst).expect("a loop has a condition");
        self.assuming(condition, true, ask);
        self.counters.truncate(outer);
    }

    /// The least and the greatest number that an old integer is.
    pub(crate) fn exact(&mut self, value: Value) -> Option<Interval> {
        let interval = self.congruent(value)?.finite(self.b)?;
        interval.within(self.b, Range::of(self.old.ty(value).scalar()))
    }

    /// An old value that is the same for all the items, computed here.
    pub(crate) fn fixed(&mut self, value: Value) -> Option<Value> {
        if let Some(new) = self.at_hand(value) {
            return Some(new);
        }
        if let Some(&answer) = self.fixed.get(&value) {
            return answer;
        }
        let inst = self.old.def(value).filter(|_| self.depth < MAX_DEPTH)?;
        let data = &self.old[inst];
        let moves = match (data.op, self.cover) {
            (Op::Query(Query::Global | Query::Local, _), _) => true,
            (Op::Query(Query::Group, axis), Cover::Run) => self.is_last(axis),
            _ => !self.old.is_speculable(inst),
        };
        if moves {
            return None;
        }
        self.depth += 1;
        let args: Option<Vec<_>> = data.args.iter().map(|&arg| self.fixed(arg)).collect();
        self.depth -= 1;
        let answer = args.map(|args| self.b.value(data.op, &args, self.old.ty(value)));
        self.fixed.insert(value, answer);
        answer
    }

    /// What stands for an old value that is at hand, and that no race can make differ between the items.
    fn at_hand(&self, value: Value) -> Option<Value> {
        let Cover::Group(at_hand) = self.cover else {
            return None;
        };
        at_hand(value).filter(|_| !may_race(self.old, &self.sources, value))
    }

    /// An interval with a number that has the bits of an old integer, and may lie outside its type.
    fn congruent(&mut self, value: Value) -> Option<Interval> {
        if let Some(&answer) = self.known.get(&value) {
            return answer;
        }
        self.work = if self.depth == 0 { 0 } else { self.work + 1 };
        if self.depth >= MAX_DEPTH || self.work > MAX_WORK {
            return None;
        }
        self.known.insert(value, None);
        self.depth += 1;
        let derived = self.derived(value);
        self.known.insert(value, derived);
        let answer = self.refined(value, derived);
        self.depth -= 1;
        self.known.insert(value, answer);
        answer
    }

    /// What an old integer is between, with the ends of its type where nothing better is valid.
    fn settled(&mut self, value: Value) -> Interval {
        let interval = self.congruent(value);
        Interval::settle(self.b, interval, self.old.ty(value).scalar())
    }

    fn derived(&mut self, value: Value) -> Option<Interval> {
        let scalar = self.old.ty(value).scalar();
        if let Some(constant) = self.old.constant(value) {
            let spare = 64 - scalar.bits();
            let signed = ((constant.bits() << spare) as i64) >> spare;
            // A large unsigned constant mostly stands for a negative one, which a sum adds.
            let number = if scalar.bits() < 32 {
                constant.to_int() as i64
            } else {
                signed
            };
            return Some(Interval::constant(self.b, number, number));
        }
        if let Some(new) = self.at_hand(value) {
            return Some(Interval::point(self.b, new));
        }
        let Some((op, args)) = self.old.made_by(value) else {
            let counter = *self.counters.iter().find(|one| one.value == value)?;
            return self.counted(counter);
        };
        match op {
            Op::Query(query @ (Query::Global | Query::Local | Query::Group), axis) => {
                Some(self.place(query, axis))
            }
            Op::Param(_) | Op::Dim(..) | Op::Stride(..) | Op::Query(..) => {
                let new = self.b.value(op, &[], scalar);
                Some(match (self.cover, op) {
                    (Cover::Run, Op::Param(_)) => Interval::small(self.b, new),
                    _ => Interval::point(self.b, new),
                })
            }
            _ => self.operation(op, args, scalar),
        }
    }

    /// A counter that does not wrap stays at or above its first value. Its loop's condition gives the rest.
    fn counted(&mut self, counter: Counter) -> Option<Interval> {
        let (first, end) = (self.exact(counter.first)?, self.exact(counter.end)?);
        let whole = Range::of(self.old.ty(counter.value).scalar());
        let step = self.exact(counter.step)?.natural(self.b)?;
        let beyond = end.plus(self.b, step)?.within(self.b, whole)?;
        Some(first.up_to(self.b, beyond))
    }

    fn is_last(&self, axis: u8) -> bool {
        usize::from(axis) + 1 == self.old.rank()
    }

    fn place(&mut self, query: Query, axis: u8) -> Interval {
        let group = self.old.group().expect("the group shape was specialised");
        let size = u64::from(group[usize::from(axis)]);
        if query == Query::Local {
            return Interval::constant(self.b, 0, size as i64 - 1);
        }
        let (first, count) = match self.cover {
            Cover::Run if self.is_last(axis) => [Op::RunStart, Op::RunLength]
                .map(|op| self.b.value(op, &[], Scalar::U64))
                .into(),
            _ => (self.b.query(Query::Group, axis), self.b.constant(1u64)),
        };
        let mut ends = [first, self.b.add(first, count)];
        if query == Query::Global {
            ends = ends.map(|end| self.b.by(BinaryOp::Mul, end, size));
            let extent = self.b.query(Query::Extent, axis);
            ends[1] = self.b.binary(BinaryOp::Min, ends[1], extent);
        }
        let last = self.b.by(BinaryOp::Sub, ends[1], 1);
        Interval::of_indices(self.b, ends[0], last)
    }
}
