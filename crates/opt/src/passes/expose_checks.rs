//! Specialises a kernel on its launch, and makes each check an instruction of its own.
//!
//! ```text
//! v = load tile[y, x]    →    check_index y, 16;  check_index x, 17;  v = read tile, y * 17 + x
//! q = div a, b           →    assert b != 0;  q = div_unchecked a, b
//! ```
//!
//! Every unchecked operation starts here, right behind the check that makes it safe, unless its index is an
//! [`Op::Unchecked`].

use lanework_ir::{
    Access, AtomicOp, BinaryOp, CauseData, CompareOp, Inst, Kernel, Layout, Memory, Op, Query,
    Space, Value, Values,
};

use crate::Specialisation;
use crate::emit::{Emit, Inspect};
use crate::rewrite::{Rewriter, Rule};

/// What becomes of an item whose check has failed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum AfterFault {
    /// Nothing more runs.
    Stops,
    /// It runs on without writing. So it reads element 0 in place of one that is out of bounds, and divides by 1.
    RunsOn,
}

pub(crate) fn expose_checks(
    kernel: &Kernel,
    spec: &Specialisation,
    after_fault: AfterFault,
) -> Kernel {
    let mut r = Rewriter::new(kernel, Expose { spec, after_fault });
    r.b.set_group(&spec.group);
    for (memory, data) in kernel
        .memories()
        .filter(|(_, data)| data.space == Space::Private)
    {
        let (elements, zero) = (r.b.constant(data.elements()), r.b.bits(data.element, 0));
        r.count(elements, 1, |r, offset| {
            r.b.statement(Op::Write(memory), &[offset, zero])
        });
    }
    r.run()
}

struct Expose<'s> {
    spec: &'s Specialisation,
    after_fault: AfterFault,
}

impl Rule for Expose<'_> {
    fn rewrite(r: &mut Rewriter<'_, Self>, inst: Inst) {
        let data = &r.old[inst];
        let args = r.get_all(&data.args);
        let group_size = |axis: u8| u64::from(r.rule.spec.group[usize::from(axis)]);
        let result = match data.op {
            Op::Dim(memory, axis) => r.dim(memory, axis.into()),
            Op::Query(Query::GroupSize, axis) => r.b.constant(group_size(axis)),
            Op::Query(Query::GroupCount, axis) => {
                let (size, extent) = (group_size(axis), r.b.query(Query::Extent, axis));
                let padded = r.b.by(BinaryOp::Add, extent, size - 1);
                r.b.by(BinaryOp::DivUnchecked, padded, size)
            }
            Op::Binary(op @ (BinaryOp::Div | BinaryOp::Rem))
                if r.b.ty(args[0]).scalar().is_int() =>
            {
                r.divide(op, args[0], args[1])
            }
            Op::Unchecked if r.rule.after_fault == AfterFault::Stops => args[0],
            Op::CheckIndex(_) if r.is_unchecked(data.args[0]) => return,
            Op::Load(memory) => {
                let args = r.locate(memory, &data.args, Access::Read);
                r.b.value(Op::Read(memory), &args, r.old[memory].element)
            }
            Op::Store(memory) => {
                let args = r.locate(memory, &data.args, Access::Write);
                return r.b.statement(Op::Write(memory), &args);
            }
            Op::Atomic(op, memory) => {
                let args = r.locate(
                    memory,
                    &data.args,
                    if op == AtomicOp::Load {
                        Access::Read
                    } else {
                        Access::Write
                    },
                );
                r.b.value(Op::Update(op, memory), &args, r.old[memory].element)
            }
            _ => return r.copy(inst),
        };
        r.bind(data.results[0], result);
    }
}

impl Rewriter<'_, Expose<'_>> {
    fn dim(&mut self, memory: Memory, axis: usize) -> Value {
        match self.old[memory].shape.get(axis) {
            Some(&length) => self.b.constant(length),
            None => self.b.dim(memory, axis as u8),
        }
    }

    fn is_unchecked(&self, old: Value) -> bool {
        matches!(self.old.made_by(old), Some((Op::Unchecked, _)))
    }

    /// Checks the indices that some old `args` start with, and replaces them by one offset.
    fn locate(&mut self, memory: Memory, args: &[Value], access: Access) -> Values {
        let data = &self.old[memory];
        let (indices, operands) = args.split_at(data.rank);
        let (mut offset, mut within) = (self.b.constant(0u64), self.b.constant(true));
        for (axis, &old) in indices.iter().enumerate() {
            let (index, length) = (self.get(old), self.dim(memory, axis));
            if !self.is_unchecked(old) {
                let cause = self.b.cause(CauseData::out_of_bounds(data, axis, access));
                self.b.statement(Op::CheckIndex(cause), &[index, length]);
                let passes = self.b.less(index, length);
                within = self.b.and(within, passes);
            }
            offset = if !matches!(data.space, Space::Buffer(Layout::Strided, _)) {
                let rows = self.b.binary(BinaryOp::Mul, offset, length);
                self.b.add(rows, index)
            } else if axis + 1 == data.rank && self.rule.spec.unit_strides.contains(&memory) {
                self.b.add(offset, index)
            } else {
                let stride = self
                    .b
                    .value(Op::Stride(memory, axis as u8), &[], self.b.ty(index));
                let step = self.b.binary(BinaryOp::Mul, index, stride);
                self.b.add(offset, step)
            };
        }
        if access == Access::Read {
            offset = self.made_safe(offset, within, 0);
        }
        std::iter::once(offset)
            .chain(self.get_all(operands))
            .collect()
    }

    /// `value` where its checks pass, and else a harmless one if the item runs on.
    fn made_safe(&mut self, value: Value, passes: Value, harmless: u64) -> Value {
        if self.rule.after_fault == AfterFault::Stops {
            return value;
        }
        let harmless = self.b.bits(self.b.ty(value), harmless);
        self.b.select(passes, value, harmless)
    }

    fn divide(&mut self, op: BinaryOp, x: Value, y: Value) -> Value {
        let scalar = self.b.ty(x).scalar();
        let mut defined = self.b.versus(CompareOp::Ne, y, 0);
        self.assert(defined, CauseData::DivisionByZero);
        if scalar.is_signed() {
            let not_least = self.b.versus(CompareOp::Ne, x, scalar.range().0 as u64);
            let not_minus_one = self.b.versus(CompareOp::Ne, y, u64::MAX);
            let fits = self.b.binary(BinaryOp::Or, not_least, not_minus_one);
            self.assert(fits, CauseData::DivisionOverflow);
            defined = self.b.and(defined, fits);
        }
        let y = self.made_safe(y, defined, 1);
        self.b.binary(
            if op == BinaryOp::Div {
                BinaryOp::DivUnchecked
            } else {
                BinaryOp::RemUnchecked
            },
            x,
            y,
        )
    }

    fn assert(&mut self, condition: Value, cause: CauseData) {
        let cause = self.b.cause(cause);
        self.b.statement(Op::Assert(cause), &[condition]);
    }
}
