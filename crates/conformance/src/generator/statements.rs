//! Random statements. Every loop ends, and every barrier is reached by the whole group.

use lanework_ir::{
    Access, AtomicOp, BinaryOp, CauseData, CompareOp, Location, Op, Piece, Region, Scalar, Space,
    Type, Value, Values,
};

use super::basics::Basics;
use super::writer::{Bounded, Exit, Known, Spread, Writer};

const MAX_NESTING: u32 = 5;
const MAX_LOOPS: u32 = 3;

/// What a loop counts with: `while test(n, to) { n = advance(n, step) }`.
struct Counter {
    from: Value,
    to: Value,
    test: CompareOp,
    advance: BinaryOp,
    step: u64,
    /// Its greatest value in the body, if that is small and known.
    most: Option<u64>,
}

impl Writer {
    /// A few statements, while the budget lasts.
    pub(super) fn statements(&mut self) {
        for _ in 0..=self.random.below(4) {
            self.statement();
        }
    }

    pub(super) fn statement(&mut self) {
        self.line += 1;
        self.budget = self.budget.saturating_sub(1);
        let span = self.b.intern(Location::new("generated", self.line, 1));
        self.b.set_span(span);
        let nests = self.budget > 0 && self.scope.nesting < MAX_NESTING;
        let may_wait = self.scope.converged && !self.shared.is_empty();
        match self.random.below(28) {
            0..=3 if nests => self.branch(),
            4..=6 if nests && self.scope.loops < MAX_LOOPS => self.repeat(),
            7 | 8 if nests => self.block(),
            9..=11 if !self.scope.exits.is_empty() => self.leave(),
            12..=14 if may_wait && nests && !self.scope.sharing => self.share(),
            15 if may_wait => self.barrier(),
            16 | 17 => self.store(),
            18 => self.update(),
            24 => self.update_own(),
            25 | 26 if self.uses_subgroups => self.among_lanes(),
            27 if may_wait => self.among_items(),
            19 if self.fault_wanted => self.fault(),
            0 | 4 | 20 => {
                let (scalar, spread) = (self.any_type(), self.any_spread());
                let value = self.value(scalar, spread, 2);
                self.scope.known.push(Known { value, spread });
            }
            1 | 9 | 12 | 21 => {
                let scalar = self.any_type();
                let value = self.value(scalar, Spread::Any, 2);
                self.record(value);
            }
            _ => self.assign(),
        }
    }

    /// Mixes a value into the item's digest, so that a wrong one shows in the output.
    pub(super) fn record(&mut self, value: Value) {
        self.b.mix_into(self.digest, value);
    }

    /// The kernel's only statement that can fault, which it does for one item at most.
    pub(super) fn fault(&mut self) {
        self.fault_wanted = false;
        let is_victim = self.b.compare(CompareOp::Eq, self.item, self.victim);
        let one = self.b.cast(is_victim, Scalar::U64);
        let spared = self.with(BinaryOp::Xor, one, 1);
        match self.random.below(8) {
            6 => {
                let (least, below) = (self.b.constant(i32::MIN), self.b.cast(one, Scalar::I32));
                let doubled = self.with(BinaryOp::Mul, below, -2i64 as u64);
                let divisor = self.with(BinaryOp::Add, doubled, 1);
                let rest = self.b.binary(BinaryOp::Rem, least, divisor);
                self.record(rest);
            }
            7 => {
                let memory = &self.b.kernel()[self.inputs[0]];
                let cause = self
                    .b
                    .cause(CauseData::out_of_bounds(memory, 0, Access::Read));
                let index = self.wild_index(Spread::Any, 0);
                let index = self.with(BinaryOp::And, index, 0xff);
                let length = self.b.binary(BinaryOp::Add, index, spared);
                self.b.statement(Op::CheckIndex(cause), &[index, length]);
            }
            4 | 5 => {
                let value = self.unguarded_read(self.scope.bounded[0], Spread::Uniform, 0);
                self.record(value);
            }
            0 => {
                let mut args = vec![self.b.compare(CompareOp::Ne, self.item, self.victim)];
                let cause = if self.random.one_in(2) {
                    CauseData::Assertion("the victim".into())
                } else {
                    let scalar = self.random.pick(&[Scalar::I8, Scalar::U32, Scalar::Bool]);
                    args.push(self.value(scalar, Spread::Any, 1));
                    CauseData::Formatted(
                        [Piece::Value(
                            scalar,
                            "".parse().expect("a style may be empty"),
                        )]
                        .into_iter()
                        .collect(),
                    )
                };
                let cause = self.b.cause(cause);
                self.b.statement(Op::Assert(cause), &args);
            }
            1 => {
                let x = self.value(Scalar::I32, Spread::Any, 1);
                let y = self.b.cast(spared, Scalar::I32);
                let quotient = self.b.binary(BinaryOp::Div, x, y);
                self.record(quotient);
            }
            kind => {
                let (memory, mut place) = self.own_place(1);
                let length = self.b.dim(memory, 0);
                let beyond = self.b.binary(BinaryOp::Mul, length, one);
                place[0] = self.b.binary(BinaryOp::Add, place[0], beyond);
                if kind == 2 {
                    // Unused, yet it faults.
                    self.b.load(memory, &place);
                } else {
                    let value = self.value(self.b.kernel()[memory].element, Spread::Any, 1);
                    self.b.store(memory, &place, value);
                }
            }
        }
    }

    pub(super) fn any_spread(&mut self) -> Spread {
        self.random
            .pick(&[Spread::Uniform, Spread::Any, Spread::Any])
    }

    fn assign(&mut self) {
        let spread = if self.scope.converged && self.random.one_in(3) {
            Spread::Uniform
        } else {
            Spread::Any
        };
        let local = match spread {
            Spread::Uniform => self.random.pick(&self.uniform_locals),
            Spread::Any => self.random.pick(&self.locals),
        };
        // A uniform value that only some items assign makes a local that is not uniform.
        let spread = spread.min(self.any_spread());
        let scalar = self.b.kernel()[local].scalar;
        let mut value = self.value(scalar, spread, 2);
        if (scalar.is_int() || (scalar.is_float() && self.strict_floats)) && self.random.one_in(2) {
            let old = self.b.get(local);
            value = self.b.binary(BinaryOp::Add, old, value);
        }
        self.b.set(local, value);
    }

    fn store(&mut self) {
        let (memory, place) = self.own_place(1);
        let spread = self.any_spread();
        let value = self.value(self.b.kernel()[memory].element, spread, 2);
        self.b.store(memory, &place, value);
        if self.random.one_in(2) {
            let stored = self.b.load(memory, &place);
            self.learn(&[stored]);
        }
    }

    /// An atomic whose result is dropped. Each memory has one operation, so the order does not count.
    fn update(&mut self) {
        let (op, memory) = match self.shared.last() {
            Some(&bins) if !self.scope.sharing && self.random.one_in(2) => (AtomicOp::Add, bins),
            _ => self.totals,
        };
        let spread = self.any_spread();
        let place = self.place(memory, spread, 1);
        let spread = self.any_spread();
        let value = self.value(self.b.kernel()[memory].element, spread, 1);
        self.b.atomic(op, memory, &place, &[value]);
    }

    /// Any atomic on an element that only this item touches, so that its result is known.
    fn update_own(&mut self) {
        let (memory, place) = self.own_place(1);
        let (scalar, space) = (
            self.b.kernel()[memory].element,
            self.b.kernel()[memory].space,
        );
        let op = self.random.pick(AtomicOp::ALL);
        let has_width = scalar.bits() == 32 || (scalar.bits() == 64 && self.atomics_64);
        let suits_floats = match op {
            AtomicOp::Load | AtomicOp::Swap | AtomicOp::Min | AtomicOp::Max => true,
            AtomicOp::Add => self.strict_floats,
            // An exchange compares bits, and those of a NaN are not specified.
            _ => false,
        };
        if space == Space::Private || !has_width || (scalar.is_float() && !suits_floats) {
            return self.store();
        }
        let mut operands: Vec<_> = (0..op.operands())
            .map(|_| self.value(scalar, Spread::Any, 1))
            .collect();
        if op == AtomicOp::CompareExchange && self.random.one_in(2) {
            operands[0] = self.b.load(memory, &place);
        }
        let old = self.b.atomic(op, memory, &place, &operands);
        self.learn(&[old]);
    }

    /// Builds a region inside the present scope, which is restored afterwards.
    fn nested(&mut self, spread: Spread, fill: impl FnOnce(&mut Self) -> Values) -> Region {
        let outer = self.scope.clone();
        self.scope.nesting += 1;
        self.scope.converged &= spread == Spread::Uniform;
        self.b.open(&[]);
        let yields = fill(self);
        self.scope = outer;
        self.b.close(&yields)
    }

    fn result_types(&mut self) -> Vec<Type> {
        (0..self.random.below(3))
            .map(|_| self.any_type().into())
            .collect()
    }

    fn yields(&mut self, types: &[Type]) -> Values {
        let one = |ty: &Type| {
            let spread = self.any_spread();
            self.value(ty.scalar(), spread, 1)
        };
        types.iter().map(one).collect()
    }

    pub(super) fn learn(&mut self, values: &[Value]) {
        for &value in values {
            self.record(value);
            let spread = Spread::Any;
            self.scope.known.push(Known { value, spread });
        }
    }

    fn branch(&mut self) {
        let spread = self.any_spread();
        let threshold = self.random.one_in(3).then(|| {
            let x = self.bounded(spread);
            (x.value, self.random.below(x.most + 1))
        });
        let condition = match threshold {
            Some((x, limit)) => self.compare_near(x, limit),
            None => self.condition(spread, 2),
        };
        let types = self.result_types();
        let arms = [true, self.random.one_in(2)].map(|filled| {
            self.nested(spread, |this| {
                // What a compiler learns from a condition goes wrong at the threshold first.
                if let Some((x, limit)) = threshold {
                    let holds = this.compare_near(x, limit);
                    this.record(holds);
                }
                if filled {
                    this.statements();
                }
                this.yields(&types)
            })
        });
        let results = self.b.inst(Op::If, &[condition], &types, &arms);
        self.learn(&results);
    }

    /// A counted loop, often with the blocks that `break` and `continue` leave.
    fn repeat(&mut self) {
        if self.random.one_in(2) {
            self.labelled(Self::counted);
        } else {
            self.counted();
        }
    }

    /// A counter of any type, which starts anywhere and goes either way.
    fn wild_counter(&mut self, spread: Spread) -> Counter {
        let scalar = self.random.pick(&[Scalar::U64, Scalar::U32, Scalar::I32]);
        let start_spread = spread.min(self.any_spread());
        let start = self.wild_index(start_spread, 0);
        let start = self.convert(start, scalar);
        let trips = self.value(scalar, spread, 1);
        let trips = self.with(BinaryOp::And, trips, 3);
        let trips = self.with(BinaryOp::Add, trips, u64::from(self.line % 2));
        let step = self.random.pick(&[1, 1, 1, 2, 3]);
        let distance = self.with(BinaryOp::Mul, trips, step);
        // The counter stays far enough from both ends of its type that it cannot wrap.
        let start = self.with(BinaryOp::And, start, 0xffff);
        let end = self.b.binary(BinaryOp::Add, start, distance);
        let (from, to, test, advance) = match self.random.below(4) {
            0 => (end, start, CompareOp::Gt, BinaryOp::Sub),
            1 => (start, end, CompareOp::Ne, BinaryOp::Add),
            _ => (start, end, CompareOp::Lt, BinaryOp::Add),
        };

        Counter {
            from,
            to,
            test,
            advance,
            step,
            most: None,
        }
    }

    /// A counter from zero up to a scalar argument.
    fn plain_counter(&mut self) -> Counter {
        let count = self.scope.bounded[1];
        Counter {
            from: self.b.constant(0u64),
            to: count.value,
            test: CompareOp::Lt,
            advance: BinaryOp::Add,
            step: 1,
            most: Some(count.most.saturating_sub(1)),
        }
    }

    fn counted(&mut self) {
        let (spread, counter) = match (self.any_spread(), self.random.one_in(3)) {
            (_, true) => (Spread::Uniform, self.plain_counter()),
            (spread, false) => (spread, self.wild_counter(spread)),
        };
        let mut types = self.result_types();
        let mut first = self.yields(&types);
        types.insert(0, self.b.ty(counter.from));
        first.insert(0, counter.from);
        let carried = self.b.open(&types);
        if self.random.one_in(5) {
            // An effect in the head happens once more than the body does.
            let outer = self.scope.clone();
            self.scope.converged &= spread == Spread::Uniform;
            self.random.pick(&[
                Self::assign as fn(&mut Self),
                Self::store,
                Self::update,
                Self::leave,
            ])(self);
            self.scope = outer;
        }
        let mut yields = carried.clone();
        yields.insert(0, self.b.compare(counter.test, carried[0], counter.to));
        let head = self.b.close(&yields);
        let body = self.nested(spread, |this| {
            this.scope.loops += 1;
            if let Some(most) = counter.most {
                let value = carried[0];
                this.scope.bounded.push(Bounded {
                    value,
                    spread,
                    most,
                });
            }
            for (n, &value) in carried.iter().enumerate() {
                let spread = if n == 0 { spread } else { Spread::Any };
                this.scope.known.push(Known { value, spread });
            }
            if this.random.one_in(3) {
                this.block();
            } else {
                this.statements();
            }
            let mut next = this.yields(&types[1..]);
            next.insert(0, this.with(counter.advance, carried[0], counter.step));
            next
        });
        let results = self.b.inst(Op::Loop, &first, &types, &[head, body]);
        self.learn(&results);
    }

    fn block(&mut self) {
        self.labelled(|this| {
            this.statements();
            this.leave();
            this.statement();
        });
    }

    /// A block that either the whole group leaves at once, or that holds no barrier.
    fn labelled(&mut self, fill: impl FnOnce(&mut Self)) {
        let label = self.b.label();
        let spread = if self.scope.converged {
            self.any_spread()
        } else {
            Spread::Any
        };
        let region = self.nested(spread, |this| {
            this.scope.exits.push(Exit { label, spread });
            fill(this);
            Values::new()
        });
        self.b.inst(Op::Block(label), &[], &[], &[region]);
    }

    fn leave(&mut self) {
        let mut exits = self.scope.exits.clone();
        exits.retain(|exit| self.scope.converged || exit.spread == Spread::Any);
        if exits.is_empty() {
            return self.assign();
        }
        let exit = self.random.pick(&exits);
        let spread = exit.spread.min(self.any_spread());
        let condition = self.condition(spread, 1);
        let taken = self.nested(spread, |this| {
            if this.random.one_in(2) {
                this.assign();
            }
            this.b.statement(Op::Break(exit.label), &[]);
            Values::new()
        });
        let mut arms = [taken, self.b.region(|_| Values::new())];
        if self.random.one_in(4) {
            arms.reverse();
        }
        self.b.inst(Op::If, &[condition], &[], &arms);
    }
}
