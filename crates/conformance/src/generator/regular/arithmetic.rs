//! Statements that compute: divisions, wide arithmetic on small numbers, and sums over a subgroup.

use lanework_ir::{
    BinaryOp, Combiner, CompareOp, Const, Fold, Op, Scalar, SubgroupOp, UnaryOp, Value,
};

use super::Regular;
use crate::generator::basics::{self, Basics};

impl Regular {
    fn integer_type(&mut self) -> Scalar {
        let mut integers = vec![Scalar::U32, Scalar::I32, self.index];
        integers.extend(self.types.iter().filter(|scalar| scalar.is_int()));
        self.random.pick(&integers)
    }

    /// A constant or an argument.
    fn uniform(&mut self, value: Const) -> Value {
        match self.random.one_in(2) {
            true => self.b.constant(value),
            false => self.argument(value),
        }
    }

    /// The item's position, which steps evenly across zero or an end of a type.
    fn ramp(&mut self, scalar: Scalar) -> Value {
        let position = self.scope.position[self.last_axis()];
        let x = self.b.convert(position.value, scalar);
        let slope = self.random.pick(&[1, 1, 1, 2, 3, -1, -2i64]) as u64;
        let x = self.b.with(BinaryOp::Mul, x, slope);
        let crossing = self
            .random
            .pick(&[0, 0, 1 << 31, 1 << 32, scalar.range().0 as u64]);
        let start = crossing.wrapping_sub(slope.wrapping_mul(self.random.below(position.most + 1)));
        let start = match self.random.one_in(3) {
            true => 0,
            false => start,
        };
        let start = self.uniform(Const::from_bits(scalar, start));
        self.b.binary(BinaryOp::Add, x, start)
    }

    pub(super) fn division(&mut self) {
        let scalar = self.integer_type();
        let x = match self.random.below(4) {
            0 => self.loaded(scalar),
            1 => self.outcome(scalar),
            _ => self.ramp(scalar),
        };
        for _ in 0..=self.random.below(3) {
            let bits = match self.random.below(6) {
                0 => self.random.bits() >> self.random.below(64),
                1 => self.random.pick(&[-1, -1, -7, 7, 64, 100i64]) as u64,
                _ => basics::constant(&mut self.random, scalar, true).bits(),
            };
            let divisor = Some(Const::from_bits(scalar, bits)).filter(|y| y.bits() != 0);
            let divisor = divisor.unwrap_or(Const::from_bits(scalar, 7));
            let varies = self.random.one_in(5);
            let y = if varies {
                let any = self.outcome(scalar);
                let count = self.random.below(scalar.bits().into());
                let shorter = self.b.with(BinaryOp::Shr, any, count);
                self.b.with(BinaryOp::Or, shorter, 1)
            } else {
                self.uniform(divisor)
            };
            let op = self.random.pick(&[BinaryOp::Div, BinaryOp::Rem]);
            let divide = |this: &mut Self| {
                let result = this.b.binary(op, x, y);
                this.record(result);
            };
            if scalar.is_signed() && (varies || divisor.to_int() == -1) {
                let least = self.b.bits(scalar, scalar.range().0 as u64);
                let fits = self.b.compare(CompareOp::Ne, x, least);
                self.when(fits, divide);
            } else {
                divide(self);
            }
        }
    }

    /// A few operations, mostly on 64 bits, whose results fit 32 or just fail to.
    pub(super) fn arithmetic(&mut self) {
        use BinaryOp::{Add, And, Div, Max, Min, Mul, Or, Rem, Shl, Shr, Sub, Xor};
        let scalar = match self.random.one_in(3) {
            true => self.integer_type(),
            false => self.index,
        };
        let position = self.scope.position[self.last_axis()].value;
        let mut x = match self.random.below(4) {
            0 => self.ramp(scalar),
            1 => self.b.convert(position, scalar),
            _ => {
                let narrow = self
                    .random
                    .pick(&[Scalar::U8, Scalar::I16, Scalar::I32, Scalar::U32]);
                let word = self.outcome(narrow);
                self.b.convert(word, scalar)
            }
        };
        for _ in 0..=self.random.below(4) {
            let op = self
                .random
                .pick(&[Add, And, Div, Max, Min, Mul, Or, Rem, Shl, Shr, Sub, Xor]);
            let bits = self
                .random
                .pick(&[1, 3, 5, 17, 31, 33, 1001, 0x1_0001, 0x4000_0001]);
            x = match op {
                Add | Sub | Mul | Min | Xor if self.random.one_in(3) => {
                    let y = self.b.convert(position, scalar);
                    self.b.binary(op, x, y)
                }
                _ => self.b.with(op, x, bits),
            };
        }
        let limit = basics::constant(&mut self.random, scalar, true);
        let limit = self.uniform(limit);
        let holds = self.b.compare(self.random.pick(CompareOp::ALL), x, limit);
        let word = self.b.convert(x, Scalar::U32);
        for value in [holds, word] {
            self.record(value);
        }
    }

    /// A loop that digests roots or quotients, which may depend on the digest themselves.
    pub(super) fn quotients(&mut self) {
        let own = self.outcome(Scalar::F32);
        self.counted(|this| {
            let counter = this.scope.counters.last().expect("a loop is open").value;
            let other = match this.random.below(6) {
                0 => this.outcome(Scalar::F32),
                1 | 2 => this.loaded(Scalar::F32),
                _ => this.b.convert(counter, Scalar::F32),
            };
            let sum = this.b.binary(BinaryOp::Add, own, other);
            let slow = match this.random.one_in(2) {
                true => this.b.unary(UnaryOp::Sqrt, sum),
                false => this.b.binary(BinaryOp::Div, own, sum),
            };
            let product = this.b.binary(BinaryOp::Mul, slow, other);
            this.record(product);
            if this.random.one_in(2) {
                this.record(sum);
            }
        });
    }

    pub(super) fn among_lanes(&mut self) {
        let x = self.outcome(Scalar::U32);
        let op = SubgroupOp::Fold(self.random.pick(Fold::ALL), Combiner::Sum);
        let sum = self.b.value(Op::Subgroup(op), &[x], Scalar::U32);
        self.record(sum);
    }
}
