//! The passes, each a function from one kernel to the next.

pub(crate) mod expand_maths;
pub(crate) mod expose_checks;
pub(crate) mod legalise;
pub(crate) mod pack_bools;
pub(crate) mod promote_locals;
pub(crate) mod remove_breaks;
pub(crate) mod remove_dead_code;
pub(crate) mod simplify;
pub(crate) mod split_at_barriers;
pub(crate) mod widen;
