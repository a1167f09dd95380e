//! The walk over a kernel's body, with the rules for handles, regions, scope and labels. It keeps its own stack,
//! so no depth overflows the thread's.

use cranelift_entity::EntitySet;

use super::types::list;
use super::{Broken, Rules, levels, require, types};
use crate::{Inst, Kernel, Label, MAX_DEPTH, Op, Region, Scalar, Type, Value};

/// Checks all that the body reaches. An error comes with the instruction to blame.
pub(super) fn check(kernel: &Kernel, rules: Rules) -> Result<(), (Broken, Option<Inst>)> {
    let mut walk = Walk {
        kernel,
        rules,
        open: Vec::new(),
        owned: EntitySet::new(),
        labels: EntitySet::new(),
        visible: EntitySet::new(),
        made: Vec::new(),
        blame: None,
    };
    walk.run().map_err(|broken| (broken, walk.blame))
}

struct Walk<'a> {
    kernel: &'a Kernel,
    rules: Rules,
    /// The regions around the walk, the innermost last.
    open: Vec<Open>,
    owned: EntitySet<Region>,
    labels: EntitySet<Label>,
    visible: EntitySet<Value>,
    /// The visible values, in the order that they were made.
    made: Vec<Value>,
    blame: Option<Inst>,
}

struct Open {
    region: Region,
    /// Its owner, and its place among the owner's regions.
    owner: Option<(Inst, usize)>,
    /// The number of its instructions that are checked.
    done: usize,
    /// The number of values that were visible before its owner.
    outside: usize,
}

impl Walk<'_> {
    fn run(&mut self) -> Result<(), Broken> {
        let kernel = self.kernel;
        require!(
            !kernel.left_open,
            Structure,
            "a region was opened and never closed"
        );
        self.enter(kernel.body, None, 0)?;
        while let Some(open) = self.open.last_mut() {
            let insts = &kernel[open.region].insts;
            if let Some(&inst) = insts.get(open.done) {
                open.done += 1;
                let is_last = open.done == insts.len();
                self.inst(inst, is_last)?;
            } else {
                let open = self.open.pop().expect("a region is open");
                self.leave(open)?;
            }
        }
        Ok(())
    }

    fn inst(&mut self, inst: Inst, is_last: bool) -> Result<(), Broken> {
        self.blame = Some(inst);
        let (kernel, data) = (self.kernel, &self.kernel[inst]);
        let name = || data.op.name();
        require!(
            kernel.spans.is_valid(data.span) && self.has_handle(data.op),
            Handle,
            "`{}` names something of another kernel",
            name()
        );
        self.uses(&data.args, || format!("`{}` takes", name()))?;
        levels::inst(kernel, data, self.rules)?;
        types::check(kernel, data)?;
        let regions = match data.op {
            Op::If | Op::Loop => 2,
            Op::Block(_) | Op::Items => 1,
            _ => 0,
        };
        require!(
            data.regions.len() == regions,
            Structure,
            "`{}` must have {regions} regions, but has {}",
            name(),
            data.regions.len()
        );
        match data.op {
            Op::Block(label) => {
                let is_new = self.labels.insert(label);
                require!(
                    is_new || self.rules == Rules::Any,
                    Structure,
                    "two blocks have the label {label}"
                );
            }
            Op::Break(label) => {
                require!(
                    is_last,
                    Structure,
                    "`break` must be the last instruction of its region"
                );
                require!(
                    self.owners()
                        .take_while(|&op| op != Op::Items)
                        .any(|op| op == Op::Block(label)),
                    Structure,
                    "`break` is not inside the block {label}"
                );
            }
            Op::Items => {
                require!(
                    self.owners().all(|op| op != Op::Items),
                    Structure,
                    "`items` is inside another"
                );
            }
            _ => {}
        }
        match data.regions.first() {
            Some(&region) => self.enter(region, Some((inst, 0)), self.made.len()),
            None => self.make(&data.results),
        }
    }

    fn enter(
        &mut self,
        region: Region,
        owner: Option<(Inst, usize)>,
        outside: usize,
    ) -> Result<(), Broken> {
        let kernel = self.kernel;
        require!(
            kernel.regions.is_valid(region),
            Handle,
            "{region} is of another kernel"
        );
        require!(
            self.owned.insert(region),
            Structure,
            "{region} has two owners"
        );
        require!(
            self.rules == Rules::Any || self.open.len() <= MAX_DEPTH,
            Limit,
            "control flow nests more than {MAX_DEPTH} deep"
        );
        let wanted = match owner {
            Some((inst, 0)) if kernel[inst].op == Op::Loop => self.types(&kernel[inst].args),
            _ => Vec::new(),
        };
        let params = self.types(&kernel[region].params);
        require!(
            params == wanted,
            Type,
            "{} must have the parameters {}, but has {}",
            self.describe(owner),
            list(&wanted),
            list(&params)
        );
        self.open.push(Open {
            region,
            owner,
            done: 0,
            outside,
        });
        self.make(&kernel[region].params)
    }

    fn leave(&mut self, open: Open) -> Result<(), Broken> {
        self.blame = open.owner.map(|(inst, _)| inst);
        self.yields(&open)?;
        let Some((inst, place)) = open.owner else {
            return Ok(());
        };
        let data = &self.kernel[inst];
        if (data.op, place) != (Op::Loop, 0) {
            for value in self.made.drain(open.outside..) {
                self.visible.remove(value);
            }
        }
        match data.regions.get(place + 1) {
            Some(&next) => self.enter(next, Some((inst, place + 1)), open.outside),
            None => self.make(&data.results),
        }
    }

    fn yields(&self, open: &Open) -> Result<(), Broken> {
        let (kernel, data) = (self.kernel, &self.kernel[open.region]);
        let breaks = data
            .insts
            .last()
            .is_some_and(|&last| matches!(kernel[last].op, Op::Break(_)));
        if breaks && data.yields.is_empty() {
            return Ok(());
        }
        self.uses(&data.yields, || {
            format!("{} yields", self.describe(open.owner))
        })?;
        let wanted = match open.owner.map(|(inst, place)| (&kernel[inst], place)) {
            Some((owner, 0)) if owner.op == Op::Loop => {
                [vec![Scalar::Bool.into()], self.types(&owner.results)].concat()
            }
            Some((owner, _)) if owner.op == Op::Loop => self.types(&owner.args),
            Some((owner, _)) => self.types(&owner.results),
            None => Vec::new(),
        };
        let yields = self.types(&data.yields);
        require!(
            yields == wanted,
            Type,
            "{} must yield {}, but yields {}",
            self.describe(open.owner),
            list(&wanted),
            list(&yields)
        );
        Ok(())
    }

    fn uses(&self, values: &[Value], user: impl Fn() -> String) -> Result<(), Broken> {
        for (place, &value) in values.iter().enumerate() {
            require!(
                self.kernel.values.is_valid(value),
                Handle,
                "{} a value of another kernel",
                user()
            );
            require!(
                self.visible.contains(value),
                Scope,
                "{}, in place {place}, a value that is made later or in a region that has ended",
                user()
            );
        }
        Ok(())
    }

    fn make(&mut self, values: &[Value]) -> Result<(), Broken> {
        for &value in values {
            levels::value(self.kernel.ty(value), self.kernel.level, self.rules)?;
            self.visible.insert(value);
            self.made.push(value);
        }
        Ok(())
    }

    fn has_handle(&self, op: Op) -> bool {
        let kernel = self.kernel;
        match op {
            Op::Param(param) => kernel.params.is_valid(param),
            Op::Dim(memory, _) | Op::Stride(memory, _) | Op::Prefetch(memory) => {
                kernel.memories.is_valid(memory)
            }
            Op::CheckIndex(cause) | Op::Assert(cause) | Op::Fault(cause) => {
                kernel.causes.is_valid(cause)
            }
            Op::Print(message) => kernel.messages.is_valid(message),
            Op::Get(local) | Op::Set(local) => kernel.locals.is_valid(local),
            Op::Block(label) | Op::Break(label) => label.as_u32() < kernel.labels,
            _ => op
                .memory()
                .is_none_or(|memory| kernel.memories.is_valid(memory)),
        }
    }

    /// The operations around the walk, the innermost first.
    fn owners(&self) -> impl Iterator<Item = Op> {
        self.open
            .iter()
            .rev()
            .filter_map(|open| open.owner)
            .map(|(inst, _)| self.kernel[inst].op)
    }

    fn types(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&value| self.kernel.ty(value)).collect()
    }

    fn describe(&self, owner: Option<(Inst, usize)>) -> &'static str {
        match owner.map(|(inst, place)| (self.kernel[inst].op, place)) {
            None => "the kernel's body",
            Some((Op::If, 0)) => "the first arm of `if`",
            Some((Op::If, _)) => "the second arm of `if`",
            Some((Op::Loop, 0)) => "the head of `loop`",
            Some((Op::Loop, _)) => "the body of `loop`",
            Some((Op::Items, _)) => "the region of `items`",
            Some(_) => "the region of `block`",
        }
    }
}
