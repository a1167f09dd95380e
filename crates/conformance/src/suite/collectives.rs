//! Every subgroup and group operation of source IR, at every type and size of subgroup.

use lanework_ir::{
    Access, Builder, Combiner, Const, Fold, GroupOp, Layout, Op, Query, Route, Scalar, SubgroupOp,
    Value, Verified, eval, verify,
};

use crate::harness::*;
use crate::raw::{Data, Input, Job, agree};

macro_rules! at_each_type {
    ($($name:literal = $scalar:ident in $group:literal),*) => {
        &[
            case!(floats_are_combined_in_one_order).strict(),
            $(Test::new(module_path!(), $name, |device| walk(device, Scalar::$scalar, $group))
                .needs(Need::of(Scalar::$scalar)),)*
        ]
    };
}

pub(super) const TESTS: &[Test] = at_each_type!(
    "bool" = Bool in 32,
    "i8" = I8 in 32,
    "i16" = I16 in 24,
    "i32" = I32 in 64,
    "i64" = I64 in 32,
    "u8" = U8 in 12,
    "u16" = U16 in 32,
    "u32" = U32 in 24,
    "u64" = U64 in 12,
    "f32" = F32 in 32,
    "f64" = F64 in 24,
    "f32_in_fours" = F32 in 12,
    "i32_in_ones" = I32 in 6
);

const GROUPS: usize = 3;

/// An operation, and where it gets its second argument.
#[derive(Clone, Copy, Debug)]
enum Case {
    Subgroup(SubgroupOp, Number, Who),
    Group(GroupOp, u32),
}

#[derive(Clone, Copy, Debug)]
enum Number {
    Constant(u32),
    /// The group's index times this.
    Uniform(u32),
    FromBuffer,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Who {
    All,
    Chosen,
}

/// What each item brings.
struct Items {
    x: Vec<Const>,
    n: Vec<u32>,
    chosen: Vec<bool>,
    group: usize,
}

fn cases(scalar: Scalar) -> Vec<Case> {
    let mut all = Vec::new();
    for who in [Who::All, Who::Chosen] {
        for op in SubgroupOp::all().filter(|op| op.takes(scalar)) {
            let numbers: &[Number] = match op {
                SubgroupOp::Shuffle(_) => &[
                    Number::Constant(3),
                    Number::Constant(40),
                    Number::Uniform(3),
                    Number::Uniform(13),
                    Number::FromBuffer,
                ],
                _ => &[Number::Constant(0)],
            };
            all.extend(numbers.iter().map(|&n| Case::Subgroup(op, n, who)));
        }
    }
    let of_group = GroupOp::all().filter(|op| op.takes(scalar));
    all.extend(of_group.map(|op| Case::Group(op, 5)));
    all.push(Case::Group(GroupOp::Broadcast, 1000));
    all
}

fn build(scalar: Scalar, cases: &[Case]) -> Result<Verified> {
    let mut b = Builder::new("collectives", 1);
    let out = b.buffer("out", scalar, 2, Layout::Contiguous, Access::Write);
    let ballots = b.buffer("ballots", Scalar::U32, 2, Layout::Contiguous, Access::Write);
    let (i, group) = (b.query(Query::Global, 0), b.query(Query::Group, 0));
    let [x, n, chosen] = [scalar, Scalar::U32, Scalar::Bool].map(|element| {
        let input = b.buffer("input", element, 1, Layout::Contiguous, Access::Read);
        b.load(input, &[i])
    });
    let number = |b: &mut Builder, number: Number| match number {
        Number::Constant(n) => b.constant(u64::from(n)),
        Number::Uniform(step) => {
            let step = b.constant(u64::from(step));
            b.binary(lanework_ir::BinaryOp::Mul, group, step)
        }
        Number::FromBuffer => b.cast(n, Scalar::U64),
    };
    for (row, &case) in cases.iter().enumerate() {
        let row = b.constant(row);
        let work = |b: &mut Builder, op: Op, n: Value| {
            let takes_two = matches!(
                op,
                Op::Subgroup(SubgroupOp::Shuffle(_)) | Op::Group(GroupOp::Broadcast)
            );
            let to = if op == Op::Subgroup(SubgroupOp::Ballot) {
                ballots
            } else {
                out
            };
            let ty = b.kernel()[to].element;
            let result = b.value(op, &[x, n][..1 + usize::from(takes_two)], ty);
            b.store(to, &[row, i], result);
        };
        match case {
            Case::Subgroup(op, n, who) => {
                let (n, yes) = (number(&mut b, n), b.constant(true));
                let takes_part = if who == Who::All { yes } else { chosen };
                b.when(takes_part, |b| work(b, Op::Subgroup(op), n));
            }
            Case::Group(op, n) => {
                let n = number(&mut b, Number::Constant(n));
                work(&mut b, Op::Group(op), n);
            }
        }
    }
    Ok(verify(b.finish())?)
}

/// The results of each case.
fn run(device: &Device, cases: &[Case], items: &Items) -> Result<Vec<Vec<Const>>> {
    // Drivers take far longer over one large kernel than over several small ones.
    let parts = cases
        .chunks(10)
        .map(|cases| run_together(device, cases, items));
    Ok(parts.collect::<Result<Vec<_>>>()?.concat())
}

fn run_together(device: &Device, cases: &[Case], items: &Items) -> Result<Vec<Vec<Const>>> {
    let (scalar, count) = (items.x[0].scalar(), items.x.len());
    let job = Job {
        kernel: build(scalar, cases)?,
        args: vec![
            Input::Write(Data::zeros(scalar, &[cases.len(), count])),
            Input::Write(Data::zeros(Scalar::U32, &[cases.len(), count])),
            Input::Read(Data::new(scalar, &[count], items.x.iter().copied())),
            Input::Read(Data::new(
                Scalar::U32,
                &[count],
                items.n.iter().map(|&n| n.into()),
            )),
            Input::Read(Data::new(
                Scalar::Bool,
                &[count],
                items.chosen.iter().map(|&on| on.into()),
            )),
        ],
        range: vec![count],
        group: Some(vec![items.group as u32]),
    };
    let outputs = job.run(device)?;
    let row = |(row, case): (usize, &Case)| {
        let is_ballot = matches!(case, Case::Subgroup(SubgroupOp::Ballot, ..));
        outputs[usize::from(is_ballot)].values()[row * count..][..count].to_vec()
    };
    Ok(cases.iter().enumerate().map(row).collect())
}

fn items(group: usize, mut x: impl FnMut(&mut Random) -> Const) -> Items {
    let (mut random, all) = (Random::new(group as u64), || 0..GROUPS * group);
    Items {
        x: all().map(|_| x(&mut random)).collect(),
        n: all().map(|_| random.below(20) as u32).collect(),
        // Nobody is chosen in the first subgroup, and few in the last group.
        chosen: (all().map(|i| i >= 16 && random.one_in(if i < 2 * group { 2 } else { 5 })))
            .collect(),
        group,
    }
}

fn walk(device: &Device, scalar: Scalar, group: usize) -> Result<()> {
    // These floats have the same sums and products in any order.
    let items = items(group, |random| match scalar {
        Scalar::F32 => random.pick(&[1.0_f32, -1.0, 2.0, 0.5, -2.0, -0.5]).into(),
        Scalar::F64 => random.pick(&[1.0_f64, -1.0, 2.0, 0.5, -2.0, -0.5]).into(),
        Scalar::Bool => (!random.one_in(6)).into(),
        _ => Const::from_bits(scalar, random.bits() | 1),
    });
    let (mut cases, size) = (cases(scalar), device.info().subgroup_size(&[group as u32]));
    // A driver compiles slowly, so it gets every case at one type, and a sample at each of the others.
    if !device.info().strict_floats && (scalar, group) != (Scalar::I32, 64) {
        let mut random = Random::new(scalar as u64 + group as u64);
        cases.retain(|_| random.one_in(6));
    }
    for (&case, results) in cases.iter().zip(run(device, &cases, &items)?) {
        for (i, got) in results.into_iter().enumerate() {
            let want =
                expected(case, &items, size as usize, i).unwrap_or(Const::zero(got.scalar()));
            let is_zero = |x: Const| scalar.is_float() && x.bits() << (65 - scalar.bits()) == 0;
            let is_close = !device.info().strict_floats && is_zero(got) && is_zero(want);
            assert!(
                agree(got, want) || is_close,
                "{case:?}, item {i}: {got}, not {want}"
            );
        }
    }
    Ok(())
}

/// An item's result, worked out one value after another, unless it does not take part.
fn expected(case: Case, items: &Items, size: usize, i: usize) -> Option<Const> {
    let folded = |fold: Fold, combiner: Combiner, all: &[usize]| {
        let scalar = items.x[i].scalar();
        let counts = |&&other: &&usize| match fold {
            Fold::Inclusive => other <= i,
            Fold::Exclusive => other < i,
            _ => true,
        };
        let start = (fold == Fold::Exclusive).then(|| combiner.start(scalar));
        let values = all.iter().filter(counts).map(|&other| items.x[other]);
        let combine = |x, y| eval(Op::Binary(combiner.binary()), &[x, y], scalar).unwrap();
        start.into_iter().chain(values).reduce(combine)
    };
    let around = |size: usize| i / size * size..(i / size + 1) * size;
    let (op, number, who) = match case {
        Case::Subgroup(op, number, who) => (op, number, who),
        Case::Group(op, n) => {
            let group: Vec<usize> = around(items.group).collect();
            return match op {
                GroupOp::Fold(fold, combiner) => folded(fold, combiner, &group),
                _ => Some(items.x[group[(n as usize).min(group.len() - 1)]]),
            };
        }
    };
    let takes_part = |&other: &usize| who == Who::All || items.chosen[other];
    let lanes: Vec<usize> = around(size).filter(takes_part).collect();
    let n = match number {
        Number::Constant(n) => n as usize,
        Number::Uniform(step) => i / items.group * step as usize,
        Number::FromBuffer => items.n[i] as usize,
    };
    lanes.contains(&i).then_some(())?;
    Some(match op {
        SubgroupOp::Fold(fold, combiner) => folded(fold, combiner, &lanes)?,
        SubgroupOp::Shuffle(route) => {
            let is_source = |&&other: &&usize| match route {
                Route::Xor => other % size == (i % size) ^ n,
                Route::Up => other + n == i,
                Route::Down => other == i + n,
                _ => other % size == n,
            };
            items.x[*lanes.iter().find(is_source).unwrap_or(&i)]
        }
        SubgroupOp::Ballot => {
            let bit = |&other: &usize| (items.x[other].bits() as u32) << (other % size);
            lanes.iter().map(bit).sum::<u32>().into()
        }
        _ => items.x[lanes[0]],
    })
}

fn floats_are_combined_in_one_order(device: &Device) -> Result<()> {
    let items = items(48, |random| match random.below(40) {
        0 => f32::NAN.into(),
        1..8 => random.pick(&[0.0_f32, -0.0]).into(),
        _ => (random.fraction() as f32 * 3.0 - 1.0).into(),
    });
    let mut cases = cases(Scalar::F32);
    cases.retain(|case| !matches!(case, Case::Subgroup(SubgroupOp::Shuffle(_), ..)));
    let size = device.info().subgroup_size(&[48]);
    for (&case, results) in cases.iter().zip(run(device, &cases, &items)?) {
        let want: Vec<Const> = match case {
            Case::Group(op, n) => {
                let groups = items.x.chunks(items.group);
                groups.flat_map(|x| op.eval(x, n.into(), size)).collect()
            }
            Case::Subgroup(op, _, who) => {
                let lane =
                    |(&x, &chosen): (&Const, &bool)| (who == Who::All || chosen).then_some((x, 0));
                let lanes: Vec<_> = items.x.iter().zip(&items.chosen).map(lane).collect();
                let results = lanes.chunks(size as usize).flat_map(|lanes| op.eval(lanes));
                results.map(|x| x.unwrap_or(0.0_f32.into())).collect()
            }
        };
        for (i, (got, want)) in results.into_iter().zip(want).enumerate() {
            assert!(agree(got, want), "{case:?}, item {i}: {got}, not {want}");
        }
    }
    Ok(())
}
