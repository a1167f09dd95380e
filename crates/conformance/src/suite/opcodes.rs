//! Every arithmetic operation of source IR, at every type, on edge cases.
//!
//! Operands arrive in four ways, since a compiler has separate code for each: from buffers (vectors),
//! from scalar arguments (uniform values), as constants (the folder), and with one of two constant
//! (algebraic shortcuts).

use std::collections::BTreeMap;

use lanework_ir::{
    Access, BinaryOp, Builder, CompareOp, Const, Layout, Memory, Op, Query, Scalar, UnaryOp, Value,
    Verified, verify,
};

use super::native;
use crate::allowances::allows_operation;
use crate::harness::*;
use crate::raw::{Data, Input, Job};
use crate::{ballast, edges};

macro_rules! at_each_type {
    ($($name:ident = $scalar:ident),*) => {
        &[$(
            at_each_type!(from_buffers, $name, $scalar),
            at_each_type!(from_arguments, $name, $scalar),
            at_each_type!(from_constants, $name, $scalar),
            at_each_type!(with_one_constant, $name, $scalar),
        )*]
    };
    ($feed:ident, $name:ident, $scalar:ident) => {
        Test::new(module_path!(), concat!(stringify!($name), "_", stringify!($feed)), |device| {
            $feed(device, Scalar::$scalar)
        })
        .needs(Need::of(Scalar::$scalar))
        .may_need(&[Need::Buffers(16)])
    };
}

pub(super) const TESTS: &[Test] = at_each_type!(
    bool = Bool,
    i8 = I8,
    i16 = I16,
    i32 = I32,
    i64 = I64,
    u8 = U8,
    u16 = U16,
    u32 = U32,
    u64 = U64,
    f16 = F16,
    bf16 = BF16,
    f32 = F32,
    f64 = F64
);

fn from_buffers(device: &Device, scalar: Scalar) -> Result<()> {
    for (cases, operands) in [of_one(device, scalar), of_several(scalar)] {
        Table::new(scalar, cases, Feed::Buffers).check(device, &operands)?;
    }
    Ok(())
}

fn from_arguments(device: &Device, scalar: Scalar) -> Result<()> {
    for (cases, operands) in [of_one(device, scalar), of_several(scalar)] {
        let table = Table::new(scalar, cases, Feed::Arguments);
        for &operands in &operands {
            table.check(device, &[operands])?;
        }
    }
    Ok(())
}

fn from_constants(device: &Device, scalar: Scalar) -> Result<()> {
    let mut random = Random::new(0);
    let mut folded = Vec::new();
    for (cases, operands) in [of_one(device, scalar), of_several(scalar)] {
        for case in cases {
            folded.extend([(); 6].map(|()| Case {
                operands: random.pick(&operands).map(Operand::Constant),
                ..case
            }));
        }
    }
    Table::new(scalar, folded, Feed::Arguments).check(device, &[[Const::zero(scalar); 3]])
}

fn with_one_constant(device: &Device, scalar: Scalar) -> Result<()> {
    let edges = edges::of(scalar);
    let x = Operand::Fed(0);
    let mut shortcuts = Vec::new();
    for case in of_several(scalar).0 {
        let mut add = |a, b| {
            shortcuts.push(Case {
                operands: [a, b, x],
                ..case
            })
        };
        add(x, x);
        for (n, &edge) in edges.iter().enumerate().take(edges::FEW) {
            // Zero, one and the ends of the range count on both sides and in comparisons too.
            if n < 4 || matches!(case.op, Op::Binary(_)) {
                add(x, Operand::Constant(edge));
            }
            if n < 3 {
                add(Operand::Constant(edge), x);
            }
        }
    }
    let operands: Vec<_> = edges.iter().map(|&edge| [edge; 3]).collect();
    Table::new(scalar, shortcuts, Feed::Buffers).check(device, &operands)
}

#[derive(Clone, Copy, PartialEq)]
enum Feed {
    Buffers,
    Arguments,
}

#[derive(Clone, Copy, Debug)]
enum Operand {
    /// One of the three that the launch brings.
    Fed(usize),
    Constant(Const),
}

#[derive(Clone, Copy)]
struct Case {
    op: Op,
    to: Scalar,
    operands: [Operand; 3],
}

impl Case {
    fn new(op: Op, to: Scalar) -> Self {
        let operands = [0, 1, 2].map(Operand::Fed);
        Self { op, to, operands }
    }
}

/// The operations with one operand, and what to try them on. A cast to a type that the device lacks is left out, as
/// that type's own tests see it refused.
fn of_one(device: &Device, scalar: Scalar) -> (Vec<Case>, Vec<[Const; 3]>) {
    let mut cases = Vec::new();
    for &op in UnaryOp::ALL {
        // The maths functions have a module of their own.
        if op.takes(scalar) && !op.is_maths() {
            cases.push(Case::new(Op::Unary(op), scalar));
        }
    }
    for &to in Scalar::ALL
        .iter()
        .filter(|&&to| to == scalar || device.info().supports(to))
    {
        if scalar.casts_to(to) {
            cases.push(Case::new(Op::Cast, to));
        }
        if to != scalar && to.bits() == scalar.bits() {
            cases.push(Case::new(Op::Bitcast, to));
        }
    }
    (
        cases,
        edges::for_casts(scalar)
            .into_iter()
            .map(|x| [x; 3])
            .collect(),
    )
}

/// The operations with two or three operands, and every pair of edge cases.
fn of_several(scalar: Scalar) -> (Vec<Case>, Vec<[Const; 3]>) {
    let binary = BinaryOp::ALL.iter().filter(|op| op.takes(scalar));
    let mut ops: Vec<Op> = binary
        .map(|&op| Op::Binary(op))
        .filter(|op| op.is_source() && !op.is_maths())
        .collect();
    ops.push(Op::Select);
    ops.extend(scalar.is_float().then_some(Op::MulAdd));
    let mut cases: Vec<Case> = ops.into_iter().map(|op| Case::new(op, scalar)).collect();
    cases.extend(
        CompareOp::ALL
            .iter()
            .map(|&op| Case::new(Op::Compare(op), Scalar::Bool)),
    );

    let edges = edges::of(scalar);
    let triple = |[i, j]: [usize; 2]| [edges[i], edges[j], edges[(i + 2 * j + 1) % edges.len()]];
    let mut operands: Vec<_> = grid([edges.len(); 2]).map(triple).collect();
    // With these, `mul_add` gives the rounding error of the product, and zero if it is not fused.
    match scalar {
        Scalar::F32 => operands.push([0.1f32, 0.3, -0.1 * 0.3].map(Const::from)),
        Scalar::F64 => operands.push([0.1f64, 0.3, -0.1 * 0.3].map(Const::from)),
        _ => {}
    }
    (cases, operands)
}

/// A kernel with an output for each type of result, which has a row for each case and a column for each
/// item.
struct Table {
    kernel: Verified,
    feed: Feed,
    rows: BTreeMap<Scalar, Vec<Case>>,
}

impl Table {
    fn new(scalar: Scalar, cases: Vec<Case>, feed: Feed) -> Self {
        let mut rows = BTreeMap::<Scalar, Vec<Case>>::new();
        for case in cases {
            rows.entry(case.to).or_default().push(case);
        }
        let mut b = Builder::new(format!("operations_on_{scalar}"), 1);
        let item = b.query(Query::Global, 0);
        let fed = ["x", "y", "z"].map(|name| match feed {
            Feed::Buffers => {
                let buffer = b.buffer(name, scalar, 1, Layout::Contiguous, Access::Read);
                b.load(buffer, &[item])
            }
            Feed::Arguments => {
                let param = b.scalar(name, scalar);
                b.param(param)
            }
        });
        for (&to, cases) in &rows {
            let out = b.buffer(
                format!("out_{to}"),
                to,
                2,
                Layout::Contiguous,
                Access::Write,
            );
            // Constant places in an array need no checks, which would take most of the time to compile.
            let results = b.private(format!("results_{to}"), to, &[cases.len() as u64]);
            for (row, case) in cases.iter().enumerate() {
                let operands = case.operands.map(|operand| match operand {
                    Operand::Fed(n) => fed[n],
                    Operand::Constant(value) => b.constant(value),
                });
                let result = apply(&mut b, case, operands);
                let row = b.constant(row);
                b.store(results, &[row], result);
            }
            copy_to_column(&mut b, results, out, item);
        }
        if feed == Feed::Buffers {
            ballast::add(&mut b);
        }
        let kernel = verify(b.finish()).expect("the table is valid source IR");
        Self { kernel, feed, rows }
    }

    /// Runs an item for each list of operands.
    fn check(&self, device: &Device, operands: &[[Const; 3]]) -> Result<()> {
        let (scalar, items) = (operands[0][0].scalar(), operands.len());
        let inputs = (0..3).map(|n| match self.feed {
            Feed::Buffers => Input::Read(Data::new(
                scalar,
                &[items],
                operands.iter().map(|fed| fed[n]),
            )),
            Feed::Arguments => Input::Scalar(operands[0][n]),
        });
        let outputs = self
            .rows
            .iter()
            .map(|(&to, cases)| Input::Write(Data::zeros(to, &[cases.len(), items])));
        let job = Job {
            kernel: self.kernel.clone(),
            args: inputs.chain(outputs).collect(),
            range: vec![items],
            group: (self.feed == Feed::Arguments).then(|| vec![1]),
        };
        for (output, cases) in job.run(device)?.iter().zip(self.rows.values()) {
            for (row, case) in output.values().chunks(items).zip(cases) {
                for (&got, fed) in row.iter().zip(operands) {
                    let args = case.operands.map(|operand| match operand {
                        Operand::Fed(n) => fed[n],
                        Operand::Constant(value) => value,
                    });
                    let rust = |op, args: [Const; 3]| {
                        let want =
                            native::result(op, args, case.to).or(divides(case).then_some(args[0]));
                        want.expect("the oracle knows every operation")
                    };
                    let ([x, y, z], want) = (args, rust(case.op, args));
                    assert!(
                        allows_operation(device.info(), case.op, args, got, &rust),
                        "{:?} to {} of {x}, {y}, {z} gave {got}, not {want}; the operands were {:?}",
                        case.op,
                        case.to,
                        case.operands,
                    );
                }
            }
        }
        Ok(())
    }
}

fn copy_to_column(b: &mut Builder, from: Memory, to: Memory, column: Value) {
    let (zero, one, rows) = (b.constant(0u64), b.constant(1u64), b.dim(to, 0));
    b.while_loop(
        &[zero],
        |b, row| b.compare(CompareOp::Lt, row[0], rows),
        |b, row| {
            let value = b.load(from, row);
            b.store(to, &[row[0], column], value);
            vec![b.binary(BinaryOp::Add, row[0], one)].into()
        },
    );
}

fn divides(case: &Case) -> bool {
    case.to.is_int() && matches!(case.op, Op::Binary(BinaryOp::Div | BinaryOp::Rem))
}

/// The operation of a case. A division that would fault gives its dividend.
fn apply(b: &mut Builder, case: &Case, [x, y, z]: [Value; 3]) -> Value {
    match case.op {
        Op::Binary(op) if divides(case) => {
            let zero = b.bits(case.to, 0);
            let mut safe = b.compare(CompareOp::Ne, y, zero);
            if case.to.is_signed() {
                let least = b.bits(case.to, case.to.range().0 as u64);
                let minus_one = b.bits(case.to, u64::MAX);
                let above = b.compare(CompareOp::Ne, x, least);
                let other = b.compare(CompareOp::Ne, y, minus_one);
                let fits = b.binary(BinaryOp::Or, above, other);
                safe = b.binary(BinaryOp::And, safe, fits);
            }
            let divide = |b: &mut Builder| vec![b.binary(op, x, y)].into();
            b.if_else(safe, divide, |_| vec![x].into())[0]
        }
        Op::Select => {
            let less = b.compare(CompareOp::Lt, y, z);
            b.select(less, x, y)
        }
        Op::MulAdd => b.mul_add(x, y, z),
        Op::Binary(_) | Op::Compare(_) => b.value(case.op, &[x, y], case.to),
        _ => b.value(case.op, &[x], case.to),
    }
}
