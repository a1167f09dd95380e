//! `for` loops, and the running of iterators.
//!
//! A whole chain of adaptors becomes one loop, `while has_step { step }`. The counters are in the loop's condition as
//! if it were written by hand, and a step hands its item through the stages to the body, in Rust's order.

mod adapt;
mod chain;
mod consume;
mod count;

use std::collections::HashMap;

use lanework_ir::{Access, BinaryOp, CompareOp, Local, Scalar, UnaryOp, Value};

pub(super) use self::adapt::FAMILY as ADAPTORS;
pub(super) use self::chain::Iter;
use self::chain::{Held, Piece, Stage, State};
pub(super) use self::consume::FAMILY as CONSUMERS;
use super::value::{Place, Val};
use super::{Flow, Lowering};

/// The most copies that `#[unroll]` makes of a body, those by the loops around included.
const MAX_UNROLLED: u64 = 4096;

/// The most elements of an array in registers whose loop is unrolled unasked, so that it can stay there.
const SHORT_LOOP: u64 = 16;

/// The most copies of a body that short loops make together.
const SHORT_LOOPS: u64 = 64;

/// Lowers what is done with one item.
type Body<'a, L> = &'a mut dyn FnMut(&mut L, Val) -> Flow<Val>;

/// Whether a loop becomes a copy of its body for each step.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unroll {
    Always,
    /// If it is short, to keep an array in registers.
    IfShort,
    /// Only then is the iterator left where the loop stops.
    Never,
}

impl Lowering<'_> {
    pub(super) fn iterate(
        &mut self,
        source: Val,
        is_unrolled: bool,
        body: Body<Self>,
    ) -> Flow<Val> {
        let mut iter = self.iterator(source)?;
        let unroll = if is_unrolled {
            Unroll::Always
        } else {
            iter.unroll()
        };
        self.drain(&mut iter, unroll, None, body)
    }

    /// Runs a body for each number below a length.
    pub(super) fn for_each_index(
        &mut self,
        length: Value,
        unroll: Unroll,
        body: &mut dyn FnMut(&mut Self, Value) -> Flow<()>,
    ) -> Flow<()> {
        let mut iter = self.indices_below(length);
        let mut body = |this: &mut Self, index| {
            let index = this.scalar(index)?;
            body(this, index).map(|()| Val::UNIT)
        };
        self.drain(&mut iter, unroll, None, &mut body).map(drop)
    }

    /// Runs a body for each item, or until it has set the flag `stop`.
    fn drain(
        &mut self,
        iter: &mut Iter,
        unroll: Unroll,
        stop: Option<Local>,
        body: Body<Self>,
    ) -> Flow<Val> {
        if let Some(steps) = self.steps_to_unroll(iter, unroll)? {
            let around = self.copies;
            self.copies *= steps.max(1);
            let outcome = self.unrolled(iter.clone(), steps, stop, body);
            self.copies = around;
            return outcome;
        }
        self.start(iter, &[]);
        self.run(iter, stop, body)
    }

    fn run(&mut self, iter: &Iter, stop: Option<Local>, body: Body<Self>) -> Flow<Val> {
        self.repeat_while(
            |this| Ok(this.goes_on(iter, stop)),
            |this| this.step(iter, body),
        )
    }

    fn steps_to_unroll(&mut self, iter: &Iter, unroll: Unroll) -> Flow<Option<u64>> {
        // A reference that moves from round to round of a loop needs its targets in memory.
        if unroll == Unroll::Never || (unroll == Unroll::IfShort && !self.plan.moving.is_empty()) {
            return Ok(None);
        }
        let mut steps = None;
        for count in iter.counters() {
            let known = self.numbers(count).and_then(|all| self.constant(all));
            let any = self.has_number(count);
            let known = known.map(|all| match (all.bits(), self.truth(any)) {
                (0, Some(true)) => u64::MAX,
                (all, _) => all,
            });
            steps = steps.into_iter().chain(known).min();
        }
        let copies = steps.map(|steps| steps.saturating_mul(self.copies));
        match (unroll, copies) {
            (Unroll::Always, None) => Err(self.refuse(
                "the number of steps of this `#[unroll]` loop is not constant",
                "loop over an array, or over a range of constants, or remove `#[unroll]`",
            )),
            (Unroll::Always, Some(copies)) if copies > MAX_UNROLLED => Err(self.refuse(
                &format!("`#[unroll]` would make {copies} copies of this loop's body, but the limit is {MAX_UNROLLED}"),
                "unroll only a short inner loop",
            )),
            (Unroll::Always, _) => Ok(steps),
            _ => Ok(steps.filter(|&steps| steps <= SHORT_LOOP && copies <= Some(SHORT_LOOPS))),
        }
    }

    fn unrolled(
        &mut self,
        mut iter: Iter,
        steps: u64,
        stop: Option<Local>,
        body: Body<Self>,
    ) -> Flow<Val> {
        // The counters that are made of constants stay out of locals, and are set for each copy.
        let mut known = Vec::new();
        for (at, count) in iter.counters().into_iter().enumerate() {
            let scalars = Val::Iter(Box::new(Iter::Count(count.clone()))).scalars();
            if scalars
                .iter()
                .all(|&scalar| self.constant(scalar).is_some())
            {
                known.push((at, count.clone()));
            }
        }
        self.start(
            &mut iter,
            &known.iter().map(|&(at, _)| at).collect::<Vec<_>>(),
        );
        for step in 0..steps {
            let (step, yes) = (self.b.constant(step), self.b.constant(true));
            for (at, first) in &known {
                let count = iter.counters()[*at];
                count.next.set(Held::Value(self.number_at(first, step)));
                count.any.iter().for_each(|any| any.set(Held::Value(yes)));
            }
            let goes_on = self.goes_on(&iter, stop);
            self.branch(goes_on, |this| this.step(&iter, body), |_| Ok(Val::UNIT))?;
        }
        Ok(Val::UNIT)
    }

    /// Moves an iterator's state into locals, but for that of some of its counters. Those that count alike share one.
    fn start(&mut self, iter: &mut Iter, except: &[usize]) {
        let (mut kept, mut shared) = (Vec::new(), HashMap::new());
        for (at, count) in iter.counters().into_iter().enumerate() {
            let first = self.get_state(&count.next);
            if except.contains(&at) {
                kept.extend(
                    std::iter::once(&count.next)
                        .chain(&count.any)
                        .map(State::as_ptr),
                );
            } else if let (Some(first), None, false) =
                (self.constant(first), count.step, count.down)
            {
                let local = *shared
                    .entry(first)
                    .or_insert_with(|| self.move_to_local(&count.next));
                count.next.set(Held::Local(local));
            }
        }
        for piece in iter.pieces() {
            if let Piece::State(state) = piece
                && !kept.contains(&state.as_ptr())
            {
                self.move_to_local(state);
            }
        }
    }

    fn move_to_local(&mut self, state: &State) -> Local {
        let local = match state.get() {
            Held::Local(local) => local,
            Held::Value(value) => self.variable("next", value),
        };
        state.set(Held::Local(local));
        local
    }

    /// Takes an iterator's state back from its locals.
    fn finish(&mut self, iter: &mut Iter) {
        for piece in iter.pieces() {
            if let Piece::State(state) = piece {
                state.set(Held::Value(self.get_state(state)));
            }
        }
    }

    /// A new local with a first value.
    pub(super) fn variable(&mut self, name: &str, first: Value) -> Local {
        let local = self.b.local(name, self.scalar_of(first));
        self.b.set(local, first);
        local
    }

    fn goes_on(&mut self, iter: &Iter, stop: Option<Local>) -> Value {
        let has_step = self.has_step(iter);
        match stop {
            Some(stop) => self.unless(&State::new(Held::Local(stop)), has_step),
            None => has_step,
        }
    }

    fn has_step(&mut self, iter: &Iter) -> Value {
        match iter {
            Iter::Count(count) => self.has_number(count),
            Iter::Adapt(source, stage) => {
                let has_step = self.has_step(source);
                match stage {
                    Stage::Take(left) => {
                        let (_, is_left) = self.remaining(left);
                        self.and(has_step, is_left)
                    }
                    Stage::TakeWhile(_, failed) => self.unless(failed, has_step),
                    _ => has_step,
                }
            }
            Iter::Zip(first, second, _) if iter.is_dense() => {
                let (first, second) = (self.has_step(first), self.has_step(second));
                self.and(first, second)
            }
            Iter::Zip(first, _, ended) => {
                let first = self.has_step(first);
                self.unless(ended, first)
            }
        }
    }

    /// Takes a step that there is, and runs the body if that gives an item.
    fn step(&mut self, iter: &Iter, body: Body<Self>) -> Flow<Val> {
        // All are read before any moves, since some share a local.
        for count in iter.counters() {
            count.current.set(Some(self.get_state(&count.next)));
        }
        self.advance(iter, &mut |this, item| body(this, item).map(|_| Val::UNIT))
    }

    fn advance(&mut self, iter: &Iter, body: Body<Self>) -> Flow<Val> {
        match iter {
            Iter::Count(count) => {
                let number = self.take_number(count);
                body(self, Val::Scalar(number))
            }
            Iter::Adapt(source, stage) => {
                self.advance(source, &mut |this, item| this.stage(stage, item, body))
            }
            Iter::Zip(first, second, ended) => self.advance(first, &mut |this, left| {
                let mut pair =
                    |this: &mut Self, right| body(this, Val::Record(vec![left.clone(), right]));
                if iter.is_dense() {
                    return this.advance(second, &mut pair);
                }
                let end = |this: &mut Self| this.raise(ended);
                if second.is_dense() {
                    let has_step = this.has_step(second);
                    return this.branch(has_step, |this| this.step(second, &mut pair), end);
                }
                let (found, right) = (this.flag(), this.site("item").late());
                this.run(second, Some(found), &mut |this, item| {
                    this.keep(found, &right, item)
                })?;
                let found = this.b.get(found);
                this.branch(
                    found,
                    |this| this.load(&right).and_then(|right| pair(this, right)),
                    end,
                )
            }),
        }
    }

    fn stage(&mut self, stage: &Stage, item: Val, body: Body<Self>) -> Flow<Val> {
        let nothing = |_: &mut Self| Ok(Val::UNIT);
        let item = match stage {
            Stage::Element(of) => {
                let (of, index) = (self.behind(of.clone())?, self.scalar(item)?);
                Val::Ref(self.element_within(of, index, Access::Read)?)
            }
            &Stage::Piece {
                ref slice,
                stride,
                size,
                clipped,
            } => {
                let (slice, index) = (self.behind(slice.clone())?, self.scalar(item)?);
                let (start, mut length) = (self.times(index, stride), size);
                if clipped {
                    let all = self.length(&slice)?;
                    let rest = self.minus(all, start);
                    length = self.binary(BinaryOp::Min, size, rest);
                }
                Val::Ref(self.part_of(slice, start, length)?)
            }
            Stage::Copied | Stage::Cloned => {
                let Val::Ref(place) = item else {
                    return Err(self.unsupported("this adaptor"));
                };
                let item = self.load(&place)?;
                if matches!(stage, Stage::Cloned) {
                    self.expect_cloneable(&item)?;
                }
                item
            }
            Stage::Swapped => match item {
                Val::Record(pair) => Val::Record(pair.into_iter().rev().collect()),
                other => other,
            },
            Stage::Map(function) => self.invoke(function, vec![item])?,
            Stage::Filter(test) => {
                let passes = self.passes(test, &item)?;
                return self.branch(passes, |this| body(this, item), nothing);
            }
            Stage::FilterMap(function) => {
                let option = self.invoke(function, vec![item])?;
                return self.if_some(option, body);
            }
            Stage::Take(left) => {
                let (count, _) = self.remaining(left);
                self.count_down(left, count);
                item
            }
            Stage::Skip(left, gap) => {
                let (count, is_left) = self.remaining(left);
                let skip = |this: &mut Self| {
                    this.count_down(left, count);
                    Ok(Val::UNIT)
                };
                return self.branch(is_left, skip, |this| {
                    gap.iter().for_each(|&gap| this.set_state(left, gap));
                    body(this, item)
                });
            }
            Stage::TakeWhile(test, failed) => {
                let passes = self.passes(test, &item)?;
                return self.branch(passes, |this| body(this, item), |this| this.raise(failed));
            }
            Stage::SkipWhile(test, failed) => {
                let before = self.get_state(failed);
                self.branch(before, nothing, |this| {
                    let passes = this.passes(test, &item)?;
                    this.branch(passes, nothing, |this| this.raise(failed))
                })?;
                let after = self.get_state(failed);
                return self.branch(after, |this| body(this, item), nothing);
            }
        };
        body(self, item)
    }

    /// Calls a test with a reference to an item.
    fn passes(&mut self, test: &Val, item: &Val) -> Flow<Value> {
        let passes = self.invoke(test, vec![Val::Ref(Place::fixed(item.clone()))])?;
        self.scalar(passes)
    }

    /// A count, and whether it is above zero.
    fn remaining(&mut self, left: &State) -> (Value, Value) {
        let (count, zero) = (self.get_state(left), self.b.constant(0_u64));
        (count, self.compare(CompareOp::Lt, zero, count))
    }

    fn count_down(&mut self, left: &State, count: Value) {
        let one = self.b.constant(1_u64);
        let less = self.minus(count, one);
        self.set_state(left, less);
    }

    /// A new local that is `false`.
    fn flag(&mut self) -> Local {
        let no = self.b.bits(Scalar::Bool, 0);
        self.variable("found", no)
    }

    fn raise(&mut self, flag: &State) -> Flow<Val> {
        let yes = self.b.constant(true);
        self.set_state(flag, yes);
        Ok(Val::UNIT)
    }

    /// Stores an item, and sets the flag that says so.
    fn keep(&mut self, found: Local, place: &Place, item: Val) -> Flow<Val> {
        self.store(place, item)?;
        self.raise(&State::new(Held::Local(found)))
    }

    fn unless(&mut self, flag: &State, condition: Value) -> Value {
        let flag = self.get_state(flag);
        let clear = self.unary(UnaryOp::Not, flag);
        self.and(condition, clear)
    }
}
