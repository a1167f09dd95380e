//! Where values come from.

use std::collections::HashSet;

use cranelift_entity::SecondaryMap;
use lanework_ir::{Inst, Kernel, Op, Value, Values};

use crate::emit::Inspect;

/// The values that flow into each result of an `if` or a loop, and into each carried value.
pub(crate) type Sources = SecondaryMap<Value, Values>;

/// Needs a kernel without breaks.
pub(crate) fn sources(kernel: &Kernel) -> Sources {
    let mut sources = Sources::new();
    let mut flow = |into: &[Value], from: &[Value]| {
        for (&into, &from) in into.iter().zip(from) {
            sources[into].push(from);
        }
    };
    for inst in kernel.walk(kernel.body()) {
        let data = &kernel[inst];
        if data.op == Op::Loop {
            let [head, body] = kernel.arms(inst).map(|region| &kernel[region]);
            flow(&data.results, &head.yields[1..]);
            flow(&head.params, &data.args);
            flow(&head.params, &body.yields);
        } else {
            for &arm in &data.regions {
                flow(&data.results, &kernel[arm].yields);
            }
        }
    }
    sources
}

/// Whether a value comes from writable memory. If all items read it from one address it is kept once across a barrier,
/// and under a race it need not then be the value that this item read before.
pub(crate) fn may_race(kernel: &Kernel, sources: &Sources, value: Value) -> bool {
    depends_on(kernel, sources, value, |inst| {
        (kernel[inst].op.memory()).is_some_and(|memory| kernel[memory].is_writable())
    })
}

/// Whether one of the instructions that a value is computed from passes a test.
pub(crate) fn depends_on(
    kernel: &Kernel,
    sources: &Sources,
    value: Value,
    test: impl Fn(Inst) -> bool,
) -> bool {
    let (mut pending, mut seen) = (vec![value], HashSet::new());
    while let Some(value) = pending.pop() {
        if !seen.insert(value) {
            continue;
        }
        pending.extend(&sources[value]);
        match kernel.def(value) {
            Some(inst) if test(inst) => return true,
            Some(inst) => match kernel.condition(inst) {
                Some(condition) => pending.push(condition),
                None => pending.extend(&kernel[inst].args),
            },
            None => {}
        }
    }
    false
}
