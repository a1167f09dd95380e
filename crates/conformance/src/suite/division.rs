//! Integer divisions without an answer, at every type and however their operands arrive.

use lanework_ir::{
    Access, BinaryOp, Builder, CauseData, CompareOp, Const, Layout, Query, Scalar, Verified, verify,
};

use crate::ballast;
use crate::harness::*;
use crate::raw::{Data, Input, Job};

pub(super) const TESTS: &[Test] = &[
    case!(idle_lane_never_divides_the_least_number_by_minus_one),
    case!(faults_in_up_to_32_bits),
    case!(faults_in_64_bits).needs(&[Need::I64]),
];

fn faults_in_up_to_32_bits(device: &Device) -> Result<()> {
    faults(device, |bits| bits <= 32)
}

fn faults_in_64_bits(device: &Device) -> Result<()> {
    faults(device, |bits| bits == 64)
}

const ITEMS: usize = 21;

/// The one item that divides.
const DIVIDER: u64 = 17;

fn faults(device: &Device, has_width: fn(u32) -> bool) -> Result<()> {
    let types = Scalar::ALL.iter().copied();
    for ty in types.filter(|ty| ty.is_int() && has_width(ty.bits())) {
        let mut cases = vec![([7, 0], CauseData::DivisionByZero)];
        if ty.is_signed() {
            cases.push(([ty.range().0 as u64, u64::MAX], CauseData::DivisionOverflow));
        }
        for (operands, cause) in cases {
            let operands = operands.map(|bits| Const::from_bits(ty, bits));
            let (kernel, forms) = kernel(operands);
            // The form after the last divides nowhere.
            for form in 0..=forms {
                let data = |x| Data::new(ty, &[ITEMS], [x; ITEMS]);
                let job = Job {
                    kernel: kernel.clone(),
                    args: vec![
                        Input::Write(data(operands[0])),
                        Input::Read(data(operands[1])),
                        Input::Scalar(operands[1]),
                        Input::Scalar(form.into()),
                    ],
                    range: vec![ITEMS],
                    group: None,
                };
                let found = match job.run(device) {
                    Ok(_) => None,
                    Err(Error::Fault(fault)) => Some((fault.item()[0], fault.cause().clone())),
                    Err(other) => return Err(other),
                };
                let want = (form < forms).then(|| (DIVIDER, cause.clone()));
                assert_eq!(found, want, "form {form} of {operands:?}");
            }
        }
    }
    Ok(())
}

/// A kernel with several forms of one division, of which an argument picks one, and their number.
fn kernel([x, y]: [Const; 2]) -> (Verified, u32) {
    let mut b = Builder::new("divide", 1);
    let xs = b.buffer("xs", x.scalar(), 1, Layout::Contiguous, Access::Write);
    let ys = b.buffer("ys", x.scalar(), 1, Layout::Contiguous, Access::Read);
    let (uniform, picked) = (b.scalar("y", x.scalar()), b.scalar("form", Scalar::U32));
    let (item, divider) = (b.query(Query::Global, 0), b.constant(DIVIDER));
    let (divides, picked) = (b.compare(CompareOp::Eq, item, divider), b.param(picked));
    let (loaded, constant) = (b.load(xs, &[item]), b.constant(y));
    let pairs = [
        [loaded, b.load(ys, &[item])],
        [loaded, b.param(uniform)],
        [loaded, constant],
        [b.constant(x), constant],
    ];
    let mut forms = 0;
    for op in [BinaryOp::Div, BinaryOp::Rem] {
        for [x, y] in pairs {
            let form = b.constant(forms);
            let is_picked = b.compare(CompareOp::Eq, picked, form);
            let runs = b.binary(BinaryOp::And, is_picked, divides);
            let divide = |b: &mut Builder| vec![b.binary(op, x, y)].into();
            let result = b.if_else(runs, divide, |_| vec![x].into())[0];
            b.store(xs, &[item], result);
            forms += 1u32;
        }
    }
    ballast::add(&mut b);
    let kernel = verify(b.finish()).expect("the kernel is valid source IR");
    (kernel, forms)
}

/// A CPU divides the first and the last lane of a vector as scalars, whether or not they are active.
fn idle_lane_never_divides_the_least_number_by_minus_one(device: &Device) -> Result<()> {
    #[kernel(group = 64)]
    fn divide(at: Item, out: &mut [i32], first: i32, divisor: i32) {
        let x = first.wrapping_add(at.index() as i32);
        if x != i32::MIN && x / divisor != 0 {
            out[at] = x % divisor + 1;
        }
    }
    for first in [i32::MIN, i32::MAX - 62] {
        let mut out = device.zeros::<i32>(64)?;
        divide(&mut out, first, -1).launch(64)?;
        let want = (0..64).map(|i| i32::from(first.wrapping_add(i) != i32::MIN));
        same("the items that divided", &out.to_vec()?, want);
    }
    Ok(())
}
