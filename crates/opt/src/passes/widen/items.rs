//! The loops over groups, rows and vectors of items.

use lanework_ir::{
    BinaryOp, CompareOp, Inst, Kernel, Memory, Op, Query, Region, Scalar, Type, Value,
};

use super::busy::{Busy, busy_items};
use super::scratch::Clearing;
use super::width::choose_width;
use super::{Groups, Widener};
use crate::analysis::shapes::{Shape, Shapes, across_lanes};
use crate::analysis::versions::versions;
use crate::emit::{Emit, Inspect};
use crate::lanes::EmitLanes;
use crate::rewrite::statements;

/// Where in the launch the code that is being built runs. Each list goes by axis.
#[derive(Default)]
pub(super) struct Place {
    group: Vec<Value>,
    /// Of lane 0.
    pub(super) local: Vec<Value>,
    /// Of lane 0.
    pub(super) global: Vec<Value>,
    /// Whether the groups of a run are one long group, which a kernel allows if it cannot tell.
    pub(super) fused: bool,
    /// The number of items whose private memory is kept. It is laid out element by element, so that the same
    /// element of neighbouring items is a plain vector.
    pub(super) slots: u64,
    /// Whether each item of a group has a slot, or only each lane.
    pub(super) own_slots: bool,
}

/// The items that run along an axis.
#[derive(Clone, Copy)]
pub(super) struct Stretch {
    /// The index in the launch of local index 0.
    origin: Value,
    /// The local index of the first.
    first: u64,
    pub(super) length: Value,
}

/// The regions of which a run takes one.
pub(super) fn versions_of(kernel: &Kernel) -> impl Iterator<Item = Region> {
    let both = versions(kernel).map(|versions| vec![versions.fast, versions.general]);
    both.unwrap_or_else(|| vec![kernel.body()]).into_iter()
}

impl Widener<'_> {
    pub(super) fn group_size(&self, axis: usize) -> u64 {
        self.old.group().expect("the group shape was specialised")[axis].into()
    }

    pub(super) fn run_of_groups(&mut self) {
        self.rule.place.group = (0..self.old.rank())
            .map(|axis| self.b.query(Query::Group, axis as u8))
            .collect();
        let shared = &self.lay_out_scratch();
        let Some(versions) = versions(self.old) else {
            return self.groups(self.old.body(), shared);
        };
        versions.prelude.iter().for_each(|&inst| self.inst(inst));
        let fast = statements(|r: &mut Self| {
            r.rule.small_buffers = true;
            r.groups(versions.fast, shared);
        });
        let general = statements(|r: &mut Self| {
            (r.rule.small_buffers, r.rule.thrifty, r.rule.cold) = (false, true, true);
            r.groups(versions.general, shared);
        });
        self.branch(self.get(versions.test), fast, general);
    }

    /// Runs one version of the kernel for each group.
    fn groups(&mut self, version: Region, shared: &[Memory]) {
        let (old, last) = (self.old, self.old.rank() - 1);
        let sees_groups = |inst: Inst| matches!(old[inst].op, Op::Query(Query::Local | Query::Group, axis) if usize::from(axis) == last);
        self.rule.place.fused = !self.rule.place.own_slots && !old.walk(version).any(sees_groups);
        if self.rule.place.fused {
            return self.insts(version);
        }
        let clearings: Vec<_> = shared
            .iter()
            .map(|&memory| (memory, self.clearing(version, memory)))
            .collect();
        let clear = |r: &mut Self, now: Clearing| {
            for &(memory, _) in clearings.iter().filter(|&&(_, when)| when == now) {
                r.clear(memory);
            }
        };
        clear(self, Clearing::EachRun);
        let (first, length) = (
            self.rule.place.group[last],
            self.b.value(Op::RunLength, &[], Scalar::U64),
        );
        self.count(length, 1, |r, number| {
            r.rule.place.group[last] = r.b.add(first, number);
            clear(r, Clearing::EachGroup);
            r.insts(version);
        });
        self.rule.place.group[last] = first;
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

    pub(super) fn items(&mut self, body: Region) {
        let last = self.old.rank() - 1;
        let busy =
            busy_items(self.old, body, self.rule.groups).filter(|_| !self.rule.target.stopgap);
        let mut stretches: Vec<_> = (0..=last).map(|axis| self.stretch(axis)).collect();
        if let Some(busy) = busy {
            self.narrow(&mut stretches[last], busy);
        }
        let row = match self.b.kernel().constant(stretches[last].length) {
            Some(length) => Some(length.bits()),
            None if self.rule.place.fused => None,
            None => Some(
                busy.and_then(|busy| busy.known_length(self.old))
                    .unwrap_or(u64::MAX)
                    .min(self.group_size(last)),
            ),
        };
        let width = choose_width(self.old, body, &self.rule.target, row, self.rule.thrifty);
        self.rule.lanes = width.lanes;
        self.rule.shapes = across_lanes(self.old, body, width.lanes);
        self.rule.holds = busy.map(|busy| busy.condition);
        if let Some(condition) = self.rule.holds {
            self.rule.shapes[condition] = Shape::Uniform;
        }
        self.plan_zips(body);
        let rows = self.rows_together(body);
        self.remark_on_items(body, &width, rows, busy.is_some());
        self.along(&stretches, rows, body);
        (self.rule.lanes, self.rule.shapes, self.rule.holds) = (1, Shapes::new(), None);
    }

    fn stretch(&mut self, axis: usize) -> Stretch {
        let mut length = self.b.constant(self.group_size(axis));
        let origin = (self.b).binary(BinaryOp::Mul, self.rule.place.group[axis], length);
        if axis + 1 == self.old.rank() && self.rule.place.fused {
            let groups = self.b.value(Op::RunLength, &[], Scalar::U64);
            length = self.b.binary(BinaryOp::Mul, groups, length);
        }
        if self.rule.groups == Groups::Clipped {
            let extent = self.b.query(Query::Extent, axis as u8);
            let left = self.b.binary(BinaryOp::Sub, extent, origin);
            length = self.b.binary(BinaryOp::Min, length, left);
        }
        Stretch {
            origin,
            first: 0,
            length,
        }
    }

    /// Leaves out the items of a row that have nothing to do.
    fn narrow(&mut self, row: &mut Stretch, busy: Busy) {
        let whole = self.b.kernel().constant(row.length);
        row.first = busy.first;
        row.length = match (busy.known_length(self.old), whole) {
            (Some(length), Some(whole)) => self.b.constant(length.min(whole.bits())),
            (Some(length), None) => self.b.by(BinaryOp::Min, row.length, length),
            (None, _) => {
                let end = self.get(busy.end.expect("a length that is not known has an end"));
                let end = self.b.by(BinaryOp::Max, end, 0);
                let end = self.b.cast(end, Scalar::U64);
                self.b.binary(BinaryOp::Min, end, row.length)
            }
        };
    }

    /// Builds something for the item that is `number` along a stretch.
    pub(super) fn at<T>(
        &mut self,
        stretch: Stretch,
        number: Value,
        build: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let [local, global] = self.indices(stretch, number);
        self.rule.place.local.push(local);
        self.rule.place.global.push(global);
        let built = build(self);
        self.rule.place.local.pop();
        self.rule.place.global.pop();
        built
    }

    /// The local and the global index of the item that is `number` along a stretch.
    pub(super) fn indices(&mut self, stretch: Stretch, number: Value) -> [Value; 2] {
        let local = match stretch.first {
            0 => number,
            first => self.b.by(BinaryOp::Add, number, first),
        };
        [local, self.b.add(stretch.origin, local)]
    }

    /// Loops over the items along some axes, the last among them.
    fn along(&mut self, stretches: &[Stretch], rows: u64, body: Region) {
        match *stretches {
            [] => self.insts(body),
            [row] if self.rule.lanes > 1 => self.in_vectors(row, None, body),
            [column, row] if rows > 1 => {
                let whole = self.whole(row.length, self.rule.lanes.into());
                let jammed = self.whole(column.length, rows);
                self.count(whole, self.rule.lanes.into(), |r, x| {
                    r.count(jammed, rows, |r, y| {
                        r.jammed([(column, y), (row, x)], rows, body)
                    });
                });
                let constant = |value| self.b.kernel().constant(value);
                let is_all =
                    |part, all| constant(part).is_some() && constant(part) == constant(all);
                if is_all(whole, row.length) && is_all(jammed, column.length) {
                    return;
                }
                self.count(column.length, 1, |r, y| {
                    let is_done = r.b.less(y, jammed);
                    r.at(column, y, |r| r.in_vectors(row, Some(is_done), body));
                });
            }
            [outer, ref inner @ ..] => self.count(outer.length, 1, |r, number| {
                r.at(outer, number, |r| r.along(inner, rows, body));
            }),
        }
    }

    /// A length rounded down to a multiple of a power of two.
    fn whole(&mut self, length: Value, step: u64) -> Value {
        match self.b.kernel().constant(length) {
            Some(length) => self.b.constant(length.bits() & !(step - 1)),
            None => self.b.by(BinaryOp::And, length, !(step - 1)),
        }
    }

    /// Steps through a row in whole vectors, unless they are done, and then through the rest under a mask.
    fn in_vectors(&mut self, row: Stretch, is_done: Option<Value>, body: Region) {
        let lanes = u64::from(self.rule.lanes);
        let whole = self.whole(row.length, lanes);
        let to_do = is_done.map_or(whole, |is_done| {
            let none = self.b.constant(0u64);
            self.b.select(is_done, none, whole)
        });
        self.count(to_do, lanes, |r, x| r.at(row, x, |r| r.insts(body)));
        if (self.b.kernel().constant(row.length)).is_some_and(|length| length.bits() % lanes == 0) {
            return;
        }
        let rest = self.b.by(BinaryOp::And, row.length, lanes - 1);
        let some = self.b.versus(CompareOp::Ne, rest, 0);
        self.when(some, |r| {
            let numbers = r.b.ramp(Type::new(Scalar::I32, r.rule.lanes), 1);
            let rest = r.b.cast(rest, Scalar::I32);
            let rest = r.b.splat(rest, r.rule.lanes);
            let mask = r.b.less(numbers, rest);
            r.under(mask, |r| r.at(row, whole, |r| r.insts(body)));
        });
    }
}
