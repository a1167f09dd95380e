//! Analyses: each tells something about a kernel and leaves it alone.

pub(crate) mod barriers;
pub(crate) mod counters;
pub(crate) mod flow;
pub(crate) mod magnitudes;
pub(crate) mod ranges;
pub(crate) mod shapes;
pub(crate) mod versions;
