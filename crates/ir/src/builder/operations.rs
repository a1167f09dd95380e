//! A method for each plain operation.

use super::Builder;
use crate::{
    AtomicOp, BinaryOp, CompareOp, Const, Local, Memory, Op, Param, ParamData, Query, Scalar, Type,
    UnaryOp, Value,
};

/// Single operations, each as its [`Op`] describes.
impl Builder {
    /// A scalar [`Op::Const`].
    pub fn constant(&mut self, value: impl Into<Const>) -> Value {
        let value = value.into();
        self.value(Op::Const(value), &[], value.scalar())
    }

    /// An [`Op::Const`] with the low bits of `bits` in every lane.
    pub fn bits(&mut self, ty: impl Into<Type>, bits: u64) -> Value {
        let ty = ty.into();
        self.value(Op::Const(Const::from_bits(ty.scalar(), bits)), &[], ty)
    }

    /// [`Op::Param`]
    pub fn param(&mut self, param: Param) -> Value {
        let scalar = match self.kernel.params.get(param) {
            Some(&ParamData::Scalar { scalar, .. }) => scalar,
            _ => Scalar::Bool,
        };
        self.value(Op::Param(param), &[], scalar)
    }

    /// [`Op::Dim`]
    pub fn dim(&mut self, memory: Memory, axis: u8) -> Value {
        self.value(Op::Dim(memory, axis), &[], Scalar::U64)
    }

    /// [`Op::Query`]
    pub fn query(&mut self, query: Query, axis: u8) -> Value {
        self.value(Op::Query(query, axis), &[], Scalar::U64)
    }

    /// [`Op::Unary`]
    pub fn unary(&mut self, op: UnaryOp, x: Value) -> Value {
        self.value(Op::Unary(op), &[x], self.ty(x))
    }

    /// [`Op::Binary`]
    pub fn binary(&mut self, op: BinaryOp, x: Value, y: Value) -> Value {
        self.value(Op::Binary(op), &[x, y], self.ty(x))
    }

    /// [`Op::MulAdd`]
    pub fn mul_add(&mut self, x: Value, y: Value, z: Value) -> Value {
        self.value(Op::MulAdd, &[x, y, z], self.ty(x))
    }

    /// [`Op::Compare`]
    pub fn compare(&mut self, op: CompareOp, x: Value, y: Value) -> Value {
        self.value(
            Op::Compare(op),
            &[x, y],
            self.ty(x).with_scalar(Scalar::Bool),
        )
    }

    /// [`Op::Select`]
    pub fn select(&mut self, condition: Value, x: Value, y: Value) -> Value {
        self.value(Op::Select, &[condition, x, y], self.ty(x))
    }

    /// [`Op::Cast`]
    pub fn cast(&mut self, x: Value, to: Scalar) -> Value {
        self.value(Op::Cast, &[x], self.ty(x).with_scalar(to))
    }

    /// [`Op::Bitcast`]
    pub fn bitcast(&mut self, x: Value, to: Scalar) -> Value {
        self.value(Op::Bitcast, &[x], self.ty(x).with_scalar(to))
    }

    /// [`Op::Load`]
    pub fn load(&mut self, memory: Memory, indices: &[Value]) -> Value {
        self.value(Op::Load(memory), indices, self.element(memory))
    }

    /// [`Op::Store`]
    pub fn store(&mut self, memory: Memory, indices: &[Value], value: Value) {
        self.statement(Op::Store(memory), &[indices, &[value]].concat());
    }

    /// [`Op::Atomic`]
    pub fn atomic(
        &mut self,
        op: AtomicOp,
        memory: Memory,
        indices: &[Value],
        operands: &[Value],
    ) -> Value {
        self.value(
            Op::Atomic(op, memory),
            &[indices, operands].concat(),
            self.element(memory),
        )
    }

    /// [`Op::Get`]
    pub fn get(&mut self, local: Local) -> Value {
        let scalar = self
            .kernel
            .locals
            .get(local)
            .map_or(Scalar::Bool, |data| data.scalar);
        self.value(Op::Get(local), &[], scalar)
    }

    /// [`Op::Set`]
    pub fn set(&mut self, local: Local, value: Value) {
        self.statement(Op::Set(local), &[value]);
    }

    fn element(&self, memory: Memory) -> Scalar {
        self.kernel
            .memories
            .get(memory)
            .map_or(Scalar::Bool, |data| data.element)
    }
}
