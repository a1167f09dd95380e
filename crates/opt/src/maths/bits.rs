//! Questions about a float that are answered from its bits, so that they hold on a device that assumes there is no
//! NaN or infinity, or that takes a subnormal for zero.

use lanework_ir::{BinaryOp, Builder, CompareOp, Value};

use super::format::Format;
use crate::emit::Emit;

/// A float as unsigned integers.
#[derive(Clone, Copy)]
pub(crate) struct FloatBits {
    pub format: &'static Format,
    pub bits: Value,
    /// The bits without the sign.
    pub magnitude: Value,
}

impl FloatBits {
    pub fn of(b: &mut Builder, x: Value) -> Self {
        let format = Format::of(b.ty(x).scalar()).expect("the value is a float");
        let bits = b.bitcast(x, format.int);
        let magnitude = b.by(BinaryOp::And, bits, !format.bits(-0.0));
        Self {
            format,
            bits,
            magnitude,
        }
    }

    pub fn is_nan(self, b: &mut Builder) -> Value {
        b.versus(CompareOp::Gt, self.magnitude, self.format.infinity())
    }

    /// Whether the sign bit is set.
    pub fn is_negative(self, b: &mut Builder) -> Value {
        b.versus(CompareOp::Ge, self.bits, self.format.bits(-0.0))
    }
}
