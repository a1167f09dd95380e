//! Lanework's GPU runtime, through wgpu.
