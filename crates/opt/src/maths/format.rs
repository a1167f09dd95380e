//! What differs between the maths of `f32` and of `f64`.

use lanework_ir::Scalar;

use super::coefficients::{self, Tables};

/// A floating-point type, and the constants of each function for it.
pub(crate) struct Format {
    pub float: Scalar,
    /// The unsigned integer of the same width.
    pub int: Scalar,
    /// The bits below the exponent.
    pub fraction_bits: u64,
    pub(super) signed: Scalar,
    pub(super) least_normal: f64,
    /// Where `exp` has become zero, and where it has become infinite.
    pub(super) exp_range: (f64, f64),
    /// The greatest angle that three parts of π/2 are enough to reduce.
    pub(super) modest_angle: f64,
    /// Where `erf` has become 1.
    pub(super) erf_end: f64,
    /// Where `erfc` has become zero.
    pub(super) erfc_end: f64,
    /// The argument of `erfc` at which that of its polynomial is zero.
    pub(super) erfc_pivot: f64,
    /// Where `gamma` has become infinite, and zero on the negative side.
    pub(super) gamma_end: f64,
    pub(super) tables: Tables,
}

const F32: Format = Format {
    float: Scalar::F32,
    int: Scalar::U32,
    fraction_bits: 23,
    signed: Scalar::I32,
    least_normal: f32::MIN_POSITIVE as f64,
    exp_range: (-104.0, 89.0),
    modest_angle: 1e5,
    erf_end: 4.0,
    erfc_end: 10.5,
    erfc_pivot: 2.0,
    gamma_end: 50.0,
    tables: coefficients::F32,
};

const F64: Format = Format {
    float: Scalar::F64,
    int: Scalar::U64,
    fraction_bits: 52,
    signed: Scalar::I64,
    least_normal: f64::MIN_POSITIVE,
    exp_range: (-746.0, 710.0),
    modest_angle: 1e11,
    erf_end: 6.0,
    erfc_end: 27.5,
    erfc_pivot: 4.0,
    gamma_end: 200.0,
    tables: coefficients::F64,
};

impl Format {
    /// The format of `f32` or `f64`.
    pub fn of(scalar: Scalar) -> Option<&'static Self> {
        [&F32, &F64]
            .into_iter()
            .find(|format| format.float == scalar)
    }

    /// The bits of the number of this type that is nearest to `value`.
    pub fn bits(&self, value: f64) -> u64 {
        match self.float {
            Scalar::F32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }

    /// The bits of +∞. Those of a positive number are no greater, and those of a NaN are.
    pub fn infinity(&self) -> u64 {
        self.bits(f64::INFINITY)
    }

    /// The stored exponent of 1.
    pub(super) fn bias(&self) -> u64 {
        self.bits(1.0) >> self.fraction_bits
    }

    /// The number of bits.
    pub(super) fn width(&self) -> u64 {
        self.int.bits().into()
    }

    /// The power of two from which on every number is whole.
    pub(super) fn first_whole(&self) -> f64 {
        two_to(self.fraction_bits as i64)
    }

    /// A size below which a number vanishes beside 1.
    pub(super) fn negligible(&self) -> f64 {
        0.125 / self.first_whole()
    }

    /// A size below which a number's square vanishes beside 1.
    pub(super) fn negligible_root(&self) -> f64 {
        two_to(-2 - self.fraction_bits as i64 / 2)
    }
}

/// A normal power of two. Unlike `powi`, it is the same on every host.
pub(super) fn two_to(exponent: i64) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}
