//! Bugs planted in users' kernels. The checker must find each at the right lines and items, and must be silent about
//! its mended twin.

mod cooperation;
mod global;
mod nans;
mod settings;
mod shared;
mod structs;
mod unwritten;

use std::fmt::Debug;
use std::fs;
use std::path::Path;

use lanework::ir::Location;
use lanework::{Checks, Device, Error, RaceScope, Result, TouchKind};

fn checker() -> Device {
    Device::new(Checks::default().runtime())
}

/// Asserts that a place is on a line that holds a snippet.
#[track_caller]
fn assert_at(location: &Location, snippet: &str) {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let source = fs::read_to_string(workspace.join(&*location.file)).unwrap();
    let line = source.lines().nth(location.line as usize - 1).unwrap();
    assert!(line.contains(snippet), "{location} is {line:?}");
}

/// Asserts a race on an element, and for each touch its kind, its item and a part of its line.
#[track_caller]
fn assert_race<const D: usize>(
    result: Result<impl Debug>,
    element: &str,
    scope: RaceScope,
    touches: [(TouchKind, [u64; D], &str); 2],
) {
    let Err(Error::Race(race)) = result else {
        panic!("no race, but {result:?}")
    };
    let found = format!("{}{:?}{}", race.memory, race.index, race.field);
    assert_eq!((&*found, race.scope), (element, scope), "{race}");
    for (touch, (kind, item, snippet)) in race.touches.iter().zip(touches) {
        assert_eq!((touch.kind, &touch.item[..]), (kind, &item[..]), "{race}");
        assert_at(&touch.location, snippet);
    }
}
