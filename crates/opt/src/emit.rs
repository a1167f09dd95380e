//! Shorthands for reading and building IR.

use lanework_ir::{
    BinaryOp, Builder, CompareOp, Const, Effect, Inst, Kernel, Op, Region, UnaryOp, Value, Values,
};

/// Questions that passes ask of a kernel.
pub trait Inspect {
    /// The operation that makes a value, and its arguments.
    fn made_by(&self, value: Value) -> Option<(Op, &[Value])>;

    /// The constant in every lane of a value.
    fn constant(&self, value: Value) -> Option<Const>;

    /// The two regions of an `if` or a loop.
    fn arms(&self, inst: Inst) -> [Region; 2];

    /// The condition of an `if` or a loop.
    fn condition(&self, inst: Inst) -> Option<Value>;

    /// An instruction and all those inside it.
    fn within(&self, inst: Inst) -> impl Iterator<Item = Inst>;

    /// Whether an instruction may run where it was not asked for.
    fn is_speculable(&self, inst: Inst) -> bool;

    /// The number of instructions in a region that take any time.
    fn size(&self, region: Region) -> usize;

    /// Whether an instruction is a barrier or has one inside.
    fn holds_barrier(&self, inst: Inst) -> bool;

    /// The values that an instruction takes and that its own regions yield.
    fn operands(&self, inst: Inst) -> impl Iterator<Item = Value>;
}

impl Inspect for Kernel {
    fn made_by(&self, value: Value) -> Option<(Op, &[Value])> {
        self.def(value)
            .map(|inst| (self[inst].op, &self[inst].args[..]))
    }

    fn constant(&self, value: Value) -> Option<Const> {
        match self.made_by(value)? {
            (Op::Const(constant), _) => Some(constant),
            _ => None,
        }
    }

    fn arms(&self, inst: Inst) -> [Region; 2] {
        [self[inst].regions[0], self[inst].regions[1]]
    }

    fn condition(&self, inst: Inst) -> Option<Value> {
        match self[inst].op {
            Op::If => Some(self[inst].args[0]),
            Op::Loop => self[self[inst].regions[0]].yields.first().copied(),
            _ => None,
        }
    }

    fn within(&self, inst: Inst) -> impl Iterator<Item = Inst> {
        std::iter::once(inst).chain(
            self[inst]
                .regions
                .iter()
                .flat_map(|&region| self.walk(region)),
        )
    }

    fn is_speculable(&self, inst: Inst) -> bool {
        match self.effect(inst) {
            Effect::Guarded => (self.constant(self[inst].args[1])).is_some_and(|y| y.to_int() > 0),
            effect => effect == Effect::Pure,
        }
    }

    fn size(&self, region: Region) -> usize {
        (self.walk(region))
            .filter(|&inst| !self[inst].args.is_empty())
            .count()
    }

    fn holds_barrier(&self, inst: Inst) -> bool {
        self.within(inst).any(|inner| self[inner].op == Op::Barrier)
    }

    fn operands(&self, inst: Inst) -> impl Iterator<Item = Value> {
        let yields = self[inst]
            .regions
            .iter()
            .flat_map(|&region| &self[region].yields);
        self[inst].args.iter().chain(yields).copied()
    }
}

/// Short ways to build common instructions.
pub(crate) trait Emit {
    /// `x op constant`, with the low bits of the constant in `x`'s type.
    fn by(&mut self, op: BinaryOp, x: Value, constant: u64) -> Value;

    /// A comparison with the low bits of a constant.
    fn versus(&mut self, op: CompareOp, x: Value, constant: u64) -> Value;

    fn add(&mut self, x: Value, y: Value) -> Value;
    fn and(&mut self, x: Value, y: Value) -> Value;
    fn not(&mut self, x: Value) -> Value;
    fn less(&mut self, x: Value, y: Value) -> Value;
    fn equal(&mut self, x: Value, y: Value) -> Value;

    /// An `if` of two finished regions.
    fn branch_on(&mut self, condition: Value, regions: [Region; 2]) -> Values;
}

impl Emit for Builder {
    fn by(&mut self, op: BinaryOp, x: Value, constant: u64) -> Value {
        let y = self.bits(self.ty(x), constant);
        self.binary(op, x, y)
    }

    fn versus(&mut self, op: CompareOp, x: Value, constant: u64) -> Value {
        let y = self.bits(self.ty(x), constant);
        self.compare(op, x, y)
    }

    fn add(&mut self, x: Value, y: Value) -> Value {
        self.binary(BinaryOp::Add, x, y)
    }

    fn and(&mut self, x: Value, y: Value) -> Value {
        self.binary(BinaryOp::And, x, y)
    }

    fn not(&mut self, x: Value) -> Value {
        self.unary(UnaryOp::Not, x)
    }

    fn less(&mut self, x: Value, y: Value) -> Value {
        self.compare(CompareOp::Lt, x, y)
    }

    fn equal(&mut self, x: Value, y: Value) -> Value {
        self.compare(CompareOp::Eq, x, y)
    }

    fn branch_on(&mut self, condition: Value, regions: [Region; 2]) -> Values {
        let types = self.types(&self.kernel()[regions[0]].yields);
        self.inst(Op::If, &[condition], &types, &regions)
    }
}
