//! Removes what no effect depends on: instructions, results of `if`s and loops, and carried values.
//!
//! ```text
//! a, b = if c { yield x, y * y } else { yield z, 0 }    →    a = if c { yield x } else { yield z }
//! write out, i, a                                            write out, i, a
//! ```

use cranelift_entity::SecondaryMap;
use lanework_ir::{Effect, Inst, Kernel, Memory, Op, Region, Space, Value, Values};

use crate::analysis::flow::sources;
use crate::emit::Inspect;
use crate::rewrite::{Rewriter, Rule, rewrite};

/// Needs a kernel without breaks. A loop with no effect goes too, since termination is not promised.
pub(crate) fn remove_dead_code(kernel: &Kernel) -> Kernel {
    rewrite(kernel, liveness(kernel))
}

#[derive(Default)]
struct Live {
    insts: SecondaryMap<Inst, bool>,
    values: SecondaryMap<Value, bool>,
}

enum Need {
    Inst(Inst),
    Value(Value),
}

fn liveness(kernel: &Kernel) -> Live {
    let mut needs = Vec::new();
    let mut parents: SecondaryMap<Inst, Option<Inst>> = SecondaryMap::new();
    let sources = sources(kernel);
    // The writes to each array, which matter only once something reads it.
    let mut writes: SecondaryMap<Memory, Vec<Inst>> = SecondaryMap::new();
    for inst in kernel.walk(kernel.body()) {
        let data = &kernel[inst];
        match data.op {
            Op::Write(memory) | Op::Scatter(memory)
                if !matches!(kernel[memory].space, Space::Buffer(..)) =>
            {
                writes[memory].push(inst)
            }
            _ if kernel.effect(inst) == Effect::Acts => needs.push(Need::Inst(inst)),
            _ => {}
        }
        for &inner in data
            .regions
            .iter()
            .flat_map(|&region| &kernel[region].insts)
        {
            parents[inner] = Some(inst);
        }
    }

    let mut live = Live::default();
    while let Some(need) = needs.pop() {
        match need {
            Need::Value(value) if !std::mem::replace(&mut live.values[value], true) => {
                needs.extend(kernel.def(value).map(Need::Inst));
                needs.extend(sources[value].iter().copied().map(Need::Value));
            }
            Need::Inst(inst) if !std::mem::replace(&mut live.insts[inst], true) => {
                needs.extend(parents[inst].map(Need::Inst));
                if let Some(memory) = kernel[inst].op.memory() {
                    needs.extend(writes[memory].drain(..).map(Need::Inst));
                }
                match kernel.condition(inst) {
                    Some(condition) => needs.push(Need::Value(condition)),
                    None => needs.extend(kernel[inst].args.iter().copied().map(Need::Value)),
                }
            }
            _ => {}
        }
    }
    live
}

impl Live {
    /// Those of `values` that flow into a live one of `receivers`.
    fn kept(&self, receivers: &[Value], values: &[Value]) -> Values {
        receivers
            .iter()
            .zip(values)
            .filter(|&(&receiver, _)| self.values[receiver])
            .map(|(_, &value)| value)
            .collect()
    }
}

impl Rule for Live {
    fn rewrite(r: &mut Rewriter<'_, Self>, inst: Inst) {
        let old = r.old;
        let data = &old[inst];
        if !r.rule.insts[inst] {
            return;
        }
        let Some(condition) = old.condition(inst) else {
            return r.copy(inst);
        };
        let [first, second] = old.arms(inst);
        let arm = |r: &mut Rewriter<'_, Self>, region: Region, receivers: &[Value]| {
            r.insts(region);
            let yields = &old[region].yields;
            r.get_all(
                &r.rule
                    .kept(receivers, &yields[yields.len() - receivers.len()..]),
            )
        };
        let results = if data.op == Op::If {
            r.branch(
                r.get(condition),
                |r| arm(r, first, &data.results),
                |r| arm(r, second, &data.results),
            )
        } else {
            let params = &old[first].params;
            let head = |r: &mut Rewriter<'_, Self>, carried: &[Value]| {
                r.bind_all(&r.rule.kept(params, params), carried);
                let mut yields = arm(r, first, &data.results);
                yields.insert(0, r.get(condition));
                (yields, ())
            };
            r.looped(
                &r.get_all(&r.rule.kept(params, &data.args)),
                head,
                |r, ()| arm(r, second, params),
            )
        };
        r.bind_all(&r.rule.kept(&data.results, &data.results), &results);
    }
}
