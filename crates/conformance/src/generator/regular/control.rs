//! Guards, counted loops, and loops whose rounds the items share out.

use lanework_ir::{BinaryOp, CompareOp, Op, Query, Region, Scalar, UnaryOp, Value, Values};

use super::Regular;
use super::terms::Term;
use crate::generator::basics::Basics;

impl Regular {
    /// Builds a region inside the present scope, which is restored afterwards.
    pub(super) fn nested(&mut self, fill: impl FnOnce(&mut Self) -> Values) -> Region {
        let outer = self.scope.clone();
        self.scope.nesting += 1;
        self.b.open(&[]);
        let yields = fill(self);
        self.scope = outer;
        self.b.close(&yields)
    }

    fn arm(&mut self, fill: impl FnOnce(&mut Self)) -> Region {
        self.nested(|this| {
            this.scope.converged = false;
            fill(this);
            Values::new()
        })
    }

    pub(super) fn when(&mut self, condition: Value, fill: impl FnOnce(&mut Self)) {
        let arms = [self.arm(fill), self.arm(|_| {})];
        self.b.inst(Op::If, &[condition], &[], &arms);
    }

    /// One of the ways to write `x < end`.
    pub(super) fn below(&mut self, x: Value, end: u64) -> Value {
        let (op, bound) = match self.random.below(4) {
            0 if end > 0 => (CompareOp::Le, end - 1),
            _ => (CompareOp::Lt, end),
        };
        let bound = self.size(bound);
        self.b.compare(op, x, bound)
    }

    /// Statements that the items beyond an end, or those on an edge, leave out.
    pub(super) fn guard(&mut self, fill: impl FnOnce(&mut Self)) {
        let mut inside = self.scope.clone();
        let mut condition = self.b.constant(true);
        for _ in 0..self.random.pick(&[1, 1, 2]) {
            let axis = self.random.below(self.range.len() as u64) as usize;
            let term = match self.random.one_in(4) {
                true => &mut inside.local[axis],
                false => &mut inside.position[axis],
            };
            let part = self.restrict(term);
            condition = self.b.binary(BinaryOp::And, condition, part);
        }
        let taken = self.arm(|this| {
            (this.scope.position, this.scope.local) = (inside.position, inside.local);
            fill(this);
        });
        let other = match self.random.one_in(4) {
            true => self.arm(Self::statement),
            false => self.arm(|_| {}),
        };
        let mut arms = [taken, other];
        if self.random.one_in(3) {
            condition = self.b.unary(UnaryOp::Not, condition);
            arms.reverse();
        }
        self.b.inst(Op::If, &[condition], &[], &arms);
    }

    /// Narrows a term, and gives the condition under which that holds.
    fn restrict(&mut self, term: &mut Term) -> Value {
        let Term { value, most, .. } = *term;
        let cut = self.random.pick(&[0, 0, 1, 1, 3, 17, most / 2]).min(most);
        match self.random.below(8) {
            0 if most > 0 => {
                let last = self.size(most);
                term.most -= 1;
                self.b.compare(CompareOp::Ne, value, last)
            }
            1 if most > 0 => {
                let zero = self.number(0);
                (term.value, term.most) = (self.b.with(BinaryOp::Sub, value, 1), most - 1);
                self.b.compare(CompareOp::Ne, value, zero)
            }
            2 => {
                let first = self.size(cut);
                (term.value, term.most) = (self.b.binary(BinaryOp::Sub, value, first), most - cut);
                self.b.compare(CompareOp::Ge, value, first)
            }
            3 => {
                let only = self.size(cut);
                term.most = cut;
                self.b.compare(CompareOp::Eq, value, only)
            }
            _ => {
                term.most -= cut;
                self.below(value, most + 1 - cut)
            }
        }
    }

    /// A loop whose count is the same for all items, and may be zero.
    pub(super) fn counted(&mut self, fill: impl FnOnce(&mut Self)) {
        let count = self.random.pick(&[0, 1, 2, 3, 4, 4, 5, 7, 8, 9, 11]);
        let step = self.random.pick(&[1, 1, 1, 1, 1, 2, 3]);
        // A counter that ends at the top of its type would wrap, but for its flag.
        let is_high = self.random.one_in(10);
        let (first, end) = if is_high {
            let top = self.index.range().1 as u64;
            (self.size_of_any(top - count), self.size_of_any(top))
        } else {
            let first = self.random.pick(&[0, 0, 0, 0, 1, 6]);
            (self.number(first), self.size(first + count))
        };
        let is_closed = self.random.one_in(8);
        let has_flag = is_high || self.random.one_in(3);
        self.stepping(
            [first, end],
            step,
            [is_closed, has_flag],
            |this, counter| {
                let count = count + u64::from(is_closed);
                let offset = this.b.binary(BinaryOp::Sub, counter, first);
                (this.scope.counters).push(Term::loose(offset, count.saturating_sub(1)));
                this.scope.rounds *= count.max(1);
                fill(this);
            },
        );
    }

    /// A loop over `0..count`, with a count from the launch.
    pub(super) fn along_a_row(&mut self, fill: impl FnOnce(&mut Self, Term)) {
        let count = 1 + self.random.below(12);
        let (first, end) = (self.number(0), self.unknown(count));
        self.stepping([first, end], 1, [false; 2], |this, counter| {
            fill(this, Term::loose(counter, count - 1));
        });
    }

    /// A loop over `0..count`, with a constant count.
    pub(super) fn times(&mut self, count: u64, fill: impl FnOnce(&mut Self, Value)) {
        let (first, end) = (self.number(0), self.number(count));
        self.stepping([first, end], 1, [false; 2], |this, counter| {
            this.scope.counters.push(Term::loose(counter, count - 1));
            this.scope.rounds *= count;
            fill(this, counter);
        });
    }

    /// A loop in which the items of the range, or those of a group, take turns along the last axis.
    pub(super) fn shared_out(&mut self) {
        let last = self.last_axis();
        let (query, items) = match self.random.one_in(2) {
            true => (Query::Global, self.range[last]),
            false => (Query::Local, self.group[last]),
        };
        let (first, step) = (
            self.query(query, last),
            items + self.random.pick(&[0, 0, 0, 3]),
        );
        let rounds = self.random.pick(&[1, 2, 3, 3, 4]);
        let count = (rounds * step - self.random.pick(&[0, 0, 1, step / 2, step - 1])).max(1);
        let is_closed = self.random.one_in(5);
        let end = self.size(count - u64::from(is_closed));
        let has_flag = self.random.one_in(2);
        self.stepping(
            [first.value, end],
            step,
            [is_closed, has_flag],
            |this, value| {
                let mut place = Term {
                    value,
                    most: count - 1,
                    ..first
                };
                if query == Query::Local {
                    let (group, pitch) = (this.query(Query::Group, last), this.size(count));
                    place = this.joined(group, (pitch, count), place);
                }
                this.scope.position[last] = place;
                this.scope.converged = false;
                this.scope.rounds *= rounds;
                this.rounds();
            },
        );
    }

    /// A loop from a first value to an end. With a flag it is what `step_by` becomes, which stops before it would wrap.
    fn stepping(
        &mut self,
        [first, end]: [Value; 2],
        step: u64,
        [is_closed, has_flag]: [bool; 2],
        fill: impl FnOnce(&mut Self, Value),
    ) {
        let test = if is_closed {
            CompareOp::Le
        } else {
            CompareOp::Lt
        };
        let new_step = |this: &mut Self| match step == 1 {
            true => this.number(1),
            false => this.size(step),
        };
        let early_step = self.random.one_in(2).then(|| new_step(self));
        let mut start = Values::from_slice(&[first]);
        if has_flag {
            start.push(match self.random.one_in(2) {
                true => self.b.constant(true),
                false => self.b.compare(test, first, end),
            });
        }
        let types = self.b.types(&start);
        let carried = self.b.open(&types);
        let mut goes_on = self.b.compare(test, carried[0], end);
        if has_flag {
            goes_on = self.b.binary(BinaryOp::And, carried[1], goes_on);
        }
        let head = self.b.close(&[&[goes_on], &carried[..]].concat());
        let body = self.nested(|this| {
            fill(this, carried[0]);
            let step = early_step.unwrap_or_else(|| new_step(this));
            let mut next = Values::from_slice(&[this.b.binary(BinaryOp::Add, carried[0], step)]);
            if has_flag {
                let left = this.b.binary(BinaryOp::Sub, end, carried[0]);
                let unsigned = match this.index.bits() {
                    32 => Scalar::U32,
                    _ => Scalar::U64,
                };
                let [step, left] = [step, left].map(|x| this.b.convert(x, unsigned));
                next.push(this.b.compare(test, step, left));
            }
            next
        });
        let results = self.b.inst(Op::Loop, &start, &types, &[head, body]);
        if self.random.one_in(6) {
            results.iter().for_each(|&result| self.record(result));
        }
    }
}
