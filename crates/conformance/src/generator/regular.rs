//! Random kernels of the sort that GPU programs have, on which the optimizer's transformations for speed fire.
//!
//! Each index is built from [`Term`]s whose greatest values the generator knows, and each access gets a buffer that just
//! fits. So checks can be hoisted and fast versions run, and a vector that reads one element too many leaves its buffer.

mod accesses;
mod arithmetic;
mod control;
mod scratch;
mod terms;

use lanework_client::{DeviceInfo, Feature};
use lanework_ir::{
    Access, Builder, Const, Layout, Local, Location, MAX_CPU_SUBGROUP_SIZE, Memory, Query, Scalar,
    Value, subgroup_size, verify,
};

use self::terms::Term;
use super::basics::{self, Basics};
use crate::random::Random;
use crate::raw::{Data, Input, Job};

/// With so many buffers, a kernel gets no further statement.
const MAX_BUFFERS: usize = 9;

/// After so many values a buffer repeats them. It is a prime, so that no likely slip of an index is a multiple.
const PERIOD: usize = 61;

/// What holds at the place being written.
#[derive(Clone)]
struct Scope {
    /// By axis. No two items have the same.
    position: Vec<Term>,
    /// By axis.
    local: Vec<Term>,
    /// Those of the loops around, which are the same for all items.
    counters: Vec<Term>,
    /// All items of a group get here, or none.
    converged: bool,
    /// How often an item gets here, at most.
    rounds: u64,
    nesting: u32,
}

struct Regular {
    b: Builder,
    random: Random,
    scope: Scope,
    args: Vec<Input>,
    range: Vec<u64>,
    group: Vec<u64>,
    /// The type of index arithmetic.
    index: Scalar,
    types: Vec<Scalar>,
    digest: Local,
    line: u32,
    fault_wanted: bool,
    cooperates: bool,
    uses_subgroups: bool,
    strict_floats: bool,
    atomics_64: bool,
}

/// The regular kernel of a seed, and its launch.
pub(super) fn write(seed: u64, device: &DeviceInfo) -> Job {
    let mut this = Regular::new(seed, device);
    for axis in 0..this.range.len() {
        let [position, local] = [Query::Global, Query::Local].map(|query| this.query(query, axis));
        this.scope.position.push(position);
        this.scope.local.push(local);
    }
    if this.cooperates {
        this.cooperate();
    }
    this.statements();
    if seed % 13 == 1 && this.strict_floats {
        this.quotients();
    }
    this.finish()
}

impl Regular {
    fn new(seed: u64, device: &DeviceInfo) -> Self {
        use Scalar::{F32, I32, I64, U32, U64};
        let mut random = Random::new(seed);
        let cooperates = random.one_in(3);
        let (group, range) = launch_shape(&mut random, cooperates);
        let mut b = Builder::new(format!("seed_{seed}"), range.len());
        let mut types = vec![U32, F32];
        types.extend([(); 3].map(|()| random.pick(Scalar::ALL)));
        types.retain(|&scalar| device.supports(scalar));
        let index = random.pick(&[U64, U64, U64, U64, U32, U32, I32, I32, I64]);
        Self {
            digest: b.local("digest", U32),
            b,
            scope: Scope {
                position: Vec::new(),
                local: Vec::new(),
                counters: Vec::new(),
                converged: true,
                rounds: 1,
                nesting: 0,
            },
            args: Vec::new(),
            range,
            index: if device.supports(index) { index } else { U32 },
            types,
            line: 0,
            fault_wanted: random.one_in(4),
            cooperates,
            uses_subgroups: cooperates
                && random.one_in(4)
                && device.subgroup_size(group) == subgroup_size(group, MAX_CPU_SUBGROUP_SIZE),
            group: group.iter().map(|&size| size.into()).collect(),
            strict_floats: device.strict_floats,
            atomics_64: device.has(Feature::Atomics64),
            random,
        }
    }

    fn finish(mut self) -> Job {
        self.next_line();
        let own = self.flattened(&self.scope.position.clone());
        let (digests, place) = self.fitted(own, 1, Scalar::U32, Access::Write);
        let digest = self.b.get(self.digest);
        self.store(digests, place, digest);
        Job {
            kernel: verify(self.b.finish()).expect("the generator writes valid source IR"),
            args: self.args,
            range: self.range.iter().map(|&extent| extent as usize).collect(),
            group: Some(self.group.iter().map(|&size| size as u32).collect()),
        }
    }

    fn statements(&mut self) {
        for _ in 0..self.random.pick(&[1, 1, 2, 2, 3]) {
            self.statement();
        }
    }

    fn statement(&mut self) {
        self.next_line();
        let (nests, is_top) = (self.scope.nesting < 3, self.scope.nesting == 0);
        let repeats = nests && self.scope.rounds < 10;
        match self.random.below(34) {
            _ if self.buffers() >= MAX_BUFFERS => self.arithmetic(),
            0..=3 if nests => self.guard(Self::statements),
            4..=7 if repeats => self.counted(Self::rounds),
            8..=10 if repeats => self.shared_out(),
            11 if is_top && self.cooperates => self.cooperate(),
            12 if repeats => self.private_array(),
            13 if repeats => self.stencil(),
            14 | 26 | 27 => self.strided_reads(),
            15 | 16 => self.strided_writes(),
            17 => self.update_own(),
            18 | 19 => self.atomics(),
            20 | 21 => self.division(),
            22 => self.arithmetic(),
            23..=25 if self.uses_subgroups => self.among_lanes(),
            28 | 29 if repeats => self.product(),
            30..=32 if repeats => self.guard(Self::product),
            33 if repeats => self.guard(Self::shared_out),
            _ => self.read(),
        }
    }

    /// The body of a loop, which mostly reads.
    fn rounds(&mut self) {
        self.read();
        match self.random.below(3) {
            0 => self.statements(),
            1 => self.read(),
            _ => {}
        }
    }

    fn next_line(&mut self) {
        self.line += 1;
        let span = self.b.intern(Location::new("generated", self.line, 1));
        self.b.set_span(span);
    }

    fn last_axis(&self) -> usize {
        self.range.len() - 1
    }

    fn record(&mut self, value: Value) {
        self.b.mix_into(self.digest, value);
    }

    /// A value that depends on all that the item has seen.
    fn outcome(&mut self, scalar: Scalar) -> Value {
        let position = self.scope.position[self.last_axis()].value;
        self.record(position);
        let digest = self.b.get(self.digest);
        // Small integers are exact in every float.
        let word = match scalar.is_int() {
            true => digest,
            false => self.b.with(lanework_ir::BinaryOp::And, digest, 63),
        };
        self.b.convert(word, scalar)
    }

    fn any_type(&mut self) -> Scalar {
        self.random.pick(&self.types)
    }

    fn argument(&mut self, value: Const) -> Value {
        let name = format!("s{}", self.args.len());
        let param = self.b.scalar(name, value.scalar());
        self.args.push(Input::Scalar(value));
        self.b.param(param)
    }

    fn buffers(&self) -> usize {
        let is_buffer = |arg: &&Input| !matches!(arg, Input::Scalar(_));
        self.args.iter().filter(is_buffer).count()
    }

    fn buffer(&mut self, scalar: Scalar, shape: &[u64], access: Access) -> Memory {
        let once =
            [(); PERIOD].map(|()| basics::constant(&mut self.random, scalar, self.strict_floats));
        let shape: Vec<_> = shape.iter().map(|&length| length as usize).collect();
        let values = once.into_iter().cycle().take(shape.iter().product());
        let (layout, step) = match self.random.below(10) {
            step @ 1..=2 => (Layout::Strided, step as usize),
            _ => (Layout::Contiguous, 1),
        };
        let data = Data::new(scalar, &shape, values).with_step(step);
        let name = format!("b{}", self.args.len());
        self.args.push(match access {
            Access::Read => Input::Read(data),
            Access::Write => Input::Write(data),
        });
        self.b.buffer(name, scalar, shape.len(), layout, access)
    }

    fn load(&mut self, memory: Memory, index: Value) -> Value {
        let index = self.b.convert(index, Scalar::U64);
        self.b.load(memory, &[index])
    }

    fn store(&mut self, memory: Memory, index: Value, value: Value) {
        let index = self.b.convert(index, Scalar::U64);
        self.b.store(memory, &[index], value);
    }
}

/// A group shape and a range, of several hundred items at most.
fn launch_shape(random: &mut Random, whole_groups: bool) -> (&'static [u32], Vec<u64>) {
    let group: &[u32] = random.pick(&[
        &[16][..],
        &[32],
        &[32],
        &[40],
        &[64],
        &[64],
        &[64],
        &[128],
        &[256],
        &[1, 32],
        &[1, 64],
        &[2, 48],
        &[3, 20],
        &[4, 32],
        &[8, 8],
        &[8, 16],
        &[16, 16],
        &[2, 2, 32],
    ]);
    let mut room = 512 / u64::from(group.iter().product::<u32>());
    let is_clipped = !whole_groups && random.one_in(2);
    let extent = |&size: &u32| {
        let groups = 1 + random.below(room.min(5));
        room /= groups;
        groups * u64::from(size) - u64::from(is_clipped) * random.below(size.into())
    };
    let mut range: Vec<_> = group.iter().rev().map(extent).collect();
    range.reverse();
    (group, range)
}
