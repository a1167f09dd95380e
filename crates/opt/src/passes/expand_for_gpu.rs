//! To come.

use lanework_ir::Kernel;

pub(crate) fn expand_for_gpu(kernel: &Kernel) -> Kernel {
    kernel.clone()
}
