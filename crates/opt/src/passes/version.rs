//! Tests once, for a whole run of groups, what its items would each check, and runs a version without those checks.
//!
//! ```text
//! for k in 0..n {                       if last_row * n + n - 1 < dim a && n is small {
//!     check_index row * n + k, dim a        for k in 0..n { read a, row * n + k }
//!     read a, row * n + k           →   } else {
//! }                                         as before
//!                                       }
//! ```
//!
//! The test also asks that sizes are small, so that in the fast version ranges show that little can wrap, and that most
//! indices fit 32 bits.

use std::collections::HashSet;

use lanework_ir::{
    BinaryOp, Builder, CauseData, CompareOp, Inst, Kernel, Layout, Memory, Op, Query, Region,
    RemarkKind, Scalar, Space, UnaryOp, Value,
};

use crate::bounds::{Bounds, Cover};
use crate::emit::{Emit, Inspect};
use crate::remarks::Remarks;
use crate::rewrite::{Rewriter, Rule, statements};

/// The size of the largest kernel that is compiled twice.
const MAX_SIZE: usize = 1200;

/// The most items along an axis in the fast version.
const SMALL_EXTENT: u64 = 1 << 29;

/// Gives `None` if no check would go.
pub(crate) fn version(kernel: &Kernel, remarks: &Remarks) -> Option<Kernel> {
    if kernel.size(kernel.body()) > MAX_SIZE {
        return None;
    }
    let mut r = Rewriter::new(kernel, Drop(HashSet::new()));
    let mut survey = Survey {
        old: kernel,
        tests: Vec::new(),
        covered: HashSet::new(),
    };
    let always = r.b.constant(true);
    let bounds = &mut Bounds::new(kernel, &mut r.b, Cover::Run);
    survey.region(bounds, kernel.body(), always);
    if survey.covered.is_empty() {
        return None;
    }
    for inst in kernel
        .walk(kernel.body())
        .filter(|inst| survey.covered.contains(inst))
    {
        if let Op::CheckIndex(cause) = kernel[inst].op
            && let CauseData::OutOfBounds { name, .. } = &kernel[cause]
        {
            let why = || format!("the index of `{name}` is checked once for a run of groups");
            remarks.add(kernel, kernel[inst].span, RemarkKind::CheckHoisted, why);
        }
    }
    let mut tests = small_launch(kernel, &mut r.b);
    let used: HashSet<Memory> = (kernel.walk(kernel.body()))
        .filter_map(|inst| kernel[inst].op.memory())
        .collect();
    for (memory, data) in kernel
        .memories()
        .filter(|(memory, _)| used.contains(memory))
    {
        if let Space::Buffer(layout, _) = data.space {
            small_buffer(&mut r.b, memory, layout, &mut tests);
        }
    }
    let test = (tests.into_iter().chain(survey.tests)).fold(always, |all, test| r.b.and(all, test));
    let [fast, general] = [survey.covered, HashSet::new()].map(|dropped| {
        statements(move |r: &mut Rewriter<'_, Drop>| {
            r.rule.0 = dropped;
            r.insts(kernel.body());
        })
    });
    r.branch(test, fast, general);
    Some(r.b.finish())
}

/// Leaves some checks out.
struct Drop(HashSet<Inst>);

impl Rule for Drop {
    fn rewrite(r: &mut Rewriter<'_, Self>, inst: Inst) {
        if !r.rule.0.contains(&inst) {
            r.copy(inst);
        }
    }
}

/// The checks that can be made beforehand, and the tests for them.
struct Survey<'k> {
    old: &'k Kernel,
    tests: Vec<Value>,
    covered: HashSet<Inst>,
}

impl Survey<'_> {
    /// `reached` is false for a run in which no item comes here.
    fn region(&mut self, bounds: &mut Bounds<'_>, region: Region, reached: Value) {
        let old = self.old;
        let mut tested = HashSet::new();
        for &inst in &old[region].insts {
            let data = &old[inst];
            let passes = match (data.op, &data.args[..]) {
                (Op::If, &[condition]) => {
                    for (arm, holds) in old.arms(inst).into_iter().zip([true, false]) {
                        let reached = match bounds.fixed(condition) {
                            Some(fixed) => {
                                let b = bounds.builder();
                                let taken = if holds { fixed } else { b.not(fixed) };
                                b.and(reached, taken)
                            }
                            None => reached,
                        };
                        bounds
                            .assuming(condition, holds, |bounds| self.region(bounds, arm, reached));
                    }
                    continue;
                }
                (Op::Loop, _) => {
                    let [head, body] = old.arms(inst);
                    self.region(bounds, head, reached);
                    bounds.in_loop(inst, |bounds| self.region(bounds, body, reached));
                    continue;
                }
                // Bounds lose how an index and its length move together. The indices of a small array often rest on
                // that too, and a test that fails in every run would cost all the others their gain.
                (Op::CheckIndex(cause), &[index, length])
                    if old.constant(length).is_none() && bounds.fixed(length).is_some() =>
                {
                    tested.insert((cause, index));
                    bounds.ordered(index, length, 1)
                }
                // The capacity of an array that is sized at launch, which holds whatever its length does.
                (Op::CheckIndex(cause), &[index, length])
                    if old.constant(length).is_some() && tested.contains(&(cause, index)) =>
                {
                    bounds.ordered(index, length, 1)
                }
                // So would a `panic!` that only some items could reach.
                (Op::Assert(_), &[condition, ..]) if old.constant(condition).is_some() => continue,
                (Op::Assert(cause), &[condition, ..]) => match old[cause] {
                    CauseData::DivisionOverflow => self.no_overflow(bounds, condition),
                    _ => bounds.fixed(condition),
                },
                _ => continue,
            };
            if let Some(passes) = passes {
                let b = bounds.builder();
                let spared = b.not(reached);
                self.tests.push(b.binary(BinaryOp::Or, passes, spared));
                self.covered.insert(inst);
            }
        }
    }

    /// The half of a signed division's check that is about the divisor.
    fn no_overflow(&self, bounds: &mut Bounds<'_>, condition: Value) -> Option<Value> {
        match self.old.made_by(condition)? {
            (Op::Binary(BinaryOp::Or), &[_, divisor]) => bounds.fixed(divisor),
            _ => bounds.fixed(condition),
        }
    }
}

fn small_launch(kernel: &Kernel, b: &mut Builder) -> Vec<Value> {
    let group = kernel.group().expect("the group shape was specialised");
    let mut tests = Vec::new();
    for (axis, &size) in (0..).zip(group) {
        let mut counts = vec![Op::Query(Query::Group, axis)];
        if usize::from(axis) + 1 == group.len() {
            counts = vec![Op::RunStart, Op::RunLength];
        }
        let limits = counts
            .into_iter()
            .map(|op| (op, SMALL_EXTENT / u64::from(size)));
        for (op, limit) in limits.chain([(Op::Query(Query::Extent, axis), SMALL_EXTENT)]) {
            let value = b.value(op, &[], Scalar::U64);
            tests.push(b.versus(CompareOp::Le, value, limit));
        }
    }
    tests
}

/// Adds tests that the offset of each element of a buffer fits an `i32`.
fn small_buffer(b: &mut Builder, memory: Memory, layout: Layout, tests: &mut Vec<Value>) {
    const MOST: u64 = i32::MAX as u64;
    // Each number is tested before it is used, so nothing wraps if all the tests hold.
    let mut small = |b: &mut Builder, value| {
        tests.push(b.versus(CompareOp::Le, value, MOST));
        value
    };
    let mut span = b.constant(u64::from(layout == Layout::Contiguous));
    for axis in 0..b.kernel()[memory].rank as u8 {
        let length = b.dim(memory, axis);
        small(b, length);
        span = if layout == Layout::Contiguous {
            b.binary(BinaryOp::Mul, span, length)
        } else {
            let stride = b.value(Op::Stride(memory, axis), &[], Scalar::U64);
            let stride = b.cast(stride, Scalar::I64);
            let stride = b.unary(UnaryOp::Abs, stride);
            let stride = b.cast(stride, Scalar::U64);
            small(b, stride);
            let along = b.binary(BinaryOp::Mul, stride, length);
            b.add(span, along)
        };
        small(b, span);
    }
}
