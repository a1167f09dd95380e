//! Turns a private array whose indices are all constants into locals.
//!
//! ```text
//! write sums, 2, x    →    set sums_2, x
//! ```

use std::collections::{HashMap, HashSet};

use lanework_ir::{Inst, Kernel, Local, Memory, Op, Space};

use crate::analysis::versions::hot_region;
use crate::emit::Inspect;
use crate::passes::promote_locals::promote_locals;
use crate::rewrite::{Rewriter, Rule, rewrite};

/// The most elements of such an array. No CPU has registers for more.
const MAX_ELEMENTS: u64 = 64;

/// Needs a kernel without breaks. Gives `None` if it has no such array.
pub(crate) fn promote_arrays(kernel: &Kernel) -> Option<Kernel> {
    let (mut accesses, mut indexed) = (HashMap::new(), HashSet::new());
    for inst in kernel.walk(hot_region(kernel)) {
        let data = &kernel[inst];
        let Some(memory) = (data.op.memory()).filter(|&m| kernel[m].space == Space::Private) else {
            continue;
        };
        match kernel.constant(data.args[0]) {
            Some(offset)
                if kernel[memory].elements() <= MAX_ELEMENTS
                    && matches!(data.op, Op::Read(_) | Op::Write(_)) =>
            {
                accesses.insert(inst, (memory, offset.bits()));
            }
            _ => drop(indexed.insert(memory)),
        }
    }
    accesses.retain(|_, (memory, _)| !indexed.contains(memory));
    if accesses.is_empty() {
        return None;
    }
    let locals = HashMap::new();
    Some(promote_locals(&rewrite(
        kernel,
        Promote { accesses, locals },
    )))
}

type Element = (Memory, u64);

struct Promote {
    accesses: HashMap<Inst, Element>,
    locals: HashMap<Element, Local>,
}

impl Rule for Promote {
    fn rewrite(r: &mut Rewriter<'_, Self>, inst: Inst) {
        let Some(&element) = r.rule.accesses.get(&inst) else {
            return r.copy(inst);
        };
        let (data, array) = (&r.old[inst], &r.old[element.0]);
        let declare = || r.b.local(&array.name, array.element);
        let local = *r.rule.locals.entry(element).or_insert_with(declare);
        match data.results[..] {
            [result] => {
                let value = r.b.get(local);
                r.bind(result, value);
            }
            _ => r.b.set(local, r.get(data.args[1])),
        }
    }
}
