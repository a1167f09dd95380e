//! Choosing a device: the rules on made-up hardware, the preference file, and the settings of real processes. And what
//! the CPU devices do around a kernel: tiers, the disk cache, profiles.

mod allocations;
mod child;
mod disk_cache;
mod explain;
mod fake;
mod first_use;
mod observing;
mod preference;
mod process;
mod rules;
mod tiers;
mod tuning;

/// Asserts that a text has a part.
#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}
