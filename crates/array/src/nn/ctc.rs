//! The loss of connectionist temporal classification, and its gradient.
//!
//! A target of `n` labels has `2n + 1` *states*: a blank before, between and after them. A group takes one sequence through time, and
//! finds the logarithm of the chance of being in each state. The gradient needs the same for the sequence and the target reversed.

use lanework_client::{Error, RawBuffer, Result};
use lanework_lang::prelude::*;

use crate::gather::Negative;
use crate::lines::{check_countable, typed};
use crate::{Array, Dynamic, FloatKind, Kind};

const ITEMS: usize = 64;

/// What the sequences of [`Array::ctc_loss`] should say. Its arrays may have any integer types.
#[derive(Clone, Debug)]
pub struct Transcripts {
    labels: Array<Dynamic>,
    lengths: [Array<Dynamic>; 2],
    blank: usize,
}

impl Transcripts {
    /// The labels are `[sequences, longest]`. For each sequence there is the number of its `steps` and that of its labels, and what
    /// comes after those is not read. `blank` is the class that stands for no label.
    pub fn new<I: Kind>(
        labels: &Array<I>,
        steps: &Array<I>,
        lengths: &Array<I>,
        blank: usize,
    ) -> Self {
        Self {
            labels: labels.dynamic().clone(),
            lengths: [steps, lengths].map(|array| array.dynamic().clone()),
            blank,
        }
    }
}

impl<T: FloatKind> Array<T> {
    /// From logarithms of chances, as `[steps, sequences, classes]`, the loss of connectionist temporal classification for each
    /// sequence. It is infinite where the labels need more steps than there are. A label or a length that is out of range is a fault.
    pub fn ctc_loss(&self, transcripts: &Transcripts) -> Result<Self> {
        let lattice = Lattice::new("ctc_loss", self.dynamic(), transcripts, 1)?;
        let losses = Array::<Dynamic>::of(lattice.losses).at(0, 0)?;
        Ok(losses.cast_to(self.element()?).retyped())
    }

    /// The gradient of the input of [`Array::ctc_loss`], from that of its result. It is zero where the loss is infinite.
    pub fn ctc_loss_gradient(&self, gradient: &Self, transcripts: &Transcripts) -> Result<Self> {
        loss_gradient(self.dynamic(), gradient.dynamic(), transcripts).map(Array::retyped)
    }
}

fn loss_gradient(
    scores: &Array<Dynamic>,
    gradient: &Array<Dynamic>,
    transcripts: &Transcripts,
) -> Result<Array<Dynamic>> {
    const NAME: &str = "ctc_loss_gradient";
    scores.check_alike(NAME, gradient)?;
    let (lattice, shape) = (Lattice::new(NAME, scores, transcripts, 2)?, scores.shape()?);
    if gradient.shape()? != [shape[1]] {
        let rule = "the gradient must have an element for each sequence";
        return Err(Error::shapes(NAME, shape, gradient.shape()?, rule));
    }
    let wide = lattice.scores.element()?;
    let result = scores.device()?.zeros_raw(wide, shape)?;
    for_wide_float!(wide, F => {
        let (result, scores) = (&mut typed::<F, 3>(&result)?, typed(lattice.scores.raw()?)?);
        let (chances, losses) = (typed(&lattice.chances)?, typed(&lattice.losses)?);
        blame(result, &chances, &losses, &scores, &lattice.labels, &lattice.lengths, transcripts.blank as u32)
            .launch([shape[1], shape[0]])
    })?;
    let result = Array::<Dynamic>::of(result) * gradient.unsqueeze(1)?.cast_to(wide);
    Ok(result.cast_to(scores.element()?))
}

struct Lattice {
    scores: Array<Dynamic>,
    labels: Array<u32>,
    /// `[2, sequences]`: the numbers of steps and of labels.
    lengths: Array<u32>,
    /// `[ways, sequences, steps, states]` and `[ways, sequences]`.
    chances: RawBuffer,
    losses: RawBuffer,
}

impl Lattice {
    /// It goes forwards, and with two ways also backwards.
    fn new(
        name: &str,
        scores: &Array<Dynamic>,
        transcripts: &Transcripts,
        ways: usize,
    ) -> Result<Self> {
        let (device, wide, labels) = (
            scores.device()?,
            scores.float_type(name)?,
            &transcripts.labels,
        );
        let (&[steps, sequences, classes], &[rows, longest]) = (scores.shape()?, labels.shape()?)
        else {
            let rule = "the input must be [steps, sequences, classes], and the labels [sequences, longest]";
            return Err(Error::shapes(name, scores.shape()?, labels.shape()?, rule));
        };
        for shape in [
            &[rows],
            transcripts.lengths[0].shape()?,
            transcripts.lengths[1].shape()?,
        ] {
            if shape != [sequences] {
                let rule = "there must be labels and two lengths for each sequence";
                return Err(Error::shapes(name, scores.shape()?, shape, rule));
            }
        }
        if transcripts.blank >= classes {
            let reason = format!(
                "the blank is {}, but there are {classes} classes",
                transcripts.blank
            );
            return Err(Error::operation(
                format!("`{name}`"),
                reason,
                "make it one of them",
            ));
        }
        let states = 2 * longest + 1;
        check_countable(name, classes.max(states).max(steps + 1))?;
        let below = |array: &Array<Dynamic>, end| {
            scores
                .places(name, array, end, Negative::IsOutside)
                .map(Array::retyped::<u32>)
        };
        let lengths = [
            below(&transcripts.lengths[0], steps + 1)?,
            below(&transcripts.lengths[1], longest + 1)?,
        ];
        let is_read = Array::arange(device, longest)?.lt(lengths[1].unsqueeze(1)?);
        let lattice = Self {
            scores: scores.cast_to(wide),
            labels: below(&labels.select(&is_read, 0), classes)?,
            lengths: Array::stack(&lengths, 0)?,
            chances: device.unwritten_raw(wide, &[ways, sequences, steps, states])?,
            losses: device.unwritten_raw(wide, &[ways, sequences])?,
        };
        for_wide_float!(wide, F => {
            let (chances, losses) = (&mut typed::<F, 4>(&lattice.chances)?, &mut typed(&lattice.losses)?);
            let scores = typed(lattice.scores.raw()?)?;
            walk(chances, losses, &scores, &lattice.labels, &lattice.lengths, transcripts.blank as u32)
                .launch([ways, sequences, ITEMS])
        })?;
        Ok(lattice)
    }
}

/// It stands for the logarithm of zero, since a GPU need not compute with −∞.
#[device(float = F)]
fn never<F: Float>() -> F {
    F::MIN / 8.0
}

#[device(float = F)]
fn is_never<F: Float>(chance: F) -> bool {
    !chance.is_nan() & (chance < never::<F>() / 2.0)
}

#[device]
fn bounded<F: Float>(chance: F) -> F {
    if is_never(chance) { never() } else { chance }
}

/// The sum of three chances, all as logarithms.
#[device]
fn any_of<F: Float>(a: F, b: F, c: F) -> F {
    let top = a.max(b).max(c);
    top + ((a - top).exp() + (b - top).exp() + (c - top).exp()).ln()
}

#[device]
fn class(labels: &View<u32, 2>, sequence: usize, state: u32, blank: u32) -> usize {
    (if state % 2 == 1 {
        labels[[sequence, (state / 2) as usize]]
    } else {
        blank
    }) as usize
}

#[kernel(group = [1, 1, ITEMS], float = F)]
fn walk<F: Float>(
    at: Item<3>,
    chances: &mut View<F, 4>,
    losses: &mut View<F, 2>,
    scores: &View<F, 3>,
    labels: &View<u32, 2>,
    lengths: &View<u32, 2>,
    blank: u32,
) {
    let ([way, sequence, _], me) = (at.group(), at.local()[2] as u32);
    let (steps, states) = (lengths[[0, sequence]], 2 * lengths[[1, sequence]] + 1);
    let turned = |index: u32, count: u32| if way == 0 { index } else { count - 1 - index };
    let class_of = |state: u32| class(labels, sequence, turned(state, states), blank);
    // The chance of the state `back` before another, after so many steps. A walk starts in the first state.
    let before = |chances: &View<F, 4>, steps: u32, state: u32, back: u32| {
        if (steps > 0) & (state >= back) {
            chances[[way, sequence, (steps - 1) as usize, (state - back) as usize]]
        } else if state == back {
            0.0
        } else {
            never()
        }
    };
    for step in 0..steps {
        for state in (me..states).step_by(ITEMS) {
            let (own, mut skipping) = (class_of(state), never());
            if state >= 2 && class_of(state - 2) != own {
                skipping = before(chances, step, state, 2);
            }
            let arriving = any_of(
                before(chances, step, state, 0),
                before(chances, step, state, 1),
                skipping,
            );
            let score = bounded(scores[[turned(step, steps) as usize, sequence, own]]);
            chances[[way, sequence, step as usize, state as usize]] = bounded(arriving + score);
        }
        at.barrier();
    }
    if me == 0 {
        let whole = any_of(
            before(chances, steps, states - 1, 0),
            before(chances, steps, states - 1, 1),
            never(),
        );
        losses[[way, sequence]] = if is_never(whole) { F::INFINITY } else { -whole };
    }
}

/// An item for each step of each sequence takes from each class the chance that a right walk is in it.
#[kernel(group = [1, ITEMS])]
#[expect(
    clippy::too_many_arguments,
    reason = "a kernel takes each buffer by itself"
)]
fn blame<F: Float>(
    at: Item<2>,
    result: &mut View<F, 3>,
    chances: &View<F, 4>,
    losses: &View<F, 2>,
    scores: &View<F, 3>,
    labels: &View<u32, 2>,
    lengths: &View<u32, 2>,
    blank: u32,
) {
    let [sequence, step] = at.index();
    let (steps, states) = (lengths[[0, sequence]], 2 * lengths[[1, sequence]] + 1);
    if step < steps as usize {
        let (loss, steps_left) = (losses[[0, sequence]], steps - 1 - step as u32);
        for state in 0..states {
            let place = [step, sequence, class(labels, sequence, state, blank)];
            let both = chances[[0, sequence, step, state as usize]]
                + chances[[
                    1,
                    sequence,
                    steps_left as usize,
                    (states - 1 - state) as usize,
                ]];
            if !is_never(both) {
                result[place] -= (both - scores[place] + loss).exp();
            }
        }
    }
}
