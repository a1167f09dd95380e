//! A profile in Chrome's JSON trace format.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fmt::{self, Write};
use std::time::Duration;

use super::{Deed, Profile};

/// A track for each of the host's threads, or else one for the device's queue.
pub(super) fn json(profile: &Profile) -> String {
    let mut lines = Vec::new();
    if profile.events.is_empty() {
        lines.push(track(1, "queue"));
        lines.extend(profile.launches.iter().map(|launch| {
            let (kernel, tier) = (&launch.kernel, &launch.tier);
            slice(1, Deed::Launch, kernel, tier, launch.start, launch.time)
        }));
    }
    // A viewer nests slices in the order in which it reads them.
    let mut events: Vec<_> = profile.events.iter().collect();
    events.sort_by_key(|event| (event.start, Reverse(event.time)));
    let mut tracks = HashMap::new();
    for event in events {
        let next = tracks.len() + 1;
        let number = *tracks.entry(event.thread).or_insert_with(|| {
            lines.push(track(next, &event.thread_name));
            next
        });
        let (deed, kernel, tier) = (event.deed, &event.kernel, event.tier);
        lines.push(slice(number, deed, kernel, tier, event.start, event.time));
    }
    format!("{{\"traceEvents\":[\n{}\n]}}\n", lines.join(",\n"))
}

fn track(number: usize, name: &str) -> String {
    let name = Text(name);
    format!(
        r#"{{"ph":"M","pid":1,"tid":{number},"name":"thread_name","args":{{"name":"{name}"}}}}"#
    )
}

fn slice(
    track: usize,
    deed: Deed,
    kernel: &str,
    tier: &str,
    start: Duration,
    time: Duration,
) -> String {
    let (category, prefix, more) = match deed {
        Deed::Launch => ("launch", "", String::new()),
        Deed::Groups(count) => ("groups", "groups of ", format!(r#","groups":{count}"#)),
        Deed::Compile => ("compile", "compile ", String::new()),
        Deed::Load => ("load", "load ", String::new()),
    };
    let (kernel, tier) = (Text(kernel), Text(tier));
    let [start, time] = [start, time].map(|time| time.as_secs_f64() * 1e6);
    format!(
        r#"{{"ph":"X","pid":1,"tid":{track},"ts":{start:.3},"dur":{time:.3},"cat":"{category}","name":"{prefix}{kernel}","args":{{"tier":"{tier}"{more}}}}}"#
    )
}

/// The inside of a JSON string.
struct Text<'a>(&'a str);

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c {
            '"' | '\\' | ..' ' => write!(f, "\\u{:04x}", u32::from(c)),
            _ => f.write_char(c),
        })
    }
}
