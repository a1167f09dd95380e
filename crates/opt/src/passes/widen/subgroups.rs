//! Subgroup operations. Code that holds one is as wide as a subgroup, so the lanes that take part are those of the mask.

use lanework_ir::{
    BinaryOp, Combiner, CompareOp, Fold, Inst, Op, Route, Scalar, SubgroupOp, Type, Value, Values,
};

use super::Widener;
use crate::emit::{Emit, Inspect};
use crate::exchange::{Subgroup, or_neutral};
use crate::lanes::EmitLanes;

impl Widener<'_> {
    pub(super) fn subgroup(&mut self, inst: Inst, op: SubgroupOp) {
        let data = &self.old[inst];
        let (old, mask) = (data.args[0], self.rule.mask);
        let x = self.vector(old);
        let is_vote = self.b.ty(x).scalar() == Scalar::Bool;
        let result = match op {
            SubgroupOp::Fold(Fold::Reduce, combiner @ (Combiner::And | Combiner::Or))
                if is_vote =>
            {
                let votes = or_neutral(&mut self.b, combiner, x, mask);
                let count = if combiner == Combiner::And {
                    Op::All
                } else {
                    Op::Any
                };
                self.b.value(count, &[votes], Scalar::Bool)
            }
            SubgroupOp::Fold(fold, combiner) => {
                let (lanes, x) = (
                    self.subgroup_lanes(),
                    or_neutral(&mut self.b, combiner, x, mask),
                );
                let folded = lanes.fold(&mut self.b, (fold, combiner), x, |b, x, route, n| {
                    b.permute(x, route, n)
                });
                match fold {
                    Fold::Reduce => self.b.extract(folded, 0),
                    _ => folded,
                }
            }
            SubgroupOp::Shuffle(route) => {
                let taken = self.shuffled(x, route, data.args[1]);
                mask.map_or(taken, |mask| {
                    let takes_part = self.shuffled(mask, route, data.args[1]);
                    self.b.select(takes_part, taken, x)
                })
            }
            SubgroupOp::Ballot => {
                let holds = self.narrowed(x);
                let bits = self.b.value(Op::MaskBits, &[holds], Scalar::U64);
                self.b.cast(bits, Scalar::U32)
            }
            _ => match mask {
                Some(mask) => {
                    let lane = self.b.first_lane(mask);
                    self.lane_of(old, lane)
                }
                None => self.b.extract(x, 0),
            },
        };
        self.bind(data.results[0], result);
    }

    pub(super) fn subgroup_lanes(&mut self) -> Subgroup {
        let lanes = self.rule.lanes;
        Subgroup {
            size: lanes.into(),
            lane: self.b.ramp(Type::new(Scalar::U32, lanes), 1),
        }
    }

    /// A vector whose lanes are moved along a route, by an old value.
    fn shuffled(&mut self, x: Value, route: Route, n: Value) -> Value {
        let lanes = self.subgroup_lanes();
        if let Some(n) = self.old.constant(n) {
            return match u32::try_from(n.bits()) {
                Ok(n) if n < lanes.size => self.b.permute(x, route, n),
                _ => x,
            };
        }
        if !self.shape(n).is_uniform() {
            let n = self.vector(n);
            let n = lanes.clamp(&mut self.b, n);
            let sources = lanes.source(&mut self.b, route, n);
            let spilled = self.rule.spills.spill(&mut self.b, 0, x);
            return spilled.gather(&mut self.b, sources);
        }
        let n = self.get(n);
        let n = lanes.clamp(&mut self.b, n);
        let moved = if route == Route::Index {
            let lane = self.b.cast(n, Scalar::U64);
            let lane = self.b.by(BinaryOp::And, lane, (lanes.size - 1).into());
            let spilled = self.rule.spills.spill(&mut self.b, 0, x);
            let chosen = spilled.lane(&mut self.b, lane);
            self.b.splat(chosen, self.rule.lanes)
        } else {
            // A move for each bit of the distance keeps the lanes in registers.
            (0..lanes.size.ilog2()).fold(x, |x, step| {
                let bit = self.b.by(BinaryOp::And, n, 1 << step);
                let moves = self.b.versus(CompareOp::Ne, bit, 0);
                self.b.if_else(
                    moves,
                    |b| Values::from_slice(&[b.permute(x, route, 1 << step)]),
                    |_| Values::from_slice(&[x]),
                )[0]
            })
        };
        let n = self.b.splat(n, self.rule.lanes);
        let sources = lanes.source(&mut self.b, route, n);
        let stays = self.b.equal(sources, lanes.lane);
        self.b.select(stays, x, moved)
    }
}
