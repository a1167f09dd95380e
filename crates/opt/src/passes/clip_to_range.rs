//! Stops the items of a group that lie outside the range.
//!
//! ```text
//! body    →    if global 0 < extent 0 { body }
//! ```

use lanework_ir::{Inst, Kernel, Query};

use crate::emit::Emit;
use crate::rewrite::{Rewriter, Rule};

/// Needs a kernel whose items do not cooperate.
pub(crate) fn clip_to_range(kernel: &Kernel) -> Kernel {
    let mut r = Rewriter::new(kernel, Keep);
    let inside = (0..kernel.rank() as u8).fold(r.b.constant(true), |so_far, axis| {
        let [index, extent] = [Query::Global, Query::Extent].map(|query| r.b.query(query, axis));
        let inside = r.b.less(index, extent);
        r.b.and(so_far, inside)
    });
    r.when(inside, |r| r.insts(kernel.body()));
    r.b.finish()
}

struct Keep;

impl Rule for Keep {
    fn rewrite(r: &mut Rewriter<'_, Self>, inst: Inst) {
        r.copy(inst);
    }
}
