//! Building IR that works on vectors, and on lanes that are chosen at run time.

use std::collections::HashMap;

use lanework_ir::{
    BinaryOp, Builder, CompareOp, MAX_LANES, Memory, Op, Route, Scalar, Type, UnaryOp, Value,
    Values,
};

use crate::emit::Emit;

/// Short ways to build vector instructions.
pub(crate) trait EmitLanes {
    fn splat(&mut self, x: Value, lanes: u16) -> Value;
    fn extract(&mut self, vector: Value, lane: u16) -> Value;
    fn permute(&mut self, vector: Value, route: Route, n: u32) -> Value;
    fn any(&mut self, mask: Value) -> Value;
    fn all(&mut self, mask: Value) -> Value;

    /// Of `n` vectors laid end to end, every `n`th lane from `first` on.
    fn unzip(&mut self, vectors: &[Value], first: u16) -> Value;

    /// The vector of 0, `stride`, twice `stride` and so on.
    fn ramp(&mut self, ty: Type, stride: i64) -> Value;

    /// A vector whose lanes the closure builds.
    fn assemble(&mut self, ty: Type, lane: impl FnMut(&mut Self, u16) -> Value) -> Value;

    /// The number of the lowest lane of a mask that has one, as a `u64`.
    fn first_lane(&mut self, mask: Value) -> Value;

    /// A loop over the lanes of a mask, from the lowest. The closure gets the lane's number as a `u64`.
    fn for_each_lane(&mut self, mask: Value, body: impl FnOnce(&mut Self, Value));
}

impl EmitLanes for Builder {
    fn splat(&mut self, x: Value, lanes: u16) -> Value {
        self.value(Op::Splat, &[x], Type::new(self.ty(x).scalar(), lanes))
    }

    fn extract(&mut self, vector: Value, lane: u16) -> Value {
        self.value(Op::Extract(lane), &[vector], self.ty(vector).scalar())
    }

    fn permute(&mut self, vector: Value, route: Route, n: u32) -> Value {
        self.value(Op::Permute(route, n as u16), &[vector], self.ty(vector))
    }

    fn any(&mut self, mask: Value) -> Value {
        self.value(Op::Any, &[mask], Scalar::Bool)
    }

    fn all(&mut self, mask: Value) -> Value {
        self.value(Op::All, &[mask], Scalar::Bool)
    }

    fn unzip(&mut self, vectors: &[Value], first: u16) -> Value {
        let ty = self.ty(vectors[0]);
        if !matches!(vectors.len(), 4 | 8) {
            return self.value(Op::Unzip(first), vectors, ty);
        }
        // Those that start at other lanes share these steps.
        let halved = vectors
            .chunks(2)
            .map(|pair| self.value(Op::Unzip(first % 2), pair, ty));
        let halved: Values = halved.collect();
        self.unzip(&halved, first / 2)
    }

    fn ramp(&mut self, ty: Type, stride: i64) -> Value {
        let iota = self.value(Op::Iota, &[], ty);
        self.by(BinaryOp::Mul, iota, stride as u64)
    }

    fn assemble(&mut self, ty: Type, mut lane: impl FnMut(&mut Self, u16) -> Value) -> Value {
        (0..ty.lanes()).fold(self.bits(ty, 0), |vector, number| {
            let x = lane(self, number);
            self.value(Op::Insert(number), &[vector, x], ty)
        })
    }

    fn first_lane(&mut self, mask: Value) -> Value {
        let bits = self.value(Op::MaskBits, &[mask], Scalar::U64);
        self.unary(UnaryOp::TrailingZeros, bits)
    }

    fn for_each_lane(&mut self, mask: Value, body: impl FnOnce(&mut Self, Value)) {
        let bits = self.value(Op::MaskBits, &[mask], Scalar::U64);
        self.while_loop(
            &[bits],
            |b, left| b.versus(CompareOp::Ne, left[0], 0),
            |b, left| {
                let lane = b.unary(UnaryOp::TrailingZeros, left[0]);
                body(b, lane);
                let below = b.by(BinaryOp::Sub, left[0], 1);
                Values::from_slice(&[b.and(left[0], below)])
            },
        );
    }
}

/// Scratch for vectors whose lanes are chosen at run time. Each slot holds one vector of each type.
#[derive(Default)]
pub(crate) struct Spills(HashMap<(Scalar, usize), Memory>);

/// A vector in scratch.
#[derive(Clone, Copy)]
pub(crate) struct Spilled {
    memory: Memory,
    ty: Type,
    /// Whether it is a mask, which scratch holds as numbers.
    is_mask: bool,
}

impl Spills {
    /// Puts a vector into a slot, where it stays until the next of its type comes.
    pub(crate) fn spill(&mut self, b: &mut Builder, slot: usize, mut vector: Value) -> Spilled {
        let is_mask = b.ty(vector).scalar() == Scalar::Bool;
        if is_mask {
            vector = b.cast(vector, Scalar::U32);
        }
        let ty = b.ty(vector);
        let declare = || b.shared("lanes", ty.scalar(), &[MAX_LANES.into()]);
        let memory = *self.0.entry((ty.scalar(), slot)).or_insert_with(declare);
        let start = b.constant(0u64);
        b.statement(Op::Write(memory), &[start, vector]);
        Spilled {
            memory,
            ty,
            is_mask,
        }
    }
}

impl Spilled {
    pub(crate) fn lane(self, b: &mut Builder, lane: Value) -> Value {
        let x = b.value(Op::Read(self.memory), &[lane], self.ty.scalar());
        self.restored(b, x)
    }

    /// The lanes that a vector of `u32` names.
    pub(crate) fn gather(self, b: &mut Builder, lanes: Value) -> Value {
        let all = b.bits(self.ty.with_scalar(Scalar::Bool), 1);
        let args = [b.constant(0u64), b.cast(lanes, Scalar::I32), all];
        let x = b.value(Op::Gather(self.memory), &args, self.ty);
        self.restored(b, x)
    }

    fn restored(self, b: &mut Builder, x: Value) -> Value {
        if self.is_mask {
            b.versus(CompareOp::Ne, x, 0)
        } else {
            x
        }
    }

    pub(crate) fn set_lane(self, b: &mut Builder, lane: Value, x: Value) {
        b.statement(Op::Write(self.memory), &[lane, x]);
    }

    pub(crate) fn vector(self, b: &mut Builder) -> Value {
        let start = b.constant(0u64);
        b.value(Op::Read(self.memory), &[start], self.ty)
    }
}
