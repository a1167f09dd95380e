//! The written tests. Each module lists its own in `TESTS`.

mod aftermath;
mod arrays;
mod atomics;
mod barriers;
mod buffers;
mod closures;
mod collectives;
mod contention;
mod control;
mod division;
mod faults;
mod halves;
mod identity;
mod indexing;
mod iterators;
mod language;
mod launches;
mod lengths;
mod limits;
mod matching;
pub(crate) mod maths;
mod methods;
mod native;
mod opcodes;
mod oracle;
mod packing;
mod printing;
mod races;
mod records;
mod sharing;
mod sizes;
mod slices;
mod spelling;
pub(crate) mod stress;
mod structs;
mod subgroups;
mod traits;
mod unchecked;
mod validation;
mod views;
mod widths;
mod worked;

pub(crate) const MODULES: &[&[crate::Test]] = &[
    opcodes::TESTS,
    worked::TESTS,
    division::TESTS,
    language::TESTS,
    structs::TESTS,
    traits::TESTS,
    closures::TESTS,
    matching::TESTS,
    methods::TESTS,
    halves::TESTS,
    control::TESTS,
    indexing::TESTS,
    widths::TESTS,
    launches::TESTS,
    views::TESTS,
    slices::TESTS,
    iterators::TESTS,
    arrays::TESTS,
    records::TESTS,
    packing::TESTS,
    sharing::TESTS,
    barriers::TESTS,
    collectives::TESTS,
    subgroups::TESTS,
    lengths::TESTS,
    unchecked::TESTS,
    printing::TESTS,
    atomics::TESTS,
    contention::TESTS,
    races::TESTS,
    maths::TESTS,
    faults::TESTS,
    aftermath::TESTS,
    validation::TESTS,
    limits::TESTS,
    buffers::TESTS,
    sizes::TESTS,
    identity::TESTS,
    spelling::TESTS,
    stress::TESTS,
];
