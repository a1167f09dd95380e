//! What reductions carry, and how they start and end.

use lanework_client::Element;
use lanework_lang::prelude::*;

use crate::monoid::{Monoid, Number};

/// A monoid on states, with a way in from an element and a way out to the result.
#[device]
pub(super) trait Reducer: Data + Copy + 'static {
    type Input: Data + Copy;
    type State: Data + Copy;
    type Output: Data + Copy;

    const KEEPS_ORDER: bool;

    fn empty(&self) -> Self::State;

    fn lift(&self, x: Self::Input, index: usize) -> Self::State;

    fn merge(&self, a: Self::State, b: Self::State) -> Self::State;

    /// `count` is the number of elements of the whole reduction.
    fn finish(&self, state: Self::State, count: usize) -> Self::Output;
}

#[derive(Clone, Copy, Data)]
pub(super) struct Plain<M>(pub(super) M);

#[device]
impl<M: Monoid> Reducer for Plain<M> {
    type Input = M::Value;
    type State = M::Value;
    type Output = M::Value;

    const KEEPS_ORDER: bool = !M::COMMUTES;

    fn empty(&self) -> M::Value {
        self.0.identity()
    }

    fn lift(&self, x: M::Value, _: usize) -> M::Value {
        x
    }

    fn merge(&self, a: M::Value, b: M::Value) -> M::Value {
        self.0.combine(a, b)
    }

    fn finish(&self, state: M::Value, _: usize) -> M::Value {
        state
    }
}

/// The first of two passes, which leaves states.
#[derive(Clone, Copy, Data)]
pub(super) struct Opening<R>(pub(super) R);

#[device]
impl<R: Reducer> Reducer for Opening<R> {
    type Input = R::Input;
    type State = R::State;
    type Output = R::State;

    const KEEPS_ORDER: bool = R::KEEPS_ORDER;

    fn empty(&self) -> R::State {
        self.0.empty()
    }

    fn lift(&self, x: R::Input, index: usize) -> R::State {
        self.0.lift(x, index)
    }

    fn merge(&self, a: R::State, b: R::State) -> R::State {
        self.0.merge(a, b)
    }

    fn finish(&self, state: R::State, _: usize) -> R::State {
        state
    }
}

/// The second, which takes them.
#[derive(Clone, Copy, Data)]
pub(super) struct Closing<R>(pub(super) R);

#[device]
impl<R: Reducer> Reducer for Closing<R> {
    type Input = R::State;
    type State = R::State;
    type Output = R::Output;

    const KEEPS_ORDER: bool = R::KEEPS_ORDER;

    fn empty(&self) -> R::State {
        self.0.empty()
    }

    fn lift(&self, x: R::State, _: usize) -> R::State {
        x
    }

    fn merge(&self, a: R::State, b: R::State) -> R::State {
        self.0.merge(a, b)
    }

    fn finish(&self, state: R::State, count: usize) -> R::Output {
        self.0.finish(state, count)
    }
}

/// Whether all hold, or else whether any does.
#[derive(Clone, Copy, Data)]
pub(super) struct Vote {
    pub(super) all: bool,
}

#[device]
impl Monoid for Vote {
    type Value = bool;

    const COMMUTES: bool = true;

    fn identity(&self) -> bool {
        self.all
    }

    fn combine(&self, a: bool, b: bool) -> bool {
        if self.all { a & b } else { a | b }
    }
}

/// The index of the first NaN, or else of the first least or greatest element.
#[derive(Clone, Copy, Data)]
pub(super) struct Place<T> {
    greatest: bool,
    worst: T,
}

impl<T: Number> Place<T> {
    pub(super) fn new(greatest: bool) -> Self {
        let worst = if greatest { T::LEAST } else { T::GREATEST };
        Self { greatest, worst }
    }
}

#[device]
impl<T: Number> Reducer for Place<T> {
    type Input = T;
    type State = (T, u32);
    type Output = u32;

    const KEEPS_ORDER: bool = false;

    fn empty(&self) -> (T, u32) {
        (self.worst, u32::MAX)
    }

    fn lift(&self, x: T, index: usize) -> (T, u32) {
        (x, index as u32)
    }

    fn merge(&self, a: (T, u32), b: (T, u32)) -> (T, u32) {
        let (is_earlier, is_better) =
            (b.1 < a.1, if self.greatest { b.0 > a.0 } else { b.0 < a.0 });
        let wins = match a.0.is_missing() {
            true => b.0.is_missing() & is_earlier,
            false => b.0.is_missing() | is_better | ((b.0 == a.0) & is_earlier),
        };
        if wins { b } else { a }
    }

    fn finish(&self, state: (T, u32), _: usize) -> u32 {
        state.1
    }
}

#[derive(Clone, Copy, Data)]
pub(super) struct Mean<F> {
    pub(super) zero: F,
}

#[device(float = F)]
impl<F: Float + Element + 'static> Reducer for Mean<F> {
    type Input = F;
    type State = F;
    type Output = F;

    const KEEPS_ORDER: bool = false;

    fn empty(&self) -> F {
        self.zero
    }

    fn lift(&self, x: F, _: usize) -> F {
        x
    }

    fn merge(&self, a: F, b: F) -> F {
        a + b
    }

    fn finish(&self, sum: F, count: usize) -> F {
        if count == 0 { F::NAN } else { sum / count as F }
    }
}

/// Carries a count, a mean and the sum of squares about it, and merges them by Chan's rule, so a large mean costs few digits.
#[derive(Clone, Copy, Data)]
pub(super) struct Variance<F> {
    pub(super) correction: usize,
    pub(super) zero: F,
}

#[device(float = F)]
impl<F: Float + Element + 'static> Reducer for Variance<F> {
    type Input = F;
    type State = (F, F, F);
    type Output = F;

    const KEEPS_ORDER: bool = false;

    fn empty(&self) -> (F, F, F) {
        (self.zero, self.zero, self.zero)
    }

    fn lift(&self, x: F, _: usize) -> (F, F, F) {
        (1.0, x, 0.0)
    }

    fn merge(&self, a: (F, F, F), b: (F, F, F)) -> (F, F, F) {
        let (count, gap) = (a.0 + b.0, b.1 - a.1);
        let shift = gap * (b.0 / if count > 0.0 { count } else { 1.0 });
        (count, a.1 + shift, a.2 + b.2 + gap * (a.0 * shift))
    }

    fn finish(&self, state: (F, F, F), count: usize) -> F {
        if count <= self.correction {
            F::NAN
        } else {
            // As a `usize`, the difference would need 64 bits on a GPU.
            state.2 / (count - self.correction) as isize as F
        }
    }
}
