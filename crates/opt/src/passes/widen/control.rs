//! Branches and loops, where lanes agree and where they part ways.

use lanework_ir::{Inst, Op, Region, Value, Values};

use super::Widener;
use crate::analysis::counters::{precedes, step_of};
use crate::emit::{Emit, Inspect};
use crate::lanes::EmitLanes;

/// How deeply versions without masks nest. Each level adds a masked copy of the code inside it.
const MAX_VERSIONS: u32 = 4;

/// The size of the new kernel, in values, from which on versions cost more time to compile than they are likely
/// to save.
const MAX_VERSIONED_SIZE: usize = 8000;

impl Widener<'_> {
    pub(super) fn widen_if(&mut self, inst: Inst) {
        let data = &self.old[inst];
        let condition = data.args[0];
        let [then, otherwise] = self
            .old
            .arms(inst)
            .map(|arm| move |r: &mut Self| r.flow(arm, &data.results));
        let results = if self.shape(condition).is_uniform() {
            self.branch(self.get(condition), then, otherwise)
        } else if self.earns_version(inst) {
            self.versioned(|r| {
                let all = r.surely_all(condition, true);
                r.branch(all, then, |r| {
                    let none = r.surely_all(condition, false);
                    r.branch(none, otherwise, |r| r.divergent_if(inst))
                })
            })
        } else {
            self.divergent_if(inst)
        };
        self.bind_all(&data.results, &results);
    }

    pub(super) fn widen_loop(&mut self, inst: Inst) {
        let (old, data) = (self.old, &self.old[inst]);
        let [head, body] = old.arms(inst);
        let (params, condition) = (&old[head].params, old[head].yields[0]);
        let mut first = self.shaped_for(params, &data.args);
        if self.rule.place.local.is_empty() {
            let steps = (0..params.len())
                .filter_map(|place| Some((params[place], step_of(old, inst, place)?)));
            let is_at_hand =
                |&(_, step): &_| precedes(old, inst, step) || old.constant(step).is_some();
            self.rule.steps.extend(steps.filter(is_at_hand));
        }
        let results = if self.shape(condition).is_uniform() {
            if let Some(walk) = self.walk_of(inst) {
                first = self.in_blocks(inst, &walk, &first);
            }
            let enter = |r: &mut Self, carried: &[Value]| {
                r.bind_all(params, carried);
                let mut yields = r.flow(head, &data.results);
                yields.insert(0, r.get(condition));
                (yields, ())
            };
            self.looped(&first, enter, |r, ()| r.flow(body, params))
        } else {
            // The masked loop starts by repeating the head that ended the version without masks.
            let repeatable = !old
                .walk(head)
                .any(|inner| matches!(old[inner].op, Op::Write(_) | Op::Update(..)));
            if repeatable && self.earns_version(inst) {
                first = self.versioned(|r| r.while_all_agree(inst, &first));
            }
            self.divergent_loop(inst, &first)
        };
        self.bind_all(&data.results, &results);
    }

    /// Rewrites a region, and gives the last of its yields as they flow into `receivers`.
    fn flow(&mut self, region: Region, receivers: &[Value]) -> Values {
        self.insts(region);
        let yields = &self.old[region].yields;
        self.shaped_for(receivers, &yields[yields.len() - receivers.len()..])
    }

    /// Whether a second copy, for when all lanes agree, would save masks on memory or in a loop.
    fn earns_version(&self, inst: Inst) -> bool {
        let uses_mask =
            |inner: Inst| self.old[inner].op == Op::Loop || self.old[inner].op.memory().is_some();
        self.rule.mask.is_none()
            && self.rule.versions < MAX_VERSIONS
            && self.b.kernel().value_count() < MAX_VERSIONED_SIZE
            && self.old.within(inst).any(uses_mask)
    }

    fn versioned(&mut self, build: impl FnOnce(&mut Self) -> Values) -> Values {
        self.rule.versions += 1;
        let results = build(self);
        self.rule.versions -= 1;
        results
    }

    /// Builds something that seldom runs.
    pub(super) fn without_versions(&mut self, build: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.rule.versions, MAX_VERSIONS);
        build(self);
        self.rule.versions = outer;
    }

    /// The active lanes among those of `mask`.
    pub(super) fn narrowed(&mut self, mask: Value) -> Value {
        self.rule
            .mask
            .map_or(mask, |active| self.b.and(active, mask))
    }

    fn divergent_if(&mut self, inst: Inst) -> Values {
        let data = &self.old[inst];
        let holds = self.vector(data.args[0]);
        let fails = self.b.not(holds);
        let [then, otherwise] = self.old.arms(inst);
        let [then, otherwise] = [(then, holds), (otherwise, fails)]
            .map(|(arm, lanes)| self.masked_arm(arm, lanes, &data.results));
        then.iter()
            .zip(&otherwise)
            .map(|(&x, &y)| self.b.select(holds, x, y))
            .collect()
    }

    fn masked_arm(&mut self, arm: Region, lanes: Value, results: &[Value]) -> Values {
        if self.old[arm].insts.is_empty() {
            return self.flow(arm, results);
        }
        let mask = self.narrowed(lanes);
        let some = self.b.any(mask);
        let unused = |r: &mut Self| {
            results
                .iter()
                .map(|&result| r.b.bits(r.wide(result), 0))
                .collect()
        };
        self.branch(some, |r| r.under(mask, |r| r.flow(arm, results)), unused)
    }

    /// Runs a loop without masks until some lane may want to leave, and gives what it carries then.
    fn while_all_agree(&mut self, inst: Inst, first: &[Value]) -> Values {
        let old = self.old;
        let [head, body] = old.arms(inst);
        let enter = |r: &mut Self, carried: &[Value]| {
            r.bind_all(&old[head].params, carried);
            r.insts(head);
            let all = r.surely_all(old[head].yields[0], true);
            (
                std::iter::once(all)
                    .chain(carried.iter().copied())
                    .collect(),
                (),
            )
        };
        self.looped(first, enter, |r, ()| r.flow(body, &old[head].params))
    }

    /// Runs a loop while any lane wants to. The carried values of a lane that has left run on unmasked, which
    /// keeps their shapes and keeps selects off the critical path; its results are set aside as it leaves.
    fn divergent_loop(&mut self, inst: Inst, first: &[Value]) -> Values {
        let (old, data) = (self.old, &self.old[inst]);
        let [head, body] = old.arms(inst);
        let params = &old[head].params;
        let mut state = Values::from_slice(first);
        state.push(self.active());
        state.extend(
            data.results
                .iter()
                .map(|&result| self.b.bits(self.wide(result), 0)),
        );

        let enter = |r: &mut Self, state: &[Value]| {
            r.bind_all(params, state);
            let (active, aside) = (state[params.len()], &state[params.len() + 1..]);
            let condition = old[head].yields[0];
            let parts = r.uniform_part(condition);
            let (exits, holds) = r.under(active, |r| {
                (
                    r.flow(head, &data.results),
                    r.vector(parts.map_or(condition, |[_, rest]| rest)),
                )
            });
            let aside: Values = exits
                .iter()
                .zip(aside)
                .map(|(&now, &before)| r.b.select(active, now, before))
                .collect();
            let staying = r.b.and(active, holds);
            let some = r.b.any(staying);
            let goes_on = parts.map_or(some, |[uniform, _]| r.b.and(r.get(uniform), some));
            (
                std::iter::once(goes_on)
                    .chain(aside.iter().copied())
                    .collect(),
                (staying, aside),
            )
        };
        self.looped(&state, enter, |r, (staying, aside)| {
            let mut next = r.under(staying, |r| r.flow(body, params));
            next.push(staying);
            next.extend(aside);
            next
        })
    }
}
