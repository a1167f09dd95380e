//! The workloads give the right results, are compiled to vector code, and can be timed.

mod bench;
mod results;
mod widening;
