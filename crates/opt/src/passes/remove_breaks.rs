//! Replaces blocks and breaks by `if`s and by flags in loop conditions.
//!
//! ```text
//! block b {                             set left, false
//!     loop { yield c } {                loop { yield c & !get left } {
//!         if d { break b }        →         if d { set left, true }
//!         rest                              else { rest }
//!     }                                 }
//!     after                             if !get left { after }
//! }
//! ```
//!
//! What follows a break nests inside the other arm, where it can, so that the values it uses pass through
//! no merge and keep their shapes.

use std::collections::HashMap;

use cranelift_entity::SecondaryMap;
use lanework_ir::{
    BinaryOp, Effect, Inst, Kernel, Label, Local, Op, Region, Scalar, Span, Value, Values,
};

use crate::emit::{Emit, Inspect};
use crate::rewrite::{Rewriter, Rule, statements};

/// The most breaks in a row whose remainders nest. A longer row is cut into parts, to bound the depth.
const MAX_NESTED_EXITS: usize = 12;

pub(crate) fn remove_breaks(kernel: &Kernel) -> Kernel {
    let mut r = Rewriter::new(kernel, RemoveBreaks::default());
    r.rule.survey(kernel, kernel.body(), None);
    r.run()
}

#[derive(Default)]
struct RemoveBreaks {
    /// The blocks around each instruction that it may leave.
    exits: SecondaryMap<Inst, Vec<Label>>,
    /// For each label, the condition of its first break, which is what a user should be shown.
    blame: HashMap<Label, Span>,
    /// For each label, the local that says that its block is being left.
    flags: HashMap<Label, Local>,
}

/// A piece of work. What an instruction with a break in it yields or carries goes through locals, so that
/// its regions are mere lists of steps, to which more can be added.
#[derive(Clone)]
enum Step {
    Inst(Inst),
    /// Keeps an old value in a local.
    Save(Local, Value),
    /// Lets a local's content stand for an old value.
    Restore(Value, Local),
    /// Sets a local to `true`.
    Raise(Local),
    /// An `if` on an old value.
    Test(Value, [Vec<Step>; 2]),
}

impl RemoveBreaks {
    fn survey(&mut self, kernel: &Kernel, region: Region, condition: Option<Span>) -> Vec<Label> {
        let mut all = Vec::new();
        for &inst in &kernel[region].insts {
            let data = &kernel[inst];
            let tested = kernel
                .condition(inst)
                .map(|value| kernel.def(value).map_or(data.span, |def| kernel[def].span));
            let mut exits: Vec<Label> = data
                .regions
                .iter()
                .flat_map(|&inner| self.survey(kernel, inner, tested.or(condition)))
                .collect();
            match data.op {
                Op::Block(label) => exits.retain(|&exit| exit != label),
                Op::Break(label) => {
                    self.blame
                        .entry(label)
                        .or_insert(condition.unwrap_or(data.span));
                    exits.push(label);
                }
                _ => {}
            }
            exits.sort_unstable();
            exits.dedup();
            all.extend(&exits);
            self.exits[inst] = exits;
        }
        all
    }

    fn exits_of(&self, steps: &[Step]) -> Vec<Label> {
        let of_step = |step: &Step| match step {
            Step::Inst(inst) => self.exits[*inst].clone(),
            Step::Test(_, arms) => arms.iter().flat_map(|arm| self.exits_of(arm)).collect(),
            _ => Vec::new(),
        };
        steps.iter().flat_map(of_step).collect()
    }
}

impl Rule for RemoveBreaks {
    fn rewrite(r: &mut Rewriter<'_, Self>, inst: Inst) {
        let data = &r.old[inst];
        match data.op {
            Op::Block(label) => {
                let flag = r.new_flag();
                r.rule.flags.insert(label, flag);
                r.run_steps(&r.steps(data.regions[0]));
            }
            Op::Break(label) => r.run_nested(&[Step::Raise(r.rule.flags[&label])]),
            Op::Loop if !r.rule.exits[inst].is_empty() => r.leavable_loop(inst),
            _ => r.copy(inst),
        }
    }
}

impl Rewriter<'_, RemoveBreaks> {
    fn new_flag(&mut self) -> Local {
        let (flag, no) = (self.b.local("left", Scalar::Bool), self.b.constant(false));
        self.b.set(flag, no);
        flag
    }

    fn locals_for(&mut self, values: &[Value]) -> Vec<Local> {
        values
            .iter()
            .map(|&value| self.b.local("kept", self.old.ty(value).scalar()))
            .collect()
    }

    fn steps(&self, region: Region) -> Vec<Step> {
        self.old[region]
            .insts
            .iter()
            .copied()
            .map(Step::Inst)
            .collect()
    }

    /// The steps of a region that leave its yields in locals.
    fn steps_into(&self, region: Region, locals: &[Local]) -> Vec<Step> {
        self.steps(region)
            .into_iter()
            .chain(saves(locals, &self.old[region].yields))
            .collect()
    }

    /// Whether none of the flags is raised.
    fn staying(&mut self, flags: &[Local]) -> Value {
        let left = flags.iter().fold(self.b.constant(false), |left, &flag| {
            let raised = self.b.get(flag);
            self.b.binary(BinaryOp::Or, left, raised)
        });
        self.b.not(left)
    }

    /// Whether none of the blocks is being left and `condition` holds.
    fn staying_in(&mut self, labels: &[Label], condition: Value) -> Value {
        let mut labels = labels.to_vec();
        labels.sort_unstable();
        labels.dedup();
        let flags: Vec<Local> = labels.iter().map(|label| self.rule.flags[label]).collect();
        let outer = self.b.set_span(self.rule.blame[&labels[0]]);
        let staying = self.staying(&flags);
        let both = self.b.and(staying, condition);
        self.b.set_span(outer);
        both
    }

    fn unless_leaving(&mut self, labels: &[Label], then: impl FnOnce(&mut Self)) {
        if labels.is_empty() {
            return then(self);
        }
        let yes = self.b.constant(true);
        let staying = self.staying_in(labels, yes);
        self.when(staying, then);
    }

    /// Runs steps, in parts of at most [`MAX_NESTED_EXITS`] exits that hand their values on through locals.
    fn run_steps(&mut self, steps: &[Step]) {
        let (mut rest, mut left) = (steps, Vec::new());
        while !rest.is_empty() {
            let mut exits =
                (0..rest.len()).filter(|&at| !self.rule.exits_of(&rest[at..=at]).is_empty());
            let (part, after) = rest.split_at(exits.nth(MAX_NESTED_EXITS).unwrap_or(rest.len()));
            let made = |step: &Step| match *step {
                Step::Inst(inst) => self.old[inst].results.clone(),
                Step::Restore(value, _) => Values::from_slice(&[value]),
                _ => Values::new(),
            };
            let handed: Vec<Value> = if after.is_empty() {
                Vec::new()
            } else {
                part.iter().flat_map(made).collect()
            };
            let locals = self.locals_for(&handed);
            let part: Vec<Step> = part
                .iter()
                .cloned()
                .chain(saves(&locals, &handed))
                .collect();
            self.unless_leaving(&left, |r| r.run_nested(&part));
            self.run_nested(&restores(&handed, &locals).collect::<Vec<_>>());
            left.extend(self.rule.exits_of(&part));
            rest = after;
        }
    }

    /// Runs steps, with all that follows an exit nested under its condition.
    fn run_nested(&mut self, steps: &[Step]) {
        let old = self.old;
        for (at, step) in steps.iter().enumerate() {
            let rest = &steps[at + 1..];
            match *step {
                Step::Save(local, value) => self.b.set(local, self.get(value)),
                Step::Restore(value, local) => {
                    let kept = self.b.get(local);
                    self.bind(value, kept);
                }
                Step::Raise(flag) => {
                    let yes = self.b.constant(true);
                    self.b.set(flag, yes);
                }
                Step::Test(condition, ref arms) => return self.test(condition, arms.clone(), rest),
                Step::Inst(inst) if self.rule.exits[inst].is_empty() => self.inst(inst),
                Step::Inst(inst) if old[inst].op == Op::If => {
                    let locals = self.locals_for(&old[inst].results);
                    let arms = old.arms(inst).map(|arm| self.steps_into(arm, &locals));
                    let rest: Vec<Step> = restores(&old[inst].results, &locals)
                        .chain(rest.iter().cloned())
                        .collect();
                    return self.test(old[inst].args[0], arms, &rest);
                }
                Step::Inst(inst) => {
                    self.inst(inst);
                    if !rest.is_empty() && !matches!(old[inst].op, Op::Break(_)) {
                        self.unless_leaving(&self.rule.exits[inst].clone(), |r| r.run_nested(rest));
                    }
                    return;
                }
            }
        }
    }

    fn test(&mut self, condition: Value, arms: [Vec<Step>; 2], rest: &[Step]) {
        let exits = arms.each_ref().map(|arm| self.rule.exits_of(arm));
        let breaks = |step: &Step| matches!(step, Step::Inst(inst) if matches!(self.old[*inst].op, Op::Break(_)));
        // If one arm surely leaves, the rest belongs to the other.
        let heir = arms
            .iter()
            .position(|arm| arm.iter().any(breaks))
            .map(|leaving| 1 - leaving);
        let arm = |side: usize| {
            let (steps, exits) = (&arms[side], &exits[side]);
            statements(move |r: &mut Self| {
                r.run_steps(steps);
                if heir == Some(side) {
                    r.unless_leaving(exits, |r| r.run_nested(rest));
                }
            })
        };
        self.branch(self.get(condition), arm(0), arm(1));
        if heir.is_none() && !rest.is_empty() {
            self.unless_leaving(&exits.concat(), |r| r.run_nested(rest));
        }
    }

    fn leavable_loop(&mut self, inst: Inst) {
        let old = self.old;
        let (data, exits) = (&old[inst], self.rule.exits[inst].clone());
        let [head, body] = old.arms(inst);
        let (carried, results) = (
            self.locals_for(&old[head].params),
            self.locals_for(&data.results),
        );
        self.run_nested(&saves(&carried, &data.args).collect::<Vec<_>>());

        let mut first: Vec<Step> = restores(&old[head].params, &carried)
            .chain(self.steps(head))
            .collect();
        let second = self.steps_into(body, &carried);
        let yields = old[head].yields.split_first();
        first.extend(saves(&results, yields.map_or(&[], |(_, exits)| exits)));
        let harmless = |inner| {
            old.effect(inner) == Effect::Pure || matches!(old[inner].op, Op::Get(_) | Op::If)
        };
        match yields {
            // Running the head once more, after a break, changes nothing.
            Some((&condition, _)) if old.walk(head).all(harmless) => {
                let head = |r: &mut Self, _: &[Value]| {
                    r.run_nested(&first);
                    (
                        Values::from_slice(&[r.staying_in(&exits, r.get(condition))]),
                        (),
                    )
                };
                self.looped(&[], head, |r, ()| {
                    statements(|r: &mut Self| r.run_steps(&second))(r)
                });
            }
            _ => {
                let done = self.new_flag();
                first.extend(yields.map(|(&condition, _)| {
                    Step::Test(condition, [second, vec![Step::Raise(done)]])
                }));
                let head = |r: &mut Self, _: &[Value]| {
                    let going = r.staying(&[done]);
                    (Values::from_slice(&[r.staying_in(&exits, going)]), ())
                };
                self.looped(&[], head, |r, ()| {
                    statements(|r: &mut Self| r.run_steps(&first))(r)
                });
            }
        }
        self.run_nested(&restores(&data.results, &results).collect::<Vec<_>>());
    }
}

fn saves<'a>(locals: &'a [Local], values: &'a [Value]) -> impl Iterator<Item = Step> + 'a {
    locals
        .iter()
        .zip(values)
        .map(|(&local, &value)| Step::Save(local, value))
}

fn restores<'a>(values: &'a [Value], locals: &'a [Local]) -> impl Iterator<Item = Step> + 'a {
    values
        .iter()
        .zip(locals)
        .map(|(&value, &local)| Step::Restore(value, local))
}
