//! Makes values of 8 and 16 bits into ones of 32, and their memory and that of `bool` into words.
//!
//! ```text
//! x: u8 = read bytes, i           word = read bytes, i >> 2;  at = (i & 3) * 8;  x = (word >> at) & 255
//! y = add x, 1               →    y = (x + 1) & 255
//! write bytes, i, y               update_and bytes, i >> 2, !((y ^ 255) << at);  update_or bytes, i >> 2, y << at
//! ```
//!
//! What stands for a small value is the same number, as an `i32` if its type is signed and else as a `u32`. Buffers
//! keep their layout, so several elements share a word. In an array each has its own. C can address bytes, so
//! there all memory keeps its type, but for a `bool`'s becoming a `u8`.

use lanework_ir::BinaryOp::{Add, And, Max, Min, Mul, Or, Shl, Shr, Sub, Xor};
use lanework_ir::{
    AtomicOp, BinaryOp, Builder, CompareOp, Inst, Kernel, Memory, MemoryData, Op, Scalar, Space,
    UnaryOp, Value,
};

use crate::Language;
use crate::emit::{Emit, Inspect};
use crate::rewrite::{Rewriter, Rule};

/// Needs no locals, and no parameter of a small type in use. A shading language needs `u32` offsets.
pub(crate) fn promote_small_types(kernel: &Kernel, language: Language) -> Kernel {
    let mut r = Rewriter::new(kernel, Promote(language));
    for (memory, data) in kernel.memories() {
        r.b.memory_mut(memory).element = word_of(data, language);
    }
    r.run()
}

struct Promote(Language);

impl Rule for Promote {
    fn rewrite(r: &mut Rewriter<'_, Self>, inst: Inst) {
        let (old, data) = (r.old, &r.old[inst]);
        let args = r.get_all(&data.args);
        let scalar = |value: Value| old.ty(value).scalar();
        match (data.op, &data.results[..]) {
            (Op::If, results) => {
                let [then, otherwise] = old.arms(inst);
                let new = r.branch(args[0], |r| r.inline(then), |r| r.inline(otherwise));
                r.bind_all(results, &new);
            }
            (Op::Read(memory), &[result]) if old[memory].element.bits() < 32 => {
                let value = read(&mut r.b, memory, &old[memory], r.rule.0, args[0]);
                r.bind(result, value);
            }
            (Op::Write(memory), _) if old[memory].element.bits() < 32 => {
                write(&mut r.b, memory, &old[memory], r.rule.0, args[0], args[1]);
            }
            (op, &[result]) if op != Op::Loop && is_small(scalar(result)) => {
                let value = compute(&mut r.b, op, &args, scalar(result));
                r.bind(result, value);
            }
            // A comparison, or a cast to a larger type, needs only the numbers.
            _ => r.copy(inst),
        }
    }
}

fn is_small(scalar: Scalar) -> bool {
    scalar.is_int() && scalar.bits() < 32
}

/// The type of 32 bits that holds every value of a smaller one.
fn promoted(small: Scalar) -> Scalar {
    if small.is_signed() {
        Scalar::I32
    } else {
        Scalar::U32
    }
}

/// The type of a memory's elements after this pass.
fn word_of(data: &MemoryData, language: Language) -> Scalar {
    match data.element {
        Scalar::Bool if language.is_c() => Scalar::U8,
        element if element.bits() >= 32 || language.is_c() => element,
        _ if is_packed(data, language) => Scalar::U32,
        element => promoted(element),
    }
}

fn is_packed(data: &MemoryData, language: Language) -> bool {
    !language.is_c() && matches!(data.space, Space::Buffer(..))
}

/// A one for each bit that an element takes in a buffer.
fn mask(small: Scalar) -> u64 {
    (1 << (8 * small.bytes())) - 1
}

/// What stands for the low bits of an integer, as a value of a small type.
fn wrap(b: &mut Builder, x: Value, small: Scalar) -> Value {
    let x = b.cast(x, promoted(small));
    if small.is_signed() {
        let spare = u64::from(32 - small.bits());
        let high = b.by(Shl, x, spare);
        b.by(Shr, high, spare)
    } else {
        b.by(And, x, mask(small))
    }
}

/// An operation whose result has a small type.
fn compute(b: &mut Builder, op: Op, args: &[Value], small: Scalar) -> Value {
    let wide = promoted(small);
    match (op, args) {
        (Op::Const(constant), _) => b.bits(wide, constant.to_int() as u64),
        (Op::Unary(op), &[x]) => unary(b, op, x, small),
        (Op::Binary(op), &[x, y]) => binary(b, op, x, y, small),
        (Op::Cast, &[x]) if b.ty(x).scalar().is_float() => {
            let (whole, (least, most)) = (b.cast(x, wide), small.range());
            let raised = b.by(Max, whole, least as u64);
            b.by(Min, raised, most as u64)
        }
        (Op::Bitcast, &[x]) if b.ty(x).scalar().is_half() => {
            let bits = b.bitcast(x, small);
            b.cast(bits, wide)
        }
        (Op::Cast | Op::Bitcast, &[x]) => wrap(b, x, small),
        _ => b.value(op, args, wide),
    }
}

fn unary(b: &mut Builder, op: UnaryOp, x: Value, small: Scalar) -> Value {
    match op {
        UnaryOp::CountOnes => {
            let own = b.by(And, x, mask(small));
            b.unary(op, own)
        }
        UnaryOp::LeadingZeros => {
            let own = b.by(And, x, mask(small));
            let zeros = b.unary(op, own);
            b.by(Sub, zeros, u64::from(32 - small.bits()))
        }
        UnaryOp::TrailingZeros => {
            let stopped = b.by(Or, x, 1 << small.bits());
            b.unary(op, stopped)
        }
        _ => {
            let result = b.unary(op, x);
            wrap(b, result, small)
        }
    }
}

fn binary(b: &mut Builder, op: BinaryOp, x: Value, mut y: Value, small: Scalar) -> Value {
    if matches!(op, Shl | Shr) {
        y = b.by(And, y, u64::from(small.bits() - 1));
    }
    let result = b.binary(op, x, y);
    if matches!(op, Add | Sub | Mul | Shl) {
        wrap(b, result, small)
    } else {
        result
    }
}

/// The word of a buffer that holds an element, and the element's lowest bit in it.
fn place(b: &mut Builder, offset: Value, small: Scalar) -> (Value, Value) {
    let per_word = 4 / small.bytes() as u64;
    let word = b.by(Shr, offset, per_word.ilog2().into());
    let within = b.by(And, offset, per_word - 1);
    (word, b.by(Shl, within, (32 / per_word).ilog2().into()))
}

fn read(
    b: &mut Builder,
    memory: Memory,
    data: &MemoryData,
    language: Language,
    offset: Value,
) -> Value {
    let value = if is_packed(data, language) {
        let (word, at) = place(b, offset, data.element);
        let word = b.value(Op::Read(memory), &[word], Scalar::U32);
        let low = b.binary(Shr, word, at);
        wrap(b, low, data.element)
    } else {
        let stored = b.value(Op::Read(memory), &[offset], word_of(data, language));
        b.cast(stored, promoted(data.element))
    };
    if data.element == Scalar::Bool {
        b.versus(CompareOp::Ne, value, 0)
    } else {
        value
    }
}

fn write(
    b: &mut Builder,
    memory: Memory,
    data: &MemoryData,
    language: Language,
    offset: Value,
    value: Value,
) {
    let value = b.cast(value, word_of(data, language));
    if !is_packed(data, language) {
        return b.statement(Op::Write(memory), &[offset, value]);
    }
    // Other items may be writing the rest of the word. Only the bits that are to be zero are cleared, so items that
    // write one value to one element never show anything else in it.
    let (word, at) = place(b, offset, data.element);
    let ones = b.by(And, value, mask(data.element));
    let zeros = b.by(Xor, ones, mask(data.element));
    let [ones, zeros] = [ones, zeros].map(|bits| b.binary(Shl, bits, at));
    let kept = b.not(zeros);
    for (op, operand) in [(AtomicOp::And, kept), (AtomicOp::Or, ones)] {
        b.value(Op::Update(op, memory), &[word, operand], Scalar::U32);
    }
}
