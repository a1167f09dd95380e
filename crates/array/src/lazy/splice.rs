//! Copies the body of one kernel into another.

use std::collections::HashMap;

use lanework_ir::{
    Builder, Const, InstData, Kernel, Label, Local, Memory, Op, Param, ParamData, Region, Space,
    Value, Values,
};

/// The new kernel's handles for some of the old one's parameters.
#[derive(Default)]
pub(crate) struct Declared {
    scalars: HashMap<Param, Param>,
    buffers: HashMap<Memory, Memory>,
}

/// Given an operation with the old kernel's handles and its arguments in the new, it may build something else instead.
pub(super) type Replace<'a> = dyn FnMut(&mut Builder, Op, &[Value]) -> Option<Values> + 'a;

pub(super) struct Splice<'a, 'r> {
    old: &'a Kernel,
    scalars: &'a HashMap<Param, Param>,
    replace: &'a mut Replace<'r>,
    memories: HashMap<Memory, Memory>,
    locals: HashMap<Local, Local>,
    labels: HashMap<Label, Label>,
    values: HashMap<Value, Value>,
}

impl Splice<'_, '_> {
    /// Declares parameters of a kernel again. Each use of another must be replaced.
    pub(super) fn declare(
        old: &Kernel,
        b: &mut Builder,
        params: impl Iterator<Item = Param>,
    ) -> Declared {
        let mut declared = Declared::default();
        for param in params {
            match old[param] {
                ParamData::Scalar {
                    ref name, scalar, ..
                } => {
                    declared.scalars.insert(param, b.scalar(name, scalar));
                }
                ParamData::Buffer(memory)
                    if let Space::Buffer(layout, access) = old[memory].space =>
                {
                    let data = &old[memory];
                    let new = b.buffer(&data.name, data.element, data.rank, layout, access);
                    declared.buffers.insert(memory, new);
                }
                _ => unreachable!("a parameter is a scalar or a buffer"),
            }
        }
        declared
    }

    pub(super) fn copy(
        old: &Kernel,
        declared: &Declared,
        b: &mut Builder,
        replace: &mut Replace<'_>,
    ) {
        let mut splice = Splice {
            old,
            scalars: &declared.scalars,
            replace,
            memories: declared.buffers.clone(),
            locals: HashMap::new(),
            labels: HashMap::new(),
            values: HashMap::new(),
        };
        for (memory, data) in old.memories() {
            let new = match data.space {
                Space::Shared => b.shared(&data.name, data.element, &data.shape),
                Space::Private => b.private(&data.name, data.element, &data.shape),
                _ => continue,
            };
            data.length
                .iter()
                .for_each(|name| b.size_at_launch(new, name));
            splice.memories.insert(memory, new);
        }
        for (local, data) in old.locals() {
            // The copy may stand in a loop.
            let (new, zero) = (
                b.local(&data.name, data.scalar),
                b.constant(Const::zero(data.scalar)),
            );
            b.set(new, zero);
            splice.locals.insert(local, new);
        }
        splice.insts(b, old.body());
    }

    fn insts(&mut self, b: &mut Builder, region: Region) {
        let old = self.old;
        for data in old[region].insts.iter().map(|&inst| &old[inst]) {
            let span = b.intern(old[data.span].clone());
            let outer = b.set_span(span);
            let results = self.inst(b, data);
            b.set_span(outer);
            self.values
                .extend(data.results.iter().copied().zip(results));
        }
    }

    fn inst(&mut self, b: &mut Builder, data: &InstData) -> Values {
        let args = self.values_of(&data.args);
        if let Some(results) = (self.replace)(b, data.op, &args) {
            return results;
        }
        // The proof of an index was made for the kernel as it was.
        if data.op == Op::Unchecked {
            return args;
        }
        let op = self.op(b, data.op);
        let regions = Vec::from_iter(data.regions.iter().map(|&region| self.region(b, region)));
        b.inst(op, &args, &self.types(&data.results), &regions)
    }

    fn region(&mut self, b: &mut Builder, region: Region) -> Region {
        let data = &self.old[region];
        let params = b.open(&self.types(&data.params));
        self.values.extend(data.params.iter().copied().zip(params));
        self.insts(b, region);
        b.close(&self.values_of(&data.yields))
    }

    fn op(&mut self, b: &mut Builder, op: Op) -> Op {
        let old = self.old;
        let mut label = |label| *self.labels.entry(label).or_insert_with(|| b.label());
        match op {
            Op::Block(name) => Op::Block(label(name)),
            Op::Break(name) => Op::Break(label(name)),
            Op::Param(param) => Op::Param(self.scalars[&param]),
            Op::Dim(memory, axis) => Op::Dim(self.memories[&memory], axis),
            Op::Load(memory) => Op::Load(self.memories[&memory]),
            Op::Store(memory) => Op::Store(self.memories[&memory]),
            Op::Atomic(how, memory) => Op::Atomic(how, self.memories[&memory]),
            Op::Get(local) => Op::Get(self.locals[&local]),
            Op::Set(local) => Op::Set(self.locals[&local]),
            Op::CheckIndex(cause) => Op::CheckIndex(b.cause(old[cause].clone())),
            Op::Assert(cause) => Op::Assert(b.cause(old[cause].clone())),
            Op::Print(text) => Op::Print(b.message(old[text].stream, old[text].format.clone())),
            _ => op,
        }
    }

    fn values_of(&self, values: &[Value]) -> Values {
        values.iter().map(|value| self.values[value]).collect()
    }

    fn types(&self, values: &[Value]) -> Vec<lanework_ir::Type> {
        values.iter().map(|&value| self.old.ty(value)).collect()
    }
}
