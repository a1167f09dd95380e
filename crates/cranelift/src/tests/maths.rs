//! Measures the maths library on every `f32`, which takes compiled code.

use lanework_client::{Arg, Device, RawLaunch};
use lanework_ir::{
    Access, BinaryOp, Builder, CompareOp, Layout, Query, Scalar, UnaryOp, Value, verify,
};

/// The number of items, and of the bit patterns that each tries.
const SIDE: u32 = 1 << 16;

/// The reference is the library's `f64` function, which the conformance suite tests and is 2²⁹ times as precise.
#[test]
#[ignore = "takes minutes: cargo xtask accuracy"]
fn every_f32_is_within_its_bound() -> lanework_client::Result<()> {
    let device = Device::new(crate::runtime()?);
    for &op in UnaryOp::ALL.iter().filter(|op| op.is_maths()) {
        let mut b = Builder::new(op.name(), 1);
        let out = b.buffer("worst", Scalar::F64, 1, Layout::Contiguous, Access::Write);
        let item = b.query(Query::Global, 0);
        let (low, side) = (b.cast(item, Scalar::U32), b.constant(SIDE));
        let (round, worst) = (b.local("round", Scalar::U32), b.local("worst", Scalar::F64));
        let goes_on = |b: &mut Builder, _: &[Value]| {
            let round = b.get(round);
            b.compare(CompareOp::Lt, round, side)
        };
        b.while_loop(&[], goes_on, |b, _| {
            let (now, so_far, one) = (b.get(round), b.get(worst), b.constant(1u32));
            let high = b.binary(BinaryOp::Mul, now, side);
            let bits = b.binary(BinaryOp::Or, high, low);
            let error = error(b, op, bits);
            let (next, error) = (
                b.binary(BinaryOp::Add, now, one),
                b.binary(BinaryOp::Max, so_far, error),
            );
            b.set(round, next);
            b.set(worst, error);
            Default::default()
        });
        let worst = b.get(worst);
        b.store(out, &[item], worst);

        let mut errors = device.filled(SIDE as usize, 0.0_f64)?;
        RawLaunch::new(&verify(b.finish()).unwrap(), [Arg::Write(errors.raw_mut())])
            .launch_over_output()?;
        let worst = errors.to_vec()?.into_iter().fold(0.0, f64::max);
        println!("f32 {}: {worst:.3} ULP", op.name());
        let is_hard = matches!(op, UnaryOp::Erfc | UnaryOp::Gamma);
        assert!(0.0 < worst && worst <= if is_hard { 4.0 } else { 2.0 });
    }
    Ok(())
}

/// The error of a function at the `f32` with some bits: none if it is rounded correctly, and infinite for a
/// wrong NaN or infinity.
fn error(b: &mut Builder, op: UnaryOp, bits: Value) -> Value {
    let x = b.bitcast(bits, Scalar::F32);
    let (got, wide) = (b.unary(op, x), b.cast(x, Scalar::F64));
    let want = b.unary(op, wide);

    let (exponent, bits) = (
        b.constant(f64::INFINITY.to_bits()),
        b.bitcast(want, Scalar::U64),
    );
    let power = b.binary(BinaryOp::And, bits, exponent);
    let (power, least) = (
        b.bitcast(power, Scalar::F64),
        b.constant(f64::from(f32::MIN_POSITIVE)),
    );
    let (power, epsilon) = (
        b.binary(BinaryOp::Max, power, least),
        b.constant(f64::from(f32::EPSILON)),
    );
    let unit = b.binary(BinaryOp::Mul, power, epsilon);
    let exact = b.cast(got, Scalar::F64);
    let difference = b.binary(BinaryOp::Sub, exact, want);
    let difference = b.unary(UnaryOp::Abs, difference);
    let (error, infinity) = (
        b.binary(BinaryOp::Div, difference, unit),
        b.constant(f64::INFINITY),
    );
    let error = b.binary(BinaryOp::Min, error, infinity);

    let rounded = b.cast(want, Scalar::F32);
    let [got_nan, want_nan] = [got, rounded].map(|y| b.compare(CompareOp::Ne, y, y));
    let (both_nan, equal) = (
        b.binary(BinaryOp::And, got_nan, want_nan),
        b.compare(CompareOp::Eq, got, rounded),
    );
    let (best, zero) = (b.binary(BinaryOp::Or, both_nan, equal), b.constant(0.0_f64));
    b.select(best, zero, error)
}
