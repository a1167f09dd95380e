//! Makes memory of `bool` into memory of bytes.
//!
//! ```text
//! v = read flags, i      →    byte = read flags, i;  v = ne byte, 0
//! write flags, i, v      →    byte = cast v;  write flags, i, byte
//! ```

use lanework_ir::{CompareOp, Inst, Kernel, Op, Scalar};

use crate::emit::Emit;
use crate::rewrite::{Rewriter, Rule};

pub(crate) fn pack_bools(kernel: &Kernel) -> Kernel {
    let mut r = Rewriter::new(kernel, PackBools);
    for (memory, _) in kernel
        .memories()
        .filter(|(_, data)| data.element == Scalar::Bool)
    {
        r.b.memory_mut(memory).element = Scalar::U8;
    }
    r.run()
}

struct PackBools;

impl Rule for PackBools {
    fn rewrite(r: &mut Rewriter<'_, Self>, inst: Inst) {
        let data = &r.old[inst];
        if data
            .op
            .memory()
            .is_none_or(|memory| r.old[memory].element != Scalar::Bool)
        {
            return r.copy(inst);
        }
        let mut args = r.get_all(&data.args);
        if let Op::Read(_) = data.op {
            let byte = r.b.value(data.op, &args, Scalar::U8);
            let value = r.b.versus(CompareOp::Ne, byte, 0);
            r.bind(data.results[0], value);
        } else {
            args[1] = r.b.cast(args[1], Scalar::U8);
            r.b.statement(data.op, &args);
        }
    }
}
