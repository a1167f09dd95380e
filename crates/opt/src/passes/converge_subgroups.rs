//! Brings all lanes to each subgroup operation on a GPU, and builds it from what the device has.
//!
//! ```text
//! if c {                                 if any c {
//!     x = load a, i                          x = if c { load a, i }
//!     s = subgroup_reduce_sum x     →        s = native_reduce_sum (select c, x, 0)
//!     store b, i, s                          if c { store b, i, s }
//! }                                      }
//! ```
//!
//! No driver promises which lanes are together after they have parted ways, and a device without subgroups needs
//! barriers. So control flow around a subgroup operation becomes the same for all, and a flag tells who takes part.

mod moves;

use lanework_ir::{Effect, Inst, Kernel, Op, Region, Value, Values};

use self::moves::Moves;
use crate::Specialisation;
use crate::analysis::shapes::{Shapes, across_group};
use crate::emit::{Emit, Inspect};
use crate::rewrite::{Rewriter, Rule, rewrite};

/// Needs a kernel without breaks or locals.
pub(crate) fn converge_subgroups(kernel: &Kernel, spec: &Specialisation) -> Kernel {
    let rule = Converge {
        shapes: across_group(kernel),
        active: None,
        moves: Moves::new(spec),
    };
    rewrite(kernel, rule)
}

struct Converge<'a> {
    shapes: Shapes,
    /// Whether the item is on the path that is being built, or `None` if all are.
    active: Option<Value>,
    moves: Moves<'a>,
}

impl Rule for Converge<'_> {
    fn rewrite(r: &mut Rewriter<'_, Self>, inst: Inst) {
        let (old, data, active) = (r.old, &r.old[inst], r.rule.active);
        let is_subgroups = |inner: Inst| matches!(old[inner].op, Op::Subgroup(_));
        let is_agreed = |condition| active.is_none() && r.rule.shapes[condition].is_uniform();
        let results = match (data.op, active) {
            (Op::Subgroup(op), _) => {
                let args = r.get_all(&data.args);
                Values::from_slice(&[r.rule.moves.subgroup(&mut r.b, op, &args, active)])
            }
            _ if old.condition(inst).is_some_and(is_agreed) => return r.copy(inst),
            (Op::If, _) if old.within(inst).any(is_subgroups) => r.converge_if(inst),
            (Op::Loop, _) if old.within(inst).any(is_subgroups) => r.converge_loop(inst),
            (op, Some(active)) if old.effect(inst) != Effect::Pure && op != Op::Unchecked => r
                .only_if(active, &data.results, |r| {
                    r.under(None, |r| r.copy(inst));
                    r.get_all(&data.results)
                }),
            _ => return r.copy(inst),
        };
        r.bind_all(&data.results, &results);
    }
}

impl Rewriter<'_, Converge<'_>> {
    fn under<T>(&mut self, active: Option<Value>, build: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.rule.active, active);
        let built = build(self);
        self.rule.active = outer;
        built
    }

    fn zeros(&mut self, like: &[Value]) -> Values {
        let zero = |&value: &Value| self.b.bits(self.old.ty(value), 0);
        like.iter().map(zero).collect()
    }

    /// What `then` gives for some old results, or zeros unless the condition holds.
    fn only_if(
        &mut self,
        condition: Value,
        results: &[Value],
        then: impl FnOnce(&mut Self) -> Values,
    ) -> Values {
        self.branch(condition, then, |r| r.zeros(results))
    }

    fn converge_if(&mut self, inst: Inst) -> Values {
        let data = &self.old[inst];
        let holds = self.get(data.args[0]);
        let (fails, [then, otherwise]) = (self.b.not(holds), self.old.arms(inst));
        let then = self.arm(then, holds, &data.results);
        let otherwise = self.arm(otherwise, fails, &data.results);
        let chosen = |(&x, &y)| self.b.select(holds, x, y);
        then.iter().zip(&otherwise).map(chosen).collect()
    }

    fn arm(&mut self, arm: Region, chosen: Value, results: &[Value]) -> Values {
        let active = (self.rule.active).map_or(chosen, |active| self.b.and(active, chosen));
        let run = |r: &mut Self| r.under(Some(active), |r| r.inline(arm));
        // A vote through shared memory costs more than it saves.
        if !self.rule.moves.are_native() || self.old[arm].insts.is_empty() {
            return run(self);
        }
        let some = self.rule.moves.anyone(&mut self.b, active);
        self.only_if(some, results, run)
    }

    /// Runs a loop while anyone wants to. An item's results are set aside as it leaves.
    fn converge_loop(&mut self, inst: Inst) -> Values {
        let (old, data) = (self.old, &self.old[inst]);
        let [head, body] = old.arms(inst);
        let params = &old[head].params;
        let mut state = self.get_all(&data.args);
        state.push(self.rule.active.unwrap_or_else(|| self.b.constant(true)));
        state.extend(self.zeros(&data.results));
        let enter = |r: &mut Self, state: &[Value]| {
            r.bind_all(params, state);
            let (active, aside) = (state[params.len()], &state[params.len() + 1..]);
            let now = r.under(Some(active), |r| r.inline(head));
            let kept = |(&now, &before)| r.b.select(active, now, before);
            let aside: Values = now[1..].iter().zip(aside).map(kept).collect();
            let staying = r.b.and(active, now[0]);
            let mut yields = aside.clone();
            yields.insert(0, r.rule.moves.anyone(&mut r.b, staying));
            (yields, (staying, aside))
        };
        self.looped(&state, enter, |r, (staying, aside)| {
            let mut next = r.under(Some(staying), |r| r.inline(body));
            next.push(staying);
            next.extend(aside);
            next
        })
    }
}
