//! What differs between the maths of `f32` and of `f64`.

use std::f64::consts::LN_2;

use lanework_ir::Scalar;

use super::coefficients::{
    ERF_FAR_F32, ERF_FAR_F64, ERF_NEAR_F32, ERF_NEAR_F64, EXP_F32, EXP_F64, LN_2_REST, LN_F32,
    LN_F64,
};

/// A floating-point type, and the constants of each function for it.
pub(crate) struct Format {
    pub float: Scalar,
    /// The unsigned integer of the same width.
    pub int: Scalar,
    /// The bits below the exponent.
    pub fraction_bits: u64,
    pub least_normal: f64,
    /// `ln 2` rounded to the type, and what that leaves.
    pub ln_2_parts: [f64; 2],
    /// Where `exp` has become zero, and where it has become infinite.
    pub exp_range: (f64, f64),
    /// Where `erf` has become 1.
    pub erf_end: f64,
    pub exp: &'static [f64],
    pub ln: &'static [f64],
    pub erf_near: &'static [f64],
    pub erf_far: &'static [f64],
}

const F32: Format = Format {
    float: Scalar::F32,
    int: Scalar::U32,
    fraction_bits: 23,
    least_normal: f32::MIN_POSITIVE as f64,
    ln_2_parts: [LN_2 as f32 as f64, LN_2 - LN_2 as f32 as f64],
    exp_range: (-104.0, 89.0),
    erf_end: 4.0,
    exp: EXP_F32,
    ln: LN_F32,
    erf_near: ERF_NEAR_F32,
    erf_far: ERF_FAR_F32,
};

const F64: Format = Format {
    float: Scalar::F64,
    int: Scalar::U64,
    fraction_bits: 52,
    least_normal: f64::MIN_POSITIVE,
    ln_2_parts: [LN_2, LN_2_REST],
    exp_range: (-746.0, 710.0),
    erf_end: 6.0,
    exp: EXP_F64,
    ln: LN_F64,
    erf_near: ERF_NEAR_F64,
    erf_far: ERF_FAR_F64,
};

impl Format {
    /// The format of a floating-point type.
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
    pub fn bias(&self) -> u64 {
        self.bits(1.0) >> self.fraction_bits
    }

    /// The power of two from which on every number is whole.
    pub fn first_whole(&self) -> f64 {
        (1u64 << self.fraction_bits) as f64
    }
}
