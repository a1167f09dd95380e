//! Makes sure that a group decides as one about its barriers, even under a race or after a fault.
//!
//! ```text
//! go = read flag, 0            go = read flag, 0
//! if go { barrier }       →    if first item { write decision, 0, go };  barrier
//!                              go = read decision, 0;  barrier
//!                              if go { barrier }
//! ```
//!
//! It runs before anything is concluded from conditions, as an item may get another's.

use lanework_ir::{Inst, Kernel, Memory, Op, Query, Scalar, Value};

use crate::analysis::flow::{Sources, depends_on, sources};
use crate::emit::{Emit, Inspect};
use crate::rewrite::{Rewriter, Rule, rewrite};

pub(crate) fn broadcast_conditions(kernel: &Kernel) -> Kernel {
    rewrite(
        kernel,
        Broadcast {
            sources: sources(kernel),
            decision: None,
        },
    )
}

struct Broadcast {
    sources: Sources,
    decision: Option<Memory>,
}

impl Rule for Broadcast {
    fn rewrite(r: &mut Rewriter<'_, Self>, inst: Inst) {
        let (old, data) = (r.old, &r.old[inst]);
        // An item that has faulted leaves the loops that hold no barrier.
        let may_differ = |def: Inst| match old[def].op {
            Op::Loop => !old.holds_barrier(def),
            op => op.memory().is_some_and(|memory| old[memory].is_writable()),
        };
        let doubtful = |&condition: &Value| {
            old.holds_barrier(inst) && depends_on(old, &r.rule.sources, condition, may_differ)
        };
        let Some(condition) = old.condition(inst).filter(doubtful) else {
            return r.copy(inst);
        };
        let [first, second] = old.arms(inst);
        let results = if data.op == Op::If {
            let decided = r.broadcast(r.get(condition));
            r.branch(decided, |r| r.inline(first), |r| r.inline(second))
        } else {
            let head = |r: &mut Rewriter<'_, Self>, carried: &[Value]| {
                r.bind_all(&old[first].params, carried);
                let mut yields = r.inline(first);
                yields[0] = r.broadcast(yields[0]);
                (yields, ())
            };
            r.looped(&r.get_all(&data.args), head, |r, ()| r.inline(second))
        };
        r.bind_all(&data.results, &results);
    }
}

impl Rewriter<'_, Broadcast> {
    /// The first item's condition.
    fn broadcast(&mut self, condition: Value) -> Value {
        let b = &mut self.b;
        let decision = *self
            .rule
            .decision
            .get_or_insert_with(|| b.shared("decision", Scalar::Bool, &[1]));
        let zero = b.constant(0u64);
        let is_first = (0..self.old.rank() as u8).fold(b.constant(true), |so_far, axis| {
            let local = b.query(Query::Local, axis);
            let is_first = b.equal(local, zero);
            b.and(so_far, is_first)
        });
        b.when(is_first, |b| {
            b.statement(Op::Write(decision), &[zero, condition])
        });
        b.statement(Op::Barrier, &[]);
        let decided = b.value(Op::Read(decision), &[zero], Scalar::Bool);
        b.statement(Op::Barrier, &[]);
        decided
    }
}
