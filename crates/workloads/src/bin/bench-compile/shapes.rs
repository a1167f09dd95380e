//! Kernels of any size, each made of one kind of statement.

use clap::ValueEnum;
use lanework::ir::BinaryOp::{Add, And, Mul, Shr, Xor};
use lanework::ir::{
    Access, BinaryOp, Builder, CompareOp, Label, Layout, Local, Memory, Op, Query, Scalar, Value,
    Verified, verify,
};

/// The items of a launch. The input has twice as many elements.
pub const ITEMS: usize = 1024;

const GROUP: u32 = 64;

/// The statement that a kernel repeats.
#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Shape {
    /// Arithmetic in one chain
    Arithmetic,
    /// A checked load, as in an unrolled filter
    Loads,
    /// A checked load at an index that comes from data
    Gathers,
    /// A store under a condition on which items differ
    Branches,
    /// A `return` under such a condition
    Returns,
    /// A loop whose trips differ between items
    Loops,
    /// An exchange through shared memory
    Barriers,
    /// All of the above but returns, in turn
    Mixed,
}

struct Writer {
    b: Builder,
    output: Memory,
    input: Memory,
    slots: Memory,
    state: Local,
    exit: Label,
    item: Value,
}

impl Shape {
    /// A kernel of about so many operations, constants included.
    pub fn kernel(self, operations: usize) -> Verified {
        let mut b = Builder::new(format!("{self:?}"), 1);
        b.set_group(&[GROUP]);
        let mut w = Writer {
            output: b.buffer("output", Scalar::U32, 1, Layout::Contiguous, Access::Write),
            input: b.buffer("input", Scalar::U32, 1, Layout::Contiguous, Access::Read),
            slots: b.shared("slots", Scalar::U32, &[GROUP.into()]),
            state: b.local("state", Scalar::U32),
            exit: b.label(),
            item: b.query(Query::Global, 0),
            b,
        };
        let first = w.b.load(w.input, &[w.item]);
        w.b.set(w.state, first);
        w.b.open(&[]);
        let mut number = 0;
        while w.b.kernel().value_count() < operations {
            w.statement(self, number);
            number += 1;
        }
        let body = w.b.close(&[]);
        w.b.inst(Op::Block(w.exit), &[], &[], &[body]);
        let (before, last) = (w.b.load(w.output, &[w.item]), w.b.get(w.state));
        let both = w.b.binary(Add, before, last);
        w.b.store(w.output, &[w.item], both);
        verify(w.b.finish()).expect("each statement is valid IR")
    }
}

impl Writer {
    fn statement(&mut self, shape: Shape, number: u64) {
        use Shape::{Arithmetic, Barriers, Branches, Gathers, Loads, Loops, Mixed, Returns};
        let x = self.b.get(self.state);
        let high = by(&mut self.b, Shr, x, 22);
        let b = &mut self.b;
        let term = match shape {
            Arithmetic => high,
            Loads => {
                let index = by(b, Add, self.item, number % ITEMS as u64);
                b.load(self.input, &[index])
            }
            Gathers => {
                let index = b.cast(high, Scalar::U64);
                b.load(self.input, &[index])
            }
            Branches | Returns => {
                let bound = b.constant(if matches!(shape, Returns) { 1u32 } else { 500 });
                let is_low = b.compare(CompareOp::Lt, high, bound);
                b.when(is_low, |b| match shape {
                    Returns => b.statement(Op::Break(self.exit), &[]),
                    _ => b.store(self.output, &[self.item], x),
                });
                high
            }
            Loops => {
                let zero = b.constant(0u32);
                b.while_loop(
                    &[high, x],
                    |b, carried| b.compare(CompareOp::Gt, carried[0], zero),
                    |b, carried| vec![by(b, Shr, carried[0], 2), by(b, Mul, carried[1], 3)].into(),
                )[1]
            }
            Barriers => {
                let me = b.query(Query::Local, 0);
                b.store(self.slots, &[me], x);
                b.statement(Op::Barrier, &[]);
                let next = by(b, Add, me, 1);
                let next = by(b, And, next, u64::from(GROUP - 1));
                let seen = b.load(self.slots, &[next]);
                b.statement(Op::Barrier, &[]);
                seen
            }
            Mixed => {
                let turns = [Arithmetic, Loads, Gathers, Branches, Loops, Barriers];
                return self.statement(turns[number as usize % turns.len()], number);
            }
        };
        let scaled = by(b, Mul, x, 2 * number + 0x0100_0193);
        let next = b.binary(Xor, scaled, term);
        b.set(self.state, next);
    }
}

/// `x` and a constant of its type.
fn by(b: &mut Builder, op: BinaryOp, x: Value, bits: u64) -> Value {
    let y = b.bits(b.ty(x), bits);
    b.binary(op, x, y)
}
