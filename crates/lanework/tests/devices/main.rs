//! Choosing a device: the rules on made-up hardware, the preference file, and the settings of real processes.

mod fake;
mod first_use;
mod preference;
mod process;
mod rules;

/// Asserts that a text has a part.
#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}
