//! How each value differs between items.

use cranelift_entity::SecondaryMap;
use lanework_ir::{
    AtomicOp, BinaryOp, CompareOp, Const, Fold, GroupOp, Inst, Kernel, Op, Query, Region, Scalar,
    Space, SubgroupOp, UnaryOp, Value,
};

use crate::emit::Inspect;

/// How a value differs between the items that compute it together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Shape {
    /// It does not.
    #[default]
    Uniform,
    /// It is `base + lane × stride`, wrapping, for a stride other than 0.
    Strided(i64),
    /// It is `base + lane × stride` in most vectors, and scalar code can tell which. So are a widened index
    /// unless it wraps and a clamped one away from the edges, and with a stride of 0, `i / n` and `i < n`.
    Likely(i64),
    /// Nothing is known.
    Varying,
}

/// The shape of each value. Those outside the analysed region are uniform.
pub(crate) type Shapes = SecondaryMap<Value, Shape>;

/// The largest stride that anything is concluded from; its span in any vector fits an `i32`.
pub(crate) const MAX_STRIDE: u64 = 1 << 24;

impl Shape {
    pub(crate) fn is_uniform(self) -> bool {
        self == Shape::Uniform
    }

    /// The certain or likely stride.
    pub(crate) fn stride(self) -> Option<i64> {
        match self {
            Shape::Uniform => Some(0),
            Shape::Strided(stride) | Shape::Likely(stride) => Some(stride),
            Shape::Varying => None,
        }
    }

    /// The shape of a value that is one of two, for all items alike. What is only likely is lost, since
    /// its exact lanes are recomputed from its definition.
    fn join(self, other: Shape) -> Shape {
        if self == other && !matches!(self, Shape::Likely(_)) {
            self
        } else {
            Shape::Varying
        }
    }
}

/// Shapes across a whole group: each is uniform or varying.
pub(crate) fn across_group(kernel: &Kernel) -> Shapes {
    analyse(kernel, kernel.body(), None, None)
}

/// Shapes across `lanes` neighbours along the last axis, for the body of an [`Op::Items`].
pub(crate) fn across_lanes(kernel: &Kernel, items: Region, lanes: u16) -> Shapes {
    match lanes {
        1 => Shapes::new(),
        _ => analyse(kernel, items, Some(lanes), None),
    }
}

/// Shapes across the rows of a group, for the body of an [`Op::Items`]: each is uniform or varying.
pub(crate) fn across_rows(kernel: &Kernel, items: Region) -> Shapes {
    analyse(kernel, items, None, Some(kernel.rank() as u8 - 2))
}

/// Whether a value is a multiple of the number of lanes in lane 0, and one greater in each next lane.
pub(crate) fn is_aligned(kernel: &Kernel, value: Value, lanes: u16) -> bool {
    let row = kernel.group().and_then(|group| group.last());
    let is_last = |axis| usize::from(axis) + 1 == kernel.rank();
    lanes > 1
        && match kernel.made_by(value) {
            Some((Op::Query(Query::Local, axis), _)) => is_last(axis),
            Some((Op::Query(Query::Global, axis), _)) => {
                is_last(axis) && row.is_some_and(|&row| row % u32::from(lanes) == 0)
            }
            Some((Op::Cast, &[x])) => {
                kernel.ty(value).scalar().is_int() && is_aligned(kernel, x, lanes)
            }
            _ => false,
        }
}

fn analyse(kernel: &Kernel, region: Region, lanes: Option<u16>, only: Option<u8>) -> Shapes {
    let mut analysis = Analysis {
        kernel,
        lanes,
        only,
        shapes: Shapes::new(),
        entered: SecondaryMap::new(),
    };
    analysis.region(region);
    analysis.shapes
}

struct Analysis<'k> {
    kernel: &'k Kernel,
    /// The lanes of a vector, or `None` for a whole group.
    lanes: Option<u16>,
    /// The one axis along which the items of a group are compared, if not along all.
    only: Option<u8>,
    shapes: Shapes,
    /// The loops that were analysed before. Their carried shapes only rise, which bounds the work.
    entered: SecondaryMap<Inst, bool>,
}

impl Analysis<'_> {
    fn region(&mut self, region: Region) {
        let kernel = self.kernel;
        for &inst in &kernel[region].insts {
            match (kernel[inst].op, &kernel[inst].results[..]) {
                (Op::If, _) => self.branch(inst),
                (Op::Loop, _) => self.repeat(inst),
                (_, &[result]) => {
                    self.shapes[result] = self.value(inst, kernel.ty(result).scalar())
                }
                _ => {}
            }
        }
    }

    fn branch(&mut self, inst: Inst) {
        let kernel = self.kernel;
        let [then, otherwise] = kernel.arms(inst);
        self.region(then);
        self.region(otherwise);
        self.merge(inst, &kernel[then].yields, &kernel[otherwise].yields);
    }

    fn repeat(&mut self, inst: Inst) {
        let kernel = self.kernel;
        let [head, body] = kernel.arms(inst);
        let carried = &kernel[head].params;
        if !std::mem::replace(&mut self.entered[inst], true) {
            for (&param, &first) in carried.iter().zip(&kernel[inst].args) {
                self.shapes[param] = self.shapes[first];
            }
        }
        self.carry(carried, &kernel[inst].args);
        loop {
            self.region(head);
            self.region(body);
            if !self.carry(carried, &kernel[body].yields) {
                break;
            }
        }
        let exits = &kernel[head].yields[1..];
        self.merge(inst, exits, exits);
    }

    /// Lets `values` flow into a loop's carried values, and tells whether any shape rose.
    fn carry(&mut self, carried: &[Value], values: &[Value]) -> bool {
        let mut rose = false;
        for (&param, &value) in carried.iter().zip(values) {
            let joined = self.shapes[param].join(self.shapes[value]);
            rose |= std::mem::replace(&mut self.shapes[param], joined) != joined;
        }
        rose
    }

    /// Gives the results of an `if` or a loop their shapes. Items that part ways share nothing.
    fn merge(&mut self, inst: Inst, left: &[Value], right: &[Value]) {
        let together = self
            .kernel
            .condition(inst)
            .is_some_and(|condition| self.shapes[condition].is_uniform());
        for ((&result, &left), &right) in self.kernel[inst].results.iter().zip(left).zip(right) {
            self.shapes[result] = if together {
                self.shapes[left].join(self.shapes[right])
            } else {
                Shape::Varying
            };
        }
    }

    fn value(&self, inst: Inst, scalar: Scalar) -> Shape {
        let kernel = self.kernel;
        let data = &kernel[inst];
        let uniform = data.args.iter().all(|&arg| self.shapes[arg].is_uniform());
        let private = data
            .op
            .memory()
            .is_some_and(|memory| kernel[memory].space == Space::Private);
        match data.op {
            Op::Query(Query::Global | Query::Local, axis) => match self.lanes {
                None if self.only.is_none_or(|only| only == axis) => Shape::Varying,
                Some(_) if usize::from(axis) + 1 == kernel.rank() => Shape::Strided(1),
                _ => Shape::Uniform,
            },
            Op::Atomic(op, _) | Op::Update(op, _) if op != AtomicOp::Load => Shape::Varying,
            // Each row loads for itself, since it must see its own updates.
            Op::Update(..) if self.only.is_some() => Shape::Varying,
            // Code that holds a subgroup operation is as wide as a subgroup.
            Op::Subgroup(
                SubgroupOp::Fold(Fold::Reduce, _) | SubgroupOp::First | SubgroupOp::Ballot,
            ) if self.lanes.is_some() => Shape::Uniform,
            Op::Group(GroupOp::Fold(Fold::Reduce, _) | GroupOp::Broadcast) => Shape::Uniform,
            Op::Subgroup(_) | Op::Group(_) => Shape::Varying,
            _ if private => Shape::Varying,
            _ if uniform => Shape::Uniform,
            op if op.memory().is_some() || scalar.is_float() => Shape::Varying,
            op => self
                .linear(op, &data.args, scalar)
                .unwrap_or(Shape::Varying),
        }
    }

    /// Whether a value is a multiple of the number of lanes in lane 0, as `period` is.
    fn is_aligned(&self, value: Value, period: Option<u64>) -> bool {
        (period.zip(self.lanes)).is_some_and(|(period, lanes)| {
            period % u64::from(lanes) == 0 && is_aligned(self.kernel, value, lanes)
        })
    }

    /// The shape of integer or `bool` arithmetic on arguments that are not all uniform.
    fn linear(&self, op: Op, args: &[Value], scalar: Scalar) -> Option<Shape> {
        use BinaryOp::{
            Add, And, DivUnchecked, Max, Min, Mul, Or, RemUnchecked, Shl, Shr, Sub, Xor,
        };
        let strides: Vec<i64> = args
            .iter()
            .map(|&arg| self.shapes[arg].stride())
            .collect::<Option<_>>()?;
        let certain = !args
            .iter()
            .any(|&arg| matches!(self.shapes[arg], Shape::Likely(_)));
        let wrap = |stride: i64| (stride << (64 - scalar.bits())) >> (64 - scalar.bits());
        let exactly = |stride| match wrap(stride) {
            stride if !certain => Shape::Likely(stride),
            0 => Shape::Uniform,
            stride => Shape::Strided(stride),
        };
        let from = self.kernel.ty(args[0]).scalar();
        let constant = args
            .get(1)
            .and_then(|&arg| self.kernel.constant(arg))
            .map(Const::bits);
        // How far the last lane is from the first, if a test on the first can show that no lane wraps.
        let span = |stride: i64| {
            let span = stride
                .unsigned_abs()
                .checked_mul(u64::from(self.lanes?) - 1)?;
            (stride.unsigned_abs() <= MAX_STRIDE && span < 1 << (from.bits() - 1)).then_some(span)
        };
        // Whether whole vectors can lie between two multiples of a period.
        let fits = |stride, period: Option<u64>| {
            span(stride).is_some_and(|span| period.is_none_or(|period| span < period))
        };
        let shift = constant.map(|count| 1u64 << (count % u64::from(scalar.bits())));
        Some(match (op, &strides[..]) {
            (Op::Binary(DivUnchecked | RemUnchecked), _) if !self.shapes[args[1]].is_uniform() => {
                return None;
            }
            (_, strides) if strides.iter().all(|&stride| stride == 0) => Shape::Likely(0),
            // These make an item's subgroup and its lane.
            (Op::Binary(Shr), &[1, 0]) if self.is_aligned(args[0], shift) => Shape::Uniform,
            (Op::Binary(And), &[1, 0])
                if self.is_aligned(args[0], constant.map(|mask| mask.wrapping_add(1))) =>
            {
                Shape::Strided(1)
            }
            // These leave the lane's number alone, or drop it.
            (Op::Binary(And), &[1, 0]) if self.is_aligned(args[0], constant) => Shape::Uniform,
            (Op::Binary(Or | Xor), &[1, 0]) if self.is_aligned(args[0], constant) => {
                Shape::Strided(1)
            }
            (Op::Binary(Add), &[x, y]) => exactly(x.wrapping_add(y)),
            (Op::Binary(Sub), &[x, y]) => exactly(x.wrapping_sub(y)),
            (Op::Binary(Mul), &[x, 0]) => exactly(x.wrapping_mul(constant? as i64)),
            (Op::Binary(Shl), &[x, 0]) => exactly(x.wrapping_mul(shift? as i64)),
            (Op::Unary(UnaryOp::Neg | UnaryOp::Not), &[x]) => exactly(x.wrapping_neg()),
            (Op::Cast | Op::Bitcast, &[x]) if scalar.bits() <= from.bits() => exactly(x),
            (Op::Select, &[0, x, y]) if x == y => exactly(x),
            (Op::Select, &[0, x, 0] | &[0, 0, x]) => Shape::Likely(x),
            (Op::Cast, &[x]) | (Op::Binary(Min | Max), &[x, 0] | &[0, x]) if fits(x, None) => {
                Shape::Likely(x)
            }
            (Op::Compare(CompareOp::Lt), &[x, y]) if fits(x, None) && fits(y, None) => {
                Shape::Likely(0)
            }
            (Op::Compare(CompareOp::Eq), &[x, 0] | &[0, x]) if fits(x, None) => Shape::Likely(0),
            (Op::Binary(DivUnchecked), &[x, 0]) if fits(x, constant) => Shape::Likely(0),
            (Op::Binary(RemUnchecked), &[x, 0]) if fits(x, constant) => Shape::Likely(x),
            (Op::Binary(Shr), &[x, 0]) if fits(x, shift) => Shape::Likely(0),
            (Op::Binary(And), &[x, 0]) => {
                let period = constant?
                    .checked_add(1)
                    .filter(|period| period.is_power_of_two())?;
                fits(x, Some(period)).then_some(Shape::Likely(x))?
            }
            _ => return None,
        })
    }
}
