//! Runs the vectors of several rows together, so that what the rows have in common is read once.
//!
//! ```text
//! for k in 0..n {                         for k in 0..n {
//!     sum += a[row, k] * b[k, col]   →        x = b[k, col]
//! }                                           sum0 += a[row, k] * x;  sum1 += a[row + 1, k] * x;  …
//!                                         }
//! ```
//!
//! Each row has its own bindings. A branch or a loop on which all rows and lanes agree is built once, around the work of
//! all the rows. Any other is built for each.

use cranelift_entity::SecondaryMap;
use lanework_ir::{BinaryOp, Effect, Inst, Op, Region, Space, Value, Values};

use super::Widener;
use super::items::Stretch;
use crate::analysis::shapes::{Shape, Shapes, across_rows};
use crate::emit::{Emit, Inspect};
use crate::rewrite::Bindings;

/// The most rows.
const MAX_ROWS: u64 = 8;

/// The most instructions in all the rows.
const MAX_SIZE: usize = 800;

/// The size of the largest old kernel, in values. Each row has a table of that size.
const MAX_KERNEL_SIZE: usize = 8000;

/// The fewest common reads that are worth it outside a loop.
const MIN_STRAIGHT_READS: usize = 4;

/// What is one row's own.
struct Row {
    bindings: Bindings,
    regular: SecondaryMap<Value, Option<Value>>,
    local: Value,
    global: Value,
}

struct Jam {
    rows: Vec<Row>,
    /// A value is uniform here if it is the same in all the rows.
    shapes: Shapes,
}

impl Widener<'_> {
    /// How many rows of an `items` should run together: a power of two.
    pub(super) fn rows_together(&self, body: Region) -> u64 {
        let (old, target) = (self.old, &self.rule.target);
        let is_barred = |inst: Inst| match old[inst].op {
            Op::Subgroup(_) => true,
            op => {
                !self.rule.place.own_slots
                    && op.memory().is_some_and(|m| old[m].space == Space::Private)
            }
        };
        if self.rule.thrifty
            || self.rule.lanes == 1
            || old.rank() == 1
            || old.value_count() > MAX_KERNEL_SIZE
            || old.walk(body).any(is_barred)
        {
            return 1;
        }
        let shapes = across_rows(old, body);
        if !target.always_widen && self.common_reads(&shapes, body) < MIN_STRAIGHT_READS {
            return 1;
        }
        // The sums of all the rows should fit in half the registers.
        let registers = |&value: &Value| {
            let bits = u32::from(self.rule.lanes) * old.ty(value).scalar().bits().max(32);
            let is_own = self.shape(value) == Shape::Varying && !shapes[value].is_uniform();
            u32::from(is_own) * bits.div_ceil(target.vector_bits)
        };
        let carried = (old.walk(body).filter(|&inst| old[inst].op == Op::Loop)).map(|inst| {
            old[old.arms(inst)[0]]
                .params
                .iter()
                .map(registers)
                .sum::<u32>()
        });
        let one = (u32::from(self.rule.lanes) * 32).div_ceil(target.vector_bits);
        let limits = [
            MAX_ROWS,
            self.group_size(old.rank() - 2),
            (target.registers / 2 / carried.fold(one, u32::max)).into(),
            (MAX_SIZE / old.size(body).max(1)) as u64,
        ];
        1 << limits.into_iter().fold(u64::MAX, u64::min).max(1).ilog2()
    }

    /// How many vectors all the rows would read together. One in a loop is enough.
    fn common_reads(&self, rows: &Shapes, region: Region) -> usize {
        let old = self.old;
        let count = |&inst: &Inst| {
            let inside = || {
                old[inst]
                    .regions
                    .iter()
                    .map(|&inner| self.common_reads(rows, inner))
                    .sum()
            };
            match (old[inst].op, &old[inst].results[..]) {
                (Op::Read(_), &[result]) => {
                    usize::from(rows[result].is_uniform() && !self.shape(result).is_uniform())
                }
                (Op::Loop, _) if self.all_agree(rows, inst) => MIN_STRAIGHT_READS * inside(),
                (Op::If, _) => inside(),
                _ => 0,
            }
        };
        old[region].insts.iter().map(count).sum()
    }

    fn all_agree(&self, rows: &Shapes, inst: Inst) -> bool {
        (self.old.condition(inst))
            .is_some_and(|c| rows[c].is_uniform() && self.shape(c).is_uniform())
    }

    /// Builds the body of an `items` for a vector in each of some rows, given the first along the last two axes.
    pub(super) fn jammed(
        &mut self,
        [(column, y), (row, x)]: [(Stretch, Value); 2],
        rows: u64,
        body: Region,
    ) {
        let new_row = |number| {
            let y = self.b.by(BinaryOp::Add, y, number);
            let [local, global] = self.indices(column, y);
            let (bindings, regular) = (self.bindings().clone(), SecondaryMap::new());
            Row {
                bindings,
                regular,
                local,
                global,
            }
        };
        let jam = &mut Jam {
            rows: (0..rows).map(new_row).collect(),
            shapes: across_rows(self.old, body),
        };
        self.at(column, y, |r| r.at(row, x, |r| r.jam(jam, body)));
    }

    fn in_row<T>(&mut self, row: &mut Row, build: impl FnOnce(&mut Self) -> T) -> T {
        let axis = self.old.rank() - 2;
        (self.rule.place.local[axis], self.rule.place.global[axis]) = (row.local, row.global);
        let mut swap = |r: &mut Self| {
            r.swap_bindings(&mut row.bindings);
            std::mem::swap(&mut r.rule.regular, &mut row.regular);
        };
        swap(self);
        let built = build(self);
        swap(self);
        built
    }

    fn jam(&mut self, jam: &mut Jam, region: Region) {
        for &inst in &self.old[region].insts {
            let data = &self.old[inst];
            let outer = self.b.set_span(data.span);
            let is_common = matches!(
                self.old.effect(inst),
                Effect::Pure | Effect::Guarded | Effect::Reads
            ) && jam.shapes[data.results[0]].is_uniform();
            match data.op {
                Op::Loop if self.all_agree(&jam.shapes, inst) => self.jam_loop(jam, inst),
                Op::If if self.all_agree(&jam.shapes, inst) => self.jam_if(jam, inst),
                Op::If if self.jam_guard(jam, inst).is_some() => {}
                _ if is_common => {
                    self.in_row(&mut jam.rows[0], |r| r.inst(inst));
                    jam.share(data.results[0]);
                }
                _ => self.each_row(jam, inst),
            }
            self.b.set_span(outer);
        }
    }

    fn each_row(&mut self, jam: &mut Jam, inst: Inst) {
        for row in &mut jam.rows {
            self.in_row(row, |r| r.inst(inst));
        }
        // Under a race the rows may have read different values, and a check on one must hold for all.
        for &result in &self.old[inst].results {
            if jam.copies(result) == 1 {
                jam.share(result);
            }
        }
    }

    fn jam_if(&mut self, jam: &mut Jam, inst: Inst) {
        let data = &self.old[inst];
        let condition = self.in_row(&mut jam.rows[0], |r| r.get(data.args[0]));
        let arms =
            (self.old.arms(inst)).map(|arm| self.region(|r| r.jam_flow(jam, arm, &data.results)));
        let results = self.b.branch_on(condition, arms);
        jam.bind(&data.results, &results);
    }

    /// Builds an `if` with a version for when all the rows take the arm that gains by being together.
    fn jam_guard(&mut self, jam: &mut Jam, inst: Inst) -> Option<()> {
        let (data, arms) = (&self.old[inst], self.old.arms(inst));
        let gains = |&arm: &usize| self.common_reads(&jam.shapes, arms[arm]) >= MIN_STRAIGHT_READS;
        let arm = (0..2).find(gains).filter(|_| self.rule.versions == 0)?;
        let mut all = self.b.constant(true);
        for row in &mut jam.rows {
            let here = self.in_row(row, |r| r.surely_all(data.args[0], arm == 0));
            all = self.b.and(all, here);
        }
        let together = self.region(|r| r.jam_flow(jam, arms[arm], &data.results));
        let apart = self.region(|r| {
            r.without_versions(|r| r.each_row(jam, inst));
            r.jam_values(jam, &data.results, &data.results)
        });
        let results = self.b.branch_on(all, [together, apart]);
        jam.bind(&data.results, &results);
        Some(())
    }

    fn jam_loop(&mut self, jam: &mut Jam, inst: Inst) {
        let (old, data, [head, body]) = (self.old, &self.old[inst], self.old.arms(inst));
        let params = &old[head].params;
        let first = self.jam_values(jam, params, &data.args);
        let shared = std::cell::RefCell::new(&mut *jam);
        let enter = |r: &mut Self, carried: &[Value]| {
            let jam = &mut **shared.borrow_mut();
            jam.bind(params, carried);
            let mut yields = r.jam_flow(jam, head, &data.results);
            yields.insert(
                0,
                r.in_row(&mut jam.rows[0], |r| r.get(old[head].yields[0])),
            );
            (yields, ())
        };
        let results = self.looped(&first, enter, |r, ()| {
            r.jam_flow(&mut shared.borrow_mut(), body, params)
        });
        jam.bind(&data.results, &results);
    }

    /// Builds a region, and gives the last of its yields as they flow into `receivers`.
    fn jam_flow(&mut self, jam: &mut Jam, region: Region, receivers: &[Value]) -> Values {
        self.jam(jam, region);
        let yields = &self.old[region].yields;
        self.jam_values(jam, receivers, &yields[yields.len() - receivers.len()..])
    }

    /// Old values as they flow into `receivers`: once where the rows have it in common, and else once for each row.
    fn jam_values(&mut self, jam: &mut Jam, receivers: &[Value], values: &[Value]) -> Values {
        let mut new = Values::new();
        for (&receiver, &value) in receivers.iter().zip(values) {
            let copies = jam.copies(receiver);
            for row in &mut jam.rows[..copies] {
                new.extend(self.in_row(row, |r| r.shaped_for(&[receiver], &[value])));
            }
        }
        new
    }
}

impl Jam {
    fn copies(&self, old: Value) -> usize {
        if self.shapes[old].is_uniform() {
            1
        } else {
            self.rows.len()
        }
    }

    /// Gives all the rows what the first has for an old value.
    fn share(&mut self, old: Value) {
        let (first, others) = self.rows.split_first_mut().expect("there are rows");
        for row in others {
            (row.bindings[old], row.regular[old]) = (first.bindings[old], first.regular[old]);
        }
    }

    /// Takes values in the order of [`Widener::jam_values`].
    fn bind(&mut self, receivers: &[Value], mut new: &[Value]) {
        for &receiver in receivers {
            let (own, rest) = new.split_at(self.copies(receiver));
            for (row, &value) in self.rows.iter_mut().zip(own.iter().cycle()) {
                row.bindings[receiver] = Some(value);
            }
            new = rest;
        }
    }
}
