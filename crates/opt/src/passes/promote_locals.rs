//! Turns mutable locals into values that `if`s yield and loops carry.
//!
//! ```text
//! set n, 0                              n = loop (n0 = 0) {
//! loop { yield get n < 9 }         →        yield n0 < 9, n0
//!      { set n, get n + 1 }             } { yield n0 + 1 }
//! ```

use cranelift_entity::SecondaryMap;
use lanework_ir::{Inst, Kernel, Local, Op, Region, Value, Values};

use crate::emit::Inspect;
use crate::rewrite::{Rewriter, Rule};

/// Needs a kernel without breaks.
pub(crate) fn promote_locals(kernel: &Kernel) -> Kernel {
    let mut r = Rewriter::new(
        kernel,
        Promote {
            current: SecondaryMap::new(),
        },
    );
    for (local, data) in kernel.locals() {
        r.rule.current[local] = Some(r.b.bits(data.scalar, 0));
    }
    r.b.clear_locals();
    r.run()
}

struct Promote {
    current: SecondaryMap<Local, Option<Value>>,
}

impl Promote {
    fn values(&self, locals: &[Local]) -> Values {
        locals
            .iter()
            .map(|&local| self.current[local].expect("locals start at zero"))
            .collect()
    }

    fn assign(&mut self, locals: &[Local], values: &[Value]) {
        for (&local, &value) in locals.iter().zip(values) {
            self.current[local] = Some(value);
        }
    }
}

impl Rule for Promote {
    fn rewrite(r: &mut Rewriter<'_, Self>, inst: Inst) {
        let data = &r.old[inst];
        match data.op {
            Op::Get(local) => r.bind_all(&data.results, &r.rule.values(&[local])),
            Op::Set(local) => r.rule.assign(&[local], &[r.get(data.args[0])]),
            Op::If | Op::Loop => r.nested(inst),
            _ => r.copy(inst),
        }
    }
}

impl Rewriter<'_, Promote> {
    /// Every local that the instruction sets follows the values that it already yields and carries.
    fn nested(&mut self, inst: Inst) {
        let old = self.old;
        let set = |inner: Inst| {
            if let Op::Set(local) = old[inner].op {
                Some(local)
            } else {
                None
            }
        };
        let mut locals: Vec<Local> = old.within(inst).filter_map(set).collect();
        locals.sort_unstable();
        locals.dedup();

        let (before, mut args) = (self.rule.values(&locals), self.get_all(&old[inst].args));
        let [first, second] = old.arms(inst);
        let results = if old[inst].op == Op::If {
            self.branch(
                args[0],
                |r| r.with_locals(first, &locals),
                |r| {
                    r.rule.assign(&locals, &before);
                    r.with_locals(second, &locals)
                },
            )
        } else {
            args.extend(before);
            let head = |r: &mut Self, carried: &[Value]| {
                r.receive(&old[first].params, &locals, carried);
                (r.with_locals(first, &locals), ())
            };
            self.looped(&args, head, |r, ()| r.with_locals(second, &locals))
        };
        self.receive(&old[inst].results, &locals, &results);
    }

    fn with_locals(&mut self, region: Region, locals: &[Local]) -> Values {
        let mut yields = self.inline(region);
        yields.extend(self.rule.values(locals));
        yields
    }

    fn receive(&mut self, old: &[Value], locals: &[Local], new: &[Value]) {
        self.bind_all(old, new);
        self.rule.assign(locals, &new[old.len()..]);
    }
}
