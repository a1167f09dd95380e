//! Puts a kernel's loop outside the loop over the items, where that walks memory in order.
//!
//! ```text
//! for i in (first..n).step_by(s) {          for offset in (0..n - last_item's_first).step_by(s) {
//!     sum += x[i]                     →         sum += x[first + offset];  barrier
//! }                                         }
//!                                           for i in (first + offset..n).step_by(s) { sum += x[i] }
//! ```
//!
//! The rounds that all items have in common become a uniform loop, and a barrier in it makes each round a loop over the
//! items. A guard around the loop is tested once for the group.

mod strides;

use lanework_ir::{
    BinaryOp, CompareOp, Inst, Kernel, Op, Region, RemarkKind, Scalar, Space, Value, Values,
};

use self::strides::Walks;
use crate::analysis::counters::{Counter, counter, precedes, step_of};
use crate::analysis::ranges::Range;
use crate::analysis::shapes::{Shapes, across_group};
use crate::bounds::{Bounds, Cover};
use crate::emit::{Emit, Inspect};
use crate::remarks::Remarks;
use crate::rewrite::{Rewriter, Rule, rewrite};

/// The size of the largest kernel whose loops are copied.
const MAX_SIZE: usize = 4000;

/// The most guards around a loop.
const MAX_GUARDS: u32 = 3;

/// Gives `None` if there is no loop to look at.
pub(crate) fn order_loops(kernel: &Kernel, remarks: &Remarks) -> Option<Kernel> {
    let ops = || kernel.walk(kernel.body()).map(|inst| kernel[inst].op);
    if !ops().any(|op| op == Op::Loop) || kernel.size(kernel.body()) > MAX_SIZE {
        return None;
    }
    // With a barrier each item of the group would need its own copy of these.
    let mut memories = ops().filter_map(Op::memory);
    let has_arrays = memories.any(|memory| kernel[memory].space == Space::Private);
    let order = Order {
        shapes: across_group(kernel),
        walks: (kernel.cooperates() || !has_arrays).then(|| Walks::new(kernel)),
        together: true,
        guards: 0,
        remarks: remarks.clone(),
    };
    Some(rewrite(kernel, order))
}

struct Order {
    shapes: Shapes,
    walks: Option<Walks>,
    /// Whether all the items of a group come here, or none.
    together: bool,
    guards: u32,
    remarks: Remarks,
}

impl Rule for Order {
    fn rewrite(r: &mut Rewriter<'_, Self>, inst: Inst) {
        let Some(condition) = r.old.condition(inst).filter(|_| r.rule.together) else {
            return r.copy(inst);
        };
        let (is_loop, uniform) = (r.old[inst].op == Op::Loop, r.is_uniform(condition));
        let results = match (is_loop, uniform) {
            (false, true) => return r.copy(inst),
            (false, false) => r.guard(inst),
            (true, true) if r.old.holds_barrier(inst) => Some(r.in_step(inst, Wait::AsWritten)),
            (true, true) if r.jumps(inst) => {
                r.remark(inst);
                Some(r.in_step(inst, Wait::EachRound))
            }
            (true, true) => Some(r.apart(inst)),
            (true, false) => r.common_rounds_first(inst),
        };
        let results = results.unwrap_or_else(|| r.apart(inst));
        r.bind_all(&r.old[inst].results, &results);
    }
}

/// Where the items of a uniform loop wait for each other.
#[derive(Clone, Copy, PartialEq)]
enum Wait {
    AsWritten,
    EachRound,
}

impl Rewriter<'_, Order> {
    fn is_uniform(&self, old: Value) -> bool {
        self.rule.shapes[old].is_uniform()
    }

    fn jumps(&self, inst: Inst) -> bool {
        let walks = self.rule.walks.as_ref();
        walks.is_some_and(|walks| walks.jumps(self.old, &self.rule.shapes, inst))
    }

    fn remark(&self, inst: Inst) {
        let why = || {
            "all the items of a group take each round together, which walks memory in order"
                .to_owned()
        };
        (self.rule.remarks).add(self.old, self.old[inst].span, RemarkKind::Rearranged, why);
    }

    /// Builds something that gets no barrier.
    fn unordered<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.rule.together, false);
        let built = build(self);
        self.rule.together = outer;
        built
    }

    fn apart(&mut self, inst: Inst) -> Values {
        self.unordered(|r| r.copy(inst));
        self.get_all(&self.old[inst].results)
    }

    /// Asks about all the items of the group. The uniform values that `visible` accepts are taken as they are.
    fn bounds<T>(
        &mut self,
        visible: impl Fn(Value) -> bool,
        ask: impl FnOnce(&mut Bounds<'_>) -> T,
    ) -> T {
        let (bindings, shapes, old) = (self.bindings().clone(), &self.rule.shapes, self.old);
        let at_hand =
            |value| bindings[value].filter(|_| shapes[value].is_uniform() && visible(value));
        ask(&mut Bounds::new(old, &mut self.b, Cover::Group(&at_hand)))
    }

    fn has_jumping_loop(&self, region: Region) -> bool {
        self.old[region]
            .insts
            .iter()
            .any(|&inst| match self.old[inst].op {
                Op::Loop => self.jumps(inst),
                _ => (self.old[inst].regions.iter()).any(|&inner| self.has_jumping_loop(inner)),
            })
    }

    fn guard(&mut self, inst: Inst) -> Option<Values> {
        let arms = self.old.arms(inst);
        let arm = (0..2)
            .find(|&arm| self.rule.guards < MAX_GUARDS && self.has_jumping_loop(arms[arm]))?;
        let condition = self.old[inst].args[0];
        let all = self.bounds(|_| true, |bounds| bounds.surely(condition, arm == 0))?;
        self.rule.guards += 1;
        let results = self.branch(all, |r| r.inline(arms[arm]), |r| r.apart(inst));
        self.rule.guards -= 1;
        Some(results)
    }

    /// Rebuilds a uniform loop that has a barrier or gets one. An index that it steps evenly becomes its first value and
    /// a uniform offset, so that it keeps its shape across the barrier.
    fn in_step(&mut self, inst: Inst, wait: Wait) -> Values {
        let (old, [head, body]) = (self.old, self.old.arms(inst));
        let steps: Vec<_> = (old[head].params.iter().enumerate())
            .map(|(place, &param)| {
                step_of(old, inst, place)
                    .filter(|&step| self.is_uniform(step) && !self.is_uniform(param))
            })
            .collect();
        let firsts = self.get_all(&old[inst].args);
        let starts: Values = (firsts.iter().zip(&steps))
            .map(|(&first, step)| step.map_or(first, |_| self.b.bits(self.b.ty(first), 0)))
            .collect();
        let enter = |r: &mut Self, carried: &[Value]| {
            for (place, &param) in old[head].params.iter().enumerate() {
                let value = match steps[place] {
                    Some(_) => r.b.add(firsts[place], carried[place]),
                    None => carried[place],
                };
                r.bind(param, value);
            }
            (r.inline(head), Values::from_slice(carried))
        };
        self.looped(&starts, enter, |r, carried| {
            let mut next = match wait {
                Wait::AsWritten => r.inline(body),
                Wait::EachRound => r.round(body),
            };
            for (place, step) in steps.iter().enumerate() {
                if let Some(step) = *step {
                    next[place] = r.b.add(carried[place], r.get(step));
                }
            }
            next
        })
    }

    /// A loop's body, and a barrier.
    fn round(&mut self, body: Region) -> Values {
        let next = self.unordered(|r| r.inline(body));
        self.b.statement(Op::Barrier, &[]);
        next
    }

    fn common_rounds_first(&mut self, inst: Inst) -> Option<Values> {
        let (old, [head, body]) = (self.old, self.old.arms(inst));
        let counter = counter(old, inst).filter(|counter| counter.decides)?;
        if !self.jumps(inst) || !old.walk(head).all(|inner| old.is_speculable(inner)) {
            return None;
        }
        let visible = |value| precedes(old, inst, value);
        let [limit, step] = self.bounds(visible, |bounds| common_offsets(bounds, old, counter))?;

        self.remark(inst);

        // The counter's place carries the offset, and the flag's is left as it is.
        let mut carried = self.get_all(&old[inst].args);
        let (first, scalar) = (carried[counter.place], old.ty(counter.value).scalar());
        let resumed = |r: &mut Self, carried: &[Value]| {
            let mut values = Values::from_slice(carried);
            let offset = r.b.cast(carried[counter.place], scalar);
            values[counter.place] = r.b.add(first, offset);
            values
        };
        carried[counter.place] = self.b.constant(0i64);
        if let Some(flag) = counter.flag {
            carried[flag] = self.b.constant(true);
        }
        let enter = |r: &mut Self, carried: &[Value]| {
            let mut yields = Values::from_slice(carried);
            yields.insert(0, r.b.less(carried[counter.place], limit));
            (yields, Values::from_slice(carried))
        };
        let carried = self.looped(&carried, enter, |r, carried| {
            let values = resumed(r, &carried);
            r.bind_all(&old[head].params, &values);
            r.insts(head);
            let mut next = r.round(body);
            next[counter.place] = r.b.add(carried[counter.place], step);
            if let Some(flag) = counter.flag {
                next[flag] = carried[flag];
            }
            next
        });

        let mut rest = resumed(self, &carried);
        if let Some(flag) = counter.flag {
            // This is what the flag starts as, which lets later passes know it again.
            let end = self.before_loop(inst, counter.end);
            rest[flag] = match counter.closed {
                true => self.b.compare(CompareOp::Le, rest[counter.place], end),
                false => self.b.less(rest[counter.place], end),
            };
        }
        let enter = |r: &mut Self, carried: &[Value]| {
            r.bind_all(&old[head].params, carried);
            (r.inline(head), ())
        };
        Some(self.unordered(|r| r.looped(&rest, enter, |r, ()| r.inline(body))))
    }

    /// Computes a value that a loop does not change, outside it.
    fn before_loop(&mut self, inst: Inst, value: Value) -> Value {
        match self.old.made_by(value) {
            Some((op, args)) if !precedes(self.old, inst, value) => {
                let args: Values = args
                    .iter()
                    .map(|&arg| self.before_loop(inst, arg))
                    .collect();
                self.b.value(op, &args, self.old.ty(value))
            }
            _ => self.get(value),
        }
    }
}

/// The offset below which every item's counter is in range, and the step, as `i64`s. The first is 0 if one could wrap.
fn common_offsets(bounds: &mut Bounds<'_>, old: &Kernel, counter: Counter) -> Option<[Value; 2]> {
    let actual_step = bounds.fixed(counter.step)?;
    let (first, end) = (bounds.exact(counter.first)?, bounds.exact(counter.end)?);
    let step = bounds.exact(counter.step)?;
    let b = bounds.builder();
    let step = step.natural(b)?;
    let whole = Range::of(old.ty(counter.value).scalar());
    let beyond = end.plus(b, step)?.within(b, whole)?;
    let valid = b.and(first.valid, beyond.valid);
    let room = b.binary(BinaryOp::Sub, end.low, first.high);
    let (room, none) = (
        b.by(BinaryOp::Add, room, counter.closed.into()),
        b.bits(Scalar::I64, 0),
    );
    Some([
        b.select(valid, room, none),
        b.cast(actual_step, Scalar::I64),
    ])
}
