//! The written tests. Each module lists its own in `TESTS`.

mod atomics;
mod barriers;
mod buffers;
mod contention;
mod control;
mod faults;
mod indexing;
mod language;
mod launches;
mod maths;
mod methods;
mod native;
mod opcodes;
mod oracle;
mod sharing;
mod validation;
mod views;

pub(crate) const MODULES: &[&[crate::Test]] = &[
    opcodes::TESTS,
    language::TESTS,
    methods::TESTS,
    control::TESTS,
    indexing::TESTS,
    launches::TESTS,
    views::TESTS,
    sharing::TESTS,
    barriers::TESTS,
    atomics::TESTS,
    contention::TESTS,
    maths::TESTS,
    faults::TESTS,
    validation::TESTS,
    buffers::TESTS,
];
