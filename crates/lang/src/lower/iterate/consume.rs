//! The methods that run iterators.

use lanework_ir::{Access, BinaryOp, CompareOp, Local, Scalar, UnaryOp, Value};

use super::Unroll;
use super::chain::{Held, Iter, State};
use crate::lower::builtin::{Call, Class, Family};
use crate::lower::value::{Place, Range, Val};
use crate::lower::{Flow, Lowering, Stop};

#[rustfmt::skip]
pub(in crate::lower) const FAMILY: Family = Family {
    names: &[
        "next", "nth", "len", "count", "last", "sum", "product", "fold", "reduce", "for_each", "min", "max", "min_by",
        "max_by", "min_by_key", "max_by_key", "any", "all", "find", "find_map", "position", "contains", "is_empty",
    ],
    // A temporary need not be kept, and so its constants stay known.
    changing: &[],
    lower: |this, call| match this.peek(&call.receiver) {
        Class::Iterator => this.consume(call),
        _ => Ok(None),
    },
};

/// An iterator that is being consumed.
struct Run {
    iter: Iter,
    unroll: Unroll,
}

/// Gives what a search finds in an item, as an `Option`.
type Probe<'a, L> = &'a mut dyn FnMut(&mut L, Val) -> Flow<Val>;

impl Lowering<'_> {
    /// Whether an item of a value passes a test. No item after that one is tried.
    pub(in crate::lower) fn any_item(
        &mut self,
        source: Val,
        test: &dyn Fn(&mut Self, Val) -> Flow<Value>,
    ) -> Flow<Value> {
        let iter = self.iterator(source)?;
        let unroll = iter.unroll();
        self.any(&mut Run { iter, unroll }, test)
    }

    fn consume(&mut self, call: &Call) -> Flow<Option<Val>> {
        let value = self.load(&call.receiver)?;
        let arguments = self.arguments(call)?.into_iter();
        let arguments = arguments
            .map(|argument| self.ready(argument))
            .collect::<Flow<Vec<_>>>()?;
        match (call.name, &value, &arguments[..]) {
            ("contains", Val::Range(range), [wanted]) => {
                let wanted = self.scalar(wanted.clone())?;
                return Ok(Some(Val::Scalar(self.range_test(range, Some(wanted)))));
            }
            ("is_empty", Val::Range(range), []) => {
                let has_any = self.range_test(range, None);
                return Ok(Some(Val::Scalar(self.unary(UnaryOp::Not, has_any))));
            }
            ("contains" | "is_empty", ..) => return Ok(None),
            _ => {}
        }
        let iter = self.iterator(value.clone())?;
        if call.name == "len" {
            return Ok(self.items_left(&iter).map(Val::Scalar));
        }
        let is_kept = !matches!(call.receiver, Place::Fixed(_));
        let unroll = if is_kept {
            Unroll::Never
        } else {
            iter.unroll()
        };
        let mut run = Run { iter, unroll };
        let result = self.terminal(&mut run, call, &arguments)?;
        if is_kept {
            self.finish(&mut run.iter);
            let rest = self.rest_of(&value, run.iter);
            self.store(&call.receiver, rest)?;
        }
        Ok(Some(result))
    }

    /// What is left of a range or an iterator, in the form that it had.
    fn rest_of(&mut self, before: &Val, iter: Iter) -> Val {
        let (Val::Range(range), Iter::Count(count)) = (before, &iter) else {
            return Val::Iter(Box::new(iter));
        };
        let (mut start, mut end) = (self.get_state(&count.next), range.end);
        if let (Some(any), Some(last)) = (&count.any, end) {
            // The start may have wrapped.
            let (any, [zero, one]) = (
                self.get_state(any),
                [0, 1].map(|number| self.integer_like(start, number)),
            );
            (start, end) = (
                self.select(any, start, one),
                Some(self.select(any, last, zero)),
            );
        }
        Val::Range(Box::new(Range {
            start: Some(start),
            end,
            closed: range.closed,
        }))
    }

    fn terminal(&mut self, run: &mut Run, call: &Call, arguments: &[Val]) -> Flow<Val> {
        let test = |this: &mut Self, item| {
            this.invoke(&arguments[0], vec![item])
                .and_then(|passes| this.scalar(passes))
        };
        let [zero, one] = [0_u64, 1].map(|number| self.b.constant(number));
        match (call.name, arguments) {
            ("next", []) => self.next(run),
            ("nth", &[Val::Scalar(count)]) => {
                if run.iter.is_plain() {
                    run.iter = self.skip(run.iter.clone(), count);
                    return self.next(run);
                }
                let position = self.variable("position", zero);
                self.search(run, &mut |this, item| {
                    let position = this.increment(position, one);
                    let is_it = this.compare(CompareOp::Eq, position, count);
                    Ok(this.option(is_it, item))
                })
            }
            ("count", []) => {
                if let Some(count) = run
                    .iter
                    .is_plain()
                    .then(|| self.items_left(&run.iter))
                    .flatten()
                {
                    run.iter = self.skip(run.iter.clone(), count);
                    return Ok(Val::Scalar(count));
                }
                self.fold(run, Val::Scalar(zero), &mut |this, count, _| {
                    this.scalar(count)
                        .map(|count| Val::Scalar(this.plus(count, one)))
                })
            }
            ("sum" | "product", []) => self.total(run, call),
            ("fold", [first, function]) => {
                self.fold(run, first.clone(), &mut |this, so_far, item| {
                    this.invoke(function, vec![so_far, item])
                })
            }
            ("for_each", [function]) => {
                self.drain(&mut run.iter, run.unroll, None, &mut |this, item| {
                    this.invoke(function, vec![item])
                })
            }
            ("last", []) => self.reduce(run, &|_, item| Ok(item), &|_, _, item| Ok(item)),
            ("reduce", [function]) => {
                self.reduce(run, &|_, item| Ok(item), &|this, so_far, item| {
                    this.invoke(function, vec![so_far, item])
                })
            }
            ("any", [_]) => self.any(run, &test).map(Val::Scalar),
            ("all", [_]) => {
                let fails = self.any(run, &|this, item| {
                    test(this, item).map(|passes| this.unary(UnaryOp::Not, passes))
                })?;
                Ok(Val::Scalar(self.unary(UnaryOp::Not, fails)))
            }
            ("find", [test]) => self.search(run, &mut |this, item| {
                this.passes(test, &item)
                    .map(|is_it| this.option(is_it, item))
            }),
            ("find_map", [function]) => {
                self.search(run, &mut |this, item| this.invoke(function, vec![item]))
            }
            ("position", [_]) => {
                let position = self.variable("position", zero);
                self.search(run, &mut |this, item| {
                    let (position, is_it) = (this.increment(position, one), test(this, item)?);
                    Ok(this.option(is_it, Val::Scalar(position)))
                })
            }
            (name, _) => self.extreme(run, name, arguments.first()),
        }
    }

    fn next(&mut self, run: &mut Run) -> Flow<Val> {
        if !run.iter.is_dense() {
            return self.search(run, &mut |this, item| Ok(this.some(item)));
        }
        self.start(&mut run.iter, &[]);
        let (has_step, item) = (self.has_step(&run.iter), self.site("item").late());
        self.some_if(has_step, |this| {
            this.step(&run.iter, &mut |this, value| {
                this.store(&item, value).map(|()| Val::UNIT)
            })?;
            this.load(&item)
        })
    }

    fn any(&mut self, run: &mut Run, test: &dyn Fn(&mut Self, Val) -> Flow<Value>) -> Flow<Value> {
        let found = self.flag();
        self.drain(&mut run.iter, run.unroll, Some(found), &mut |this, item| {
            let passes = test(this, item)?;
            this.b.set(found, passes);
            Ok(Val::UNIT)
        })?;
        Ok(self.b.get(found))
    }

    /// The first `Some` that a probe gives.
    fn search(&mut self, run: &mut Run, probe: Probe<Self>) -> Flow<Val> {
        let (found, kept) = (self.flag(), self.site("found").late());
        self.drain(&mut run.iter, run.unroll, Some(found), &mut |this, item| {
            let option = probe(this, item)?;
            this.if_some(option, &mut |this, value| this.keep(found, &kept, value))
        })?;
        let found = self.b.get(found);
        self.some_if(found, |this| this.load(&kept))
    }

    fn fold(
        &mut self,
        run: &mut Run,
        first: Val,
        next: &mut dyn FnMut(&mut Self, Val, Val) -> Flow<Val>,
    ) -> Flow<Val> {
        let so_far = self.hold(first, "an accumulator", Access::Write)?;
        self.drain(&mut run.iter, run.unroll, None, &mut |this, item| {
            let before = this.load(&so_far)?;
            let after = next(this, before, item)?;
            this.store(&so_far, after).map(|()| Val::UNIT)
        })?;
        self.load(&so_far)
    }

    /// A fold that starts from the first item, if there is one. Each item is prepared first.
    fn reduce(
        &mut self,
        run: &mut Run,
        prepare: &dyn Fn(&mut Self, Val) -> Flow<Val>,
        next: &dyn Fn(&mut Self, Val, Val) -> Flow<Val>,
    ) -> Flow<Val> {
        let (found, so_far) = (self.flag(), self.site("an accumulator").late());
        self.drain(&mut run.iter, run.unroll, None, &mut |this, item| {
            let (item, has_begun) = (prepare(this, item)?, this.b.get(found));
            let is_first = this.unary(UnaryOp::Not, has_begun);
            let first = |this: &mut Self| this.store(&so_far, item.clone()).map(|()| Val::UNIT);
            this.branch(is_first, first, |this| {
                let before = this.load(&so_far)?;
                let after = next(this, before, item.clone())?;
                this.store(&so_far, after).map(|()| Val::UNIT)
            })?;
            this.raise(&State::new(Held::Local(found)))
        })?;
        let found = self.b.get(found);
        self.some_if(found, |this| this.load(&so_far))
    }

    /// `sum` and `product`.
    fn total(&mut self, run: &mut Run, call: &Call) -> Flow<Val> {
        let not_numbers = |this: &Self| {
            this.refuse(
                &format!("this `{}` is not of numbers", call.name),
                "use `fold`",
            )
        };
        let scalar = call.result_scalar().ok_or_else(|| not_numbers(self))?;
        // A sum of floats starts at −0, as Rust's does.
        let (op, first) = match call.name {
            "sum" if scalar.is_float() => {
                (BinaryOp::Add, self.b.bits(scalar, 1 << (scalar.bits() - 1)))
            }
            "sum" => (BinaryOp::Add, self.b.bits(scalar, 0)),
            _ => (BinaryOp::Mul, self.b.bits(Scalar::U32, 1)),
        };
        let first = self.cast(first, scalar);
        self.fold(run, Val::Scalar(first), &mut |this, so_far, item| match (
            so_far,
            this.without_references(item)?,
        ) {
            (Val::Scalar(x), Val::Scalar(y)) if this.scalar_of(y) == scalar => {
                Ok(Val::Scalar(this.binary(op, x, y)))
            }
            _ => Err(not_numbers(this)),
        })
    }

    /// `min`, `max` and their kin. Of equal items the first is the least, and the last the greatest.
    fn extreme(&mut self, run: &mut Run, name: &str, function: Option<&Val>) -> Flow<Val> {
        let (key, order) = match name.ends_with("_key") {
            true => (function, None),
            false => (None, function),
        };
        let borrowed = |value: &Val| Val::Ref(Place::fixed(value.clone()));
        let with_key = |this: &mut Self, item: Val| {
            let key = key
                .map(|key| this.invoke(key, vec![borrowed(&item)]))
                .transpose()?;
            Ok(Val::Record([item].into_iter().chain(key).collect()))
        };
        let best = self.reduce(run, &with_key, &|this, best, item| {
            let [x, y] = [&best, &item].map(|pair| {
                pair.parts()
                    .and_then(<[Val]>::last)
                    .cloned()
                    .unwrap_or(Val::UNIT)
            });
            let is_greater = match order {
                Some(order) => {
                    let order = this.invoke(order, vec![borrowed(&x), borrowed(&y)])?;
                    let tag = this.tag(&Place::fixed(order))?;
                    this.is_variant(tag, 2)
                }
                None => this.compare_parts(CompareOp::Gt, x, y, Some("Ord"))?,
            };
            let (if_greater, otherwise) = if name.starts_with("min") {
                (item, best)
            } else {
                (best, item)
            };
            this.branch(is_greater, |_| Ok(if_greater), |_| Ok(otherwise))
        })?;
        let best = Place::fixed(best);
        let tag = self.tag(&best)?;
        let is_some = self.is_variant(tag, 1);
        self.some_if(is_some, |this| {
            let some = this.payload(&best, 1)?.ok_or(Stop::Unreachable)?;
            let item = this
                .field(&some, "0", Access::Read)
                .and_then(|pair| this.field(&pair, "0", Access::Read))?;
            this.load(&item)
        })
    }

    /// Runs a body with what an `Option` holds, if anything.
    pub(super) fn if_some(&mut self, option: Val, body: Probe<Self>) -> Flow<Val> {
        let option = Place::fixed(option);
        let (tag, Some(some)) = (self.tag(&option)?, self.payload(&option, 1)?) else {
            return Ok(Val::UNIT);
        };
        let (is_some, value) = (
            self.is_variant(tag, 1),
            self.field(&some, "0", Access::Read)?,
        );
        self.branch(
            is_some,
            |this| this.load(&value).and_then(|value| body(this, value)),
            |_| Ok(Val::UNIT),
        )
    }

    /// Adds to a counter, and gives what it was.
    fn increment(&mut self, counter: Local, by: Value) -> Value {
        let before = self.b.get(counter);
        let after = self.plus(before, by);
        self.b.set(counter, after);
        before
    }
}
