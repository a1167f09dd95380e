//! Subgroup operations that every lane runs: on the device's own subgroups, or else through shared memory.

use lanework_ir::{
    BinaryOp, Builder, Combiner, CompareOp, Fold, Memory, NativeOp, Op, Route, Scalar, SubgroupOp,
    UnaryOp, Value,
};

use crate::Specialisation;
use crate::emit::Emit;
use crate::exchange::{Subgroup, lane_in_subgroup, or_neutral, run_in_group};

pub(super) struct Moves<'a> {
    spec: &'a Specialisation,
    /// A word for each item, on a device without subgroups.
    words: Option<Memory>,
}

impl<'a> Moves<'a> {
    pub(super) fn new(spec: &'a Specialisation) -> Self {
        Self { spec, words: None }
    }

    pub(super) fn are_native(&self) -> bool {
        self.spec.native_subgroups.is_some()
    }

    /// Whether a condition holds for some item of all those that must stay together.
    pub(super) fn anyone(&mut self, b: &mut Builder, condition: Value) -> Value {
        if self.are_native() {
            return b.value(Op::Native(NativeOp::Any), &[condition], Scalar::Bool);
        }
        let (words, first) = (self.words(b), b.constant(0u64));
        let item = run_in_group(b, &self.spec.group, 1);
        let is_first = b.equal(item, first);
        for (writes, word) in [(is_first, 0u32), (condition, 1)] {
            let word = b.constant(word);
            b.when(writes, |b| b.statement(Op::Write(words), &[first, word]));
            b.statement(Op::Barrier, &[]);
        }
        let found = b.value(Op::Read(words), &[first], Scalar::U32);
        b.statement(Op::Barrier, &[]);
        b.versus(CompareOp::Ne, found, 0)
    }

    pub(super) fn subgroup(
        &mut self,
        b: &mut Builder,
        op: SubgroupOp,
        args: &[Value],
        active: Option<Value>,
    ) -> Value {
        let (size, x) = (self.spec.subgroup_size(), args[0]);
        let lane = lane_in_subgroup(b, size);
        let lane = b.cast(lane, Scalar::U32);
        let lanes = Subgroup { size, lane };
        match op {
            SubgroupOp::Fold(fold, combiner) => {
                let x = or_neutral(b, combiner, x, active);
                self.fold(b, lanes, fold, combiner, x)
            }
            SubgroupOp::Shuffle(route) => {
                let n = lanes.clamp(b, args[1]);
                let source = lanes.source(b, route, n);
                let taken = self.take(b, lanes, x, source);
                active.map_or(taken, |active| {
                    let takes_part = self.take(b, lanes, active, source);
                    b.select(takes_part, taken, x)
                })
            }
            SubgroupOp::Ballot => {
                let holds = or_neutral(b, Combiner::Or, x, active);
                self.ballot(b, lanes, holds)
            }
            _ => {
                let mut first = b.constant(0u32);
                if let Some(active) = active {
                    let taking_part = self.ballot(b, lanes, active);
                    let lowest = b.unary(UnaryOp::TrailingZeros, taking_part);
                    first = b.by(BinaryOp::And, lowest, (size - 1).into());
                }
                self.take(b, lanes, x, first)
            }
        }
    }

    fn fold(
        &mut self,
        b: &mut Builder,
        lanes: Subgroup,
        fold: Fold,
        combiner: Combiner,
        x: Value,
    ) -> Value {
        let scalar = b.ty(x).scalar();
        if scalar == Scalar::Bool && fold == Fold::Reduce && combiner != Combiner::Xor {
            let (ballot, all) = (self.ballot(b, lanes, x), u32::MAX >> (32 - lanes.size));
            return match combiner {
                Combiner::And => b.versus(CompareOp::Eq, ballot, all.into()),
                _ => b.versus(CompareOp::Ne, ballot, 0),
            };
        }
        // Shading languages scan only sums and products, and leave open what a NaN does to the least and greatest.
        let is_known = matches!(combiner, Combiner::Sum | Combiner::Product)
            || fold == Fold::Reduce && scalar.is_int();
        let is_whole = self.spec.native_subgroups == Some(lanes.size..=lanes.size);
        // In C they are built from shuffles, and so have the order that they have on a CPU.
        if is_known && is_whole && scalar.bits() == 32 && !self.spec.language.is_c() {
            return b.value(Op::Native(NativeOp::Fold(fold, combiner)), &[x], scalar);
        }
        lanes.fold(b, (fold, combiner), x, |b, x, route: Route, n| {
            let n = b.constant(n);
            let source = lanes.source(b, route, n);
            self.take(b, lanes, x, source)
        })
    }

    fn ballot(&mut self, b: &mut Builder, lanes: Subgroup, holds: Value) -> Value {
        if !self.are_native() {
            let bit = b.cast(holds, Scalar::U32);
            let bit = b.binary(BinaryOp::Shl, bit, lanes.lane);
            return self.fold(b, lanes, Fold::Reduce, Combiner::Or, bit);
        }
        let first = first_native_lane(b, lanes);
        let word = b.by(BinaryOp::Shr, first, 5);
        let bits = b.value(Op::Native(NativeOp::Ballot), &[holds, word], Scalar::U32);
        let bits = b.binary(BinaryOp::Shr, bits, first);
        b.by(BinaryOp::And, bits, (u32::MAX >> (32 - lanes.size)).into())
    }

    /// The `x` of a lane, which moves word by word.
    fn take(&mut self, b: &mut Builder, lanes: Subgroup, x: Value, source: Value) -> Value {
        let scalar = b.ty(x).scalar();
        let mut words = b.words(x);
        for word in &mut words {
            *word = self.take_word(b, lanes, *word, source);
        }
        let mut bits = words[0];
        if let Some(&high) = words.get(1) {
            let [low, high] = [bits, high].map(|word| b.cast(word, Scalar::U64));
            let high = b.by(BinaryOp::Shl, high, 32);
            bits = b.binary(BinaryOp::Or, high, low);
        }
        match scalar {
            Scalar::Bool => b.versus(CompareOp::Ne, bits, 0),
            _ if scalar.is_float() => b.bitcast(bits, scalar),
            _ => b.cast(bits, scalar),
        }
    }

    fn take_word(&mut self, b: &mut Builder, lanes: Subgroup, word: Value, source: Value) -> Value {
        if self.are_native() {
            let first = first_native_lane(b, lanes);
            let source = b.add(first, source);
            return b.value(Op::Native(NativeOp::Shuffle), &[word, source], Scalar::U32);
        }
        let (words, item) = (self.words(b), run_in_group(b, &self.spec.group, 1));
        b.statement(Op::Write(words), &[item, word]);
        b.statement(Op::Barrier, &[]);
        let (first, source) = (
            b.by(BinaryOp::And, item, !u64::from(lanes.size - 1)),
            b.cast(source, Scalar::U64),
        );
        let source = b.add(first, source);
        let taken = b.value(Op::Read(words), &[source], Scalar::U32);
        b.statement(Op::Barrier, &[]);
        taken
    }

    fn words(&mut self, b: &mut Builder) -> Memory {
        let items = self.spec.group.iter().copied().map(u64::from).product();
        *(self.words).get_or_insert_with(|| b.shared("lanes", Scalar::U32, &[items]))
    }
}

/// Where the item's subgroup starts in the device's own.
fn first_native_lane(b: &mut Builder, lanes: Subgroup) -> Value {
    let lane = b.value(Op::Native(NativeOp::Lane), &[], Scalar::U32);
    b.by(BinaryOp::And, lane, !u64::from(lanes.size - 1))
}
