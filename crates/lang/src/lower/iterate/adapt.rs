//! The methods that make iterators.
//!
//! Where no closure could tell, `skip`, `take`, `step_by` and `rev` only change the counters.

use lanework_ir::{Access, BinaryOp, CompareOp, Value};

use super::chain::{Iter, Stage, state};
use crate::lower::builtin::{Call, Class, Family, access_of};
use crate::lower::value::{Nominal, Place, Val};
use crate::lower::{Flow, Lowering};

#[rustfmt::skip]
pub(in crate::lower) const FAMILY: Family = Family {
    names: &[
        "iter", "iter_mut", "into_iter", "chunks", "chunks_mut", "chunks_exact", "chunks_exact_mut", "windows", "map",
        "filter", "filter_map", "copied", "cloned", "enumerate", "zip", "rev", "step_by", "take", "skip", "take_while",
        "skip_while",
    ],
    changing: &["iter_mut", "chunks_mut", "chunks_exact_mut"],
    lower: |this, call| {
        let iter = match this.peek(&call.receiver) {
            Class::Array | Class::Memory => this.slice_iterator(call)?,
            Class::Iterator => this.adapt(call)?,
            _ => None,
        };
        Ok(iter.map(|iter| Val::Iter(Box::new(iter))))
    },
};

impl Lowering<'_> {
    /// `value.into_iter()`
    pub(super) fn iterator(&mut self, value: Val) -> Flow<Iter> {
        let (place, borrows) = match value {
            Val::Iter(iter) => return Ok(*iter),
            Val::Range(range) if let Some(start) = range.start => {
                return Ok(Iter::Count(self.count(start, range.end, range.closed)));
            }
            Val::Ref(place) => (self.behind_references(place)?, true),
            other => (Place::fixed(other), false),
        };
        match self.peek(&place) {
            Class::Array | Class::Memory => {}
            Class::Iterator => return Err(self.borrowed_iterator()),
            _ => {
                let problem = "this is no range, array or slice, and no iterator over one";
                return Err(self.refuse(problem, "call its `next` in a `while let` loop"));
            }
        }
        let place = match &place {
            Place::Fixed(array) if !borrows => {
                self.hold(Val::clone(array), "an array", Access::Read)?
            }
            _ => place,
        };
        let length = self.length(&place)?;
        let elements = self
            .indices_below(length)
            .then(Stage::Element(Val::Ref(place)));
        Ok(if borrows {
            elements
        } else {
            elements.then(Stage::Copied)
        })
    }

    /// `first.into_iter().zip(second)`
    pub(in crate::lower) fn pairs_of(&mut self, first: Val, second: Val) -> Flow<Val> {
        let (first, second) = (self.iterator(first)?, self.iterator(second)?);
        Ok(Val::Iter(Box::new(self.zip(first, second))))
    }

    /// The number of items that are left, if that is known without running the iterator.
    pub(super) fn items_left(&mut self, iter: &Iter) -> Option<Value> {
        let least = |this: &mut Self, one: Option<Value>, other: Option<Value>| match (one, other) {
            (Some(one), Some(other)) => Some(this.binary(BinaryOp::Min, one, other)),
            _ => one.or(other),
        };
        match iter {
            Iter::Count(count) => self.numbers(count),
            Iter::Zip(first, second, _) => {
                let (first, second) = (self.items_left(first), self.items_left(second));
                least(self, first, second)
            }
            Iter::Adapt(source, Stage::Take(left)) => {
                let (all, left) = (self.items_left(source), self.get_state(left));
                least(self, all, Some(left))
            }
            Iter::Adapt(source, Stage::Skip(left, gap)) => {
                let (all, left) = (self.items_left(source)?, self.get_state(left));
                let (skipped, one) = (
                    self.binary(BinaryOp::Min, all, left),
                    self.b.constant(1_u64),
                );
                let (rest, step) = (self.minus(all, skipped), gap.map(|gap| self.plus(gap, one)));
                Some(step.map_or(rest, |step| self.pieces(rest, step)))
            }
            Iter::Adapt(source, _) => self.items_left(source),
        }
    }

    pub(super) fn skip(&mut self, iter: Iter, count: Value) -> Iter {
        match iter.is_plain() {
            true => iter.map_counters(&mut |counter| self.skip_numbers(counter, count)),
            false => iter.then(Stage::Skip(state(count), None)),
        }
    }

    /// A closure that can be called at each step: one with a state of its own gets a place for it.
    pub(super) fn ready(&mut self, function: Val) -> Flow<Val> {
        match &function {
            Val::Struct(Nominal::Closure(code), _) if code.has_state() => self
                .hold(function, "a closure", Access::Write)
                .map(Val::Ref),
            _ => Ok(function),
        }
    }

    pub(super) fn invoke(&mut self, function: &Val, arguments: Vec<Val>) -> Flow<Val> {
        let callable = self.callable(function.clone())?;
        self.apply(&callable, arguments)
    }

    pub(super) fn indices_below(&mut self, length: Value) -> Iter {
        let zero = self.b.constant(0_u64);
        Iter::Count(self.count(zero, Some(length), false))
    }

    fn borrowed_iterator(&self) -> crate::lower::Stop {
        self.refuse(
            "a borrowed iterator is looped over or adapted",
            "pass it by value, or call its `next` in a `while let` loop",
        )
    }

    fn slice_iterator(&mut self, call: &Call) -> Flow<Option<Iter>> {
        let name = call.name.trim_end_matches("_mut");
        if !matches!(
            name,
            "iter" | "into_iter" | "chunks" | "chunks_exact" | "windows"
        ) {
            return Ok(None);
        }
        let place = self.checked(call.receiver.clone(), access_of(call.name));
        let Some(size) = self.arguments(call)?.pop() else {
            let source = match call.result.starts_with("core::array::") {
                true => self.load(&place)?,
                false => Val::Ref(place),
            };
            return self.iterator(source).map(Some);
        };
        let (size, length, one) = (
            self.scalar(size)?,
            self.length(&place)?,
            self.b.constant(1_u64),
        );
        self.expect_positive(size, "size != 0");
        let (count, stride) = match name {
            "chunks" => (self.pieces(length, size), size),
            "chunks_exact" => (self.binary(BinaryOp::Div, length, size), size),
            _ => {
                let overlap = self.minus(size, one);
                let reach = self.binary(BinaryOp::Max, length, overlap);
                (self.minus(reach, overlap), one)
            }
        };
        let (slice, clipped) = (Val::Ref(place), name == "chunks");
        Ok(Some(self.indices_below(count).then(Stage::Piece {
            slice,
            stride,
            size,
            clipped,
        })))
    }

    fn adapt(&mut self, call: &Call) -> Flow<Option<Iter>> {
        if call.name.starts_with("iter")
            || call.name.starts_with("chunks")
            || call.name == "windows"
        {
            return Ok(None);
        }
        let source = call.result.split_once('<').map_or("", |(_, source)| source);
        if source.starts_with("&mut ") || call.result.starts_with("&mut ") {
            return Err(self.borrowed_iterator());
        }
        let iter = self.load(&call.receiver)?;
        let iter = self.iterator(iter)?;
        let argument = self
            .arguments(call)?
            .pop()
            .map(|argument| self.ready(argument))
            .transpose()?;
        let (no, zero) = (self.b.constant(false), self.b.constant(0_u64));
        Ok(Some(match (call.name, argument) {
            ("into_iter", None) => iter,
            ("copied", None) => iter.then(Stage::Copied),
            ("cloned", None) => iter.then(Stage::Cloned),
            ("enumerate", None) => {
                let numbers = Iter::Count(self.count(zero, None, false));
                self.zip(iter, numbers).then(Stage::Swapped)
            }
            ("rev", None) => self.reversed(iter)?,
            ("zip", Some(other)) => {
                let other = self.iterator(other)?;
                self.zip(iter, other)
            }
            ("map", Some(function)) => iter.then(Stage::Map(function)),
            ("filter", Some(test)) => iter.then(Stage::Filter(test)),
            ("filter_map", Some(function)) => iter.then(Stage::FilterMap(function)),
            ("take_while", Some(test)) => iter.then(Stage::TakeWhile(test, state(no))),
            ("skip_while", Some(test)) => iter.then(Stage::SkipWhile(test, state(no))),
            ("skip", Some(Val::Scalar(count))) => self.skip(iter, count),
            ("take", Some(Val::Scalar(count))) => self.take(iter, count),
            ("step_by", Some(Val::Scalar(step))) => self.step_by(iter, step),
            _ => return Err(self.unsupported("this adaptor")),
        }))
    }

    fn zip(&mut self, first: Iter, second: Iter) -> Iter {
        Iter::Zip(
            Box::new(first),
            Box::new(second),
            state(self.b.constant(false)),
        )
    }

    fn take(&mut self, iter: Iter, count: Value) -> Iter {
        match iter.is_plain()
            && iter
                .counters()
                .iter()
                .any(|counter| counter.bound.is_some())
        {
            true => iter.map_counters(&mut |counter| self.first_numbers(counter, count)),
            false => iter.then(Stage::Take(state(count))),
        }
    }

    fn step_by(&mut self, iter: Iter, step: Value) -> Iter {
        self.expect_positive(step, "step != 0");
        if iter.is_plain() && iter.counters().iter().all(|counter| counter.step.is_none()) {
            return iter.map_counters(&mut |counter| self.spread_numbers(counter, step));
        }
        let [zero, one] = [0_u64, 1].map(|number| self.b.constant(number));
        let gap = self.minus(step, one);
        iter.then(Stage::Skip(state(zero), Some(gap)))
    }

    fn reversed(&mut self, mut iter: Iter) -> Flow<Iter> {
        let keeps_ends = |stage: &Stage| !matches!(stage, Stage::Take(_) | Stage::Skip(..));
        let ends = iter
            .counters()
            .iter()
            .filter(|counter| counter.bound.is_some())
            .count();
        match iter {
            Iter::Adapt(source, stage) if keeps_ends(&stage) => {
                return Ok(self.reversed(*source)?.then(stage));
            }
            // Rust would run the closures on the items that lie beyond the new beginning.
            _ if !iter.all_stages(&keeps_ends) || (ends > 1 && !iter.is_plain()) => {
                return Err(self.refuse(
                    "`rev` follows a `skip`, `take`, `step_by` or `zip` of what a closure or another `step_by` gives",
                    "call `map` after them, and multiply the steps",
                ));
            }
            _ => {}
        }
        let length = matches!(iter, Iter::Zip(..))
            .then(|| self.items_left(&iter))
            .flatten();
        if let Some(length) = length.filter(|_| ends > 1) {
            iter = self.take(iter, length);
        }
        Ok(iter.map_counters(&mut |counter| self.reverse_numbers(counter, length)))
    }

    /// `range.contains(&value)`, or `range.is_empty()` without one.
    pub(super) fn range_test(
        &mut self,
        range: &crate::lower::value::Range,
        value: Option<Value>,
    ) -> Value {
        let below = if range.closed {
            CompareOp::Le
        } else {
            CompareOp::Lt
        };
        let tests = [
            (CompareOp::Le, range.start, value),
            (below, value.or(range.start), range.end),
        ];
        let tests = tests
            .into_iter()
            .filter_map(|(op, low, high)| Some(self.compare(op, low?, high?)))
            .collect();
        self.combine(BinaryOp::And, tests)
    }
}
