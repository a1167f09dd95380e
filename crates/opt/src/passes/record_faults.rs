//! Turns checks into a record that each item keeps, for devices on which an item cannot just stop.
//!
//! ```text
//! check_index i, n              if alive { site = 1;  index = i };  alive &= i < n
//! write out, i, v          →    if alive { write out, i, v }
//! loop { yield c } { … }        loop { yield c & alive } { … }
//!                               if !alive { report site, index }
//! ```
//!
//! An item that has faulted runs on, so that it reaches every barrier, but writes nothing and leaves its loops.
//! A loop that holds a barrier ends for the whole group, by a vote. The item reports before the next barrier, so
//! its fault wins over any that others then meet in the data that it did not write. It does so before a subgroup
//! operation too, and then takes the other lanes with it, which could otherwise wait for it in a loop.

use lanework_ir::{
    Access, AtomicOp, BinaryOp, Cause, Inst, Kernel, Layout, Local, MAX_RANK, Memory, NativeOp, Op,
    Query, Scalar, Span, Value, Values,
};

use crate::analysis::flow::{Sources, depends_on, sources};
use crate::emit::{Emit, Inspect};
use crate::rewrite::{Rewriter, Rule};

/// A check that can fail. A record holds its place in the list, from 1.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Site {
    pub(crate) cause: Cause,
    pub(crate) span: Span,
    /// What makes the length, if it is a constant or a dimension, which the host knows.
    pub(crate) length: Option<Op>,
}

/// The checks of a kernel, and the buffer into which the first fault is written: the site, then the index, the
/// length, the item's index along three axes and the values of an assertion, each as a low and a high word.
#[derive(Clone, Debug)]
pub(crate) struct Faults {
    pub(crate) record: Memory,
    pub(crate) sites: Vec<Site>,
}

/// Memories that `source` does not have are the optimizer's own, and are written by all items, faulted or not.
/// The result has locals.
pub(crate) fn record_faults(kernel: &Kernel, source: &Kernel) -> (Kernel, Option<Faults>) {
    let insts = || kernel.walk(kernel.body());
    let has_unchecked = insts().any(|inst| kernel[inst].op == Op::Unchecked);
    if !has_unchecked && !insts().any(|inst| is_check(kernel, inst)) {
        return (kernel.clone(), None);
    }
    let shown = insts().map(|inst| match kernel[inst].op {
        Op::Assert(cause) => kernel[cause].holes().count(),
        _ => 0,
    });
    let mut b = lanework_ir::Builder::like(kernel);
    let sources = sources(kernel);
    let reads_others = |def: Inst| {
        kernel[def]
            .op
            .memory()
            .is_some_and(|memory| kernel[memory].is_writable())
    };
    let trusts_others = |inst: Inst| {
        kernel[inst].op == Op::Loop
            && !kernel.holds_barrier(inst)
            && kernel
                .condition(inst)
                .is_some_and(|condition| depends_on(kernel, &sources, condition, reads_others))
    };
    let needs_alarm = kernel.cooperates() && (has_unchecked || insts().any(trusts_others));
    let rule = Record {
        sources,
        alarm: needs_alarm.then(|| b.shared("alarm", Scalar::Bool, &[1])),
        users_memories: source.memories().len(),
        faults: Faults {
            record: b.buffer("fault", Scalar::U32, 1, Layout::Contiguous, Access::Write),
            sites: Vec::new(),
        },
        alive: b.local("alive", Scalar::Bool),
        words: [(); 5].map(|()| b.local("fault", Scalar::U32)),
        values: (0..2 * shown.max().unwrap_or(0))
            .map(|_| b.local("shown", Scalar::U32))
            .collect(),
        has_subgroups: insts().any(|inst| is_subgroups(kernel, inst)),
        unreported: false,
        votes: Vec::new(),
        guarded_loops: 0,
    };
    let mut r = Rewriter::new(kernel, rule);
    r.b = b;
    let yes = r.b.constant(true);
    r.b.set(r.rule.alive, yes);
    r.insts(kernel.body());
    r.report();
    (r.b.finish(), Some(r.rule.faults))
}

fn is_check(kernel: &Kernel, inst: Inst) -> bool {
    matches!(kernel[inst].op, Op::CheckIndex(_) | Op::Assert(_))
}

fn is_subgroups(kernel: &Kernel, inst: Inst) -> bool {
    matches!(kernel[inst].op, Op::Native(op) if op != NativeOp::Lane)
}

struct Record {
    sources: Sources,
    users_memories: usize,
    faults: Faults,
    alive: Local,
    /// A flag that stops the whole group at its next barrier, for kernels with a loop that might never end,
    /// or an unchecked index that might stray, without what a faulted item should have written.
    alarm: Option<Memory>,
    /// The first words of the record: those of the item's last check.
    words: [Local; 5],
    /// The last words of the record: two for each value of that check's message.
    values: Vec<Local>,
    has_subgroups: bool,
    /// Whether a check may have run since the last report.
    unreported: bool,
    /// The votes of the enclosing loops.
    votes: Vec<Vote>,
    /// The number of enclosing loops that a fault ends.
    guarded_loops: usize,
}

/// How a loop that holds a barrier learns that an item has faulted.
#[derive(Clone, Copy)]
struct Vote {
    /// A barrier that every trip passes, unless the loop has none.
    barrier: Option<Inst>,
    /// Two flags that take turns, so that one is never written while it is read.
    flags: Memory,
    turn: Local,
    stop: Local,
}

impl Rule for Record {
    fn rewrite(r: &mut Rewriter<'_, Self>, inst: Inst) {
        let (old, data) = (r.old, &r.old[inst]);
        match data.op {
            Op::CheckIndex(cause) | Op::Assert(cause) => r.check(inst, cause),
            Op::Write(memory) | Op::Update(_, memory)
                if (memory.as_u32() as usize) < r.rule.users_memories =>
            {
                let (alive, args) = (r.b.get(r.rule.alive), r.get_all(&data.args));
                let types: Vec<_> = data.results.iter().map(|&result| old.ty(result)).collect();
                let results = r.b.if_else(
                    alive,
                    |b| b.inst(data.op, &args, &types, &[]),
                    |b| types.iter().map(|&ty| b.bits(ty, 0)).collect(),
                );
                r.bind_all(&data.results, &results);
            }
            Op::Barrier => r.barrier(
                r.rule
                    .votes
                    .last()
                    .copied()
                    .filter(|vote| vote.barrier == Some(inst)),
            ),
            Op::If => {
                let before = r.rule.unreported;
                let [then, otherwise] = old.arms(inst);
                let results = r.branch(
                    r.get(data.args[0]),
                    |r| r.inline(then),
                    |r| {
                        r.rule.unreported |= before;
                        r.inline(otherwise)
                    },
                );
                r.bind_all(&data.results, &results);
                r.rule.unreported = before || r.holds_check(inst);
            }
            // The user vouches only for the indices of an item that has not faulted.
            Op::Unchecked => {
                let (alive, zero) = (r.b.get(r.rule.alive), r.b.constant(0u64));
                let index = r.b.select(alive, r.get(data.args[0]), zero);
                r.bind(data.results[0], index);
            }
            _ if is_subgroups(old, inst) => {
                r.report();
                r.copy(inst);
            }
            Op::Loop => r.guard_loop(inst),
            _ => r.copy(inst),
        }
    }
}

impl Rewriter<'_, Record> {
    fn holds_check(&self, inst: Inst) -> bool {
        self.old.within(inst).any(|inner| is_check(self.old, inner))
    }

    fn halves(&mut self, x: Value) -> [Value; 2] {
        let high = self.b.by(BinaryOp::Shr, x, 32);
        [x, high].map(|half| self.b.cast(half, Scalar::U32))
    }

    fn check(&mut self, inst: Inst, cause: Cause) {
        let data = &self.old[inst];
        let args = self.get_all(&data.args);
        let is_assertion = matches!(data.op, Op::Assert(_));
        let made_by = data
            .args
            .get(1)
            .filter(|_| !is_assertion)
            .and_then(|&length| self.old.made_by(length));
        let length = made_by
            .map(|(op, _)| op)
            .filter(|op| matches!(op, Op::Const(_) | Op::Dim(..)));
        self.rule.faults.sites.push(Site {
            cause,
            span: data.span,
            length,
        });

        let mut words = vec![self.b.constant(self.rule.faults.sites.len() as u32)];
        let passes = if !is_assertion && let [index, bound] = args[..] {
            words.extend(self.halves(index));
            if length.is_none() {
                words.extend(self.halves(bound));
            }
            self.b.less(index, bound)
        } else {
            args[0]
        };
        let alive = self.b.get(self.rule.alive);
        let mut kept: Vec<_> = self.rule.words.into_iter().zip(words).collect();
        if is_assertion {
            for (locals, &value) in self.rule.values.chunks(2).zip(&args[1..]) {
                kept.extend(locals.iter().copied().zip(self.b.words(value)));
            }
        }
        for (local, word) in kept {
            let before = self.b.get(local);
            let after = self.b.select(alive, word, before);
            self.b.set(local, after);
        }
        let alive = self.b.and(alive, passes);
        self.b.set(self.rule.alive, alive);
        self.rule.unreported = true;
    }

    fn when_faulted(&mut self, then: impl FnOnce(&mut Self)) {
        let alive = self.b.get(self.rule.alive);
        let faulted = self.b.not(alive);
        self.when(faulted, then);
    }

    /// Writes the item's fault into the record, if it has one and the record is empty.
    fn report(&mut self) {
        if !std::mem::take(&mut self.rule.unreported) {
            return;
        }
        let record = self.rule.faults.record;
        self.when_faulted(|r| {
            let mut words: Vec<Value> = r.rule.words.iter().map(|&local| r.b.get(local)).collect();
            let (start, empty) = (r.b.constant(0u64), r.b.constant(0u32));
            let found = r.b.value(
                Op::Update(AtomicOp::CompareExchange, record),
                &[start, empty, words[0]],
                Scalar::U32,
            );
            let (was_empty, is_blameless) = (r.b.equal(found, empty), r.b.equal(words[0], empty));
            let is_to_blame = r.b.not(is_blameless);
            let is_first = r.b.and(was_empty, is_to_blame);
            r.when(is_first, |r| {
                for axis in 0..r.old.rank() as u8 {
                    let index = r.b.query(Query::Global, axis);
                    words.extend(r.halves(index));
                }
                words.resize(r.rule.words.len() + 2 * MAX_RANK, empty);
                words.extend(r.rule.values.iter().map(|&local| r.b.get(local)));
                // The record starts as zeros, so the words that stay zero fold away with their tests.
                for (offset, word) in words.into_iter().enumerate().skip(1) {
                    let (offset, is_empty) = (r.b.constant(offset), r.b.equal(word, empty));
                    let matters = r.b.not(is_empty);
                    r.b.when(matters, |b| b.statement(Op::Write(record), &[offset, word]));
                }
            });
        });
        if self.rule.has_subgroups {
            let alive = self.b.get(self.rule.alive);
            let faulted = self.b.not(alive);
            let some = self
                .b
                .value(Op::Native(NativeOp::Any), &[faulted], Scalar::Bool);
            self.stop_if(some);
        }
    }

    /// Stops an item for a fault that has been reported.
    fn stop_if(&mut self, condition: Value) {
        self.when(condition, |r| {
            let (no, no_site) = (r.b.constant(false), r.b.constant(0u32));
            r.b.set(r.rule.alive, no);
            r.b.set(r.rule.words[0], no_site);
        });
    }

    fn barrier(&mut self, vote: Option<Vote>) {
        let Some(alarm) = self.rule.alarm.filter(|_| self.rule.unreported) else {
            return self.voting_barrier(vote);
        };
        let (start, yes) = (self.b.constant(0u64), self.b.constant(true));
        self.when_faulted(|r| r.b.statement(Op::Write(alarm), &[start, yes]));
        self.voting_barrier(vote);
        let raised = self.b.value(Op::Read(alarm), &[start], Scalar::Bool);
        self.stop_if(raised);
    }

    fn voting_barrier(&mut self, vote: Option<Vote>) {
        self.report();
        let Some(vote) = vote else {
            return self.b.statement(Op::Barrier, &[]);
        };
        let (turn, yes) = (self.b.get(vote.turn), self.b.constant(true));
        let flag = self.b.cast(turn, Scalar::U64);
        self.when_faulted(|r| r.b.statement(Op::Write(vote.flags), &[flag, yes]));
        self.b.statement(Op::Barrier, &[]);
        let (stop, next) = (
            self.b.value(Op::Read(vote.flags), &[flag], Scalar::Bool),
            self.b.not(turn),
        );
        self.b.set(vote.stop, stop);
        self.b.set(vote.turn, next);
    }

    fn guard_loop(&mut self, inst: Inst) {
        let (old, data) = (self.old, &self.old[inst]);
        let [head, body] = old.arms(inst);
        let condition = old[head].yields[0];
        let holds_check = self.holds_check(inst);
        // A loop of constants ends when it would have, whatever went wrong before.
        let is_input = |def: Inst| {
            old[def].op.memory().is_some()
                || matches!(
                    old[def].op,
                    Op::Param(_) | Op::Dim(..) | Op::Stride(..) | Op::Query(..)
                )
        };
        let is_fixed = old.constant(condition).is_none()
            && !depends_on(old, &self.rule.sources, condition, is_input);
        let unreported = self.rule.unreported || holds_check;
        let follows_check = !self.rule.faults.sites.is_empty() || self.rule.guarded_loops > 0;
        if !holds_check && (is_fixed || !follows_check) {
            self.copy(inst);
            self.rule.unreported = unreported;
            return;
        }

        let vote = old.holds_barrier(inst).then(|| self.new_vote(inst));
        self.rule.votes.extend(vote);
        self.rule.guarded_loops += 1;
        self.rule.unreported = unreported;
        let enter = |r: &mut Self, carried: &[Value]| {
            r.bind_all(&old[head].params, carried);
            let mut yields: Values = r.inline(head);
            if old.within(inst).any(|inner| is_subgroups(old, inner)) {
                r.report();
            }
            let going = match vote {
                Some(vote) => {
                    let stop = r.b.get(vote.stop);
                    r.b.not(stop)
                }
                None => r.b.get(r.rule.alive),
            };
            yields[0] = r.b.and(yields[0], going);
            (yields, ())
        };
        let results = self.looped(&self.get_all(&data.args), enter, |r, ()| {
            let next = r.inline(body);
            if vote.is_some_and(|vote| vote.barrier.is_none()) {
                r.barrier(vote);
            }
            next
        });
        self.bind_all(&data.results, &results);
        self.rule.guarded_loops -= 1;
        self.rule
            .votes
            .truncate(self.rule.votes.len() - usize::from(vote.is_some()));
        self.rule.unreported = unreported;
    }

    fn new_vote(&mut self, inst: Inst) -> Vote {
        let old = self.old;
        let mut top_level = old
            .arms(inst)
            .into_iter()
            .flat_map(|region| &old[region].insts)
            .copied();
        let vote = Vote {
            barrier: top_level.find(|&inner| old[inner].op == Op::Barrier),
            flags: self.b.shared("vote", Scalar::Bool, &[2]),
            turn: self.b.local("turn", Scalar::Bool),
            stop: self.b.local("stop", Scalar::Bool),
        };
        let no = self.b.constant(false);
        self.b.set(vote.stop, no);
        vote
    }
}
