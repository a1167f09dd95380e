//! Lanework's kernel language.
