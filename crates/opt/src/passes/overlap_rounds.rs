//! Puts what waits for a root or a division off until the loop's next round. A CPU has room for only so many waiting
//! instructions, and they would keep it from starting the next division.
//!
//! ```text
//! for k in 0..n {                   q = 1 / x[0]
//!     sum += f(1 / x[k])      →     for k in 1..n { next = 1 / x[k];  sum += f(q);  q = next }
//! }                                 sum += f(q)
//! ```
//!
//! Each operation keeps its operands, and only pure ones move.

use std::collections::HashSet;
use std::iter::zip;

use lanework_ir::{BinaryOp, Inst, Kernel, Op, UnaryOp, Value, Values};

use crate::Target;
use crate::emit::Inspect;
use crate::rewrite::{Rewriter, Rule, rewrite};

/// The most instructions in a round.
const MAX_SIZE: usize = 80;

/// Fewer waiting instructions hold nothing up.
const MIN_WAITING: usize = 4;

/// Gives `None` if no loop would change.
pub(crate) fn overlap_rounds(kernel: &Kernel, target: &Target) -> Option<Kernel> {
    let gains = |inst| Stages::of(kernel, inst, target).is_some();
    (kernel.walk(kernel.body()).any(gains)).then(|| rewrite(kernel, Overlap(*target)))
}

struct Overlap(Target);

/// A loop's body in two parts.
struct Stages {
    early: Vec<Inst>,
    late: Vec<Inst>,
    /// The places of the carried values that the late part gives. Nothing else looks at them.
    sums: Vec<usize>,
    /// What the late part takes from the rest of its round.
    crossing: Vec<Value>,
}

impl Stages {
    fn of(kernel: &Kernel, inst: Inst, target: &Target) -> Option<Self> {
        if kernel[inst].op != Op::Loop {
            return None;
        }
        let [head, body] = kernel.arms(inst).map(|region| &kernel[region]);
        let only_reads =
            |&inner: &Inst| kernel.is_speculable(inner) || matches!(kernel[inner].op, Op::Read(_));
        if body.insts.len() > MAX_SIZE
            || !body.insts.iter().all(only_reads)
            || !head.insts.iter().all(|&inner| kernel.is_speculable(inner))
        {
            return None;
        }
        let last = body.insts.iter().rfind(|&&inner| is_slow(kernel, inner))?;
        let quotient = kernel[*last].results[0];
        // A carried value that waits holds up, in the next round, what is computed from it.
        let (mut waiting, mut known) = (HashSet::new(), None);
        while known.replace(waiting.len()) != Some(waiting.len()) {
            for data in body.insts.iter().map(|&inner| &kernel[inner]) {
                if (data.args.iter()).any(|arg| *arg == quotient || waiting.contains(arg)) {
                    waiting.extend(data.results.iter().copied());
                }
            }
            for (&param, next) in zip(&head.params, &body.yields) {
                if waiting.contains(next) {
                    waiting.insert(param);
                }
            }
        }
        let waits = |inner: &Inst| {
            kernel[*inner]
                .results
                .iter()
                .any(|result| waiting.contains(result))
        };
        let (mut late, early): (Vec<Inst>, Vec<Inst>) = body.insts.iter().copied().partition(waits);
        let is_sum = |value: &Value| waiting.contains(value);
        let sums =
            Vec::from_iter((0..head.params.len()).filter(|&place| is_sum(&head.params[place])));
        let args = |insts: &[Inst]| {
            Vec::from_iter(insts.iter().flat_map(|&inner| kernel[inner].args.clone()))
        };
        if late.len() < MIN_WAITING
            || waits(last)
            || !late.iter().all(|&inner| kernel.is_speculable(inner))
            || args(&head.insts)
                .iter()
                .chain(&head.yields[..1])
                .any(is_sum)
        {
            return None;
        }

        // A number costs less to keep than its copies in every lane.
        let taken = args(&late);
        let is_copy = |inner: &Inst| {
            matches!(kernel[*inner].op, Op::Splat | Op::Const(_))
                && taken.contains(&kernel[*inner].results[0])
        };
        late.splice(..0, early.iter().copied().filter(is_copy));
        let made = |insts: &[Inst]| {
            Vec::from_iter(
                insts
                    .iter()
                    .flat_map(|&inner| kernel[inner].results.clone()),
            )
        };
        let (taken, again) = (args(&late), made(&late));
        let mut crossing = [&head.params[..], &made(&head.insts), &made(&early)].concat();
        crossing.retain(|value| taken.contains(value) && !again.contains(value) && !is_sum(value));

        let registers = |values: &[Value]| -> u32 {
            let vectors = values
                .iter()
                .map(|&value| kernel.ty(value))
                .filter(|ty| ty.is_vector());
            (vectors.map(|ty| {
                (u32::from(ty.lanes()) * ty.scalar().bits()).div_ceil(target.vector_bits)
            }))
            .sum()
        };
        // Two rounds' values are alive at once, and a quarter of the registers is left for what the loop does not change.
        let fits = 4 * (registers(&head.params) + 2 * registers(&crossing)) <= 3 * target.registers;
        (fits || target.always_widen).then_some(Self {
            early,
            late,
            sums,
            crossing,
        })
    }
}

fn is_slow(kernel: &Kernel, inst: Inst) -> bool {
    let data = &kernel[inst];
    matches!(
        data.op,
        Op::Unary(UnaryOp::Sqrt) | Op::Binary(BinaryOp::Div)
    ) && kernel.ty(data.results[0]).is_vector()
}

impl Rule for Overlap {
    fn rewrite(r: &mut Rewriter<'_, Self>, inst: Inst) {
        let Some(stages) = Stages::of(r.old, inst, &r.rule.0) else {
            return r.copy(inst);
        };
        let first = r.get_all(&r.old[inst].args);
        let entry = r.head(inst, &first);
        let some_rounds = |r: &mut Rewriter<'_, Self>| {
            let state = r.early(inst, &stages, &first);
            let head = |r: &mut Rewriter<'_, Self>, state: &[Value]| {
                let condition = r.head(inst, &state[..first.len()])[0];
                (
                    [&[condition], state].concat().into(),
                    Values::from_slice(state),
                )
            };
            let state = r.looped(&state, head, |r, state| {
                let mut next = r.early(inst, &stages, &state[..first.len()]);
                r.late(inst, &stages, &state, &mut next);
                next
            });
            let mut last = state.clone();
            r.late(inst, &stages, &state, &mut last);
            r.head(inst, &last[..first.len()])[1..].into()
        };
        let results = r.branch(entry[0], some_rounds, |_| entry[1..].into());
        r.bind_all(&r.old[inst].results, &results);
    }
}

/// The new loop's state is the carried values, whose sums are a round behind, and then that round's crossing values.
impl Rewriter<'_, Overlap> {
    fn head(&mut self, inst: Inst, carried: &[Value]) -> Values {
        let head = self.old.arms(inst)[0];
        self.bind_all(&self.old[head].params, carried);
        self.inline(head)
    }

    /// Builds the early part of the round whose head has just been built, and gives the state after it.
    fn early(&mut self, inst: Inst, stages: &Stages, carried: &[Value]) -> Values {
        stages.early.iter().for_each(|&inner| self.inst(inner));
        let yields = &self.old[self.old.arms(inst)[1]].yields;
        let next = |place| {
            if stages.sums.contains(&place) {
                carried[place]
            } else {
                self.get(yields[place])
            }
        };
        (0..carried.len())
            .map(next)
            .chain(self.get_all(&stages.crossing))
            .collect()
    }

    /// Builds the late part that a state waits for, and puts the sums into `next`.
    fn late(&mut self, inst: Inst, stages: &Stages, state: &[Value], next: &mut [Value]) {
        let [head, body] = self.old.arms(inst).map(|region| &self.old[region]);
        self.bind_all(&head.params, state);
        self.bind_all(&stages.crossing, &state[head.params.len()..]);
        stages.late.iter().for_each(|&inner| self.inst(inner));
        for &place in &stages.sums {
            next[place] = self.get(body.yields[place]);
        }
    }
}
