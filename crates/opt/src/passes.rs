//! The passes, each a function from one kernel to the next.

pub(crate) mod bind_inputs;
pub(crate) mod broadcast_conditions;
pub(crate) mod clip_to_range;
pub(crate) mod converge_subgroups;
pub(crate) mod drop_checks;
pub(crate) mod expand_float_atomics;
pub(crate) mod expand_for_gpu;
pub(crate) mod expand_groups;
pub(crate) mod expand_halves;
pub(crate) mod expand_maths;
pub(crate) mod expose_checks;
pub(crate) mod legalise;
pub(crate) mod narrow;
pub(crate) mod pack_bools;
pub(crate) mod promote_locals;
pub(crate) mod promote_small_types;
pub(crate) mod record_faults;
pub(crate) mod relax_floats;
pub(crate) mod remove_breaks;
pub(crate) mod remove_dead_code;
pub(crate) mod simplify;
pub(crate) mod split_at_barriers;
pub(crate) mod widen;
