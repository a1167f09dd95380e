//! Random expressions. Only a read that is asked to can fault.

use lanework_ir::{
    Access, BinaryOp, CompareOp, Const, Memory, Op, Query, Scalar, UnaryOp, Value, Values,
};

use super::basics::{self, Basics};
use super::writer::{Bounded, Spread, Writer};

/// Beyond so many parameters, a read gets no buffer of its own.
const MAX_PARAMS: usize = 18;

impl Writer {
    pub(super) fn constant(&mut self, scalar: Scalar) -> Const {
        basics::constant(&mut self.random, scalar, self.strict_floats)
    }

    /// An expression of a type, at most `depth` operations deep.
    pub(super) fn value(&mut self, scalar: Scalar, spread: Spread, depth: u32) -> Value {
        if scalar == Scalar::Bool {
            return self.condition(spread, depth);
        }
        let Some(depth) = depth.checked_sub(1) else {
            return self.leaf(scalar, spread);
        };
        match self.random.below(12) {
            0 => self.leaf(scalar, spread),
            1 | 2 => {
                let loaded = self.read(spread, depth);
                self.convert(loaded, scalar)
            }
            3 => {
                let from = self.any_type();
                let x = self.value(from, spread, depth);
                self.convert(x, scalar)
            }
            4 => {
                let condition = self.condition(spread, depth);
                let [x, y] = [(); 2].map(|()| self.value(scalar, spread, depth));
                self.b.select(condition, x, y)
            }
            5 if scalar.is_int() => self.affine(scalar, spread),
            _ if scalar.is_int() => self.integer(scalar, spread, depth),
            _ if !self.strict_floats => self.exact_float(scalar, spread, depth),
            _ => self.float(scalar, spread, depth),
        }
    }

    pub(super) fn condition(&mut self, spread: Spread, depth: u32) -> Value {
        let op = self.random.pick(CompareOp::ALL);
        match self.random.below(10) {
            8 | 9 => {
                let [x, y] = [spread, Spread::Uniform].map(|spread| self.bounded(spread).value);
                let y = self.with(BinaryOp::Shl, y, u64::from(self.line % 4));
                self.b.compare(op, x, y)
            }
            0 if depth > 0 => {
                let [x, y] = [(); 2].map(|()| self.condition(spread, depth - 1));
                let logic = [BinaryOp::And, BinaryOp::Or, BinaryOp::Xor];
                self.b.binary(self.random.pick(&logic), x, y)
            }
            1 if depth > 0 => {
                let x = self.condition(spread, depth - 1);
                self.b.unary(UnaryOp::Not, x)
            }
            2 => self.leaf(Scalar::Bool, spread),
            3 | 4 => {
                let scalar = self.index_type();
                let x = self.affine(scalar, spread);
                let y = self.leaf(scalar, Spread::Uniform);
                self.b.compare(op, x, y)
            }
            5 => {
                let x = self.value(Scalar::U32, spread, depth);
                let mask = self.random.pick(&[1, 3, 4, 7]);
                let low = self.with(BinaryOp::And, x, mask);
                let one = self.b.constant(1u32);
                self.b.compare(op, low, one)
            }
            _ => {
                let scalar = self.any_type();
                let x = self.value(scalar, spread, depth.saturating_sub(1));
                let y = self.leaf(scalar, spread);
                self.b.compare(op, x, y)
            }
        }
    }

    /// Any comparison of a `u64` with `limit` or a neighbour of it.
    pub(super) fn compare_near(&mut self, x: Value, limit: u64) -> Value {
        let near = limit.saturating_add_signed(self.random.pick(&[-1, 0, 0, 1]));
        let near = self.b.constant(near);
        self.b.compare(self.random.pick(CompareOp::ALL), x, near)
    }

    /// A `u64` that is the sort of expression that indexes memory, and may be out of any bounds.
    pub(super) fn wild_index(&mut self, spread: Spread, depth: u32) -> Value {
        let scalar = self.index_type();
        let index = match self.random.below(4) {
            0 => self.value(scalar, spread, depth),
            _ => self.affine(scalar, spread),
        };
        self.convert(index, Scalar::U64)
    }

    /// A `u64` less than `length`, which is not zero.
    pub(super) fn index(&mut self, length: Value, spread: Spread, depth: u32) -> Value {
        let wild = self.wild_index(spread, depth);
        let last = self.with(BinaryOp::Sub, length, 1);
        match self.random.below(5) {
            0 => self.b.binary(BinaryOp::Rem, wild, length),
            1 => self.b.binary(BinaryOp::And, wild, last),
            2 => {
                let [wild, last] = [wild, last].map(|x| self.b.cast(x, Scalar::I32));
                let above = self.with(BinaryOp::Max, wild, 0);
                let within = self.b.binary(BinaryOp::Min, above, last);
                self.b.cast(within, Scalar::U64)
            }
            _ => self.b.binary(BinaryOp::Min, wild, last),
        }
    }

    /// An index for each axis of a memory, within its bounds.
    pub(super) fn place(&mut self, memory: Memory, spread: Spread, depth: u32) -> Vec<Value> {
        (0..self.b.kernel()[memory].rank as u8)
            .map(|axis| {
                let length = self.b.dim(memory, axis);
                self.index(length, spread, depth)
            })
            .collect()
    }

    pub(super) fn with(&mut self, op: BinaryOp, x: Value, bits: u64) -> Value {
        self.b.with(op, x, bits)
    }

    pub(super) fn convert(&mut self, x: Value, to: Scalar) -> Value {
        self.b.convert(x, to)
    }

    pub(super) fn any_type(&mut self) -> Scalar {
        self.random.pick(&self.types)
    }

    fn index_type(&mut self) -> Scalar {
        use Scalar::{I16, I32, I64, U8, U32, U64};
        self.random
            .pick(&[U64, U64, U64, U32, U32, I32, I32, I64, U8, I16])
    }

    fn leaf(&mut self, scalar: Scalar, spread: Spread) -> Value {
        let found = match self.random.below(8) {
            0 => {
                let value = self.constant(scalar);
                self.b.constant(value)
            }
            1..=3 => {
                let local = self.pick_local(spread);
                self.b.get(local)
            }
            _ => self.pick_known(spread),
        };
        self.convert(found, scalar)
    }

    /// A coordinate that is scaled, shifted and perhaps divided, all at a width where that may wrap.
    fn affine(&mut self, scalar: Scalar, spread: Spread) -> Value {
        let last = self.b.kernel().rank() as u8 - 1;
        let axis = last.min(self.random.below(5) as u8);
        let start = match (spread, self.random.below(6)) {
            (Spread::Uniform, 0..=2) => self.b.query(Query::Group, axis),
            (Spread::Any, 0 | 1) => self.b.query(Query::Global, axis),
            (Spread::Any, 2) => self.b.query(Query::Local, axis),
            (Spread::Any, 3) => self.item,
            _ => self.pick_known(spread),
        };
        let mut x = self.convert(start, scalar);
        for _ in 0..self.random.below(4) {
            let small = self.random.pick(&[1, 1, 2, 2, 3, 4, 5, 8, 16, 33]);
            let other = self.leaf(scalar, Spread::Uniform);
            x = match self.random.below(12) {
                0 | 1 => self.with(BinaryOp::Add, x, small),
                2 | 3 => self.with(BinaryOp::Sub, x, small),
                4 => self.with(BinaryOp::Mul, x, small),
                5 => self.b.binary(BinaryOp::Add, x, other),
                6 => self.b.binary(BinaryOp::Sub, other, x),
                7 => self.b.binary(BinaryOp::Mul, x, other),
                8 => self.with(BinaryOp::Div, x, small),
                9 => self.with(BinaryOp::Rem, x, small),
                10 => self.with(BinaryOp::Shl, x, small),
                _ => self.with(BinaryOp::Add, x, scalar.range().1 as u64 - small),
            };
        }
        x
    }

    fn integer(&mut self, scalar: Scalar, spread: Spread, depth: u32) -> Value {
        use BinaryOp::{Add, And, Div, Max, Min, Mul, Or, Rem, Shl, Shr, Sub, Xor};
        use UnaryOp::{Abs, CountOnes, LeadingZeros, Neg, Not, TrailingZeros};
        let x = self.value(scalar, spread, depth);
        if self.random.one_in(8) {
            let all = [Not, CountOnes, LeadingZeros, TrailingZeros, Neg, Abs];
            let op = self
                .random
                .pick(&all[..if scalar.is_signed() { 6 } else { 4 }]);
            return self.b.unary(op, x);
        }
        let y = self.value(scalar, spread, depth);
        let ops = [
            Add, Add, Sub, Sub, Mul, And, Or, Xor, Xor, Shl, Shr, Min, Max, Div, Rem,
        ];
        match self.random.pick(&ops) {
            op @ (Div | Rem) => {
                let zero = self.b.bits(scalar, 0);
                let positive = self.b.compare(CompareOp::Gt, y, zero);
                let divide =
                    |b: &mut lanework_ir::Builder| [b.binary(op, x, y)].into_iter().collect();
                self.b
                    .if_else(positive, divide, |_| Values::from_slice(&[x]))[0]
            }
            op => self.b.binary(op, x, y),
        }
    }

    fn float(&mut self, scalar: Scalar, spread: Spread, depth: u32) -> Value {
        use BinaryOp::{Add, Div, Max, Min, Mul, Rem, Sub};
        use UnaryOp::{Abs, Ceil, Floor, Neg, RoundTiesEven, Sqrt, Trunc};
        let x = self.value(scalar, spread, depth);
        if self.functions > 0 && self.random.one_in(3) {
            return self.function(x, spread);
        }
        if self.random.one_in(5) {
            let ops = [Neg, Abs, Sqrt, Floor, Ceil, Trunc, RoundTiesEven];
            return self.b.unary(self.random.pick(&ops), x);
        }
        let y = self.value(scalar, spread, depth);
        if self.random.one_in(8) {
            let z = self.leaf(scalar, spread);
            return self.b.mul_add(x, y, z);
        }
        let op = self
            .random
            .pick(&[Add, Add, Sub, Mul, Mul, Div, Rem, Min, Max]);
        self.b.binary(op, x, y)
    }

    /// A function of the maths library. Each is hundreds of operations, so a kernel has few.
    fn function(&mut self, x: Value, spread: Spread) -> Value {
        self.functions -= 1;
        let unary = UnaryOp::ALL
            .iter()
            .filter(|op| op.is_maths())
            .map(|&op| Op::Unary(op));
        let binary = BinaryOp::ALL
            .iter()
            .filter(|op| op.is_maths())
            .map(|&op| Op::Binary(op));
        let (op, ty) = (
            self.random.pick(&Vec::from_iter(unary.chain(binary))),
            self.b.ty(x),
        );
        let mut args = vec![x];
        if matches!(op, Op::Binary(_)) {
            args.push(self.leaf(ty.scalar(), spread));
        }
        self.b.value(op, &args, ty)
    }

    /// A float that is the same however a device orders, fuses or rounds its arithmetic.
    fn exact_float(&mut self, scalar: Scalar, spread: Spread, depth: u32) -> Value {
        use BinaryOp::{Add, Max, Min, Mul, Sub};
        use UnaryOp::{Abs, Ceil, Floor, Neg, RoundTiesEven, Trunc};
        let x = self.value(scalar, spread, depth);
        if self.random.one_in(4) {
            let ops = [Neg, Abs, Floor, Ceil, Trunc, RoundTiesEven];
            return self.b.unary(self.random.pick(&ops), x);
        }
        let y = self.value(scalar, spread, depth);
        if self.random.one_in(3) {
            return self.b.binary(self.random.pick(&[Min, Max]), x, y);
        }
        let [x, y] = [x, y].map(|operand| self.by_way_of(Scalar::I8, operand));
        let result = match self.random.below(4) {
            0 => self.b.mul_add(x, y, x),
            _ => self.b.binary(self.random.pick(&[Add, Sub, Mul]), x, y),
        };
        // A zero loses its sign, which arithmetic need not keep.
        self.by_way_of(Scalar::I32, result)
    }

    fn by_way_of(&mut self, integer: Scalar, x: Value) -> Value {
        let whole = self.b.cast(x, integer);
        self.b.cast(whole, self.b.ty(x).scalar())
    }

    /// One of the bounded values, the counters of inner loops most often.
    pub(super) fn bounded(&mut self, spread: Spread) -> Bounded {
        let mut fit = self.scope.bounded.clone();
        fit.retain(|bounded| bounded.spread <= spread);
        if self.random.one_in(3) {
            fit[fit.len() - 1]
        } else {
            self.random.pick(&fit)
        }
    }

    /// Reads at a linear index with no guard, as most real kernels do. The buffer is new, and its length is the
    /// greatest index plus `spare`: with none, the item for which each term is at its greatest faults.
    pub(super) fn unguarded_read(&mut self, first: Bounded, spread: Spread, spare: u64) -> Value {
        let scalar = self
            .random
            .pick(&[Scalar::U64, Scalar::U64, Scalar::U32, Scalar::I32]);
        let mut most = self.random.below(3) + 1 - spare;
        let mut index = self.b.bits(scalar, most);
        for n in 0..=self.random.below(3) {
            let term = if n == 0 { first } else { self.bounded(spread) };
            let mut x = self.convert(term.value, scalar);
            if self.random.one_in(5) {
                let end = self.b.bits(scalar, term.most);
                x = self.b.binary(BinaryOp::Sub, end, x);
            }
            let scale = self.random.pick(&[1, 1, 1, 2, 3, 4]);
            let scaled = self.with(BinaryOp::Mul, x, scale);
            index = self.b.binary(BinaryOp::Add, index, scaled);
            most += term.most * scale;
        }
        let name = format!("fitted{}", self.b.kernel().params().len());
        let element = self.any_type();
        let memory = self.buffer(name, element, &[(most + spare) as usize], Access::Read);
        let index = self.convert(index, Scalar::U64);
        self.b.load(memory, &[index])
    }

    /// An element of some memory that no other item is writing.
    fn read(&mut self, spread: Spread, depth: u32) -> Value {
        let mut memory = self.random.pick(&self.inputs);
        match self.random.below(7) {
            5 | 6 if self.b.kernel().params().len() < MAX_PARAMS => {
                let first = self.bounded(spread);
                return self.unguarded_read(first, spread, 1);
            }
            0 if spread == Spread::Any => {
                let (memory, place) = self.own_place(depth);
                return self.b.load(memory, &place);
            }
            1..=4 if self.scope.sharing => memory = self.random.pick(&self.shared),
            _ => {}
        }
        let data = &self.b.kernel()[memory];
        let (element, rank) = (data.element, data.rank);
        if rank > 1 || self.random.one_in(2) {
            let place = self.place(memory, spread, depth);
            return self.b.load(memory, &place);
        }
        let index = self.wild_index(spread, depth);
        let length = self.b.dim(memory, 0);
        let within = self.b.compare(CompareOp::Lt, index, length);
        self.b.if_else(
            within,
            |b| Values::from_slice(&[b.load(memory, &[index])]),
            |b| Values::from_slice(&[b.bits(element, 0)]),
        )[0]
    }
}
