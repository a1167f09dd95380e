//! Makes the kernel of an item into that of a group, with an [`Op::Items`] between each two barriers.
//!
//! ```text
//! x = read input, global               items { x = read input, global;  write kept, 0, x
//! write part, local, x                         write part, local, x }
//! loop { yield step > 0 } {            loop { yield step > 0 } {
//!     barrier                    →         items { x = read kept, 0
//!     write part, local + step, x                  write part, local + step, x }
//! }                                    }
//! ```
//!
//! The control flow around barriers is the *spine*, which the group runs once. A value that outlives its
//! `items` is kept once if it is uniform, recomputed if it is cheap index arithmetic, and otherwise kept in
//! private memory.

use std::collections::{HashMap, HashSet};

use cranelift_entity::SecondaryMap;
use lanework_ir::{AtomicOp, Effect, Inst, Kernel, Level, Memory, Op, Region, Value, Values};

use crate::analysis::shapes::{Shapes, across_group};
use crate::analysis::versions::versions;
use crate::emit::Inspect;
use crate::rewrite::{Rewriter, Rule, statements};

/// The most instructions that are repeated to recompute one value.
const MAX_RECOMPUTED: u32 = 32;

/// Needs a kernel whose barriers are reached by all items or by none.
pub(crate) fn split_at_barriers(kernel: &Kernel) -> Kernel {
    let mut split = Split {
        shapes: across_group(kernel),
        ..Split::default()
    };
    for value in kernel
        .walk(kernel.body())
        .flat_map(|inst| kernel.operands(inst))
    {
        split.uses[value] += 1;
    }
    let mut r = Rewriter::new(kernel, split);
    r.b.set_level(Level::Group);
    match versions(kernel) {
        Some(versions) => {
            versions.prelude.iter().for_each(|&inst| r.run_once(inst));
            let [fast, general] = [versions.fast, versions.general]
                .map(|version| statements(move |r: &mut Rewriter<'_, Split>| r.whole(version)));
            r.branch(r.get(versions.test), fast, general);
        }
        None => r.whole(kernel.body()),
    }
    r.b.finish()
}

/// Where a value that is defined along the spine is found.
#[derive(Clone, Copy, Default, PartialEq)]
enum Home {
    /// In the `items` that defines it, and nowhere else.
    #[default]
    Items,
    /// On the spine.
    Spine,
    /// Nowhere: each `items` repeats this many instructions for it.
    Recomputed(u32),
    /// In private memory.
    Kept(Memory),
}

#[derive(Default)]
struct Split {
    shapes: Shapes,
    uses: SecondaryMap<Value, usize>,
    homes: SecondaryMap<Value, Home>,
    /// The instructions of the next `items`.
    pending: Vec<Inst>,
    /// Whether a barrier follows them. They are held back even then, so that copies into private memory
    /// can join them and need no `items` of their own.
    closed: bool,
}

impl Rule for Split {
    fn rewrite(r: &mut Rewriter<'_, Self>, inst: Inst) {
        r.copy(inst);
    }
}

impl Rewriter<'_, Split> {
    /// Splits all that a group does.
    fn whole(&mut self, region: Region) {
        let old = self.old;
        if old.walk(region).any(|inst| old[inst].op == Op::Barrier) {
            self.spine(region);
            self.flush(&[]);
        } else {
            self.items(|r| r.insts(region));
        }
    }

    fn items(&mut self, fill: impl FnOnce(&mut Self)) {
        let region = self.region(statements(fill));
        self.b.inst(Op::Items, &[], &[], &[region]);
    }

    fn is_uniform(&self, value: Value) -> bool {
        self.rule.shapes[value].is_uniform()
    }

    /// Whether the group must run an instruction as one. An atomic load from one address counts, since it
    /// may decide about a barrier and its value must then be the same for all.
    fn joins_group(&self, inst: Inst) -> bool {
        let (old, data) = (self.old, &self.old[inst]);
        match data.op {
            Op::Barrier => true,
            Op::Update(AtomicOp::Load, _) => self.is_uniform(data.results[0]),
            _ => {
                old.condition(inst)
                    .is_some_and(|condition| self.is_uniform(condition))
                    && data
                        .regions
                        .iter()
                        .flat_map(|&region| &old[region].insts)
                        .any(|&inner| self.joins_group(inner))
            }
        }
    }

    fn spine(&mut self, region: Region) {
        for &inst in &self.old[region].insts {
            let outer = self.b.set_span(self.old[inst].span);
            match self.old[inst].op {
                Op::Barrier => self.rule.closed = true,
                _ if !self.joins_group(inst) => self.place(inst),
                Op::If => self.split_if(inst),
                Op::Loop => self.split_loop(inst),
                _ => {
                    self.flush(&[]);
                    self.run_once(inst);
                }
            }
            self.b.set_span(outer);
        }
    }

    fn run_once(&mut self, inst: Inst) {
        self.copy(inst);
        self.rule.homes[self.old[inst].results[0]] = Home::Spine;
    }

    /// Finds the place for an instruction that holds no barrier.
    fn place(&mut self, inst: Inst) {
        let data = &self.old[inst];
        let effect = self.old.effect(inst);
        let on_spine = |r: &Self| {
            data.args
                .iter()
                .all(|&arg| r.rule.homes[arg] == Home::Spine)
        };
        let uniform = data
            .results
            .first()
            .is_some_and(|&result| self.is_uniform(result));
        let speculable = self.old.is_speculable(inst);
        if speculable && uniform && on_spine(self) {
            return self.run_once(inst);
        }
        // Whichever item's divisor is kept, that item has checked it. One that is recomputed may be new under a race.
        let stays_checked =
            || self.old.ty(data.results[0]).scalar().is_unsigned() && self.is_uniform(data.args[1]);
        if (speculable || (effect == Effect::Guarded && stays_checked()))
            && let Some(cost) = self.cost_to_recompute(inst).filter(|_| !uniform)
        {
            self.rule.homes[data.results[0]] = Home::Recomputed(cost);
            return;
        }
        if self.rule.closed {
            self.flush(&[]);
        }
        if matches!(effect, Effect::Pure | Effect::Reads)
            && uniform
            && on_spine(self)
            && self.rule.pending.is_empty()
        {
            return self.run_once(inst);
        }
        self.rule.pending.push(inst);
    }

    fn cost_to_recompute(&self, inst: Inst) -> Option<u32> {
        let data = &self.old[inst];
        let cost = |&arg: &Value| match self.rule.homes[arg] {
            Home::Recomputed(cost) => Some(cost),
            _ => self.is_uniform(arg).then_some(0),
        };
        let total = 1 + data.args.iter().map(cost).sum::<Option<u32>>()?;
        (total <= MAX_RECOMPUTED && !self.old.ty(data.results[0]).scalar().is_float())
            .then_some(total)
    }

    /// Emits the pending instructions as one `items`, which ends by copying values into private memory.
    fn flush(&mut self, copies: &[(Memory, Value)]) {
        let old = self.old;
        let pending = std::mem::take(&mut self.rule.pending);
        self.rule.closed = false;
        let copies: Vec<_> = copies
            .iter()
            .filter(|&&(slot, value)| self.rule.homes[value] != Home::Kept(slot))
            .collect();
        if pending.is_empty() && copies.is_empty() {
            return;
        }
        let reads = |inst| old.within(inst).flat_map(|inner| old.operands(inner));
        let mut local_uses: HashMap<Value, usize> = HashMap::new();
        for value in pending
            .iter()
            .flat_map(|&inst| reads(inst))
            .chain(copies.iter().map(|copy| copy.1))
        {
            *local_uses.entry(value).or_default() += 1;
        }
        let mut outliving = Vec::new();
        for &value in pending.iter().flat_map(|&inst| &old[inst].results) {
            if self.rule.uses[value] > local_uses.get(&value).copied().unwrap_or(0) {
                outliving.push((self.new_slot(value), value));
            }
        }

        let zero = self.b.constant(0u64);
        self.items(|r| {
            let mut present = HashSet::new();
            for &inst in &pending {
                reads(inst).for_each(|value| r.fetch(value, zero, &mut present));
                r.inst(inst);
            }
            // Every value is fetched before any is written, as a loop may swap what it carries.
            copies
                .iter()
                .for_each(|copy| r.fetch(copy.1, zero, &mut present));
            for &(slot, value) in outliving.iter().chain(copies) {
                r.b.statement(Op::Write(slot), &[zero, r.get(value)]);
            }
        });
        for (slot, value) in outliving {
            self.rule.homes[value] = if self.is_uniform(value) {
                let kept = self.b.value(Op::Read(slot), &[zero], old.ty(value));
                self.bind(value, kept);
                Home::Spine
            } else {
                Home::Kept(slot)
            };
        }
    }

    fn new_slot(&mut self, value: Value) -> Memory {
        let scalar = self.old.ty(value).scalar();
        if self.is_uniform(value) {
            self.b.shared("kept", scalar, &[1])
        } else {
            self.b.private("kept", scalar, &[1])
        }
    }

    /// Brings a value into the `items` that is being built, unless it is `present`.
    fn fetch(&mut self, value: Value, zero: Value, present: &mut HashSet<Value>) {
        match self.rule.homes[value] {
            Home::Kept(slot) if present.insert(value) => {
                let kept = self.b.value(Op::Read(slot), &[zero], self.old.ty(value));
                self.bind(value, kept);
            }
            Home::Recomputed(_) if present.insert(value) => {
                let inst = self.old.def(value).expect("only results are recomputed");
                self.old[inst]
                    .args
                    .iter()
                    .for_each(|&arg| self.fetch(arg, zero, present));
                self.inst(inst);
            }
            _ => {}
        }
    }

    /// Gives homes to the results or carried values of an instruction on the spine.
    fn house(&mut self, receivers: &[Value]) {
        for &value in receivers {
            self.rule.homes[value] = if self.is_uniform(value) {
                Home::Spine
            } else {
                Home::Kept(self.new_slot(value))
            };
        }
    }

    /// Ends the pending `items`, with `values` flowing into `receivers`, and gives those that flow along the spine.
    fn hand_over(&mut self, receivers: &[Value], values: &[Value]) -> Values {
        let (mut copies, mut once) = (Vec::new(), Values::new());
        for (&receiver, &value) in receivers.iter().zip(values) {
            match self.rule.homes[receiver] {
                Home::Kept(slot) => copies.push((slot, value)),
                _ => once.push(value),
            }
        }
        self.flush(&copies);
        self.get_all(&once)
    }

    fn receive(&mut self, receivers: &[Value], values: &[Value]) {
        let once: Values = receivers
            .iter()
            .copied()
            .filter(|&value| self.rule.homes[value] == Home::Spine)
            .collect();
        self.bind_all(&once, values);
    }

    fn split_if(&mut self, inst: Inst) {
        let (old, data) = (self.old, &self.old[inst]);
        self.flush(&[]);
        self.house(&data.results);
        let [then, otherwise] = old.arms(inst).map(|arm| {
            move |r: &mut Self| {
                r.spine(arm);
                r.hand_over(&data.results, &old[arm].yields)
            }
        });
        let results = self.branch(self.get(data.args[0]), then, otherwise);
        self.receive(&data.results, &results);
    }

    fn split_loop(&mut self, inst: Inst) {
        let (old, data) = (self.old, &self.old[inst]);
        let [head, body] = old.arms(inst);
        let (params, exits) = (&old[head].params, &old[head].yields[1..]);
        self.house(params);
        for (&result, &exit) in data.results.iter().zip(exits) {
            if params.contains(&exit) {
                self.rule.homes[result] = self.rule.homes[exit];
            } else {
                self.house(&[result]);
            }
        }
        let first = self.hand_over(params, &data.args);
        let enter = |r: &mut Self, carried: &[Value]| {
            r.receive(params, carried);
            r.spine(head);
            let mut yields = r.hand_over(&data.results, exits);
            yields.insert(0, r.get(old[head].yields[0]));
            (yields, ())
        };
        let results = self.looped(&first, enter, |r, ()| {
            r.spine(body);
            r.hand_over(params, &old[body].yields)
        });
        self.receive(&data.results, &results);
    }
}
