//! What both styles of kernel are made of.

use half::{bf16, f16};
use lanework_ir::{BinaryOp, Builder, CompareOp, Const, Local, Scalar, Value};

use crate::allowances::is_subnormal;
use crate::edges;
use crate::random::Random;

/// A value that is mostly small, so that comparisons go both ways, and sometimes an edge case.
pub(super) fn constant(random: &mut Random, scalar: Scalar, strict_floats: bool) -> Const {
    let small = random.below(40) as i64 - if scalar.is_unsigned() { 0 } else { 12 };
    let value = match (random.below(8), scalar) {
        (0, _) => random.pick(&edges::of(scalar)),
        (_, Scalar::F16) => f16::from_f32(small as f32 * 0.37).into(),
        (_, Scalar::BF16) => bf16::from_f32(small as f32 * 0.37).into(),
        (_, Scalar::F32) => (small as f32 * 0.37).into(),
        (_, Scalar::F64) => (small as f64 * 0.37).into(),
        (1, _) => Const::from_bits(scalar, random.bits()),
        _ => Const::from_bits(scalar, small as u64),
    };
    if is_subnormal(value) && !strict_floats {
        Const::zero(scalar)
    } else {
        value
    }
}

/// Short ways to build common instructions.
pub(super) trait Basics {
    /// `x` and a constant of its type.
    fn with(&mut self, op: BinaryOp, x: Value, bits: u64) -> Value;

    /// A value of any type from one of any other.
    fn convert(&mut self, x: Value, to: Scalar) -> Value;

    /// Mixes a value into a `u32`, so that a wrong one shows there.
    fn mix_into(&mut self, digest: Local, value: Value);
}

impl Basics for Builder {
    fn with(&mut self, op: BinaryOp, x: Value, bits: u64) -> Value {
        let y = self.bits(self.ty(x), bits);
        self.binary(op, x, y)
    }

    fn convert(&mut self, x: Value, to: Scalar) -> Value {
        let from = self.ty(x).scalar();
        if from == to {
            x
        } else if to == Scalar::Bool {
            let three = self.constant(3u8);
            let three = self.convert(three, from);
            self.compare(CompareOp::Gt, x, three)
        } else if from == Scalar::Bool && to.is_float() {
            let byte = self.cast(x, Scalar::U8);
            self.cast(byte, to)
        } else {
            self.cast(x, to)
        }
    }

    fn mix_into(&mut self, digest: Local, mut value: Value) {
        let scalar = self.ty(value).scalar();
        if scalar.is_float() {
            // A NaN's bits are not specified.
            let is_number = self.compare(CompareOp::Eq, value, value);
            let other = self.bits(scalar, 1);
            let number = self.select(is_number, value, other);
            let word = match scalar.bits() {
                16 => Scalar::U16,
                32 => Scalar::U32,
                _ => Scalar::U64,
            };
            value = self.bitcast(number, word);
        }
        if scalar.bits() == 64 {
            let high = self.with(BinaryOp::Shr, value, 29);
            value = self.binary(BinaryOp::Add, value, high);
        }
        let word = self.convert(value, Scalar::U32);
        let old = self.get(digest);
        let scaled = self.with(BinaryOp::Mul, old, 0x0100_0193);
        let new = self.binary(BinaryOp::Add, scaled, word);
        self.set(digest, new);
    }
}
