//! The values of each type that implementations get wrong.

use half::{bf16, f16};
use lanework_ir::{Const, Scalar};

/// The edge cases of a type. The first [`FEW`] are those that algebra treats specially.
pub(crate) fn of(scalar: Scalar) -> Vec<Const> {
    match scalar {
        Scalar::Bool => vec![false.into(), true.into()],
        Scalar::F16 => floats(
            f16::MAX.into(),
            f16::MIN_POSITIVE.into(),
            f16::EPSILON.into(),
        )
        .map(|x| f16::from_f64(x).into())
        .to_vec(),
        Scalar::BF16 => floats(
            bf16::MAX.into(),
            bf16::MIN_POSITIVE.into(),
            bf16::EPSILON.into(),
        )
        .map(|x| bf16::from_f64(x).into())
        .to_vec(),
        Scalar::F32 => floats(
            f32::MAX.into(),
            f32::MIN_POSITIVE.into(),
            f32::EPSILON.into(),
        )
        .map(|x| (x as f32).into())
        .to_vec(),
        Scalar::F64 => floats(f64::MAX, f64::MIN_POSITIVE, f64::EPSILON)
            .map(Const::from)
            .to_vec(),
        _ => integers(scalar),
    }
}

/// How many edge cases are tried where each costs code of its own.
pub(crate) const FEW: usize = 7;

/// Values on both sides of each limit that a cast from this type can meet.
pub(crate) fn for_casts(scalar: Scalar) -> Vec<Const> {
    let mut values = of(scalar);
    if scalar.is_float() {
        for power in [7, 8, 15, 16, 31, 32, 63, 64] {
            let limit = 2f64.powi(power);
            for x in [limit, limit - 0.5, limit + 1.0, -limit, -limit - 1.0] {
                values.extend(match scalar {
                    Scalar::F16 => with_predecessor(f16::from_f64(x).into()),
                    Scalar::BF16 => with_predecessor(bf16::from_f64(x).into()),
                    Scalar::F32 => [x as f32, (x as f32).next_down()].map(Const::from),
                    _ => [x, x.next_down()].map(Const::from),
                });
            }
        }
    }
    if scalar == Scalar::F64 {
        // Ties and near ties of `f32`, and numbers beyond both ends of its range.
        let half = f64::from(f32::EPSILON) / 2.0;
        let ties = [1.0 + half, (1.0 + half).next_up(), 1.0 + 3.0 * half];
        values.extend(
            ties.into_iter()
                .chain([1e39, -1e-40, 1e-46])
                .map(Const::from),
        );
    }
    if matches!(scalar, Scalar::F32 | Scalar::F64) {
        // Ties of the 16-bit floats: beside 1, at the end of `f16`'s range, and among subnormals.
        let two = |power| 2f64.powi(power);
        for tie in [
            1.0 + two(-11),
            1.0 + 3.0 * two(-8),
            -65520.0,
            two(-25),
            3.0 * two(-25),
        ] {
            let single = tie as f32;
            values.extend(match scalar {
                Scalar::F32 => [single.next_down(), single, single.next_up()].map(Const::from),
                _ => [tie.next_down(), tie, tie.next_up()].map(Const::from),
            });
        }
    }
    if scalar.is_int() {
        // Ties of the floats, and near ties that go wrong when they are rounded twice.
        for (top, digits) in [
            (8, 8),
            (11, 11),
            (30, 8),
            (62, 8),
            (24, 24),
            (31, 24),
            (53, 53),
            (62, 24),
            (63, 24),
            (63, 53),
        ] {
            let tie = (1u64 << top) + (1 << (top - digits));
            let near = [
                tie,
                tie + 1,
                tie + (2 << (top - digits)),
                (tie + 1).wrapping_neg(),
            ];
            values.extend(near.map(|bits| Const::from_bits(scalar, bits)));
        }
    }
    values
}

/// A float, and the next one towards zero.
fn with_predecessor(x: Const) -> [Const; 2] {
    [x, Const::from_bits(x.scalar(), x.bits() - 1)]
}

fn integers(scalar: Scalar) -> Vec<Const> {
    let (bits, top) = (u64::from(scalar.bits()), 1 << (scalar.bits() - 1));
    let half = 1 << (bits / 2);
    [
        0,
        1,
        u64::MAX,
        top,
        8,
        7,
        bits + 1,
        top - 1,
        top + 1,
        2,
        bits - 1,
        bits,
        half,
        half - 1,
        7u64.wrapping_neg(),
        0x9d2c_5680_e3b1_47a5,
        0x3a17_90c4_6ef8_2b5c,
    ]
    .map(|bits| Const::from_bits(scalar, bits))
    .to_vec()
}

fn floats(max: f64, least_normal: f64, epsilon: f64) -> [f64; 21] {
    [
        0.0,
        -0.0,
        1.0,
        f64::NAN,
        f64::INFINITY,
        3.0,
        -1.0,
        f64::NEG_INFINITY,
        max,
        -max,
        least_normal,
        least_normal * epsilon,
        -least_normal * 0.75,
        1.0 + epsilon,
        -1.0 - 2.0 * epsilon,
        0.5 - epsilon / 4.0,
        -0.5,
        2.5,
        -5.5,
        0.5 / epsilon + 0.5,
        1.0 / epsilon + 1.0,
    ]
}
