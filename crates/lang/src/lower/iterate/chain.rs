//! What an iterator is while it is lowered: counters, and the stages that their numbers go through.

use std::cell::Cell;

use lanework_ir::{Local, Value};

use super::Unroll;
use crate::lower::slice::is_in_registers;
use crate::lower::value::{Place, Val};

/// An iterator. A *step* of one takes a number from its counters, and gives at most one item.
#[derive(Clone)]
pub(in crate::lower) enum Iter {
    Count(Count),
    Adapt(Box<Iter>, Stage),
    /// Pairs, until the flag says that the second has ended.
    Zip(Box<Iter>, Box<Iter>, State),
}

/// The integers from `next` towards `bound`.
#[derive(Clone)]
pub(in crate::lower) struct Count {
    pub(super) next: State,
    /// Without one they go on for ever.
    pub(super) bound: Option<Value>,
    /// Whether the bound itself can be among them. Those that go down always include it.
    pub(super) closed: bool,
    pub(super) down: bool,
    /// The distance between them as a `u64`, unless it is 1.
    pub(super) step: Option<Value>,
    /// Whether there are any, where `next` could wrap and so cannot tell.
    pub(super) any: Option<State>,
    /// What `next` was when the step that is being lowered began.
    pub(super) current: Cell<Option<Value>>,
}

#[derive(Clone)]
pub(in crate::lower) enum Stage {
    /// The element at the index, of a reference to a slice or an array.
    Element(Val),
    /// `size` elements of a slice from the index times `stride` on, or if `clipped` as many as there are.
    Piece {
        slice: Val,
        stride: Value,
        size: Value,
        clipped: bool,
    },
    Copied,
    Cloned,
    /// A pair the other way round.
    Swapped,
    Map(Val),
    Filter(Val),
    FilterMap(Val),
    /// So many more items.
    Take(State),
    /// Leaves out so many more items, and then as many as the value says after each that it gives.
    Skip(State, Option<Value>),
    /// The flag tells whether the test has failed.
    TakeWhile(Val, State),
    SkipWhile(Val, State),
}

/// A scalar that a step changes.
pub(super) type State = Cell<Held>;

#[derive(Clone, Copy)]
pub(in crate::lower) enum Held {
    Value(Value),
    /// While the iterator runs.
    Local(Local),
}

pub(super) fn state(value: Value) -> State {
    Cell::new(Held::Value(value))
}

/// One of the things that an iterator is made of.
pub(super) enum Piece<'a> {
    State(&'a mut State),
    Scalar(&'a mut Value),
    Val(&'a mut Val),
    /// Tells iterators of different structure apart.
    Mark(u8),
}

impl Iter {
    pub(super) fn then(self, stage: Stage) -> Self {
        Self::Adapt(Box::new(self), stage)
    }

    /// The iterator with each of its scalars replaced, in order.
    pub(in crate::lower) fn map(&self, replace: &mut dyn FnMut(Value) -> Value) -> Self {
        let mut new = self.clone();
        for piece in new.pieces() {
            match piece {
                Piece::State(state) => {
                    if let Held::Value(value) = state.get_mut() {
                        *value = replace(*value);
                    }
                }
                Piece::Scalar(value) => *value = replace(*value),
                Piece::Val(value) => *value = value.map(replace),
                Piece::Mark(_) => {}
            }
        }
        new
    }

    /// Whether two iterators differ only in their scalars.
    pub(in crate::lower) fn is_like(&self, other: &Self) -> bool {
        let (mut this, mut that) = (self.clone(), other.clone());
        let (these, those) = (this.pieces(), that.pieces());
        these.len() == those.len()
            && these.into_iter().zip(those).all(|pair| match pair {
                (Piece::State(_), Piece::State(_)) | (Piece::Scalar(_), Piece::Scalar(_)) => true,
                (Piece::Val(this), Piece::Val(that)) => this.is_like(that),
                (Piece::Mark(this), Piece::Mark(that)) => this == that,
                _ => false,
            })
    }

    pub(super) fn pieces(&mut self) -> Vec<Piece<'_>> {
        match self {
            Self::Count(count) => {
                let form = [
                    count.closed,
                    count.down,
                    count.bound.is_some(),
                    count.step.is_some(),
                ];
                let mut pieces: Vec<_> = form.map(|flag| Piece::Mark(flag.into())).into();
                pieces.push(Piece::State(&mut count.next));
                pieces.extend(
                    count
                        .bound
                        .iter_mut()
                        .chain(&mut count.step)
                        .map(Piece::Scalar),
                );
                pieces.extend(count.any.iter_mut().map(Piece::State));
                pieces
            }
            Self::Adapt(source, stage) => {
                source.pieces().into_iter().chain(stage.pieces()).collect()
            }
            Self::Zip(first, second, ended) => {
                let both = first.pieces().into_iter().chain(second.pieces());
                both.chain([Piece::Mark(0), Piece::State(ended)]).collect()
            }
        }
    }

    /// Whether a closure in it keeps its state in a place, which a clone would share.
    pub(in crate::lower) fn shares_state(&self) -> bool {
        !self.all_stages(&|stage| {
            let (Stage::Map(code)
            | Stage::Filter(code)
            | Stage::FilterMap(code)
            | Stage::TakeWhile(code, _)
            | Stage::SkipWhile(code, _)) = stage
            else {
                return true;
            };
            !matches!(code, Val::Ref(Place::Struct(..)))
        })
    }

    /// How a loop over it is unrolled unasked.
    pub(super) fn unroll(&self) -> Unroll {
        let needs_no_registers = |stage: &Stage| !matches!(stage, Stage::Element(Val::Ref(of)) | Stage::Piece { slice: Val::Ref(of), .. } if is_in_registers(of));
        if self.all_stages(&needs_no_registers) {
            Unroll::Never
        } else {
            Unroll::IfShort
        }
    }

    /// Whether each step gives an item.
    pub(super) fn is_dense(&self) -> bool {
        self.all_stages(&|stage| {
            stage.is_plain() || matches!(stage, Stage::Map(_) | Stage::Take(_))
        })
    }

    /// Whether each item comes from its numbers alone, so that those of the counters can be chosen freely.
    pub(super) fn is_plain(&self) -> bool {
        self.all_stages(&Stage::is_plain)
    }

    pub(super) fn all_stages(&self, test: &dyn Fn(&Stage) -> bool) -> bool {
        match self {
            Self::Count(_) => true,
            Self::Adapt(source, stage) => test(stage) && source.all_stages(test),
            Self::Zip(first, second, _) => first.all_stages(test) && second.all_stages(test),
        }
    }

    /// The counters that move at every step.
    pub(super) fn counters(&self) -> Vec<&Count> {
        match self {
            Self::Count(count) => vec![count],
            Self::Adapt(source, _) => source.counters(),
            Self::Zip(first, second, _) if self.is_dense() => {
                [first.counters(), second.counters()].concat()
            }
            Self::Zip(first, ..) => first.counters(),
        }
    }

    /// The iterator with each of its counters changed.
    pub(super) fn map_counters(self, change: &mut dyn FnMut(Count) -> Count) -> Self {
        match self {
            Self::Count(count) => Self::Count(change(count)),
            Self::Adapt(source, stage) => source.map_counters(change).then(stage),
            Self::Zip(first, second, ended) => {
                let first = Box::new(first.map_counters(change));
                Self::Zip(first, Box::new(second.map_counters(change)), ended)
            }
        }
    }
}

impl Stage {
    fn is_plain(&self) -> bool {
        matches!(
            self,
            Self::Element(_) | Self::Piece { .. } | Self::Copied | Self::Cloned | Self::Swapped
        )
    }

    fn pieces(&mut self) -> Vec<Piece<'_>> {
        use Piece::{Mark, Scalar, State, Val};
        match self {
            Self::Element(of) => vec![Mark(1), Val(of)],
            Self::Piece {
                slice,
                stride,
                size,
                clipped,
            } => {
                vec![
                    Mark(2),
                    Mark((*clipped).into()),
                    Val(slice),
                    Scalar(stride),
                    Scalar(size),
                ]
            }
            Self::Copied => vec![Mark(3)],
            Self::Cloned => vec![Mark(12)],
            Self::Swapped => vec![Mark(4)],
            Self::Map(function) => vec![Mark(5), Val(function)],
            Self::Filter(test) => vec![Mark(6), Val(test)],
            Self::FilterMap(function) => vec![Mark(7), Val(function)],
            Self::Take(left) => vec![Mark(8), State(left)],
            Self::Skip(left, gap) => [Mark(9), State(left)]
                .into_iter()
                .chain(gap.as_mut().map(Scalar))
                .collect(),
            Self::TakeWhile(test, failed) => vec![Mark(10), Val(test), State(failed)],
            Self::SkipWhile(test, failed) => vec![Mark(11), Val(test), State(failed)],
        }
    }
}
