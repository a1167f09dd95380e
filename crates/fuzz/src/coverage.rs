//! Which operations and types the cases held.

use std::collections::BTreeSet;
use std::fmt;

use lanework_ir::{
    AtomicOp, BinaryOp, CompareOp, GroupOp, Kernel, Memory, Message, Op, Query, Scalar, SubgroupOp,
    UnaryOp,
};

/// What the cases have held so far.
#[derive(Default)]
pub struct Coverage {
    source: BTreeSet<String>,
    lowered: BTreeSet<String>,
    types: BTreeSet<&'static str>,
}

/// The names of a kernel's operations.
pub fn operations(kernel: &Kernel) -> BTreeSet<String> {
    let names: BTreeSet<_> = kernel
        .walk(kernel.body())
        .map(|inst| kernel[inst].op.name())
        .collect();
    names.into_iter().map(String::from).collect()
}

impl Coverage {
    /// Counts a generated kernel.
    pub fn add_source(&mut self, kernel: &Kernel) {
        self.source.extend(operations(kernel));
        let results = kernel
            .walk(kernel.body())
            .flat_map(|inst| &kernel[inst].results);
        self.types
            .extend(results.map(|&result| kernel.ty(result).scalar().name()));
    }

    /// Counts the operations that the passes made of one.
    pub fn add_lowered(&mut self, names: &str) {
        self.lowered
            .extend(names.split_whitespace().map(String::from));
    }

    /// The types and the members of families of operations that no source held.
    fn missed(&self) -> Vec<String> {
        let memory = Memory::from_u32(0);
        let families = (UnaryOp::ALL.iter().map(|&op| Op::Unary(op)))
            .chain(BinaryOp::ALL.iter().map(|&op| Op::Binary(op)))
            .chain(CompareOp::ALL.iter().map(|&op| Op::Compare(op)))
            .chain(Query::ALL.iter().map(|&query| Op::Query(query, 0)))
            .chain(SubgroupOp::all().map(Op::Subgroup))
            .chain(GroupOp::all().map(Op::Group))
            .chain([Op::Print(Message::from_u32(0))])
            .chain(AtomicOp::ALL.iter().map(|&op| Op::Atomic(op, memory)));
        let operations = families
            .filter(|op| op.is_source())
            .map(|op| op.name().into_owned());
        let types = Scalar::ALL.iter().map(|scalar| scalar.name());
        let types = types
            .filter(|name| !self.types.contains(name))
            .map(String::from);
        operations
            .filter(|name| !self.source.contains(name))
            .chain(types)
            .collect()
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows: [(_, Vec<String>); 4] = [
            (
                "types",
                self.types.iter().map(|&name| name.into()).collect(),
            ),
            ("opcodes reached", self.source.iter().cloned().collect()),
            (
                "and after passes",
                self.lowered.difference(&self.source).cloned().collect(),
            ),
            ("not reached", self.missed()),
        ];
        for (title, names) in rows.iter().filter(|row| !row.1.is_empty()) {
            writeln!(f, "{title} ({}): {}", names.len(), names.join(" "))?;
        }
        Ok(())
    }
}
