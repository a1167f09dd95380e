//! Lanework's devices, buffers and launches.
