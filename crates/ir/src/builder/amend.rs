//! Adding to what is built already, whose handles stay as they are.

use super::Builder;
use crate::{BinaryOp, Inst, Kernel, Op, Region, Scalar, Value, Values};

impl Builder {
    /// Goes on with a copy of a kernel.
    pub(crate) fn resume(kernel: &Kernel) -> Self {
        Self {
            kernel: kernel.clone(),
            open: vec![kernel.body],
            ..Self::like(kernel)
        }
    }

    /// Empties a region, which takes the instructions from here on.
    pub(crate) fn refill(&mut self, region: Region) {
        self.kernel.regions[region].insts.clear();
        self.open = vec![region];
    }

    /// Puts an instruction back into the region that is being filled, with its results and regions.
    pub(crate) fn keep_as(&mut self, inst: Inst, op: Op, args: &[Value]) {
        let region = self.current();
        let data = &mut self.kernel.insts[inst];
        (data.op, data.args) = (op, args.into());
        self.kernel.regions[region].insts.push(inst);
    }

    /// Adds instructions at the start of a region, which may be closed.
    #[doc(hidden)]
    pub fn prepend(&mut self, region: Region, fill: impl FnOnce(&mut Self)) {
        let rest = std::mem::take(&mut self.kernel.regions[region].insts);
        self.open.push(region);
        fill(self);
        self.open.pop();
        self.kernel.regions[region].insts.extend(rest);
    }

    /// The bits of a value as one `u32` or two, the low one first.
    #[doc(hidden)]
    pub fn words(&mut self, x: Value) -> Values {
        let bits = match self.ty(x).scalar() {
            Scalar::F32 => self.bitcast(x, Scalar::U32),
            Scalar::F64 => self.bitcast(x, Scalar::U64),
            _ => x,
        };
        let mut words = Values::from_slice(&[self.cast(bits, Scalar::U32)]);
        if self.ty(x).scalar().bits() == 64 {
            let count = self.bits(self.ty(bits), 32);
            let high = self.binary(BinaryOp::Shr, bits, count);
            words.push(self.cast(high, Scalar::U32));
        }
        words
    }
}
