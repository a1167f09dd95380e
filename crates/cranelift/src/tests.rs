//! Runs hand-built kernels at `Level::Run`, so that each translation is reached whatever the optimizer picks.
//!
//! Each kernel runs with all of this CPU's features and with none, and is compiled for both architectures.

mod case;
mod maths;

use lanework_ir::{
    AtomicOp, BinaryOp, CauseData, CompareOp, Const, Op, Scalar, Type, UnaryOp, Value, eval,
};

use crate::backend::Cranelift;
use crate::emit;
use case::{Case, call, is_nan};

/// The types that reach a code generator.
fn scalars() -> Vec<Scalar> {
    let all = Scalar::ALL.iter().copied();
    all.filter(|scalar| !scalar.is_half()).collect()
}

#[test]
fn arithmetic_matches_eval() {
    for scalar in scalars() {
        let unary = UnaryOp::ALL.iter().filter(|op| op.takes(scalar));
        for &op in unary.filter(|op| !op.is_maths()) {
            check(Op::Unary(op), &[scalar], scalar);
        }
        for &op in BinaryOp::ALL
            .iter()
            .filter(|op| op.takes(scalar) && !op.is_maths())
        {
            if scalar.is_float() || !matches!(op, BinaryOp::Div | BinaryOp::Rem) {
                check(Op::Binary(op), &[scalar; 2], scalar);
            }
        }
        if scalar.is_float() {
            check(Op::MulAdd, &[scalar; 3], scalar);
        }
    }
}

#[test]
fn comparisons_and_selects_match_eval() {
    for scalar in scalars() {
        for &op in CompareOp::ALL {
            check(Op::Compare(op), &[scalar; 2], Scalar::Bool);
        }
        check(Op::Select, &[Scalar::Bool, scalar, scalar], scalar);
    }
}

#[test]
fn casts_match_eval() {
    for from in scalars() {
        for to in scalars() {
            if from.casts_to(to) {
                check(Op::Cast, &[from], to);
            }
            if from.bitcasts_to(to) {
                check(Op::Bitcast, &[from], to);
            }
        }
    }
}

#[test]
fn lanes_keep_their_places() {
    for scalar in scalars() {
        for lanes in [4, 8, 16, 64] {
            let (ty, count) = (Type::new(scalar, lanes), usize::from(lanes));
            let input: Vec<_> = edges(scalar).into_iter().cycle().take(count + 1).collect();
            let mut case = Case::new();
            let (memory, mut reversed) = (case.input(&input), case.b.bits(ty, 0));
            let x = case.read(memory, 1, ty);
            for lane in 0..lanes {
                let one = case.b.value(Op::Extract(lane), &[x], scalar);
                reversed = case
                    .b
                    .value(Op::Insert(lanes - 1 - lane), &[reversed, one], ty);
            }
            case.expect(reversed, input[1..].iter().rev().copied());
            let last = case.b.value(Op::Extract(0), &[reversed], scalar);
            let splat = case.b.value(Op::Splat, &[last], ty);
            case.expect(splat, vec![input[count]; count]);
            if scalar.is_int() {
                let iota = case.b.value(Op::Iota, &[], ty);
                case.expect(
                    iota,
                    (0..lanes).map(|lane| Const::from_bits(scalar, lane.into())),
                );
            }
            case.run(&format!("lanes of {ty}"));
        }
    }
}

#[test]
fn a_lane_of_index_arithmetic_wraps_as_the_vector_does() {
    let mut case = Case::new();
    let (ty, memory) = (Type::new(Scalar::I8, 8), case.input(&[1000_u64.into()]));
    let (iota, stride) = (case.b.value(Op::Iota, &[], ty), case.b.bits(ty, 50));
    let offsets = case.b.binary(BinaryOp::Mul, iota, stride);
    let offsets = case.b.cast(offsets, Scalar::U64);
    let base = case.read(memory, 0, Scalar::U64.into());
    let base = case
        .b
        .value(Op::Splat, &[base], ty.with_scalar(Scalar::U64));
    let indices = case.b.binary(BinaryOp::Add, base, offsets);
    for (lane, want) in [(0, 1000_u64), (2, 1100), (3, 894), (7, 1094)] {
        let index = case.b.value(Op::Extract(lane), &[indices], Scalar::U64);
        case.expect(index, [want.into()]);
    }
    case.run("indices");
}

#[test]
fn masks_reduce() {
    for lanes in [4, 16, 64] {
        let all = u64::MAX >> (64 - lanes);
        let mut case = Case::new();
        for bits in [
            0,
            1,
            all,
            all >> 1,
            all ^ (all >> 1),
            all & 0x9a3c_55f0_0e17_c6d2,
        ] {
            let input: Vec<_> = (0..lanes)
                .map(|lane| Const::from(bits >> lane & 1 == 1))
                .collect();
            let memory = case.input(&input);
            let mask = case.read(memory, 0, Type::new(Scalar::Bool, lanes));
            for (op, want) in [
                (Op::Any, Const::from(bits != 0)),
                (Op::All, (bits == all).into()),
                (Op::MaskBits, bits.into()),
            ] {
                let got = case.b.value(op, &[mask], want.scalar());
                case.expect(got, [want]);
            }
        }
        case.run(&format!("masks of {lanes} lanes"));
    }
}

#[test]
fn atomics_give_the_old_value_and_leave_the_new() {
    for &scalar in Scalar::ALL.iter().filter(|scalar| scalar.bits() >= 32) {
        let (mut case, values) = (Case::new(), edges(scalar));
        for &op in AtomicOp::ALL {
            if scalar.is_float() && op.combiner().is_some_and(|op| op != BinaryOp::Add) {
                continue;
            }
            let memory = case.input(&values);
            for (at, &old) in values.iter().enumerate() {
                let operands = [values[at * 3 % values.len()], values[1]];
                let new = match (op, op.combiner()) {
                    (_, Some(op)) => eval(Op::Binary(op), &[old, operands[0]], scalar).unwrap(),
                    (AtomicOp::Swap, _) => operands[0],
                    (AtomicOp::CompareExchange, _) if old == operands[0] => operands[1],
                    _ => old,
                };
                let args =
                    [Const::from(at), operands[0], operands[1]].map(|arg| case.b.constant(arg));
                let before = case
                    .b
                    .value(Op::Update(op, memory), &args[..=op.operands()], scalar);
                let after = case.read(memory, at, scalar.into());
                case.expect(before, [old]);
                case.expect(after, [new]);
            }
        }
        case.run(&format!("atomics of {scalar}"));
    }
}

#[test]
fn a_fault_is_recorded_and_ends_the_run() {
    let mut b = Case::new().b;
    let cause = b.cause(CauseData::DivisionByZero);
    let [zero, one, five] = [0u64, 1, 5].map(|number| b.constant(number));
    b.while_loop(
        &[zero],
        |b, _| b.constant(true),
        |b, carried| {
            let reached = b.compare(CompareOp::Eq, carried[0], five);
            b.when(reached, |b| {
                b.statement(Op::Fault(cause), &[carried[0], one, zero])
            });
            [b.binary(BinaryOp::Add, carried[0], one)]
                .into_iter()
                .collect()
        },
    );
    let kernel = b.finish();
    let inst = kernel
        .walk(kernel.body())
        .find(|&inst| kernel[inst].op == Op::Fault(cause))
        .unwrap();
    let record = call(&Cranelift::for_host().unwrap(), &kernel, &mut []);
    assert_eq!(record.unwrap()[..4], [inst.as_u32().into(), 5, 1, 0]);
}

/// Cranelift rewrites chains of operations, and has not always a lowering for what comes out on vectors.
#[test]
fn random_chains_match_eval() {
    let mut ops = vec![Op::MulAdd, Op::Cast, Op::Cast, Op::Cast, Op::Bitcast];
    ops.extend([Op::Select; 6]);
    ops.extend(UnaryOp::ALL.iter().map(|&op| Op::Unary(op)));
    ops.extend(CompareOp::ALL.iter().map(|&op| Op::Compare(op)));
    let binary = BinaryOp::ALL
        .iter()
        .filter(|op| !matches!(op, BinaryOp::Div | BinaryOp::Rem));
    ops.extend(binary.flat_map(|&op| [Op::Binary(op); 2]));
    ops.retain(|op| !op.is_maths());

    for seed in 0..150 {
        let (mut case, mut random) = (Case::new(), Random(seed));
        let lanes = *random.pick(&[1, 4, 8]);
        let scalars = [
            Scalar::Bool,
            *random.pick(&scalars()),
            *random.pick(&scalars()),
        ];
        let mut pool = Vec::new();
        for _ in 0..300 {
            let (op, from, to) = (
                *random.pick(&ops),
                *random.pick(&scalars),
                *random.pick(&scalars),
            );
            let (operands, to) = match op {
                Op::Unary(_) => (vec![from], from),
                Op::Binary(_) => (vec![from; 2], from),
                Op::MulAdd => (vec![from; 3], from),
                Op::Compare(_) => (vec![from; 2], Scalar::Bool),
                Op::Select => (vec![Scalar::Bool, from, from], from),
                _ => (vec![from], to),
            };
            if lanes > 1 && !takes_vectors(op, from, to) {
                continue;
            }
            let operand = |&scalar| random.operand(&mut case, &pool, Type::new(scalar, lanes));
            let (args, columns): (Vec<_>, Vec<_>) = operands.iter().map(operand).unzip();
            let lane = |lane: u16| {
                let row: Vec<_> = columns
                    .iter()
                    .map(|column| column[usize::from(lane)])
                    .collect();
                // The bits of a NaN are not defined.
                eval(op, &row, to).filter(|_| op != Op::Bitcast || !is_nan(row[0]))
            };
            if let Some(want) = (0..lanes).map(lane).collect::<Option<Vec<_>>>() {
                let result = case.b.value(op, &args, Type::new(to, lanes));
                if *random.pick(&[true, false, false, false]) {
                    case.expect(result, want.clone());
                }
                pool.push((result, want));
            }
        }
        case.run(&format!("seed {seed}"));
    }
}

/// A value of a kernel, and what its lanes hold.
type Known = (Value, Vec<Const>);

/// A linear congruential generator.
struct Random(u64);

impl Random {
    fn pick<'a, T>(&mut self, choices: &'a [T]) -> &'a T {
        self.0 = self.0.wrapping_mul(0xd134_2543_de82_ef95).wrapping_add(1);
        &choices[(self.0 >> 33) as usize % choices.len()]
    }

    /// Mostly a recent value of the pool, and otherwise a constant, a splat or a read.
    fn operand(&mut self, case: &mut Case, pool: &[Known], ty: Type) -> Known {
        let recent: Vec<_> = pool
            .iter()
            .rev()
            .filter(|known| known.1[0].scalar() == ty.scalar())
            .take(4)
            .collect();
        let edges = edges(ty.scalar());
        let lanes: Vec<_> = (0..ty.lanes()).map(|_| *self.pick(&edges)).collect();
        let alike = vec![lanes[0]; lanes.len()];
        match self.pick(&[0, 1, 2, 3, 4, 5, 6, 7]) {
            3.. if !recent.is_empty() => (*self.pick(&recent)).clone(),
            0 => (case.b.bits(ty, lanes[0].bits()), alike),
            1 if ty.is_vector() => {
                let memory = case.input(&lanes);
                let first = case.read(memory, 0, ty.scalar().into());
                (case.b.value(Op::Splat, &[first], ty), alike)
            }
            _ => {
                let memory = case.input(&lanes);
                (case.read(memory, 0, ty), lanes)
            }
        }
    }
}

fn takes_vectors(op: Op, from: Scalar, to: Scalar) -> bool {
    matches!(op, Op::Select | Op::Bitcast) || emit::is_native(op, from, to)
}

/// Checks an operation on every combination of edge values, as scalars and as vectors. The last operand comes
/// from memory, and then is each of those values as a constant.
fn check(op: Op, operands: &[Scalar], to: Scalar) {
    let mut rows = vec![Vec::new()];
    for &scalar in operands {
        let extend = |value| {
            rows.iter()
                .map(move |row: &Vec<Const>| [row, &[value][..]].concat())
        };
        rows = edges(scalar).into_iter().flat_map(extend).collect();
    }
    rows.retain(|row| eval(op, row, to).is_some());
    let native = takes_vectors(op, operands[0], to);
    let mut case = Case::new();
    for lanes in if native { &[1, 8][..] } else { &[1] } {
        case.sweep(op, &rows, Type::new(to, *lanes), false);
        if matches!(op, Op::Binary(_) | Op::Select) {
            for alike in rows.chunk_by(|a, b| a.last() == b.last()) {
                case.sweep(op, alike, Type::new(to, *lanes), true);
            }
        }
    }
    case.run(&format!("{op:?} from {operands:?} to {to}"));
}

/// The values of a type at which operations tend to go wrong.
fn edges(scalar: Scalar) -> Vec<Const> {
    let floats = [
        0.0,
        -0.0,
        0.5,
        -1.5,
        2.5,
        0.1,
        255.9,
        -129.0,
        70000.3,
        2147483648.0,
        4294967296.0,
        -1e19,
        1e19,
        1e-40,
        1e-310,
        1e300,
        f64::INFINITY,
        f64::NEG_INFINITY,
        f64::NAN,
        -f64::NAN,
    ];
    let top = 1u64 << (scalar.bits() - 1);
    // The last rounds wrongly to `f32` by way of `f64`.
    let ints = [
        0,
        1,
        3,
        7,
        8,
        24,
        37,
        top - 1,
        top,
        u64::MAX,
        u64::MAX - 6,
        0x9e37_79b9_7f4a_8c95,
        0x4000_0040_0000_0001,
    ];
    match scalar {
        Scalar::Bool => vec![false.into(), true.into()],
        Scalar::F32 => floats.map(|x| Const::from(x as f32)).into(),
        Scalar::F64 => floats.map(Const::from).into(),
        _ => ints.map(|bits| Const::from_bits(scalar, bits)).into(),
    }
}
