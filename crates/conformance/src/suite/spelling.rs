//! Kernels that might break the text which a runtime hands to another compiler.

use lanework_client::{Arg, RawLaunch};
use lanework_ir::{
    Access, BinaryOp, Builder, CauseData, CompareOp, Layout, Op, Query, Scalar, Value, verify,
};

use crate::harness::*;

pub(super) const TESTS: &[Test] = &[
    case!(any_text_is_a_name),
    case!(control_flow_nests_deeply).may_need(&[Need::Nesting]),
];

fn any_text_is_a_name(device: &Device) -> Result<()> {
    let long = "x".repeat(5000);
    for name in ["main", "7 */ \"\\\n#error ??/\0 größe__", &long] {
        let mut b = Builder::new(name, 1);
        let out = b.buffer(name, Scalar::U32, 1, Layout::Contiguous, Access::Write);
        let (limit, cells) = (
            b.scalar(name, Scalar::U32),
            b.shared("kernel", Scalar::U32, &[4]),
        );
        let (i, limit) = (b.query(Query::Global, 0), b.param(limit));
        let word = b.cast(i, Scalar::U32);
        let (is_below, cause) = (
            b.compare(CompareOp::Lt, word, limit),
            b.cause(CauseData::Assertion(name.into())),
        );
        b.statement(Op::Assert(cause), &[is_below]);
        b.store(cells, &[i], word);
        let word = b.load(cells, &[i]);
        b.store(out, &[i], word);
        let (kernel, mut out) = (verify(b.finish())?, device.zeros::<u32>(4)?);
        let mut run = |limit: u32| {
            let args = [Arg::Write(out.raw_mut()), Arg::Scalar(limit.into())];
            RawLaunch::new(&kernel, args).group(&[4]).launch(&[4])?;
            out.to_vec()
        };
        assert_eq!(run(4)?, [0, 1, 2, 3]);
        assert!(matches!(run(3), Err(Error::Fault(fault)) if fault.item() == [3]));
    }
    Ok(())
}

/// Item `i` gets `i` levels deep, and if that is the last, sums the numbers below `i` there.
fn control_flow_nests_deeply(device: &Device) -> Result<()> {
    const LEVELS: u32 = 110;

    fn nest(
        b: &mut Builder,
        level: u32,
        item: Value,
        store: &dyn Fn(&mut Builder, Value),
    ) -> Value {
        let number = b.constant(level);
        if level == LEVELS {
            let first = [b.constant(0u32), number];
            let more =
                |b: &mut Builder, carried: &[Value]| b.compare(CompareOp::Lt, carried[0], item);
            return b.while_loop(&first, more, |b, carried| {
                store(b, carried[1]);
                let one = b.constant(1u32);
                [(carried[0], one), (carried[1], carried[0])]
                    .map(|(x, y)| b.binary(BinaryOp::Add, x, y))
                    .into_iter()
                    .collect()
            })[1];
        }
        let goes_on = b.compare(CompareOp::Lt, number, item);
        let deeper = |b: &mut Builder| {
            store(b, number);
            [nest(b, level + 1, item, store)].into_iter().collect()
        };
        b.if_else(goes_on, deeper, |_| [number].into_iter().collect())[0]
    }

    let mut b = Builder::new("nest", 1);
    let out = b.buffer("out", Scalar::U32, 1, Layout::Contiguous, Access::Write);
    let i = b.query(Query::Global, 0);
    let (item, store) = (b.cast(i, Scalar::U32), |b: &mut Builder, x| {
        b.store(out, &[i], x)
    });
    let result = nest(&mut b, 0, item, &store);
    store(&mut b, result);
    let mut out = device.zeros::<u32>(128)?;
    RawLaunch::new(&verify(b.finish())?, [Arg::Write(out.raw_mut())]).launch(&[128])?;
    let want = (0..128).map(|item| {
        if item < LEVELS {
            item
        } else {
            LEVELS + (0..item).sum::<u32>()
        }
    });
    same("sums", &out.to_vec()?, want);
    Ok(())
}
