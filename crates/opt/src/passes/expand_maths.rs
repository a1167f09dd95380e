//! Writes out the maths library.
//!
//! ```text
//! y = exp x    →    k = mul_add x, log2(e), …;  …;  y = mul p, scale
//! ```

use lanework_ir::{Inst, Kernel, Op};

use crate::maths;
use crate::rewrite::{Rewriter, Rule, rewrite};

/// Replaces `Exp`, `Ln` and `Erf` by the plain arithmetic that defines their bits on the CPU.
pub fn expand_maths(kernel: &Kernel) -> Kernel {
    rewrite(kernel, ExpandMaths)
}

struct ExpandMaths;

impl Rule for ExpandMaths {
    fn rewrite(r: &mut Rewriter<'_, Self>, inst: Inst) {
        let data = &r.old[inst];
        if let Op::Unary(op) = data.op
            && let x = r.get(data.args[0])
            && let Some(result) = maths::expand(&mut r.b, op, x)
        {
            r.bind(data.results[0], result);
        } else {
            r.copy(inst);
        }
    }
}
