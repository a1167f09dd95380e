//! The loops over groups, rows and vectors of items, and the scratch that they use.

use std::collections::HashSet;

use lanework_ir::{
    BinaryOp, CompareOp, Inst, MAX_LANES, Memory, Op, Query, Region, Scalar, Space, Type, Value,
};

use super::width::choose_width;
use super::{Groups, Widener};
use crate::analysis::shapes::{Shapes, across_lanes};
use crate::emit::Emit;
use crate::lanes::EmitLanes;

/// Where in the launch the code that is being built runs. Each list goes by axis.
#[derive(Default)]
pub(super) struct Place {
    group: Vec<Value>,
    /// Of lane 0.
    local: Vec<Value>,
    /// Of lane 0.
    pub(super) global: Vec<Value>,
    /// Whether the groups of a run are one long group, which a kernel allows if it cannot tell.
    fused: bool,
    /// The number of items whose private memory is kept. It is laid out element by element, so that the same
    /// element of neighbouring items is a plain vector.
    pub(super) slots: u64,
}

impl Widener<'_> {
    fn group_size(&self, axis: usize) -> u64 {
        self.old.group().expect("the group shape was specialised")[axis].into()
    }

    pub(super) fn run_of_groups(&mut self) {
        let old = self.old;
        let last = old.rank() - 1;
        let sees_groups = |inst: Inst| matches!(old[inst].op, Op::Query(Query::Local | Query::Group, axis) if usize::from(axis) == last);
        self.rule.place.fused =
            self.rule.groups == Groups::Clipped && !old.walk(old.body()).any(sees_groups);
        self.rule.place.group = (0..=last)
            .map(|axis| self.b.query(Query::Group, axis as u8))
            .collect();
        let shared = self.lay_out_scratch();
        if self.rule.place.fused {
            return self.insts(old.body());
        }
        let (first, length) = (
            self.rule.place.group[last],
            self.b.value(Op::RunLength, &[], Scalar::U64),
        );
        self.count(length, 1, |r, number| {
            r.rule.place.group[last] = r.b.add(first, number);
            shared.iter().for_each(|&memory| r.clear(memory));
            r.insts(old.body());
        });
    }

    /// Makes every array into flat scratch, and gives those that each group must clear.
    fn lay_out_scratch(&mut self) -> Vec<Memory> {
        let old = self.old;
        let used: HashSet<Memory> = old
            .walk(old.body())
            .filter_map(|inst| old[inst].op.memory())
            .collect();
        self.rule.place.slots = match self.rule.groups {
            Groups::Whole => (0..old.rank()).map(|axis| self.group_size(axis)).product(),
            Groups::Clipped => MAX_LANES.into(),
        };
        let mut shared = Vec::new();
        for (memory, data) in old
            .memories()
            .filter(|(_, data)| !matches!(data.space, Space::Buffer(..)))
        {
            let elements = match data.space {
                _ if !used.contains(&memory) => 0,
                Space::Private => data.elements().saturating_mul(self.rule.place.slots),
                _ => {
                    shared.push(memory);
                    data.elements()
                        .next_multiple_of(self.clearing_width(memory).into())
                }
            };
            let new = self.b.memory_mut(memory);
            (new.space, new.rank, new.shape) = (Space::Shared, 1, vec![elements]);
        }
        shared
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

    fn clear(&mut self, memory: Memory) {
        let lanes = self.clearing_width(memory);
        let elements = self.b.constant(self.b.kernel()[memory].elements());
        let zero = self.b.bits(Type::new(self.old[memory].element, lanes), 0);
        self.count(elements, lanes.into(), |r, offset| {
            r.b.statement(Op::Write(memory), &[offset, zero])
        });
    }

    /// The value of a query for lane 0.
    pub(super) fn query(&mut self, query: Query, axis: u8) -> Value {
        let place = &self.rule.place;
        match query {
            Query::Group => place.group[usize::from(axis)],
            Query::Local => place.local[usize::from(axis)],
            Query::Global => place.global[usize::from(axis)],
            _ => self.b.query(query, axis),
        }
    }

    /// Lane 0's slot in private memory.
    pub(super) fn slot(&mut self) -> Value {
        let zero = self.b.constant(0u64);
        if self.rule.groups == Groups::Clipped {
            return zero;
        }
        (0..self.old.rank()).fold(zero, |slot, axis| {
            let rows = self.b.by(BinaryOp::Mul, slot, self.group_size(axis));
            self.b.add(rows, self.rule.place.local[axis])
        })
    }

    pub(super) fn items(&mut self, body: Region) {
        let row = (!self.rule.place.fused).then(|| self.group_size(self.old.rank() - 1));
        self.rule.lanes = choose_width(self.old, body, &self.rule.target, row);
        self.rule.shapes = across_lanes(self.old, body, self.rule.lanes);
        self.along(0, body);
        (self.rule.lanes, self.rule.shapes) = (1, Shapes::new());
    }

    /// Loops over the items along an axis and those after it.
    fn along(&mut self, axis: usize, body: Region) {
        if axis == self.old.rank() {
            return self.insts(body);
        }
        let is_last = axis + 1 == self.old.rank();
        let mut length = self.b.constant(self.group_size(axis));
        let start = self
            .b
            .binary(BinaryOp::Mul, self.rule.place.group[axis], length);
        if is_last && self.rule.place.fused {
            let groups = self.b.value(Op::RunLength, &[], Scalar::U64);
            length = self.b.binary(BinaryOp::Mul, groups, length);
        }
        if self.rule.groups == Groups::Clipped {
            let extent = self.b.query(Query::Extent, axis as u8);
            let left = self.b.binary(BinaryOp::Sub, extent, start);
            length = self.b.binary(BinaryOp::Min, length, left);
        }
        let step = move |r: &mut Self, local: Value| {
            let global = r.b.add(start, local);
            let place = &mut r.rule.place;
            place.local.push(local);
            place.global.push(global);
            r.along(axis + 1, body);
            r.rule.place.local.pop();
            r.rule.place.global.pop();
        };
        if is_last && self.rule.lanes > 1 {
            self.in_vectors(length, step)
        } else {
            self.count(length, 1, step)
        }
    }

    /// Steps through `length` items in whole vectors, and then through the rest under a mask.
    fn in_vectors(&mut self, length: Value, step: impl Fn(&mut Self, Value) + Copy) {
        let lanes = u64::from(self.rule.lanes);
        let known =
            (self.rule.groups == Groups::Whole).then(|| self.group_size(self.old.rank() - 1));
        let whole = match known {
            Some(length) => self.b.constant(length - length % lanes),
            None => self.b.by(BinaryOp::And, length, !(lanes - 1)),
        };
        self.count(whole, lanes, step);
        if known.is_some_and(|length| length % lanes == 0) {
            return;
        }
        let rest = self.b.by(BinaryOp::And, length, lanes - 1);
        let some = self.b.versus(CompareOp::Ne, rest, 0);
        self.when(some, |r| {
            let numbers = r.b.ramp(Type::new(Scalar::I32, r.rule.lanes), 1);
            let rest = r.b.cast(rest, Scalar::I32);
            let rest = r.b.splat(rest, r.rule.lanes);
            let mask = r.b.less(numbers, rest);
            r.under(mask, |r| step(r, whole));
        });
    }
}
