//! Writes out the maths library.
//!
//! ```text
//! y = exp x    →    k = mul_add x, log2(e), …;  …;  y = mul p, scale
//! ```

use lanework_ir::{Inst, Kernel, Value};

use crate::maths::{self, Floats};
use crate::rewrite::{Rewriter, Rule, rewrite};

/// Replaces the maths functions by the plain arithmetic that defines their bits on the CPU.
pub fn expand_maths(kernel: &Kernel) -> Kernel {
    rewrite(kernel, ExpandMaths)
}

/// [`expand_maths`], and the value of the new kernel that stands for each of the old.
#[doc(hidden)]
pub fn expand_maths_traced(kernel: &Kernel) -> (Kernel, impl Fn(Value) -> Option<Value> + use<>) {
    let (kernel, map) = Rewriter::new(kernel, ExpandMaths).run_traced();
    (kernel, move |old| map[old])
}

struct ExpandMaths;

impl Rule for ExpandMaths {
    fn rewrite(r: &mut Rewriter<'_, Self>, inst: Inst) {
        let data = &r.old[inst];
        if data.op.is_maths()
            && let args = r.get_all(&data.args)
            && let Some(result) = maths::expand(&mut r.b, data.op, &args, Floats::Strict)
        {
            r.bind(data.results[0], result);
        } else {
            r.copy(inst);
        }
    }
}
