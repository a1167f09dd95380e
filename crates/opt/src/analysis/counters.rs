//! The counters of loops.
//!
//! These functions need a kernel that a pass has built, in which values are numbered in the order of the text form.

use lanework_ir::{BinaryOp, CompareOp, Const, Effect, Inst, Kernel, Op, UnaryOp, Value, eval};

use crate::emit::Inspect;

/// How deeply an expression is followed.
const MAX_DEPTH: u32 = 8;

/// A carried integer that a loop adds the same step to in each round, and whose body runs only while it is below an end.
#[derive(Clone, Copy)]
pub(crate) struct Counter {
    /// Its place among the carried values.
    pub(crate) place: usize,
    pub(crate) value: Value,
    pub(crate) first: Value,
    pub(crate) step: Value,
    pub(crate) end: Value,
    /// Whether the body also runs for the end itself.
    pub(crate) closed: bool,
    /// The place of a carried flag that stops the loop where the counter would wrap. If it cannot wrap, the flag may as
    /// well be `true`.
    pub(crate) flag: Option<usize>,
    /// Whether the loop ends for no other reason.
    pub(crate) decides: bool,
}

pub(crate) fn counter(kernel: &Kernel, inst: Inst) -> Option<Counter> {
    let [head, body] = kernel.arms(inst).map(|region| &kernel[region]);
    let mut parts = Vec::new();
    conjuncts(kernel, head.yields[0], &mut parts);
    let mut counter = parts.iter().find_map(|&part| {
        let (value, end, closed) = below(kernel, part)?;
        let place = head.params.iter().position(|&param| param == value)?;
        let step = step_of(kernel, inst, place)?;
        is_invariant(kernel, inst, end).then_some(Counter {
            place,
            value,
            first: kernel[inst].args[place],
            step,
            end,
            closed,
            flag: None,
            decides: false,
        })
    })?;
    counter.flag = (0..head.params.len()).find(|&place| {
        parts.contains(&head.params[place])
            && only_ends(kernel, inst, head.params[place])
            && counter.starts_flag(kernel, kernel[inst].args[place])
            && counter.continues_flag(kernel, body.yields[place])
    });
    counter.decides = parts.len() == 1 + usize::from(counter.flag.is_some());
    Some(counter)
}

/// Whether a loop's head uses a carried flag for nothing but its condition, so that nobody sees why the loop ended.
fn only_ends(kernel: &Kernel, inst: Inst, flag: Value) -> bool {
    let (head, mut with_flag) = (kernel.arms(inst)[0], vec![flag]);
    for inner in kernel.walk(head) {
        if kernel.operands(inner).any(|arg| with_flag.contains(&arg)) {
            if kernel[inner].op != Op::Binary(BinaryOp::And) {
                return false;
            }
            with_flag.push(kernel[inner].results[0]);
        }
    }
    !(kernel[head].yields[1..].iter()).any(|exit| with_flag.contains(exit))
}

/// What a loop adds to a carried integer in each round, if that never changes.
pub(crate) fn step_of(kernel: &Kernel, inst: Inst, place: usize) -> Option<Value> {
    let [head, body] = kernel.arms(inst).map(|region| &kernel[region]);
    let value = head.params[place];
    let step = match kernel.made_by(body.yields[place])? {
        (Op::Binary(BinaryOp::Add), &[x, step] | &[step, x]) if x == value => step,
        _ => return None,
    };
    (kernel.ty(value).scalar().is_int() && is_invariant(kernel, inst, step)).then_some(step)
}

/// Whether a value is defined before a loop that carries something.
pub(crate) fn precedes(kernel: &Kernel, inst: Inst, value: Value) -> bool {
    let carried = &kernel[kernel[inst].regions[0]].params;
    carried.first().is_some_and(|&first| value < first)
}

/// Whether a value could be computed before a loop.
pub(crate) fn is_invariant(kernel: &Kernel, inst: Inst, value: Value) -> bool {
    fn check(kernel: &Kernel, inst: Inst, value: Value, depth: u32) -> bool {
        precedes(kernel, inst, value)
            || kernel.def(value).is_some_and(|def| {
                depth > 0
                    && kernel.is_speculable(def)
                    && (kernel[def].args.iter()).all(|&arg| check(kernel, inst, arg, depth - 1))
            })
    }
    check(kernel, inst, value, MAX_DEPTH)
}

/// How many times the body of a loop runs, if constants decide that and it is at most `most`.
pub(crate) fn trips(kernel: &Kernel, inst: Inst, most: usize) -> Option<usize> {
    let [head, body] = kernel.arms(inst).map(|region| &kernel[region]);
    let first = |&arg: &Value| kernel.constant(arg);
    let mut carried: Vec<_> = kernel[inst].args.iter().map(first).collect();
    for trips in 0..=most {
        let known = |value| carried[head.params.iter().position(|&param| param == value)?];
        if evaluate(kernel, head.yields[0], &known)?.bits() == 0 {
            return Some(trips);
        }
        let next = |&value: &Value| evaluate(kernel, value, &known);
        carried = body.yields.iter().map(next).collect();
    }
    None
}

/// The constant that a short scalar expression comes to, given those of some values.
pub(crate) fn evaluate(
    kernel: &Kernel,
    value: Value,
    known: &dyn Fn(Value) -> Option<Const>,
) -> Option<Const> {
    fn find(
        kernel: &Kernel,
        value: Value,
        known: &dyn Fn(Value) -> Option<Const>,
        depth: u32,
    ) -> Option<Const> {
        if let Some(constant) = known(value).or_else(|| kernel.constant(value)) {
            return Some(constant);
        }
        let (def, depth) = (kernel.def(value)?, depth.checked_sub(1)?);
        let data = &kernel[def];
        if data.args.is_empty() || !matches!(kernel.effect(def), Effect::Pure | Effect::Guarded) {
            return None;
        }
        let args = data.args.iter().map(|&arg| find(kernel, arg, known, depth));
        let args: smallvec::SmallVec<[Const; 3]> = args.collect::<Option<_>>()?;
        eval(data.op, &args, kernel.ty(value).scalar())
    }
    find(kernel, value, known, MAX_DEPTH)
}

/// Adds the conditions that must all hold for one to hold.
pub(crate) fn conjuncts(kernel: &Kernel, condition: Value, parts: &mut Vec<Value>) {
    const MAX_PARTS: usize = 16;
    let mut pending = vec![condition];
    while let Some(condition) = pending.pop() {
        match kernel.made_by(condition) {
            Some((Op::Binary(BinaryOp::And), &[x, y]))
                if pending.len() + parts.len() < MAX_PARTS =>
            {
                pending.extend([y, x])
            }
            _ => parts.push(condition),
        }
    }
}

/// The two sides of `x < y` or `x <= y` on integers, and whether it is the second.
pub(crate) fn below(kernel: &Kernel, condition: Value) -> Option<(Value, Value, bool)> {
    let less = |condition| match kernel.made_by(condition)? {
        (Op::Compare(CompareOp::Lt), &[x, y]) if kernel.ty(x).scalar().is_int() => Some((x, y)),
        _ => None,
    };
    match kernel.made_by(condition)? {
        (Op::Unary(UnaryOp::Not), &[inner]) => less(inner).map(|(x, y)| (y, x, true)),
        _ => less(condition).map(|(x, y)| (x, y, false)),
    }
}

impl Counter {
    /// Whether a condition holds at least when the first count is in range.
    fn starts_flag(&self, kernel: &Kernel, flag: Value) -> bool {
        kernel.constant(flag) == Some(true.into())
            || below(kernel, flag).is_some_and(|(x, y, closed)| {
                same(kernel, x, self.first) && same(kernel, y, self.end) && closed == self.closed
            })
    }

    /// Whether a condition is `step < end - value`, or `<=` for a closed range, on the distance as an unsigned number.
    fn continues_flag(&self, kernel: &Kernel, flag: Value) -> bool {
        let scalar = kernel.ty(self.value).scalar();
        let Some((step, mut left, closed)) = below(kernel, flag) else {
            return false;
        };
        if closed != self.closed || !kernel.ty(left).scalar().is_unsigned() {
            return false;
        }
        // Casts to unsigned types that are no narrower keep a distance that fits the counter's type.
        while let Some((Op::Cast | Op::Bitcast, &[inner])) = kernel.made_by(left)
            && kernel.ty(inner).scalar().is_int()
            && kernel.ty(left).scalar().bits() >= scalar.bits()
        {
            left = inner;
        }
        let is_distance = matches!(kernel.made_by(left), Some((Op::Binary(BinaryOp::Sub), &[end, value]))
            if value == self.value && same(kernel, end, self.end));
        let [compared, added] = [step, self.step].map(|step| kernel.constant(step));
        let is_step = match (compared, added) {
            (Some(compared), Some(added)) => compared.to_int() == added.to_int(),
            _ => step == self.step,
        };
        is_distance && is_step
    }
}

fn same(kernel: &Kernel, x: Value, y: Value) -> bool {
    x == y || (kernel.constant(x)).is_some_and(|x| Some(x) == kernel.constant(y))
}
