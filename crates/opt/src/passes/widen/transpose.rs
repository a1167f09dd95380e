//! Loops in which each item walks along a row of its own. A few rounds are read at once, and transposed.
//!
//! ```text
//! for k in 0..n {                      for k in (0..n - 3).step_by(4) {
//!     sum += a[row * n + k]      →         x0, x1, x2, x3 = unzip of a[row * n + k..][..4] of each lane
//! }                                        sum += x0;  sum += x1;  sum += x2;  sum += x3
//!                                      }
//!                                      the other rounds, with gathers
//! ```

use lanework_ir::{
    Access, BinaryOp, CompareOp, Inst, Kernel, Memory, Op, Scalar, Space, Type, Value, Values,
};

use super::Widener;
use super::shuffles::MAX_SHUFFLED;
use crate::analysis::counters::{Counter, counter, is_invariant};
use crate::analysis::shapes::Shapes;
use crate::emit::{Emit, Inspect};
use crate::lanes::EmitLanes;

/// The rounds that are read at once.
const ROUNDS: u16 = 4;

/// The most instructions in the loop.
const MAX_SIZE: usize = 60;

/// A loop with reads that gain by it.
pub(super) struct Walk {
    counter: Counter,
    pub(super) reads: Vec<RowRead>,
}

/// A read at `start + the sum of the others`, in a type of at least 32 bits.
pub(super) struct RowRead {
    pub(super) inst: Inst,
    memory: Memory,
    /// It differs between lanes, and not between rounds.
    start: Value,
    /// The counter, and what differs neither between lanes nor between rounds.
    others: Values,
}

/// Finds the reads whose next rounds are sure to come and to be in bounds, if the buffers are small.
pub(super) fn walk(kernel: &Kernel, shapes: &Shapes, inst: Inst) -> Option<Walk> {
    let counter =
        counter(kernel, inst).filter(|one| one.decides && one.flag.is_none() && !one.closed)?;
    let [head, body] = kernel.arms(inst);
    let is_plain = |inner: Inst| {
        !matches!(
            kernel[inner].op,
            Op::Loop | Op::CheckIndex(_) | Op::Assert(_)
        )
    };
    if kernel.constant(counter.step)?.bits() != 1
        || !shapes[kernel[head].yields[0]].is_uniform()
        || kernel.size(body) > MAX_SIZE
        || !kernel.walk(head).all(|inner| kernel.is_speculable(inner))
        || !kernel.walk(body).all(is_plain)
    {
        return None;
    }
    let row_read = |&read: &Inst| {
        let (Op::Read(memory), &[offset]) = (kernel[read].op, &kernel[read].args[..]) else {
            return None;
        };
        let is_near = shapes[offset]
            .stride()
            .is_some_and(|stride| stride.unsigned_abs() <= MAX_SHUFFLED);
        (!is_near && matches!(kernel[memory].space, Space::Buffer(_, Access::Read)))
            .then_some(())?;
        let sum = match kernel.made_by(offset)? {
            (Op::Cast, &[x])
                if kernel.ty(x).scalar().is_int() && kernel.ty(x).scalar().bits() >= 32 =>
            {
                x
            }
            _ => offset,
        };
        let (mut pending, mut starts, mut others) = (vec![sum], Values::new(), Values::new());
        let mut counts = 0;
        while let Some(term) = pending.pop() {
            match kernel.made_by(term) {
                _ if term == counter.value => {
                    counts += 1;
                    others.push(term);
                }
                _ if is_invariant(kernel, inst, term) && shapes[term].is_uniform() => {
                    others.push(term)
                }
                _ if is_invariant(kernel, inst, term) => starts.push(term),
                Some((Op::Binary(BinaryOp::Add), terms))
                    if counts + others.len() + pending.len() < 8 =>
                {
                    pending.extend(terms)
                }
                _ => return None,
            }
        }
        let (&[start], 1) = (&starts[..], counts) else {
            return None;
        };
        Some(RowRead {
            inst: read,
            memory,
            start,
            others,
        })
    };
    let reads: Vec<_> = kernel[body].insts.iter().filter_map(row_read).collect();
    (!reads.is_empty()).then_some(Walk { counter, reads })
}

impl Widener<'_> {
    /// The walk of a loop, if this is a place for one.
    pub(super) fn walk_of(&self, inst: Inst) -> Option<Walk> {
        let rule = &self.rule;
        (rule.small_buffers && rule.mask.is_none() && rule.lanes > 1)
            .then(|| walk(self.old, &rule.shapes, inst))?
    }

    /// Runs a loop while it has several rounds left, and gives what it carries then.
    pub(super) fn in_blocks(&mut self, inst: Inst, walk: &Walk, first: &[Value]) -> Values {
        let (old, counter, [head, body]) = (self.old, walk.counter, self.old.arms(inst));
        let params = &old[head].params;
        let enter = |r: &mut Self, carried: &[Value]| {
            r.bind_all(params, carried);
            r.insts(head);
            // A signed distance that wraps is negative, which only leaves the rounds to the other loop.
            let left =
                r.b.binary(BinaryOp::Sub, r.get(counter.end), carried[counter.place]);
            let is_enough = r.b.versus(CompareOp::Ge, left, ROUNDS.into());
            let mut yields = Values::from_slice(carried);
            yields.insert(0, r.b.and(r.get(old[head].yields[0]), is_enough));
            (yields, Values::from_slice(carried))
        };
        self.looped(first, enter, |r, mut carried| {
            let mut blocks = vec![Values::new(); walk.reads.len()];
            for round in 0..usize::from(ROUNDS) {
                r.bind_all(params, &carried);
                r.insts(head);
                for &inner in &old[body].insts {
                    let Some(number) = walk.reads.iter().position(|read| read.inst == inner) else {
                        r.inst(inner);
                        continue;
                    };
                    if round == 0 {
                        blocks[number] = r.read_block(&walk.reads[number]);
                    }
                    r.bind(old[inner].results[0], blocks[number][round]);
                }
                carried = r.shaped_for(params, &old[body].yields);
            }
            carried
        })
    }

    /// The vector of each round.
    fn read_block(&mut self, read: &RowRead) -> Values {
        let outer = self.b.set_span(self.old[read.inst].span);
        let (starts, others) = (self.vector(read.start), self.get_all(&read.others));
        let rest = (others.into_iter().reduce(|x, y| self.b.add(x, y)))
            .expect("the counter is among them");
        let element = self.old[read.memory].element;
        let of_lane = |lane| {
            let start = self.b.extract(starts, lane);
            let offset = self.b.add(start, rest);
            let offset = self.b.cast(offset, Scalar::U64);
            self.b
                .value(Op::Read(read.memory), &[offset], Type::new(element, ROUNDS))
        };
        let pieces: Vec<_> = (0..self.rule.lanes).map(of_lane).collect();
        let ty = Type::new(element, self.rule.lanes);
        let vectors: Values = (pieces.chunks(pieces.len() / usize::from(ROUNDS)))
            .map(|pieces| self.b.value(Op::Join, pieces, ty))
            .collect();
        let rounds = (0..ROUNDS)
            .map(|round| self.b.unzip(&vectors, round))
            .collect();
        self.b.set_span(outer);
        rounds
    }
}
