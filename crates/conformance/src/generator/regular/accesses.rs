//! Statements that read and write buffers.

use lanework_ir::{Access, AtomicOp, BinaryOp, Memory, Query, Scalar, Value};

use super::Regular;
use super::terms::Term;
use crate::generator::basics::Basics;

/// The most elements that the axes of a read span.
const MAX_SPAN: u64 = 5000;

impl Regular {
    /// The axes of an array that is read here: a matrix's, a row or a column for each item, or any.
    fn axes(&mut self) -> Vec<Term> {
        let (position, last) = (self.scope.position.clone(), self.last_axis());
        let counter = self.scope.counters.last().copied();
        let mut axes = match (self.random.below(10), counter) {
            (0 | 1, Some(counter)) => [&[counter], &position[..]].concat(),
            (2..=4, Some(counter)) => [&position[..], &[counter]].concat(),
            (5 | 6, Some(counter)) => vec![counter, position[last]],
            (7, Some(counter)) => [&position[..last], &[counter]].concat(),
            (8, _) => {
                let group = self.query(Query::Group, last);
                let all = [
                    &position[..],
                    &self.scope.local,
                    &self.scope.counters,
                    &[group],
                ];
                let all = all.concat();
                vec![self.random.pick(&all), self.random.pick(&all)]
            }
            _ => position,
        };
        for axis in &mut axes {
            if self.random.one_in(4) {
                *axis = self.bent(*axis);
            }
        }
        let span = |axes: &[Term]| axes.iter().map(|axis| axis.most + 1).product::<u64>();
        while span(&axes) > MAX_SPAN && axes.len() > 1 {
            axes.remove(0);
        }
        axes
    }

    /// An element of a new buffer, which has those axes or is flat.
    fn element(&mut self, axes: &[Term], scalar: Scalar) -> Value {
        if self.random.one_in(4) {
            let shape: Vec<_> = axes.iter().map(|axis| axis.most + 1).collect();
            let memory = self.buffer(scalar, &shape, Access::Read);
            let index = |axis: &Term| self.b.convert(axis.value, Scalar::U64);
            let place: Vec<_> = axes.iter().map(index).collect();
            return self.b.load(memory, &place);
        }
        let index = self.flattened(axes);
        let (memory, index) = self.fitted(index, 1, scalar, Access::Read);
        self.load(memory, index)
    }

    pub(super) fn loaded(&mut self, scalar: Scalar) -> Value {
        self.next_line();
        let axes = self.axes();
        self.element(&axes, scalar)
    }

    pub(super) fn read(&mut self) {
        let scalar = self.any_type();
        let value = self.loaded(scalar);
        self.record(value);
    }

    /// The loop of a product of matrices, or of a matrix and a vector.
    pub(super) fn product(&mut self) {
        let (position, last) = (self.scope.position.clone(), self.last_axis());
        let row = match self.random.one_in(2) {
            true => &position[..],
            false => &position[..last.max(1)],
        };
        self.along_a_row(|this, counter| {
            let left = [row, &[counter]].concat();
            let right = [&[counter], &position[last.max(1)..]].concat();
            for axes in [left, right] {
                this.next_line();
                let scalar = this.any_type();
                let value = this.element(&axes, scalar);
                this.record(value);
            }
        });
    }

    /// Reads the neighbours of a cell, which are clamped to the edges or wrap around them.
    pub(super) fn stencil(&mut self) {
        self.counted(|this| {
            let offset = *this.scope.counters.last().expect("this is a loop");
            let mut axes = this.scope.position.clone();
            let axis = this.last_axis().min(this.random.below(4) as usize);
            let Term { value, most, .. } = axes[axis];
            let (moved, reach) = (
                this.b.binary(BinaryOp::Add, value, offset.value),
                offset.most / 2,
            );
            let length = this.size(most + 1);
            let within = if this.random.one_in(3) {
                this.b.binary(BinaryOp::Rem, moved, length)
            } else {
                let [moved, length] = [moved, length].map(|x| this.b.convert(x, Scalar::I32));
                let (centred, last) = (
                    this.b.with(BinaryOp::Sub, moved, reach),
                    this.b.with(BinaryOp::Sub, length, 1),
                );
                let above = this.b.with(BinaryOp::Max, centred, 0);
                let clamped = this.b.binary(BinaryOp::Min, above, last);
                this.b.convert(clamped, this.index)
            };
            axes[axis] = Term::loose(within, most);
            let scalar = this.any_type();
            let value = this.element(&axes, scalar);
            this.record(value);
        });
    }

    /// The index of something that is this item's own.
    fn own(&mut self) -> Term {
        let own = self.flattened(&self.scope.position.clone());
        self.permuted(own)
    }

    /// A new buffer with a few fields for each item, and the indices of all or some of them, in any order.
    fn fields(&mut self, access: Access) -> (Memory, Vec<Value>) {
        let stride = self.random.pick(&[2, 2, 3, 3, 4, 4, 5, 7, 8, 9]);
        let mut fields: Vec<u64> = (0..stride).collect();
        if self.random.one_in(3) {
            let turn = self.random.below(stride) as usize;
            fields.swap(0, turn);
        }
        match self.random.below(6) {
            0 => fields.truncate(1),
            1 => drop(fields.pop()),
            2 => fields.insert(1, self.random.pick(&fields)),
            // As many as a record has, but one belongs to the next.
            3 if access == Access::Read => fields[0] = stride,
            _ => {}
        }
        let count = 1 + fields.iter().fold(0, |most, &field| field.max(most));
        let (own, scalar) = (self.own(), self.any_type());
        let start = self.scaled(own, stride);
        let (memory, start) = self.fitted(start, count, scalar, access);
        let index = |&field: &u64| self.b.with(BinaryOp::Add, start, field);
        (memory, fields.iter().map(index).collect())
    }

    pub(super) fn strided_reads(&mut self) {
        let (memory, indices) = self.fields(Access::Read);
        for index in indices {
            self.next_line();
            let value = self.load(memory, index);
            self.record(value);
        }
    }

    pub(super) fn strided_writes(&mut self) {
        let (memory, indices) = self.fields(Access::Write);
        for &index in &indices {
            self.next_line();
            let value = self.outcome(self.b.kernel()[memory].element);
            self.store(memory, index, value);
            if self.random.one_in(5) {
                let index = self.random.pick(&indices);
                let seen = self.load(memory, index);
                self.record(seen);
            }
        }
    }

    pub(super) fn update_own(&mut self) {
        let (own, scalar) = (self.own(), self.any_type());
        let (memory, index) = self.fitted(own, 1, scalar, Access::Write);
        let before = self.load(memory, index);
        self.record(before);
        let after = self.outcome(scalar);
        self.store(memory, index, after);
    }

    pub(super) fn atomic_type(&mut self) -> Scalar {
        match self.random.pick(&[Scalar::U32, Scalar::I32, Scalar::U64]) {
            Scalar::U64 if !self.atomics_64 => Scalar::U32,
            scalar => scalar,
        }
    }

    /// A bin that all items share, that neighbours share, or that the data chooses.
    pub(super) fn bin(&mut self) -> Term {
        let last = self.last_axis();
        match self.random.below(6) {
            0 | 1 => Term::loose(self.size(2), 2),
            2 => self.query(Query::Group, last),
            3 => self.bent(self.scope.local[last]),
            4 => self.scope.local[last],
            _ => {
                let word = self.loaded(Scalar::U32);
                let low = self.b.with(BinaryOp::And, word, 15);
                Term::loose(self.b.convert(low, self.index), 15)
            }
        }
    }

    pub(super) fn atomics(&mut self) {
        let (bin, scalar) = (self.bin(), self.atomic_type());
        let bins = self.buffer(scalar, &[bin.most + 1], Access::Write);
        self.combine(bins, bin);
    }

    /// Updates a bin by an operation that commutes. What an item finds there depends on the order, but the changes of
    /// the bin's square add up to the same in any.
    pub(super) fn combine(&mut self, bins: Memory, bin: Term) {
        let combining = AtomicOp::ALL
            .iter()
            .filter_map(|&op| Some((op, op.combiner()?)));
        let (op, combiner) = match self.random.one_in(2) {
            true => (AtomicOp::Add, BinaryOp::Add),
            false => self.random.pick(&Vec::from_iter(combining)),
        };
        let scalar = self.b.kernel()[bins].element;
        let operand = match self.random.one_in(3) {
            true => self.b.bits(scalar, 1),
            false => self.outcome(scalar),
        };
        let place = self.b.convert(bin.value, Scalar::U64);
        let before = self.b.atomic(op, bins, &[place], &[operand]);
        if self.random.one_in(2) {
            let after = self.b.binary(combiner, before, operand);
            let [before, after] = [before, after].map(|x| self.b.binary(BinaryOp::Mul, x, x));
            let change = self.b.binary(BinaryOp::Sub, after, before);
            let (changes, first) = (
                self.buffer(scalar, &[1], Access::Write),
                self.b.constant(0u64),
            );
            self.b.atomic(AtomicOp::Add, changes, &[first], &[change]);
        }
    }
}
