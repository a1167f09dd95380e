//! Lanework's interpreter.
