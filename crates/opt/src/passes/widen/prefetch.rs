//! Asks early for memory that a CPU would not foresee: a tile's, and that of a loop that jumps.
//!
//! ```text
//! write to, (group * 16 + y) * n + x, v    →    prefetch to, ((group + 2) * 16 + y) * n + x;  write …
//! ```

use lanework_ir::{BinaryOp, Memory, Op, Query, Scalar, Space, Value};

use super::Widener;
use crate::analysis::shapes::Shape;
use crate::emit::{Emit, Inspect};

const LINE_BYTES: usize = 64;

/// How many rounds, or groups, ahead.
const AHEAD: u64 = 2;

/// How deeply an offset is followed.
const MAX_DEPTH: u32 = 10;

/// What moves on between one use of an offset and the next.
#[derive(Clone, Copy)]
enum Mover {
    /// The counters of the loops around the `items`.
    Counters,
    Group,
}

/// How far something moves.
#[derive(Clone, Copy)]
enum Pace {
    Known(i64),
    /// A `u64`.
    Computed(Value),
}

impl Widener<'_> {
    /// For a plain vector at an old offset.
    pub(super) fn prefetch(&mut self, memory: Memory, offset: Value) {
        let rule = &self.rule;
        if !rule.target.has_prefetch
            || rule.thrifty
            || rule.place.fused
            || rule.lanes == 1
            || rule.mask.is_some()
            || !matches!(self.old[memory].space, Space::Buffer(..))
        {
            return;
        }
        let moves = |pace: &Pace| !matches!(pace, Pace::Known(0));
        let Some(pace) = [Mover::Counters, Mover::Group]
            .into_iter()
            .map_while(|mover| self.pace(offset, mover, MAX_DEPTH))
            .find(moves)
        else {
            return;
        };
        let group = self.old.group().expect("the group shape was specialised");
        let is_tile = group[..group.len() - 1].iter().any(|&size| size > 1);
        let ahead = match pace {
            // One stream in order needs no help.
            Pace::Known(_) if !is_tile => return,
            Pace::Known(elements) => self.b.constant((elements as u64).wrapping_mul(AHEAD)),
            Pace::Computed(elements) => self.b.by(BinaryOp::Mul, elements, AHEAD),
        };
        let start = self.b.add(self.get(offset), ahead);
        for lane in (0..self.rule.lanes).step_by(LINE_BYTES / self.old[memory].element.bytes()) {
            let offset = self.b.by(BinaryOp::Add, start, lane.into());
            self.b.statement(Op::Prefetch(memory), &[offset]);
        }
    }

    /// A guess, which costs only time if it is wrong. `None` if a value does not move evenly.
    fn pace(&mut self, value: Value, mover: Mover, depth: u32) -> Option<Pace> {
        let Some((op, args)) = self.old.made_by(value) else {
            // What a loop inside the `items` carries has no step here.
            let step = *self.rule.steps.get(&value)?;
            return match mover {
                Mover::Counters => self.factor(step),
                Mover::Group => Some(Pace::Known(0)),
            };
        };
        let (depth, last) = (depth.checked_sub(1)?, self.old.rank() - 1);
        let mut of = |arg| self.pace(arg, mover, depth);
        Some(match (op, args, mover) {
            (Op::Query(query, axis), _, Mover::Group) if usize::from(axis) == last => {
                Pace::Known(match query {
                    Query::Group => 1,
                    Query::Global => self.group_size(last) as i64,
                    _ => 0,
                })
            }
            (_, [], _) => Pace::Known(0),
            (Op::Cast, &[x], _) => of(x)?,
            (Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub)), &[x, y], _) => {
                let (x, y) = (of(x)?, of(y)?);
                self.combine(op, x, y)
            }
            (Op::Binary(BinaryOp::Mul), &[x, y], _) => match (of(x)?, of(y)?) {
                (Pace::Known(0), Pace::Known(0)) => Pace::Known(0),
                (pace, Pace::Known(0)) => self.scaled(pace, y)?,
                (Pace::Known(0), pace) => self.scaled(pace, x)?,
                _ => return None,
            },
            _ => {
                let is_still = |&arg: &Value| matches!(of(arg), Some(Pace::Known(0)));
                args.iter().all(is_still).then_some(Pace::Known(0))?
            }
        })
    }

    fn scaled(&mut self, pace: Pace, by: Value) -> Option<Pace> {
        let factor = self.factor(by)?;
        Some(self.combine(BinaryOp::Mul, pace, factor))
    }

    /// An old integer that is in scope, or a constant.
    fn factor(&mut self, value: Value) -> Option<Pace> {
        match self.old.constant(value) {
            Some(constant) => Some(Pace::Known(constant.to_int() as i64)),
            None => (self.shape(value) == Shape::Uniform && self.old.ty(value).scalar().is_int())
                .then(|| Pace::Computed(self.b.cast(self.get(value), Scalar::U64))),
        }
    }

    fn combine(&mut self, op: BinaryOp, x: Pace, y: Pace) -> Pace {
        match (op, x, y) {
            (BinaryOp::Add, Pace::Known(x), Pace::Known(y)) => Pace::Known(x.wrapping_add(y)),
            (BinaryOp::Sub, Pace::Known(x), Pace::Known(y)) => Pace::Known(x.wrapping_sub(y)),
            (_, Pace::Known(x), Pace::Known(y)) => Pace::Known(x.wrapping_mul(y)),
            _ => {
                let [x, y] = [x, y].map(|pace| match pace {
                    Pace::Known(number) => self.b.constant(number as u64),
                    Pace::Computed(value) => value,
                });
                Pace::Computed(self.b.binary(op, x, y))
            }
        }
    }
}
