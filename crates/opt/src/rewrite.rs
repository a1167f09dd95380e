//! The frame of every pass: a walk over one kernel that builds the next.

use cranelift_entity::SecondaryMap;
use lanework_ir::{BinaryOp, Builder, Inst, Kernel, Op, Region, Type, Value, Values};

use crate::emit::{Emit, Inspect};

/// What a pass does with each instruction, and the state that it keeps.
pub(crate) trait Rule: Sized {
    /// Adds what stands for `inst` to the new kernel, and binds its results.
    fn rewrite(r: &mut Rewriter<'_, Self>, inst: Inst);

    /// A scope of the new kernel starts.
    fn enter(&mut self) {}

    /// The values made since the matching [`Rule::enter`] go out of scope.
    fn leave(&mut self) {}
}

/// A walk over an old kernel that builds a new one.
pub(crate) struct Rewriter<'k, R> {
    pub(crate) old: &'k Kernel,
    pub(crate) b: Builder,
    pub(crate) rule: R,
    /// What stands for each old value. Rewriting a region again binds its values anew.
    map: Bindings,
}

/// The new value for each old one that has been rewritten.
pub(crate) type Bindings = SecondaryMap<Value, Option<Value>>;

/// Rewrites a whole kernel by one rule.
pub(crate) fn rewrite<R: Rule>(kernel: &Kernel, rule: R) -> Kernel {
    Rewriter::new(kernel, rule).run()
}

impl<'k, R: Rule> Rewriter<'k, R> {
    pub(crate) fn new(old: &'k Kernel, rule: R) -> Self {
        Self {
            old,
            b: Builder::like(old),
            rule,
            map: SecondaryMap::new(),
        }
    }

    /// Rewrites the body and gives the new kernel.
    pub(crate) fn run(mut self) -> Kernel {
        self.insts(self.old.body());
        self.b.finish()
    }

    /// [`Rewriter::run`], which also gives the new value for each old one.
    pub(crate) fn run_traced(mut self) -> (Kernel, Bindings) {
        self.insts(self.old.body());
        (self.b.finish(), self.map)
    }

    /// The new value for an old one.
    pub(crate) fn get(&self, old: Value) -> Value {
        self.map[old].expect("values are defined before they are used")
    }

    /// Puts other new values in place of all that stand for old ones, and gives those back.
    pub(crate) fn swap_bindings(&mut self, bindings: &mut Bindings) {
        std::mem::swap(&mut self.map, bindings);
    }

    pub(crate) fn bindings(&self) -> &Bindings {
        &self.map
    }

    pub(crate) fn get_all(&self, old: &[Value]) -> Values {
        old.iter().map(|&value| self.get(value)).collect()
    }

    pub(crate) fn bind(&mut self, old: Value, new: Value) {
        self.map[old] = Some(new);
    }

    pub(crate) fn bind_all(&mut self, old: &[Value], new: &[Value]) {
        for (&old, &new) in old.iter().zip(new) {
            self.bind(old, new);
        }
    }

    /// Rewrites one instruction by the rule, under its span.
    pub(crate) fn inst(&mut self, inst: Inst) {
        let outer = self.b.set_span(self.old[inst].span);
        R::rewrite(self, inst);
        self.b.set_span(outer);
    }

    /// Rewrites the instructions of a region into the current one.
    pub(crate) fn insts(&mut self, region: Region) {
        for &inst in &self.old[region].insts {
            self.inst(inst);
        }
    }

    /// Like [`Rewriter::insts`], and gives what the region yields.
    pub(crate) fn inline(&mut self, region: Region) -> Values {
        self.insts(region);
        self.get_all(&self.old[region].yields)
    }

    /// Keeps an instruction as it is, and rewrites its regions.
    pub(crate) fn copy(&mut self, inst: Inst) {
        let old = self.old;
        let data = &old[inst];
        let args = self.get_all(&data.args);
        let results = if data.op == Op::Loop {
            let [head, body] = old.arms(inst);
            let head = |r: &mut Self, carried: &[Value]| {
                r.bind_all(&old[head].params, carried);
                (r.inline(head), ())
            };
            self.looped(&args, head, |r, ()| r.inline(body))
        } else {
            let regions: Vec<_> = data
                .regions
                .iter()
                .map(|&region| self.region(|r| r.inline(region)))
                .collect();
            let types: Vec<Type> = data.results.iter().map(|&result| old.ty(result)).collect();
            self.b.inst(data.op, &args, &types, &regions)
        };
        self.bind_all(&data.results, &results);
    }

    /// Builds a region in a scope of its own.
    pub(crate) fn region(&mut self, fill: impl FnOnce(&mut Self) -> Values) -> Region {
        self.b.open(&[]);
        self.rule.enter();
        let yields = fill(self);
        self.rule.leave();
        self.b.close(&yields)
    }

    pub(crate) fn branch(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Values,
        otherwise: impl FnOnce(&mut Self) -> Values,
    ) -> Values {
        let regions = [self.region(then), self.region(otherwise)];
        self.b.branch_on(condition, regions)
    }

    pub(crate) fn when(&mut self, condition: Value, then: impl FnOnce(&mut Self)) {
        self.branch(condition, statements(then), |_| Values::new());
    }

    /// Builds a loop. The head returns what it yields, and anything else that the body needs.
    pub(crate) fn looped<T>(
        &mut self,
        first: &[Value],
        head: impl FnOnce(&mut Self, &[Value]) -> (Values, T),
        body: impl FnOnce(&mut Self, T) -> Values,
    ) -> Values {
        let carried = self.b.open(&self.b.types(first));
        self.rule.enter();
        let (yields, state) = head(self, &carried);
        let regions = [self.b.close(&yields), self.region(|r| body(r, state))];
        self.rule.leave();
        self.b
            .inst(Op::Loop, first, &self.b.types(&yields[1..]), &regions)
    }

    /// Builds `for i in (0..end).step_by(step)`, where `end` is far from the largest `u64`.
    pub(crate) fn count(&mut self, end: Value, step: u64, body: impl FnOnce(&mut Self, Value)) {
        let zero = self.b.constant(0u64);
        match self.b.kernel().constant(end) {
            Some(end) if end.bits() == 0 => {}
            Some(end) if end.bits() <= step => body(self, zero),
            _ => {
                let head =
                    |r: &mut Self, i: &[Value]| (Values::from_slice(&[r.b.less(i[0], end)]), i[0]);
                self.looped(&[zero], head, |r, i| {
                    body(r, i);
                    Values::from_slice(&[r.b.by(BinaryOp::Add, i, step)])
                });
            }
        }
    }
}

/// Makes a closure that returns nothing into the filler of a region that yields nothing.
pub(crate) fn statements<T>(fill: impl FnOnce(&mut T)) -> impl FnOnce(&mut T) -> Values {
    |context| {
        fill(context);
        Values::new()
    }
}
