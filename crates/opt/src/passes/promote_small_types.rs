//! To come.

use lanework_ir::Kernel;

pub(crate) fn promote_small_types(kernel: &Kernel) -> Kernel {
    kernel.clone()
}
