//! Dense arithmetic that never runs.
//!
//! A compiler leaves a kernel scalar if vectors would not pay, as they would not in many small tests. With
//! ballast they seem to, so that the rest of the kernel is tested as vector code. Its loops run only in a
//! range of 2^40 items, which no compiler can rule out.

use lanework_ir::{BinaryOp, Builder, CauseData, CompareOp, Op, Query, Scalar, Value};
use lanework_lang::device;

/// Ballast in the kernel language, for an item's index and the range's extent along an axis.
#[device]
pub(crate) fn ballast(index: usize, extent: usize) {
    let (trips, mut x) = (extent >> 40, index as u32);
    for _ in 0..trips {
        for _ in 0..trips {
            for _ in 0..trips {
                x = x.wrapping_mul(x) ^ (x >> 3);
            }
        }
    }
    assert!(x == index as u32, "the ballast ran");
}

/// Adds ballast to built IR.
pub(crate) fn add(b: &mut Builder) {
    let last = b.kernel().rank() as u8 - 1;
    let (index, extent) = (b.query(Query::Global, last), b.query(Query::Extent, last));
    let (before, shift) = (b.cast(index, Scalar::U32), b.constant(40u64));
    let trips = b.binary(BinaryOp::Shr, extent, shift);
    let after = nest(b, before, trips, 4);
    let unchanged = b.compare(CompareOp::Eq, before, after);
    let cause = b.cause(CauseData::Assertion("the ballast ran".into()));
    b.statement(Op::Assert(cause), &[unchanged]);
}

fn nest(b: &mut Builder, x: Value, trips: Value, depth: u32) -> Value {
    if depth == 0 {
        let square = b.binary(BinaryOp::Mul, x, x);
        return b.binary(BinaryOp::Xor, square, x);
    }
    let (zero, one) = (b.constant(0u64), b.constant(1u64));
    b.while_loop(
        &[zero, x],
        |b, carried| b.compare(CompareOp::Lt, carried[0], trips),
        |b, carried| {
            let x = nest(b, carried[1], trips, depth - 1);
            vec![b.binary(BinaryOp::Add, carried[0], one), x].into()
        },
    )[1]
}
