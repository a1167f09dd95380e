//! The counters that drive iterators.
//!
//! A counter advances by a plain addition at the top of the body, which the optimizer can follow. Where
//! that could wrap, a flag says whether the new count is still in the range. Skipping, taking and
//! reversing only move a counter's ends.

use std::cell::Cell;

use lanework_ir::{BinaryOp, CompareOp, Scalar, Value};

use super::chain::{Count, Held, State, state};
use crate::lower::Lowering;

impl Lowering<'_> {
    /// The counter of a range.
    pub(super) fn count(&mut self, start: Value, end: Option<Value>, closed: bool) -> Count {
        let any = end
            .filter(|_| closed)
            .map(|end| state(self.compare(CompareOp::Le, start, end)));
        Count {
            next: state(start),
            bound: end,
            closed,
            down: false,
            step: None,
            any,
            current: Cell::new(None),
        }
    }

    pub(super) fn get_state(&mut self, state: &State) -> Value {
        match state.get() {
            Held::Value(value) => value,
            Held::Local(local) => self.b.get(local),
        }
    }

    pub(super) fn set_state(&mut self, state: &State, value: Value) {
        match state.get() {
            Held::Value(_) => state.set(Held::Value(value)),
            Held::Local(local) => self.b.set(local, value),
        }
    }

    /// Whether there is a next number.
    pub(super) fn has_number(&mut self, count: &Count) -> Value {
        let Some(bound) = count.bound else {
            return self.b.constant(true);
        };
        let op = match (count.down, count.closed) {
            (true, _) => CompareOp::Ge,
            (false, true) => CompareOp::Le,
            (false, false) => CompareOp::Lt,
        };
        let next = self.get_state(&count.next);
        let within = self.compare(op, next, bound);
        // The flag decides. The comparison follows from it, and tells the optimizer the counter's range.
        let any = count.any.as_ref().map(|any| self.get_state(any));
        any.map_or(within, |any| self.and(any, within))
    }

    /// Gives the current number, and moves past it.
    pub(super) fn take_number(&mut self, count: &Count) -> Value {
        let number = count
            .current
            .take()
            .unwrap_or_else(|| self.get_state(&count.next));
        let step = count.step.unwrap_or_else(|| self.b.constant(1_u64));
        let after = self.moved(number, step, count.down);
        self.set_state(&count.next, after);
        if let (Some(any), Some(bound)) = (&count.any, count.bound) {
            let left = self.distance(number, bound, count.down);
            let (left, step) = self.in_one_type(left, step);
            let fits = self.compare(
                if count.closed {
                    CompareOp::Ge
                } else {
                    CompareOp::Gt
                },
                left,
                step,
            );
            self.set_state(any, fits);
        }
        number
    }

    /// How many numbers there are, unless they never end. It wraps if that is every `u64`.
    pub(super) fn numbers(&mut self, count: &Count) -> Option<Value> {
        let (next, bound) = (self.get_state(&count.next), count.bound?);
        if count.any.is_none() {
            let end = self.larger(next, bound);
            let distance = self.distance(next, end, false);
            return Some(self.cast(distance, Scalar::U64));
        }
        let (any, last) = (self.has_number(count), self.last_position(count, bound));
        let [zero, one] = [0_u64, 1].map(|number| self.b.constant(number));
        let all = self.binary(BinaryOp::Add, last, one);
        Some(self.select(any, all, zero))
    }

    /// The number at a position.
    pub(super) fn number_at(&mut self, count: &Count, position: Value) -> Value {
        let next = self.get_state(&count.next);
        let distance = count
            .step
            .map_or(position, |step| self.binary(BinaryOp::Mul, position, step));
        self.moved(next, distance, count.down)
    }

    pub(super) fn skip_numbers(&mut self, mut count: Count, mut skipped: Value) -> Count {
        if let (Some(_), Some(bound)) = (&count.any, count.bound) {
            let (any, last) = (self.has_number(&count), self.last_position(&count, bound));
            let is_left = self.compare(CompareOp::Le, skipped, last);
            count.any = Some(state(self.and(any, is_left)));
        } else if let Some(all) = self.numbers(&count) {
            skipped = self.binary(BinaryOp::Min, skipped, all);
        }
        count.next = state(self.number_at(&count, skipped));
        count
    }

    /// At most so many of the numbers, if they have an end.
    pub(super) fn first_numbers(&mut self, mut count: Count, taken: Value) -> Count {
        let Some(bound) = count.bound else {
            return count;
        };
        let position = match (&count.any, self.numbers(&count)) {
            (None, Some(all)) => self.binary(BinaryOp::Min, taken, all),
            _ => {
                let (any, last) = (self.has_number(&count), self.last_position(&count, bound));
                let [zero, one] = [0_u64, 1].map(|number| self.b.constant(number));
                let some = self.compare(CompareOp::Ne, taken, zero);
                (count.any, count.closed) = (Some(state(self.and(any, some))), true);
                let taken = self.binary(BinaryOp::Max, taken, one);
                let wanted = self.binary(BinaryOp::Sub, taken, one);
                self.binary(BinaryOp::Min, wanted, last)
            }
        };
        count.bound = Some(self.number_at(&count, position));
        count
    }

    /// Every `step`th number of a counter that has no step yet.
    pub(super) fn spread_numbers(&mut self, mut count: Count, step: Value) -> Count {
        if count.bound.is_some() && count.any.is_none() {
            count.any = Some(state(self.has_number(&count)));
        }
        count.step = Some(step);
        count
    }

    /// The same numbers from the last to the first. Of those that never end, that is the first `length`.
    pub(super) fn reverse_numbers(&mut self, count: Count, length: Option<Value>) -> Count {
        let (first, any) = (self.get_state(&count.next), self.has_number(&count));
        let last = match (count.bound, length) {
            (Some(bound), _) if count.step.is_none() => self.last_bound(&count, bound),
            (Some(bound), _) => {
                let position = self.last_position(&count, bound);
                self.number_at(&count, position)
            }
            (None, length) => {
                let one = self.b.constant(1_u64);
                let position = self.binary(BinaryOp::Sub, length.unwrap_or(one), one);
                self.number_at(&count, position)
            }
        };
        Count {
            next: state(last),
            bound: count.bound.map(|_| first),
            closed: true,
            down: !count.down,
            any: count.bound.map(|_| state(any)),
            ..count
        }
    }

    /// The furthest number that the bound allows. If there are none, it means nothing.
    fn last_bound(&mut self, count: &Count, bound: Value) -> Value {
        let one = self.integer_like(bound, 1);
        match count.closed {
            true => bound,
            false => self.binary(BinaryOp::Sub, bound, one),
        }
    }

    /// The position of the last number, as a `u64`. If there are none, it means nothing.
    fn last_position(&mut self, count: &Count, bound: Value) -> Value {
        let (next, last) = (self.get_state(&count.next), self.last_bound(count, bound));
        let mut position = self.distance(next, last, count.down);
        if let Some(step) = count.step {
            let (span, step) = self.in_one_type(position, step);
            position = self.binary(BinaryOp::Div, span, step);
        }
        self.cast(position, Scalar::U64)
    }

    fn moved(&mut self, from: Value, distance: Value, down: bool) -> Value {
        let distance = self.cast(distance, self.scalar_of(from));
        match down {
            true => self.minus(from, distance),
            false => self.plus(from, distance),
        }
    }

    /// How far it is from one integer up or down to another, unsigned.
    fn distance(&mut self, from: Value, to: Value, down: bool) -> Value {
        let (low, high) = if down { (to, from) } else { (from, to) };
        let distance = self.minus(high, low);
        self.unsigned(distance)
    }

    fn larger(&mut self, x: Value, y: Value) -> Value {
        match self.is_number(x, 0) && self.scalar_of(x).is_unsigned() {
            true => y,
            false => self.binary(BinaryOp::Max, x, y),
        }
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
