//! The frame of a random kernel: its launch, its memories, and who may touch what.
//!
//! No item reads or writes what another may be writing. Each output element and each slot of shared
//! memory has one owner, and others read shared memory only between two barriers where nobody writes it.

use lanework_client::{DeviceInfo, Feature};
use lanework_ir::{
    Access, AtomicOp, BinaryOp, Builder, Const, Label, Layout, Local, MAX_CPU_SUBGROUP_SIZE,
    Memory, Query, Scalar, Value, subgroup_size, verify,
};

use crate::ballast;
use crate::random::Random;
use crate::raw::{Data, Input, Job};

/// Whether an expression must be the same for all items of a group.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Spread {
    Uniform,
    Any,
}

/// A value that expressions may use.
#[derive(Clone, Copy)]
pub(super) struct Known {
    pub(super) value: Value,
    pub(super) spread: Spread,
}

/// A small `u64` whose greatest value the generator knows, though no compiler can.
#[derive(Clone, Copy)]
pub(super) struct Bounded {
    pub(super) value: Value,
    pub(super) spread: Spread,
    pub(super) most: u64,
}

/// An enclosing block, and the conditions under which it may be left.
#[derive(Clone, Copy)]
pub(super) struct Exit {
    pub(super) label: Label,
    pub(super) spread: Spread,
}

/// What holds at the place being written.
#[derive(Clone, Default)]
pub(super) struct Scope {
    pub(super) known: Vec<Known>,
    /// The first is the item, and the second a scalar argument.
    pub(super) bounded: Vec<Bounded>,
    pub(super) exits: Vec<Exit>,
    /// All items of a group get here, or none.
    pub(super) converged: bool,
    /// Shared memory is read by all, and written by none.
    pub(super) sharing: bool,
    pub(super) nesting: u32,
    pub(super) loops: u32,
}

/// How the elements of an output are dealt to the items.
#[derive(Clone, Copy)]
enum Owner {
    /// The output has the launch's shape.
    Position,
    /// In order, after some that nobody owns.
    Shifted(u64),
    Reversed,
    /// Each has so many neighbours.
    Runs(u64),
    /// Each has one in each of so many rows.
    Rows(u64),
    Scrambled,
}

pub(super) struct Writer {
    pub(super) b: Builder,
    pub(super) random: Random,
    pub(super) scope: Scope,
    pub(super) types: Vec<Scalar>,
    pub(super) inputs: Vec<Memory>,
    /// Empty, or an array with a slot for each item and then one for atomic sums.
    pub(super) shared: Vec<Memory>,
    pub(super) totals: (AtomicOp, Memory),
    pub(super) locals: Vec<Local>,
    pub(super) uniform_locals: Vec<Local>,
    pub(super) digest: Local,
    /// The item's place in the range, row by row.
    pub(super) item: Value,
    /// The `item` that faults, if the kernel has a fault.
    pub(super) victim: Value,
    pub(super) fault_wanted: bool,
    pub(super) budget: u32,
    /// How many more maths functions it may have.
    pub(super) functions: u32,
    pub(super) line: u32,
    pub(super) strict_floats: bool,
    pub(super) atomics_64: bool,
    /// Whether the device's subgroups have the size of the interpreter's, which decides the order of a group's sums.
    pub(super) has_same_subgroups: bool,
    /// Only if they have.
    pub(super) uses_subgroups: bool,
    outputs: Vec<(Memory, Owner)>,
    private: Memory,
    args: Vec<Input>,
    range: Vec<usize>,
    group: Vec<u32>,
    /// What names an item's position. In groups of one it is the group's, so that what the item owns has a
    /// uniform index.
    position: Query,
    /// Whether items take their shared slots from the last to the first.
    mirrored: bool,
    /// Whether the kernel has ballast.
    is_heavy: bool,
}

/// The irregular kernel of a seed, and its launch.
pub(super) fn write(seed: u64, device: &DeviceInfo) -> Job {
    let mut writer = Writer::new(seed, device);
    writer.declare();
    writer.weigh();
    while writer.budget > 0 {
        writer.statement();
    }
    if writer.fault_wanted {
        writer.fault();
    }
    writer.finish()
}

impl Writer {
    fn new(seed: u64, device: &DeviceInfo) -> Self {
        use Scalar::{F32, I32, U32, U64};
        let mut random = Random::new(seed);
        let cooperates = random.one_in(2);
        let (group, range) = launch_shape(&mut random, cooperates);
        let mut b = Builder::new(format!("seed_{seed}"), range.len());
        let mut types = vec![U32, I32];
        types.extend([(); 3].map(|()| random.pick(Scalar::ALL)));
        types.extend(random.one_in(2).then_some(F32));
        types.retain(|&scalar| device.supports(scalar));

        let items = range.iter().product::<usize>() as u64;
        let victim = b.scalar("victim", U64);
        let total = match random.pick(&[U32, I32, U64]) {
            U64 if !device.has(Feature::Atomics64) => U32,
            total => total,
        };
        let combining = AtomicOp::ALL
            .iter()
            .copied()
            .filter(|op| op.combiner().is_some());
        let totalling = random.pick(&Vec::from_iter(combining));
        let start = Const::from_bits(total, random.bits());
        let totals = b.buffer("totals", total, 1, Layout::Contiguous, Access::Write);
        let args = vec![
            Input::Scalar(random.below(items + items / 4).into()),
            Input::Write(Data::new(total, &[7], [start; 7])),
        ];
        let mut shared = Vec::new();
        if cooperates {
            let slots = group.iter().product::<u32>().into();
            shared.push(b.shared("slots", random.pick(&types), &[slots]));
            shared.push(b.shared("bins", U32, &[5]));
        }
        let is_alone = group.iter().all(|&size| size == 1);
        let position = if is_alone && !random.one_in(4) {
            Query::Group
        } else {
            Query::Global
        };
        let private_shape = random.pick(&[&[1][..], &[4], &[7], &[2, 3]]);
        let has_same_subgroups =
            device.subgroup_size(&group) == subgroup_size(&group, MAX_CPU_SUBGROUP_SIZE);
        Self {
            totals: (totalling, totals),
            private: b.private("private", random.pick(&types), private_shape),
            digest: b.local("digest", U32),
            item: flatten(&mut b, position, Query::Extent),
            victim: b.param(victim),
            fault_wanted: random.one_in(5),
            budget: random.pick(&[2, 3, 4, 6, 6, 10, 14, 24]),
            functions: random.pick(&[0, 0, 0, 1, 2]),
            mirrored: random.one_in(3),
            is_heavy: !random.one_in(5),
            scope: Scope {
                converged: true,
                ..Scope::default()
            },
            inputs: Vec::new(),
            outputs: Vec::new(),
            locals: Vec::new(),
            uniform_locals: Vec::new(),
            line: 0,
            strict_floats: device.strict_floats,
            has_same_subgroups,
            uses_subgroups: cooperates && random.one_in(2) && has_same_subgroups,
            atomics_64: device.has(Feature::Atomics64),
            b,
            random,
            types,
            shared,
            args,
            range,
            group,
            position,
        }
    }

    fn declare(&mut self) {
        let items = self.items();
        self.declare_bounded();
        for n in 0..3 {
            let scalar = self.any_type();
            let param = self.b.scalar(format!("s{n}"), scalar);
            let argument = self.constant(scalar);
            self.args.push(Input::Scalar(argument));
            let value = self.b.param(param);
            self.know(value, Spread::Uniform);

            let length = self
                .random
                .pick(&[items, items, items + 5, items / 2 + 1, 4 * items, 1]);
            let shape = if n == 2 {
                vec![5, length / 4 + 1]
            } else {
                vec![length]
            };
            let scalar = self.any_type();
            let memory = self.buffer(format!("in{n}"), scalar, &shape, Access::Read);
            self.inputs.push(memory);

            let scalar = self.any_type();
            self.locals.push(self.b.local(format!("x{n}"), scalar));
        }
        for (n, scalar) in [Scalar::U32, self.any_type()].into_iter().enumerate() {
            self.uniform_locals
                .push(self.b.local(format!("u{n}"), scalar));
            let some = self.random.below(4) + 1;
            let (owner, shape) = match self.random.below(7) {
                0 => (Owner::Shifted(some), vec![items + 8]),
                1 => (Owner::Reversed, vec![items]),
                2 => (Owner::Runs(some), vec![items * some as usize]),
                3 => (Owner::Rows(some), vec![some as usize, items]),
                4 => (Owner::Scrambled, vec![items]),
                _ => (Owner::Position, self.range.clone()),
            };
            let scalar = self.any_type();
            let memory = self.buffer(format!("out{n}"), scalar, &shape, Access::Write);
            self.outputs.push((memory, owner));
        }
        for &query in Query::ALL {
            let axis = self.random.below(self.range.len() as u64) as u8;
            let value = self.b.query(query, axis);
            let varies = matches!(query, Query::Global | Query::Local);
            self.know(value, if varies { Spread::Any } else { Spread::Uniform });
        }
        for _ in 0..2 {
            let memory = self.random.pick(&self.inputs[..2]);
            let length = self.b.dim(memory, 0);
            let last = self.with(BinaryOp::Sub, length, 1);
            let index = self.b.binary(BinaryOp::Min, self.item, last);
            let value = self.b.load(memory, &[index]);
            self.know(value, Spread::Any);
        }
        self.know(self.item, Spread::Any);
    }

    fn declare_bounded(&mut self) {
        let (count, last) = (self.random.below(6), self.range.len() - 1);
        let param = self.b.scalar("count", Scalar::U64);
        self.args.push(Input::Scalar(count.into()));
        let (extent, size) = (self.range[last] as u64, u64::from(self.group[last]));
        let [global, local, group] = [Query::Global, Query::Local, Query::Group]
            .map(|query| self.b.query(query, last as u8));
        let all = [
            (self.item, Spread::Any, self.items() as u64 - 1),
            (self.b.param(param), Spread::Uniform, count),
            (group, Spread::Uniform, (extent - 1) / size),
            (global, Spread::Any, extent - 1),
            (local, Spread::Any, size.min(extent) - 1),
        ];
        let bounded = |(value, spread, most)| Bounded {
            value,
            spread,
            most,
        };
        self.scope.bounded = all.map(bounded).to_vec();
    }

    fn finish(mut self) -> Job {
        for local in [self.locals.clone(), self.uniform_locals.clone()].concat() {
            let value = self.b.get(local);
            self.record(value);
        }
        let place = self.place(self.private, Spread::Any, 0);
        let kept = self.b.load(self.private, &place);
        self.record(kept);
        let digests = self.buffer(
            "digests".into(),
            Scalar::U32,
            &[self.items()],
            Access::Write,
        );
        let digest = self.b.get(self.digest);
        self.b.store(digests, &[self.item], digest);
        Job {
            kernel: verify(self.b.finish()).expect("the generator writes valid source IR"),
            args: self.args,
            range: self.range,
            group: Some(self.group),
        }
    }

    /// Adds ballast, if the kernel is to have it. Each stretch between barriers needs its own.
    pub(super) fn weigh(&mut self) {
        if self.is_heavy {
            ballast::add(&mut self.b);
        }
    }

    /// An element that only this item touches.
    pub(super) fn own_place(&mut self, depth: u32) -> (Memory, Vec<Value>) {
        match self.random.below(5) {
            0 => {
                let spread = self.random.pick(&[Spread::Uniform, Spread::Any]);
                return (self.private, self.place(self.private, spread, depth));
            }
            1 if !self.shared.is_empty() && !self.scope.sharing => {
                return (self.shared[0], self.shared_place());
            }
            _ => {}
        }
        let (memory, owner) = self.random.pick(&self.outputs);
        let (item, items) = (self.item, self.items() as u64);
        let place = match owner {
            Owner::Position => (0..self.range.len() as u8)
                .map(|axis| self.b.query(self.position, axis))
                .collect(),
            Owner::Shifted(by) => vec![self.with(BinaryOp::Add, item, by)],
            Owner::Reversed => {
                let last = self.b.constant(items - 1);
                vec![self.b.binary(BinaryOp::Sub, last, item)]
            }
            Owner::Runs(count) => {
                let (start, which) = (
                    self.with(BinaryOp::Mul, item, count),
                    self.choose(count, depth),
                );
                vec![self.b.binary(BinaryOp::Add, start, which)]
            }
            Owner::Rows(count) => vec![self.choose(count, depth), item],
            Owner::Scrambled => {
                // A prime that is greater than any range, so that this is a permutation.
                let spread = self.with(BinaryOp::Mul, item, 7919);
                vec![self.with(BinaryOp::Rem, spread, items)]
            }
        };
        (memory, place)
    }

    /// The item's own slot of shared memory.
    pub(super) fn shared_place(&mut self) -> Vec<Value> {
        if self.position == Query::Group {
            return vec![self.b.constant(0u64)];
        }
        let slot = flatten(&mut self.b, Query::Local, Query::GroupSize);
        if !self.mirrored {
            return vec![slot];
        }
        let last = self
            .b
            .constant(u64::from(self.group.iter().product::<u32>() - 1));
        vec![self.b.binary(BinaryOp::Sub, last, slot)]
    }

    pub(super) fn pick_local(&mut self, spread: Spread) -> Local {
        if spread == Spread::Uniform || self.random.one_in(4) {
            self.random.pick(&self.uniform_locals)
        } else {
            self.random.pick(&self.locals)
        }
    }

    /// A value in scope, the later ones more often.
    pub(super) fn pick_known(&mut self, spread: Spread) -> Value {
        let mut fit = self.scope.known.clone();
        fit.retain(|known| known.spread <= spread);
        let [one, other] = [(); 2].map(|()| self.random.below(fit.len() as u64));
        fit[one.max(other) as usize].value
    }

    fn know(&mut self, value: Value, spread: Spread) {
        self.scope.known.push(Known { value, spread });
    }

    fn choose(&mut self, count: u64, depth: u32) -> Value {
        let spread = self.random.pick(&[Spread::Uniform, Spread::Any]);
        let count = self.b.constant(count);
        self.index(count, spread, depth)
    }

    fn items(&self) -> usize {
        self.range.iter().product()
    }

    pub(super) fn buffer(
        &mut self,
        name: String,
        scalar: Scalar,
        shape: &[usize],
        access: Access,
    ) -> Memory {
        let values: Vec<Const> = (0..shape.iter().product())
            .map(|_: usize| self.constant(scalar))
            .collect();
        let (layout, step) = match self.random.below(6) {
            step @ 1..=2 => (Layout::Strided, step as usize),
            _ => (Layout::Contiguous, 1),
        };
        let data = Data::new(scalar, shape, values).with_step(step);
        self.args.push(match access {
            Access::Read => Input::Read(data),
            Access::Write => Input::Write(data),
        });
        self.b.buffer(name, scalar, shape.len(), layout, access)
    }
}

/// A group shape and a range, of a few hundred items at most.
fn launch_shape(random: &mut Random, whole_groups: bool) -> (Vec<u32>, Vec<usize>) {
    let group: &[u32] = random.pick(&[
        &[1][..],
        &[3],
        &[8],
        &[16],
        &[20],
        &[33],
        &[64],
        &[64],
        &[96],
        &[1, 1],
        &[4, 4],
        &[2, 16],
        &[3, 7],
        &[8, 1],
        &[2, 24],
        &[2, 2, 8],
        &[3, 1, 5],
    ]);
    let most_groups = if group.len() == 1 {
        192 / u64::from(group[0]).max(8)
    } else {
        2
    };
    let extent = |&size: &u32| {
        let whole = u64::from(size) * (1 + random.below(most_groups));
        (whole
            - if whole_groups {
                0
            } else {
                random.below(size.into())
            }) as usize
    };
    (group.to_vec(), group.iter().map(extent).collect())
}

/// The row-major place of a position among sizes.
fn flatten(b: &mut Builder, position: Query, size: Query) -> Value {
    let first = b.query(position, 0);
    (1..b.kernel().rank() as u8).fold(first, |outer, axis| {
        let (size, position) = (b.query(size, axis), b.query(position, axis));
        let scaled = b.binary(BinaryOp::Mul, outer, size);
        b.binary(BinaryOp::Add, scaled, position)
    })
}
