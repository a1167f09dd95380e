//! Lanework's Cranelift runtime.
