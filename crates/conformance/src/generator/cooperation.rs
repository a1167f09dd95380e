//! Random statements in which items work together: barriers, shared memory, subgroups and whole groups.

use lanework_ir::{BinaryOp, Combiner, Fold, GroupOp, Op, Route, Scalar, SubgroupOp, Value};

use super::writer::{Spread, Writer};

impl Writer {
    pub(super) fn barrier(&mut self) {
        self.b.statement(Op::Barrier, &[]);
        self.weigh();
    }

    /// Statements between two barriers, which read all of shared memory and write none of it.
    pub(super) fn share(&mut self) {
        let place = self.shared_place();
        let value = self.value(self.b.kernel()[self.shared[0]].element, Spread::Any, 1);
        self.b.store(self.shared[0], &place, value);
        let exits = std::mem::take(&mut self.scope.exits);
        self.barrier();
        self.scope.sharing = true;
        let memory = self.random.pick(&self.shared);
        let place = self.place(memory, Spread::Any, 1);
        let seen = self.b.load(memory, &place);
        self.learn(&[seen]);
        self.statements();
        self.scope.sharing = false;
        self.barrier();
        self.scope.exits = exits;
    }

    /// An operation among the lanes that get here together, which need not be all.
    pub(super) fn among_lanes(&mut self) {
        let x = self.operand();
        let op = match self.random.below(8) {
            0 => {
                let size = self.b.value(Op::SubgroupSize, &[], Scalar::U64);
                return self.learn(&[size]);
            }
            1 => {
                let condition = self.condition(Spread::Any, 1);
                let ballot =
                    self.b
                        .value(Op::Subgroup(SubgroupOp::Ballot), &[condition], Scalar::U32);
                return self.learn(&[ballot]);
            }
            2 => SubgroupOp::First,
            3 | 4 => SubgroupOp::Shuffle(self.random.pick(Route::ALL)),
            _ => SubgroupOp::Fold(self.random.pick(Fold::ALL), self.combiner(x)),
        };
        let mut args = vec![x];
        if matches!(op, SubgroupOp::Shuffle(_)) {
            let spread = self.any_spread();
            let wild = self.wild_index(spread, 0);
            let number = self.random.below(6);
            args.push(match self.random.below(4) {
                0 => wild,
                1 => self.with(BinaryOp::And, wild, 7),
                _ => self.b.constant(number),
            });
        }
        let result = self.b.value(Op::Subgroup(op), &args, self.b.ty(x));
        self.learn(&[result]);
    }

    /// An operation among all the items of the group.
    pub(super) fn among_items(&mut self) {
        let x = self.operand();
        let result = if self.random.one_in(4) {
            let item = self.wild_index(Spread::Uniform, 0);
            self.b
                .value(Op::Group(GroupOp::Broadcast), &[x, item], self.b.ty(x))
        } else {
            let op = GroupOp::Fold(self.random.pick(Fold::ALL), self.combiner(x));
            self.b.value(Op::Group(op), &[x], self.b.ty(x))
        };
        self.weigh();
        self.learn(&[result]);
    }

    fn operand(&mut self) -> Value {
        let (scalar, spread) = (self.any_type(), self.any_spread());
        self.value(
            if scalar.is_half() {
                Scalar::F32
            } else {
                scalar
            },
            spread,
            1,
        )
    }

    /// One whose result does not depend on an order that the device may choose.
    fn combiner(&mut self, x: Value) -> Combiner {
        let scalar = self.b.ty(x).scalar();
        let mut all = Combiner::ALL.to_vec();
        all.retain(|combiner| {
            let rounds = scalar.is_float() && matches!(combiner, Combiner::Sum | Combiner::Product);
            let has_one_order = self.strict_floats && self.has_same_subgroups;
            GroupOp::Fold(Fold::Reduce, *combiner).takes(scalar) && (has_one_order || !rounds)
        });
        self.random.pick(&all)
    }
}
