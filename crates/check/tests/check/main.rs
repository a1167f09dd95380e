//! Tests of the interpreter, on kernels in the text form.

mod passes;
mod source;

use lanework_ir::{Kernel, parse};

/// A kernel from what follows its name in the text form, where `;` ends a line too.
fn kernel(text: &str) -> Kernel {
    parse(&format!(
        "lanework-ir 1\nkernel \"k\" {}",
        text.replace(';', "\n")
    ))
    .unwrap()
}
