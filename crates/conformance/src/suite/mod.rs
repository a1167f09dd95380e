//! The written tests. Each module lists its own in `TESTS`.

mod atomics;
mod buffers;
mod control;
mod faults;
mod groups;
mod indexing;
mod language;
mod launches;
mod maths;
mod native;
mod opcodes;
mod oracle;
mod validation;
mod views;

pub(crate) const MODULES: &[&[crate::Test]] = &[
    opcodes::TESTS,
    language::TESTS,
    control::TESTS,
    indexing::TESTS,
    launches::TESTS,
    views::TESTS,
    groups::TESTS,
    atomics::TESTS,
    maths::TESTS,
    faults::TESTS,
    validation::TESTS,
    buffers::TESTS,
];
