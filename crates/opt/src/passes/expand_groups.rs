//! Fixes the size of a subgroup, and makes what a group works out into work of its subgroups.
//!
//! ```text
//! total = group_reduce_sum x    →    t = subgroup_reduce_sum x;  if last lane { write totals, subgroup, t }
//!                                    barrier
//!                                    if first item { write before, k, the sum of k totals, for each k }
//!                                    barrier
//!                                    total = read before, subgroups
//! ```
//!
//! All operations on one type share their memory: each array is written and read with a barrier between, both ways.

use std::collections::HashMap;

use lanework_ir::{
    BinaryOp, Combiner, CompareOp, Fold, GroupOp, Inst, Kernel, Memory, Op, Scalar, SubgroupOp,
    Value, Values,
};

use crate::emit::Emit;
use crate::exchange::{lane_in_subgroup, like, run_in_group};
use crate::rewrite::{Rewriter, Rule, rewrite};

pub(crate) fn expand_groups(kernel: &Kernel, group: &[u32], size: u32) -> Kernel {
    let memories = HashMap::new();
    rewrite(
        kernel,
        Expand {
            group,
            size,
            memories,
        },
    )
}

struct Expand<'a> {
    group: &'a [u32],
    size: u32,
    /// For each type, the total of each subgroup, and that of all before each.
    memories: HashMap<Scalar, [Memory; 2]>,
}

impl Rule for Expand<'_> {
    fn rewrite(r: &mut Rewriter<'_, Self>, inst: Inst) {
        let data = &r.old[inst];
        let args = r.get_all(&data.args);
        let result = match data.op {
            Op::SubgroupSize => r.b.constant(u64::from(r.rule.size)),
            Op::Subgroup(op) if r.rule.size == 1 => r.alone(op, args[0]),
            Op::Group(GroupOp::Fold(fold, combiner)) => r.fold(fold, combiner, args[0]),
            Op::Group(_) => r.broadcast(args[0], args[1]),
            _ => return r.copy(inst),
        };
        r.bind(data.results[0], result);
    }
}

impl Rewriter<'_, Expand<'_>> {
    fn items(&self) -> u64 {
        self.rule.group.iter().copied().map(u64::from).product()
    }

    fn subgroups(&self) -> u64 {
        self.items() / u64::from(self.rule.size)
    }

    fn memories(&mut self, scalar: Scalar) -> [Memory; 2] {
        let (count, b) = (self.subgroups(), &mut self.b);
        *self.rule.memories.entry(scalar).or_insert_with(|| {
            [
                b.shared("totals", scalar, &[count]),
                b.shared("before", scalar, &[count + 1]),
            ]
        })
    }

    /// What a subgroup of one lane works out.
    fn alone(&mut self, op: SubgroupOp, x: Value) -> Value {
        match op {
            SubgroupOp::Fold(Fold::Exclusive, combiner) => {
                like(&mut self.b, x, |scalar| combiner.start(scalar))
            }
            SubgroupOp::Ballot => self.b.cast(x, Scalar::U32),
            _ => x,
        }
    }

    fn fold(&mut self, fold: Fold, combiner: Combiner, x: Value) -> Value {
        let (size, scalar) = (self.rule.size, self.b.ty(x).scalar());
        let ([totals, before], combine) = (self.memories(scalar), combiner.binary());
        let within = match SubgroupOp::Fold(fold, combiner) {
            op if size == 1 => self.alone(op, x),
            op => self.b.value(Op::Subgroup(op), &[x], scalar),
        };
        let (count, b) = (self.subgroups(), &mut self.b);
        let total = match fold {
            Fold::Exclusive => b.binary(combine, within, x),
            _ => within,
        };
        let (subgroup, lane) = (
            run_in_group(b, self.rule.group, size),
            lane_in_subgroup(b, size),
        );
        let is_last = b.versus(CompareOp::Eq, lane, (size - 1).into());
        b.when(is_last, |b| {
            b.statement(Op::Write(totals), &[subgroup, total])
        });
        b.statement(Op::Barrier, &[]);

        let item = run_in_group(b, self.rule.group, 1);
        let (is_first, count) = (b.versus(CompareOp::Eq, item, 0), b.constant(count));
        b.when(is_first, |b| {
            let first = [b.constant(0u64), b.constant(combiner.neutral(scalar))];
            let last = b.while_loop(
                &first,
                |b, carried| b.less(carried[0], count),
                |b, carried| {
                    let (number, so_far) = (carried[0], carried[1]);
                    if fold != Fold::Reduce {
                        b.statement(Op::Write(before), &[number, so_far]);
                    }
                    let next = b.value(Op::Read(totals), &[number], scalar);
                    Values::from_slice(&[
                        b.by(BinaryOp::Add, number, 1),
                        b.binary(combine, so_far, next),
                    ])
                },
            );
            b.statement(Op::Write(before), &[count, last[1]]);
        });
        b.statement(Op::Barrier, &[]);

        if fold == Fold::Reduce {
            return b.value(Op::Read(before), &[count], scalar);
        }
        let earlier = b.value(Op::Read(before), &[subgroup], scalar);
        b.binary(combine, earlier, within)
    }

    fn broadcast(&mut self, x: Value, n: Value) -> Value {
        let scalar = self.b.ty(x).scalar();
        let ([cell, _], last, b) = (self.memories(scalar), self.items() - 1, &mut self.b);
        let (item, n) = (
            run_in_group(b, self.rule.group, 1),
            b.by(BinaryOp::Min, n, last),
        );
        let (is_chosen, zero) = (b.equal(item, n), b.constant(0u64));
        b.when(is_chosen, |b| b.statement(Op::Write(cell), &[zero, x]));
        b.statement(Op::Barrier, &[]);
        let chosen = b.value(Op::Read(cell), &[zero], scalar);
        b.statement(Op::Barrier, &[]);
        chosen
    }
}
