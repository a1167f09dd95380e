//! Compute kernels in ordinary Rust, safe and fast on any device.
