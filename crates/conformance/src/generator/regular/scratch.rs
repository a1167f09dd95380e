//! Statements on private arrays, and on shared ones between barriers.

use lanework_ir::{Access, BinaryOp, CompareOp, Memory, Op, Query, Scalar, Value, Values};

use super::Regular;
use super::terms::Term;
use crate::generator::basics::Basics;

impl Regular {
    /// A few sums in an array, which only loops of constant counts index, or also the item's position.
    pub(super) fn private_array(&mut self) {
        let count = self.random.pick(&[2, 3, 4]);
        let sums = self.b.private("sums", Scalar::U32, &[count + 1]);
        let add = |this: &mut Self| {
            this.times(count, |this, element| {
                let (sum, more) = (this.load(sums, element), this.loaded(Scalar::U32));
                let sum = this.b.binary(BinaryOp::Add, sum, more);
                this.store(sums, element, sum);
            });
        };
        match self.random.one_in(2) {
            true => self.counted(add),
            false => add(self),
        }
        if self.random.one_in(4) {
            let position = self.scope.position[self.last_axis()].value;
            let element = self.b.with(BinaryOp::Rem, position, count);
            let value = self.outcome(Scalar::U32);
            self.store(sums, element, value);
        }
        if self.cooperates && self.scope.converged && self.random.one_in(2) {
            self.barrier();
        }
        self.times(count + 1, |this, element| {
            let sum = this.load(sums, element);
            this.record(sum);
        });
    }

    /// Something that the items of a group do together.
    pub(super) fn cooperate(&mut self) {
        self.next_line();
        match self.random.below(8) {
            0 | 1 => self.tile(),
            2 => self.counted(Self::tile),
            3 | 4 => self.tree(),
            5 => self.exchange(),
            _ => self.histogram(),
        }
    }

    fn barrier(&mut self) {
        self.b.statement(Op::Barrier, &[]);
        self.next_line();
    }

    /// An array with a row for each row of the group, its length, and the slot of a column in the item's row.
    fn rows(&mut self, scalar: Scalar, pitch: u64, column: Term) -> (Memory, u64, Value) {
        let last = self.last_axis();
        let length = self.group[..last].iter().product::<u64>() * pitch;
        let mut slot = column;
        for axis in (0..last).rev() {
            let pitch = self.group[axis + 1..last].iter().product::<u64>() * pitch;
            let pitch = (self.number(pitch), pitch);
            slot = self.joined(self.scope.local[axis], pitch, slot);
        }
        (self.b.shared("tile", scalar, &[length]), length, slot.value)
    }

    /// Fills some or all of an array, and reads any of it.
    fn tile(&mut self) {
        let (me, scalar) = (self.scope.local[self.last_axis()], self.any_type());
        let width = self.random.pick(&[1, 1, 1, 2, 3]);
        let column = self.permuted(me);
        let column = self.scaled(column, width);
        let padding = self.random.pick(&[0, 0, 1]);
        let (tile, length, slot) = self.rows(scalar, column.most + width + padding, column);
        let fill = |this: &mut Self| {
            let mut value = this.loaded(scalar);
            for field in 0..this.random.pick(&[1, width, width]) {
                let slot = this.b.with(BinaryOp::Add, slot, field);
                this.store(tile, slot, value);
                value = this.outcome(scalar);
            }
        };
        if self.random.one_in(4) {
            let cut = self.random.below(me.most);
            let is_inside = self.below(me.value, me.most - cut);
            self.when(is_inside, fill);
        } else {
            fill(self);
        }
        self.barrier();
        let peek = |this: &mut Self, offset: Value| {
            let mut index = this.b.binary(BinaryOp::Add, slot, offset);
            index = match this.random.one_in(2) {
                true => this.b.with(BinaryOp::Min, index, length - 1),
                false => this.b.with(BinaryOp::Rem, index, length),
            };
            let value = this.load(tile, index);
            this.record(value);
        };
        let one = self.number(1);
        peek(self, one);
        match self.random.below(3) {
            0 => self.times(4, peek),
            1 => self.times(4, |this, row| {
                let pitch = (this.number(me.most + 1), me.most + 1);
                let index = this.joined(Term::loose(row, 3), pitch, me).value;
                let index = this.b.with(BinaryOp::Rem, index, length);
                let value = this.load(tile, index);
                this.record(value);
            }),
            _ => {}
        }
        self.barrier();
        if padding > 0 && self.random.one_in(2) {
            // The next group must not find this.
            let last = self.number(me.most);
            let is_last = self.b.compare(CompareOp::Eq, me.value, last);
            self.when(is_last, |this| {
                let (beyond, value) = (
                    this.b.with(BinaryOp::Add, slot, width),
                    this.outcome(scalar),
                );
                let beyond = this.b.with(BinaryOp::Min, beyond, length - 1);
                this.store(tile, beyond, value);
            });
            self.barrier();
        }
    }

    /// A loop that halves a power of two until it is zero.
    fn halving(&mut self, first: u64, fill: impl FnOnce(&mut Self, Value)) {
        let first = match self.random.one_in(3) {
            true => self.unknown(first),
            false => self.number(first),
        };
        let step = self.b.open(&[self.index.into()])[0];
        let zero = self.number(0);
        let goes_on = self.b.compare(CompareOp::Gt, step, zero);
        let head = self.b.close(&[goes_on]);
        let body = self.nested(|this| {
            fill(this, step);
            let (op, by) = this.random.pick(&[(BinaryOp::Div, 2), (BinaryOp::Shr, 1)]);
            Values::from_slice(&[this.b.with(op, step, by)])
        });
        self.b.inst(Op::Loop, &[first], &[], &[head, body]);
    }

    /// An array of words in rows of a power of two, where each item has filled its slot.
    fn parts(&mut self) -> (Memory, u64, Value) {
        let last = self.last_axis();
        let pitch = self.group[last].next_power_of_two();
        let (parts, _, slot) = self.rows(Scalar::U32, pitch, self.scope.local[last]);
        let value = self.loaded(Scalar::U32);
        self.store(parts, slot, value);
        self.barrier();
        (parts, pitch, slot)
    }

    /// Sums each row by a tree, and lets one item write what it then has.
    fn tree(&mut self) {
        let (last, (parts, pitch, slot)) = (self.last_axis(), self.parts());
        let me = self.scope.local[last];
        self.halving(pitch / 2, |this, step| {
            let is_busy = this.b.compare(CompareOp::Lt, me.value, step);
            this.when(is_busy, |this| {
                let other = this.b.binary(BinaryOp::Add, slot, step);
                let [x, y] = [slot, other].map(|slot| this.load(parts, slot));
                let x = this.b.with(BinaryOp::Mul, x, 3);
                let sum = this.b.binary(BinaryOp::Add, x, y);
                this.store(parts, slot, sum);
            });
            this.barrier();
        });
        let only = self.random.pick(&[0, 0, 1, me.most, me.most + 1]);
        let only = self.number(only);
        let is_chosen = self.b.compare(CompareOp::Eq, me.value, only);
        self.when(is_chosen, |this| {
            let mut row = this.scope.position.clone();
            row[last] = this.query(Query::Group, last);
            let row = this.flattened(&row);
            let (sums, index) = this.fitted(row, 1, Scalar::U32, Access::Write);
            let sum = this.load(parts, slot);
            this.store(sums, index, sum);
        });
        self.barrier();
        let sum = self.load(parts, slot);
        self.record(sum);
    }

    /// The steps of a scan, or of a sorting network.
    fn exchange(&mut self) {
        let (parts, pitch, slot) = self.parts();
        let (me, is_scan) = (
            self.scope.local[self.last_axis()].value,
            self.random.one_in(2),
        );
        self.halving(pitch.min(32) / 2, |this, gap| {
            if is_scan {
                let has_other = this.b.compare(CompareOp::Ge, me, gap);
                this.when(has_other, |this| {
                    let other = this.b.binary(BinaryOp::Sub, slot, gap);
                    let value = this.load(parts, other);
                    this.record(value);
                });
                this.barrier();
                let value = this.outcome(Scalar::U32);
                this.store(parts, slot, value);
            } else {
                let other = this.b.binary(BinaryOp::Xor, slot, gap);
                let leads = this.b.compare(CompareOp::Gt, other, slot);
                this.when(leads, |this| {
                    let [x, y] = [slot, other].map(|slot| this.load(parts, slot));
                    let swaps = this.b.compare(CompareOp::Gt, x, y);
                    this.when(swaps, |this| {
                        this.store(parts, slot, y);
                        this.store(parts, other, x);
                    });
                });
            }
            this.barrier();
        });
        let value = self.load(parts, slot);
        self.record(value);
    }

    fn histogram(&mut self) {
        let (bin, scalar) = (self.bin(), self.atomic_type());
        let bins = self.b.shared("bins", scalar, &[bin.most + 1]);
        if self.random.one_in(2) {
            let me = self.scope.position[self.last_axis()];
            let is_inside = self.below(me.value, me.most.saturating_sub(5));
            self.when(is_inside, |this| this.combine(bins, bin));
        } else {
            self.combine(bins, bin);
        }
        self.barrier();
        let total = self.load(bins, bin.value);
        self.record(total);
    }
}
