//! Folds constants, numbers values, drops the checks that ranges prove, and flattens small `if`s.
//!
//! ```text
//! me = local 0                                me = local 0
//! if me < 128 {                               if me < 128 {
//!     check_index me + 128, 256         →         x = read part, me + 128
//!     x = read part, me + 128 * 1             }
//! }
//! ```

mod algebra;
mod facts;
mod narrow;

use lanework_ir::{
    Access, Effect, Inst, Kernel, Op, Query, Region, Scalar, Space, Type, UnaryOp, Value, Values,
};

use self::facts::Facts;
use crate::analysis::counters::{Counter, counter, precedes};
use crate::analysis::ranges::Range;
use crate::emit::{Emit, Inspect};
use crate::rewrite::{Rewriter, Rule, rewrite};
use crate::scoped::Scoped;

/// The most instructions in the arms of an `if` that becomes a select.
const MAX_FLATTENED: usize = 12;

/// What may be concluded about a value from the tests on it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Learn {
    /// For kernels whose barriers are still to be dealt with. A value that all items read from one address may then
    /// be kept once, and under a race it need not be the value that this item tested.
    Nothing,
    /// For kernels whose items run on after a failed check.
    FromConditions,
    FromConditionsAndChecks,
}

/// Needs a kernel without breaks.
pub(crate) fn simplify(kernel: &Kernel, learn: Learn) -> Kernel {
    rewrite(
        kernel,
        Simplify {
            learn,
            numbered: Scoped::default(),
            checked: Scoped::default(),
            facts: Facts::default(),
        },
    )
}

struct Simplify {
    learn: Learn,
    /// The values in scope, by what makes them.
    numbered: Scoped<(Op, Values, Type), Value>,
    /// The conditions that were checked on the way here.
    checked: Scoped<Value, ()>,
    facts: Facts,
}

impl Rule for Simplify {
    fn rewrite(r: &mut Rewriter<'_, Self>, inst: Inst) {
        let old = r.old;
        let data = &old[inst];
        let args = r.get_all(&data.args);
        let repeatable = match data.op {
            Op::Read(memory) | Op::Gather(memory) => {
                matches!(old[memory].space, Space::Buffer(_, Access::Read))
            }
            _ => matches!(old.effect(inst), Effect::Pure | Effect::Guarded),
        };
        match data.op {
            Op::If => r.simplify_if(inst, args[0]),
            Op::Loop => r.simplify_loop(inst, &args),
            Op::Assert(_) => r.check(inst, args[0]),
            Op::CheckIndex(_) => {
                let within = r.make_less(args[0], args[1]);
                r.check(inst, within);
            }
            op if repeatable => {
                let value = r.make(op, &args, old.ty(data.results[0]));
                r.bind(data.results[0], value);
            }
            _ => r.copy(inst),
        }
    }

    fn enter(&mut self) {
        self.numbered.enter();
        self.checked.enter();
        self.facts.enter();
    }

    fn leave(&mut self) {
        self.numbered.leave();
        self.checked.leave();
        self.facts.leave();
    }
}

impl Rewriter<'_, Simplify> {
    /// The simplest value for an operation without effects.
    fn make(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        if let Some(simpler) = self.algebra(op, args, ty) {
            return simpler;
        }
        self.numbered(op, args, ty)
    }

    /// The value of an operation as it stands, which is made once.
    fn numbered(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        let key = (op, Values::from_slice(args), ty);
        let known = self.rule.numbered.get(&key);
        let mut range = self.rule.facts.derive(self.b.kernel(), op, args, ty, known);
        if let Op::Query(Query::Global | Query::Group, axis) = op
            && let Some(extent) =
                (self.rule.numbered).get(&(Op::Query(Query::Extent, axis), Values::new(), ty))
            && self.rule.learn == Learn::FromConditionsAndChecks
        {
            let most = self.rule.facts.range(self.b.kernel(), extent).high;
            range = range.and_then(|range| range.intersection(Range::new(0, most)));
        }
        if let Some(number) = range.and_then(Range::single)
            && !matches!(op, Op::Const(_))
        {
            return self.make_constant(ty, number as u64);
        }
        let value = known.unwrap_or_else(|| {
            let value = self.b.value(op, args, ty);
            self.rule.numbered.insert(key, value);
            value
        });
        if let Some(range) = range {
            self.rule.facts.set(value, range);
        }
        value
    }

    fn truth(&self, condition: Value) -> Option<bool> {
        self.rule
            .facts
            .range(self.b.kernel(), condition)
            .single()
            .map(|number| number == 1)
    }

    fn assume(&mut self, condition: Value, holds: bool) {
        if self.rule.learn != Learn::Nothing {
            self.rule.facts.assume(self.b.kernel(), condition, holds);
        }
    }

    fn check(&mut self, inst: Inst, passes: Value) {
        if self.truth(passes) == Some(true) || self.rule.checked.get(&passes).is_some() {
            return;
        }
        self.copy(inst);
        match self.rule.learn {
            Learn::Nothing => {}
            Learn::FromConditions => self.rule.checked.insert(passes, ()),
            Learn::FromConditionsAndChecks => self.assume(passes, true),
        }
    }

    fn simplify_if(&mut self, inst: Inst, mut condition: Value) {
        let old = self.old;
        let (results, mut arms) = (&old[inst].results, old.arms(inst));
        if let Some((Op::Unary(UnaryOp::Not), &[inner])) = self.b.kernel().made_by(condition) {
            condition = inner;
            arms.reverse();
        }
        let new = match self.truth(condition) {
            Some(holds) => self.inline(arms[usize::from(!holds)]),
            None if self.is_flattenable(inst) => {
                let [then, otherwise] = arms.map(|arm| self.inline(arm));
                let select = |(&x, &y)| self.make(Op::Select, &[condition, x, y], self.b.ty(x));
                then.iter().zip(&otherwise).map(select).collect()
            }
            None => self.keep_if(condition, arms),
        };
        self.bind_all(results, &new);
    }

    fn is_flattenable(&self, inst: Inst) -> bool {
        let old = self.old;
        let mut work = old
            .within(inst)
            .skip(1)
            .filter(|&inner| !matches!(old[inner].op, Op::Const(_)));
        let harmless = |inner| old.effect(inner) == Effect::Pure || old[inner].op == Op::If;
        old[inst]
            .results
            .iter()
            .all(|&result| !old.ty(result).is_vector())
            && work.by_ref().take(MAX_FLATTENED).all(harmless)
            && work.next().is_none()
    }

    fn keep_if(&mut self, condition: Value, arms: [Region; 2]) -> Values {
        let regions = [(arms[0], true), (arms[1], false)].map(|(arm, holds)| {
            self.region(|r| {
                r.assume(condition, holds);
                r.inline(arm)
            })
        });
        let mut results = self.b.branch_on(condition, regions);
        let [then, otherwise] = regions.map(|region| &self.b.kernel()[region].yields);
        for ((result, &x), &y) in results.iter_mut().zip(then).zip(otherwise) {
            if x == y {
                *result = x;
            }
        }
        results
    }

    fn simplify_loop(&mut self, inst: Inst, first: &[Value]) {
        let old = self.old;
        let [head, body] = old.arms(inst);
        let enter = |r: &mut Self, carried: &[Value]| {
            for (at, &param) in old[head].params.iter().enumerate() {
                let next = old[body].yields[at];
                r.bind(
                    param,
                    if next == param {
                        first[at]
                    } else {
                        carried[at]
                    },
                );
                r.rule.facts.carry(
                    r.b.kernel(),
                    carried[at],
                    first[at],
                    facts::trend(old, param, next),
                );
            }
            if let Some(counter) = counter(old, inst) {
                r.learn_counter(inst, counter, first, carried);
            }
            let yields = r.inline(head);
            let condition = yields[0];
            (yields, condition)
        };
        let results = self.looped(first, enter, |r, condition| {
            r.assume(condition, true);
            r.inline(body)
        });
        self.bind_all(&old[inst].results, &results);
    }

    /// Learns that a counter only grows, and drops the flag that guards against its wrapping.
    fn learn_counter(&mut self, inst: Inst, counter: Counter, first: &[Value], carried: &[Value]) {
        let (old, kernel) = (self.old, self.b.kernel());
        let range = |value| match old.constant(value) {
            Some(constant) => Range::exactly(constant),
            None if precedes(old, inst, value) => self.rule.facts.range(kernel, self.get(value)),
            None => Range::of(old.ty(value).scalar()),
        };
        let start = self.rule.facts.range(kernel, first[counter.place]);
        let ranges = [start, range(counter.step), range(counter.end)];
        if self
            .rule
            .facts
            .count(kernel, carried[counter.place], ranges)
            && let Some(flag) = counter.flag
        {
            let always = self.make_constant(Scalar::Bool.into(), 1);
            self.bind(old[old.arms(inst)[0]].params[flag], always);
        }
    }

    fn make_constant(&mut self, ty: Type, bits: u64) -> Value {
        self.make(
            Op::Const(lanework_ir::Const::from_bits(ty.scalar(), bits)),
            &[],
            ty,
        )
    }

    fn make_less(&mut self, x: Value, y: Value) -> Value {
        self.make(
            Op::Compare(lanework_ir::CompareOp::Lt),
            &[x, y],
            self.b.ty(x).with_scalar(Scalar::Bool),
        )
    }
}
