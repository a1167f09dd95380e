//! Takes every check out, for launches in which none can fail.
//!
//! ```text
//! check_index i, n;  write out, i, v    →    write out, i, v
//! ```

use lanework_ir::{Inst, Kernel, Op};

use crate::rewrite::{Rewriter, Rule, rewrite};

pub(crate) fn drop_checks(kernel: &Kernel) -> Kernel {
    rewrite(kernel, DropChecks)
}

struct DropChecks;

impl Rule for DropChecks {
    fn rewrite(r: &mut Rewriter<'_, Self>, inst: Inst) {
        if !matches!(r.old[inst].op, Op::CheckIndex(_) | Op::Assert(_)) {
            r.copy(inst);
        }
    }
}
