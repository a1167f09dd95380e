//! Choosing between values as the kernel runs.
//!
//! Only scalars can pass through a branch. So two values are first brought to one form: an enum gains the payloads of
//! the other, and references to different places become references to a [`Choice`] of both.

use std::ops::Range;
use std::rc::Rc;

use lanework_ir::{CompareOp, Op, Region, Type, Value, Values};

use super::value::{Choice, Enum, Place, Val};
use super::{Flow, Lowering, Stop};

/// Lowers one of several cases.
type Case<'a, L, T> = &'a mut dyn FnMut(&mut L, T) -> Flow<Val>;

impl Lowering<'_> {
    /// Runs one of two arms, and gives its value.
    pub(super) fn branch(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Flow<Val>,
        otherwise: impl FnOnce(&mut Self) -> Flow<Val>,
    ) -> Flow<Val> {
        let (mut then, mut otherwise) = (Some(then), Some(otherwise));
        self.fork(condition, &mut |this, holds| match holds {
            true => then.take().map_or(Err(Stop::Unreachable), |arm| arm(this)),
            false => otherwise
                .take()
                .map_or(Err(Stop::Unreachable), |arm| arm(this)),
        })
    }

    /// Runs the case with an index below `count`, or the last. The branches form a balanced tree.
    pub(super) fn switch(
        &mut self,
        index: Value,
        count: usize,
        case: Case<Self, usize>,
    ) -> Flow<Val> {
        self.bisect(index, 0..count, case)
    }

    /// Does something with the place that a choice stands for.
    pub(super) fn in_each(
        &mut self,
        choice: &Choice,
        act: &mut dyn FnMut(&mut Self, &Place) -> Flow<Val>,
    ) -> Flow<Val> {
        let options = &choice.options;
        self.switch(choice.index, options.len(), &mut |this, index| {
            act(this, &options[index])
        })
    }

    fn bisect(&mut self, index: Value, cases: Range<usize>, case: Case<Self, usize>) -> Flow<Val> {
        let middle = match cases.len() {
            0 => return Err(Stop::Unreachable),
            1 => return case(self, cases.start),
            count => cases.start + count / 2,
        };
        let bound = self.integer_like(index, middle as i128);
        let is_low = self.compare(CompareOp::Lt, index, bound);
        self.fork(is_low, &mut |this, is_low| match is_low {
            true => this.bisect(index, cases.start..middle, case),
            false => this.bisect(index, middle..cases.end, case),
        })
    }

    fn fork(&mut self, condition: Value, arm: Case<Self, bool>) -> Flow<Val> {
        if let Some(holds) = self.truth(condition) {
            return arm(self, holds);
        }
        // The first region stays open while the second is built, since what it yields can depend on that.
        self.b.open(&[]);
        let mut first = refusal(self.nested(|this| arm(this, true)))?;
        self.b.open(&[]);
        let mut second = refusal(self.nested(|this| arm(this, false)))?;
        let unlike = match (&first, &second) {
            (Ok(first), Ok(second)) if !first.is_like(second) => {
                Some((first.clone(), second.clone()))
            }
            _ => None,
        };
        if let Some((first, other)) = &unlike {
            second = Ok(self.widened(other, first, 1)?);
        }
        let like = second.as_ref().or(first.as_ref()).ok().cloned();
        let types = self
            .b
            .types(&like.as_ref().map(Val::scalars).unwrap_or_default());
        let second_region = self.close_arm(&second, &types);
        if let Some((own, second)) = &unlike {
            first = Ok(self.widened(own, second, 0)?);
        }
        let regions = [self.close_arm(&first, &types), second_region];
        let results = self.b.inst(Op::If, &[condition], &types, &regions);
        like.map(|like| like.with_scalars(results))
            .ok_or(Stop::Unreachable)
    }

    pub(super) fn close_arm(&mut self, outcome: &Flow<Val>, types: &[Type]) -> Region {
        let yields = match outcome {
            Ok(value) => value.scalars(),
            Err(Stop::Jumped) => Values::new(),
            Err(_) => types.iter().map(|&ty| self.b.bits(ty, 0)).collect(),
        };
        self.b.close(&yields)
    }

    /// The value of the arm with the index `side`, in a form that the other arm's can take too.
    fn widened(&mut self, own: &Val, other: &Val, side: usize) -> Flow<Val> {
        if own.is_like(other) {
            return Ok(own.clone());
        }
        if let (Some(parts), Some(others)) = (own.parts(), other.parts())
            && own.is_built_like(other)
        {
            let parts = parts.iter().zip(others);
            let parts = parts.map(|(part, other)| self.widened(part, other, side));
            return Ok(own.with_parts(parts.collect::<Flow<_>>()?));
        }
        match (own, other) {
            (Val::Enum(own), Val::Enum(other)) => {
                let payloads = own
                    .payloads
                    .iter()
                    .zip(&other.payloads)
                    .map(|pair| match pair {
                        (Some(own), Some(other)) => self.widened(own, other, side).map(Some),
                        (None, Some(other)) => Ok(Some(self.zeroed(other))),
                        (own, None) => Ok(own.clone()),
                    });
                let payloads = payloads.collect::<Flow<_>>()?;
                Ok(Val::Enum(Rc::new(Enum { payloads, ..**own })))
            }
            (Val::Ref(own), Val::Ref(other)) => {
                let other = other.map(&mut |scalar| self.b.bits(self.b.ty(scalar), 0));
                let mut options = vec![own.clone(), other];
                options.rotate_left(side);
                Ok(Val::Ref(Place::choice(
                    self.b.constant(side as u32),
                    options,
                )))
            }
            (Val::Repeat(..) | Val::Large(_), _) | (_, Val::Repeat(..) | Val::Large(_)) => {
                let [own, other] = [own, other].map(|array| Val::Ref(Place::fixed(array.clone())));
                let either = self.widened(&own, &other, side)?;
                self.behind(either).map(Val::Large)
            }
            _ => Err(self.unlike()),
        }
    }

    /// A value like another, all of whose scalars are zero.
    fn zeroed(&mut self, like: &Val) -> Val {
        like.map(&mut |scalar| self.b.bits(self.b.ty(scalar), 0))
    }

    /// The refusal of two values that the kernel would have to choose between, and cannot.
    pub(super) fn unlike(&self) -> Stop {
        self.refuse(
            "the kernel would have to choose between different closures or iterators",
            "make the choice inside one closure, or around the code that uses them",
        )
    }
}

/// Separates a refusal, which ends the lowering, from the outcomes that end only a region.
pub(super) fn refusal<T>(outcome: Flow<T>) -> Flow<Flow<T>> {
    match outcome {
        Err(Stop::Refused(reason)) => Err(Stop::Refused(reason)),
        other => Ok(other),
    }
}
