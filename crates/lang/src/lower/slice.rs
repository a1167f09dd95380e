//! Sub-slices, and the built-in methods of slices and arrays.

use std::rc::Rc;

use lanework_ir::{Access, BinaryOp, CauseData, CompareOp, Op, Piece, Scalar, Style, Value};

use super::builtin::{Call, Class, Family};
use super::iterate::Unroll;
use super::memory::{Span, Window};
use super::storage::SMALL_ARRAY;
use super::value::{Place, Range, Val};
use super::{Flow, Lowering, Stop};

#[rustfmt::skip]
pub(super) const FAMILY: Family = Family {
    names: &[
        "len", "is_empty", "as_slice", "as_mut_slice", "get", "get_mut", "first", "first_mut", "last", "last_mut",
        "split_at", "split_at_mut", "split_first", "split_first_mut", "split_last", "split_last_mut", "swap", "fill",
        "copy_from_slice", "reverse", "contains", "map", "array::from_fn",
    ],
    changing: &[
        "as_mut_slice", "get_mut", "first_mut", "last_mut", "split_at_mut", "split_first_mut", "split_last_mut", "swap",
        "fill", "copy_from_slice", "reverse",
    ],
    lower: |this, call| match this.peek(&call.receiver) {
        _ if call.name == "array::from_fn" => this.array_from_fn(call).map(Some),
        Class::Array | Class::Memory if !super::view::is_view(call) => this.slice_method(call).map(Some),
        _ => Ok(None),
    },
};

/// A range of indices.
pub(super) struct Cut {
    pub(super) start: Value,
    pub(super) length: Value,
    /// Whether it is in order, and ends within what is cut.
    fits: Value,
    /// For the message of a fault: its ends as written, and the length of what is cut.
    shown: [Value; 3],
    closed: bool,
}

impl Lowering<'_> {
    /// `place[range]`
    pub(super) fn sub_slice(&mut self, place: Place, range: &Range, access: Access) -> Flow<Place> {
        let place = self.checked(place, access);
        let length = self.length(&place)?;
        let cut = self.checked_cut(range, length)?;
        self.part_of(place, cut.start, cut.length)
    }

    /// A range of the indices below a length. It is a fault unless it fits.
    pub(super) fn checked_cut(&mut self, range: &Range, length: Value) -> Flow<Cut> {
        let cut = self.cut(range, length);
        let dots = if cut.closed { "..=" } else { ".." };
        self.expect(
            cut.fits,
            &["the range ", dots, " is out of bounds for the length "],
            &cut.shown,
        )?;
        Ok(cut)
    }

    fn cut(&mut self, range: &Range, all: Value) -> Cut {
        let [zero, one] = [0_u64, 1].map(|number| self.b.constant(number));
        let (start, written) = (range.start.unwrap_or(zero), range.end.unwrap_or(all));
        let (end, mut fits) = match range.end {
            None => (all, self.b.constant(true)),
            Some(last) if range.closed => {
                (self.plus(last, one), self.compare(CompareOp::Lt, last, all))
            }
            Some(end) => (end, self.compare(CompareOp::Le, end, all)),
        };
        if !self.is_number(start, 0) {
            let is_ordered = self.compare(CompareOp::Le, start, end);
            fits = self.and(fits, is_ordered);
        }
        let (length, shown) = (self.minus(end, start), [start, written, all]);
        Cut {
            start,
            length,
            fits,
            shown,
            closed: range.closed,
        }
    }

    /// Faults unless a condition holds, with a message of texts that each come before a length or an index.
    fn expect(&mut self, holds: Value, texts: &[&str], values: &[Value]) -> Flow<()> {
        if self.truth(holds) != Some(true) {
            let pieces = |&text: &&str| {
                [
                    Piece::Text(text.into()),
                    Piece::Value(Scalar::U64, Style::default()),
                ]
            };
            let format = texts.iter().flat_map(pieces).collect();
            let cause = self.b.cause(CauseData::Formatted(format));
            self.b
                .statement(Op::Assert(cause), &[&[holds], values].concat());
        }
        match self.truth(holds) {
            Some(false) => Err(Stop::Unreachable),
            _ => Ok(()),
        }
    }

    /// Some elements that are in bounds, of an array or a slice whose indices are checked.
    pub(super) fn part_of(&mut self, place: Place, start: Value, length: Value) -> Flow<Place> {
        let [first, count] =
            [start, length].map(|value| self.constant(value).map(|known| known.bits() as usize));
        let known = first
            .zip(count)
            .map(|(first, count)| first..first.saturating_add(count));
        match (&place, known) {
            (Place::Array(at, elements), Some(known)) if known.end <= elements.len() => {
                Ok(Place::Array(*at, elements[known].into()))
            }
            (Place::Fixed(array), Some(known))
                if let Some(part) = array.parts().and_then(|all| all.get(known.clone())) =>
            {
                Ok(Place::fixed(Val::Array(part.to_vec())))
            }
            _ => self.window_of(place, start, length),
        }
    }

    /// [`Lowering::part_of`] in memory, where its ends can vary.
    pub(super) fn window_of(&mut self, place: Place, start: Value, length: Value) -> Flow<Place> {
        let mut part = match place {
            Place::Memory(part) => part,
            Place::Fixed(array) => self.spill(&array)?,
            Place::Choice(choice) => {
                let mut each = |this: &mut Self, option: &Place| {
                    this.window_of(option.clone(), start, length).map(Val::Ref)
                };
                return self
                    .in_each(&choice, &mut each)
                    .and_then(|part| self.behind(part));
            }
            // Any place will do for now: the kernel is lowered again, with the array in memory.
            Place::Array(at, _)
                if self.plan.addressed.insert(at) || self.plan.len() > self.planned =>
            {
                return Ok(place);
            }
            _ => return Err(self.not_for_memory()),
        };
        let span = Span {
            along: 0,
            length,
            step: None,
            number: None,
        };
        let first = part
            .window
            .map_or(start, |window| self.plus(window.starts[0], start));
        part.window = Some(Window {
            starts: [first].into_iter().collect(),
            spans: vec![span],
        });
        Ok(Place::Memory(part))
    }

    /// What a value is, or refers to.
    pub(super) fn behind(&mut self, value: Val) -> Flow<Place> {
        self.behind_references(Place::fixed(value))
    }

    /// How to loop over some arrays or slices: one that is short and in registers can stay there.
    pub(super) fn unroll_for(&self, places: &[&Place]) -> Unroll {
        match places.iter().any(|place| is_in_registers(place)) {
            true => Unroll::IfShort,
            false => Unroll::Never,
        }
    }

    fn slice_method(&mut self, call: &Call) -> Flow<Val> {
        let access = super::builtin::access_of(call.name);
        let place = self.checked(call.receiver.clone(), access);
        if call.name == "map" {
            return self.map_array(&place, call);
        }
        let (length, arguments) = (self.length(&place)?, self.arguments(call)?);
        let [zero, one] = [0_u64, 1].map(|number| self.b.constant(number));
        let element = |this: &mut Self, index| {
            this.element_within(place.clone(), index, access)
                .map(Val::Ref)
        };
        let part = |this: &mut Self, start, length| {
            this.part_of(place.clone(), start, length).map(Val::Ref)
        };
        // Nothing is touched on the way to a place in memory, so that needs no branch.
        let maybe = |this: &mut Self, holds, make: &dyn Fn(&mut Self) -> Flow<Val>| match &place {
            Place::Memory(_) => make(this).map(|found| this.option(holds, found)),
            _ => this.some_if(holds, make),
        };
        match (call.name.trim_end_matches("_mut"), &arguments[..]) {
            ("len", []) => Ok(Val::Scalar(length)),
            ("is_empty", []) => Ok(Val::Scalar(self.compare(CompareOp::Eq, length, zero))),
            ("as_slice" | "as_mut_slice", []) => Ok(Val::Ref(place)),
            ("get", [Val::Range(range)]) => {
                let cut = self.cut(range, length);
                maybe(self, cut.fits, &|this| part(this, cut.start, cut.length))
            }
            ("get", &[Val::Scalar(index)]) => {
                let is_within = self.compare(CompareOp::Lt, index, length);
                maybe(self, is_within, &|this| element(this, index))
            }
            (name @ ("first" | "last" | "split_first" | "split_last"), []) => {
                let has_any = self.compare(CompareOp::Lt, zero, length);
                maybe(self, has_any, &|this| {
                    let others = this.minus(length, one);
                    let (index, start) = if name.ends_with("first") {
                        (zero, one)
                    } else {
                        (others, zero)
                    };
                    match name.starts_with("split") {
                        true => Ok(Val::Record(vec![
                            element(this, index)?,
                            part(this, start, others)?,
                        ])),
                        false => element(this, index),
                    }
                })
            }
            ("split_at", &[Val::Scalar(middle)]) => {
                let fits = self.compare(CompareOp::Le, middle, length);
                self.expect(
                    fits,
                    &["the middle ", " is out of bounds for the length "],
                    &[middle, length],
                )?;
                let rest = self.minus(length, middle);
                Ok(Val::Record(vec![
                    part(self, zero, middle)?,
                    part(self, middle, rest)?,
                ]))
            }
            ("contains", [wanted]) => {
                let wanted = self.without_references(wanted.clone())?;
                let equals = |this: &mut Self, item| {
                    this.compare_values(CompareOp::Eq, item, wanted.clone())
                };
                self.any_item(Val::Ref(place), &equals).map(Val::Scalar)
            }
            (name, arguments) => self
                .change_slice(name, &place, length, arguments)
                .map(|()| Val::UNIT),
        }
    }

    fn change_slice(
        &mut self,
        name: &str,
        place: &Place,
        length: Value,
        arguments: &[Val],
    ) -> Flow<()> {
        let unroll = self.unroll_for(&[place]);
        let element =
            |this: &mut Self, index| this.element_within(place.clone(), index, Access::Write);
        match (name, arguments) {
            ("swap", &[Val::Scalar(one), Val::Scalar(other)]) => {
                let mut checked = |index| {
                    let element = self.element(place.clone(), index, Access::Write)?;
                    Ok(self.checked(element, Access::Write))
                };
                let (one, other) = (checked(one)?, checked(other)?);
                self.swap_places(&one, &other)
            }
            ("fill", [value]) => {
                self.expect_cloneable(value)?;
                self.for_each_index(length, unroll, &mut |this, index| {
                    element(this, index).and_then(|place| this.store(&place, value.clone()))
                })
            }
            ("copy_from_slice", [source]) => {
                let source = self.behind(source.clone())?;
                let given = self.length(&source)?;
                let fits = self.compare(CompareOp::Eq, given, length);
                self.expect(
                    fits,
                    &["a slice of length ", " is copied to one of length "],
                    &[given, length],
                )?;
                // Either length will do, and a constant one may be unrolled.
                let zero = self.b.constant(0_u64);
                let to = match (self.constant(length), self.constant(given)) {
                    (None, Some(_)) => self.part_of(place.clone(), zero, given)?,
                    _ => place.clone(),
                };
                self.copy_elements(&to, &source)
            }
            ("reverse", []) => {
                let one = self.b.constant(1_u64);
                let half = self.binary(BinaryOp::Shr, length, one);
                self.for_each_index(half, unroll, &mut |this, index| {
                    let after = this.plus(index, one);
                    let mirrored = this.minus(length, after);
                    let (front, back) = (element(this, index)?, element(this, mirrored)?);
                    this.swap_places(&front, &back)
                })
            }
            _ => Err(self.unsupported(&format!("`{name}` with these arguments"))),
        }
    }

    fn swap_places(&mut self, one: &Place, other: &Place) -> Flow<()> {
        let (first, second) = (self.load(one)?, self.load(other)?);
        self.store(one, second)?;
        self.store(other, first)
    }

    /// `Some` of a value that is made only if a condition holds.
    pub(super) fn some_if(
        &mut self,
        holds: Value,
        make: impl FnOnce(&mut Self) -> Flow<Val>,
    ) -> Flow<Val> {
        let some = |this: &mut Self| make(this).map(|value| this.some(value));
        let value = self.branch(holds, some, |this| Ok(this.none()))?;
        // The condition itself is the tag, so that the optimizer knows it where the value is taken out.
        Ok(match &value {
            Val::Enum(option) if let Some(Val::Record(fields)) = &option.payloads[1] => {
                self.option(holds, fields[0].clone())
            }
            _ => value,
        })
    }

    fn map_array(&mut self, place: &Place, call: &Call) -> Flow<Val> {
        let array = Place::fixed(self.load(place)?);
        let function = self.arguments(call)?.remove(0);
        let function = self.callable(function)?;
        self.make_array(result_length(call), &mut |this, index| {
            let element = this.element_within(array.clone(), index, Access::Read)?;
            let element = this.load(&element)?;
            this.apply(&function, vec![element])
        })
    }

    fn array_from_fn(&mut self, call: &Call) -> Flow<Val> {
        let function = self.callable(Val::Ref(call.receiver.clone()))?;
        self.make_array(result_length(call), &mut |this, index| {
            this.apply(&function, vec![Val::Scalar(index)])
        })
    }

    /// Compares two slices or long arrays in a loop. Other values are left to the caller.
    pub(super) fn compare_slices(
        &mut self,
        op: CompareOp,
        x: &Val,
        y: &Val,
        derived: Option<&str>,
    ) -> Flow<Option<Value>> {
        let (x, y) = (self.behind(x.clone())?, self.behind(y.clone())?);
        if ![&x, &y]
            .iter()
            .all(|side| matches!(self.peek(side), Class::Array | Class::Memory))
        {
            return Ok(None);
        }
        let is_one_array =
            |side: &Place| is_in_registers(side) && !matches!(side, Place::Choice(_));
        if is_one_array(&x) && is_one_array(&y) {
            return Ok(None);
        }
        let lengths = [self.length(&x)?, self.length(&y)?];
        if lengths.iter().all(|&length| {
            self.constant(length)
                .is_some_and(|length| length.bits() <= SMALL_ARRAY as u64)
        }) {
            return Ok(None);
        }
        let by_length = self.compare(op, lengths[0], lengths[1]);
        let result = self.variable("order", by_length);
        let pairs = self.pairs_of(Val::Ref(x), Val::Ref(y))?;
        self.any_item(pairs, &|this, pair| {
            let [x, y] =
                [0, 1].map(|side| pair.parts().map_or(Val::UNIT, |pair| pair[side].clone()));
            let differs = this.compare_parts(CompareOp::Ne, x.clone(), y.clone(), derived)?;
            let decided = match op {
                CompareOp::Eq | CompareOp::Ne => this.b.constant(op == CompareOp::Ne),
                _ => this.compare_parts(op, x, y, derived)?,
            };
            let outcome = this.select(differs, decided, by_length);
            this.b.set(result, outcome);
            Ok(differs)
        })?;
        Ok(Some(self.b.get(result)))
    }

    /// Whether a slice has the length for `count` patterns, which may have a `..` among them.
    pub(super) fn fits_patterns(
        &mut self,
        place: &Place,
        count: usize,
        has_rest: bool,
    ) -> Flow<Value> {
        let (length, count) = (self.length(place)?, self.b.constant(count));
        Ok(self.compare(
            if has_rest {
                CompareOp::Le
            } else {
                CompareOp::Eq
            },
            count,
            length,
        ))
    }

    /// The elements that `count` patterns stand for in a slice that fits them, with a `..` before the pattern `rest`.
    pub(super) fn matched_elements(
        &mut self,
        place: &Place,
        count: usize,
        rest: Option<usize>,
    ) -> Flow<Vec<Place>> {
        let length = self.length(place)?;
        let element = |position: usize| {
            let index = match rest {
                Some(rest) if position >= rest => {
                    let after = self.b.constant(count - position);
                    self.minus(length, after)
                }
                _ => self.b.constant(position),
            };
            self.element_within(place.clone(), index, Access::Read)
        };
        (0..count).map(element).collect()
    }
}

/// Whether an array has a scalar of the IR for each of its own.
pub(super) fn is_in_registers(place: &Place) -> bool {
    match place {
        Place::Array(..) => true,
        Place::Fixed(array) => matches!(Rc::as_ref(array), Val::Array(_)),
        Place::Choice(choice) => choice.options.iter().any(is_in_registers),
        _ => false,
    }
}

fn result_length(call: &Call) -> u64 {
    call.result_length().expect("the result is an array") as u64
}
