//! Lanework's GPU runtime, through wgpu.

#[doc(hidden)]
pub mod shader;
