//! One test suite for every Lanework runtime.
