//! Lanework's kernel and device attributes.
