//! Makes the kernel of a group into that of a run of groups, whose items are the lanes of vectors.
//!
//! ```text
//! items {                          for x in (0..256).step_by(16) {
//!     i = global 0                     i = group * 256 + x
//!     if i < n {                       if i + 15 < n { v = read.f32x16 y, i;  write y, i, v + v }
//!         v = read y, i       →        else if i < n {
//!         write y, i, v + v                m = splat i + iota < splat n
//!     }                                    v = read.f32x16 y, i, m;  write y, i, v + v, m
//! }                                } }
//! ```
//!
//! What stands for an old value depends on its [`Shape`]: a vector if it varies, and otherwise the scalar
//! of lane 0, from which a vector is made only where one is needed.
//!
//! Code runs under a mask of active lanes, **which is never empty**. So uniform work needs no mask: some
//! item asked for it. Inactive lanes hold anything, and never reach memory or a division.

mod agreement;
mod atomics;
mod busy;
mod checks;
mod control;
mod items;
mod memory;
mod prefetch;
mod report;
mod rows;
mod scratch;
mod shuffles;
mod subgroups;
mod transpose;
mod values;
mod width;

use std::collections::HashMap;

use cranelift_entity::SecondaryMap;
use lanework_ir::{Inst, Kernel, Level, Op, Query, Value};

use self::items::Place;
use crate::Target;
use crate::analysis::shapes::{Shape, Shapes};
use crate::lanes::Spills;
use crate::remarks::Remarks;
use crate::rewrite::{Rewriter, Rule};
use crate::scoped::Scoped;

/// Whether the groups of a launch are all whole.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Groups {
    /// They are, since the items cooperate.
    Whole,
    /// The last along each axis may stick out of the range.
    Clipped,
}

pub(crate) fn widen(kernel: &Kernel, target: &Target, groups: Groups, remarks: &Remarks) -> Kernel {
    let rule = Widen {
        target: *target,
        groups,
        remarks: remarks.clone(),
        thrifty: target.stopgap,
        cold: false,
        small_buffers: false,
        steps: HashMap::new(),
        holds: None,
        zips: HashMap::new(),
        unzips: HashMap::new(),
        place: Place::default(),
        lanes: 1,
        shapes: Shapes::new(),
        mask: None,
        versions: 0,
        regular: SecondaryMap::new(),
        vectors: Scoped::default(),
        spills: Spills::default(),
    };
    let mut r = Rewriter::new(kernel, rule);
    r.b.set_level(Level::Run);
    r.run_of_groups();
    r.b.finish()
}

struct Widen {
    target: Target,
    groups: Groups,
    remarks: Remarks,
    /// Whether code must be small rather than fast.
    thrifty: bool,
    /// Whether this is the version that few runs take.
    cold: bool,
    /// Whether the offset of each element of each buffer fits an `i32`.
    small_buffers: bool,
    /// The old counters of the loops around the `items`, with their steps.
    steps: HashMap<Value, Value>,
    /// An old condition that holds for all the items that run.
    holds: Option<Value>,
    /// The writes that are done together: for the last of them all, by their offsets, and for the others none.
    zips: HashMap<Inst, Vec<Inst>>,
    /// The strided reads whose neighbours fill their gaps, each with its place among those.
    unzips: HashMap<Inst, u16>,
    place: Place,
    /// The width of the `items` that is being widened; 1 outside any.
    lanes: u16,
    shapes: Shapes,
    /// The active lanes, or `None` for all.
    mask: Option<Value>,
    /// The number of enclosing branches and loops that have a version without masks.
    versions: u32,
    /// For each value of a [`Shape::Likely`], a condition under which it has its likely stride.
    regular: SecondaryMap<Value, Option<Value>>,
    /// The vectors made so far, by the old value, its scalar and the width.
    vectors: Scoped<(Value, Value, u16), Value>,
    spills: Spills,
}

type Widener<'k> = Rewriter<'k, Widen>;

impl Rule for Widen {
    fn rewrite(r: &mut Widener<'_>, inst: Inst) {
        let data = &r.old[inst];
        match data.op {
            Op::Items => r.items(data.regions[0]),
            Op::Query(query, axis) => {
                let value = r.query(query, axis);
                r.bind(data.results[0], value);
            }
            Op::RunStart => {
                let value = r.b.query(Query::Group, r.old.rank() as u8 - 1);
                r.bind(data.results[0], value);
            }
            _ if r
                .rule
                .holds
                .is_some_and(|holds| data.results[..] == [holds]) =>
            {
                let value = r.b.constant(true);
                r.bind(data.results[0], value);
            }
            Op::If => r.widen_if(inst),
            Op::Loop => r.widen_loop(inst),
            Op::CheckIndex(cause) => r.check_index(cause, data.args[0], data.args[1]),
            Op::Assert(cause) => r.assert(cause, data.args[0], &data.args[1..]),
            Op::Subgroup(op) => r.subgroup(inst, op),
            Op::Read(memory) | Op::Write(memory) | Op::Update(_, memory) => r.access(inst, memory),
            _ => r.arithmetic(inst),
        }
    }

    fn enter(&mut self) {
        self.vectors.enter();
    }

    fn leave(&mut self) {
        self.vectors.leave();
    }
}

impl Widener<'_> {
    fn shape(&self, old: Value) -> Shape {
        self.rule.shapes[old]
    }

    /// Builds something under a mask that is not empty.
    fn under<T>(&mut self, mask: Value, build: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.rule.mask.replace(mask);
        let built = build(self);
        self.rule.mask = outer;
        built
    }

    /// The active lanes.
    fn active(&mut self) -> Value {
        let all = lanework_ir::Type::new(lanework_ir::Scalar::Bool, self.rule.lanes);
        self.rule.mask.unwrap_or_else(|| self.b.bits(all, 1))
    }
}
