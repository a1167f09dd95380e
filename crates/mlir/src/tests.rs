//! Holds the generated code to `eval`, for every family of vector instructions that this CPU has.
//!
//! The conformance suite sees only the best family, and only the vectors that the optimizer chooses.

use lanework_host::{Abi, Code, Dump, Effort};
use lanework_ir::{
    Access, BinaryOp, Builder, CompareOp, Const, Kernel, Layout, Level, Memory, Op, Query, Scalar,
    Type, UnaryOp, Value, Values, eval, verify_any,
};

use crate::backend::Mlir;
use crate::vectors::Vectors;

/// The types that reach a code generator.
fn scalars() -> impl Iterator<Item = Scalar> {
    Scalar::ALL
        .iter()
        .copied()
        .filter(|scalar| !scalar.is_half())
}

#[test]
fn arithmetic_agrees_with_eval() {
    for vectors in Vectors::available() {
        for scalar in scalars() {
            for lanes in [1, 4, 16] {
                check_arithmetic(vectors, Type::new(scalar, lanes));
            }
        }
    }
}

#[test]
fn masked_lanes_touch_nothing() {
    for vectors in Vectors::available() {
        for lanes in [4, 16, 64] {
            check_masks(vectors, lanes);
        }
    }
}

#[test]
fn one_narrowed_lane_spares_its_neighbours() {
    for vectors in Vectors::available() {
        for scalar in [Scalar::U8, Scalar::U16, Scalar::U32] {
            for lanes in [4, 8, 16, 64] {
                for effort in [Effort::Full, Effort::Linear] {
                    check_narrowed_lane(vectors, Type::new(scalar, lanes), effort);
                }
            }
        }
    }
}

#[test]
fn the_dump_shows_full_width_vectors() {
    let (mut b, x) = start(Scalar::F32);
    let vectors = Vectors::available()[0];
    let zero = b.constant(0_u64);
    let ty = Type::new(Scalar::F32, (vectors.bits / 32) as u16);
    let read = b.value(Op::Read(x), &[zero], ty);
    let root = b.unary(UnaryOp::Sqrt, read);
    b.statement(Op::Write(x), &[zero, root]);
    let kernel = b.finish();

    let folder = std::env::temp_dir().join(format!("lanework-dump-{}", std::process::id()));
    let (abi, dump) = (Abi::of(&kernel), Dump::new(&folder, "k").unwrap());
    let object = Mlir::with(vectors).object(&kernel, &abi, Effort::Full, Some(&dump));
    object.unwrap();
    let read = |extension| std::fs::read_to_string(folder.join(format!("k-0.{extension}")));
    let (mlir, assembly) = (read("mlir").unwrap(), read("s").unwrap());
    std::fs::remove_dir_all(&folder).unwrap();
    assert!(mlir.contains("llvm.freeze"), "{mlir}");
    assert!(!mlir.contains("inbounds"), "{mlir}");
    assert_eq!(assembly.matches("sqrt").count(), 1, "{assembly}");
}

#[test]
fn what_was_not_lowered_is_an_error() {
    let (mut b, _) = start(Scalar::F32);
    let one = b.constant(1.0_f32);
    b.unary(UnaryOp::Exp, one);
    assert!(error_of(&b.finish()).contains("was not lowered"));
}

#[test]
fn malformed_code_is_an_error() {
    let (mut b, _) = start(Scalar::F32);
    let args = [b.constant(1.0_f32), b.constant(1_u8)];
    b.binary(BinaryOp::Add, args[0], args[1]);
    assert!(error_of(&b.finish()).contains("llvm.fadd"));
}

/// An operation, the type of its result, and the constant that stands for its second argument, if any.
type Case = (Op, Scalar, Option<Const>);

fn cases(scalar: Scalar) -> Vec<Case> {
    let unary = UnaryOp::ALL.iter().map(|&op| Op::Unary(op));
    let binary = BinaryOp::ALL.iter().map(|&op| Op::Binary(op));
    // A zero divisor is undefined here, so integer division is left to the conformance suite.
    let divides = |op: &Op| {
        use BinaryOp::{Div, DivUnchecked, Rem, RemUnchecked};
        scalar.is_int() && matches!(op, Op::Binary(Div | Rem | DivUnchecked | RemUnchecked))
    };
    let same = unary
        .chain(binary)
        .chain([Op::MulAdd])
        .filter(|op| !divides(op));
    let mut cases: Vec<_> = same.map(|op| (op, scalar, None)).collect();
    cases.extend((CompareOp::ALL.iter()).map(|&op| (Op::Compare(op), Scalar::Bool, None)));
    cases.extend(scalars().map(|to| (Op::Cast, to, None)));
    for constant in [0.0, -0.0, 1.0, f64::NAN] {
        let known = eval(Op::Cast, &[constant.into()], scalar);
        let extremes = [BinaryOp::Min, BinaryOp::Max];
        cases.extend(extremes.map(|op| (Op::Binary(op), scalar, known)));
    }
    let one = Const::from_bits(scalar, 1);
    cases.retain(|&(op, to, _)| eval(op, &[one; 3][..arity(op)], to).is_some());
    cases
}

fn arity(op: Op) -> usize {
    match op {
        Op::Unary(_) | Op::Cast => 1,
        Op::MulAdd => 3,
        _ => 2,
    }
}

fn edges(scalar: Scalar) -> Vec<Const> {
    let top = 1_u64 << (scalar.bits() - 1);
    let patterns = [
        0,
        1,
        7,
        33,
        0x5a5a_5a5a_5a5a_5a5a,
        top - 1,
        top,
        top + 1,
        u64::MAX,
    ];
    let mut edges = patterns.map(|bits| Const::from_bits(scalar, bits)).to_vec();
    if scalar.is_float() {
        let powers = [7, 8, 15, 16, 31, 32, 63, 64].map(|power| 2_f64.powi(power));
        let sizes = [0.1, 0.5, 1.0, 2.5, 127.5, 3e9, f64::INFINITY]
            .into_iter()
            .chain(powers);
        let floats = sizes.flat_map(|size| [size, -size]);
        edges.extend(floats.filter_map(|float| eval(Op::Cast, &[float.into()], scalar)));
        let infinity = eval(Op::Cast, &[f64::INFINITY.into()], scalar).unwrap();
        let signalling = Const::from_bits(scalar, infinity.bits() + 1);
        edges.push(signalling);
    }
    edges
}

/// The buffer holds three vectors of arguments and then one for each result, a word to a lane.
fn check_arithmetic(vectors: Vectors, ty: Type) {
    let (scalar, lanes) = (ty.scalar(), usize::from(ty.lanes()));
    let (cases, edges) = (cases(scalar), edges(scalar));
    let (mut b, words) = start(Scalar::U64);
    let args = [0, 1, 2].map(|row| {
        let at = b.constant(row * lanes);
        let read = b.value(Op::Read(words), &[at], ty.with_scalar(Scalar::U64));
        from_word(&mut b, read, scalar)
    });
    for (row, &(op, to, known)) in (3..).zip(&cases) {
        let second = known.map_or(args[1], |known| b.bits(ty, known.bits()));
        let args = [args[0], second, args[2]];
        let result = b.value(op, &args[..arity(op)], ty.with_scalar(to));
        let write = [b.constant(row * lanes), to_word(&mut b, result)];
        b.statement(Op::Write(words), &write);
    }
    let run = compile(vectors, b.finish());

    let pairs = (0..edges.len().pow(2)).map(|n| [n / edges.len(), n, n * 7 + 3]);
    let inputs: Vec<_> = pairs.map(|at| at.map(|n| edges[n % edges.len()])).collect();
    for inputs in inputs.chunks(lanes) {
        let mut words = vec![0; (3 + cases.len()) * lanes];
        for (lane, input) in inputs.iter().enumerate() {
            (0..3).for_each(|row| words[row * lanes + lane] = input[row].bits());
        }
        run(&mut words, 0);
        for (row, &(op, to, known)) in (3..).zip(&cases) {
            for (lane, &[x, y, z]) in inputs.iter().enumerate() {
                let args = &[x, known.unwrap_or(y), z][..arity(op)];
                let expected = eval(op, args, to).unwrap();
                let got = Const::from_bits(to, words[row * lanes + lane]);
                assert!(
                    got == expected || (is_nan(got) && is_nan(expected)),
                    "{op:?} of {args:?} in {ty} on {}: {got}, not {expected}",
                    vectors.name
                );
            }
        }
    }
}

/// Only the first `count` lanes are on; the others point far outside the buffer, or at what must stay.
fn check_masks(vectors: Vectors, lanes: u16) {
    let (ty, width) = (Type::new(Scalar::U64, lanes), usize::from(lanes));
    let (mut b, words) = start(Scalar::U64);
    let [row0, row1, row2, row3, row4] = [0, 1, 2, 3, 4].map(|row| b.constant(row * width));
    let count = b.query(Query::Group, 0);
    let (count, iota) = (b.value(Op::Splat, &[count], ty), b.value(Op::Iota, &[], ty));
    let mask = b.compare(CompareOp::Lt, iota, count);
    let [zero, far] = [0, 1 << 45].map(|bits| b.bits(ty, bits));
    let [own, first] = [iota, zero].map(|offsets| b.select(mask, offsets, far));
    let read = b.value(Op::Read(words), &[row0, mask], ty);
    let gathered = b.value(Op::Gather(words), &[row0, own, mask], ty);
    let sum = b.binary(BinaryOp::Add, read, gathered);
    b.statement(Op::Write(words), &[row1, sum]);
    b.statement(Op::Write(words), &[row2, read, mask]);
    b.statement(Op::Scatter(words), &[row3, first, read, mask]);
    let mut facts = zero;
    for (lane, op) in (0..).zip([Op::Any, Op::All, Op::MaskBits]) {
        let scalar = if op == Op::MaskBits {
            Scalar::U64
        } else {
            Scalar::Bool
        };
        let fact = b.value(op, &[mask], scalar);
        let fact = to_word(&mut b, fact);
        facts = b.value(Op::Insert(lane), &[facts, fact], ty);
    }
    b.statement(Op::Write(words), &[row4, facts]);
    let run = compile(vectors, b.finish());

    for count in [0, 1, 3, width] {
        let mut words: Vec<u64> = (100..).take(5 * width).collect();
        let mut expected = words.clone();
        expected[width..2 * width].fill(0);
        expected[4 * width..].fill(0);
        for lane in 0..count {
            expected[width + lane] = 2 * words[lane];
            expected[2 * width + lane] = words[lane];
            expected[3 * width] = words[lane];
            expected[4 * width + 2] |= 1 << lane;
        }
        expected[4 * width] = u64::from(count > 0);
        expected[4 * width + 1] = u64::from(count == width);
        run(&mut words, count as u64);
        assert_eq!(
            words, expected,
            "{count} of {lanes} lanes on {}",
            vectors.name
        );
    }
}

/// Writes lane 1 of a narrowed vector, to one row with a mask and to the next by choosing the old lanes.
fn check_narrowed_lane(vectors: Vectors, ty: Type, effort: Effort) {
    let (wide, width) = (Type::new(Scalar::U64, ty.lanes()), usize::from(ty.lanes()));
    let (mut b, x) = start(ty.scalar());
    let [row0, row1] = [0, width].map(|offset| b.constant(offset));
    let seed = b.query(Query::Group, 0);
    let (seeds, iota) = (
        b.value(Op::Splat, &[seed], wide),
        b.value(Op::Iota, &[], wide),
    );
    let one = b.bits(wide, 1);
    let mask = b.compare(CompareOp::Eq, iota, one);
    for (row, source) in [(row0, seeds), (row1, b.unary(UnaryOp::Not, seeds))] {
        let shifted = b.binary(BinaryOp::Shr, source, iota);
        let narrowed = b.cast(shifted, ty.scalar());
        if row == row0 {
            b.statement(Op::Write(x), &[row, narrowed, mask]);
        } else {
            let old = b.value(Op::Read(x), &[row], ty);
            let chosen = b.select(mask, narrowed, old);
            b.statement(Op::Write(x), &[row, chosen]);
        }
    }
    for _ in 0..if effort == Effort::Linear { 200 } else { 0 } {
        b.while_loop(&[], |b, _| b.constant(false), |_, _| Values::new());
    }
    let kernel = b.finish();
    assert_eq!(Effort::for_lowered(&kernel), effort);
    let run = compile(vectors, kernel);

    let (seed, bytes) = (0x1122_3344_5566_7788_u64, ty.scalar().bytes());
    let mut words = vec![u64::MAX; width + 1];
    let mut expected = vec![u8::MAX; 8 * words.len()];
    for (at, value) in [(1, seed >> 1), (width + 1, !seed >> 1)] {
        expected[at * bytes..][..bytes].copy_from_slice(&value.to_le_bytes()[..bytes]);
    }
    run(&mut words, seed);
    let found: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    assert_eq!(found, expected, "{ty}, {effort:?}, on {}", vectors.name);
}

/// A kernel at `Level::Run` with one writable buffer.
fn start(element: Scalar) -> (Builder, Memory) {
    let mut b = Builder::new("k", 1);
    b.set_level(Level::Run);
    let buffer = b.buffer("x", element, 1, Layout::Contiguous, Access::Write);
    (b, buffer)
}

/// A kernel from [`start`], as a function of its buffer and its group's index.
fn compile(vectors: Vectors, kernel: Kernel) -> impl Fn(&mut [u64], u64) {
    verify_any(&kernel).unwrap();
    let abi = Abi::of(&kernel);
    let code = Mlir::with(vectors).load(&kernel, &abi).unwrap();
    move |buffer, group| {
        let mut args = vec![0; abi.words()];
        args[abi.pointer(Memory::from_u32(0))] = buffer.as_mut_ptr() as u64;
        let (run, mut fault) = ([group, 0, 0, 1], [0; Abi::FAULT_WORDS]);
        let scratch = std::ptr::null_mut();
        // SAFETY: these kernels use no scratch, and each test sizes the buffer for its kernel.
        let status =
            unsafe { code.entry()(args.as_ptr(), scratch, run.as_ptr(), fault.as_mut_ptr()) };
        assert_eq!(status, 0);
    }
}

fn error_of(kernel: &Kernel) -> String {
    let backend = Mlir::with(Vectors::available()[0]);
    backend.load(kernel, &Abi::of(kernel)).err().unwrap()
}

fn from_word(b: &mut Builder, word: Value, to: Scalar) -> Value {
    match to {
        Scalar::Bool => {
            let zero = b.bits(b.ty(word), 0);
            b.compare(CompareOp::Ne, word, zero)
        }
        Scalar::F32 => {
            let low = b.cast(word, Scalar::U32);
            b.bitcast(low, to)
        }
        Scalar::F64 => b.bitcast(word, to),
        _ => b.cast(word, to),
    }
}

fn to_word(b: &mut Builder, value: Value) -> Value {
    let int = match b.ty(value).scalar() {
        Scalar::F32 => b.bitcast(value, Scalar::U32),
        Scalar::F64 => b.bitcast(value, Scalar::U64),
        _ => value,
    };
    b.cast(int, Scalar::U64)
}

fn is_nan(value: Const) -> bool {
    eval(Op::Compare(CompareOp::Ne), &[value, value], Scalar::Bool) == Some(true.into())
}
