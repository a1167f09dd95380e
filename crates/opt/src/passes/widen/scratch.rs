//! Where arrays lie in scratch, and when shared memory is cleared.

use std::collections::HashSet;

use lanework_ir::{
    AtomicOp, BinaryOp, Inst, Kernel, MAX_LANES, Memory, Op, Query, Region, Space, Type, Value,
};

use super::{Groups, Widener};
use crate::analysis::counters::evaluate;
use crate::emit::{Emit, Inspect};

/// When a shared array must be filled with zeros.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Clearing {
    /// Each group starts by writing all of it.
    Never,
    /// Each group starts by writing all that any group ever writes, which leaves only padding.
    EachRun,
    EachGroup,
}

impl Widener<'_> {
    /// Makes every array into flat scratch, and gives the shared ones.
    pub(super) fn lay_out_scratch(&mut self) -> Vec<Memory> {
        let old = self.old;
        let ops = || old.walk(old.body()).map(|inst| old[inst].op);
        let used: HashSet<Memory> = ops().filter_map(Op::memory).collect();
        let spans_items = |region: Region| {
            let mut holders = old[region]
                .insts
                .iter()
                .filter(|&&inst| !old[inst].regions.is_empty());
            holders.clone().count() > 1 || holders.any(|&inst| old[inst].op != Op::Items)
        };
        self.rule.place.own_slots =
            self.rule.groups == Groups::Whole || super::items::versions_of(old).any(spans_items);
        self.rule.place.slots = match self.rule.place.own_slots {
            true => (0..old.rank()).map(|axis| self.group_size(axis)).product(),
            false => MAX_LANES.into(),
        };
        let mut shared = Vec::new();
        for (memory, data) in
            (old.memories()).filter(|(_, data)| !matches!(data.space, Space::Buffer(..)))
        {
            let elements = match data.space {
                _ if !used.contains(&memory) => 0,
                Space::Private => data.elements().saturating_mul(self.rule.place.slots),
                _ => {
                    shared.push(memory);
                    (data.elements()).next_multiple_of(self.clearing_width(memory).into())
                }
            };
            let new = self.b.memory_mut(memory);
            (new.space, new.rank, new.shape) = (Space::Shared, 1, vec![elements]);
        }
        shared
    }

    /// Lane 0's slot in private memory.
    pub(super) fn slot(&mut self) -> Value {
        let zero = self.b.constant(0u64);
        if !self.rule.place.own_slots {
            return zero;
        }
        (0..self.old.rank()).fold(zero, |slot, axis| {
            let rows = self.b.by(BinaryOp::Mul, slot, self.group_size(axis));
            self.b.add(rows, self.rule.place.local[axis])
        })
    }

    fn clearing_width(&self, memory: Memory) -> u16 {
        let data = &self.old[memory];
        let lanes = self.rule.target.vector_bits / data.element.bits().max(32);
        if data.elements() <= 1 {
            1
        } else {
            lanes.clamp(4, MAX_LANES.into()) as u16
        }
    }

    pub(super) fn clear(&mut self, memory: Memory) {
        let lanes = self.clearing_width(memory);
        let elements = self.b.constant(self.b.kernel()[memory].elements());
        let zero = self.b.bits(Type::new(self.old[memory].element, lanes), 0);
        self.count(elements, lanes.into(), |r, offset| {
            r.b.statement(Op::Write(memory), &[offset, zero])
        });
    }

    /// When an array must be cleared for one version of the kernel.
    pub(super) fn clearing(&self, version: Region, memory: Memory) -> Clearing {
        if self.rule.thrifty
            || self.rule.groups == Groups::Clipped
            || self.old[memory].elements() <= 1
        {
            return Clearing::EachGroup;
        }
        clearing(self.old, version, memory).unwrap_or(Clearing::EachGroup)
    }
}

fn clearing(kernel: &Kernel, region: Region, memory: Memory) -> Option<Clearing> {
    let touches = |&inst: &Inst| kernel[inst].op.memory() == Some(memory);
    let mut users = (kernel[region].insts.iter())
        .filter(|&&inst| kernel.within(inst).any(|inner| touches(&inner)));
    let Some(&first) = users.next() else {
        return Some(Clearing::Never);
    };
    if kernel[first].op == Op::Loop && users.next().is_none() {
        let [head, body] = kernel.arms(first);
        (!kernel.walk(head).any(|inst| touches(&inst))).then_some(())?;
        return clearing(kernel, body, memory);
    }
    (kernel[first].op == Op::Items).then_some(())?;

    let body = kernel[first].regions[0];
    let is_used =
        |value| (kernel.walk(body)).any(|inst| kernel.operands(inst).any(|arg| arg == value));
    let mut written = vec![
        false;
        usize::try_from(kernel[memory].elements())
            .ok()
            .filter(|&n| n <= 1 << 16)?
    ];
    for inst in kernel.walk(body).filter(touches) {
        let stores = match kernel[inst].op {
            Op::Update(AtomicOp::Swap, _) => !is_used(kernel[inst].results[0]),
            op => matches!(op, Op::Write(_)),
        };
        (stores && kernel[body].insts.contains(&inst)).then_some(())?;
        mark(kernel, kernel[inst].args[0], &mut written)?;
    }
    if written.iter().all(|&is| is) {
        return Some(Clearing::Never);
    }
    let writes = |region| {
        (kernel.walk(region).filter(touches))
            .filter(|&inst| !matches!(kernel[inst].op, Op::Read(_)))
            .count()
    };
    (writes(region) == writes(body)).then_some(Clearing::EachRun)
}

/// Marks the element of each item of a group, if an offset depends on nothing else.
fn mark(kernel: &Kernel, offset: Value, elements: &mut [bool]) -> Option<()> {
    let group = kernel.group()?;
    for item in 0..group.iter().product::<u32>() {
        let local = |value| match kernel.made_by(value)? {
            (Op::Query(Query::Local, axis), _) => {
                let later: u32 = group[usize::from(axis) + 1..].iter().product();
                Some(u64::from(item / later % group[usize::from(axis)]).into())
            }
            _ => None,
        };
        let element = usize::try_from(evaluate(kernel, offset, &local)?.bits()).ok()?;
        *elements.get_mut(element)? = true;
    }
    Some(())
}
