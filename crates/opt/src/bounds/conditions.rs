//! What conditions say about intervals, and intervals about conditions.

use lanework_ir::{BinaryOp, CompareOp, Op, UnaryOp, Value};

use super::{Bounds, Interval};
use crate::analysis::flow::may_race;
use crate::emit::{Emit, Inspect};

/// How deeply a condition is taken apart.
const MAX_DEPTH: u32 = 6;

/// The most conditions around a place that are looked into. Each makes the answers be worked out anew.
const MAX_FACTS: usize = 24;

/// How two old integers are related.
#[derive(Clone, Copy)]
pub(super) enum Fact {
    /// `x + gap <= y`
    Order {
        x: Value,
        y: Value,
        gap: i64,
    },
    Differ(Value, Value),
}

impl Bounds<'_> {
    /// Asks about a place where an old condition is known to hold, or not to.
    pub(crate) fn assuming<T>(
        &mut self,
        condition: Value,
        holds: bool,
        ask: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.facts.len();
        self.learn(condition, holds, MAX_DEPTH);
        if self.facts.len() == outer {
            return ask(self);
        }
        let known = std::mem::take(&mut self.known);
        let answer = ask(self);
        self.facts.truncate(outer);
        self.known = known;
        answer
    }

    /// A `bool` that holds only if an old condition is `wanted` for all the items.
    pub(crate) fn surely(&mut self, condition: Value, wanted: bool) -> Option<Value> {
        self.decide(condition, wanted, MAX_DEPTH)
    }

    /// A `bool` that holds only if `x + gap <= y` for all the items, where `gap` is 0 or 1.
    pub(crate) fn ordered(&mut self, x: Value, y: Value, gap: i64) -> Option<Value> {
        let (x, y) = (self.exact(x)?, self.exact(y)?);
        let op = if gap == 0 {
            CompareOp::Le
        } else {
            CompareOp::Lt
        };
        let (valid, apart) = (
            self.b.and(x.valid, y.valid),
            self.b.compare(op, x.high, y.low),
        );
        Some(self.b.and(valid, apart))
    }

    fn decide(&mut self, condition: Value, wanted: bool, depth: u32) -> Option<Value> {
        if let Some(fixed) = self.fixed(condition) {
            return Some(if wanted { fixed } else { self.b.not(fixed) });
        }
        let depth = depth.checked_sub(1)?;
        let is_int = |x| self.old.ty(x).scalar().is_int();
        match self.old.made_by(condition)? {
            (Op::Unary(UnaryOp::Not), &[x]) => self.decide(x, !wanted, depth),
            (Op::Binary(op @ (BinaryOp::And | BinaryOp::Or)), &[x, y]) => {
                let [x, y] = [x, y].map(|part| self.decide(part, wanted, depth));
                match (x, y) {
                    _ if (op == BinaryOp::And) == wanted => Some(self.b.and(x?, y?)),
                    (Some(x), Some(y)) => Some(self.b.binary(BinaryOp::Or, x, y)),
                    _ => x.or(y),
                }
            }
            (Op::Compare(CompareOp::Lt), &[x, y]) if is_int(x) => match wanted {
                true => self.ordered(x, y, 1),
                false => self.ordered(y, x, 0),
            },
            (Op::Compare(CompareOp::Eq), &[x, y]) if is_int(x) && !wanted => {
                let (below, above) = (self.ordered(x, y, 1)?, self.ordered(y, x, 1)?);
                Some(self.b.binary(BinaryOp::Or, below, above))
            }
            _ => None,
        }
    }

    fn learn(&mut self, condition: Value, holds: bool, depth: u32) {
        let Some((op, args)) = self.old.made_by(condition) else {
            return;
        };
        if depth == 0 || self.facts.len() >= MAX_FACTS {
            return;
        }
        let order = |x, y, gap| Fact::Order { x, y, gap };
        match (op, args, holds) {
            (Op::Unary(UnaryOp::Not), &[x], _) => self.learn(x, !holds, depth),
            (Op::Binary(BinaryOp::And), &[x, y], true)
            | (Op::Binary(BinaryOp::Or), &[x, y], false) => {
                self.learn(x, holds, depth - 1);
                self.learn(y, holds, depth - 1);
            }
            (Op::Compare(op), &[x, y], _) if self.old.ty(x).scalar().is_int() => {
                match (op, holds) {
                    (CompareOp::Lt, true) => self.facts.push(order(x, y, 1)),
                    (CompareOp::Lt, false) => self.facts.push(order(y, x, 0)),
                    (CompareOp::Eq, true) => self.facts.extend([order(x, y, 0), order(y, x, 0)]),
                    (CompareOp::Eq, false) => self.facts.push(Fact::Differ(x, y)),
                    _ => {}
                }
            }
            _ => {}
        }
    }

    /// The interval of an old value, narrowed by the facts about it.
    pub(super) fn refined(&mut self, value: Value, derived: Option<Interval>) -> Option<Interval> {
        let is_about = |fact: &&Fact| {
            let (Fact::Order { x, y, .. } | Fact::Differ(x, y)) = **fact;
            x == value || y == value
        };
        let facts: Vec<Fact> = self.facts.iter().filter(is_about).copied().collect();
        // A barrier may come between a test and a use.
        if facts.is_empty()
            || self.fixed(value).is_some()
            || may_race(self.old, &self.sources, value)
        {
            return derived;
        }
        let mut interval = Interval::settle(self.b, derived, self.old.ty(value).scalar());
        for fact in facts {
            interval = self.apply(fact, value, interval).unwrap_or(interval);
        }
        Some(interval)
    }

    fn apply(&mut self, fact: Fact, value: Value, interval: Interval) -> Option<Interval> {
        Some(match fact {
            Fact::Order { x, y, gap } if x == value => {
                let most = self.exact(y)?.shifted(self.b, -gap)?;
                interval.capped(self.b, most)
            }
            Fact::Order { x, gap, .. } => {
                let least = self.exact(x)?.shifted(self.b, gap)?;
                interval.floored(self.b, least)
            }
            Fact::Differ(x, y) => {
                // An open end is no number that could be left out.
                interval.is_closed().then_some(())?;
                let other = self.exact(if x == value { y } else { x })?;
                interval.without(self.b, other)
            }
        })
    }
}
