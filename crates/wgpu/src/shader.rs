//! Translates a [`GpuKernel`] into a naga module, one instruction at a time.
//!
//! The optimizer has made the checks and the indices into plain arithmetic, so the module needs none of wgpu's
//! run-time checks. It does need its shared memory zeroed. A dispatch's x is the kernel's last axis, y the one
//! before, and z the one before that.

mod arithmetic;
mod body;
mod control;
mod interface;
mod memory;
mod spirv;
mod subgroups;
mod write;

use lanework_ir::{Access, Memory, Scalar};
use lanework_opt::{GpuKernel, Input};
use naga::valid::Capabilities;

pub use spirv::Zeroing;

/// The name of every module's entry point.
pub const ENTRY_POINT: &str = "main";

/// What the device offers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Options {
    /// The most bytes of immediates, or 0 if it has none.
    pub immediate_bytes: u32,
    /// Whether it adds to an `f32` in a buffer atomically.
    pub f32_atomics: bool,
    /// The most items in a workgroup along x, y and z.
    pub workgroup_size: [u32; 3],
}

/// A module, and what the host must know to run it.
#[derive(Clone, Debug)]
pub struct Shader {
    /// The module, whose only entry point is [`ENTRY_POINT`].
    pub module: naga::Module,
    /// What is bound at each binding of group 0, from 0 on. Only the buffers that the kernel touches are here, the
    /// fault record among them.
    pub buffers: Vec<(Memory, Access)>,
    /// The inputs that the host gives, each with its type and its offset in bytes.
    pub inputs: Vec<(Input, Scalar, u32)>,
    /// The size of the inputs together, with padding.
    pub input_bytes: u32,
    /// The binding of the uniform buffer that holds the inputs, if they do not fit in immediates.
    pub inputs_binding: Option<u32>,
    /// What the module uses, of all that a device may lack.
    pub needs: Capabilities,
    /// The shared memory that a group takes.
    pub shared_bytes: u64,
}

/// Translates a kernel, or says why no module can hold it.
pub fn translate(kernel: &GpuKernel, options: &Options) -> Result<Shader, String> {
    let usage = lanework_gpu::Usage::of(kernel);
    let mut body = body::Body::default();
    let interface = interface::Interface::declare(&mut body, kernel, &usage, options)?;
    control::translate_body(&mut body, kernel.kernel(), &usage, &interface)?;
    let (module, needs) = body.finish(interface.workgroup_size);
    Ok(Shader {
        module,
        buffers: interface.buffers,
        inputs: interface.inputs,
        input_bytes: interface.input_bytes,
        inputs_binding: interface.inputs_binding,
        needs,
        shared_bytes: interface.shared_bytes,
    })
}
