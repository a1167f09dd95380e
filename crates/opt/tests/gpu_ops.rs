//! What the GPU pipeline makes of each operation keeps its meaning, and uses only what every GPU has.

#[path = "gpu_ops/machine.rs"]
mod machine;

use lanework_ir::{
    Access, BinaryOp, Builder, CompareOp, Const, Kernel, Layout, Op, Query, Scalar, UnaryOp, Value,
    Values, eval,
};
use machine::{Fusing, number, run};

#[test]
fn unary_operations() {
    for &scalar in Scalar::ALL {
        for &op in UnaryOp::ALL
            .iter()
            .filter(|op| op.takes(scalar) && !op.is_maths())
        {
            check(Op::Unary(op), scalar, singles(scalar));
        }
    }
}

#[test]
fn binary_operations() {
    for &scalar in Scalar::ALL {
        for &op in BinaryOp::ALL
            .iter()
            .filter(|&&op| op.takes(scalar) && Op::Binary(op).is_source() && !op.is_maths())
        {
            check(Op::Binary(op), scalar, pairs(scalar));
        }
    }
}

#[test]
fn comparisons() {
    for &scalar in Scalar::ALL {
        for &op in CompareOp::ALL {
            check(Op::Compare(op), Scalar::Bool, pairs(scalar));
            let with_itself = kernel(&[scalar], Scalar::Bool, |b, x| b.compare(op, x[0], x[0]));
            expect(&with_itself, &singles(scalar), |x| {
                eval(Op::Compare(op), &[x[0]; 2], Scalar::Bool)
            });
        }
    }
}

#[test]
fn casts_and_bitcasts() {
    for &from in Scalar::ALL {
        for &to in Scalar::ALL {
            if from.casts_to(to) {
                check(Op::Cast, to, singles(from));
            }
            if from.bitcasts_to(to) {
                check(Op::Bitcast, to, singles(from));
            }
        }
    }
}

#[test]
fn float_remainders_are_exact() {
    for scalar in [Scalar::F32, Scalar::F64] {
        // Shifted patterns reach the subnormals.
        let pattern = |n: u64| {
            Const::from_bits(
                scalar,
                Const::from_bits(scalar, scattered(n)).bits() >> (n % 5 * 3),
            )
        };
        let rows = (0..1000).map(|n| vec![pattern(n), pattern(n / 5 + 7777)]);
        check(Op::Binary(BinaryOp::Rem), scalar, rows.collect());
    }
}

#[test]
fn small_values_wrap_in_loops_ifs_and_arrays() {
    for scalar in [Scalar::I8, Scalar::U8, Scalar::I16, Scalar::U16] {
        let kernel = kernel(&[scalar; 2], Scalar::I32, |b, x| {
            let (shared, private) = (
                b.shared("shared", scalar, &[2]),
                b.private("private", scalar, &[2]),
            );
            let (first, zero, one) = (b.constant(0u64), b.bits(scalar, 0), b.bits(scalar, 1));
            let carried = b.while_loop(
                x,
                |b, x| b.compare(CompareOp::Gt, x[1], zero),
                |b, x| {
                    let less = b.compare(CompareOp::Lt, x[0], x[1]);
                    let through = |memory, op| {
                        move |b: &mut Builder| {
                            let y = b.binary(op, x[0], x[1]);
                            b.store(memory, &[first], y);
                            Values::from_slice(&[b.load(memory, &[first])])
                        }
                    };
                    let y = b.if_else(
                        less,
                        through(shared, BinaryOp::Mul),
                        through(private, BinaryOp::Add),
                    );
                    Values::from_slice(&[y[0], b.binary(BinaryOp::Shr, x[1], one)])
                },
            );
            b.cast(carried[0], Scalar::I32)
        });
        expect(&kernel, &pairs(scalar), |row| {
            let (mut x, mut n) = (row[0].to_int(), row[1].to_int());
            while n > 0 {
                x = Const::from_bits(scalar, if x < n { x * n } else { x + n } as u64).to_int();
                n >>= 1;
            }
            Some((x as i32).into())
        });
    }
}

#[test]
fn any_byte_but_zero_is_true() {
    let kernel = kernel(&[Scalar::Bool], Scalar::Bool, |b, x| {
        let (flags, first) = (b.private("flags", Scalar::Bool, &[1]), b.constant(0u64));
        b.store(flags, &[first], x[0]);
        b.load(flags, &[first])
    });
    let rows: Vec<_> = (0..=u8::MAX).map(|byte| vec![byte.into()]).collect();
    expect(&kernel, &rows, |byte| Some((byte[0].bits() != 0).into()));
}

/// The CPU's functions are within 2 ULP of the truth, and these within 4.
#[test]
fn maths_functions_follow_those_of_the_cpu() {
    for (scalar, reach) in [(Scalar::F32, 105.0), (Scalar::F64, 750.0)] {
        let mut inputs = edges(scalar);
        for n in 0..50 {
            let signed = scattered(n) as i64 as f64 / i64::MAX as f64;
            let spread = [signed * reach, signed * 6.0, 1.0 + signed.powi(9)];
            inputs.extend(spread.map(|x| float(scalar, x)));
            inputs.push(Const::from_bits(scalar, scattered(n)));
        }
        let seconds = (0..inputs.len()).map(|n| inputs[n * 7 % inputs.len()]);
        let buffers = [inputs.clone(), seconds.collect(), inputs.clone()];
        let unary = UnaryOp::ALL.iter().map(|&op| (Op::Unary(op), 1));
        let all = unary.chain(BinaryOp::ALL.iter().map(|&op| (Op::Binary(op), 2)));
        for (op, count) in all.filter(|(op, _)| op.is_maths()) {
            let kernel = kernel(&[scalar; 2], scalar, |b, x| {
                b.value(op, &x[..count], scalar)
            });
            let wanted = run(
                &lanework_opt::expand_maths(&kernel),
                &buffers,
                Fusing::Fused,
            );
            for fusing in [Fusing::Fused, Fusing::Unfused] {
                for ((x, got), &want) in inputs
                    .iter()
                    .zip(run(&kernel, &buffers, fusing))
                    .zip(&wanted)
                {
                    let is_special = number(*x) == 0.0 || !number(*x).is_finite();
                    let near = !is_special
                        && number(got).is_finite()
                        && number(want).is_finite()
                        && got.bits().abs_diff(want.bits()) <= 4;
                    let flushed = (op, scalar, got.bits())
                        == (Op::Unary(UnaryOp::Exp), Scalar::F32, 0)
                        && number(want) < f32::MIN_POSITIVE.into();
                    assert!(
                        same(got, want) || near || flushed,
                        "{op:?}({x}) is {got}, not {want}"
                    );
                }
            }
        }
    }
}

/// A kernel whose items each make one element of the last buffer from one of each other.
fn kernel(
    from: &[Scalar],
    to: Scalar,
    body: impl FnOnce(&mut Builder, &[Value]) -> Value,
) -> Kernel {
    let mut b = Builder::new("each", 1);
    let item = b.query(Query::Global, 0);
    let load = |(n, &scalar)| {
        let buffer = b.buffer(format!("x{n}"), scalar, 1, Layout::Contiguous, Access::Read);
        b.load(buffer, &[item])
    };
    let operands: Vec<Value> = from.iter().enumerate().map(load).collect();
    let out = b.buffer("out", to, 1, Layout::Contiguous, Access::Write);
    let result = body(&mut b, &operands);
    b.store(out, &[item], result);
    b.finish()
}

/// Compares an operation with `eval`, on the rows of operands for which it is defined.
fn check(op: Op, to: Scalar, mut rows: Vec<Vec<Const>>) {
    rows.retain(|row| eval(op, row, to).is_some());
    let from: Vec<Scalar> = rows[0].iter().map(|x| x.scalar()).collect();
    expect(
        &kernel(&from, to, |b, x| b.value(op, x, to)),
        &rows,
        |row| eval(op, row, to),
    );
}

fn expect(kernel: &Kernel, rows: &[Vec<Const>], want: impl Fn(&[Const]) -> Option<Const>) {
    let wanted: Vec<Const> = rows
        .iter()
        .map(|row| want(row).expect("it is defined"))
        .collect();
    let mut buffers: Vec<Vec<Const>> = (0..rows[0].len())
        .map(|n| rows.iter().map(|row| row[n]).collect())
        .collect();
    // Every bit of the output starts wrong.
    let opposite = |want: &Const| match want.scalar() {
        Scalar::Bool => Const::from(!(want.bits() as u8)),
        scalar => Const::from_bits(scalar, !want.bits()),
    };
    buffers.push(wanted.iter().map(opposite).collect());
    for ((row, got), want) in rows
        .iter()
        .zip(run(kernel, &buffers, Fusing::Fused))
        .zip(wanted)
    {
        assert!(
            same(got, want),
            "{row:?} gave {got}, not {want}, in\n{kernel}"
        );
    }
}

fn same(x: Const, y: Const) -> bool {
    x == y || x.scalar().is_float() && number(x).is_nan() && number(y).is_nan()
}

fn scattered(n: u64) -> u64 {
    let mixed = (n + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9)
}

fn float(scalar: Scalar, x: f64) -> Const {
    eval(Op::Cast, &[x.into()], scalar).expect("it is a float type")
}

fn edges(scalar: Scalar) -> Vec<Const> {
    let top = 1 << (scalar.bits() - 1);
    let patterns: Vec<u64> = if scalar.is_float() {
        let [infinity, one] = [f64::INFINITY, 1.0].map(|x| float(scalar, x).bits());
        let least_normal = 1 << infinity.trailing_zeros();
        let ends = [
            0,
            1,
            6,
            least_normal - 1,
            least_normal,
            one + 1,
            infinity - 1,
            infinity,
            infinity + 1,
            top - 1,
        ];
        let usual = [0.1, 0.5, 1.0, 2.5, 3.0, 1e10].map(|x| float(scalar, x).bits());
        ends.into_iter()
            .chain(usual)
            .flat_map(|bits| [bits, bits | top])
            .collect()
    } else {
        let sizes = [
            0,
            1,
            2,
            7,
            8,
            15,
            16,
            31,
            32,
            63,
            64,
            100,
            1 << 32,
            top - 1,
            top,
            scattered(0),
        ];
        sizes
            .into_iter()
            .flat_map(|bits: u64| [bits, bits.wrapping_neg()])
            .collect()
    };
    patterns
        .into_iter()
        .map(|bits| Const::from_bits(scalar, bits))
        .collect()
}

/// The edge cases, and the numbers around each power of two at which an integer type ends.
fn singles(scalar: Scalar) -> Vec<Vec<Const>> {
    let mut values = edges(scalar);
    for limit in [7, 8, 15, 16, 31, 32, 63, 64].map(|power| 2f64.powi(power)) {
        for near in [limit, -limit]
            .into_iter()
            .filter_map(|x| eval(Op::Cast, &[x.into()], scalar))
        {
            values.extend(
                [-1, 0, 1]
                    .map(|step| Const::from_bits(scalar, near.bits().wrapping_add_signed(step))),
            );
        }
    }
    values.into_iter().map(|x| vec![x]).collect()
}

fn pairs(scalar: Scalar) -> Vec<Vec<Const>> {
    let edges = edges(scalar);
    edges
        .iter()
        .flat_map(|&x| edges.iter().map(move |&y| vec![x, y]))
        .collect()
}
