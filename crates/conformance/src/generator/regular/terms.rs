//! Indices whose bounds the generator knows, and the buffers that just hold them.

use lanework_ir::{Access, BinaryOp, CompareOp, Const, Memory, Query, Scalar, Value};

use super::{MAX_BUFFERS, Regular};
use crate::generator::basics::Basics;

/// A number from 0 to `most`, in the kernel's type of indices.
#[derive(Clone, Copy)]
pub(super) struct Term {
    pub(super) value: Value,
    pub(super) most: u64,
    /// What the items in which it is 0 have in common, and so do those in which it is `most`. Each axis has a bit for the
    /// group and one for the local index.
    pub(super) pins: u8,
}

impl Term {
    /// One that tells nothing of the item.
    pub(super) fn loose(value: Value, most: u64) -> Self {
        let pins = 0;
        Self { value, most, pins }
    }
}

impl Regular {
    /// The position, local index or group along an axis.
    pub(super) fn query(&mut self, query: Query, axis: usize) -> Term {
        let (extent, size) = (self.range[axis], self.group[axis]);
        let (count, pins) = match query {
            Query::Group => (extent.div_ceil(size), 1),
            Query::Local => (size.min(extent), 2),
            _ => (extent, 3),
        };
        let value = self.b.query(query, axis as u8);
        Term {
            value: self.b.convert(value, self.index),
            most: count - 1,
            pins: pins << (2 * axis),
        }
    }

    pub(super) fn number(&mut self, number: u64) -> Value {
        self.b.bits(self.index, number)
    }

    /// A number that is a constant, or that the compiler does not know.
    pub(super) fn size(&mut self, number: u64) -> Value {
        match self.random.one_in(3) {
            true => self.number(number),
            false => self.unknown(number),
        }
    }

    /// A number that comes from the launch.
    pub(super) fn unknown(&mut self, number: u64) -> Value {
        let axis = self.range.iter().position(|&extent| extent == number);
        let value = match (self.random.below(12), axis) {
            (0..=5, Some(axis)) => self.b.query(Query::Extent, axis as u8),
            (0, _) if number > 0 && self.buffers() < MAX_BUFFERS / 2 => {
                let memory = self.buffer(Scalar::U32, &[number], Access::Read);
                self.b.dim(memory, 0)
            }
            (1, _) => self.argument(number.into()),
            // The bounds of these are wider than the one number.
            (6 | 7, _) => {
                let value = self.argument(Const::from_bits(self.index, number));
                let power = (number + 1).next_power_of_two();
                let (op, by) = self.random.pick(&[
                    (BinaryOp::And, power - 1),
                    (BinaryOp::Rem, number + 1),
                    (BinaryOp::Or, number & 1),
                    (BinaryOp::Max, number.min(1)),
                ]);
                self.b.with(op, value, by)
            }
            _ => self.argument(Const::from_bits(self.index, number)),
        };
        self.b.convert(value, self.index)
    }

    /// `outer * pitch + inner`
    pub(super) fn joined(&mut self, outer: Term, pitch: (Value, u64), inner: Term) -> Term {
        let start = self.b.binary(BinaryOp::Mul, outer.value, pitch.0);
        Term {
            value: self.b.binary(BinaryOp::Add, start, inner.value),
            most: outer.most * pitch.1 + inner.most,
            pins: outer.pins | inner.pins,
        }
    }

    /// The row-major place of some terms, in rows that may be padded.
    pub(super) fn flattened(&mut self, terms: &[Term]) -> Term {
        terms[1..].iter().fold(terms[0], |outer, &inner| {
            let pitch = inner.most + self.random.pick(&[1, 1, 1, 2, 4]);
            let pitch = (self.size(pitch), pitch);
            self.joined(outer, pitch, inner)
        })
    }

    pub(super) fn scaled(&mut self, term: Term, factor: u64) -> Term {
        Term {
            value: self.b.with(BinaryOp::Mul, term.value, factor),
            most: term.most * factor,
            ..term
        }
    }

    /// A term that differs wherever another does.
    pub(super) fn permuted(&mut self, term: Term) -> Term {
        let Term { value, most, .. } = term;
        match self.random.below(6) {
            0 => {
                let last = self.size(most);
                let value = self.b.binary(BinaryOp::Sub, last, value);
                Term { value, ..term }
            }
            1 => {
                let bits = self.random.pick(&[1, 2, 3, 4, 7, 8, 16, 21]);
                Term {
                    value: self.b.with(BinaryOp::Xor, value, bits),
                    most: most | ((bits + 1).next_power_of_two() - 1),
                    ..term
                }
            }
            _ => term,
        }
    }

    /// A term that is divided, clamped, wrapped around or otherwise made from another.
    pub(super) fn bent(&mut self, term: Term) -> Term {
        use BinaryOp::{Add, And, Div, Max, Min, Or, Rem, Shl, Shr, Sub};
        let Term { value, most, .. } = term;
        let some = self.random.pick(&[1, 2, 3, 5, 8, 16, 24, 32, 50]);
        let by = |this: &mut Self, op| {
            let by = this.size(some);
            this.b.binary(op, value, by)
        };
        let (value, most) = match self.random.below(13) {
            0 => (by(self, Div), most / some),
            1 => (by(self, Rem), some - 1),
            2 => (by(self, Min), most.min(some)),
            3 => (by(self, And), most.min(some)),
            4 => (by(self, Or), most | ((some + 1).next_power_of_two() - 1)),
            5 => (self.b.with(Shr, value, some % 5), most >> (some % 5)),
            6 => (self.b.with(Shl, value, some % 3), most << (some % 3)),
            7 => {
                let above = by(self, Max);
                (self.b.with(Sub, above, some), most.saturating_sub(some))
            }
            8 => {
                let (shifted, count) = (by(self, Add), self.size(most + 1));
                (self.b.binary(Rem, shifted, count), most)
            }
            9 => {
                let (edge, zero) = (self.size(some), self.number(0));
                let (is_near, less) = (
                    self.b.compare(CompareOp::Lt, value, edge),
                    self.b.binary(Sub, value, edge),
                );
                (
                    self.b.select(is_near, zero, less),
                    most.saturating_sub(some),
                )
            }
            10 => {
                let shifted = self.b.with(Add, value, 200);
                let byte = self.b.cast(shifted, Scalar::U8);
                (self.b.cast(byte, self.index), (most + 200).min(255))
            }
            // The sum wraps within the range, and the difference wraps back.
            11 => {
                let large = self.index.range().1 as u64 - some;
                let (sum, large) = (self.b.with(Add, value, large), self.size_of_any(large));
                (self.b.binary(Sub, sum, large), most)
            }
            _ => return self.permuted(term),
        };
        Term::loose(value, most)
    }

    /// A constant or an argument, which may be of any magnitude.
    pub(super) fn size_of_any(&mut self, bits: u64) -> Value {
        match self.random.one_in(2) {
            true => self.number(bits),
            false => self.argument(Const::from_bits(self.index, bits)),
        }
    }

    /// A new buffer for the `count` elements from an index on, and the index to use. If the kernel is to fault here, one
    /// item misses the buffer by one element.
    pub(super) fn fitted(
        &mut self,
        index: Term,
        count: u64,
        scalar: Scalar,
        access: Access,
    ) -> (Memory, Value) {
        let (mut length, mut value) = (index.most + count, index.value);
        let is_one_item = index.pins == (1 << (2 * self.range.len())) - 1;
        if self.fault_wanted && is_one_item && length > 1 && self.random.one_in(2) {
            self.fault_wanted = false;
            match self.random.one_in(3) {
                true => value = self.b.with(BinaryOp::Sub, value, 1),
                false => length -= 1,
            }
        }
        (self.buffer(scalar, &[length], access), value)
    }
}
