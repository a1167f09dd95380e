//! Lanework's benchmark kernels.
