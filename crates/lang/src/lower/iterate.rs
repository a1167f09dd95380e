//! `for` loops, over ranges, arrays and slices.
//!
//! A counter advances by a plain addition at the top of the body, which the optimizer can follow. Where
//! that could wrap, a second local, `more`, says whether the new count is still in the range.

use lanework_ir::{Access, BinaryOp, CompareOp, Scalar, Value};

use super::value::{Adaptor, Range, Val};
use super::{Flow, Lowering};

/// Lowers a loop's body for one element.
type Body<'a, L> = &'a mut dyn FnMut(&mut L, Val) -> Flow<Val>;

/// The integers from `first` towards `bound`.
#[derive(Clone, Copy)]
struct Steps {
    first: Value,
    bound: Value,
    /// Whether the bound itself can be among them. Those that go down always include it.
    closed: bool,
    down: bool,
    /// The distance between them as a `u64`, unless it is 1.
    step: Option<Value>,
    /// Whether there are any.
    any: Value,
}

impl Lowering<'_> {
    pub(super) fn iterate(&mut self, source: Val, body: Body<Self>) -> Flow<Val> {
        let (place, borrows) = match source {
            Val::Range(range) => return self.iterate_range(&range, body),
            Val::Ref(place) => (self.behind_references(place)?, true),
            array => (self.hold(array, "an array", Access::Read)?, false),
        };
        let (start, end) = (self.b.constant(0_u64), self.length(&place)?);
        self.count_up(start, end, &mut |this, index| {
            let index = this.scalar(index)?;
            // A reference to an array that may change can be `&mut`.
            let may_change = borrows && !matches!(place, super::Place::Fixed(_));
            let access = if may_change {
                Access::Write
            } else {
                Access::Read
            };
            let element = this.element(place.clone(), index, access)?;
            let element = if borrows {
                Val::Ref(element)
            } else {
                this.load(&element)?
            };
            body(this, element)
        })
    }

    fn iterate_range(&mut self, range: &Range, body: Body<Self>) -> Flow<Val> {
        let &Range {
            start, end, closed, ..
        } = range;
        if !closed && range.adaptors.is_empty() {
            return self.count_up(start, end, body);
        }
        let any = self.compare(
            if closed { CompareOp::Le } else { CompareOp::Lt },
            start,
            end,
        );
        let mut steps = Steps {
            first: start,
            bound: end,
            closed,
            down: false,
            step: None,
            any,
        };
        for &adaptor in &range.adaptors {
            steps = match (adaptor, steps.step) {
                (Adaptor::Rev, _) => self.reverse(steps),
                (Adaptor::StepBy(step), None) => Steps {
                    step: Some(step),
                    ..steps
                },
                (Adaptor::StepBy(_), Some(_)) => {
                    return Err(self.refuse(
                        "a range has two `step_by`s",
                        "use one, with the product of the steps",
                    ));
                }
            };
        }
        self.count(steps, body)
    }

    /// `start..end`, whose counter cannot wrap.
    fn count_up(&mut self, start: Value, end: Value, body: Body<Self>) -> Flow<Val> {
        let next = self.b.local("next", self.scalar_of(start));
        self.b.set(next, start);
        let head = |this: &mut Self| {
            let count = this.b.get(next);
            Ok(this.compare(CompareOp::Lt, count, end))
        };
        self.repeat_while(head, |this| {
            let (count, one) = (this.b.get(next), this.integer_like(start, 1));
            let after = this.binary(BinaryOp::Add, count, one);
            this.b.set(next, after);
            body(this, Val::Scalar(count))
        })
    }

    fn count(&mut self, steps: Steps, body: Body<Self>) -> Flow<Val> {
        let scalar = self.scalar_of(steps.first);
        let (next, more) = (
            self.b.local("next", scalar),
            self.b.local("more", Scalar::Bool),
        );
        self.b.set(next, steps.first);
        self.b.set(more, steps.any);
        let step = steps.step.unwrap_or_else(|| self.b.constant(1_u64));
        let head = |this: &mut Self| {
            let (count, more) = (this.b.get(next), this.b.get(more));
            // `more` decides. The comparison follows from it, and tells the optimizer the counter's range.
            let within = match (steps.down, steps.closed) {
                (true, _) => CompareOp::Ge,
                (false, true) => CompareOp::Le,
                (false, false) => CompareOp::Lt,
            };
            let within = this.compare(within, count, steps.bound);
            Ok(this.binary(BinaryOp::And, more, within))
        };
        self.repeat_while(head, |this| {
            let (count, stride) = (this.b.get(next), this.cast(step, scalar));
            let after = this.binary(
                if steps.down {
                    BinaryOp::Sub
                } else {
                    BinaryOp::Add
                },
                count,
                stride,
            );
            this.b.set(next, after);
            let left = this.distance(count, steps.bound, steps.down);
            let (left, step) = this.in_one_type(left, step);
            let fits = this.compare(
                if steps.closed {
                    CompareOp::Ge
                } else {
                    CompareOp::Gt
                },
                left,
                step,
            );
            this.b.set(more, fits);
            body(this, Val::Scalar(count))
        })
    }

    /// The same integers from the last to the first. If there are none, the ends mean nothing.
    fn reverse(&mut self, steps: Steps) -> Steps {
        let mut last = steps.bound;
        if !steps.closed {
            let one = self.integer_like(last, 1);
            last = self.binary(BinaryOp::Sub, last, one);
        }
        if let Some(step) = steps.step {
            let span = self.distance(steps.first, last, steps.down);
            let (span, step) = self.in_one_type(span, step);
            let spare = self.binary(BinaryOp::Rem, span, step);
            let spare = self.cast(spare, self.scalar_of(last));
            last = self.binary(
                if steps.down {
                    BinaryOp::Add
                } else {
                    BinaryOp::Sub
                },
                last,
                spare,
            );
        }
        Steps {
            first: last,
            bound: steps.first,
            closed: true,
            down: !steps.down,
            ..steps
        }
    }

    /// How far it is from one integer up or down to another, unsigned.
    fn distance(&mut self, from: Value, to: Value, down: bool) -> Value {
        let (low, high) = if down { (to, from) } else { (from, to) };
        let distance = self.binary(BinaryOp::Sub, high, low);
        self.unsigned(distance)
    }

    /// A distance and a step in a type that holds both: the distance's own, if the step is known to fit.
    fn in_one_type(&mut self, distance: Value, step: Value) -> (Value, Value) {
        let narrow = self.scalar_of(distance);
        match self.constant(step) {
            Some(known) if known.to_int() <= narrow.range().1 => {
                (distance, self.cast(step, narrow))
            }
            _ => (self.cast(distance, Scalar::U64), step),
        }
    }
}
